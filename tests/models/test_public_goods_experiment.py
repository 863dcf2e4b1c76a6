"""The sweep, its tests, and the analysis of players."""

import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers import InputError
from helpers.models import public_goods
from helpers.models.public_goods import Fixed, classify, experiment, play, sweep

FACTORS = ["aspiration", "sensitivity", "threshold", "information"]
SLICE = {"games": 20, "aspiration": [0.9, 1.4], "sensitivity": [0, 0.4, 2], "seed": 1}


@pytest.fixture(scope="module", params=["aspiration", "planner"])
def learner(request):
    return request.param


@pytest.fixture(scope="module")
def result(learner):
    return sweep(**SLICE, learner=learner, workers=1)


def test_the_default_grid_is_the_whole_experiment():
    conditions = sweep(1, rounds=1, seed=1, workers=1).conditions
    assert len(conditions) * 100 == 585_900
    assert conditions[FACTORS].nunique().tolist() == [21, 31, 3, 3]
    assert conditions["seed"].is_unique


def test_every_summary_is_that_of_the_replayed_agents(result, learner):
    for row in result.conditions.iloc[::5].to_dict("records"):
        where = {name: row[name] for name in FACTORS}
        agents = result.agents(**where)
        assert agents.equals(play(20, **where, seed=row["seed"], learner=learner))
        rounds, games = (t.merge(pd.DataFrame([where])) for t in (result.rounds, result.games))
        expected = agents.groupby(["type", "round"])["contribution"].agg(["mean", "std"])
        np.testing.assert_allclose(rounds[["mean", "sd"]], expected, atol=1e-9)
        own = agents.query("type == 'reciprocator'").set_index(["round", "game"])["contribution"]
        np.testing.assert_allclose(games["mean"], own.groupby("game").mean())
        np.testing.assert_allclose(games["last"], own[12].groupby("game").mean())
        found = [row[name] for name in ("mean", "sd", "last", "last_sd")]
        assert found == pytest.approx([own.mean(), own.std(), own[12].mean(), own[12].std()])


def test_a_slice_repeats_the_games_of_a_larger_sweep(result, learner):
    part = sweep(20, 1.4, 2, 0.1 + 0.2, ["sum", "none"], seed=1, learner=learner)
    both = part.games.merge(result.games, on=[*FACTORS, "game"])
    assert len(both) == 40
    np.testing.assert_allclose(both["mean_x"], both["mean_y"])


def test_workers_change_nothing(result, learner):
    spread = sweep(**SLICE, learner=learner, workers=2)
    for name in ("conditions", "rounds", "games"):
        assert getattr(spread, name).equals(getattr(result, name))


def test_a_dask_cluster_gives_the_same_sweep():
    distributed = pytest.importorskip("distributed")
    cluster = {"processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        distributed.Client(n_workers=2, protocol="tcp", **cluster) as client,
        distributed.get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask"),
    ):
        spread = sweep(**SLICE)
    assert stream.data
    assert spread.games.equals(sweep(**SLICE, workers=1).games)


@pytest.mark.parametrize(("workers", "started"), [(None, 4), (16, 16)])
def test_many_cores_are_used_only_when_asked_for(monkeypatch, workers, started):
    sizes, pool = [], joblib.Parallel

    def counted(size, **options):
        sizes.append(size)
        return pool(1, **options)

    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    monkeypatch.setattr(joblib, "Parallel", counted)
    monkeypatch.setattr(experiment.parallel, "WORTH_WORKERS", 0)
    monkeypatch.setattr(experiment, "PIECE", 1)
    sweep(**SLICE, workers=workers)
    assert sizes == [started]


