"""Leaving out and the evidence, against grids, real refits and ArviZ."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logsumexp
from scipy.stats import halfnorm, multivariate_t, norm, qmc

import helpers as h
from helpers.inference.bayes.hyperprior import Hyperprior
from helpers.inference.comparison import posteriors
from helpers.inference.population.gaussian import Population

QUIET = {"workers": 1, "progress": False}
PRIORS = {"bias": {"mean": (0.5, 1.5), "sd": 1}}
THETA = np.linspace(-9, 9, 1801)


def coin(slope=1.0):
    def log_odds(x, bias):
        return bias + slope * x

    return h.choice_model(f"slope {slope}", [h.Parameter("bias", -30, 30)], log_odds=log_odds)


def study(biases, trials=40):
    design = pd.DataFrame({"x": np.linspace(-2, 2, trials)})
    return h.simulate(coin(), design, {"bias": biases}, seed=1)


def sampled(trials, slope=1.0, **options):
    return h.posterior(coin(slope), trials, **{"priors": PRIORS, "accept": "all"} | QUIET | options)


def in_groups(trials, slope, means, sds):
    """Each person's log-likelihood in each group, as (groups, people), on a grid of biases."""
    p = expit(THETA[:, None] + slope * trials["x"].to_numpy())
    each = pd.DataFrame(np.log(np.where(trials["choice"], p, 1 - p)).T)
    likelihood = np.exp(each.groupby(trials["participant"].to_numpy(), sort=False).sum())
    weights = np.exp(-0.5 * ((THETA - means[:, None]) / sds.clip(0.005)[:, None]) ** 2)
    return np.log(weights @ likelihood.to_numpy().T / weights.sum(axis=1, keepdims=True) + 1e-300)


def on_a_grid(trials, slope=1.0):
    """Exact scores: each person's when left out, and the evidence."""
    mean, sd = (x.ravel() for x in np.meshgrid(np.arange(-2, 3, 0.04), np.arange(0.02, 4, 0.04)))
    people = in_groups(trials, slope, mean, sd)
    joint = people.sum(axis=1) + norm.logpdf(mean, 0.5, 1.5) + halfnorm.logpdf(sd) + np.log(0.04**2)
    whole = logsumexp(joint)
    return -2 * (whole - logsumexp(joint[:, None] - people, axis=0)), -2 * whole


@pytest.fixture(scope="module")
def trials():
    return study(np.random.default_rng(0).normal(0.5, 0.8, 14))


@pytest.fixture(scope="module")
def pair(trials):
    return {"true": sampled(trials), "flat": sampled(trials, 0.3)}


@pytest.mark.parametrize("sd", [0.8, 0], ids=["people differ", "people are alike"])
def test_both_criteria_match_a_grid(sd):
    trials = study(np.random.default_rng(0).normal(0.5, sd, 14))
    slopes = {"true": 1.0, "flat": 0.3}
    results = {name: sampled(trials, slope) for name, slope in slopes.items()}
    loo, evidence = h.compare(results), h.compare(results, criterion="evidence")
    for name, slope in slopes.items():
        each, whole = on_a_grid(trials, slope)
        np.testing.assert_allclose(loo.scores[name], each, atol=0.25)
        for table, exact in ((loo.table, each.sum()), (evidence.table, whole)):
            score, error = table.iloc[:, 1][name], table["mc_error"][name]
            assert 0 < error < 0.3 and abs(score - exact) < 4 * error
    assert loo.best == evidence.best == ["true"] and "favour true" in repr(loo)
    differences = loo.scores["flat"] - loo.scores["true"]
    assert loo.table["delta_se"]["flat"] == pytest.approx(differences.sem() * 14)
    assert np.log(evidence.table["bayes_factor"]["flat"]) == pytest.approx(
        evidence.table["delta"]["flat"] / 2
    )


def test_leaving_out_matches_real_refits(trials):
    scores = pd.Series(posteriors.leave_one_out(sampled(trials, chains=128)).each)
    scores.index = trials["participant"].unique()
    for who in (scores.idxmax(), scores.idxmin()):
        left_out = trials["participant"] == who
        group = sampled(trials[~left_out], chains=128).draws["bias"].to_numpy()
        predicted = np.exp(in_groups(trials[left_out], 1.0, *group.T)).mean()
        assert scores[who] == pytest.approx(-2 * np.log(predicted), abs=0.25)


@pytest.mark.parametrize(("outlier", "settled"), [(-1.5, True), (-3.5, False)])
def test_someone_who_sways_the_group_is_noticed_and_refitted(outlier, settled):
    trials = study([*np.full(9, 0.5), outlier], 150)
    result, exact = sampled(trials), on_a_grid(trials)[0][-1]
    quick = posteriors.leave_one_out(result)
    assert quick.high_k == ("10",) and 5 < exact - quick.each[-1] < quick.optimism
    outcome = h.compare({"true": result, "near": sampled(trials, 0.9)})
    assert outcome.table["verdict"].iloc[1] == "cannot be trusted" and len(outcome.best) == 2
    assert "no verdict" in repr(outcome) and "refit=True" in repr(outcome)
    careful = posteriors.leave_one_out(result, refit=True, **QUIET)
    assert (careful.high_k == ()) == settled
    assert abs(exact - careful.each[-1]) < (1 if settled else careful.optimism)


