"""Metropolis-within-Gibbs chains that move in step, so that one call of the model serves them all.

A round has three kinds of update.

1. People and population together, in `joint`. That is a single jump; or, if the warm-up finds that
   the chains mix slowly, a Hamiltonian path.
2. People, given the population. They are then independent, so all are updated at once.
3. The population, given the people, in `gibbs`. This is the centred update. To alternate the two
   forms is interweaving (Yu & Meng 2011).

The approximations set only the speed. Metropolis–Hastings acceptance corrects for them exactly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from helpers.inference.population.gaussian import Population

from . import gibbs
from .force import Force
from .hyperprior import Hyperprior
from .joint import Joint, Proposal
from .likelihood import Likelihood
from .proposals import OVER_RELAXED, Gaussian, Quadratic, log_t, pcn_step

# The warm-up narrows any angle that is accepted less often than this. For a random walk,
# the best rate is from 0.44 in one dimension to 0.23 in many.
ACCEPTANCE = 0.35
PATH_ACCEPTANCE = 0.8  # as in Stan. At 0.65, chains stuck where the posterior is most curved.
MOST_LEAPS, WHEN_CUT_SHORT = 48, 0.5  # if that many fall short, longer leaps repay more refusals
# A path asks a costly model once, however many its leaps. So they are kept short, and nearly every
# path is accepted. People's own steps ask it again, so they come in only a share of the rounds.
SHORT_STEP, SELDOM = 0.25, 0.1
LEAPS_A_STEP = 3  # with a compiled model, people's own steps then cost far less than the path


class Tuning(NamedTuple):
    """What the warm-up has learnt.

    Attributes:
        quadratic: It gives each person's approximate posterior, in any population.
        population: Where the population's vectors have fallen.
        jumps: The share of rounds that begin with a joint jump.
        force: If there is one, every round begins with a Hamiltonian path instead.
        length: Of such a path, in posterior SDs.
    """

    quadratic: Quadratic
    population: Gaussian
    jumps: float
    force: Force | None
    length: float


class Kernel(NamedTuple):
    """What every move needs: the posterior, and the proposals. They `adapt` in the warm-up only."""

    likelihood: Likelihood
    prior: Hyperprior
    tuning: Tuning
    adapt: bool


class Draws(NamedTuple):
    """Arrays that begin (chains, draws). `score` is each person's log-likelihood."""

    theta: np.ndarray
    score: np.ndarray
    effects: np.ndarray
    covariance: np.ndarray
    sd_effects: np.ndarray


@dataclass
class Chains:
    """Where some chains are now. `theta` is (chains, people, parameters) on the link scale.

    Each chain has an angle for each person's `pcn_step`, a `joint_angle` for jumps, and a leapfrog
    `step`.
    """

    theta: np.ndarray
    score: np.ndarray
    angle: np.ndarray
    joint_angle: np.ndarray
    step: np.ndarray
    population: Population
    rng: np.random.Generator

    def take(self, own: np.ndarray, rng: np.random.Generator) -> "Chains":
        """Some of the chains, as a batch of their own."""
        design, *numbers = self.population
        arrays = (self.theta, self.score, self.angle, self.joint_angle, self.step)
        theta, score, angle, joint_angle, step = (array[own] for array in arrays)
        population = Population(design, *(array[own] for array in numbers))
        return Chains(theta, score, angle, joint_angle, step, population, rng)

    def advance(self, kernel: Kernel, draws: int, thin: int) -> Draws:
        """Make some draws, `thin` rounds apart."""
        likelihood, prior, tuning, _ = kernel
        joint = Joint(likelihood, prior, tuning.quadratic, tuning.population)
        kept = []
        for _ in range(draws):
            for _ in range(thin):
                self._move_jointly(kernel, joint)
                self._move_in_turn(kernel)
            kept.append((self.theta, self.score, *self.population[1:]))
        return Draws(*(np.stack(arrays, axis=1) for arrays in zip(*kept, strict=True)))

    def _move_in_turn(self, kernel: Kernel) -> None:
        likelihood, prior, tuning, adapt = kernel
        approximate, steps = tuning.quadratic.posteriors(self.population), 1
        if tuning.force:  # a path seldom takes a person to another peak, and a fresh draw can
            self.angle = np.full_like(self.angle, np.pi / 2)
            if likelihood.costly:
                steps = int(self.rng.random() < SELDOM)
            elif likelihood.compiled:
                steps += self._leaps(tuning) // LEAPS_A_STEP
        for _ in range(steps):
            gain = self._move_people(likelihood, approximate)
            self.angle = _adapted(self.angle, gain) if adapt else self.angle
        self.population = gibbs.update(prior, self.population, self.theta, self.rng)

    def _move_people(self, likelihood: Likelihood, approximate: Gaussian) -> np.ndarray:
        """Offer everyone a new place. Returns the log of each Metropolis ratio."""
        z = approximate.standardise(self.theta)
        new_z = pcn_step(z, self.angle[..., None], self.rng)
        theta = approximate.restore(new_z)
        before, after = self.population.log_density(np.stack([self.theta, theta]))
        score = likelihood(theta)
        gain = (score + after - log_t(new_z)) - (self.score + before - log_t(z))
        accept = self._accept(gain)
        self.theta = np.where(accept[..., None], theta, self.theta)
        self.score = np.where(accept, score, self.score)
        return gain

    def _move_jointly(self, kernel: Kernel, joint: Joint) -> None:
        (likelihood, prior, tuning, adapt), rng = kernel, self.rng
        if tuning.force:
            self.step = self.step.clip(max=SHORT_STEP if likelihood.costly else 1)
            # Varied steps avoid paths that come back to their start, and get out of tight corners.
            step, leaps = self.step * rng.uniform(0.5, 1.3, len(self.step)), self._leaps(tuning)
            start = joint.point(self.population, self.theta, self.score)
            gain = self._offer_jointly(prior, joint.path(start, tuning.force, step, leaps, rng))
            if adapt:
                wanted = PATH_ACCEPTANCE if leaps < MOST_LEAPS else WHEN_CUT_SHORT
                self.step *= np.exp((np.exp(gain.clip(max=0)).mean() - wanted) / 2)
        elif rng.random() < tuning.jumps:
            start = joint.point(self.population, self.theta, self.score)
            gain = self._offer_jointly(prior, joint.jump(start, self.joint_angle, rng))
            if adapt:
                self.joint_angle = _adapted(self.joint_angle, gain)

    def _leaps(self, tuning: Tuning) -> int:
        return min(int(np.ceil(tuning.length / self.step.mean())), MOST_LEAPS)

    def _offer_jointly(self, prior: Hyperprior, proposal: Proposal) -> np.ndarray:
        """Each chain takes it or stays. Returns the log of each Metropolis ratio."""
        gain = np.where(np.isfinite(proposal.gain), proposal.gain, -np.inf)
        accept = self._accept(gain)[:, None]
        self.score = np.where(accept, proposal.score, self.score)
        self.theta = np.where(accept[..., None], proposal.theta, self.theta)
        vector = np.where(accept, proposal.vector, prior.to_vector(self.population))
        self.population = prior.from_vector(vector)
        return gain

    def _accept(self, gain: np.ndarray) -> np.ndarray:
        return gain > -self.rng.standard_exponential(gain.shape)


def _adapted(angle: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Stochastic approximation: wider after a likely acceptance, and narrower after any other."""
    chance = np.exp(np.minimum(gain, 0))
    return np.minimum(angle * np.exp(0.3 * (chance - ACCEPTANCE)), OVER_RELAXED)
