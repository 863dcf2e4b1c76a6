"""Moves of the population and all its people together.

Where the data say little, people and population hold each other in place: a small SD keeps people
close together, and people close together keep the SD small. So each person is described by their
standardised residual within their own approximate posterior. This is a partially non-centred form
(Papaspiliopoulos, Roberts & Sköld 2007): when the population moves, someone with strong data stays
where they are, and someone with weak data moves with it. In these coordinates the whole posterior
is close to a standard Gaussian.
"""

from typing import NamedTuple

import numpy as np

from helpers.inference.population.gaussian import Population

from .force import Force
from .hyperprior import Hyperprior
from .likelihood import Likelihood
from .proposals import Gaussian, Quadratic, log_t, pcn_step

DF = 10  # lighter tails than for people, since Gibbs steps free a population that sticks
# A path that has gone astray must not overflow before it is refused. Any force gives valid moves,
# so long as it depends on the position alone.
MOST_FORCE = 30  # a standard Gaussian's is seldom over 4
SINGULAR = 1e-9  # the least eigenvalue of a correlation matrix that can safely be inverted


class Point(NamedTuple):
    """A population and its people, for each chain. `z` has their standardised residuals."""

    vector: np.ndarray
    population: Population
    approximate: Gaussian
    z: np.ndarray
    theta: np.ndarray
    score: np.ndarray


class Proposal(NamedTuple):
    """Where each chain might go, and the log of its Metropolis ratio, which may be NaN."""

    vector: np.ndarray
    theta: np.ndarray
    score: np.ndarray
    gain: np.ndarray


class Joint:
    """`vectors` says where the populations fell in the warm-up."""

    def __init__(
        self, likelihood: Likelihood, prior: Hyperprior, quadratic: Quadratic, vectors: Gaussian
    ) -> None:
        self.likelihood, self.prior, self.quadratic = likelihood, prior, quadratic
        self.vectors = vectors
        self._to_vectors = np.linalg.inv(vectors.root)

    def point(self, population: Population, theta: np.ndarray, score: np.ndarray) -> Point:
        vector = self.prior.to_vector(population)
        approximate = self.quadratic.posteriors(population)
        return Point(vector, population, approximate, approximate.standardise(theta), theta, score)

    def log_density(self, point: Point) -> np.ndarray:
        """Of the vector and `z`, up to a constant."""
        people = point.score + point.population.log_density(point.theta)
        people += point.approximate.log_jacobian
        return people.sum(axis=1) + self.prior.log_density(point.vector)

    @np.errstate(all="ignore")
    def jump(self, start: Point, angle: np.ndarray, rng: np.random.Generator) -> Proposal:
        """A `pcn_step` of the population, with the residuals held. It asks the model once."""
        old = self.vectors.standardise(start.vector)
        new = pcn_step(old, angle[:, None], rng, DF)
        end = self._scored((new + self.vectors.offset) @ self._to_vectors, start.z)
        gain = self.log_density(end) - log_t(new, DF) - self.log_density(start) + log_t(old, DF)
        return Proposal(end.vector, end.theta, end.score, gain)

    @np.errstate(all="ignore")
    def path(
        self, start: Point, force: Force, step: np.ndarray, leaps: int, rng: np.random.Generator
    ) -> Proposal:
        """Hamiltonian Monte Carlo, with so many leapfrog steps of each chain's size."""
        # Each list has the population's part, and the people's, as (people, chains, parameters).
        position = [start.vector.copy(), start.z.swapaxes(0, 1).copy()]
        momentum = [rng.standard_normal(part.shape) for part in position]
        scales = self._to_vectors, np.eye(start.z.shape[-1])
        before = self.log_density(start) - _kinetic(*momentum)
        for leap in range(leaps + 1):
            kick = step[:, None] * (1 if 0 < leap < leaps else 0.5)
            slopes = force(self.quadratic, *position)
            for x, p, scale, slope in zip(position, momentum, scales, slopes, strict=True):
                push = (slope @ scale.mT).clip(-MOST_FORCE, MOST_FORCE)
                p += kick * np.where(np.isnan(push), 0, push)
                if leap < leaps:
                    x += step[:, None] * p @ scale
        end = self._scored(position[0], position[1].swapaxes(0, 1))
        gain = self.log_density(end) - _kinetic(*momentum) - before
        return Proposal(end.vector, end.theta, end.score, gain)

    def _scored(self, vector: np.ndarray, z: np.ndarray) -> Point:
        """The score is NaN if the population has gone astray."""
        population = self.prior.from_vector(vector)
        astray = np.linalg.eigvalsh(np.nan_to_num(population.correlation))[:, 0] < SINGULAR
        if astray.any():
            vector[astray] = self.vectors.offset @ self._to_vectors
            population = self.prior.from_vector(vector)
        approximate = self.quadratic.posteriors(population)
        theta = approximate.restore(z)
        score = np.where(astray[:, None], np.nan, self.likelihood(theta))
        return Point(vector, population, approximate, z, theta, score)


def _kinetic(group: np.ndarray, people: np.ndarray) -> np.ndarray:
    return ((group**2).sum(axis=1) + (people**2).sum(axis=(0, 2))) / 2
