"""Learn better proposals from a stage of the warm-up."""

import numpy as np

from helpers.inference.population.gaussian import Population

from .chains import Draws, Tuning
from .hyperprior import Hyperprior
from .proposals import DF, Gaussian, Quadratic

PEOPLE_AT_ONCE = 32  # bounds the memory of the regressions
# These were chosen by trial, on the cases in benchmarks/. They affect only the speed.
# An autocorrelation time (τ) is the rounds that one independent draw takes.
# A path starts at a little under half an orbit of a standard Gaussian. Where it still leaves τ over
# `BRISK`, the chains are on a random walk, whose τ falls with the square of the length.
FIRST_LENGTH, BRISK = 2.5, 5
LAG = 4  # draws. Slow drifts show better over several than from one to the next.


def retune(
    old: Tuning, draws: Draws, thin: int, prior: Hyperprior, box: np.ndarray
) -> tuple[Tuning, float]:
    """Proposals that suit these draws, and how many rounds an independent draw has taken.

    `box` has everyone's bounds on the link scale, as (2, people, parameters).
    """
    theta, score, *group = map(np.concatenate, draws)  # the chains, end to end
    pieces = []
    for first in range(0, theta.shape[1], PEOPLE_AT_ONCE):
        some = slice(first, first + PEOPLE_AT_ONCE)
        before = Quadratic(*(part[some] for part in old.quadratic))
        population = Population(prior.design[some], *group)
        pieces.append(_refitted(before, theta[:, some], score[:, some], population, box[:, some]))
    curvature, at_zero = map(np.concatenate, zip(*pieces, strict=True))

    vectors = prior.to_vector(Population(prior.design, *draws[2:]))
    tau = max(_longest_tau(vectors, LAG, thin), _longest_tau(draws.theta, 1, thin))
    tuning = Tuning(
        Quadratic(curvature, at_zero),
        _gaussian_of(vectors.reshape(len(theta), -1)),
        _jump_rate(curvature, population.covariance),
        old.force,
        old.length * (np.clip(tau / BRISK, 1, 4) ** 0.5 if old.force else 1),
    )
    return tuning, tau


def _refitted(
    old: Quadratic, theta: np.ndarray, score: np.ndarray, population: Population, box: np.ndarray
) -> Quadratic:
    """Regress each person's log-likelihood on a quadratic in their draws.

    The draws' own spread would not do: where the group's SD is small it is all the group's, and
    says nothing of the likelihood. A ridge keeps the old quadratic where the draws are silent.
    """
    theta, score, size = theta.swapaxes(0, 1), score.T, theta.shape[-1]
    centre = theta.mean(axis=1)
    # Work in units where the old guess at each posterior is a standard Gaussian.
    root = np.linalg.cholesky(old.curvature + np.linalg.inv(population.covariance.mean(axis=0)))
    back = np.linalg.inv(root)
    z = (theta - centre[:, None]) @ root
    slope = np.vecdot(back, (old.slope - np.vecdot(old.curvature, centre[:, None]))[:, None])
    curvature = back @ old.curvature @ back.mT
    missed = score - np.vecdot(z, slope[:, None] - z @ curvature / 2)

    rows, columns = np.tril_indices(size)
    terms = np.concatenate([z, z[..., rows] * z[..., columns]], axis=-1)
    terms -= terms.mean(axis=1, keepdims=True)
    # Draws that are far closer together than the old guess must still be able to correct it.
    ridge = np.eye(terms.shape[-1]) * size * terms.var(axis=1, keepdims=True).clip(1e-20, 1)
    change = np.linalg.solve(terms.mT @ terms + ridge, terms.mT @ missed[..., None])[..., 0]
    slope += change[:, :size]
    curvature[:, rows, columns] -= change[:, size:]
    curvature[:, columns, rows] -= change[:, size:]

    # A likelihood may curve upwards on a plateau, but a Gaussian cannot.
    sizes, directions = np.linalg.eigh(curvature)
    directions = root @ directions
    curvature = directions * sizes.clip(0)[:, None] @ directions.mT
    # Beyond a bound it is flat, and a rare visit inside should not bend the whole guess.
    inside = ((theta > box[0, :, None]) & (theta < box[1, :, None])).mean(axis=1) > 0.2
    curvature *= inside[:, None] * inside[..., None]
    at_zero = inside * np.vecdot(root, slope[:, None]) + np.vecdot(curvature, centre[:, None])
    return Quadratic(curvature, at_zero)


def _gaussian_of(points: np.ndarray) -> Gaussian:
    """Fitted to points shaped (..., count, size). With few, correlations are shrunk towards 0."""
    count, size = points.shape[-2:]
    centre = points.mean(axis=-2, keepdims=True)
    covariance = (points - centre).mT @ (points - centre) / count
    trust = count / (count + 10 * size)
    covariance *= trust + (1 - trust) * np.eye(size)
    precision = np.linalg.inv(DF / (DF + 1) * covariance)  # a t is wider than its scale
    return Gaussian.of(precision, np.vecdot(precision, centre))


def _longest_tau(draws: np.ndarray, lag: int, thin: int) -> float:
    """Of any quantity in (chains, draws, ...), as an AR(1) process seen `lag` draws apart."""
    jumps = ((draws[:, lag:] - draws[:, :-lag]) ** 2).mean(axis=(0, 1))
    rho = (1 - jumps / (2 * draws.var(axis=(0, 1)))).clip(0.001, 0.999).max() ** (1 / lag / thin)
    return (1 + rho) / (1 - rho)


def _jump_rate(curvature: np.ndarray, covariance: np.ndarray) -> float:
    """A jump costs a call of the model. It is seldom needed where the data are strong.

    Gibbs steps alone leave a correlation of about 1 − reliability² between one SD and the next.
    Reliability is the share of a person's precision that comes from their own trials.
    """
    precision = np.linalg.inv(covariance).mean(axis=0)
    reliability = np.linalg.solve(curvature + precision, curvature).mean(axis=0)
    rho = 1 - np.linalg.eigvals(reliability).real.min() ** 2
    return float(np.clip(1.5 * rho**2, 0.1, 1))
