"""One file as a header and a grid of cells, with nothing converted."""

import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.tables.cells import EMPTY, CellError, as_numbers, as_text, read_numbers
from helpers.tables.headers import ONE_ROW_A_TRIAL, may_name_people, plain
from helpers.tables.remedies import column_option
from helpers.tables.rows import codes_and_texts
from helpers.tables.validation import check_size

from .files import has_table_suffix, read_text
from .formats import READERS, WORKBOOKS, NotTrialsError, one_table, read_json, read_variables

HEADER_WITHIN = 100  # rows
JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
CODE = re.compile(r"0\d|\d{16}|.*_")  # such as 007, which would lose something as a number
TOTAL = re.compile(  # the `plain` label of a row that sums up a sheet, in five languages
    r"(grand)?totals?|sum|mean|average|median|sd|summe|gesamt(ergebnis)?|mittelwert|somme|moyenne"
    r"|suma|promedio|totaal|gemiddelde"
)

Sheet = tuple[pd.DataFrame, dict[str, int], bool]  # rows left out, by reason; if it had semicolons
Grid = tuple[np.ndarray, int, str]  # the header and cells, the rows above them, and any separator


def read_sheet(path: Path, needed: Sequence[str], likely: Sequence[str] = ()) -> Sheet:
    """Read a table that has some of the `needed` headers. `likely` ones help to find their row.

    If some are numbers and no row has any of the rest, columns go by number, from 1.
    Rows are numbered as a spreadsheet would number them.
    """
    grid, above, separator = _read_grid(path, wanted := [*needed, *likely])
    first = [text for text in map(as_text, grid[0]) if text]
    # A matrix has its numbers already. So has a table that pandas saved, though those run from 0.
    is_numbered = above < 0 or first == [str(number) for number in range(len(first))]
    if not (is_numbered or _header_row([first], wanted)[0]):
        grid, above = np.vstack([np.arange(1, grid.shape[1] + 1).astype(str), grid]), above - 1
    header, cells = list(map(as_text, grid[0])), grid[1:]
    if set(map(plain, header)).isdisjoint(map(plain, needed)):
        raise _not_trials(path, header, needed)
    rows = np.arange(len(cells)) + above + 2
    named, filled = np.flatnonzero(list(map(bool, header))), cells != ""
    # A cell too many means that a separator split a value, and everything after it has moved.
    if separator and (extra := filled[:, named[-1] + 1 :].any(axis=1)).any():
        raise _ragged(path, rows[extra.argmax()])
    # One header over several columns, as in PsychoPy's summary, would lose all but the first.
    for column in named[named + 1 < len(header)] + 1:
        is_used = not header[column] and plain(name := header[column - 1]) in map(plain, wanted)
        if is_used and filled[:, column].sum() > len(filled) / 2:
            raise InputError(
                f"{path}: column {column + 1}, after {name!r}, is filled but has no header, and "
                f"may hold more trials. {ONE_ROW_A_TRIAL}: from PsychoPy, use the trial-by-trial "
                "file, and not a loop's summary. If it holds something else, give it a header."
            )
    repeated = cells[:, named[-1]] == grid[0, named[-1]]
    repeated[repeated] = (cells[repeated, 1:] == grid[0, 1:]).all(axis=1)
    left_out = {"blank": ~filled.any(axis=1), "repeating the header": repeated}
    if len(named) > 2:
        left_out["holding only a remark"] = _remarks(cells, filled, may_name_people(header[0]))
    left_out["of totals"] = _totals(cells, ~np.any(list(left_out.values()), axis=0))
    kept = ~np.any(list(left_out.values()), axis=0)
    skipped = {"above the header": above, **{why: own.sum() for why, own in left_out.items()}}
    table = pd.DataFrame(cells[kept][:, named], rows[kept], [*filter(None, header)], dtype=object)
    return table, skipped, separator == ";"


def numbers_if_plain(cells: pd.Series, commas_likely: bool = False) -> Any:
    """A column that the model does not use: numbers if that loses nothing, and otherwise text."""
    codes, texts = codes_and_texts(cells)
    filled = np.array([text.casefold() not in EMPTY for text in texts])
    if filled.any() and not any(
        CODE.match(text) or text.isalpha() for text in compress(texts, filled)
    ):
        with suppress(CellError):
            numbers = read_numbers(texts, commas_likely)
            if np.isfinite(numbers[filled]).all():
                is_whole = filled.all() and all(text.lstrip("-").isdigit() for text in texts)
                return (numbers.astype(int) if is_whole else numbers + 0.0)[codes]  # −0 + 0 is 0
    return pd.array([text or None for text in texts], dtype="str").take(codes)


