"""The aspiration learner's contribution: a normal draw around p, truncated to [0, 1]."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from .rules import rounded

NOISE = 0.2  # the SD, before truncation
CELLS = 256  # along each side of the table


def quantile(p: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """The contribution that a share `luck` of the draws around p fall below."""
    zero = p / -NOISE
    low = ndtr(zero)
    return p + NOISE * ndtri(low + luck * (ndtr(zero + 1 / NOISE) - low))


def contribution(p: np.ndarray, luck: np.ndarray, steps: int | None) -> np.ndarray:
    """`quantile`, or a number that rounds to the same step, which is several times quicker."""
    if steps is None:
        return quantile(p, luck)
    cell = (p * CELLS).astype(np.int32) * CELLS + (luck * CELLS).astype(np.int32)
    given = _table(steps).take(cell)
    unsure = np.isnan(given).ravel().nonzero()[0]
    given.put(unsure, quantile(p.take(unsure), luck.take(unsure)))
    return given


@lru_cache(maxsize=4)
def _table(steps: int) -> np.ndarray:
    """The rounded quantile in each cell of (p, luck), or NaN if the cell holds more than one."""
    # The quantile rises with both, so a cell whose lowest and highest corners agree is uniform.
    edges = np.arange(CELLS + 1) / CELLS
    corners = rounded(quantile(np.append(edges, 1)[:, None], edges).clip(0, 1), steps)
    return np.where(corners[:-1, :-1] == corners[1:, 1:], corners[1:, 1:], np.nan)
