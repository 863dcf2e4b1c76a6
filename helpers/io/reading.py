"""Read a lab's files as one table of trials for a model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.inference.core.model import Model, require_model
from helpers.tables.audit import Audit
from helpers.tables.cells import as_text
from helpers.tables.headers import check_defaults, empty_ids, find_header, match_headers, plain
from helpers.tables.record import Record, checksum
from helpers.tables.validation import PER_SECOND, log, with_index_columns

from . import names, psychopy
from .files import Paths, as_paths, find_files
from .labels import OF_ANY_MODEL, Labels
from .owners import Owners
from .selection import Selection, as_texts
from .sheets import NotTrialsError, Sheet, numbers_if_plain, read_sheet


def read_trials(
    paths: Paths | pd.DataFrame,
    model: Model,
    *,
    columns: Mapping[str, str] | None = None,
    constants: Mapping[str, Any] | None = None,
    where: str | Iterable[str] | Mapping[str, Any] | None = None,
    missing: Any = None,
    one: object = None,
    time_unit: str = "s",
) -> pd.DataFrame:
    """Read and check trials, ready for `fit`. Whatever is left out is reported on standard error.

    Args:
        paths: Text tables, JSON or Excel files, folders of them, or patterns such as
            `"study/*.csv"`. A DataFrame works too.
        model: The model, which says what columns to expect.
        columns: `{ours: theirs}` for headers that differ by more than case and spacing.
            `participant` and `session` may also come from `"file"`, `"file:2"` (the second part of
            its name), `"folder"`, or several things joined, such as `"group+ID"`.
        constants: `{column: value}` for a column that the files lack.
        where: Which rows are trials, such as `"phase=test"` or `["phase!=practice", "RT>200"]`, in
            the files' own headers and units. A cut on response times is allowed for in the fit.
        missing: One or more codes for a missed response, such as `-1`. A condition on any column,
            such as `"timed_out=1"`, works too.
        one: The label that means 1, if choices are not coded 0 and 1.
        time_unit: `"ms"` if response times and durations are in milliseconds.

    Raises:
        InputError: Something is ambiguous or impossible. It names the file, row and remedy.
    """
    reader = Reader(
        model, columns or {}, constants or {}, as_texts(where), as_texts(missing), one, time_unit
    )
    trials = reader.read(paths)
    for note in reader.notes:
        log.warning(note)
    return trials


@dataclass
class Reader:
    """`read_trials`, keeping a record: the `files` that held trials, and `notes` on the rest.

    Until the end, rows are indexed by the number of their file and their row in it.
    """

    model: Model
    renames: Mapping[str, str]
    constants: Mapping[str, Any]
    where: list[str]
    missing: list[str]
    one: object = None
    time_unit: str = "s"
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _skipped: Counter[str] = field(default_factory=Counter)
    _reasons: dict[int, str] = field(default_factory=dict)
    _their_names: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_model(self.model)
        if self.time_unit not in PER_SECOND:
            raise InputError(f"The time unit must be s or ms, not {self.time_unit!r}.")
        self._declared = [column.name for column in self.model.columns]
        known = ["participant", *self._declared]
        for name in [*self.constants, *self.renames]:
            if name not in (*OF_ANY_MODEL, *known):
                raise InputError(
                    f"{self.model.name} has no column {name!r}. It has {', '.join(known)}."
                )
        self._selection = Selection(
            self.model, self.where, self.missing, self.renames, PER_SECOND[self.time_unit]
        )
        self._labels = Labels(self.model.columns, self.renames)
        self._validator = self.model.validator(
            one=None if self.one is None else as_text(self.one),
            time_unit=self.time_unit,
            their_names=self._their_names,
            notes=self.notes,
        )

    def read(self, paths: Paths | pd.DataFrame) -> pd.DataFrame:
        given = []
        if isinstance(paths, pd.DataFrame):
            table = self._prepared(with_index_columns(paths))
            self._selection.check(len(table))
            trials = self._validator.clean(self._labels.add_to(table))
            trials.attrs = {}  # any record is of an earlier reading
            trials = self._audited(trials)
        else:
            given = as_paths(paths)
            trials = self._read_files(given)
        self.notes += self._selection.finish(trials)
        trials = self.model.arrange(trials) if self.model.arrange else trials
        self._record(given, trials).attach(trials)
        return trials

    def _read_files(self, paths: list[Path]) -> pd.DataFrame:
        wanted = ["participant", *self._declared, *self.renames.values(), *psychopy.MARKERS]
        self.files, passed = find_files(paths, wanted)
        self._labels.files, sheets = self.files, {}
        for number, path in enumerate(self.files):
            try:
                sheets[number] = read_sheet(path, wanted)
            except NotTrialsError as error:
                if len(self.files) == 1:
                    raise
                self._reasons[number] = str(error)
        table = self._stack(sheets)
        used = table.index.unique(0)
        self._validator.locate = self._locate
        self._validator.commas_likely = all(sheets[number].semicolons for number in used)
        labelled = self._labels.add_to(table)
        self._note_assumptions(table)
        trials = self._validator.clean(labelled)
        if len(used) > 1:
            owners = Owners(trials, self.model.columns, self.files)
            owners.check()
            names.check_sessions(self._labels.from_names)
            if spread := len(owners.spread):
                self.notes.append(
                    f"People with trials in several files, read in order of name: {spread:,}."
                )
        trials = self._audited(trials)
        self._note_omissions(trials)
        self.notes += passed
        self.files = [self.files[number] for number in trials.index.unique(0)]
        for name in trials.columns.difference(["participant", *self._declared], sort=False):
            trials[name] = numbers_if_plain(trials[name])
        return trials.reset_index(drop=True)

    def _audited(self, trials: pd.DataFrame) -> pd.DataFrame:
        """The clean trials without any screens, which would otherwise count as missed."""
        audit = Audit(self._validator, trials, self._selection.headers)
        rows, notes = audit.mixtures.silent_screens(drop=not self._validator.several_rows)
        self.notes += notes
        if rows is not None:
            trials = self._validator.without(trials, rows)
            audit = Audit(self._validator, trials, self._selection.headers)
        audit.on_reading()
        if self.files:
            audit.check_twins()
        return trials

    def _locate(self, label: tuple[int, int]) -> str:
        return f"{self.files[label[0]]}, row {label[1]}"

    def _stack(self, sheets: dict[int, Sheet]) -> pd.DataFrame:
        """All trials under our names. Files with the same headers are handled together."""
        layouts: dict[tuple[str, ...], list[int]] = {}
        for number, sheet in sheets.items():
            if len(sheet.rows) and (len(self.files) == 1 or self._is_relevant(sheet.header)):
                layouts.setdefault(sheet.header, []).append(number)
        self._check_halves({header: self.files[own[0]] for header, own in layouts.items()})
        tables = []
        spellings: dict[str, str] = {}
        for header, numbers in layouts.items():
            alike = [sheets[number] for number in numbers]
            rows = [sheet.rows for sheet in alike]
            places = [np.repeat(numbers, list(map(len, rows))), np.concatenate(rows)]
            index = pd.MultiIndex([range(own.max() + 1) for own in places], places)
            cells = np.concatenate([sheet.cells for sheet in alike])
            table = pd.DataFrame(cells, index, header, dtype=object)
            for sheet in alike:
                self._skipped.update(sheet.skipped)
            self._selection.commas_likely = all(sheet.semicolons for sheet in alike)
            if not (table := self._prepared(table)).empty:
                table.columns = [spellings.setdefault(plain(name), name) for name in table.columns]
                tables.append(table.loc[:, ~table.columns.duplicated()])
        if layouts:
            self._selection.check(len(tables))
        if not tables:
            raise self._no_trials(sheets)
        self._share_defaults(tables)
        return pd.concat(tables).sort_index() if len(tables) > 1 else tables[0]

    def _share_defaults(self, tables: list[pd.DataFrame]) -> None:
        """Where only some files have a column, the others take its default."""
        for column in self.model.columns:
            lacking = [table for table in tables if column.name not in table]
            if column.default is None or len(lacking) == len(tables):
                continue
            for table in lacking:
                with _about(self.files[table.index[0][0]]):
                    check_defaults(
                        table.drop(columns=self._declared, errors="ignore"), [column], {}
                    )
                table[column.name] = column.default

    def _no_trials(self, sheets: dict[int, Sheet]) -> InputError:
        first = next((sheet for sheet in sheets.values() if len(sheet.rows)), None)
        if first and not self._is_relevant(first.header):
            with _about(first.path):
                self._under_our_names(pd.DataFrame(columns=first.header))  # says why
        where = self.files[0] if len(self.files) == 1 else "these files"
        return InputError(next(iter(self._reasons.values()), f"There are no trials in {where}."))

    def _is_relevant(self, header: tuple[str, ...]) -> bool:
        """A folder may hold other tables, such as a list of participants or earlier estimates."""
        theirs = (self.renames.get(name, name) for name in self._declared if name != "trial")
        shared = set(map(plain, theirs)) & set(map(plain, header))
        return bool(shared or psychopy.task_for(self.model, header))

    def _check_halves(self, layouts: dict[tuple[str, ...], Path]) -> None:
        """Say so if each kind of file has only some of the columns, but together they have all."""
        needed = {plain(self.renames.get(c.name, c.name)) for c in self.model.columns if c.required}
        held = [set(map(plain, header)) for header in layouts]
        incomplete = [own for own in held if not needed <= own]
        if len(held) == len(incomplete) == 2 and needed <= held[0] | held[1]:
            (a, first), (b, second) = layouts.items()
            shared = [name for name in a if name in b]
            raise InputError(
                f"{first} and {second} each have only some of the columns. Join them into one "
                f"table, and fit that: pd.read_csv({str(first)!r}).merge("
                f"pd.read_csv({str(second)!r}), on={shared}, how='outer')"
            )

    def _prepared(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows that are trials, under our names, with the missed responses emptied."""
        first = self.files[table.index[0][0]] if self.files else None
        with _about(first):
            table = self._selection.select(table, self.files)
        renamed = any(name in self.renames for name in self._declared)
        if (task := psychopy.task_for(self.model, table.columns)) and not renamed:
            table, skipped = psychopy.extract(table, task, self._locate if first else str)
            self._skipped.update(skipped)
        if table.empty:
            return table
        with _about(first, among_many=len(self.files) > 1):
            return self._selection.empty_missed(self._under_our_names(table))

    def _under_our_names(self, table: pd.DataFrame) -> pd.DataFrame:
        empty = empty_ids(table)
        if find_header(empty, asked := self.renames.get("participant")):
            raise InputError(f"The column {asked!r} is empty, so it cannot say who is who.")
        table = table.drop(columns=empty)
        joined = self._labels.recipes(table.columns)
        renames = {ours: theirs for ours, theirs in self.renames.items() if ours not in joined}
        settled = list(self.constants)
        if "participant" in joined and "participant" not in joined["participant"].split("+"):
            settled.append("participant")
        found = match_headers(table.columns, self.model.columns, renames, settled)
        self._their_names.update(found)
        ours = {plain(name) for name in [*found, *self.constants]}
        # A column such as the session may serve the model and `by` as well, so it stays.
        stay = {"session", *(c.name for c in self.model.columns if c.optional and not c.response)}
        used = [theirs for name, theirs in found.items() if name not in stay]
        others = [name not in used and plain(name) not in ours for name in table.columns]
        for name in self.constants:
            note = f"The column {name} was replaced by the constant."
            if plain(name) in map(plain, table.columns) and note not in self.notes:
                self.notes.append(note)
        renamed = table[list(found.values())].set_axis(list(found), axis=1)
        return pd.concat([renamed.assign(**self.constants), table.loc[:, others]], axis=1)

    def _note_assumptions(self, table: pd.DataFrame) -> None:
        unused = [name for name in table.columns if name not in ("participant", *self._declared)]
        if "participant" in table and self._labels.from_names:
            self.notes.append("Where a file names no participant, its own name was used.")
        assumed = [
            f"{column.name} = {as_text(column.default)}"
            for column in self.model.columns
            if column.default is not None and column.name not in table
        ]
        if "participant" not in table and self.renames.get("participant", "file") == "file":
            assumed.append("one person a file")
        if assumed and unused:
            self.notes.append(
                f"Assumed: {', '.join(assumed)}. Other columns: {', '.join(unused)[:200]}."
            )

    def _note_omissions(self, trials: pd.DataFrame) -> None:
        if reasons := [f"{count:,} {why}" for why, count in self._skipped.items() if count > 0]:
            self.notes.append(f"Rows left out: {', '.join(reasons)}.")
        for number in np.setdiff1d(np.arange(len(self.files)), trials.index.unique(0)):
            plainly = f"{self.files[number]} has no trials for {self.model.name}."
            self.notes.append(f"Skipped: {self._reasons.get(number, plainly)}")

    def _record(self, paths: list[Path], trials: pd.DataFrame) -> Record:
        options = {
            "columns": dict(self.renames),
            "constants": dict(self.constants),
            "where": self.where,
            "missing": self.missing,
            "one": as_text(self.one),
            "time_unit": "" if self.time_unit == "s" else self.time_unit,
        }
        return Record(
            paths=list(map(str, paths)),
            options={name: value for name, value in options.items() if value},
            files=list(map(str, self.files)),
            notes=self.notes,
            chosen_by=self._selection.headers,
            apart=[str(h) for h in trials if plain(h) in map(plain, psychopy.APART)],
            rows=len(trials),
            checksum=checksum(trials, self.model.columns),
        )


@contextmanager
def _about(path: Path | None, among_many: bool = False) -> Iterator[None]:
    """Name the file in any refusal."""
    try:
        yield
    except InputError as error:
        if path is None:
            raise
        advice = f" If this file does not belong, use {names.without(path)}."
        raise InputError(f"{path}: {error}{advice if among_many else ''}") from None
