"""The two races against reference values and SciPy, and a race as anyone's response."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.special import ndtr
from scipy.stats import chi2, invgauss, kstest, truncnorm

import helpers as h
from helpers.inference.core.calling import call
from helpers.models import bandits, races

OPTIONS = ["left", "up", "right"]
SETS = (["d", "f"], ["d", "f", "j", "k"])
PERSON = {"drift_match": 2.5, "drift_other": 1.0, "threshold": 1.2, "nondecision": 0.25}
CASES = {
    "racing-diffusion": (races.racing_diffusion, PERSON),
    "lba": (races.lba, PERSON | {"threshold": 0.7, "start_range": 0.5}),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def three(accumulator):
    """A user's race, whose drifts are columns."""
    return h.choice_model(
        "three",
        [h.Parameter("gain", 0.1, 10, typical=(0.5, 2))],
        predict=lambda gain, a, b, c: {"drift": [gain * a, gain * b, gain * c]},
        response=h.Race(accumulator, OPTIONS),
    )


@pytest.mark.parametrize(
    ("accumulator", "own", "densities", "chances"),
    [
        (
            races.WALD,
            {"threshold": 1.2},
            [1.349104, 0.399084, 0.236244],
            [0.68989, 0.19543, 0.11468],
        ),
        (
            races.BALLISTIC,
            {"threshold": 0.7, "start_range": 0.5},
            [1.864325, 0.455235, 0.246954],
            [0.76147, 0.15366, 0.08488],
        ),
    ],
)
def test_reference_densities_and_chances(accumulator, own, densities, chances):
    model, person = three(accumulator), own | {"gain": 1, "nondecision": 0, "lapse": 0}
    drifts = {"a": 2.5, "b": 1, "c": 0.5}
    trials = pd.DataFrame({"choice": OPTIONS, "rt": 0.4, **drifts})
    np.testing.assert_allclose(h.predict(model, trials, person), densities, atol=1e-6)
    t = np.geomspace(0.01, 50, 4000)
    grid = pd.DataFrame({"choice": np.repeat(OPTIONS, len(t)), "rt": np.tile(t, 3), **drifts})
    areas = np.trapezoid(h.predict(model, grid, person).reshape(3, -1), t)
    np.testing.assert_allclose(areas, chances, atol=2e-5)


@pytest.mark.parametrize(
    ("name", "nll", "thresholds"),
    [("racing-diffusion", -8172.45, [0.74, 1.11, 1.24]), ("lba", -7807.03, [0.30, 0.52, 0.63])],
)
def test_reference_fits_to_speed_instructions(dataset, name, nll, thresholds):
    trials = dataset("forstmann2008")
    model = h.vary(h.get_model(name), trials, threshold="instruction")
    table = h.fit(model, trials, fixed={"lapse": 0}, workers=1).table
    assert nll - 1 < table["nll"].sum() <= nll
    found = table[["threshold_speed", "threshold_neutral", "threshold_accuracy"]]
    np.testing.assert_allclose(found.median(), thresholds, atol=0.01)
    assert (table["threshold_speed"] < table["threshold_accuracy"]).all()


@pytest.mark.parametrize(("v", "b"), [(2.5, 1.2), (0.1, 0.3), (12, 6)])
def test_a_diffusing_accumulator_is_inverse_gaussian(v, b):
    t, exact = np.geomspace(0.05, 2, 50), invgauss(1 / (v * b), scale=b**2)
    np.testing.assert_allclose(races.wald_density(t, v, b), exact.pdf(t), rtol=1e-9)
    np.testing.assert_allclose(races.wald_survival(t, v, b), exact.sf(t), rtol=1e-6)


@pytest.mark.parametrize("v", [-4, 0, 3])
@pytest.mark.parametrize("t", [0.2, 1, 8])
def test_a_ballistic_accumulator_is_a_distance_over_a_rate(v, t):
    rate = truncnorm(-v, np.inf, loc=v)
    running = quad(lambda distance: rate.cdf(distance / t), 0.7, 1.2)[0] / 0.5
    assert races.ballistic_survival(t, v, 0.7, 0.5) == pytest.approx(running, rel=1e-6)


