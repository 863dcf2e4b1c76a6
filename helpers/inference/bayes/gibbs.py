"""Draw a new population, given where every person is. This needs no likelihood.

It mixes well when each person's data pin them down. When they do not, carrying them along
does the work. Each draw leans to the far side of its mean from the last one, which offsets some
of the memory that people pass on. Arrays have a first axis of chains.
"""

import numpy as np

from helpers.inference.population.gaussian import Population

from .hyperprior import LKJ, Hyperprior
from .proposals import OVERSHOOT, log_t, swing

# People who overshoot land as far from the mean as they were, so a variance has more to forget.
# Only once the chains have settled: from far out, such a swing is seldom accepted.
VARIANCE_OVERSHOOT = 0.76 * np.pi


def update(
    prior: Hyperprior,
    population: Population,
    theta: np.ndarray,
    rng: np.random.Generator,
    settled: bool = False,
) -> Population:
    """New effects, and then a new covariance."""
    angle = VARIANCE_OVERSHOOT if settled else OVERSHOOT
    effects = _effects(prior, population, theta, rng)
    residuals = theta - prior.design @ effects
    scatter, count = residuals.mT @ residuals, len(prior.design)
    covariance, size = population.covariance.copy(), len(prior.spread)
    if prior.correlated and size > 1:
        for j in range(size):
            _update_row(covariance, j, scatter, count, prior.spread[j], angle, rng)
    else:
        each = np.arange(size)
        now, squares = covariance[:, each, each], scatter[:, each, each]
        covariance[:, each, each] = _variance(
            now, (1 - count) / 2, prior.spread**-2.0, squares, angle, rng
        )
    return Population(prior.design, effects, covariance)


def _effects(
    prior: Hyperprior, population: Population, theta: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A Bayesian regression of people's parameters on the design."""
    size, weight, precision = prior.centre.size, prior.width**-2.0, population.precision
    from_people = np.einsum("kl,cpq->ckplq", prior.design.T @ prior.design, precision)
    total = from_people.reshape(-1, size, size) + np.diag(weight.ravel())
    pull = prior.design.T @ theta @ precision + weight * prior.centre
    now = population.effects.reshape(-1, size)
    return _normal(now, total, pull.reshape(-1, size), rng).reshape(pull.shape)


def _update_row(
    covariance: np.ndarray,
    j: int,
    scatter: np.ndarray,
    count: int,
    spread: float,
    angle: float,
    rng: np.random.Generator,
) -> None:
    """Redraw row and column j in place, as a regression of parameter j on the others.

    As a function of that row, the prior is left^(LKJ − 1) · v^−k · exp(−v / 2 spread²), where v
    is the variance, and `left` is the part of it that the other parameters do not explain. The
    awkward v^−k is a gamma mixture of terms exp(−λv). Given λ, the slopes are Gaussian.
    """
    size = covariance.shape[-1]
    rest = np.flatnonzero(np.arange(size) != j)
    others, shared = covariance[:, rest[:, None], rest], covariance[:, rest, j]
    variance = covariance[:, j, j]
    slopes = np.linalg.solve(others, shared[..., None])[..., 0]
    left = variance - np.vecdot(shared, slopes)
    rate = 2 * rng.standard_gamma(size / 2 + LKJ - 1, len(left)) / variance + spread**-2.0

    among, cross = scatter[:, rest[:, None], rest], scatter[:, rest, j]
    if j:  # the other rows cover row 0's correlations, and a second overshoot would undo the first
        precision = among / left[:, None, None] + rate[:, None, None] * others
        slopes = _normal(slopes, precision, cross / left[:, None], rng)
    squares = scatter[:, j, j] + np.vecdot(slopes, np.vecdot(among, slopes[:, None]) - 2 * cross)
    left = _variance(left, LKJ - count / 2, rate, squares, angle, rng)

    shared = np.vecdot(others, slopes[:, None])
    covariance[:, rest, j] = covariance[:, j, rest] = shared
    covariance[:, j, j] = left + np.vecdot(slopes, shared)


def _normal(
    now: np.ndarray, precision: np.ndarray, pull: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A step that keeps the Gaussian whose mean solves precision · mean = pull."""
    noise = np.linalg.cholesky(precision) @ rng.standard_normal((*pull.shape, 1))
    target = (1 - np.cos(OVERSHOOT)) * pull[..., None] + np.sin(OVERSHOOT) * noise
    return np.cos(OVERSHOOT) * now + np.linalg.solve(precision, target)[..., 0]


def _variance(
    now: np.ndarray,
    power: float,
    rate: np.ndarray,
    squares: np.ndarray,
    angle: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """A Metropolis step for v, whose log has the density v^power · exp(−(rate·v + squares/v) / 2).

    That is nearly Gaussian, so a t with the same peak and curvature is nearly always accepted.
    """
    curvature = np.sqrt(power**2 + rate * squares)
    peak = squares / (curvature - power) if power <= 0 else (curvature + power) / rate
    z = (np.log(now / peak) * np.sqrt(curvature))[..., None]
    # More people make it more Gaussian, but light tails would strand a chain that starts far out.
    df = min(4 + 2 * abs(power), 24)
    both = np.stack([z, swing(z, angle, rng, df)])
    v = peak * np.exp(both[..., 0] / np.sqrt(curvature))
    weight = power * np.log(v) - (rate * v + squares / v) / 2 - log_t(both, df)
    return np.where(weight[1] - weight[0] > -rng.standard_exponential(now.shape), v[1], now)
