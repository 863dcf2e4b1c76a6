"""Which of two labels comes first in time: run 2 before run 10, and pre before post."""

import re

import numpy as np
import pandas as pd

EARLY = re.compile(r"(?<![a-z])(pre(?=test|[^a-z]|$)|baseline|before)", re.I)
LATE = re.compile(r"(?<![a-z])(post(?=test|[^a-z]|$)|after(?![a-z]))", re.I)
LAST = re.compile(r"follow.?up", re.I)
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
MONTH = re.compile(rf"(?<=\d{{4}}[_-])({'|'.join(MONTHS)})(?=[_-]\d)")  # as in 2021_Feb_03


def when(label: str) -> str:
    """A key by which labels sort."""
    label = MONTH.sub(lambda name: str(MONTHS.index(name[0]) + 1), label)
    # Of all characters, ! sorts first and ~ last.
    for words, place in ((EARLY, "!"), (LATE, "~"), (LAST, "~~")):
        label = words.sub(place, label)
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), label)


def ranks(cells: pd.Series) -> np.ndarray:
    """Each cell's place in time. An empty one goes with the cell above it."""
    codes, labels = pd.factorize(cells.ffill().bfill(), use_na_sentinel=False)
    keys = pd.to_numeric(pd.Series(labels), errors="coerce")
    if keys.isna().any():
        keys = pd.Series([when(str(label)) for label in labels])
    return np.unique(keys, return_inverse=True)[1][codes]


def moments(cells: pd.Series) -> np.ndarray:
    """Numbers, dates, or numbered labels such as `t017`, as numbers. Anything else is NaN."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float, na_value=np.nan)
    kind, labels = pd.factorize(cells.astype(str), use_na_sentinel=False)
    if re.match(r"\d{4}-\d\d-\d\d.\d\d:", str(labels[0])):
        dates = pd.to_datetime(labels, errors="coerce", format="mixed", utc=True)
        return (dates - dates.min()).total_seconds().to_numpy()[kind]
    unlettered = labels.str.replace(r"^[A-Za-z_ ]+", "", regex=True)
    return np.asarray(pd.to_numeric(unlettered, errors="coerce"), float)[kind]
