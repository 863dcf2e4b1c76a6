"""From a learner's update for one trial to its state on every trial, for many people at once.

One number for everyone is an array such as (sets, people, trials). A vector has its entries on a
further axis in front, so that it broadcasts with numbers.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from helpers.errors import InputError
from helpers.inference.compiler.tracing import Symbols, carried, carry
from helpers.inference.core.calling import Arrays, as_array

from .rules import Indicator, UserFunction, locked

State = Mapping[str, Any]
RESTART = "(restart)"  # true on the first trial of a history
INDICATOR = re.compile(r"(chose_a|chose_b|chosen)(_\d+)?")  # what a rule may use in logic


@dataclass(frozen=True, eq=False)
class Stepper:
    """How a state begins and changes.

    Its methods are `given` all else that the rules ask for, and `RESTART`.

    Attributes:
        start: Gives the state before the first trial.
        update: Gives the state after a trial.
        depths: Each entry of the state, and its own axes: 0 for a number, and 1 for a vector.
    """

    start: UserFunction
    update: UserFunction
    depths: Mapping[str, int]

    @property
    def needs(self) -> set[str]:
        return {*self.start.names, *self.update.names} - set(self.depths)

    def walk(
        self, given: Arrays, act: Callable[[dict[str, Any], int], np.ndarray] | None = None
    ) -> Arrays:
        """The state before each trial. A step of Python costs as much for one person as for 100.

        In a simulation, `act` makes up what happens on one, and returns who missed it.
        """
        shape, length = full_shape(given)[:-1], given[RESTART].shape[-1]
        restart = np.moveaxis(given[RESTART], -1, 0)
        changing = {n: _by_trial(n, given[n], length) for n in (given if act else self.needs)}
        now = {name: array[0] for name, array in changing.items()}

        first = self.fresh(now, shape)
        states = {name: np.empty((length + 1, *value.shape)) for name, value in first.items()}
        changing |= {name: locked(array) for name, array in states.items()}
        for trial in range(length):
            for name, array in changing.items():
                now[name] = array[trial]
            if restart[trial].any():
                for name, value in self.fresh(now, shape).items():
                    np.copyto(states[name][trial], value, where=restart[trial])
            missed = act(now, trial) if act else None
            after = self.update(now, shape)
            if trial == 0:
                _check(after, first)
            for name, array in states.items():
                array[trial + 1] = as_array(after[name]) if self.depths[name] else after[name]
                if missed is not None:
                    np.copyto(array[trial + 1], now[name], where=missed)
        return {name: np.moveaxis(array[:-1], 0, -1) for name, array in states.items()}

    def reports(self, given: Arrays, states: Arrays) -> State:
        """Whatever the update returns on each trial besides the state."""
        now = {name: as_input(name, array) for name, array in (given | states).items()}
        after = self.update(now, full_shape(given))
        return {name: value for name, value in after.items() if name not in states}

    def fresh(self, now: State, shape: tuple[int, ...]) -> Arrays:
        """The state before any learning, in full size."""
        fresh = {}
        for name, value in self.start(now, shape).items():
            array, depth = as_array(value), self.depths[name]
            if array.ndim == depth:  # the same for everyone
                array = array.reshape(array.shape + (1,) * len(shape))
            fresh[name] = np.broadcast_to(array, array.shape[:depth] + shape)
        return fresh


def as_state(returned: Any, needed: Iterable[str], role: str) -> State:
    if not isinstance(returned, Mapping):
        raise InputError(f'{role} must give a dict, such as {{"value_a": ..., "value_b": ...}}.')
    if absent := [name for name in needed if name not in returned]:
        raise InputError(f"{role} must return {', '.join(needed)}, but it left out {absent[0]!r}.")
    return returned


def _check(after: Any, before: Arrays) -> None:
    as_state(after, before, "update")
    for name, value in before.items():
        if as_array(after[name]).ndim > value.ndim:
            raise InputError(
                f"{name} starts as one number, but update makes it a vector. Start it as a "
                'list with an entry for each option, as in {"values": [0, 0, 0]}.'
            )


def full_shape(given: Arrays) -> tuple[int, ...]:
    """The shape of one number for everyone, on every trial."""
    depth = given[RESTART].ndim
    return np.broadcast_shapes(*{array.shape[-depth:] for array in given.values()})


def _by_trial(name: str, array: np.ndarray, length: int) -> Any:
    """What the rules see of an array, with one entry a trial."""
    if array.ndim == 0:
        return [array.item()] * length
    array = np.ascontiguousarray(np.moveaxis(array, -1, 0))
    return as_input(name, np.broadcast_to(array, (length, *array.shape[1:])))


def as_input(name: str, array: np.ndarray) -> Any:
    """An array as a rule receives it."""
    if array.ndim == 0:
        return array.item()
    return locked(np.asarray(array, float).view(Indicator) if INDICATOR.fullmatch(name) else array)


def beginnings(history: np.ndarray) -> np.ndarray:
    """Where a new history starts, along the last axis."""
    if isinstance(history, Symbols):
        previous = carried(history.shape)  # plus 1, so that the first trial's 0 is no history's
        carry(previous, history + 1)
        return previous != history + 1
    return np.diff(history, prepend=-1) != 0
