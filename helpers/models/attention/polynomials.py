"""The density the quick way, held as a polynomial in where the evidence is.

A constant drift μ only tilts a driftless path by exp(μ × distance − μ² × time / 2) (Girsanov's
theorem). So we work back from the response with no drift at all, and tilt the density at each
change of drift. The polynomial's nodes crowd towards the bounds: unlike a sum of sines, it can
follow the thin layer that a very short last fixation leaves there.

Every step is a product of matrices. So one more pass, forward from the start, gives the slope in
every drift and duration at once, as backpropagation does for a neural network.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy.special import eval_legendre, roots_jacobi

from .schedules import Schedules

# Rows in one matrix product. It never varies, so no trial's rounding depends on its company.
STACK = 4


def log_density(trials: Schedules, degree: int) -> np.ndarray:
    """The log of (each trial's density + exp(`floor`)). The longest trials must come first."""
    modes, steps = _modes(degree), _Steps(trials)
    drift, duration, jump = trials.drift, trials.duration, trials.jump
    slopes = len(drift) > 1
    excess = modes.rate[0] - modes.rate
    # Below e^-60 a mode adds nothing, and is slow.
    shrinkage = np.exp(np.maximum(steps.arrange(duration[0]) * excess, -60))
    tilt = np.exp(steps.arrange(jump[0]) * modes.nodes)

    # Back from the response: its density given the evidence as each fixation ends, at the nodes,
    # and as it begins, in modes.
    at_end, at_beginning = (tilt.copy(), shrinkage.copy()) if slopes else (tilt, shrinkage)
    at_beginning[steps.lasts] *= modes.outflow
    for now, following in steps.backwards:
        end, beginning = at_end[now], at_beginning[now]
        end *= at_beginning[following] @ modes.shapes
        beginning *= end @ modes.inverse
    starts, which = np.unique(trials.start, return_inverse=True)
    at_start = _modes_at(tuple(starts.tolist()), degree)[which]
    firsts = steps.stack[trials.first], steps.row[trials.first]
    value = np.einsum("nm,snm->sn", at_beginning[firsts], at_start)

    if slopes:
        # Forward from the start: how much each of those numbers counts towards the value.
        end_weight, beginning_weight = np.zeros(tilt.shape), np.zeros(tilt.shape)
        beginning_weight[firsts] = at_start[0]
        for now, following in reversed(steps.backwards):
            end = np.matmul(beginning_weight[now] * shrinkage[now], modes.shapes, end_weight[now])
            onward = beginning_weight[following]
            onward += (end * tilt[now]) @ modes.inverse
        by_jump = ((end_weight * at_end) @ modes.nodes)[steps.stack, steps.row]
        by_duration = ((beginning_weight * at_beginning) @ excess)[steps.stack, steps.row]
        value += trials.total(by_jump * (jump - jump[0]) + by_duration * (duration - duration[0]))

    # What was left out above: the slowest mode's shrinkage, and the tilt that all paths share.
    scale = -trials.total((modes.rate[0] + drift**2 / 2) * duration)
    scale += 0.5 * drift[:, trials.last] + (0.5 - trials.start) * drift[:, trials.first]
    # Far below the floor, `value` is rounding error and may be negative, so it has no log.
    top = np.maximum(scale, trials.floor)
    return top + np.log(value * np.exp(scale - top) + np.exp(trials.floor - top))


class _Steps:
    """Fixations in the order of work: all trials' last ones, then those before them, and so on.

    Each step fills whole stacks, and each fixation has its `stack` and its `row` in that stack.
    Since long trials come first, those that go on to the next step are always the leading ones.
    """

    def __init__(self, trials: Schedules) -> None:
        step = trials.last[trials.trial] - np.arange(len(trials.trial))
        stacks = (np.bincount(step) + STACK - 1) // STACK
        begins = stacks.cumsum() - stacks
        self.stack, self.row = begins[step] + trials.trial // STACK, trials.trial % STACK
        self.size, self.lasts = stacks.sum(), slice(stacks[0])
        # Each step's stacks, with those of the same trials' following fixations.
        earlier = zip(begins[1:].tolist(), begins[:-1].tolist(), stacks[1:].tolist(), strict=True)
        self.backwards = [
            (slice(now, now + count), slice(following, following + count))
            for now, following, count in earlier
        ]

    def arrange(self, amounts: np.ndarray) -> np.ndarray:
        """From a number a fixation to stacks of columns, with zeros in the places left over."""
        stacks = np.zeros((self.size, STACK, 1))
        stacks[self.stack, self.row, 0] = amounts
        return stacks


@lru_cache(maxsize=8)
def _modes_at(places: tuple[float, ...], degree: int) -> np.ndarray:
    """The height of each mode (column) at each place between the bounds (row)."""
    polynomials = eval_legendre(np.arange(degree + 1), 2 * np.array(places)[:, None] - 1)
    return np.einsum("sp,pm->sm", polynomials, _modes(degree).series)


class _Modes(NamedTuple):
    """The shapes that driftless diffusion only shrinks, each at its own `rate`. Slowest first."""

    nodes: np.ndarray  # measured from midway between the bounds
    rate: np.ndarray
    shapes: np.ndarray  # orthonormal rows: each mode at the nodes, times the root of their weights
    inverse: np.ndarray
    outflow: np.ndarray  # how fast each mode leaves through the upper bound
    series: np.ndarray  # each mode's Legendre coefficients, a column a mode


@cache
def _modes(degree: int) -> _Modes:
    """Galerkin's method on the Gauss–Lobatto nodes `x`, which run from −1 to 1."""
    x = np.concatenate([[-1], roots_jacobi(degree - 1, 1, 1)[0], [1]])
    height = eval_legendre(degree, x)
    root_weight = 1 / np.abs(height) / np.sqrt(degree * (degree + 1))
    # This matrix takes a polynomial's values at the nodes to its slopes there.
    slope = 2 * np.outer(height, 1 / height) / (x[:, None] - x + np.diag(np.full(len(x), np.inf)))
    slope -= np.diag(slope.sum(axis=1))
    slope *= root_weight[:, None]
    # Modes are 0 at both bounds, so only the inner nodes are free. A mode shrinks at half its mean
    # squared slope, which makes the modes this matrix's singular vectors.
    inner = slope[:, 1:-1] / root_weight[1:-1]
    _, singular, shapes = np.linalg.svd(inner, full_matrices=False)
    shapes = np.ascontiguousarray(shapes[::-1])
    shapes[0] = np.abs(shapes[0])
    values = np.pad(shapes.T / root_weight[1:-1, None], ((1, 1), (0, 0)))
    outflow = -0.5 * shapes @ (inner.T @ slope[:, -1])
    series = np.linalg.solve(legendre.legvander(x, degree), values)
    return _Modes(x[1:-1] / 2, singular[::-1] ** 2 / 2, shapes, shapes.T.copy(), outflow, series)
