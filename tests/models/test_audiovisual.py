"""The audiovisual models, against SciPy's distributions and the reference fits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import helpers as h
from helpers.inference.core.responses.categorical import TALLY
from helpers.io.audiovisual_estimates import load_estimates
from helpers.models import audiovisual as av

# The best objective for testers 0 to 15, from an independent implementation.
REFERENCE = {
    "jpm": "218.24 108.68 218.89 76.35 197.92 111.62 145.81 172.27 "
    "210.32 202.53 69.96 183.83 96.91 166.34 186.08 156.36",
    "bci": "220.08 108.95 209.83 77.98 194.41 112.56 152.65 178.47 "
    "210.67 201.38 72.15 176.52 102.82 166.34 187.72 156.48",
}
COUNTS = ["n_G", "n_D", "n_B"]
each_model = pytest.mark.parametrize("model", av.MODELS, ids=lambda model: model.name)


def objective(table):
    return (table["nll"] + table["penalty"]).to_numpy()


def one_person(model, seed):
    return h.draw_people(model, 1, seed).drop(columns="participant").iloc[0].to_dict()


def one_a_row(trials):
    long = trials.melt(trials.columns.drop(COUNTS), COUNTS, "response")
    long = long.loc[long.index.repeat(long.pop("value"))].sample(frac=1, random_state=0)
    return long.assign(response=long["response"].str[2:]).sort_values("participant", kind="stable")


def textbook(row, person, edges):
    """The published equations, one condition at a time."""

    def shares(mean, variance):
        sd = np.sqrt(variance)
        low, high = (edges[0] - mean) / sd, (edges[-1] - mean) / sd
        return np.diff(stats.truncnorm.cdf(edges, low, high, mean, sd))

    cues = [
        (
            person[f"mu_{sense}_{row[sense].lower()}"],
            person[f"sigma_{sense}_{row[sense + '_snr']}"] ** 2,
        )
        for sense in ("audio", "visual")
        if pd.notna(row[sense])
    ]
    if len(cues) == 1:
        return shares(*cues[0])
    (mu_a, var_a), (mu_v, var_v) = cues
    loose = 2 * person.get(f"sigma0_{row['timing']}", 0) ** 2
    p = person.get(f"p_common_{row['timing']}", 1)
    w = (var_v + loose) / (var_a + var_v + loose)
    return p * shares(w * mu_a + (1 - w) * mu_v, w * var_a) + (1 - p) * shares(mu_a, var_a)


@pytest.fixture(scope="module")
def trials():
    return h.simulate(av.bci, av.design(), h.draw_people(av.bci, 3, seed=1), seed=2)


@pytest.mark.parametrize("name", [model.name for model in av.MODELS])
@pytest.mark.parametrize(("responses", "cut"), [(2, True), (3, True), (9, True), (9, False)])
def test_the_likelihood_is_the_textbook_one(name, responses, cut):
    model = av.make_model(name, responses, cut)
    person = one_person(model, responses)
    trials = h.simulate(model, av.design(), person, seed=1)
    steps = [value for key, value in person.items() if key.startswith(("boundary", "width"))]
    end = 3 if cut else np.inf
    edges = np.array([-end, *np.cumsum(steps), end])
    p = np.array([textbook(row, person, edges) for _, row in trials.iterrows()])
    np.testing.assert_allclose(h.predict(model, trials, person), p, atol=1e-12)
    counts = trials.filter(regex="^n_").to_numpy()
    expected = stats.multinomial.logpmf(counts, 25, p)
    np.testing.assert_allclose(h.log_likelihood(model, trials, person), expected, atol=1e-7)


def test_far_tails_keep_their_precision(trials):
    person = one_person(av.jpm, 1) | {"mu_audio_g": -3, "sigma_audio_high": 0.2}
    person |= {"boundary_1": 0, "width_d": 1}
    row = trials.query("audio == 'G' and audio_snr == 'high' and visual.isna()").head(1)
    expected = stats.norm.sf(20) / 0.5
    assert h.predict(av.jpm, row, person)[0, 2] == pytest.approx(expected, rel=1e-9, abs=0)


@given(st.sampled_from(av.MODELS), st.data())
def test_probabilities_sum_to_one_anywhere_in_the_search(trials, model, data):
    person = {p.name: data.draw(st.floats(p.low, p.high)) for p in model.parameters}
    p = h.predict(model, trials.head(42), person)
    assert (p >= 0).all()
    np.testing.assert_allclose(p.sum(axis=1), 1)


@pytest.mark.parametrize("name", REFERENCE)
@pytest.mark.parametrize("seed", range(5))
def test_the_default_fit_reaches_the_reference_objective(dataset, name, seed):
    table = h.fit(h.get_model(name), dataset("lindborg2021"), seed=seed).table
    np.testing.assert_allclose(
        objective(table), np.array(REFERENCE[name].split(), float), atol=0.01
    )
    assert table["participant"][table["flags"] != ""].tolist() == ["5", "9"]


def test_the_public_data_follow_the_design(dataset):
    real, design = dataset("lindborg2021"), av.design().drop(columns="repeats")
    assert (real[COUNTS].sum(axis=1) == 25).all()
    pd.testing.assert_frame_equal(real[design.columns], pd.concat([design] * 16, ignore_index=True))


def test_the_stored_estimates_are_current(dataset):
    real = dataset("lindborg2021")
    for name, stored in load_estimates().items():
        model = h.get_model(name)
        own = h.fit(model, real).table
        np.testing.assert_allclose(objective(stored), objective(own), atol=1e-3)
        # Predictions, since a σ that the data say little about may differ between machines.
        ours, theirs = (h.predict(model, real, table) for table in (stored, own))
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_the_stored_estimates_have_the_reference_objectives():
    for name, stored in load_estimates().items():
        penalty = 7 * (stored.filter(regex="^sigma_") ** -2).sum(axis=1)
        reference = np.array(REFERENCE[name].split(), float)
        np.testing.assert_allclose(stored["nll"] + penalty, reference, atol=0.01)


def test_a_model_fits_at_least_as_well_as_those_inside_it(trials):
    jpm, jpm_reduced, bci, bci_reduced, fusion = (
        objective(h.fit(model, trials).table) for model in av.MODELS
    )
    for chain in ([jpm, jpm_reduced, fusion], [bci, bci_reduced, fusion]):
        assert (np.diff(chain, axis=0) > -1e-5).all()


@pytest.mark.parametrize("model", [av.jpm, av.bci], ids=["jpm", "bci"])
def test_many_trials_give_back_the_truth(model):
    person = one_person(model, 5)
    table = h.fit(model, h.simulate(model, av.design(10**7), person, seed=1)).table
    for name, value in person.items():
        assert abs(table[name][0] - value) < 4 * table[f"{name}_se"][0] < 0.2, name
    assert table["boundary_2"][0] == pytest.approx(table["boundary_1"][0] + table["width_d"][0])


def test_the_standard_error_of_sigma0_matches_its_spread():
    person = one_person(av.jpm, 5)
    trials = h.simulate(av.jpm, av.design(10**4), pd.DataFrame([person] * 200), seed=1)
    others = {name: value for name, value in person.items() if name != "sigma0_async"}
    table = h.fit(av.jpm, trials, fixed=others).table
    assert table["sigma0_async_se"].mean() == pytest.approx(table["sigma0_async"].std(), rel=0.15)


@each_model
def test_single_responses_give_the_same_table_as_counts(model, trials):
    uneven = trials.drop(index=[0, 1, 50])
    pd.testing.assert_frame_equal(
        h.fit(model, one_a_row(uneven)).table, h.fit(model, uneven).table, rtol=1e-5
    )


def test_single_responses_keep_their_rows(trials):
    single = one_a_row(trials)
    single.iloc[:4, single.columns.get_loc("response")] = None
    result = h.fit(av.bci, single)
    assert result.table[["n_trials", "n_missed"]].iloc[0].tolist() == [1046, 4]
    scores = h.log_likelihood(av.bci, single, result.table)
    assert len(scores) == len(single)
    assert -scores.sum() == pytest.approx(result.table["nll"].sum())


def test_simulation_keeps_the_form_and_the_other_columns(trials):
    person = one_person(av.jpm, 1)
    real = trials.drop(columns="repeats").assign(block=7, n_D=trials["n_D"] + trials.index)
    again = h.simulate(av.jpm, real, person, seed=1)
    assert set(again) == set(real)
    assert again[COUNTS].sum(axis=1).tolist() == real[COUNTS].sum(axis=1).tolist()
    single = one_a_row(trials)
    assert set(h.simulate(av.jpm, single, person, seed=1)) == set(single)
    bare = av.design().drop(columns="repeats")
    assert set(h.simulate(av.jpm, bare, person, seed=1)["response"]) == {"G", "D", "B"}


def test_parameters_that_the_design_cannot_inform_are_flagged_until_fixed():
    design = av.focused_design()
    assert design["repeats"].sum() == av.design()["repeats"].sum() == 1050
    trials = h.simulate(av.jpm, design, one_person(av.jpm, 1), seed=1)
    unused = av.unused_parameters(av.jpm, design)
    levels = ["audio_high", "audio_mid", "visual_mid", "visual_low"]
    assert list(unused) == [*(f"sigma_{level}" for level in levels), "sigma0_sync"]
    loose, fixed = h.fit(av.jpm, trials).table, h.fit(av.jpm, trials, fixed=unused).table
    assert all(f"no trial depends on {name}" in loose["flags"][0] for name in unused)
    assert "no trial" not in fixed["flags"][0]
    assert objective(loose) == pytest.approx(objective(fixed))


@pytest.mark.parametrize("never", [["n_1"], ["n_3"], ["n_5"], ["n_4", "n_5"]])
def test_a_response_that_is_never_given_fits_as_if_it_were_not_offered(never):
    five, fewer = av.make_model("bci", 5), av.make_model("bci", 5 - len(never))
    trials = h.simulate(fewer, av.design(), h.draw_people(fewer, 4, seed=1), seed=2)
    given = [f"n_{number}" for number in range(1, 6) if f"n_{number}" not in never]
    wider = trials.rename(columns=dict(zip(trials.filter(regex="^n_"), given, strict=True)))
    table = h.fit(five, wider.assign(**dict.fromkeys(never, 0))).table
    np.testing.assert_allclose(objective(table), objective(h.fit(fewer, trials).table), atol=1e-4)


@pytest.mark.parametrize("name", ["p_common_async", "width_d"])
def test_a_parameter_can_vary_by_a_column(trials, name):
    twice = pd.concat([trials.assign(block=1), trials.assign(block=2)], ignore_index=True)
    varied = h.fit(h.vary(av.bci, twice, **{name: "block"}), twice).table
    for block in (1, 2):
        shared = h.fit(av.bci, twice).table[name]
        np.testing.assert_allclose(varied[f"{name}_{block}"], shared, atol=1e-3)


def test_swapped_labels_and_guessing_are_flagged(trials):
    swapped = trials.rename(columns={"n_G": "n_B", "n_B": "n_G"})
    assert h.fit(av.jpm, swapped).table["flags"].str.contains("coding reversed").all()
    guessing = trials.assign(n_G=8, n_D=8, n_B=9)
    assert h.fit(av.jpm, guessing).table["flags"].str.contains("no better than chance").all()
    stuck = trials.assign(n_G=0, n_D=25, n_B=0)
    assert h.fit(av.jpm, stuck).table["flags"].str.contains("always chose the same").all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="n_D"), "table has n_G, n_B"),
        (lambda t: t.drop(columns=COUNTS), "table has neither"),
        (lambda t: t.assign(response="B"), "either the counts"),
        (lambda t: t.assign(n_D=t["n_D"].mask(t.index == 3)), "Write 0"),
        (lambda t: t.assign(n_D=-1), "cannot be below 0"),
        (lambda t: t.assign(n_D=0.4), "whole number"),
        (lambda t: t.assign(audio="D"), "not one of B, G"),
        (lambda t: t.assign(audio=None), "and so is visual"),
        (lambda t: t.assign(audio_snr=None), "there was a sound"),
        (lambda t: t.assign(timing=None), "Write sync or async"),
    ],
)
def test_bad_tables_are_refused(trials, change, message):
    with pytest.raises(h.InputError, match=message):
        h.fit(av.jpm, change(trials))


@pytest.mark.parametrize("responses", [1, 10**12, ["G", "g"]])
def test_bad_categories_are_refused(responses):
    with pytest.raises(h.InputError, match="different categories"):
        av.make_model("jpm", responses)


@pytest.mark.parametrize("generator", ["jpm", "bci"])
def test_one_start_is_enough_for_the_refits_of_the_study(generator):
    model, people = av.make_model(generator, 9), load_estimates()[generator]
    people = people.assign(**av.even_boundaries(model, people["mu_audio_g"], people["mu_audio_b"]))
    trials = h.simulate(model, av.focused_design(), people, seed=1)
    for name in ("jpm", "bci"):
        one, many = (h.fit(av.make_model(name, 9), trials, starts=n).table for n in (1, 12))
        np.testing.assert_allclose(objective(one), objective(many), atol=1e-3)


def test_starting_boundaries_divide_a_broad_percept_as_the_responses_are_divided():
    counts = np.array([[[50, 10, 0, 20], [10, 0, 30, 80]]])  # one person, on two conditions
    means = {f"mu_{s}_{x}": np.array([[0.3]]) for s in ("audio", "visual") for x in "bg"}
    starts = av.make_model("jpm", 4).place_starts(**{TALLY: counts}, **means)
    places = np.cumsum([starts[name].item() for name in ("boundary_1", "width_2", "width_3")])
    below = stats.truncnorm.cdf(places, (-3 - 0.6) / 2.5, (3 - 0.6) / 2.5, 0.6, 2.5)
    assert below == pytest.approx([0.3, 0.35, 0.5], abs=1e-3)


@each_model
def test_lapses_are_spread_evenly_and_can_be_estimated(model):
    person = one_person(model, seed=1)
    trials = h.simulate(model, av.design(4000), person | {"lapse": 0.1}, seed=1)
    expected = 0.9 * h.predict(model, trials, person) + 0.1 / 3
    np.testing.assert_allclose(h.predict(model, trials, person | {"lapse": 0.1}), expected)
    row = h.fit(model, trials, free="lapse").table.iloc[0]
    assert abs(row["lapse"] - 0.1) < 3 * row["lapse_se"] < 0.05


def test_a_category_that_was_never_used_leaves_estimates_that_give_the_same_likelihood():
    model = av.make_model("bci", 4)
    trials = h.simulate(model, model.design(), 1, seed=1)
    trials = trials.assign(n_3=trials["n_3"] + trials["n_4"], n_4=0)
    table = h.fit(model, trials).table
    assert -h.log_likelihood(model, trials, table).sum() == pytest.approx(table["nll"][0])
