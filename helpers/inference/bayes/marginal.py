"""Each person's likelihood given only the group, with their own parameters integrated out.

    p(trials | group) = ∫ p(trials | θ) p(θ | group) dθ

This is how well a model would predict a new person. It is found by importance sampling from one
pool of points a person, drawn from a t around their posterior. The model is asked once about each
point, and the pool then serves for every draw of the group.

A group whose SD is nearly 0 is narrower than the gaps between points. So a quadratic fitted to the
log-likelihood, whose integral is known exactly, acts as a control variate: the pool has only to
measure how far the likelihood departs from it.
"""

from typing import NamedTuple

import numpy as np

from helpers.inference.population import importance
from helpers.inference.population.gaussian import Population

from .likelihood import Likelihood

POINTS = 1024  # in a pool, doubled for every three parameters after the first three
FEW = 30  # people. Their group's draws vary widely, so their pools are doubled twice more.
PARTS = 8  # of the pool and of the draws, whose disagreement gives the Monte Carlo error
FURTHEST = 2.0  # posterior SDs from the centre to a quadratic's peak, along any of its axes
AT_A_TIME = 64  # points for the model, or draws of the group, so that arrays stay in the cache


class Integrals(NamedTuple):
    """Log-likelihoods, as (draws, people).

    `whole` uses the whole pool. In `parted`, the draws are cut into `PARTS` runs, and each run uses
    its own part of the pool, so that the runs give independent answers.
    """

    whole: np.ndarray
    parted: np.ndarray


