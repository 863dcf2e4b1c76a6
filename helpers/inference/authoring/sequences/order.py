"""Are the rows in the order that they happened? A count or a clock can tell, whatever its name.

Rows are compared only within a `history`.
"""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.tables.chronology import moments
from helpers.tables.headers import NUMBERED, TRIAL_COUNTER, plain
from helpers.tables.remedies import column_option, constant_option
from helpers.tables.rows import codes, combined, previous, repeats, steps, whose

# A pattern for a header in its `plain` form.
COUNTER = re.compile(rf"{TRIAL_COUNTER.pattern}|.*trial({NUMBERED}|idx)((in|within)?block)?")
OFTEN = 0.15  # a column that changes on more of the trials than this is interleaved, not in blocks
FEWEST = 10  # different numbers, for a column to count trials
EVEN = 0.4  # of the usual gap between a clock's readings, which nine in ten gaps exceed
LEFT_OUT = 2  # trials, at most, at the start of a block
AS_THEY_ARE = f"If the rows are in order already, use {constant_option('sort_by', 'rows')}."


def check_order(trials: pd.DataFrame, header: Any, history: np.ndarray) -> None:
    """Refuse a count of trials that stalls or goes back, unless it is only beginning again."""
    number = moments(trials[header])
    rows = np.flatnonzero(~np.isnan(number))
    number, history = number[rows], history[rows]
    before = previous(history)
    back = (before >= 0) & (steps(number, before) <= 0)
    if not back.any():
        return
    # Each block may count from the beginning, though its first trials may have been left out.
    first, last = pd.Series(number).groupby(history).transform("min").to_numpy(), number[before]
    place = combined(history, codes(number))
    at_the_start = (number == first) & (last > first)
    near_the_start = (number != first) & (number <= first + LEFT_OUT) & (last > 2 * number + 5)
    back &= ~((at_the_start | near_the_start) & (previous(place) >= 0))
    if back.any():
        row = back.argmax()
        remedy = _remedy(trials.iloc[rows], header, place, before)
        raise InputError(
            f"{whose(trials, rows[row])}: {header} {number[row]:g} comes after {header} "
            f"{last[row]:g}. Learning depends on order. {remedy}"
        )


def _remedy(trials: pd.DataFrame, header: Any, place: np.ndarray, before: np.ndarray) -> str:
    """What to do about a count that is out of order. Rows with one `place` have the same count."""
    times = np.bincount(place).max()
    if times == 1:
        return f"To sort the rows by it, use {column_option('sort_by', header)}. {AS_THEY_ARE}"
    for other, cells in trials.items():
        kind = codes(cells)
        has_few_values = kind.max() < 4 * times
        if has_few_values and combined(place, kind).max() == len(place) - 1:  # no pair comes twice
            interleaved = (steps(kind, before) != 0).mean() > OFTEN
            as_cues = f"If they are interleaved problems, use {column_option('cue', other)}."
            return (
                f"Each {other} has its own count. If each was finished before the next began, sort "
                f"the rows with {column_option('sort_by', f'{other}+{header}')}. "
                + (as_cues if interleaved else AS_THEY_ARE)
            )
    return (
        "Its numbers repeat, but there must be one row a trial. Keep the rows of choices alone, "
        f"with --where or read_trials(where=), in the order that they happened. {AS_THEY_ARE}"
    )


def find_counter(
    trials: pd.DataFrame, headers: Sequence[Hashable], history: np.ndarray
) -> Hashable | None:
    """Of the columns that are named or run like a count of trials, the one that goes back least."""
    before, setbacks = previous(history), {}
    for header in headers:
        number = moments(trials[header])
        step = steps(number, before)[before >= 0]
        counts_again = (step == 1).sum() > 0.8 * len(step) and step.all() and (step < 0).any()
        if (COUNTER.fullmatch(plain(header)) or counts_again) and len(pd.unique(number)) >= FEWEST:
            setbacks[header] = (step <= 0).sum()
    return min(setbacks, key=setbacks.__getitem__, default=None)


def check_clock(
    trials: pd.DataFrame, header: Hashable, history: np.ndarray, choice: np.ndarray
) -> None:
    """Refuse rows that go against a column of different, evenly spaced numbers."""
    number, before = moments(trials[header]), previous(history)
    step = steps(number, before)
    if not (step < 0).any():
        return
    row = (step < 0).argmax()
    own = number[history == history[row]]
    gaps = np.diff(np.unique(own))
    all_differ = len(gaps) >= max(FEWEST, len(own) - 1)
    if not all_differ or np.quantile(gaps, 0.1) < EVEN * np.median(gaps):
        return
    if 0.35 < (step < 0).sum() / (step != 0).sum() < 0.65:  # back about as often as forward
        # Either the rows were shuffled, or these number some shuffled pictures. People repeat
        # themselves, so the true order is the one in which they do so more.
        order = number.argsort(kind="stable")
        by_clock = repeats(choice[order], previous(history[order]))
        if np.nansum(by_clock) <= np.nansum(repeats(choice, before)):
            return
    raise InputError(
        f"{whose(trials, row)}: {header} looks like the order of the trials, but the rows do not "
        "follow it. Learning depends on order. To sort the rows by it, use "
        f"{column_option('sort_by', header)}. {AS_THEY_ARE}"
    )
