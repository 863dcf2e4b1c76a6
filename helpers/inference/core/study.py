"""A table of trials, checked and packed into rectangular batches of people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.tables import times
from helpers.tables.columns import UNSCORED
from helpers.tables.copies import copied_rows
from helpers.tables.headers import find_header
from helpers.tables.mixtures import Mixtures
from helpers.tables.questions import ALL, Question
from helpers.tables.record import Record
from helpers.tables.remedies import constant_option
from helpers.tables.rows import codes, combined, previous, row_hashes, steps
from helpers.tables.validation import PER_SECOND, log

from .arguments import as_list
from .calling import ANSWERED, HISTORY, SCORED, Arrays
from .model import Model, require_model
from .records import Records

# Trials in one piece of work, for a one-line model: a tenth of a second or so.
BATCH_TRIALS = 120_000


@dataclass(frozen=True)
class Batch:
    """Some `people`, their `data` shaped (people, trials), and which `trial` is in each cell."""

    people: np.ndarray
    trial: np.ndarray
    data: Arrays


class Study:
    """Clean `trials`, the `people` in them, and the model's `arrays` with one entry a trial.

    `response` is the model's, with its options labelled as in these trials. With `by`, each
    of a participant's sessions or conditions counts as a person of its own. Conditions that take
    turns still have one `learner`, so each one's fit also learns from the others' trials.

    `missed` marks every trial that has no score, and `unscored` those of them that were answered.
    """

    def __init__(self, model: Model, trials: pd.DataFrame, by: str | Sequence[str] = ()) -> None:
        require_model(model)
        self.model, self.validator = model, model.validator()
        self.trials = self.validator.clean(trials)
        self.record, self.notes = Record.of(self.trials), self.validator.notes
        self.accepted: list[str] = self.record.options.get("accept", [])
        self.remarks: list[str] = []
        for note in self.notes:
            log.warning(note)
        keys = ["participant", *as_list(by)]
        keys = list(dict.fromkeys(self.header(key) for key in keys))
        self.row_owner, self.people = number_people(self.trials, keys)
        self.learner = self._learners(keys[1:]) if UNSCORED in model.columns else self.row_owner

        self.response = model.response.settled(self.trials)
        arrays, self.row, missed = model.arrays(self.trials, self.learner)
        self.unscored = np.zeros_like(missed)
        if UNSCORED in model.columns and UNSCORED.name in self.trials:
            self.unscored = ~missed & (self.trials[UNSCORED.name].to_numpy()[self.row] == 1)
        self.owner, self.missed = self.row_owner[self.row], missed | self.unscored
        self.arrays = self.response.encode(arrays, self.owner)
        self.n_trials = self._count(np.where(self.missed, 0, self.response.size(self.arrays)))
        self.n_missed = self._count(missed)
        self.defaults = model.held_values(self.trials, self.row_owner)

    def _learners(self, by: list[str]) -> np.ndarray:
        """A number for each participant, in each of their sessions that follow one another."""
        learner = self.validator.person
        for key in by:
            part = combined(learner, codes(self.trials[key]))
            stretches = np.count_nonzero(steps(part, previous(learner))) + learner.max() + 1
            learner = part if stretches == part.max() + 1 else learner
        return learner

    @property
    def unused(self) -> list[str]:
        """The headers that the model, `vary` and `by` all leave alone."""
        used = [*self.people, *(column.name for column in self.model.columns)]
        return list(self.trials.columns.drop_duplicates(keep=False).drop(used, errors="ignore"))

    @property
    def settled(self) -> list[str]:
        """The columns that the user fits by, or has chosen rows by."""
        return [*self.people.columns[1:], *self.record.chosen_by]

    @property
    def assumed(self) -> list[str]:
        """The columns that took their defaults, on reading or here, and still hold them."""
        names = [*self.record.assumed, *self.validator.assumed]
        columns = (column for column in self.model.columns if column.name in names)
        return [c.name for c in columns if (self.trials[c.name] == c.default).all()]

    def questions(self) -> Iterator[Question]:
        """What no fit can see: whether every row is a real trial, of one person, counted once."""
        validator, trials, columns = self.validator, self.trials, self.model.columns
        responses = [column for column in columns if column.response and column.name in trials]
        person, answered = validator.person, validator.answered
        if UNSCORED.name in trials and UNSCORED in columns:
            answered = answered & (trials[UNSCORED.name] != 1).to_numpy()
        if validator.several_rows:  # a trial's rows come together, and share their responses
            changes = np.diff(row_hashes(trials, [column.name for column in responses])) != 0
            first = np.r_[True, changes | (np.diff(person) != 0)]
            trials, person, answered = trials[first], person[first], answered[first]

        yield from starmap(Question, self.record.questions.items())
        yield from validator.questions
        mixtures = Mixtures(trials, columns, person, answered, self.settled)
        yield from mixtures.questions(self.record)
        unit = PER_SECOND[self.record.options.get("time_unit", "s")]
        for name in (column.name for column in responses if column.seconds):
            rows = np.flatnonzero(answered & trials[name].notna())
            seconds = trials[name].to_numpy()[rows]
            for pile in times.piles(seconds, person[rows]):
                about = times.about_pile(seconds[pile] * unit, seconds * unit, name)
                yield mixtures.as_screens(rows[pile]) or about
            yield from times.far_out(seconds, person[rows], name, unit)
        if "copies" not in self.record.questions:  # which would name the file as well
            yield from copied_rows(trials, columns, person)
        if self.model.question:
            yield from self.model.question(self.trials, self.learner, self.unused) or ()

    def check_order(self) -> None:
        """Even to score a learner's trials one by one, they must follow their own count."""
        if self.model.question and "trial" in self.trials and not {ALL, "order"} & {*self.accepted}:
            read = self.trials.drop(columns=self.unused)
            for question in self.model.question(read, self.learner, []) or ():
                if question.name == "order":
                    otherwise = constant_option("sort_by", "rows")
                    raise InputError(f"{question.text} If they are in order, use {otherwise}.")

    def header(self, name: str) -> str:
        """The column of the trials that a user means by `name`."""
        return header_for(self.trials, name)

    def _count(self, amounts: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner, amounts, len(self.people)).astype(int)

    def batches(self, wanted: np.ndarray, scored: np.ndarray | None = None) -> Iterator[Batch]:
        """The `wanted` people. `scored` picks the trials that count: by default, answered ones."""
        scored = ~self.missed if scored is None else scored
        sequential = self.model.sequential
        # A state moves on through trials that are not scored, though a learner's skips missed ones.
        every, owner = self._trials_of_each()
        kept = np.flatnonzero(
            (scored | self.arrays.get(ANSWERED, sequential))[every] & wanted[owner]
        )
        if HISTORY in self.arrays:  # interleaved problems are learnt apart, so one after another
            kept = kept[self.arrays[HISTORY][every[kept]].argsort(kind="stable")]
        records = Records(owner[kept], len(self.people))
        # Every batch costs a loop over trials, so a few misses should not part people.
        whole = Records(owner[wanted[owner]]) if sequential else records
        for group, width in whole.alike(sizes_per_doubling=8):
            pieces = np.ceil(group.size * width * self.model.cost / BATCH_TRIALS)
            for people in np.array_split(group, min(int(pieces), group.size)):
                cells, real = records.lay_out(people, width)
                trial = every[kept[cells]]
                data = {name: array[trial] for name, array in self.arrays.items()}
                data[SCORED] = (
                    real & scored[trial] & (self.owner[trial] == people[:, None])
                ).astype(float)
                yield Batch(people, trial, data | self.response.prepare(data))

    def _trials_of_each(self) -> tuple[np.ndarray, np.ndarray]:
        """The trials that each person's fit steps through, and that person."""
        if self.learner.max() == self.row_owner.max():
            return np.arange(len(self.owner)), self.owner
        trials = pd.DataFrame({"history": self.arrays[HISTORY], "owner": self.owner})
        pairs = trials[["history"]].reset_index().merge(trials.drop_duplicates())
        return pairs["index"].to_numpy(), pairs["owner"].to_numpy()

    def as_given(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Clean trials, real or simulated, with the choices spelt as the user spelt them."""
        if (column := self.response.choice) is None or column.name not in trials:
            return trials
        cells = trials[column.name]
        spelt = {value: self._spellings.get(value, value) for value in cells.dropna().unique()}
        return trials.assign(**{column.name: cells.map(spelt)}) if self._spellings else trials

    @cached_property
    def _spellings(self) -> dict[Any, Any]:
        """What the user first wrote for each choice."""
        column, given = self.response.choice, self.validator.as_given
        if column is None or column.name not in given:
            return {}
        typed = given[column.name].dropna().drop_duplicates()
        return dict(zip(self.model.validator().read(typed, column)[::-1], typed[::-1], strict=True))


def header_for(trials: pd.DataFrame, name: str) -> Any:
    if (header := find_header(trials.columns, name)) is None:
        known = ", ".join(map(str, trials.columns))
        raise InputError(f"There is no column {name!r}. The trials have {known}.")
    return header


def number_people(trials: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """Each row's owner, numbered in order of appearance, and one row of `keys` for each."""
    owner = trials.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(owner), prepend=-1))
    return owner, pd.DataFrame({key: trials[key].array[firsts] for key in keys}, copy=False)
