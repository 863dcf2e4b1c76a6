"""A learner's compiled loop gives what its rules give."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import erf, expit, softmax

import helpers as h
from helpers.inference.compiler.derivatives import PARTIALS, derivatives, gradient
from helpers.inference.compiler.elementary import SPELT_OUT
from helpers.inference.compiler.loop import Loop
from helpers.inference.compiler.tracing import symbols
from helpers.inference.search.compiled import Compiled
from helpers.inference.search.objective import Objective
from helpers.inference.search.problem import Problem, Study
from helpers.models import bandits, go_nogo, iowa, reversal, two_step

PARAMETERS = [h.Parameter("a", 0, 1), h.Parameter("b", 0.1, 3)]
# Pieces of rules, each from two vectors or numbers to a vector.
PIECES = [
    lambda x, y: x + y,
    lambda x, y: x * np.tanh(y) - 0.3,
    lambda x, y: np.where((x > y) | ~(y >= 0.2), x, -y),
    lambda x, y: ((x > 0.1) + (y > 0.1)) * 0.5 + (x < y).astype(float),
    lambda x, y: (x > y).sum(axis=0) / 3 + x,
    lambda x, y: np.maximum(x, y) - np.minimum(x, 0.4).mean(axis=0),
    lambda x, y: np.clip(x, -0.5, y**2) + np.sign(y),
    lambda x, y: np.roll(x, 1, axis=0) / (1 + np.abs(y)),
    lambda x, y: np.stack([x[1], x[2] - y[0], x.max(axis=0)]),
    lambda x, y: np.array([x[0], y[2], x[1] * y[1]]) + x.cumsum(axis=0),
    lambda x, y: np.exp(x - y) / np.exp(x - y).sum(axis=0, keepdims=True),
    lambda x, y: np.log1p(np.sqrt(x * x + 1)) * expit(y),
    lambda x, y: np.einsum("i...,i...->...", x, y) + np.zeros_like(x),
]


def learner(update, log_odds=lambda q, b: b * q, **options):
    start = lambda a: {"q": [0.1, a, -0.2]}  # noqa: E731
    usual = {"response": h.Categorical(3), "design": lambda: bandits.design(40, 3)}
    return h.learning_model(
        "own", PARAMETERS, start=start, update=update, log_odds=log_odds, **usual | options
    )


def random_learner(seed):
    first, second, third = np.random.default_rng(0).permutation(PIECES * 2)[3 * seed :][:3]

    def update(q, chosen, reward, a):
        return {"q": q + a * (second(first(q, chosen * reward), q).clip(-2, 2) - q)}

    return learner(update, lambda q, b: b * third(q, q[::-1]))


def in_place(q, chosen, reward, a):
    q += a * chosen * (reward - q)
    q[0] *= 0.9
    return {"q": q}


def by_label(q, chosen, reward, a, kind):
    return {"q": q + np.where(kind == "x", a, a / 2) * chosen * (reward - q)}


def messy_study(model):
    """Interleaved cues, restarts, missed trials, unequal lengths, and a parameter that varies."""
    rng, design = np.random.default_rng(1), model.design().head(40)
    extra = {"cue": rng.choice(["u", "v"], 40), "kind": rng.choice(["x", "y"], 40)}
    design = design.assign(**extra, restart_by=np.arange(40) // 25, half=np.arange(40) % 2)
    trials = h.simulate(model, design, 70, seed=1)
    response = model.response.names[-1]
    trials[response] = trials[response].mask(rng.random(len(trials)) < 0.1)
    return h.vary(model, trials, **{model.parameters[0].name: "half"}), trials[:-9]


def both_ways(model, trials=None):
    """Checks that plain and compiled agree, and says whether the model was compiled."""
    problem = Problem(Study(*messy_study(model)) if trials is None else Study(model, trials))
    plain, quick = (max(problem.objectives(), key=lambda b: len(b.everyone)) for _ in range(2))
    plain.long_job, quick.long_job = False, True
    noise = np.random.default_rng(2).uniform(-0.4, 0.4, (11, *plain.centre.shape))
    x, rows = plain.centre + noise * plain.scale, plain.everyone
    if quick.compiled:
        quick._value = quick._derivatives = None  # nothing may fall back on the plain code
    np.testing.assert_allclose(quick.value(x, rows), plain.value(x, rows), rtol=1e-10)
    for ours, theirs in zip(*(o.derivatives(x[0], rows) for o in (quick, plain)), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5 * np.abs(theirs).max())
    return bool(quick.compiled)


@pytest.fixture
def always_compiled(monkeypatch):
    monkeypatch.setattr("helpers.inference.search.problem.WORTH_STEPPING", -1)


@pytest.mark.parametrize(
    "model",
    [
        *map(random_learner, range(8)),
        learner(in_place),
        learner(by_label, columns=[h.Column("kind", kind="label")]),
        reversal.sensitivity,
        two_step.model,
        iowa.pvl,
        iowa.orl,
        go_nogo.model,
    ],
)
def test_compiled_and_plain_agree(model):
    assert both_ways(model)


@pytest.mark.parametrize(
    "model",
    [
        learner(lambda q, chosen, a: {"q": np.sort(q + a * chosen, axis=0)}),
        learner(lambda q, chosen, a: {"q": erf(q + a * chosen)}),
        learner(in_place, lambda q, b: np.log(softmax(b * q, axis=0))),
        # It traces, but to something else: only the check against the rule itself can tell.
        learner(lambda q, chosen, a: {"q": q + a * chosen * (q.dtype == float)}),
    ],
)
def test_a_rule_that_cannot_be_traced_still_works(model):
    assert not both_ways(model)


@pytest.mark.parametrize("end", [0, 1])
def test_on_a_bound_the_slope_is_that_on_the_inside(end):
    model = reversal.dual_rates
    problem = Problem(Study(model, h.simulate(model, model.design(), 5, seed=1)))
    plain, quick = (problem.objectives()[0] for _ in range(2))
    plain.long_job, quick.long_job, x = False, True, plain.centre
    x[:, 0] = end
    ours, theirs = (own.derivatives(x, own.everyone)[1] for own in (quick, plain))
    assert quick.compiled
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)


def test_a_difference_on_one_persons_trials_is_noticed():
    def update(q, chosen, a, bonus):  # on numbers `&` gives 1.0 here, so the sum can be 2
        return {"q": a * q + (((chosen > 0) & (bonus > 0)) + (bonus > 1))}

    model = learner(update, design=lambda: bandits.design(40, 3).assign(bonus=0))
    trials = h.simulate(model, model.design(), 30, seed=1)
    trials.loc[len(trials) - 5, "bonus"] = 2
    (objective,) = Problem(Study(model, trials)).objectives()
    objective.long_job, at = True, (objective.centre[None], objective.everyone)
    np.testing.assert_allclose(objective.value(*at), objective._value(*at))


@pytest.mark.parametrize("gives", ["log_odds", "probability"])
def test_a_choice_model_of_ones_own_is_compiled_for_a_posterior(gives):
    model = h.choice_model("own", PARAMETERS, **{gives: lambda x, a, b: a * expit(b * x)})
    trials = h.simulate(model, pd.DataFrame({"x": np.linspace(-2, 2, 30)}), 5, seed=1)
    assert h.priors(model, trials).likelihood.compiled


def test_a_number_that_a_rule_takes_from_outside_may_change(always_compiled):
    outside = {"kept": 1.0}
    model = learner(lambda q, chosen, a: {"q": outside["kept"] * q + a * chosen})
    trials = h.simulate(model, model.design(), 2, seed=1)
    for outside["kept"] in (1.0, 0.5):
        result = h.fit(model, trials, accept="all")
        again = -h.log_likelihood(model, trials, result.table).sum()
        assert result.table["nll"].sum() == pytest.approx(again)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"log_odds": lambda q, b: np.sqrt(20 - b * q)}, "gave NaN"),
        ({"log_odds": None, "probability": lambda q, b: np.where(q > 30, b, 1 / 3)}, "from 0 to 1"),
    ],
)
def test_a_mistake_is_explained_when_compiled_too(rule, message):
    model = learner(lambda q, chosen, a: {"q": q + a * chosen}, **rule)
    (objective,) = Problem(Study(model, pd.DataFrame({"choice": list("ABC") * 50}))).objectives()
    data = objective.batch.data, objective.free, objective.fixed, np.array([[0.1, 0.2]])
    objective.compiled = Compiled(model, *data)
    with pytest.raises(h.InputError, match=message):
        objective.value(np.array([[[0.9, 2.0]]]), objective.everyone)


@pytest.mark.parametrize("name", ["ddm", "rl-ddm", "lba", "racing-diffusion", "jpm", "matching"])
def test_built_in_models_of_other_kinds_compile_and_agree(name):
    model = h.get_model(name)
    assert both_ways(model, h.simulate(model, model.design(), 9, seed=1))


def test_a_branch_that_was_not_traced_is_left_to_the_rule():
    def log_odds(x, a, b):
        return a * x if np.all(b < 2.99) else -a * x

    model = h.choice_model("own", PARAMETERS, log_odds=log_odds)
    trials = h.simulate(model, pd.DataFrame({"x": np.linspace(-2, 2, 30)}), 1, seed=1)
    (objective,) = Problem(Study(model, trials)).objectives(long_job=True)
    for b in (1.0, 3.0):
        at = np.array([[[0.5, b]]]), objective.everyone
        assert np.isnan(objective.compiled.value(*at)).all() == (b == 3)
        np.testing.assert_allclose(objective.value(*at), objective._value(*at))


def test_a_small_job_does_not_wait_for_a_compiler():
    model = learner(in_place)
    few, many = (h.simulate(model, model.design(), count, seed=1) for count in (3, 500))
    assert not Problem(Study(model, few)).objectives()[0].compiled
    assert Problem(Study(model, many)).objectives()[0].compiled


def compiled_at(values, *variables, points):
    """Traced values, at each row of `points`."""
    return Loop(values, list(variables))(points.T, np.zeros(len(points), int), len(values))


@pytest.mark.parametrize("function", SPELT_OUT | PARTIALS, ids=lambda f: f.__name__)
@np.errstate(all="ignore")
def test_each_function_and_its_slopes_are_those_of_numpy(function):
    variables = [symbols(0.0).item() for _ in range(function.nin)]
    some = [-np.inf, -3, -2, -0.7, 0, 1e-9, 0.2, 0.9, 1, 2, 30.5, np.inf, np.nan]
    some = [x for x in some if np.isfinite(x) or function not in (np.power, np.logaddexp)]
    points = np.reshape(np.meshgrid(*[some] * function.nin), (function.nin, -1)).T
    (found,) = compiled_at([function(*variables)], *variables, points=points)
    np.testing.assert_allclose(found, 1.0 * function(*points.T), rtol=1e-13, atol=1e-15)
    points = np.random.default_rng(0).uniform(0.1, 0.9, (20, function.nin))
    for variable, step in zip(variables, 1e-6 * np.eye(function.nin), strict=True):
        slope = derivatives([function(*variables)], variable)
        change = 1.0 * function(*(points + step).T) - function(*(points - step).T)
        (found,) = compiled_at(slope, *variables, points=points)
        np.testing.assert_allclose(found, change / 2e-6, rtol=1e-6, atol=1e-9)
        if function in PARTIALS:
            backwards = gradient(function(*variables), [variable])
            np.testing.assert_allclose(compiled_at(backwards, *variables, points=points)[0], found)


def test_exp_and_log_are_right_to_the_last_digits():
    x, a = np.r_[np.linspace(-700, 700, 999), np.linspace(-1, 1, 999)], symbols(0.0).item()
    (exp,) = compiled_at([np.exp(a)], a, points=x[:, None])
    assert (np.abs(exp / np.exp(x) - 1) < 1e-15 * (2 + abs(x))).all()
    (log,) = compiled_at([np.log(a)], a, points=np.exp(x)[:, None])
    np.testing.assert_allclose(log, x, rtol=1e-14, atol=1e-15)


def test_a_posterior_is_the_same_when_compiled_or_not_and_on_any_worker(monkeypatch):
    model, design = reversal.softmax, reversal.design(40).assign(half=np.arange(40) // 20)
    trials = h.simulate(model, design, 8, seed=1)
    options = {"within": {"learning_rate": "~ half"}, "chains": 4, "limit": 20, "accept": "all"}
    monkeypatch.setattr("helpers.inference.bayes.sampler.FULL_CALL", 100)  # several batches
    here, away = (h.posterior(model, trials, workers=n, **options).draws for n in (1, 2))
    pd.testing.assert_frame_equal(here, away, check_exact=True)
    monkeypatch.setattr(Objective, "compiled", None)
    plain = h.posterior(model, trials, workers=1, **options).draws
    pd.testing.assert_frame_equal(here, plain, atol=1e-3)


def test_a_learners_fast_guesses_are_the_same_compiled_or_not(monkeypatch):
    model, rng = h.get_model("rl-ddm"), np.random.default_rng(1)
    trials = h.simulate(model, model.design(), 6, seed=5)
    guessed = (trials["participant"].astype(int) <= 3) & (rng.random(len(trials)) < 0.15)
    trials.loc[guessed, "rt"] = rng.uniform(0.1, 0.25, guessed.sum())
    tables = []
    for worth in (-1, np.inf):
        monkeypatch.setattr("helpers.inference.search.problem.WORTH_STEPPING", worth)
        tables.append(h.fit(model, trials, workers=1).table[["nll", "fast_guesses"]])
    assert (tables[0]["fast_guesses"] > 0.05).any()
    np.testing.assert_allclose(*tables, atol=1e-3)
