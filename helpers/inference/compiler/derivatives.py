"""Differentiate traced arithmetic by the chain rule, which is automatic differentiation."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr

from .tracing import COMPARISONS, LOGIC, Carried, Symbol, applied, in_order

STEPS = {*COMPARISONS, *LOGIC.values(), np.isnan, np.sign, np.floor, np.trunc}  # slopes of 0
# A function's slope in each of its arguments, given its result y and then those arguments.
PARTIALS: dict[Any, Callable[..., tuple[Any, ...]]] = {
    np.add: lambda y, a, b: (1.0, 1.0),
    np.subtract: lambda y, a, b: (1.0, -1.0),
    np.multiply: lambda y, a, b: (b, a),
    np.divide: lambda y, a, b: (1 / b, -y * (1 / b)),
    np.negative: lambda y, a: (-1.0,),
    np.square: lambda y, a: (2 * a,),
    np.sqrt: lambda y, a: (0.5 / y,),
    np.absolute: lambda y, a: (np.sign(a),),
    np.exp: lambda y, a: (y,),
    np.expm1: lambda y, a: (y + 1,),
    np.log: lambda y, a: (1 / a,),
    np.log1p: lambda y, a: (1 / (1 + a),),
    np.logaddexp: lambda y, a, b: (expit(a - b), expit(b - a)),
    np.sinh: lambda y, a: (np.exp(a) - y,),
    np.tanh: lambda y, a: (1 - y * y,),
    np.cos: lambda y, a: (-np.cos(a - np.pi / 2),),
    ndtr: lambda y, a: (np.exp(-0.5 * a**2) * (2 * np.pi) ** -0.5,),
    expit: lambda y, a: (y * (1 - y),),
    logit: lambda y, a: (1 / (a * (1 - a)),),
    # Adding (a == 0) makes both slopes 0 where the base is 0, as it is for an outcome of nothing.
    np.power: lambda y, a, b: (b * y / (a + (a == 0)), y * np.log(a + (a == 0))),
}


def derivatives(values: list[Any], variable: Symbol) -> list[Any]:
    """The slope of each value in one input, through all the earlier trials too: forward mode."""
    order = in_order(values)
    moving = _moved_by(variable, order)
    states = {symbol: Carried() for symbol in moving if isinstance(symbol, Carried)}
    slopes: dict[Any, Any] = {variable: 1.0} | states
    for symbol in order:
        if symbol in moving and symbol not in slopes:
            slopes[symbol] = _slope(symbol, slopes)
    for state, slope in states.items():
        slope.following = slopes[state.following]
    return [slopes.get(value, 0.0) for value in values]


def gradient(value: Symbol, variables: list[Symbol]) -> list[Any]:
    """The slope of one value in many inputs, with nothing carried over trials: reverse mode."""
    slopes: dict[Any, Any] = {value: 1.0}
    for symbol in reversed(in_order([value])):
        function, arguments = symbol.function, symbol.arguments
        if symbol in slopes and function and function not in STEPS:
            if function is np.where:
                partials = (0.0, arguments[0], 1 - arguments[0])
            else:
                partials = PARTIALS[function](symbol, *arguments)
            for partial, a in zip(partials, arguments, strict=True):
                if isinstance(a, Symbol):
                    slopes[a] = slopes.get(a, 0.0) + partial * slopes[symbol]
    return [slopes.get(variable, 0.0) for variable in variables]


def _moved_by(variable: Symbol, order: list[Symbol]) -> set[Symbol]:
    """The symbols that change with it. Each pass follows it through one more trial."""
    moving, before = {variable}, 0
    while len(moving) > before:
        before = len(moving)
        for symbol in order:
            sources = [symbol.following] if isinstance(symbol, Carried) else symbol.arguments
            if symbol.function not in STEPS and not moving.isdisjoint(sources):
                moving.add(symbol)
    return moving


def _slope(symbol: Symbol, slopes: dict[Any, Any]) -> Any:
    """From the slopes of its arguments. Those that are not listed are 0."""
    function, arguments = symbol.function, symbol.arguments
    if function in (np.where, np.maximum, np.minimum):
        *_, a, b = arguments
        first = arguments[0] if function is np.where else symbol == a
        return applied(np.where, first, slopes.get(a, 0.0), slopes.get(b, 0.0))
    partials = zip(PARTIALS[function](symbol, *arguments), arguments, strict=True)
    return reduce(add, [partial * slopes[a] for partial, a in partials if a in slopes])
