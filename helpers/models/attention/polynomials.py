"""The density the quick way, held as a polynomial in where the evidence is (a spectral method).

Here the bounds are at 0 and 1, the noise is 1, and every trial ends at 1. A constant drift μ only
multiplies the density of a driftless path by exp(μ × distance − μ² × time / 2) (Girsanov's
theorem). So we work back from the response with no drift at all, and wherever the drift falls by
a, we tilt the density by exp(a × evidence). The polynomial's nodes crowd towards the bounds: unlike
a sum of sines, it can follow the thin layer that a very short last fixation leaves there.

Every step is a product of matrices. So one more pass, forward from the start, gives the slope in
every drift and duration at once, as backpropagation does for a neural network.
"""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy.special import eval_legendre, roots_jacobi


def density(
    fall: np.ndarray,
    duration: np.ndarray,
    last: np.ndarray,
    count: np.ndarray,
    start: np.ndarray,
    degree: int,
    slopes: np.ndarray | None,
) -> np.ndarray:
    """Each trial's density, without the factors that all of its paths share.

    Those are the tilts before the start and after the end, and exp(−(π² + μ²) × time / 2).

    Args:
        fall: For every fixation, how far the drift falls as it ends.
        duration: For every fixation, its length.
        last: The position among those of each trial's last fixation. Longest trials come first.
        count: How many fixations each trial has.
        start: Where each trial's evidence starts.
        degree: That of the polynomial.
        slopes: If given, its three rows are filled in at these trials' fixations, with the result's
            slopes in the fall, in the duration and, at a last fixation, in the start.
    """
    modes = _modes(degree)
    # Fixations go in the order of work: all trials' last ones, then those before them, and so on.
    # Since long trials come first, those that have a further step are always the leading ones.
    step, trial = np.nonzero(np.arange(count[0])[:, None] < count)
    order, edges = last[trial] - step, np.append(0, np.bincount(step).cumsum())
    steps = [slice(*pair) for pair in pairwise(edges.tolist())]
    links = [
        (now, slice(then.start, then.start + now.stop - now.start)) for then, now in pairwise(steps)
    ]
    firsts = edges[count - 1] + np.arange(len(count))

    excess = modes.rate[0] - modes.rate
    shrinkage = np.dot(duration[order, None], excess[None])
    # Below e^-60 a mode adds nothing, and such small numbers are slow to work with.
    np.exp(np.maximum(shrinkage, -60, out=shrinkage), out=shrinkage)
    tilt = np.dot(fall[order, None], modes.nodes[None])
    np.exp(tilt, out=tilt)

    # Back from the response: its density given the evidence as each fixation ends, at the nodes,
    # and as it begins, in modes.
    at_end, at_beginning = (tilt, shrinkage) if slopes is None else (tilt.copy(), shrinkage.copy())
    at_beginning[steps[0]] *= modes.outflow
    for now, following in links:
        end, beginning = at_end[now], at_beginning[now]
        end *= np.dot(at_beginning[following], modes.shapes)
        beginning *= np.dot(end, modes.inverse)
    starts, which = np.unique(start, return_inverse=True)
    heights = eval_legendre(np.arange(degree + 1), 2 * starts[:, None] - 1)
    at_start = (heights @ modes.series)[which]

    if slopes is not None:
        # Forward from the start: how much each of those numbers counts towards the result.
        end_weight, beginning_weight = np.zeros((2, *tilt.shape))
        beginning_weight[firsts] = at_start
        for now, following in reversed(links):
            end = np.dot(beginning_weight[now] * shrinkage[now], modes.shapes, end_weight[now])
            beginning_weight[following] = np.dot(end * tilt[now], modes.inverse)
        slopes[0, order] = (end_weight * at_end) @ modes.nodes
        slopes[1, order] = (beginning_weight * at_beginning) @ excess
        slopes[2, last] = np.vecdot(at_beginning[firsts], (heights @ modes.series_slope)[which])
    return np.vecdot(at_beginning[firsts], at_start)


class _Modes(NamedTuple):
    """The shapes that driftless diffusion only shrinks, each at its own `rate`. Slowest first."""

    nodes: np.ndarray  # measured from midway between the bounds
    rate: np.ndarray
    shapes: np.ndarray  # orthonormal rows: each mode at the nodes, times the root of their weights
    inverse: np.ndarray
    outflow: np.ndarray  # how fast each mode leaves through the upper bound
    series: np.ndarray  # each mode's Legendre coefficients, a column a mode
    series_slope: np.ndarray  # those of its slope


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
    series_slope = np.pad(legendre.legder(series, scl=2), ((0, 1), (0, 0)))
    rate = singular[::-1] ** 2 / 2
    return _Modes(x[1:-1] / 2, rate, shapes, shapes.T.copy(), outflow, series, series_slope)
