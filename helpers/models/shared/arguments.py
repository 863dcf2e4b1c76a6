"""Checks on the numbers that a user gives to a design or a simulation."""

from math import inf, isfinite
from numbers import Real
from typing import Any

from helpers.errors import InputError


def check_number(name: str, value: Any, low: float = -inf, high: float = inf) -> float:
    if not (isinstance(value, Real) and isfinite(value) and low <= float(value) <= high):
        limits = f" from {low:,.12g} to {high:,.12g}" if high < inf else f" of {low:g} or more"
        raise InputError(f"{name} must be a number{limits if low > -inf else ''}, not {value!r}.")
    return float(value)


def check_count(name: str, value: Any, low: int = 1, high: float = inf) -> int:
    if check_number(name, value, low, high) % 1:
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    return int(value)
