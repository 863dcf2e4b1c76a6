"""Check a diffusion's arguments, and work through long arrays of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from helpers.errors import InputError

PIECE = 8192  # numbers worked on at a time, so that they stay in the processor's cache


def check_parameters(boundary: Any, start: Any, noise: Any) -> None:
    """Refuse values for which there is no diffusion between two bounds."""
    boundary, start, noise = map(np.asanyarray, (boundary, start, noise))
    if (boundary <= 0).any() or (noise <= 0).any():
        raise InputError("boundary and noise must be above 0.")
    if ((start <= 0) | (start >= 1)).any():
        raise InputError("start is a share of the boundary: above 0, below 1, and 0.5 for no bias.")


def any_in_use(*values: Any) -> bool:
    """Whether any of the four extra parameters is above 0. None may be below."""
    used = [value for value in values if np.any(value)]
    if any(np.any(value < 0) for value in used):
        raise InputError("drift_sd, start_range, nondecision_range and collapse cannot be below 0.")
    return bool(used)


def in_pieces(function: Callable[..., np.ndarray], *values: Any) -> np.ndarray:
    """`function(*values)`, worked out for a stretch of the last axis at a time."""
    arrays = [np.asanyarray(value) for value in values]
    whole = np.broadcast(*arrays)
    if whole.size <= 2 * PIECE:
        return function(*arrays)
    result = np.empty(whole.shape)
    width = max(PIECE * whole.shape[-1] // whole.size, 256)
    for first in range(0, whole.shape[-1], width):
        piece = np.s_[..., first : first + width]
        result[piece] = function(*(a if a.shape[-1:] in ((), (1,)) else a[piece] for a in arrays))
    return result