@pytest.mark.parametrize("accumulator", [races.WALD, races.BALLISTIC])
@pytest.mark.parametrize("drift", [-0.5, 0, 3])
def test_an_accumulators_draws_follow_its_survival(accumulator, drift):
    own = {"drift": np.full(20_000, drift), "threshold": 0.8, "start_range": 0.5}
    times = call(accumulator.draw, own | {"rng": np.random.default_rng(1)})
    for t in (0.2, 0.5, 3, 100):
        expected = call(accumulator.survival, own | {"t": t})[0]
        assert (times > t).mean() == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize("cuts", [{"deadline": 3}, {"earliest": 0.3, "deadline": 0.7}])
def test_the_likelihood_is_a_density_and_the_simulator_draws_from_it(case, cuts):
    model, person = case[0], case[1] | {"lapse": 0.1, "fast_guesses": 0.1}
    drawn = h.simulate(model, races.design(60_000).assign(**cuts), person, seed=2).dropna()
    drawn = drawn[drawn["stimulus"] == "left"]
    first, last = cuts.get("earliest", 0), cuts["deadline"]
    t = first + (last - first) * (np.arange(1000) + 0.5) / 1000
    grid = pd.DataFrame({"choice": np.repeat(OPTIONS, 1000), "rt": np.tile(t, 3)})
    area = h.predict(model, grid.assign(stimulus="left", **cuts), person).cumsum() * (t[1] - t[0])
    assert area[-1] == pytest.approx(1, abs=1e-3)
    place = drawn["choice"].map(OPTIONS.index) + (drawn["rt"] - first) / (last - first)
    assert kstest(np.interp(place, np.linspace(0, 3, 3001), [0, *area]), "uniform").pvalue > 0.001


@pytest.mark.parametrize("labels", [("f", "j"), (1, 2, 3, 4), tuple("abcdef")])
def test_any_number_of_options_is_recovered_with_an_unstated_deadline(case, labels):
    model, person = case
    drawn = h.simulate(model, races.design(3000, labels, deadline=1), person, seed=3)
    best, true = (h.fit(model, drawn.drop(columns="deadline"), fixed=f).table for f in ({}, person))
    # The LBA's estimates can end at a bound, where standard errors fail and this test does not.
    assert 0 < 2 * (true["nll"][0] - best["nll"][0]) < chi2.isf(0.001, len(person))


def test_the_table_of_conversions_gives_the_densities_of_rtdists():
    """From rtdists 0.11-5: dLBA with A 0.5 and b 1.2, and ddiffusion with z 0.6, sz 0.3, t0 0.2."""
    model, person = CASES["lba"]
    trials = pd.DataFrame({"stimulus": "left", "choice": OPTIONS, "rt": 0.65})
    found = h.predict(model, trials, person | {"lapse": 0})[:2]
    np.testing.assert_allclose(found, [1.7449365, 0.4260822], rtol=1e-6)
    person = {"drift": 1, "boundary": 1.5, "start": 0.4, "nondecision": 0.3, "lapse": 0}
    person |= {"drift_sd": 1, "start_range": 0.2, "nondecision_range": 0.2}
    trials = pd.DataFrame({"choice": [1, 1, 0], "rt": [0.45, 0.8, 0.8]})
    found = h.predict(h.get_model("ddm"), trials, person)
    np.testing.assert_allclose(found, [0.9519627, 0.69634152, 0.24231439], rtol=1e-3)


def test_a_labs_file_gives_the_same_fit(tmp_path):
    model = races.racing_diffusion
    clean = h.simulate(model, races.design(200, (1, 2, 3), deadline=1), 2, seed=4)
    saved = pd.DataFrame(
        {
            "Subject": clean["participant"],
            "corrAns": clean["stimulus"],
            "key": clean["choice"].astype(float),  # 1.0, beside a stimulus of 1
            "RT": 1000 * clean["rt"],
        }
    )
    saved.to_csv(tmp_path / "lab.csv", index=False, na_rep="None")
    names = {"participant": "Subject", "stimulus": "corrAns", "choice": "key"}
    read = h.read_trials(tmp_path / "lab.csv", model, columns=names, time_unit="ms")
    expected = h.fit(model, clean.drop(columns="deadline")).table["nll"]
    for table in (read, saved.rename(columns={v: k for k, v in names.items()}).assign(RT=clean.rt)):
        np.testing.assert_allclose(h.fit(model, table).table["nll"], expected)


