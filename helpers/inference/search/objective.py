"""What the optimiser minimises for one batch of people: NLL, penalty and prior."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from helpers.inference.core.calling import SCORED, Arrays, gathered
from helpers.inference.core.model import Model
from helpers.inference.core.parameter import Parameter
from helpers.inference.core.responses import Terms
from helpers.inference.core.study import Batch
from helpers.inference.core.values import Values, at_points, take

from .compiled import Compiled
from .ranges import Ranges

# Numbers in one call of the model. Small enough to stay in the processor's cache, except that
# a model that loops over trials needs many people a call to pay for the loop.
CHUNK, SEQUENTIAL_CHUNK = 40_000, 1_500_000
STEP = 1e-7  # of the typical range, for finite differences
INSIDE = 1e-12  # of that range too: past rounding error, and no more


class Prior(NamedTuple):
    """A Gaussian over the free parameters on their working scale."""

    mean: np.ndarray
    precision: np.ndarray

    def cost(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Minus its log density, without the constant, and the gradient of that."""
        slope = np.einsum("...p,pq->...q", x - self.mean, self.precision)
        return 0.5 * (slope * (x - self.mean)).sum(-1), slope


@dataclass
class Objective:
    """Points `x` hold the `free` parameters, on their working scale, along the last axis.

    `rows` says which of the batch's people each point belongs to. `fixed` has a float, or one
    value for each person in the whole study. `low` and `high` are the search box, a row a person,
    and `held` marks the parameters that a person's trials cannot show. A `long_job` is compiled.
    """

    model: Model
    batch: Batch
    free: tuple[Parameter, ...]
    fixed: Values
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    prior: Prior | None = None
    long_job: bool = False

    def __post_init__(self) -> None:
        self.fixed = take(self.fixed, self.batch.people[:, None])
        self.everyone = np.arange(len(self.batch.people))
        self.scale = np.array([np.ptp(parameter.span) for parameter in self.free])
        self.ranges = Ranges(self.model, self.batch.data, self.free, self.fixed)
        self._whole_box = self.ranges.box(self.bounds)
        self.low, self.high = self._whole_box.copy()
        redundant, unknown = self.ranges.unknowable()
        self.held = unknown | (self.low == self.high)
        if redundant.any():  # they stay still, so that the others have one best value
            self.low, self.high = np.where(redundant, self.centre, self._whole_box)

    @cached_property
    def typical(self) -> np.ndarray:
        """The typical ranges in each person's units, as (2, people, parameters)."""
        spans = np.reshape([parameter.span for parameter in self.free], (-1, 2)).T[:, None, :]
        return self.ranges.in_their_units(spans, units_at=spans.mean(axis=0, keepdims=True))

    @property
    def centre(self) -> np.ndarray:
        """An ordinary person's values."""
        return self.typical.mean(axis=0).clip(*self._whole_box)

    def under(self, prior: Prior | None) -> "Objective":
        """The same people in a population, which gives even redundant coefficients a best value."""
        twin = copy(self)
        twin.prior, (twin.low, twin.high) = prior, self._whole_box.copy()
        return twin

    def of(self, rows: np.ndarray, free: tuple[Parameter, ...]) -> "Objective":
        """The objective of some of these people, in other parameters."""
        data = {name: array[rows] for name, array in self.batch.data.items()}
        fixed = {n: v[rows, 0] if np.ndim(v) else v for n, v in self.fixed.items()}
        fixed = {n: v for n, v in fixed.items() if n not in [parameter.name for parameter in free]}
        batch = Batch(np.arange(len(rows)), self.batch.trial[rows], data)
        long_job = self.long_job and self.model.sequential  # only stepping repays compiling again
        return Objective(self.model, batch, free, fixed, self.bounds, long_job=long_job)

    @cached_property
    def condensed(self) -> Arrays:
        """The batch's data in its shortest form, for sums over trials."""
        data = self.batch.data
        return data if self.model.sequential else self.model.response.condense(data)

    @cached_property
    def compiled(self) -> Compiled | None:
        """The likelihood in machine code, for a `long_job`, if it can be traced and is right."""
        if self.long_job:
            # Everyone is checked, since a difference may show on only a few people's trials.
            shares = np.random.default_rng(0).random((1, *self.low.shape))
            x = (self.typical[0] + shares * np.ptp(self.typical, axis=0)).clip(*self._whole_box)
            with suppress(Exception):  # a rule may do anything, and is then called as it is
                compiled = Compiled(self.model, self.condensed, self.free, self.fixed, x[0])
                found, expected = (f(x, self.everyone) for f in (compiled.value, self._value))
                if np.allclose(found, expected, rtol=1e-9):
                    return compiled
        return None

    def inputs(self, x: np.ndarray, rows: np.ndarray, data: Arrays | None = None) -> dict[str, Any]:
        """Everything that the model's functions may ask for, by default trial by trial."""
        free = at_points(self.free, x[..., None, :])
        data = {name: a.take(rows, axis=0) for name, a in (data or self.batch.data).items()}
        return gathered(data, take(self.fixed, rows) | free)

    def penalty_terms(self, inputs: dict[str, Any], sets: int) -> np.ndarray:
        """The model's, as (sets, people, terms)."""
        terms = self.model.penalty_terms(inputs)
        return np.broadcast_to(terms, (sets, len(inputs[SCORED]), terms.shape[-1]))

    def chunks(self, sets: int, count: int, data: Arrays | None = None) -> Iterator[slice]:
        """Slices of `count` rows, each of a size for one call of the model."""
        cells = SEQUENTIAL_CHUNK if self.model.sequential else CHUNK
        a_person = math.prod(self.model.response.shape(data or self.batch.data)[1:])
        size = max(1, cells // (sets * a_person))
        return (slice(first, first + size) for first in range(0, count, size))

    def value(self, x: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The objective at points shaped (sets, rows, parameters). Never NaN."""
        total = (self.compiled.value if self.compiled else self._value)(x, rows)
        # The model's own code has the last word on anything odd, and may explain a mistake.
        if self.compiled and (odd := ~np.isfinite(total).all(axis=0)).any():
            total[:, odd] = self._value(x[:, odd], rows[odd])
        if self.prior:
            total += self.prior.cost(x)[0]
        return np.where(np.isfinite(total), total, np.inf)

    def derivatives(self, x: np.ndarray, rows: np.ndarray) -> Terms:
        """The objective, its gradient and the Fisher information at one point a row."""
        if self.compiled:
            # A rule may have a kink on a bound: at a learning rate of 1, an error can be exactly 0,
            # between a gain and a loss. A search needs the slope on the inside.
            inwards = np.sign(self.low[rows] + self.high[rows] - 2 * x) * self.scale * INSIDE
            terms = self.compiled.derivatives(x + inwards, rows)
        else:
            terms = self._derivatives(x, rows)
        value, gradient, information = terms
        if self.compiled and (odd := _overflowed(*terms)).any():
            value[odd], gradient[odd], information[odd] = self._derivatives(x[odd], rows[odd])
        if self.prior:
            cost, slope = self.prior.cost(x)
            value, gradient = value + cost, gradient + slope
            information += self.prior.precision
        # A point where anything overflowed counts as infinitely bad, so that searches back away.
        broken = _overflowed(*terms)
        value[broken], gradient[broken], information[broken] = np.inf, 0, 0
        return value, gradient, information

    @np.errstate(all="ignore")
    def _value(self, x: np.ndarray, rows: np.ndarray) -> np.ndarray:
        total = np.empty(x.shape[:2])
        for chunk in self.chunks(len(x), len(rows), self.condensed):
            inputs = self.inputs(x[:, chunk], rows[chunk], self.condensed)
            prediction = self.model.prediction(inputs, len(x))
            total[:, chunk] = -self.model.response.log_likelihood(prediction, inputs).sum(-1)
            if self.model.penalty:
                total[:, chunk] += (self.penalty_terms(inputs, len(x)) ** 2).sum(-1)
        return total

    @np.errstate(all="ignore")
    def _derivatives(self, x: np.ndarray, rows: np.ndarray) -> Terms:
        """By finite differences of the model's prediction alone.

        The response knows how the log-likelihood depends on that, so the information comes with no
        second differences.
        """
        count, size = x.shape
        # Set 0 is x itself, and set j + 1 nudges parameter j: upwards, unless a bound is there.
        step = np.where(x + STEP * self.scale > self.high[rows], -STEP, STEP) * self.scale
        points = x + np.eye(size + 1, size, -1)[:, None, :] * step
        value, gradient = np.zeros(count), np.zeros((count, size))
        information = np.zeros((count, size, size))
        for chunk in self.chunks(size + 1, count, self.condensed):
            inputs = self.inputs(points[:, chunk], rows[chunk], self.condensed)
            prediction = self.model.prediction(inputs, size + 1)
            parts = [_chain_rule(prediction, *self.model.response.terms(prediction[0], inputs))]
            if self.model.penalty:  # a term t counts as a log-likelihood of −t²
                t = self.penalty_terms(inputs, size + 1)
                parts.append(_chain_rule(t, -(t[0] ** 2), -2 * t[0], np.full_like(t[0], 2)))
            for part in parts:
                value[chunk] += part[0]
                gradient[chunk] += part[1]
                information[chunk] += part[2]
        return value, gradient / step, information / (step[:, :, None] * step[:, None, :])


@np.errstate(all="ignore")
def _overflowed(value: np.ndarray, gradient: np.ndarray, information: np.ndarray) -> np.ndarray:
    return ~np.isfinite(value + gradient.sum(1) + information.sum((1, 2)))


def _chain_rule(
    output: np.ndarray, log_likelihood: np.ndarray, slope: np.ndarray, curvature: np.ndarray
) -> Terms:
    """Each person's NLL, gradient and information, with one nudge as each parameter's unit.

    `output` has every set. `slope` and `curvature` are those of the log-likelihood in the output.
    The gradient is −Σ slope × change, and the information is Σ curvature × change × changeᵀ.
    With a curvature of 1 for a log density, that is the estimate of Berndt et al. (1974).
    """
    size, people = len(output) - 1, output.shape[1]
    change = (output[1:] - output[0]).reshape(size, people, output[0, 0].size)
    gradient = -np.einsum("pnt,nt->np", change, slope.reshape(people, -1))
    weighted = change * curvature.reshape(people, -1)
    information = weighted.transpose(1, 0, 2) @ change.transpose(1, 2, 0)
    return -log_likelihood.sum(-1), gradient, information
