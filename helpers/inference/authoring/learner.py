"""A learner: a state that changes, a response that follows from it, and a task that answers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from helpers.inference.core.calling import ANSWERED, LUCK, PERSON, Arrays
from helpers.inference.core.model import as_arrays
from helpers.inference.core.records import Records
from helpers.inference.core.responses import Response
from helpers.inference.core.study import number_people
from helpers.tables.columns import Column
from helpers.tables.rows import codes

from .rules import ResponseRule, locked
from .sequences import rewards
from .sequences.arms import Arms
from .sequences.histories import HISTORY, RESTART, Histories
from .sequences.questions import Questions
from .stepping import State, Stepper, as_input, full_shape
from .tasks import Task, scheduled_options

# With more people and sets of parameters than this side by side, walking is quicker than solving.
MOST_TO_SOLVE = 200


@dataclass(frozen=True, eq=False)
class Learner:
    """Calling it predicts each trial's response, from the trials that people really had.

    Attributes:
        stepper: How its state begins and changes.
        respond: Gives what the response needs, from the state.
        columns: The columns that the rules read.
        histories: Says which earlier trials each one learns from.
        response: How the learner responds.
        task: What follows from a response, if anything does.
        linear: Its states could be solved for when it was tried out, so that is worth trying.
    """

    stepper: Stepper
    respond: ResponseRule
    columns: tuple[Column, ...]
    histories: Histories
    response: Response
    task: Task | None
    linear: bool = False

    @property
    def rewarded(self) -> bool:
        """It learns from our own column of rewards, and not from one that its author declared."""
        return rewards.REWARD in self.columns

    # The table of trials

    def arrange(self, trials: pd.DataFrame) -> pd.DataFrame:
        trials = self.histories.in_order(trials)
        return rewards.decoded(trials) if self.rewarded else trials

    def question(self, trials: pd.DataFrame, person: np.ndarray, _: list[str]) -> None:
        # A session that a parameter varies by still raises its question, so we list our own.
        used = {c.name for c in (*self.columns, *self.histories.columns, *self.response.columns)}
        trials = trials.loc[:, ~trials.columns.duplicated()]
        unused = [header for header in trials if header not in (*used, "participant")]
        choice = self.response.choice.name if self.response.choice else None
        read = [column.name for column in self.columns if column.name in trials]
        questions = Questions(self.histories, trials, person, read, unused, choice)
        if isinstance(self.response, Arms):
            kinds = {name: codes(trials[name]) for name in ("cue", "restart_by") if name in trials}
            self.response.ask(
                trials, person, kinds | {s.header: s.kind for s in questions.sortings}
            )
        questions.ask()
        if self.rewarded:
            rewards.ask(trials, person, questions.choice if choice else None)

    def encode(self, trials: pd.DataFrame, person: np.ndarray) -> Arrays:
        if self.rewarded:
            rewards.check_decoded(trials)
        columns = [c for c in (*self.columns, *self.response.columns) if c.name in trials]
        answered = np.all([pd.notna(trials[name].array) for name in self.response.names], axis=0)
        arrays = as_arrays(trials, columns)
        for column in self.columns:  # a NaN would stay in the state for good
            if column.gaps and column.name in arrays and column.kind != "label":
                arrays[column.name] = np.nan_to_num(arrays[column.name])
        for column in self.response.columns:  # a time with no choice is no response
            if column.response and column.kind != "label":
                arrays[column.name] = np.where(answered, arrays[column.name], np.nan)
        return arrays | {ANSWERED: answered, HISTORY: self.histories.numbered(trials, person)}

    # Along the trials that people really had

    def __call__(self, **inputs: Any) -> State:
        given = self.given(inputs)
        return self.respond.checked(given | self._states(given), depth=3)

    def latent(self, **inputs: Any) -> State:
        """The state before each trial, the response rule's answer, and the update's extras."""
        given = self.given(inputs)
        states = self._states(given)
        answer, _ = self.respond.run(given | states, depth=3)
        return {**states, **answer, **self.stepper.reports(given, states)}

    def given(self, inputs: State) -> Arrays:
        """All that the rules ask for besides the state, as (..., sets, people, trials)."""
        actions = self.response.actions(dict(inputs))
        names = {*self.stepper.needs, *self.respond.function.names} - set(self.stepper.depths)
        given = {name: np.expand_dims(actions[name], -3) for name in names & set(actions)}
        if "options" in names and "options" not in inputs:
            given["options"] = np.array(len(actions["chosen"]))
        others = (names | {HISTORY}) - set(given)
        given |= {name: np.array(inputs[name], copy=None, ndmin=3) for name in others}
        return given | {RESTART: _beginnings(given[HISTORY])}

    def _states(self, given: Arrays) -> Arrays:
        history = given[HISTORY][0]
        if (history[:, 1:] >= history[:, :-1]).all():
            return self._states_in_turn(given)
        # Interleaved problems do not touch each other, so we can take one after another.
        order = history.argsort(kind="stable")
        given = _reordered(given, order)
        states = self._states_in_turn(given | {RESTART: _beginnings(given[HISTORY])})
        return _reordered(states, order.argsort())

    def _states_in_turn(self, given: Arrays) -> Arrays:
        few = math.prod(full_shape(given)[:-1]) <= MOST_TO_SOLVE
        solved = self.stepper.solve(given) if self.linear and few else None
        return solved or self.stepper.walk(given)

    # Along trials that it makes for itself

    def sample(
        self, design: pd.DataFrame, values: Arrays, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Let it do a task by itself, and learn from its own responses."""
        response = self._response_in(design)
        rows = values | {LUCK: rng.random(len(design))}
        if self.task:
            design, schedule = self.task.schedule(design, response.options.labels, rng)
            rows |= schedule
        outcomes = [column.name for column in self.task.outcomes] if self.task else []
        made = {name: np.empty(len(design)) for name in (*response.names, *outcomes)}
        offered = [c for c in (*self.columns, *response.columns) if c.name in design]
        person, _ = number_people(design, ["participant"])
        rows |= as_arrays(design, [column for column in offered if column.name not in made])
        rows[PERSON] = person

        records = Records(history := self.histories.numbered(design, person))
        for group, _ in records.alike(sizes_per_doubling=1):  # each history is played on its own
            cells, real = records.lay_out(group, records.lengths[group].max())
            given = {name: array[..., cells] for name, array in rows.items()}
            given.setdefault("options", np.array(response.options.count))
            given[RESTART] = _beginnings(history[cells])
            for name, array in self._play(given, response, list(made), rng).items():
                made[name][cells[real]] = array[real]
        return response.write(design, made).assign(**{name: made[name] for name in outcomes})

    def _response_in(self, design: pd.DataFrame) -> Response:
        """Its options go by the labels of any real choices, or else by the design's, or A and B."""
        choice, count = self.response.choice, self.response.options.count
        named = scheduled_options(design)
        if choice and choice.name not in design and count == len(named):
            design = pd.DataFrame({choice.name: named})
        return self.response.settled(design)

    def _play(
        self, given: Arrays, response: Response, names: list[str], rng: np.random.Generator
    ) -> Arrays:
        played = {name: np.empty(given[RESTART].shape) for name in names}

        def act(now: dict[str, Any], trial: int) -> np.ndarray:
            drawn = response.draw(self.respond.checked(now, depth=1), now, rng)
            now |= {n: as_input(n, array) for n, array in response.actions(drawn).items()}
            outcome = self.task.play(now, rng) if self.task else {}
            now |= {name: locked(np.asarray(value, float)) for name, value in outcome.items()}
            # A response that came too late earns nothing, and teaches nothing.
            missed = np.isnan(drawn[response.names[0]])
            for name, array in played.items():
                array[:, trial] = np.where(missed, np.nan, (now | drawn)[name])
            return missed

        self.stepper.walk(given, act)
        return played


def _beginnings(history: np.ndarray) -> np.ndarray:
    return np.diff(history, prepend=-1) != 0


def _reordered(arrays: Arrays, order: np.ndarray) -> Arrays:
    """Each person's trials in an `order` of their own. What is the same on all of them stays."""
    people = np.arange(len(order))[:, None]
    return {
        name: array[..., people, order] if array.shape[-2:] == order.shape else array
        for name, array in arrays.items()
    }