def _totals(cells: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The last `kept` rows, if each begins with a word like Total that is alone in its column."""
    labels = np.full(len(cells), "", dtype=object)
    for row in np.flatnonzero(kept)[:0:-1]:
        column = cells[:, (cells[row] != "").argmax()]
        if not TOTAL.fullmatch(plain(column[row])) or (column == column[row]).sum() > 1:
            break
        labels[row] = plain(column[row])
    return (labels != "") & (set(labels) != {"", "sd"})  # alone, SD may be initials


def _remarks(cells: np.ndarray, filled: np.ndarray, under_ids: bool) -> np.ndarray:
    """Rows with only a first cell, such as END OF FILE, whose words begin no fuller row."""
    lone = filled[:, 0] & ~filled[:, 1]
    lone[lone] = ~filled[lone, 1:].any(axis=1)
    if lone.any():
        usual = pd.unique(cells[filled[:, 0] & ~lone, 0])
        numbered = len(usual) > 0 and not np.isnan(as_numbers(usual[:20])).any()
        phrases = np.array([" " in as_text(cell) for cell in cells[lone, 0]])
        unlike = ~pd.Index(cells[lone, 0]).isin(usual) & np.isnan(as_numbers(cells[lone, 0]))
        footer = np.flatnonzero(lone) == np.flatnonzero(filled.any(axis=1))[-1]
        lone[lone] = unlike & (numbered | phrases | (footer & under_ids))
    return lone


def _header_row(rows: Sequence[Sequence[Any]], wanted: Sequence[str]) -> tuple[int, int]:
    """The most `wanted` names in any row, and the place of the first such row with most words."""
    scores, names = [], set(map(plain, wanted))
    for row in rows[:HEADER_WITHIN]:
        # Numbers cannot be names, and are most of what there is to look at.
        words = [cell for cell in row if isinstance(cell, str) and not cell[:1].isdigit() and cell]
        scores.append((len(names.intersection(map(plain, words))), len(words)))
        if scores[-1][0] > 2:  # no title has so many of our names
            break
    best = max(scores, default=(0, 0))
    return best[0], scores.index(best) if best[0] else 0


def _best(path: Path, tables: dict[str, Any], wanted: Sequence[str]) -> tuple[str, int]:
    """Which of some lists of rows has the best header, and how many rows lie above that.

    Of those with none, the first will do, if columns go by number.
    """
    headers = {name: _header_row(rows, wanted) for name, rows in tables.items() if rows}
    best = max(headers, key=lambda name: headers[name][0], default=None)
    if best is not None and (headers[best][0] or any(map(str.isdigit, wanted))):
        return best, headers[best][1]
    raise _not_trials(path, [] if best is None else tables[best][0], wanted)


def _not_trials(path: Path, first: Sequence[Any], needed: Sequence[str]) -> NotTrialsError:
    return NotTrialsError(
        f"{path} has none of the expected columns, such as {', '.join(needed[:2])}. Its first row "
        f"is: {', '.join(map(as_text, first))[:200]}. {ONE_ROW_A_TRIAL}. Name its columns with "
        f"--column OURS=THEIRS, or with no header by number, as in {column_option('choice', 2)}."
    )


def _read_grid(path: Path, wanted: Sequence[str]) -> Grid:
    if path.suffix.lower() in WORKBOOKS:
        return _from_workbook(path, read_variables(path), wanted)
    text = "" if path.suffix.lower() in READERS else read_text(path)
    if path.suffix.lower() not in READERS and not JSON.match(text):
        return _from_text(path, io.StringIO(text, newline=None).read(), wanted)
    table = one_table(path, read_json(path, text) if text else read_variables(path), wanted)
    cells = table.astype(object).fillna("").map(lambda c: as_text(c if np.isscalar(c) else str(c)))
    return np.vstack([table.columns.to_numpy(object), cells]), -1, ""  # the first record is row 1


def _from_workbook(path: Path, sheets: dict[str, list[Any]], wanted: Sequence[str]) -> Grid:
    best, above = _best(path, sheets, wanted)
    matches = {name: _header_row(rows, wanted)[0] for name, rows in sheets.items() if rows}
    # A sheet that lacks a column or two, such as the participant, still holds trials.
    enough = min(matches[best], max(2, matches[best] - 2))
    if len(rivals := [name for name in matches if matches[name] >= enough]) > 1:
        raise InputError(
            f"{path} has trials on several sheets: {', '.join(rivals)}. "
            "Save the ones that you want as files of their own."
        )
    return np.array(sheets[best][above:], dtype=object), above, ""


def _from_text(path: Path, text: str, wanted: Sequence[str]) -> Grid:
    lines = text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    try:
        splits = _splits(path, lines, wanted)
        mark, above = _best(path, splits, wanted)
        width, length = max(map(len, splits[mark][above:])), text.count("\n") - above
        check_size(length - 1, width)
        grid = pd.read_csv(
            io.StringIO(text.split("\n", above)[-1]),
            sep=mark,
            names=range(width + 1),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).to_numpy()
    except (csv.Error, pd.errors.ParserError) as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _ragged(path, above + int(line[1])) from None
        raise InputError(
            f"{path} is cut short, or has a quotation mark left open ({error})."
        ) from None
    if mark == " " and (short := (grid != "").sum(axis=1) % np.count_nonzero(grid[0])).any():
        raise _ragged(path, above + (short > 0).argmax() + 1)
    # A note may run over several lines, but not over lines that look like rows.
    for (row, _), cell in np.ndenumerate(grid) if length > len(grid) else ():
        if any(line.count(mark) >= np.count_nonzero(grid[0]) - 1 for line in cell.split("\n")[1:]):
            raise InputError(
                f"{path}, row {above + row + 1}: a quotation mark opens here and swallows the rows "
                "after it. Remove it."
            )
    return grid, above, mark


def _splits(path: Path, lines: list[str], wanted: Sequence[str]) -> dict[str, list[list[str]]]:
    """The lines as each possible separator would divide them."""
    splits = {}
    for mark in [mark for mark in "\t;|, " if mark in "".join(lines)] or [","]:
        rows = [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines]
        matches, above = _header_row(rows, wanted)
        widths = np.array([len(row) for row in rows[above:] if row])
        # Prose and programs have spaces, commas and our words too, but not in columns.
        in_columns = matches > 1 and len(widths) > 1 and np.mean(abs(widths - widths[0]) <= 1) > 0.8
        if len(widths) and (in_columns or not matches or (mark != " " and has_table_suffix(path))):
            splits[mark] = rows
    return splits


def _ragged(path: Path, row: int) -> InputError:
    return InputError(
        f"{path}, row {row}: there are more cells than the header has names, or fewer. Look for a "
        "stray separator, such as a decimal comma, or name the extra column. With spaces between "
        "cells, write NA for an empty one, and quote any text. From R, save with write.csv."
    )
