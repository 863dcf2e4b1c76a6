"""From a learner's update for one trial to its state on every trial, for many people at once.

One number for everyone is an array such as (sets, people, trials). A vector has its entries on a
further axis in front, so that it broadcasts with numbers.

There are two ways to the same states. `walk` takes the trials in turn, and a step of Python costs
about as much for one person as for hundreds. `solve` takes no steps, but needs a linear update.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from helpers.errors import InputError
from helpers.inference.core.calling import Arrays, as_array

from .rules import Indicator, UserFunction, locked
from .sequences.histories import RESTART

State = Mapping[str, Any]
INDICATORS = ("chose_a", "chose_b", "chosen")
ROUNDING = 1e-12  # how far a solution may be from obeying the update, for each unit of its size
PIECE = 30_000  # numbers solved for at a time, so that they stay in the processor's cache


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
        """The state before each trial.

        In a simulation, `act` makes up what happens on one, and returns who missed it.
        """
        shape, length = full_shape(given)[:-1], given[RESTART].shape[-1]
        restart = np.moveaxis(given[RESTART], -1, 0)
        any_restart = restart.reshape(length, -1).any(axis=1).ravel().tolist()
        now, changing = _by_trial(given, shape, given if act else self.needs)

        first = self._fresh(now, shape)
        states = {name: np.empty((length + 1, *value.shape)) for name, value in first.items()}
        changing |= {name: locked(array) for name, array in states.items()}
        for trial in range(length):
            for name, array in changing.items():
                now[name] = array[trial]
            if any_restart[trial]:
                for name, value in self._fresh(now, shape).items():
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

    def solve(self, given: Arrays) -> Arrays | None:
        """The same states with no step for each trial, or None if the update is not linear."""
        *everyone, length = shape = full_shape(given)
        inputs = _as_inputs(given)
        states = {n: np.array(v, float, order="C") for n, v in self._fresh(inputs, shape).items()}
        width = max(PIECE // math.prod(everyone), 100)
        for first in range(0, length, width):
            # Each stretch begins on the last trial of the one before, whose state is known.
            stretch = np.s_[..., first : first + width + 1]
            own = {n: a[stretch] for n, a in inputs.items() if np.shape(a)[-1:] == (length,)}
            if not self._solve(inputs | own, {name: a[stretch] for name, a in states.items()}):
                return None
        return states

    @np.errstate(all="ignore")
    def _solve(self, inputs: dict[str, Any], states: Arrays) -> bool:
        """Fill in `states`, which are known only on the first trial and at restarts.

        Under the delta rule and its kin, each entry obeys V[t] = slope[t]·V[t − 1] + offset[t].
        Updating states of 0 and of 1, on all trials at once, shows the offsets and the slopes.
        That leaves a set of linear equations, whose solution we check against the update itself.
        """
        shape, restart = full_shape(inputs), inputs[RESTART][..., 1:]
        unknown = ~restart if restart.any() else True

        def following(before: Arrays) -> Arrays:
            """Each trial's state, as it would follow from those `before` on the trial before."""
            after = self.update(inputs | {n: locked(s) for n, s in before.items()}, shape)
            moved = {name: state.copy() for name, state in states.items()}
            for name, array in moved.items():
                learnt = np.broadcast_to(as_array(after[name]), array.shape)
                np.copyto(array[..., 1:], learnt[..., :-1], where=unknown)
            return moved

        from_0, from_1 = (
            following({name: np.full(state.shape, x) for name, state in states.items()})
            for x in (0.0, 1.0)
        )
        for name, state in states.items():
            state[...] = _recurrence(from_1[name] - from_0[name], from_0[name])
        for name, expected in following(states).items():
            error, size = (np.abs(x).max(axis=-1) for x in (expected - states[name], expected))
            if not (error <= ROUNDING * size).all():
                return False
        return True

    def reports(self, given: Arrays, states: Arrays) -> State:
        """Whatever the update returns on each trial besides the state."""
        after = self.update(_as_inputs(given | states), full_shape(given))
        return {name: value for name, value in after.items() if name not in states}

    def _fresh(self, now: State, shape: tuple[int, ...]) -> Arrays:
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
        raise InputError(f"{role} must return the whole state, but it left out {absent[0]!r}.")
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
    return np.broadcast_shapes(*(np.shape(array)[-depth:] for array in given.values()))


def _recurrence(slope: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """x[t] = slope[t]·x[t − 1] + offset[t]. Each row begins with a slope of 0, so all can join."""
    from scipy.linalg.blas import dtbsv

    bands = np.empty((2, slope.size), order="F")  # the diagonal, taken to be 1, and the one below
    np.negative(slope.ravel()[1:], out=bands[1, :-1])
    return dtbsv(1, bands, offset.ravel(), lower=True, diag=True).reshape(offset.shape)


def _by_trial(
    given: Arrays, shape: tuple[int, ...], names: Iterable[str]
) -> tuple[dict[str, Any], Arrays]:
    """What the rules see on the first trial, and what changes, with trials on its first axis."""
    now, changing = {}, {}
    for name in names:
        array = given[name]
        if array.ndim == 0:
            now[name] = as_input(name, array)
        elif array.shape[-1] == 1 and name not in INDICATORS:  # full size is quicker to work with
            now[name] = locked(np.full(shape, array[..., 0]))
        else:
            changing[name] = as_input(name, np.ascontiguousarray(np.moveaxis(array, -1, 0)))
            now[name] = changing[name][0]
    return now, changing


def as_input(name: str, array: np.ndarray) -> Any:
    """An array as a rule receives it."""
    if array.ndim == 0:
        return array.item()
    return locked(np.asarray(array, float).view(Indicator) if name in INDICATORS else array)


def _as_inputs(arrays: Arrays) -> dict[str, Any]:
    return {name: as_input(name, array) for name, array in arrays.items()}
