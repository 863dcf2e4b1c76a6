"""Everyone's log-likelihood as a function of their parameters on the link scale."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from helpers.inference.core.calling import SCORED
from helpers.inference.core.responses import Terms
from helpers.inference.core.values import take
from helpers.inference.search.objective import Objective
from helpers.inference.search.problem import Problem

from .units import UnitShift

COSTLY = 50  # a model's `cost` from which scoring it takes far longer than the sampler's own work
STEP = 1e-6  # on the link scale, for the slope of a shift between units
Who = np.ndarray | slice
EVERYONE = slice(None)


class Likelihood:
    """Scores the study's `people`, who are numbered from 0 here.

    A Gaussian population has no edges, and many parameters do. As in empirical Bayes, a value
    beyond the bounds of a person's search counts as being at that bound. So the model is never
    asked about a value that a fit would not try.

    Attributes:
        low, high: Those in natural units, as (people, parameters); `edges`, on the link scale.
        basis: A point of the sampler, times this, is a person's parameters on the link scale.
        box: The bounds of such a point, as (2, people, parameters). A recoded parameter has none.
        typical: The typical range on the link scale, for the median person, as (2, parameters).
        work: What it costs to score everyone once, in trials of a one-line model.
    """

    def __init__(self, problem: Problem, people: np.ndarray, basis: np.ndarray) -> None:
        self.basis = basis
        self.free, self.everyone = problem.free, np.arange(len(people))
        self.objectives = [objective.under(None) for objective in problem.objectives(long_job=True)]
        batch, row = np.zeros((2, len(problem.study.people)), dtype=int)
        ranges = np.zeros((4, len(batch), len(self.free)))
        for number, objective in enumerate(self.objectives):
            own = objective.batch.people
            batch[own], row[own] = number, np.arange(len(own))
            ranges[:, own] = objective.low, objective.high, *objective.typical
        self._batch, self._row, ranges = batch[people], row[people], ranges[:, people]
        natural = [p.to_natural(ranges[..., j]) for j, p in enumerate(self.free)]
        low, high, *typical = np.stack(natural, axis=-1)
        # Where a person's trials say nothing about a parameter, they may be wherever others are.
        self.low = np.where(low < high, low, low.min(axis=0))
        self.high = np.where(low < high, high, high.max(axis=0))
        self.edges = self.to_link(np.array([self.low, self.high]))
        self.box = self.edges.copy()
        mixes = basis != np.eye(len(basis))
        recoded = mixes.any(axis=0) | mixes.any(axis=1)
        self.box[..., recoded] = np.reshape([-np.inf, np.inf], (2, 1, 1))
        self.typical = self.to_link(np.median(typical, axis=1))

        ordinary = np.abs(ranges[3] - np.median(ranges[3], axis=0)).sum(axis=-1).argmin()
        theirs = self.objectives[self._batch[ordinary]], self._row[ordinary]
        self.units = UnitShift(*theirs, take(problem.fixed, people), len(people))
        cells = sum(objective.condensed[SCORED].size for objective in self.objectives)
        self.work, self.costly = cells * problem.model.cost, problem.model.cost >= COSTLY

    def without(self, person: int) -> "Likelihood":
        """One person's trials count for nothing. They keep their place, so priors stay the same."""
        twin = copy(self)
        twin._batch = np.where(self.everyone == person, -1, self._batch)
        return twin

    @property
    def compiled(self) -> bool:
        """If so, there is a `slope`, which costs about two calls."""
        return all(objective.compiled for objective in self.objectives)

    @np.errstate(divide="ignore")
    def to_link(self, natural: np.ndarray) -> np.ndarray:
        links = [p.link_scale.forward(natural[..., j]) for j, p in enumerate(self.free)]
        return np.stack(links, axis=-1)

    @np.errstate(over="ignore")
    def to_natural(self, link: np.ndarray, who: Who = EVERYONE) -> np.ndarray:
        natural = [p.link_scale.inverse(link[..., j]) for j, p in enumerate(self.free)]
        return np.stack(natural, axis=-1).clip(self.low[who], self.high[who])

    def shift(self, theta: np.ndarray, who: Who = EVERYONE) -> np.ndarray:
        """What takes the population's `theta` to each person's own units. See `units`."""
        if not self.units.names:
            return np.zeros_like(theta)
        return self.units(self.to_natural(theta, who), self.everyone[who])

    def values(self, theta: np.ndarray) -> np.ndarray:
        """What the model is given, in natural units, at a point of the sampler."""
        theta = theta @ self.basis
        return self.to_natural(theta + self.shift(theta))

    def _to_working(self, natural: np.ndarray) -> np.ndarray:
        return np.stack([p.to_working(natural[..., j]) for j, p in enumerate(self.free)], axis=-1)

    def _by_batch(self, who: np.ndarray) -> Iterator[tuple[Objective, np.ndarray, np.ndarray]]:
        """Each batch's objective, where its people are in `who`, and their rows in the batch."""
        for number, objective in enumerate(self.objectives):
            if (own := np.flatnonzero(self._batch[who] == number)).size:
                yield objective, own, self._row[who[own]]

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        """The log-likelihood of points shaped (chains, people, parameters). Never NaN."""
        x, scores = self._to_working(self.values(theta)), np.zeros(theta.shape[:2])
        for objective, own, rows in self._by_batch(self.everyone):
            scores[:, own] = -objective.value(x[:, own], rows)
        return scores

    def slope(self, theta: np.ndarray) -> np.ndarray:
        """The gradient of a compiled log-likelihood, at points shaped (chains, people, ...)."""
        chains, count, size = theta.shape
        who = self.everyone.repeat(chains)  # a compiled loop is quickest in this order
        x, slopes = self._chain_rule(theta.swapaxes(0, 1).reshape(-1, size), who)
        gradient = np.zeros(x.shape)
        for objective, own, rows in self._by_batch(who):
            assert objective.compiled
            gradient[own] = objective.compiled.gradient(x[own], rows)
        gradient[~np.isfinite(gradient)] = 0  # as on a bound, where a square root may be vertical
        gradient = np.einsum("npq,nq->np", slopes, gradient)
        return -gradient.reshape(count, chains, size).swapaxes(0, 1)

    def derivatives(self, theta: np.ndarray, who: np.ndarray) -> Terms:
        """The negative log-likelihood, its gradient and its information, at one point a row."""
        x, slopes = self._chain_rule(theta, who)
        value, gradient, information = np.zeros(len(x)), np.zeros(x.shape), np.zeros(slopes.shape)
        for objective, own, rows in self._by_batch(who):
            value[own], gradient[own], information[own] = objective.derivatives(x[own], rows)
        return value, np.vecdot(slopes, gradient[:, None]), slopes @ information @ slopes.mT

    def _chain_rule(self, theta: np.ndarray, who: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points on the search's working scale, and how they change with each entry of `theta`."""
        link, moves = theta @ self.basis, self.basis
        if self.units.names:
            shifts = self.shift(link + STEP * np.vstack([0 * moves[0], moves])[:, None], who)
            link, moves = link + shifts[0], moves + (shifts[1:] - shifts[0]).swapaxes(0, 1) / STEP
        natural, (low, high) = self.to_natural(link, who), self.edges[:, who]
        each = zip(self.free, natural.T, strict=True)
        slopes = np.stack([p.link_scale.slope(x) / p.scale.slope(x) for p, x in each], axis=-1)
        slopes *= (link >= low) & (link <= high)
        return self._to_working(natural), moves * slopes[:, None]
