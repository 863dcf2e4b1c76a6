"""Compile a loop on first use, and keep the result for next time."""

from collections.abc import Callable
from functools import cache
from typing import Any

from helpers.paths import cache_folder


@cache
def compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's own choice of cache would be inside the installed package."""
    import numba

    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(cache_folder() / "numba")
    try:
        return numba.njit(cache=True, error_model="numpy")(loop)
    finally:
        config.CACHE_DIR = usual
