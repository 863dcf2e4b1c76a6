"""Is it the right posterior? Closed forms, Stan's answers, and simulation-based calibration."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import helpers as h
from helpers.inference.bayes import gibbs, sampler
from helpers.inference.bayes.chains import Chains, Kernel, Tuning
from helpers.inference.bayes.diagnostics import diagnose
from helpers.inference.bayes.force import Force
from helpers.inference.bayes.hyperprior import SD_EFFECT, Hyperprior
from helpers.inference.bayes.joint import Joint
from helpers.inference.bayes.likelihood import Likelihood
from helpers.inference.bayes.proposals import DF, Gaussian, Quadratic, pcn_step
from helpers.inference.bayes.surrogate import Surrogate
from helpers.inference.core.responses import Density
from helpers.inference.population.gaussian import Population
from helpers.models import reversal, risk

CALIBRATION = Path(__file__).parents[2] / "benchmarks" / "calibration.py"


def gaussian(names):
    """Each trial's y is one of a person's means, picked by `which`, plus standard noise."""

    def log_density(y, which, **means):
        mean = sum((which == j) * means[name] for j, name in enumerate(names))
        return -0.5 * (y - mean) ** 2

    parameters = tuple(h.Parameter(name, -100, 100, typical=(-1, 1)) for name in names)
    columns = (h.Column("which"), h.Column("y", response=True))
    return h.Model("gaussian", log_density, parameters, columns, response=Density())


def assert_close(draws, mean, sd):
    """Within four Monte Carlo errors at an ESS of 1,600."""
    assert np.mean(draws) == pytest.approx(mean, abs=0.1 * sd)
    assert np.std(draws) == pytest.approx(sd, rel=0.1)


@pytest.fixture(params=["as tuned", "with paths", "with a surrogate"])
def either_way(request, monkeypatch):
    if request.param != "as tuned":
        monkeypatch.setattr(sampler, "SLOW", 0)
    if request.param == "with a surrogate":
        monkeypatch.setattr(Likelihood, "compiled", False)


@pytest.mark.parametrize("true_sd", [0, 1.5])
def test_normal_people_match_the_closed_form(true_sd, either_way):
    rng = np.random.default_rng(1)
    count = np.array([1, 2, 3, 5, 8, 13, 21, 2, 4, 4])
    age = rng.uniform(20, 70, 10)
    person = np.repeat(np.arange(10), count)
    y = (0.02 * age + true_sd * rng.normal(size=10))[person] + rng.normal(size=len(person))
    trials = pd.DataFrame({"participant": person, "which": 0, "y": y, "age": age[person]})
    priors = {"a": {"mean": (0.5, 2), "age": (0.01, 0.03), "sd": 1}}
    result = h.posterior(gaussian("a"), trials, between="~ age", priors=priors)

    # Given the SD, the effects, the people and their averages are jointly Gaussian.
    x, average = np.column_stack([np.ones(10), age - age.mean()]), np.bincount(person, y) / count
    centre, prior = np.array([0.5, 0.01]), np.diag([2, 0.03]) ** 2
    grid, weights, means, variances = np.linspace(0.002, 5, 1250), [], [], []
    for sd in grid:
        people = x @ prior @ x.T + sd**2 * np.eye(10)
        data = people + np.diag(1 / count)
        weights.append(
            stats.halfnorm.pdf(sd) * stats.multivariate_normal.pdf(average, x @ centre, data)
        )
        at_zero = np.array([[1, -age.mean()], [0, 1]])
        shared = np.vstack([at_zero @ prior @ x.T, people])
        gain = shared @ np.linalg.inv(data)
        means.append(np.r_[at_zero @ centre, x @ centre] + gain @ (average - x @ centre))
        before = np.r_[np.diag(at_zero @ prior @ at_zero.T), np.diag(people)]
        variances.append(before - (gain * shared).sum(axis=1))
    means, variances = np.column_stack([means, grid]), np.column_stack([variances, 0 * grid])
    mean = np.average(means, 0, weights)
    spread = np.sqrt(np.average(variances + (means - mean) ** 2, 0, weights))

    group, people = result.draws["a"], result.person_draws()["a"].T
    ours = [group["Intercept"], group["age"], *people, group["sd"]]
    for draws, exact_mean, exact_sd in zip(ours, mean, spread, strict=True):
        assert_close(draws, exact_mean, exact_sd)
    assert result.converged


def test_correlated_people_match_importance_sampling_of_the_exact_likelihood(either_way):
    rng = np.random.default_rng(2)
    truth = rng.multivariate_normal([0, 0, 0], [[1, 0.8, -0.3], [0.8, 1, 0], [-0.3, 0, 0.3]], 9)
    y = truth[..., None] + rng.normal(size=(9, 3, 4))
    person, which, _ = np.indices(y.shape).reshape(3, -1)
    trials = pd.DataFrame({"participant": person, "which": which, "y": y.ravel()})
    priors = {name: {"mean": (0, 0.4), "sd": 1} for name in "abc"}
    result = h.posterior(gaussian("abc"), trials, priors=priors)

    # Uniform correlations, weighted by the determinant, are LKJ(2).
    r = rng.uniform(-1, 1, (400_000, 3))
    matrix = np.column_stack([r, np.ones(len(r))])[:, [[3, 0, 1], [0, 3, 2], [1, 2, 3]]]
    determinant = np.linalg.det(matrix)
    r, matrix, determinant = (x[determinant > 0] for x in (r, matrix, determinant))
    mean, sd = rng.normal(0, 0.4, r.shape), np.abs(rng.normal(size=r.shape))
    covariance = matrix * sd[:, None] * sd[..., None] + np.eye(3) / 4
    miss = y.mean(axis=-1) - mean[:, None]
    squares = (miss @ np.linalg.inv(covariance) * miss).sum(axis=(1, 2))
    weights = determinant * np.linalg.det(covariance) ** -4.5 * np.exp(-squares / 2)
    for (_, draws), exact in zip(result.draws.items(), np.hstack([mean, sd, r]).T, strict=True):
        centre = np.average(exact, weights=weights)
        assert_close(draws, centre, np.sqrt(np.average((exact - centre) ** 2, weights=weights)))


@pytest.mark.parametrize(
    ("correlated", "lkj", "groups"), [(True, 2, 0), (False, 2, 0), (True, 0.7, 1)]
)
def test_gibbs_steps_leave_the_prior_as_it_is(correlated, lkj, groups):
    rng, spread = np.random.default_rng(3), np.array([0.1, 1, 2, 30])
    design = np.column_stack([np.ones(4), np.array([-1, -1, -1, 3]) / np.sqrt(3)])
    whitener = np.eye(8) / 2
    prior = Hyperprior(design, np.ones((2, 4)), whitener, spread, correlated, lkj, groups)
    _, *numbers = map(np.array, zip(*(prior.draw(rng) for _ in range(3000)), strict=True))
    population = Population(prior.design, *numbers)
    for _ in range(15):
        noise = rng.normal(size=(3000, 4, 4)) @ np.linalg.cholesky(population.covariance).mT
        people = population.means + population.scales * noise
        population = gibbs.update(prior, population, people, rng)
    checks = [(sd, stats.halfnorm()) for sd in (population.sd / spread).T]
    checks += [(effect, stats.norm(1, 2)) for effect in population.effects.reshape(3000, -1).T]
    checks += [(x, stats.norm(0, SD_EFFECT)) for x in population.sd_effects.reshape(3000, -1).T]
    marginal = stats.beta(lkj + 1, lkj + 1, -1, 2)
    checks += [(r, marginal) for r in population.correlation[:, *prior.pairs].T]
    assert min(stats.kstest(draws, exact.cdf).pvalue for draws, exact in checks) > 0.001
    assert not groups or (population.sd_effects != numbers[2]).mean() > 0.99  # they did move


class NoData:
    def __call__(self, theta):
        return np.zeros(theta.shape[:2])

    costly = False


def made_up_tuning(prior, count, rng):
    """Approximations with no bearing on any data. They may slow a move, but must not bias it."""
    size, vectors = (
        len(prior.spread),
        np.array([prior.to_vector(prior.draw(rng)) for _ in range(99)]),
    )
    roots = rng.normal(size=(count, size, size)) / 2
    quadratic = Quadratic(roots @ roots.mT, rng.normal(size=(count, size)))
    precision = np.linalg.inv(np.cov(vectors.T))
    return quadratic, Gaussian.of(precision, precision @ vectors.mean(axis=0))


@pytest.mark.parametrize("move", ["jump", "path"])
def test_joint_moves_leave_the_prior_as_it_is(move):
    rng, spread, count = np.random.default_rng(3), np.array([0.5, 1, 2]), 2000
    design = np.column_stack([np.ones(4), np.array([-1, -1, -1, 3]) / np.sqrt(3)])
    prior = Hyperprior(design, np.ones((2, 3)), np.eye(6) / 2, spread, True, groups=1)
    _, *numbers = map(np.array, zip(*(prior.draw(rng) for _ in range(count)), strict=True))
    start = Population(design, *numbers)
    noise = rng.normal(size=(count, 4, 3)) @ np.linalg.cholesky(start.covariance).mT
    ones = np.ones((count, 4))
    theta = start.means + start.scales * noise
    chains = Chains(theta, 0 * ones, ones, ones[:, 0] / 2, ones[:, 0] / 6, start, rng)
    quadratic, vectors = made_up_tuning(prior, 4, rng)
    force = Force(prior, np.zeros_like, np.reshape([-99, 99], (2, 1, 1)), theta)
    used = move == "jump", force if move == "path" else None, 2.7
    kernel = Kernel(NoData(), prior, Tuning(quadratic, vectors, *used), False)
    joint = Joint(NoData(), prior, quadratic, vectors)
    for _ in range(4 if move == "path" else 30):
        chains._move_jointly(kernel, joint)

    end = chains.population
    z = (chains.theta - end.means) / end.scales / end.sd[:, None]
    checks = [(sd, stats.halfnorm()) for sd in (end.sd / spread).T]
    checks += [(effect, stats.norm(1, 2)) for effect in end.effects.reshape(count, -1).T]
    checks += [(x, stats.norm(0, SD_EFFECT)) for x in end.sd_effects[:, 0].T]
    checks += [(r, stats.beta(2.5, 2.5, -1, 2)) for r in end.correlation[:, *prior.pairs].T]
    checks += [(x, stats.norm()) for x in z.reshape(count, -1).T]
    assert min(stats.kstest(draws, exact.cdf).pvalue for draws, exact in checks) > 0.01 / len(
        checks
    )
    assert (np.abs(end.sd / start.sd - 1) > 0.01).mean() > 0.8  # they did move


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (reversal.softmax, {"between": "~ group", "within": "~ half"}),
        (risk.risk_ambiguity, {"correlated": False}),  # α sets the unit of γ
        (h.get_model("lba"), {}),
    ],
)
def test_a_path_follows_the_gradient_of_the_density(model, options, monkeypatch):
    monkeypatch.setattr("helpers.inference.bayes.force.ROUNDING", 1e-9)
    rng, design = np.random.default_rng(5), model.design().head(60).assign(half=["a", "b"] * 30)
    trials = h.simulate(model, design, 10, rng)
    priors = h.priors(model, trials.assign(group=trials["participant"].astype(int) % 2), **options)
    likelihood = priors.likelihood.without(3)
    joint = Joint(likelihood, priors.hyperprior, *made_up_tuning(priors.hyperprior, 10, rng))
    vector = (
        rng.normal(0, 0.1, (1, joint.prior.numbers)) + joint.vectors.offset
    ) @ joint._to_vectors
    z = rng.normal(0, 1, (1, 10, len(likelihood.free)))
    force = Force(joint.prior, likelihood.slope, likelihood.box, np.vstack([z, -z]))
    found = np.hstack([part.ravel() for part in force(joint.quadratic, vector, z.swapaxes(0, 1))])

    def density(step):
        change, moved = np.hsplit(step, [vector.size])
        return joint.log_density(
            joint._scored(vector + change, z + moved.reshape(-1, *z.shape[1:]))
        )

    assert joint._scored(vector, z).score[0, 3] == 0
    steps = 1e-6 * np.eye(len(found))
    np.testing.assert_allclose(found, (density(steps) - density(-steps)) / 2e-6, 1e-3, 1e-3)


def test_a_surrogate_has_nearly_the_slope_of_the_likelihood():
    model = h.get_model("rl-dual-rates")
    trials = h.simulate(model, model.design(), 8, seed=1)
    result = h.posterior(model, trials, chains=4, limit=100)
    likelihood, prior = result.priors.likelihood, result.priors.hyperprior
    alone = result.individual.table[result.free].to_numpy()
    running = sampler.Sampler(likelihood, prior, alone, 8, 0, 1, False)
    running.run(result.priors.report, 100)
    quadratic, theta = running.tuning.quadratic, running.batches[0].theta
    exact = likelihood.slope(theta)
    smooth = Surrogate(likelihood, quadratic, result.populations()).slope(theta)
    plain = quadratic.slope - np.matvec(quadratic.curvature, theta)
    assert np.median(abs(smooth - exact)) < np.median(abs(plain - exact)) / 3


def test_one_person_with_two_peaks_visits_each_in_proportion(monkeypatch):
    def log_density(y, unsigned, a):
        return -50 * (y - np.where(unsigned, np.abs(a), a)) ** 2

    columns = (h.Column("unsigned"), h.Column("y", response=True))
    parameter = h.Parameter("a", -100, 100, typical=(-1, 1))
    model = h.Model("folded", log_density, (parameter,), columns, response=Density())
    y = np.r_[1, np.random.default_rng(0).normal(0.4, 1, 29)]
    trials = pd.DataFrame({"participant": range(30), "unsigned": 1 * (y == 1), "y": y})
    monkeypatch.setattr(sampler, "SLOW", 0)
    result = h.posterior(model, trials, limit=1000)
    mean, sd = result.draws["a", "Intercept"], np.hypot(result.draws["a", "sd"], 0.1)
    above, below = (stats.norm.pdf(peak, mean, sd) for peak in (1, -1))
    share = (result.person_draws()["a"][..., 0] > 0).mean()
    assert result.converged and share == pytest.approx(np.mean(above / (above + below)), abs=0.05)


def test_paths_are_given_up_where_the_likelihood_is_all_steps():
    def log_density(y, a, b):
        return -0.5 * (y - a - b) ** 2 + 3 * (np.floor(50 * a) - 2 * np.floor(25 * a))

    parameters = [h.Parameter(name, -100, 100, typical=(-1, 1)) for name in "ab"]
    columns = (h.Column("y", response=True),)
    model = h.Model("steps", log_density, parameters, columns, response=Density())
    y = np.random.default_rng(0).normal(size=1000)
    result = h.posterior(
        model, pd.DataFrame({"participant": np.arange(1000) % 20, "y": y}), limit=20
    )
    alone = result.individual.table[result.free].to_numpy()
    running = sampler.Sampler(result.priors.likelihood, result.priors.hyperprior, alone, 4, 0, 1, 0)
    running._warm_up(8000)
    assert running.batches[0].step.mean() < 0.01 and running.tuning.force is None


@pytest.mark.parametrize("length", [100, 101])
def test_the_diagnostics_are_those_of_arviz(length):
    from arviz_stats.base import array_stats

    draws = np.random.default_rng(0).normal(size=(4, length, 3)).cumsum(axis=1).round()  # with ties
    found = diagnose(draws, every=True)
    np.testing.assert_allclose(found, [f(draws, 0, 1) for f in (array_stats.rhat, array_stats.ess)])


def test_the_density_of_a_population_as_a_vector_is_the_prior():
    prior = Hyperprior(np.ones((2, 1)), np.ones((1, 3)), np.eye(3) / 2, np.full(3, 2.0), True)

    def ordinary(vector):
        found = prior.from_vector(vector)
        return np.hstack([found.effects[:, 0], found.sd, found.correlation[:, *prior.pairs]])

    gaps = []
    for vector in np.random.default_rng(8).uniform(0.2, 1.5, (5, 1, 9)):
        x, found = ordinary(vector)[0], prior.from_vector(vector)
        jacobian = (ordinary(vector + 1e-7 * np.eye(9)) - x) / 1e-7
        exact = stats.norm.logpdf(x[:3], 1, 2).sum() + stats.halfnorm.logpdf(x[3:6], 0, 2).sum()
        exact += np.linalg.slogdet(found.correlation[0])[1] + np.linalg.slogdet(jacobian)[1]
        gaps.append(prior.log_density(vector)[0] - exact)
        assert prior.to_vector(found) == pytest.approx(vector)
    assert np.ptp(gaps) < 1e-4


def test_a_large_group_soon_forgets_a_far_start():
    rng = np.random.default_rng(7)
    prior = Hyperprior(np.ones((2000, 1)), np.zeros((1, 2)), np.eye(2), np.ones(2), True)
    starts = np.geomspace(0.01, 100, 9)[:, None, None] * np.eye(2)
    population = Population(prior.design, np.zeros((9, 1, 2)), starts)
    theta = rng.normal(size=(9, 2000, 2))
    for _ in range(22):
        population = gibbs.update(prior, population, theta, rng)
    assert population.sd == pytest.approx(np.ones((9, 2)), abs=0.1)


def test_a_pcn_step_keeps_a_t_and_a_gaussian_standardises():
    rng = np.random.default_rng(4)
    z = stats.multivariate_t.rvs(np.zeros(3), df=DF, size=5000, random_state=rng)
    for angle in (0.3, 1, 1.9):
        z = pcn_step(z, angle * rng.random(3), rng)
    assert stats.kstest((z**2).mean(axis=1), stats.f(3, DF).cdf).pvalue > 0.001
    covariance, mean = stats.wishart.rvs(5, np.eye(3), random_state=rng), rng.normal(size=3)
    normal = Gaussian.of(np.linalg.inv(covariance), np.linalg.solve(covariance, mean))
    exact = stats.multivariate_normal.logpdf(normal.restore(z), mean, covariance)
    assert stats.norm.logpdf(z).sum(axis=1) - normal.log_jacobian == pytest.approx(exact)
    assert normal.standardise(normal.restore(z)) == pytest.approx(z)


# Stan's means and posterior SDs: of the two group means, and then of the logs of the two SDs.
STAN = [
    (
        "cdn-discounting",
        "hyperbolic",
        {"kappa": (-3.5, 2), "gamma": (-1, 2)},
        [(-4.89, 0.34), (-0.82, 0.21), (0.49, 0.16), (-0.02, 0.18)],
    ),
    (
        "reyero2020",
        "rl-softmax",
        {"learning_rate": (0, 1.5), "inverse_temperature": (1.5, 1.5)},
        [(-0.567, 0.088), (1.725, 0.031), (-0.54, 0.12), (-1.77, 0.18)],
    ),
]


@pytest.mark.parametrize(("name", "model", "means", "expected"), STAN)
def test_public_data_match_stan(dataset, name, model, means, expected):
    priors = {parameter: {"mean": mean, "sd": 1} for parameter, mean in means.items()}
    result = h.posterior(h.get_model(model), dataset(name), priors=priors, correlated=False)
    draws = result.draws.to_numpy().T
    for ours, (mean, sd) in zip([*draws[:2], *np.log(draws[2:])], expected, strict=True):
        assert_close(ours, mean, sd)
    assert result.converged


@pytest.mark.parametrize("case", ["one-option", "sd-near-0", "ddm-few-trials"])
def test_a_slice_of_the_calibration(case):
    script = runpy.run_path(str(CALIBRATION))
    shares = script["calibrate"](script["CASES"][case], studies=6, seed=0, limit=40)
    if case == "sd-near-0":  # each person is then the group's mean over again
        shares = shares.drop(columns=shares.filter(like="person").columns)
    # Too few studies to test each quantity, so pool them. Within a study they are nearly unrelated.
    pooled = shares.stack().dropna().to_frame("all")
    assert shares.count().max() >= 5
    assert script["uniformity"](pooled).min() > 0.001


def test_someone_at_a_bound_roams_the_plateau_beyond_it():
    """Their likelihood is a cliff on one side, and flat on the other, where only the group acts."""

    def log_density(y, width):
        return -0.5 * ((y - width) / 1e-4) ** 2

    width = h.Parameter("width", 0, 6, typical=(0.4, 2))
    model = h.Model("cliff", log_density, (width,), response=Density("y"))
    y = np.r_[0, np.random.default_rng(1).uniform(0.1, 2, 15)]
    result = h.posterior(model, pd.DataFrame({"participant": range(16), "y": y}), chains=4)
    mean, sd = (result.draws["width", term].to_numpy() for term in ("Intercept", "sd"))
    group = stats.norm(mean, sd)
    below = group.cdf(result._theta[:, :, 0, 0].ravel()) / group.cdf(0)
    assert result.converged
    np.testing.assert_allclose(np.quantile(below, [0.25, 0.5, 0.75]), [0.25, 0.5, 0.75], atol=0.08)