def test_memory_holds_summaries_and_not_contributions():
    def peak(aspirations):
        tracemalloc.start()
        sweep(aspiration=aspirations, threshold=0.4, seed=1, workers=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    sweep(2, 1, 1)  # imports are not the sweep's memory
    one, three = peak([1]), peak([0, 1, 2])
    whole_sweep = one + (three - one) / 2 * (3 * len(experiment.ASPIRATIONS) - 1)
    assert whole_sweep < 300e6


def test_saved_tables_read_back(result, tmp_path):
    result.save(tmp_path / "new")
    for name in ("conditions", "rounds", "games"):
        saved, kept = pd.read_csv(tmp_path / "new" / f"{name}.csv"), getattr(result, name)
        pd.testing.assert_frame_equal(saved, kept.astype({"information": "str"}))
    with pytest.raises(InputError, match="already exists"):
        result.save(tmp_path / "new")
    result.save(tmp_path / "new", overwrite=True)


def test_the_tests_equal_scipys(result):
    where = {"aspiration": 1.4, "sensitivity": 2.0, "threshold": 0.3}
    games = result.games.merge(pd.DataFrame([where]))
    samples = {name: own["last"] for name, own in games.groupby("information")}
    (found,) = result.anova("last", **where).to_dict("records")
    assert [found["F"], found["p"]] == pytest.approx(stats.f_oneway(*samples.values()))
    fitted = games.groupby("information")["last"].transform("mean")
    assert found["eta_squared"] == pytest.approx(fitted.var() / games["last"].var())

    pairs = result.pairwise("last", **where).sort_values("p")
    for row in pairs.itertuples():
        first, second = samples[row.first], samples[row.second]
        test = stats.ttest_ind(first, second, equal_var=False)
        expected = [test.statistic, test.df, test.pvalue, *test.confidence_interval()]
        assert [row.t, row.df, row.p, row.low, row.high] == pytest.approx(expected)
        assert row.d == pytest.approx(row.difference / np.sqrt((first.var() + second.var()) / 2))
    holm = np.maximum.accumulate(pairs["p"] * [3, 2, 1]).clip(upper=1)
    np.testing.assert_allclose(pairs["p_holm"], holm)


def test_identical_treatments_differ_as_often_as_chance_allows():
    result = sweep(30, threshold=0.4, information=["sum", "individual"], rounds=4, seed=1)
    pairs = result.pairwise()
    assert stats.kstest(pairs["p"], "uniform").pvalue > 0.001
    assert pairs["p_holm"].min() > 0.001


def test_games_that_never_vary_show_no_effect():
    result = sweep(5, 1, 1, 0.4, learner=Fixed(0.3))
    assert (result.conditions["sd"] == 0).all()
    assert set(result.anova()["p"]) == set(result.pairwise()["p"]) == {1}


def against_player_two(own, other):
    rounds = np.arange(1, len(own) + 1)
    players = [pd.DataFrame({"round": rounds, "contribution": x}) for x in (own, other)]
    return pd.concat(players, keys=[1, 2], names=["player"]).reset_index("player").assign(game="a")


@pytest.mark.parametrize(
    ("own", "other", "expected"),
    [
        ([9, 0, 2, 4], [0, 10, 20, 5], "free_rider"),
        ([9, 20, 16, 12], [0, 10, 20, 5], "cooperator"),
        ([9, 0, 1, 2], [0, 1, 2, 5], "reciprocator"),
        ([9, 20, 10, 0], [0, 10, 20, 5], "other"),
        ([9, 10, 10, 10], [0, 10, 20, 5], "other"),
        ([9, 0, 20, 20], [0.1, 0.1, 0.1, 5], "cooperator"),
    ],
)
def test_types_follow_the_whole_line(own, other, expected):
    assert classify(against_player_two(own, other), 20)["classified"][0] == expected


def test_lines_equal_polyfit_whatever_the_order_or_gaps():
    games = play(2, group={"reciprocator": 4}, seed=1).query("round != 5")
    table = games.query("game == 2").pivot(index="round", columns="player", values="contribution")
    table = table.reindex(range(1, 13))
    pairs = pd.concat([table[[1, 2, 4]].mean(axis=1).shift(), table[3]], axis=1).dropna()
    found = classify(games.sample(frac=1, random_state=1)).query("game == 2 and player == 3")
    expected = [*np.polyfit(*pairs.T.to_numpy(), 1), 9]
    assert found[["slope", "intercept", "n"]].iloc[0].tolist() == pytest.approx(expected)


def test_curves_split_responses_by_the_previous_move():
    games = against_player_two([1, 0.8, 0.2, 0.1, 0], [0.9, 0.9, 0.3, 0.9, 0])
    games["type"] = np.where(games["player"] == 1, "mine", "theirs")
    curves = public_goods.response_curves(games, 0.4, only="mine")
    assert curves["after"].tolist() == ["any", "any", "cooperating", "defecting", "defecting"]
    assert curves["contribution"].tolist() == pytest.approx([0.1, 1 / 3, 0.5, 0.1, 0])
    assert curves["n"].tolist() == [1, 3, 2, 1, 1]


def test_the_published_shares_of_types(dataset):
    people = dataset("jonsson2025")
    control = people.query("treatment == 'Control'")
    found = classify(control, 20)["classified"].value_counts()
    assert found.to_dict() == {"reciprocator": 96, "cooperator": 38, "free_rider": 18, "other": 8}
    means = control.groupby("round")["contribution"].mean()
    assert [means[1], means[20]] == pytest.approx([12.26, 10.10], abs=0.005)
    rest = classify(people.drop(control.index), 20)["classified"].value_counts(normalize=True)
    assert rest.tolist() == pytest.approx([0.56, 0.36, 0.04, 0.04], abs=0.0051)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sweep(aspiration=[]), "at least one value"),
        (lambda: sweep(threshold=[0.3, 4]), "from 0 to 1"),
        (lambda: sweep(100_000), "a slice"),
        (lambda: sweep(aspiration=range(10**12)), "a slice"),
        (lambda: sweep(group={"cooperator": 4}), "needs a reciprocator"),
        (lambda: sweep(2, 1, 1).agents(threshold=0.4), "Also give information"),
        (lambda: sweep(2, 1, 1).anova(aspiration=2), "has no aspiration of 2"),
        (lambda: sweep(2, 1, 1).anova(beta=1), "no factor 'beta'"),
        (lambda: sweep(2, 1, 1).anova(information="sum"), "two treatments"),
        (lambda: classify(against_player_two([5, 20], [0, 3])), "endowment=20"),
        (lambda: classify(pd.concat([play(1)] * 2)), "name of its own"),
        (lambda: classify(play(1).drop(columns="game")), "has no game"),
        (lambda: classify(play(1, rounds=1)), "two rounds"),
        (lambda: classify(play(2).query("player == 1")), "every member"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