class Marginal:
    """`draws` are of everyone's posterior, as (draws, people, parameters) for `likelihood`.

    Each person's points are kept in standard units, in which their posterior has a mean of 0 and
    a covariance of 1.
    """

    def __init__(self, likelihood: Likelihood, draws: np.ndarray) -> None:
        self.likelihood, (count, people, size) = likelihood, draws.shape
        self.centre = draws.mean(axis=0)
        own = (draws - self.centre).swapaxes(0, 1)
        doublings = (size - 1) // 3 + 2 * (people <= FEW)
        self.pool = importance.draws(POINTS * 2 ** min(doublings, 3), size)[1]
        # Everyone's pool is turned its own way, so that their errors are independent and cancel.
        turns = np.linalg.qr(np.random.default_rng(0).normal(size=(people, size, size))).Q
        self.root = np.linalg.cholesky(own.mT @ own / count + 1e-12 * np.eye(size)) @ turns
        self.powers = _powers(self.pool)
        self.log_proposal = importance.log_density(self.pool) + np.log(len(self.pool))
        self.scores = self._score(np.broadcast_to(self.pool, (people, *self.pool.shape)))

        some = own[:, :: max(count // (100 + 4 * self.powers.shape[-1]), 1)]
        some = some @ np.linalg.inv(self.root).mT
        self.quadratics = list(map(_quadratic, some, self._score(some)))

    def _score(self, z: np.ndarray) -> np.ndarray:
        """The log-likelihood of points in standard units, given as (people, points, parameters)."""
        points = (self.centre[:, None] + z @ self.root.mT).swapaxes(0, 1)
        pieces = np.array_split(points, len(points) // AT_A_TIME + 1)
        return np.vstack([self.likelihood(some) for some in pieces]).T

    def __call__(self, groups: Population) -> Integrals:
        """Everyone's log-likelihood in each of a list of groups."""
        least = 1e-8 * (self.root @ self.root.mT).mean(axis=0)  # any narrower is lost in rounding
        precision = groups._replace(covariance=groups.covariance + least).precision
        each = [self._of_person(person, groups, precision) for person in range(len(self.root))]
        return Integrals(*np.stack(each, axis=-1))

    def _of_person(self, person: int, groups: Population, precision: np.ndarray) -> np.ndarray:
        """One person's column of `whole`, and of `parted`."""
        own, root = groups._replace(design=groups.design[[person]]), self.root[person]
        mean = (own.means[:, 0] - self.centre[person]) @ np.linalg.inv(root).T
        scaled = root / own.scales[..., 0, :, None]
        precision = scaled.mT @ precision @ scaled

        # The group's Gaussian, times the quadratic's, is `exact` times a third Gaussian.
        level, slope, curvature = self.quadratics[person]
        linear = np.vecdot(precision, mean[:, None])
        joint, joint_linear = precision + curvature, linear + slope
        peak = np.linalg.solve(joint, joint_linear[..., None])[..., 0]
        log_height = np.linalg.slogdet(joint).logabsdet / 2 - np.vecdot(joint_linear, peak) / 2
        exact = level + np.linalg.slogdet(precision).logabsdet / 2 - np.vecdot(linear, mean) / 2
        exact -= log_height
        third = _coefficients(log_height - len(root) * np.log(2 * np.pi) / 2, joint_linear, joint)

        departure = self.scores[person] - self.powers @ _coefficients(level, slope, curvature)
        sums = self._weighted_sums(third, departure)
        part = np.arange(len(sums)) * PARTS // len(sums)
        both = np.stack([sums.sum(axis=-1), PARTS * sums[np.arange(len(sums)), :, part]])
        covered, found = both[..., 0], both[..., 1]
        # The weights should add up to 1. Where the pool falls short, the quadratic fills in,
        # lowered by as much as the pool finds it too high, unless the pool sees next to none of it.
        lowered = (found / covered).clip(0, 1) ** (covered / (covered + 0.01))
        return exact + np.log((found + lowered * (1 - covered).clip(0)) / covered.clip(1))

    def _weighted_sums(self, gaussians: np.ndarray, departure: np.ndarray) -> np.ndarray:
        """Sums of importance weights, plain and times exp(departure), as (draws, 2, parts)."""
        moved = departure.clip(0)  # into the exponent, where it cannot overflow
        factors = np.exp([-moved, departure - moved]).T
        parts = np.eye(PARTS).repeat(len(factors) // PARTS, axis=0)
        factors = (factors[:, :, None] * parts[:, None]).reshape(len(parts), -1).astype(np.float32)
        powers = np.vstack([self.powers.T, moved - self.log_proposal])
        gaussians = np.column_stack([gaussians, np.ones(len(gaussians))])
        sums = [
            np.exp((some @ powers).astype(np.float32).clip(-40, 70)) @ factors
            for some in np.array_split(gaussians, len(gaussians) // AT_A_TIME + 1)
        ]
        return np.concatenate(sums).reshape(-1, 2, PARTS).astype(float)


def _powers(z: np.ndarray) -> np.ndarray:
    """1, each coordinate, and each product of two. A quadratic is a weighted sum of these."""
    rows, columns = np.triu_indices(z.shape[-1])
    return np.column_stack([np.ones(len(z)), z, z[:, rows] * z[:, columns]])


def _coefficients(level: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """The weights of `_powers` that make level + slope · z − z · curvature · z / 2."""
    rows, columns = np.triu_indices(slope.shape[-1])
    squares = -curvature[..., rows, columns] / (1 + (rows == columns))
    return np.concatenate([level[..., None], slope, squares], axis=-1)


def _quadratic(z: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The level, slope and curvature that fit best, with a peak among the points.

    One that went on rising beyond them would promise a wide group far more than is there.
    """
    z, scores, size = z[np.isfinite(scores)], scores[np.isfinite(scores)], z.shape[-1]
    weights = np.linalg.lstsq(_powers(z), scores)[0]
    upper = np.zeros((size, size))
    upper[np.triu_indices(size)] = weights[1 + size :]
    sizes, directions = np.linalg.eigh(-upper - upper.T)
    least = np.abs(weights[1 : 1 + size] @ directions) / FURTHEST
    curvature = directions * sizes.clip(least) @ directions.T
    line = np.linalg.lstsq(_powers(z)[:, : 1 + size], scores + np.vecdot(z @ curvature, z) / 2)[0]
    return np.asarray(line[0]), line[1:], curvature
