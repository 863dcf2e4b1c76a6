"""A user's function for one trial, made safe to run on many people at once."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from helpers.errors import InputError
from helpers.inference.compiler.tracing import Symbols
from helpers.inference.core.calling import Named, argument_names, as_array

from .mistakes import check_output, impossible, lesson


class Indicator(np.ndarray):
    """Ones and zeros that work both in sums, as `a - b`, and in logic, as `a & ~b`."""

    __array_priority__ = -1.0  # mixed with other numbers, it gives plain ones

    def __invert__(self) -> Any:
        return 1 - self

    def __and__(self, other: Any) -> Any:
        return (1.0 * np.logical_and(self, other)).view(Indicator)

    def __or__(self, other: Any) -> Any:
        return (1.0 * np.logical_or(self, other)).view(Indicator)

    def __xor__(self, other: Any) -> Any:
        return (1.0 * np.logical_xor(self, other)).view(Indicator)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


def locked(array: np.ndarray) -> np.ndarray:
    """A view that a rule cannot change."""
    view = array.view()
    view.setflags(write=False)
    return view


def asked_for(function: Callable[..., Any], known: list[str]) -> list[str]:
    """A function's arguments. One with a default counts only if it is `known`."""
    arguments = inspect.signature(function).parameters
    names = [
        name
        for name, argument in arguments.items()
        if argument.kind is not argument.VAR_KEYWORD
        and (name in known or argument.default is argument.empty)
    ]
    return list(dict.fromkeys(names + known * (argument_names(function) is None)))


@dataclass(frozen=True)
class UserFunction:
    """One of a model's functions, and the names that it asks for. Its inputs must be `locked`."""

    function: Callable[..., Any]
    names: tuple[str, ...]

    def __call__(self, values: Named, shape: tuple[int, ...]) -> Any:
        """`shape` is that of one number for everyone at once."""
        try:
            return self.function(**{name: values[name] for name in self.names})
        except (TypeError, IndexError) as error:
            raise lesson(error, self.function) from None
        except ValueError:
            pass
        # A function that uses += lands here, and gets full-sized copies of its own.
        copies = {name: values[name] * np.ones(shape) for name in self.names}
        try:
            return self.function(**copies)
        except ValueError as error:
            raise lesson(error, self.function) from None


@dataclass(frozen=True)
class ResponseRule:
    """The function for how a person responds. `gives` names what it returns, if not a dict."""

    function: UserFunction
    gives: str | None

    def __call__(self, **values: Any) -> Named:
        return self.answers(values)

    @np.errstate(all="ignore")
    def answers(self, values: Named, depth: int = 0, checked: bool = True) -> Named:
        """What it returns, by name. `depth` is how many axes one number for everyone has."""
        arrays = {name: np.asanyarray(values[name]) for name in self.function.names}
        depth = depth or max((array.ndim for array in arrays.values()), default=0)
        # With as many axes each, a list of them lines up under its own first axis.
        inputs = {
            n: locked(np.array(a, copy=None, subok=True, ndmin=depth)) for n, a in arrays.items()
        }
        shape = np.broadcast_shapes(*(a.shape[a.ndim - depth :] for a in inputs.values()))
        output = self.function(inputs, shape)
        if output is None:
            raise InputError("The rule returned nothing. End it with a `return` line.")
        output = {self.gives: output} if self.gives else output
        if not isinstance(output, Mapping):
            raise InputError('predict must return a dict by name, such as {"drift": ...}.')
        for name in output.keys() & {"log_odds", "probability"} if checked else ():
            array, is_probability = as_array(output[name]), name == "probability"
            if not any(isinstance(given, Symbols) for given in inputs.values()):
                check_output(array, inputs, depth, is_probability)
            elif is_probability:  # in compiled code, a NaN has the rule itself asked, to say why
                array = array.view(Symbols)
                output = {**output, name: np.where(impossible(array, True), np.nan, array)}
        return output
