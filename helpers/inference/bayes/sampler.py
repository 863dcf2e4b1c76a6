"""Warm the chains up, and then run them until they agree."""

import time
from collections.abc import Callable
from typing import NamedTuple

import joblib
import numpy as np

from helpers.inference.core import parallel
from helpers.inference.population.gaussian import Population

from .chains import MOST_LEAPS, Chains, Draws, Kernel, Tuning
from .diagnostics import Diagnostics, diagnose
from .force import Force
from .hyperprior import Hyperprior
from .likelihood import Likelihood
from .proposals import Gaussian
from .starts import starting_points
from .surrogate import Surrogate
from .tuning import FIRST_LENGTH, retune

STAGES = (8, 14, 30, 60, 120, 240)  # rounds of warm-up, of which three always run
FIRST_CHECK = 120  # draws a chain
MOST_KEPT = 640  # draws a chain. Past that, every other one is dropped, which bounds the memory.
MOST_TO_TUNE = 120  # draws a chain, which bounds the memory of the warm-up
FIRST_STEP = 0.3  # of a leapfrog, in posterior SDs, until the warm-up has found a better
BETWEEN_UPDATES = 20  # rounds from one update of the progress bar to the next
# The next three were chosen by trial, on the cases in benchmarks/. They affect only the speed.
# Scoring this many trials of a one-line model makes the fixed cost of a call small beside it.
FULL_CALL = 150_000
# An autocorrelation time (τ) is the rounds that one independent draw takes. Past this, Hamiltonian
# paths repay their cost, if the likelihood is compiled.
SLOW = 6
ENOUGH_TO_TUNE = 40  # effective draws in a stage, and one more for each of the population's numbers


class Sample(NamedTuple):
    """Arrays begin (chains, draws). `draws` has what is reported, and `vectors` populations."""

    draws: np.ndarray
    vectors: np.ndarray
    diagnostics: Diagnostics
    warm_up: int
    rounds: int


