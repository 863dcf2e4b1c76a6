"""Turn a table into clean trials, or say exactly why not. Files and DataFrames both pass here."""

import logging
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError

from . import late
from .cells import CellError, CellReader, as_text
from .columns import UNSCORED, Column, Rule
from .headers import empty_ids, match_headers, plain
from .identity import may_be_ids, no_one, spelt_twice
from .questions import Question, ask
from .rows import codes_and_texts

log = logging.getLogger("helpers")

MAX_ROWS, MAX_COLUMNS = 20_000_000, 4_000
PER_SECOND = {"s": 1, "ms": 1000}


def check_size(rows: int, columns: int = 0) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"There are more than {MAX_COLUMNS:,} columns. Save only those you need.")
    if rows > MAX_ROWS:
        raise InputError(f"There are more than {MAX_ROWS:,} rows. Fit the study in parts.")


def answered(trials: pd.DataFrame, responses: Sequence[str]) -> np.ndarray:
    """The rows in which every response is filled in."""
    return trials[list(responses)].notna().all(axis=1).to_numpy(copy=True)


def with_index_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Named index levels as columns too, so that `set_index` cannot hide one from a model."""
    names = [name for name in table.index.names if isinstance(name, str)]
    levels = {name: table.index.get_level_values(name) for name in names if name not in table}
    return table.assign(**levels).rename_axis([None] * table.index.nlevels)


@dataclass
class Validator:
    """Checks tables against declared columns.

    `locate` describes a row from its index label. `notes` collects what was interpreted or left
    out, `problems` the first thing wrong with each column, `questions` what is in doubt, and
    `assumed` the columns that took their defaults. With `keep_order`, rows that offer nothing stay
    in place as missed trials. With `several_rows`, a trial may take more than one row. Afterwards,
    `person` numbers the owner of each row, in order of appearance, `answered` marks those with
    every response, and `as_given` has their cells.
    """

    columns: Sequence[Column]
    rules: Sequence[Rule] = ()
    keep_order: bool = False
    several_rows: bool = False
    one: Sequence[str] = ()
    commas_likely: bool = False
    time_unit: str = "s"
    locate: Callable[..., str] = "The row with index {}".format
    their_names: dict[str, Hashable] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problems: dict[str, Question] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    person: np.ndarray = field(init=False, repr=False)
    answered: np.ndarray = field(init=False, repr=False)
    as_given: pd.DataFrame = field(init=False, repr=False)

    def clean(self, table: pd.DataFrame) -> pd.DataFrame:
        """A copy with our column names and values, and `participant` first, as text."""
        trials = self.examine(table)
        ask(self.problems.values())
        return trials

    def refuse(self, column: str, problem: str) -> None:
        self.problems.setdefault(column, Question("", problem))

    def examine(self, table: pd.DataFrame) -> pd.DataFrame:
        """`clean`, as far as the `problems` allow. A check waits if it needs a column with one."""
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                f"Trials must be a pandas DataFrame, not {type(table).__name__}. "
                "To load files, use read_trials(path, model)."
            )
        check_size(len(table))
        table = with_index_columns(table)
        ignored = empty_ids(table, besides="participant")
        headers = [header for header in table.columns if header not in ignored]
        found = match_headers(headers, self.columns, refuse=self.refuse)
        table = table.loc[:, ~table.columns.duplicated()] if table.columns.has_duplicates else table
        renames = {theirs: ours for ours, theirs in found.items() if theirs != ours}
        self.as_given = table.rename(columns=renames) if renames else table.copy(deep=False)
        trials = self.as_given.copy(deep=False)
        trials.attrs = {}  # for now, since pandas copies them whenever a column is looked at
        present = [column for column in self.columns if column.name in found]
        if "participant" not in found and any(column.response for column in present):
            self.questions += may_be_ids(table, self.columns)
        for column in (column for column in present if column.name not in self.problems):
            try:
                trials[column.name] = self.read(trials[column.name], column)
            except InputError as error:
                self.refuse(column.name, str(error))
        present = [column for column in present if column.name not in self.problems]
        if (empty := self._empty_rows(trials, [c for c in present if c.required])).any():
            first = self.locate(trials.index[empty.argmax()])
            self.notes.append(
                f"Rows left out for holding no trial: {empty.sum():,}. First: {first}."
            )
            trials, self.as_given = trials[~empty], self.as_given[~empty]
        if trials.empty:
            ask([*self.problems.values(), Question("", "There are no trials in the table.")])

        self.answered = answered(trials, [c.name for c in present if c.response and not c.gaps])
        self._name_people(trials)
        is_known = not any(c.response and c.name in self.problems for c in self.columns)
        for column in self.columns:
            if column.name not in found and column.default is not None:
                trials[column.name] = column.default
                self.assumed.append(column.name)
            elif is_known and column in present and not (column.response or column.gaps):
                blank = pd.isna(trials[column.name].values) & self.answered
                if blank.any() and column.name not in late.pending(trials):
                    problem = "is empty or NA, on a trial that was answered. Fill it in"
                    problem += late.advice(trials, self.columns, column.name)
                    self._refuse_rows(trials, blank, column.name, problem)
        # A trial that is only learnt from may well have been set aside for breaking a rule.
        scored = trials[UNSCORED.name].to_numpy() != 1 if UNSCORED in present else True
        for rule in self.rules:
            if any(column.optional and column.name in self.problems for column in self.columns):
                break  # a rule would take it to be absent
            faulty = [name for name in self.problems if name in trials]
            with suppress(Exception) if self.problems else nullcontext():  # it may need one of them
                if np.any(broken := rule.broken(trials.drop(columns=faulty) if faulty else trials)):
                    say = rule.message
                    problem = say(trials, broken, self.time_unit) if callable(say) else say
                    self._refuse_rows(trials, broken & scored, rule.column, problem)
        trials.attrs = table.attrs
        return trials

    def read(self, cells: pd.Series, column: Column) -> Any:
        """The meaning of one column's cells: an array of numbers, or of text if they are labels."""
        reader = CellReader(column, self.one, self.commas_likely, self.notes)
        if cells.dtype.kind in "iuf" and column.kind not in ("binary", "label"):
            codes, values = None, cells.to_numpy(float, na_value=np.nan)
        else:
            codes, texts = codes_and_texts(cells)
            values = np.array(texts, dtype=object)
        try:
            read = reader.read(values, codes)
        except CellError as error:
            row = error.index if codes is None else int((codes == error.index).argmax())
            raise InputError(
                f"{self.place(cells.index[row], column.name)}: "
                f"{as_text(values[error.index])[:60]!r} {error.problem}."
            ) from None
        if column.kind == "label":
            return pd.array(read, dtype="str").take(codes)
        if column.seconds:
            read = read / PER_SECOND[self.time_unit]
        return read if codes is None else read[codes]

    def _empty_rows(self, trials: pd.DataFrame, needed: list[Column]) -> np.ndarray:
        """The rows that hold no trial, since all the `needed` columns are blank."""
        empty = np.all([pd.isna(trials[c.name].values) for c in needed] or [[False]], axis=0)
        if empty.any() and (self.keep_order or all(column.response for column in needed)):
            # Here an empty row with a name or a trial number on it is a missed trial.
            if "participant" not in trials:
                return empty & trials.isna().all(axis=1).to_numpy()
            codes, ids = codes_and_texts(trials["participant"])
            return empty & no_one(ids)[codes]
        return empty

    def _name_people(self, trials: pd.DataFrame) -> None:
        """Number each row's `person`, and put their IDs in the first column, as text."""
        if "participant" not in trials:
            trials.insert(0, "participant", "1")
        codes, texts = codes_and_texts(trials.pop("participant"))
        merged, ids = pd.factorize(pd.array(texts, dtype="str"))  # 7 and "7" are one
        self.person = merged[codes]
        trials.insert(0, "participant", ids.take(self.person))
        ids = ids.tolist()
        unnamed = no_one(ids)[self.person]
        self._refuse_rows(trials, unnamed, "participant", "is empty or NA. Put the ID on every row")
        self.questions += spelt_twice(ids)

    def place(self, label: object, column: str) -> str:
        """Where a cell is, in the user's terms."""
        theirs = self.their_names.get(column, column)
        place = f"{self.locate(label)}, column {column}"
        return place if plain(theirs) == plain(column) else f"{place} ({theirs!r})"

    def _refuse_rows(
        self, trials: pd.DataFrame, bad: pd.Series | np.ndarray, column: str, problem: str
    ) -> None:
        if not np.count_nonzero(bad):
            return
        first, *others = np.flatnonzero(bad)
        cells = self.as_given if column in self.as_given else trials
        value = as_text(cells[column].iloc[first]) if column in cells else ""
        more = f" {len(others):,} more rows are like it." if others else ""
        place = self.place(trials.index[first], column)
        self.refuse(column, f"{place}: {repr(value) if value else 'the cell'} {problem}.{more}")