def test_two_options_may_be_coded_as_correct_or_not():
    model = races.racing_diffusion
    sides = h.simulate(model, races.design(200, ["L", "R"]), PERSON, seed=5)
    scored = sides.assign(choice=1 * (sides["choice"] == sides["stimulus"]), stimulus=1)
    np.testing.assert_allclose(*(h.predict(model, t, PERSON) for t in (scored, sides)))


def test_labels_that_would_add_a_false_option_are_refused():
    drawn = h.simulate(races.lba, races.design(120), 1, seed=6)
    with pytest.raises(h.InputError, match="never anyone's choice"):
        h.fit(races.lba, drawn.replace({"choice": {"left": "f", "up": "y", "right": "j"}}))
    with pytest.raises(h.InputError, match="'space' is never the stimulus"):
        h.fit(races.lba, drawn.assign(choice=drawn["choice"].mask(drawn.index == 7, "space")))


def test_swapped_keys_are_flagged():
    drawn = h.simulate(races.racing_diffusion, races.design(200, ["L", "R"]), PERSON, seed=7)
    swapped = drawn.assign(choice=drawn["choice"].map({"L": "R", "R": "L"}))
    assert not h.fit(races.racing_diffusion, drawn).table["flags"][0]
    assert "chance" in h.fit(races.racing_diffusion, swapped).table["flags"][0]


def test_an_option_that_is_not_on_offer_does_not_run_and_is_never_guessed():
    def rule(v, third, bias, threshold):
        drifts = [v, 1 + 0 * v, np.where(third, 1, -np.inf)]
        return {"drift": drifts, "threshold": [threshold - bias, threshold, threshold]}

    own = [h.Parameter("v", 0, 9, typical=(1, 3)), h.Parameter("bias", -1, 0.5), races.THRESHOLD]
    model = h.choice_model("some", own, predict=rule, response=h.Race(races.WALD, OPTIONS))
    person = {"v": 2.5, "bias": 0.3, "threshold": 1.2, "nondecision": 0.25}
    drawn = h.simulate(model, pd.DataFrame({"third": [0, 1] * 1000}), person, seed=8)
    pairs = drawn.query("third == 0").assign(stimulus="left")
    assert set(pairs["choice"]) == {"left", "up"}
    expected = h.predict(races.racing_diffusion, pairs, PERSON)
    np.testing.assert_allclose(h.predict(model, pairs, person | {"bias": 0}), expected)
    result = h.fit(model, drawn)
    found = result.table.iloc[0]
    assert all(abs(found[n] - value) < 3 * found[f"{n}_se"] for n, value in person.items())
    check = h.predictive_check(result, "third", repeats=20)
    np.testing.assert_allclose(check["predicted"], check["observed"], atol=0.04)


def test_a_learner_can_race():
    model = h.learning_model(
        "racer",
        [h.Parameter("rate", 0, 1, typical=(0.1, 0.5)), h.Parameter("gain", 0, 20, typical=(2, 4))],
        start={"values": [0, 0, 0, 0]},
        update=lambda values, chosen, reward, rate: {
            "values": values + rate * chosen * (reward - values)
        },
        predict=lambda values, gain: {"drift": 0.5 + gain * values},
        response=h.Race(races.WALD),
    )
    person = {"rate": 0.3, "gain": 3, "threshold": 1.5, "nondecision": 0.3}
    drawn = h.simulate(model, bandits.design(1000).assign(deadline=1.2), person, seed=9)
    result = h.fit(model, drawn)
    found = result.table.iloc[0]
    assert found["n_missed"] > 0
    assert all(abs(found[n] - value) < 3 * found[f"{n}_se"] for n, value in person.items())
    assert h.predictive_check(result, repeats=3)["predicted"].sum() == pytest.approx(1)


def test_the_other_verbs(case, tmp_path):
    model = case[0]
    trials = h.simulate(model, races.design(150).assign(half=[0, 1] * 75), 5, seed=10)
    result = h.fit(model, trials)
    check = h.predictive_check(result, "half", repeats=20)
    np.testing.assert_allclose(check["predicted"], check["observed"], atol=0.06)
    quantiles = h.quantile_check(result, "stimulus", repeats=10)
    np.testing.assert_allclose(quantiles["predicted"], quantiles["observed"], rtol=0.2)
    assert h.cross_validate(result, folds=2).table["nll"].notna().all()
    assert h.latent_values(model, trials, result)["drift_match"].notna().all()
    assert h.fit(model, trials, hierarchical=True).table["threshold_se"].notna().all()
    assert h.write_report(result, tmp_path).read_text("utf-8").count("<svg") == 5