class Sampler:
    """Chains in batches. A batch moves in one array, with its own random numbers, on any worker."""

    def __init__(
        self,
        likelihood: Likelihood,
        prior: Hyperprior,
        alone: np.ndarray,
        chains: int | None,
        seed: int | None,
        workers: int | None,
        progress: bool,
    ) -> None:
        self.likelihood, self.prior, self.workers = likelihood, prior, workers
        # Small data let many chains share one call. But R-hat needs every chain to be long, so with
        # more parameters, which mix more slowly, fewer chains finish sooner.
        load = likelihood.work * max(len(likelihood.free) / 2, 1) ** 2
        chains = chains or next((n for n in (32, 16) if n * load <= FULL_CALL), 8)
        rng = np.random.default_rng(seed)
        theta, score, start, quadratic = starting_points(likelihood, prior, alone, chains, rng)
        standard = Gaussian(np.eye(prior.numbers), np.zeros(prior.numbers))
        self.tuning = Tuning(quadratic, standard, 0, None, FIRST_LENGTH)
        angles = np.ones_like(score), np.ones(chains)
        everyone = Chains(theta, score, *angles, np.full(chains, FIRST_STEP), start, rng)
        # Batches depend on the data alone, so the number of workers cannot change a draw.
        count = int(np.clip(chains * likelihood.work // (3 * FULL_CALL), 1, chains))
        members = np.array_split(np.arange(chains), count)
        self.batches = list(map(everyone.take, members, rng.spawn(count)))
        self.bar = parallel.progress_bar("Warming up", "round", progress)

    def run(self, report: Callable[[Population, np.ndarray], np.ndarray], limit: int) -> Sample:
        """Sample until all that is reported passes, or for `limit` rounds after the warm-up."""
        with self.bar:
            warm_up = self._warm_up(limit)
            self.bar.set_description("Sampling", refresh=False)
            parts: list[np.ndarray] = []
            rounds, thin, wanted = 0, 1, min(FIRST_CHECK, limit)
            self.bar.total = warm_up + min(2 * FIRST_CHECK, limit)
            while True:
                for count in _pieces(wanted, thin):
                    made = self._advance(count, thin, False)
                    group = Population(self.prior.design, *made[2:])
                    both = [report(group, made.theta), self.prior.to_vector(group)]
                    parts.append(np.concatenate(both, axis=-1, dtype=np.float32))
                rounds += wanted * thin
                draws = np.concatenate(parts, axis=1)
                parts, kept = [draws], draws.shape[1]
                last = rounds + 2 * thin > limit
                reported, vectors = np.split(draws, [both[0].shape[-1]], axis=-1)
                found = diagnose(reported, every=last)
                if last or found.passed.all():
                    return Sample(reported, vectors, found, warm_up, rounds)
                self.bar.total = warm_up + int(min(1.1 * found.shortfall * rounds, limit))
                self.bar.set_postfix_str(f"R-hat {np.nanmax(found.rhat):.3f}", refresh=False)
                if kept >= MOST_KEPT:
                    parts, kept, thin = [draws[:, 1::2].copy()], kept // 2, 2 * thin
                wanted = int(kept * np.clip(found.shortfall - 1, 0.1, 0.5))
                wanted = min(max(wanted, 1), MOST_KEPT - kept, (limit - rounds) // thin)

    def _warm_up(self, limit: int) -> int:
        """Tune on ever longer stages, until one has moved enough to learn from. Returns rounds."""
        done, box, plain = 0, self.likelihood.box, np.inf
        for stage, rounds in enumerate(STAGES):
            self.bar.total = done + rounds + 2 * FIRST_CHECK
            count, thin = min(rounds, MOST_TO_TUNE), max(rounds // MOST_TO_TUNE, 1)
            draws = _joined([self._advance(n, thin, True) for n in _pieces(count, thin)], axis=1)
            # The start of a stage still shows where the one before it left off.
            settled = Draws(*(part[:, count // 4 :] for part in draws))
            self.tuning, tau = retune(self.tuning, settled, thin, self.prior, box)
            done, plain = done + rounds, plain if self.tuning.force else tau  # the τ without paths
            if stage < 2 - self.likelihood.costly:
                continue
            # A rough likelihood shrinks the leaps to nothing, and paths may then only add time.
            if tau > plain / 5 and all(MOST_LEAPS * one.step.mean() < 1 for one in self.batches):
                self.tuning = self.tuning._replace(force=None)
                break
            # In the third stage, τ may be long only because the first two were too short to tune.
            slow = tau > SLOW * (1 if stage > 2 and self.likelihood.compiled else 3)
            untried = not self.tuning.force and (slow or self.likelihood.costly)
            if untried or self.tuning.force:
                self.tuning = self.tuning._replace(force=self._force(settled))
            moved = len(draws.score) * rounds / tau > ENOUGH_TO_TUNE + self.prior.numbers
            if (moved and not untried and (stage > 2 or tau < SLOW)) or done > limit / 4:
                break
        # After a hard warm-up, the angles and steps may not yet suit the last tuning.
        if stage > 2 or self.tuning.force:
            self._advance(BETWEEN_UPDATES, 1, True)
            done += BETWEEN_UPDATES
        return done

    def _force(self, draws: Draws) -> Force:
        theta, _, *group = map(np.concatenate, draws)
        likelihood, populations = self.likelihood, Population(self.prior.design, *group)
        quadratic = self.tuning.quadratic
        guide = likelihood if likelihood.compiled else Surrogate(likelihood, quadratic, populations)
        return Force(self.prior, guide.slope, likelihood.box, theta)

    def _advance(self, draws: int, thin: int, adapt: bool) -> Draws:
        def work(batch: Chains) -> tuple[Chains, Draws]:
            """A worker moves a copy of the batch, so it must hand the batch back too."""
            return batch, batch.advance(kernel, draws, thin)

        began = time.perf_counter()
        kernel, workers = Kernel(self.likelihood, self.prior, self.tuning, adapt), self.workers
        done = parallel.run(work, self.batches, workers if self.batches[1:] else 1, progress=False)
        self.batches = [batch for batch, _ in done]
        # One piece is short, but there are many, so a slow one is reason to use every core.
        if self.workers is None and time.perf_counter() - began > 1:
            _, n_jobs = joblib.parallel.get_active_backend()
            self.workers = n_jobs or min(joblib.cpu_count(), len(self.batches))
        self.bar.update(draws * thin)
        return _joined([part for _, part in done], axis=0)


def _pieces(draws: int, thin: int) -> list[int]:
    most = max(BETWEEN_UPDATES // thin, 1)
    return [min(most, draws - first) for first in range(0, draws, most)]


def _joined(parts: list[Draws], axis: int) -> Draws:
    return Draws(*(np.concatenate(arrays, axis) for arrays in zip(*parts, strict=True)))
