"""Rows as numbers: which hold the same value, and which comes before which in its group.

Groups, such as people or histories, may have their rows mixed up with each other's.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from .cells import as_text


def numbered(cells: Any, sort: bool = False) -> tuple[np.ndarray, Any]:
    """`pd.factorize` for any column: each cell's number, or −1 if it is empty, and the values."""
    try:
        return pd.factorize(cells, sort=sort)
    except TypeError:  # lists in cells, which are judged as they would be in a file
        return pd.factorize(cells.map(str), sort=sort)


def codes(cells: Any, sort: bool = False) -> np.ndarray:
    """A number for each different value, in order of appearance or else sorted. Empty is −1."""
    return numbered(cells, sort)[0]


def codes_and_texts(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's place in a list of texts, and that list. Empty cells are "", which comes last."""
    places, values = numbered(cells)
    texts = [as_text(value) for value in values.tolist()]
    if (empty := places < 0).any():
        return np.where(empty, len(texts), places), [*texts, ""]
    return places, texts


def combined(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """A number for each different combination of `codes`, in order of appearance."""
    for other in others:
        first = codes(first * (other.max() + 2) + other)  # 2, to leave room for the −1 of empty
    return first


def row_hashes(table: pd.DataFrame, headers: Iterable[Hashable]) -> np.ndarray:
    """A number for each row, which is the same only for rows that agree under these headers."""
    hashes = np.zeros(len(table), dtype=np.uint64)
    for header in headers:
        cells = table[header]
        if cells.dtype.kind in "iufM":
            own = pd.util.hash_array(cells.to_numpy())
        else:
            places, texts = codes_and_texts(cells)
            own = pd.util.hash_array(np.array(texts, dtype=object), categorize=False)[places]
        hashes = pd.util.hash_array(hashes + own)
    return hashes


def previous(group: np.ndarray) -> np.ndarray:
    """The row before each one in its group, or −1 for the first."""
    order = group.argsort(kind="stable")
    before = np.full(len(group), -1)
    before[order[1:]] = np.where(np.diff(group[order]) == 0, order[:-1], -1)
    return before


def steps(values: np.ndarray, before: np.ndarray) -> np.ndarray:
    """How much each value has risen since the row `before`, or 0 if there was none."""
    return np.where(before >= 0, values - values[before], 0)


def repeats(choice: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """1 where a choice's code is that of an `earlier` row, 0 where not, and NaN if either lacks."""
    then = choice[earlier]
    return np.where((earlier >= 0) & (choice >= 0) & (then >= 0), choice == then, np.nan)


def listed_ids(trials: pd.DataFrame, rows: Any) -> str:
    """The people who have some rows, as an option would list them."""
    return ",".join(trials["participant"][rows].unique())


def whose(trials: pd.DataFrame, row: Any) -> str:
    """Whose a row is, to begin a message."""
    file = f", in {trials['file'].iloc[row]}" if "file" in trials else ""
    return f"Participant {trials['participant'].iloc[row]}{file}"
