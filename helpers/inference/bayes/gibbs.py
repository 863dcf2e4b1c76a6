"""Draw a new population, given where every person is. This needs no likelihood.

It mixes well when each person's data pin them down. When they do not, the joint moves in `chains`
do the work. Each draw is over-relaxed (Adler 1981): it leans to the far side of its conditional
mean from the last one. That offsets some of the autocorrelation that it inherits from the people's
draws. Arrays have a first axis of chains.
"""

import numpy as np

from helpers.inference.population.gaussian import Population

from .hyperprior import SD_EFFECT, Hyperprior
from .proposals import OVER_RELAXED, log_t, pcn_step


def update(
    prior: Hyperprior, population: Population, theta: np.ndarray, rng: np.random.Generator
) -> Population:
    """New effects on the means, then on the SDs, and then a new covariance."""
    population = population._replace(effects=_effects(prior, population, theta, rng))
    if prior.groups:
        population = population._replace(sd_effects=_sd_effects(population, theta, rng))
    residuals = (theta - population.means) / population.scales
    scatter, count = residuals.mT @ residuals, len(prior.design)
    covariance, size = population.covariance.copy(), len(prior.spread)
    if prior.correlated and size > 1:
        for j in range(size):
            _update_row(covariance, j, scatter, prior, rng)
    else:
        each = np.arange(size)
        now, squares = covariance[:, each, each], scatter[:, each, each]
        covariance[:, each, each] = _variance(
            now, (1 - count) / 2, prior.spread**-2.0, squares, rng
        )
    return population._replace(covariance=covariance)


def _effects(
    prior: Hyperprior, population: Population, theta: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A Bayesian regression of people's parameters on the design."""
    (terms, size), scales, precision = prior.centre.shape, population.scales, population.precision
    columns = prior.design[:, :, None] / scales[..., None, :]
    columns = columns.reshape(*columns.shape[:-2], -1)
    weight = prior.whitener.T @ prior.whitener
    total = columns.mT @ columns * np.tile(precision, (terms, terms)) + weight
    weighted_mean = prior.design.T @ (theta / scales @ precision / scales)
    weighted_mean = weighted_mean.reshape(-1, terms * size) + weight @ prior.centre.ravel()
    now = population.effects.reshape(weighted_mean.shape)
    return _normal(now, total, weighted_mean, rng).reshape(-1, terms, size)


def _sd_effects(population: Population, theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A Langevin (MALA) step, preconditioned by the Fisher information.

    The design is orthogonal, so every row of effects has the same information. Its columns have a
    mean of 0, so the normal densities' constants cancel. Steps are of any length up to a full
    Newton step, since a chain that starts far out needs short ones.
    """
    now, precision = population.sd_effects, population.precision
    residuals, groups = theta - population.means, population.design[:, 1 : 1 + now.shape[1]]
    eye = np.eye(theta.shape[-1])
    information = len(groups) * (eye + precision * population.covariance) + eye / SD_EFFECT**2
    back = np.linalg.inv(np.linalg.cholesky(information))
    step = rng.random((len(now), 1, 1))

    def density_and_drift(effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z = residuals * np.exp(-groups @ effects)
        squares = z * (z @ precision)
        density = -(squares.sum(axis=(1, 2)) + (effects**2).sum(axis=(1, 2)) / SD_EFFECT**2) / 2
        return density, step * (groups.T @ squares - effects / SD_EFFECT**2) @ back.mT

    before, drift = density_and_drift(now)
    length = np.sqrt(step * (2 - step))
    noise = rng.standard_normal(now.shape)
    new = now + (drift + length * noise) @ back
    after, drift_back = density_and_drift(new)
    gain = (
        after - before + (noise**2 - (noise + (drift + drift_back) / length) ** 2).sum((1, 2)) / 2
    )
    return np.where((gain > -rng.standard_exponential(len(now)))[:, None, None], new, now)


def _update_row(
    covariance: np.ndarray, j: int, scatter: np.ndarray, prior: Hyperprior, rng: np.random.Generator
) -> None:
    """Redraw row and column j in place, as a regression of parameter j on the others.

    As a function of that row, the prior is left^(lkj − 1) · v^−k · exp(−v / 2 spread²), where v
    is the variance, and `left` is the part of it that the other parameters do not explain. The
    awkward v^−k is a gamma mixture of terms exp(−λv). Given λ, the slopes are Gaussian.
    """
    size, count, spread = covariance.shape[-1], len(prior.design), prior.spread[j]
    rest = np.flatnonzero(np.arange(size) != j)
    others, shared = covariance[:, rest[:, None], rest], covariance[:, rest, j]
    variance = covariance[:, j, j]
    slopes = np.linalg.solve(others, shared[..., None])[..., 0]
    left = variance - np.vecdot(shared, slopes)
    rate = 2 * rng.standard_gamma(size / 2 + prior.lkj - 1, len(left)) / variance + spread**-2.0

    among, cross = scatter[:, rest[:, None], rest], scatter[:, rest, j]
    if j:  # the other rows cover row 0's correlations, and a second overshoot would undo the first
        precision = among / left[:, None, None] + rate[:, None, None] * others
        slopes = _normal(slopes, precision, cross / left[:, None], rng)
    squares = scatter[:, j, j] + np.vecdot(slopes, np.vecdot(among, slopes[:, None]) - 2 * cross)
    left = _variance(left, prior.lkj - count / 2, rate, squares, rng)

    shared = np.vecdot(others, slopes[:, None])
    covariance[:, rest, j] = covariance[:, j, rest] = shared
    covariance[:, j, j] = left + np.vecdot(slopes, shared)


def _normal(
    now: np.ndarray, precision: np.ndarray, weighted_mean: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A step that keeps the Gaussian whose mean solves precision · mean = weighted_mean."""
    noise = np.linalg.cholesky(precision) @ rng.standard_normal((*weighted_mean.shape, 1))
    target = (1 - np.cos(OVER_RELAXED)) * weighted_mean[..., None] + np.sin(OVER_RELAXED) * noise
    return np.cos(OVER_RELAXED) * now + np.linalg.solve(precision, target)[..., 0]


def _variance(
    now: np.ndarray, power: float, rate: np.ndarray, squares: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A Metropolis step for v, whose log has the density v^power · exp(−(rate·v + squares/v) / 2).

    That is nearly Gaussian, so a t with the same peak and curvature is nearly always accepted.
    """
    curvature = np.sqrt(power**2 + rate * squares)
    peak = squares / (curvature - power) if power <= 0 else (curvature + power) / rate
    z = (np.log(now / peak) * np.sqrt(curvature))[..., None]
    # More people make it more Gaussian, but light tails would strand a chain that starts far out.
    df = min(4 + 2 * abs(power), 24)
    both = np.stack([z, pcn_step(z, OVER_RELAXED, rng, df)])
    v = peak * np.exp(both[..., 0] / np.sqrt(curvature))
    weight = power * np.log(v) - (rate * v + squares / v) / 2 - log_t(both, df)
    return np.where(weight[1] - weight[0] > -rng.standard_exponential(now.shape), v[1], now)