@pytest.fixture(scope="module", params=[1, 5])
def errors(request):
    """Against plain simulation, for groups with their own spread and correlations.

    In the second study, one person's trials set only a lower limit on their consistency.
    """
    model, seed = h.get_model("hyperbolic"), request.param
    normal = qmc.MultivariateNormalQMC(np.zeros(3), rng=0).random(2**15)[:, None]
    design = pd.concat([model.design()[::6].assign(session=s) for s in "ab"])
    trials = h.simulate(model, design, h.draw_people(model, 10, seed), seed + 1)
    trials["group"] = trials["participant"].astype(int) % 2
    options = {"between": "~ C(group)", "within": {"kappa": "~ session"}, "limit": 300}
    result = h.posterior(model, trials, chains=4, accept="all", **options, **QUIET)
    groups, likelihood, errors = result.populations(), result.priors.likelihood, []
    for draw in np.linspace(0, len(result.vectors) - 1, 9, dtype=int):
        group = Population(groups.design, *(part[draw] for part in groups[1:]))
        noise = normal @ np.linalg.cholesky(group.covariance).T
        scores = likelihood(group.means + group.scales * noise)
        errors.append(
            logsumexp(scores, axis=0, b=1 / len(scores)) - result.log_likelihoods.whole[draw]
        )
    return np.abs(errors)


def test_a_group_with_almost_no_spread_gives_the_likelihood_at_its_mean(pair):
    result = pair["true"]
    groups = result.populations()
    groups = Population(groups.design, *(part[::200] for part in groups[1:]))
    found = result.marginal(groups._replace(covariance=1e-24 * groups.covariance)).whole
    assert np.median(abs(found - result.priors.likelihood(groups.means))) < 1


def test_a_typical_draw_of_the_group_matches_plain_simulation(errors):
    assert np.median(errors.mean(axis=1)) < 0.05 and np.median(errors.max(axis=1)) < 0.3


def test_a_plateau_is_not_taken_for_a_slope_that_never_ends(errors):
    assert errors.max() < 1


@pytest.mark.xfail(reason="A person's pool of points is sparse in a far wider group than usual.")
def test_every_draw_of_the_group_matches_plain_simulation(errors):
    assert errors.mean() < 0.05 and errors.max() < 0.3


@pytest.mark.parametrize(("size", "correlated", "groups"), [(3, True, 0), (2, False, 1)])
def test_the_prior_integrates_to_one(size, correlated, groups):
    rng, terms = np.random.default_rng(0), 1 + groups
    whitener = np.eye(terms * size) * 2 + rng.normal(0, 0.3, (terms * size,) * 2)
    spread, centre = rng.uniform(0.5, 3, size), np.ones((terms, size))
    prior = Hyperprior(np.ones((9, terms)), centre, whitener, spread, correlated, 1.5, groups)
    draws = np.array([prior.to_vector(prior.draw(rng)) for _ in range(1000)])
    proposal = multivariate_t(draws.mean(axis=0), np.cov(draws.T), df=8, seed=0)
    points = proposal.rvs(40_000)
    weights = np.exp(prior.log_density(points) + prior.log_constant - proposal.logpdf(points))
    assert weights.mean() == pytest.approx(1, abs=0.03)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::pandas.errors.Pandas4Warning")
def test_arviz_gives_the_same_comparison(pair):
    import arviz_stats

    exported = {name: result.to_arviz() for name, result in pair.items()}
    if not hasattr(exported["true"], "children"):  # an ArviZ before 1.0 is installed
        import arviz as arviz_stats
    ours, theirs = h.compare(pair).table, arviz_stats.compare(exported)
    elpd = theirs.filter(regex="^elpd(_loo)?$").iloc[:, 0].astype(float)
    assert list(theirs.index) == list(ours.index)
    np.testing.assert_allclose(-2 * elpd, ours["loo"], rtol=0.01)
    loo = arviz_stats.loo(exported["true"], pointwise=True)
    each = loo["loo_i"] if isinstance(loo, pd.Series) else loo.elpd_i
    np.testing.assert_allclose(-2 * each, h.compare(pair).scores["true"], atol=0.05)
    assert len(arviz_stats.summary(exported["true"])) == 16


def test_model_recovery_by_leaving_out_picks_the_true_learner():
    models = [h.get_model(name) for name in ("rl-softmax", "win-stay-lose-shift")]
    design = models[0].design()[:100]
    recovery = h.recover_models(models, design, 10, seed=0, criterion="loo", **QUIET)
    totals = recovery.scores.groupby("simulated").sum()
    assert (totals.idxmin(axis=1) == totals.index).all()
    assert np.diag(recovery.confusion).min() >= 0.7


def test_order_does_not_matter_and_unlike_results_are_refused(trials, pair):
    backwards = trials.sort_values("participant", ascending=False, kind="stable")
    same = h.compare({"forwards": pair["true"], "backwards": sampled(backwards)})
    np.testing.assert_allclose(same.scores["forwards"], same.scores["backwards"], atol=0.3)
    assert len(same.best) == 2

    hasty = {"hasty": sampled(trials, 0.3, limit=20, chains=4), "true": pair["true"]}
    assert set(h.compare(hasty).table["verdict"]) == {posteriors.UNTRUSTED}
    age = trials["participant"].astype(int).where(trials["participant"] != "3")
    fewer = sampled(trials.assign(age=age), between="~ age", limit=20)
    for other, message in ((fewer, "include 3"), (pair["flat"].individual, "with each other")):
        with pytest.raises(h.InputError, match=message):
            h.compare({"one": pair["true"], "other": other})


def test_the_reference_values_on_real_data():
    try:
        trials = h.load_dataset("cdn-discounting")
    except h.InputError:
        pytest.skip("needs the public data")
    # With the default chains, the Monte Carlo error can be 0.3, which is most of the tolerance.
    names = ("hyperbolic", "exponential")
    fitted = {name: h.posterior(h.get_model(name), trials, chains=128, **QUIET) for name in names}
    table = h.compare(fitted).table
    np.testing.assert_allclose(-table["loo"] / 2, [-626.2, -628.6], atol=0.4)
