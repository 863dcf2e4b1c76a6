"""NumPy's functions, spelt out in the few instructions that a processor applies to whole vectors.

The system's `exp` and `log` take one number at a time, and one such call makes a whole loop several
times slower. Ours are the textbook method: split off a power of 2, and sum a series for the rest.
All are right to about 15 digits. Truth values are 1.0 and 0.0.
"""

from collections.abc import Callable
from functools import partial
from math import factorial
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erfcx, expit, logit, ndtr

from .tracing import Symbol, applied

LN_2 = np.log(2)
EXP_SERIES = [1 / factorial(n) for n in range(13)]
ARTANH_SERIES = [1 / n for n in range(1, 19, 2)]
COS_SERIES = [(-1) ** n / factorial(2 * n) for n in range(14)]
TAIL_SCALE = 5.0
LOWEST, HIGHEST = -708.0, 709.0  # the logs of the smallest and largest ordinary numbers
where = partial(applied, np.where)


def _series(x: Symbol, coefficients: list[float]) -> Any:
    """A polynomial, by Estrin's scheme. Its even and odd halves need not wait for each other."""
    if len(coefficients) == 1:
        return coefficients[0]
    return _series(x * x, coefficients[::2]) + x * _series(x * x, coefficients[1::2])


def _exp(x: Symbol) -> Any:
    """2ⁿ·exp(r), where x = n·ln 2 + r."""
    n = np.rint(x * (1 / LN_2))
    value = Symbol("power of 2", n) * _series(x - n * LN_2, EXP_SERIES)
    return where(x < LOWEST, 0.0, where(x > HIGHEST, np.inf, value))


def _log(x: Symbol) -> Any:
    """n·ln 2 + 2·artanh((m − 1) / (m + 1)), where x = 2ⁿ·m, and m is from √½ to √2."""
    n = Symbol("exponent", x * np.sqrt(2))
    m = x * Symbol("power of 2", -n)
    ratio = (m - 1) / (m + 1)
    value = n * LN_2 + 2 * ratio * _series(ratio * ratio, ARTANH_SERIES)
    return where(x > 0, where(x < np.inf, value, x), where(x == 0, -np.inf, np.nan))


def _power(a: Any, b: Any) -> Any:
    """Of a negative base, only a whole power is a number, and an odd one is negative."""
    size = where(b == 0, 1.0, np.exp(b * np.log(abs(a))))
    sign = where(b == np.floor(b), 1 - 2 * (b - 2 * np.floor(b / 2)), np.nan)
    return where(a < 0, sign * size, size)


def _tail_ratio(s: Any) -> Any:
    """The normal tail beyond x, over exp(−x² / 2) / (x + c). It is gentle in (x − c) / (x + c)."""
    x = TAIL_SCALE * (1 + s) / (1 - s)
    return (x + TAIL_SCALE) * erfcx(x / np.sqrt(2)) / 2


TAIL_SERIES = chebyshev.cheb2poly(chebyshev.chebinterpolate(_tail_ratio, 19)).tolist()


def _normal_cdf(z: Symbol) -> Any:
    """One polynomial, through SciPy's values of `_tail_ratio`, serves for every z."""
    inverse = 1 / (abs(z) + TAIL_SCALE)
    tail = np.exp(-0.5 * z**2) * inverse * _series(1 - 2 * TAIL_SCALE * inverse, TAIL_SERIES)
    return where(z > 0, 1 - tail, tail)


SPELT_OUT: dict[Any, Callable[..., Any]] = {
    np.exp: _exp,
    np.log: _log,
    np.power: _power,
    ndtr: _normal_cdf,
    np.cos: lambda x: _series((x - 2 * np.pi * np.rint(x / (2 * np.pi))) ** 2, COS_SERIES),
    np.expm1: lambda x: np.exp(x) - 1,
    np.log1p: lambda x: np.log(1 + x),
    np.logaddexp: lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))),
    np.sinh: lambda x: (np.exp(x) - 1 / np.exp(x)) / 2,
    np.tanh: lambda x: 2 * expit(2 * x) - 1,
    expit: lambda x: 1 / (1 + np.exp(-x)),
    logit: lambda x: np.log(x / (1 - x)),
    np.square: lambda x: x * x,
    np.negative: lambda x: -1 * x,
    np.sign: lambda x: where(x > 0, 1.0, where(x < 0, -1.0, x)),
    np.isnan: lambda x: x != x,
    np.maximum: lambda a, b: where(b != b, b, where(a < b, b, a)),  # NaN wins, as in NumPy
    np.minimum: lambda a, b: where(b != b, b, where(a > b, b, a)),
    np.logical_not: lambda x: x == 0,
    np.logical_and: lambda a, b: where(a, b != 0, 0.0),
    np.logical_or: lambda a, b: where(a, 1.0, b != 0),
    np.logical_xor: lambda a, b: (a != 0) != (b != 0),
}
