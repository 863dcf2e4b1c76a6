"""Find out what a NumPy rule computes, by calling it once on symbols in place of numbers.

A rule's argument is an array of symbols, shaped as for one trial of one person. NumPy does the
indexing, stacking and broadcasting as it would for numbers.
Arithmetic reaches us through `__array_ufunc__` and `__array_function__` (NumPy's proposals NEP 13
and NEP 18), and makes new symbols that remember how they were made.

Code may also branch on `np.any` or `np.all` of a whole array. That is settled by the example values
that the inputs carry. The trace then holds only for that branch, so its `guards` are kept with it.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .matrices import MATRICES

# Rules use `&`, `|`, `^` and `~` for logic, on truth values and on ones and zeros alike.
LOGIC: dict[Any, Any] = {
    np.bitwise_and: np.logical_and,
    np.bitwise_or: np.logical_or,
    np.bitwise_xor: np.logical_xor,
    np.invert: np.logical_not,
}
COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
_GUARDS: ContextVar[list[Any]] = ContextVar("guards")
_SERIALS = count()


class Symbol(NDArrayOperatorsMixin):
    """One number on one trial: `function(*arguments)`, or an input if there is no function.

    An input has `values`, as (people, trials).
    """

    __hash__ = object.__hash__

    def __init__(self, function: Any, *arguments: Any, values: Any = None) -> None:
        self.function, self.arguments, self.values = function, arguments, values
        self.serial = next(_SERIALS)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or any(isinstance(given, np.ndarray) for given in inputs):
            return NotImplemented
        return applied(ufunc, *inputs)  # `+=` makes a new symbol too, since others may share this

    def __bool__(self) -> bool:
        raise TypeError("A symbol has no value, so nothing can be decided by it.")


class Carried(Symbol):
    """A number that is 0 on the first trial, and then whatever `following` was on the last one."""

    def __init__(self) -> None:
        super().__init__(None)
        self.following: Any = 0.0


def _is_truth(value: Any) -> bool:
    if not isinstance(value, Symbol):
        return isinstance(value, bool | np.bool_)
    if value.function is np.where:
        return all(map(_is_truth, value.arguments[1:]))
    if value.function in LOGIC.values():  # on ones and zeros, logic gives ones and zeros
        return all(map(_is_truth, value.arguments))
    return value.function in COMPARISONS


def applied(function: Any, *arguments: Any) -> Any:
    """A function of symbols and numbers. If all are numbers, it is worked out now."""
    if not any(isinstance(argument, Symbol) for argument in arguments):
        return np.asarray(function(*arguments)).item()
    if function in (np.add, np.multiply) and all(map(_is_truth, arguments)):  # True + True is True
        function = np.logical_or if function is np.add else np.logical_and
    if function in (np.add, np.multiply):  # matrices and slopes are full of zeros and ones
        for number, other in (arguments, arguments[::-1]):
            if not isinstance(number, Symbol) and not _is_truth(other):
                if number == function.identity:
                    return other
                if number == 0:
                    return 0.0
    if function is np.power and not isinstance(arguments[1], Symbol) and arguments[1] == 2:
        function, arguments = np.square, arguments[:1]
    return Symbol(LOGIC.get(function, function), *arguments)


def _each(function: Any, arity: int) -> np.ufunc:
    """What applies a function to arrays of symbols, entry by entry."""
    return np.frompyfunc(lambda *cells: applied(function, *cells), arity, 1, identity=None)


class Symbols(np.ndarray):
    """An array of symbols."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("dtype", None)
        if ufunc in (np.logical_or, np.logical_and) and options.get("axis", 0) is None:
            return _decide(self, usually=ufunc is np.logical_and)
        if "out" in options:
            options["out"] = tuple(map(np.asarray, options["out"]))
        each = ufunc if ufunc is np.matmul else _each(ufunc, ufunc.nin)
        if ufunc is np.add and method != "__call__":  # a sum counts truth values, and may be empty
            each, inputs = ufunc, (self.astype(float),)
        return _traced(getattr(each, method)(*map(np.asarray, inputs), **options))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.where:
            return _traced(_each(np.where, 3)(*map(np.asarray, args)))
        if function is np.nan_to_num and not kwargs:
            return np.where(np.isnan(self), 0.0, self)
        if function in MATRICES:
            return MATRICES[function](self)
        return _traced(super().__array_function__(function, types, args, kwargs))

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        if np.dtype(dtype) == bool:
            return self != 0
        cells = np.asarray(self)
        if all(map(_is_truth, cells.flat)):
            return _traced(_each(np.multiply, 2)(cells, 1.0))
        return self.copy() if np.dtype(dtype) == float else np.trunc(self)

    def clip(self, min: Any = None, max: Any = None, **_: Any) -> Any:  # type: ignore[override]
        raised = self if min is None else np.maximum(self, min)
        return raised if max is None else np.minimum(raised, max)


def _traced(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_traced, result))
    is_symbolic = isinstance(result, np.ndarray) and result.dtype == object
    return result.view(Symbols) if is_symbolic else result


def _decide(conditions: Symbols, usually: bool) -> bool:
    """`np.all` of them if they are `usually` true, and `np.any` if not, on the example values."""
    exceptions = [*np.asarray((conditions != 0) != usually).flat]
    if any(np.any(evaluate(exception)) for exception in exceptions):
        return not usually  # the branch for a mixture, which must suit every trial
    _GUARDS.get().extend(exceptions)
    return usually


@contextmanager
def guards() -> Iterator[list[Any]]:
    """Collects the conditions that the code traced inside it takes to be false on every trial."""
    token = _GUARDS.set([])
    try:
        yield _GUARDS.get()
    finally:
        _GUARDS.reset(token)


def symbols(values: Any) -> Symbols:
    """An input with these values, as (people, trials, ...). It stands for one person's trial."""
    values = np.array(values, copy=None, ndmin=2)
    cells = np.empty(values.shape[2:], dtype=object)
    for place in np.ndindex(cells.shape):
        cells[place] = Symbol(None, values=values[:, :, *place])
    return cells[None, None].view(Symbols)


def carried(shape: tuple[int, ...]) -> Symbols:
    """An array of numbers that last from one trial to the next."""
    return np.reshape([Carried() for _ in np.ndindex(shape)], shape).view(Symbols)


def carry(state: Symbols, following: Any) -> None:
    """Say what a `carried` array will hold on the next trial."""
    for cell, value in zip(state.flat, np.broadcast_to(following, state.shape).flat, strict=True):
        cell.following = value


def in_order(wanted: Iterable[Any]) -> list[Symbol]:
    """All the symbols that these need, on this trial or earlier ones, each after its arguments."""
    found, queue = set(), list(wanted)
    for value in queue:
        if isinstance(value, Symbol) and value not in found:
            found.add(value)
            queue += [value.following] if isinstance(value, Carried) else value.arguments
    return sorted(found, key=lambda symbol: symbol.serial)


def evaluate(value: Any) -> Any:
    """What a symbol comes to on every trial, in NumPy."""
    found: dict[Symbol, Any] = {}
    for symbol in in_order([value]):
        if isinstance(symbol, Carried):
            raise TypeError("What is carried from trial to trial is known only in the loop.")
        given = [found.get(argument, argument) for argument in symbol.arguments]
        found[symbol] = symbol.function(*given) if symbol.function else symbol.values
    return found.get(value, value)