def test_blocks_with_fewer_options_are_asked_about_and_can_be_declared():
    model = races.racing_diffusion
    blocks = [races.design(600, labels).assign(offered=",".join(labels)) for labels in SETS]
    design = pd.concat(blocks).assign(size=np.repeat([2, 4], 600))
    drawn = h.simulate(model, design, PERSON, seed=11)
    with pytest.raises(h.InputError, match=r"one value of size.*column offered"):
        h.fit(model, drawn.drop(columns="offered"))
    with pytest.raises(h.InputError, match="come in a row"):
        h.fit(model, drawn.drop(columns=["offered", "size"]))
    pairs = drawn.head(600).drop(columns="offered")
    assert set(pairs["choice"]) == set(SETS[0])
    found = h.predict(model, drawn.assign(deadline=9), PERSON)[:600]
    np.testing.assert_allclose(found, h.predict(model, pairs.assign(deadline=9), PERSON))
    result = h.fit(model, drawn)
    assert all(
        abs(result.table[n][0] - v) < 3 * result.table[f"{n}_se"][0] for n, v in PERSON.items()
    )
    check = h.predictive_check(result, "size", repeats=20)
    np.testing.assert_allclose(check["predicted"], check["observed"], atol=0.05)


@pytest.mark.parametrize("told", [True, False])
def test_assumed_lapses_do_not_hurry_a_race_under_a_tight_deadline(case, told):
    """Over a third are too slow, and nobody lapses. Were lapses a share of all trials, drift_match
    would come out several standard errors too high."""
    model, person = case
    design = races.design(30_000, deadline=0.65)
    drawn = h.simulate(model, design, person | {"lapse": 0}, seed=13)
    assert drawn["rt"].isna().mean() > 0.33
    found = h.fit(model, drawn if told else drawn.drop(columns="deadline"), starts=2).table.iloc[0]
    assert found["drift_match"] == pytest.approx(2.5, abs=1)


def test_a_fit_is_the_same_whether_misses_are_slow_inattentive_or_deleted(case):
    model, person = case
    drawn = h.simulate(model, races.design(4000, deadline=0.9), person, seed=15)
    lost = np.random.default_rng(16).random(len(drawn)) < 0.1
    drawn = drawn.assign(rt=drawn["rt"].mask(lost), choice=drawn["choice"].mask(lost))
    kept, deleted = (h.fit(model, own).table.iloc[0] for own in (drawn, drawn.dropna()))
    for name, value in person.items():
        assert kept[name] == pytest.approx(deleted[name], abs=0.01 * kept[f"{name}_se"])
        assert abs(kept[name] - value) < 3 * kept[f"{name}_se"]


def test_lapses_are_a_share_of_the_answered_trials():
    """So their number says nothing of how many decisions were late."""
    early = pd.DataFrame({"stimulus": OPTIONS, "choice": OPTIONS, "rt": 0.1, "deadline": 0.6})
    for drift in (1.5, 6):
        person = PERSON | {"drift_match": drift, "lapse": 0.2}
        found = h.predict(races.racing_diffusion, early, person)
        np.testing.assert_allclose(found, 0.2 / 0.6 / 3)
        drawn = h.simulate(
            races.racing_diffusion, races.design(20_000, deadline=0.6), person, seed=17
        )
        share = (drawn["rt"].dropna() < PERSON["nondecision"]).mean()
        assert share == pytest.approx(0.2 * 0.25 / 0.6, abs=0.01)


def test_the_normal_cdf_is_scipys():
    z = np.r_[np.linspace(-37, 40, 49_997), -np.inf, np.inf, np.nan].reshape(2, -1).T
    np.testing.assert_allclose(h.normal_cdf(z), ndtr(z), rtol=1e-12)


def test_a_fit_that_cannot_explain_the_misses_is_flagged():
    model, person = CASES["lba"]
    drawn = h.simulate(model, races.design(800, deadline=0.6), person, seed=12)
    assert drawn["rt"].isna().mean() > 0.25
    right, hasty = (h.fit(model, drawn, fixed=person | {"drift_match": v}) for v in (2.5, 4))
    assert not right.table["flags"][0] and "misses far more" in hasty.table["flags"][0]
