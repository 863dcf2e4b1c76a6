"""Options that the trials themselves must name. A stray label must never become one."""

import re
from string import ascii_lowercase
from typing import Any, Self

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.inference.authoring.tasks import scheduled_options
from helpers.inference.core.responses import Categorical
from helpers.inference.core.responses.categorical import MAX_OPTIONS, checked_options
from helpers.inference.core.responses.options import Options
from helpers.tables.cells import as_text
from helpers.tables.columns import Column
from helpers.tables.record import Record
from helpers.tables.remedies import constant_option, option
from helpers.tables.rows import codes
from helpers.tables.validation import log

LABELS = Column(
    "option_labels",
    "every option, as in `A,B,C,D`; without it, they are found from the choices",
    "label",
    optional=True,
)
NO_CHOICE = re.compile(
    r"time.?out|timed|miss|slow|late$|^no[ _-]?(resp|ans|choice|key)|^nr$|invalid|skip|escape"
    r"|^-\d|^99+$"
)
OWN_LABELS = (
    "If each problem has labels of its own, give the problem as cue, and number the options within "
    'it: trials["choice"] = trials.groupby("cue")["choice"].rank(method="dense")'
)


class Arms(Categorical):
    """Its options are those in `option_labels`, or in a schedule, or else those chosen."""

    def __init__(self, column: str) -> None:
        super().__init__(column=column)
        self.columns += (LABELS,)

    def settled(self, trials: pd.DataFrame) -> Self:
        cells = trials.get(self.names[0], pd.Series())
        cells = cells.cat.categories.to_series() if cells.dtype == "category" else cells
        named = _named(trials, chosen := cells.dropna().unique())
        if not named:
            return super().settled(trials)
        options = checked_options(named)
        places = options.positions(np.asarray(chosen, dtype=object))
        if (places < 0).any():
            stray = as_text(chosen[places.argmin()])
            raise InputError(
                f"The choice {stray!r} is not among the options, {', '.join(named)}. If it marks a "
                f"missed trial, use {option('missing', stray)}. If it is an option, use "
                f"{constant_option(LABELS.name, ','.join([*named, stray]))}."
            )
        spelt = dict(zip(places, chosen, strict=True))
        labels = tuple(spelt.get(place, label) for place, label in enumerate(named))
        return self.changed(options=Options(len(labels), labels))

    def ask(self, trials: pd.DataFrame, person: np.ndarray, kinds: dict[Any, np.ndarray]) -> None:
        """Refuse doubtful options, and list the rest. `kinds` are columns that sort the trials."""
        options, cells = self.settled(trials).options, trials[self.names[0]]
        labels = list(map(as_text, options.labels))
        named = _named(trials, cells.dropna().unique())
        if not named:
            choice = options.positions(cells)
            _check_strays(labels, choice, person, trials.get("reward"))
            _check_gaps(labels)
            _check_all_on_offer(labels, choice, kinds)
        if not named or Record.of(trials).files:  # a simulation's user knows already
            log.warning(f"There are {len(labels)} options: {', '.join(labels)}.")


def _named(trials: pd.DataFrame, chosen: Any) -> list[str]:
    """The options that the table states. A schedule counts if the choices go by its names."""
    if LABELS.name in trials and len(given := trials[LABELS.name].dropna().unique()):
        if len(given) > 1:
            raise InputError("option_labels must be the same on every trial. Fit each set apart.")
        return [label.strip() for label in as_text(given[0]).split(",")]
    scheduled = scheduled_options(trials)
    known = sum(as_text(label).casefold() in map(str.casefold, scheduled) for label in chosen)
    return scheduled if len(scheduled) > 1 and 2 * known >= len(chosen) else []


def _all_of(labels: list[str]) -> str:
    return constant_option(LABELS.name, ",".join(labels))


def _check_strays(labels: list[str], choice: np.ndarray, person: np.ndarray, reward: Any) -> None:
    if not 2 < len(labels) <= MAX_OPTIONS:
        checked_options(labels)
        return
    counts = np.bincount(choice[choice >= 0], minlength=len(labels))
    # A label's form has 0 for any number, and x for a single letter.
    forms = [re.sub(r"^[a-z]$", "x", re.sub(r"\d+", "0", label.casefold())) for label in labels]
    usual = max(forms, key=forms.count)
    has_usual_form = forms.count(usual) > len(labels) / 2
    for place in counts.argsort():
        own, label, count = choice == place, labels[place], counts[place]
        is_uncommon = count < 0.5 * counts.mean() and (label == "0" or count >= 20)
        if NO_CHOICE.search(label.casefold()):
            sign = "looks like a code for no response"
        elif has_usual_form and forms[place] != usual:
            sign = "is unlike the other labels"
        elif count < 0.05 * counts.mean():
            sign = f"was chosen on only {count:,} of {counts.sum():,} trials"
        elif len(pd.unique(person[own])) < (person.max() + 1) / 2:
            sign = "was never chosen by most people"
        # Those who miss a trial get nothing, where a poor option still pays now and then.
        elif (
            is_uncommon
            and reward is not None
            and reward[own].nunique() <= 1 < reward[~own].nunique()
        ):
            sign = "always has the same reward"
        else:
            continue
        raise InputError(
            f"The choices are {', '.join(labels)}, but {label!r} {sign}. If it marks a missed "
            f"trial or a slip, use {option('missing', label)}. If all are options, use "
            f"{_all_of(labels)}."
        )


def _check_gaps(labels: list[str]) -> None:
    """An option that nobody chose still lowers the chance of the others."""
    for series in (list(ascii_lowercase), [str(number) for number in range(MAX_OPTIONS + 1)]):
        if all(label.casefold() in series for label in labels):
            first, last = (series.index(labels[end].casefold()) for end in (0, -1))
            if last - first == len(labels) and first <= 1:
                whole = [label.upper() for label in series[first : last + 1]]
                raise InputError(
                    f"The choices are {', '.join(labels)}. If one more was on offer and never "
                    f"chosen, use {_all_of(whole)}. If not, use {_all_of(labels)}."
                )


def _check_all_on_offer(
    labels: list[str], choice: np.ndarray, kinds: dict[Any, np.ndarray]
) -> None:
    """Refuse if each kind of trial has only some of the options, and not by chance."""
    for header, kind in kinds.items():
        kind = codes(kind[choice >= 0])
        counts = np.zeros((kind.max(initial=0) + 1, len(labels)))
        np.add.at(counts, (kind, choice[choice >= 0]), 1)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(len(kind), 1)
        used, avoided = (counts > 0).sum(axis=1), (counts == 0) & (expected >= 5)
        if 2 <= used.mean() <= 0.6 * len(labels) and avoided.mean() >= 0.25:
            raise InputError(
                f"The choices are {', '.join(labels)}, but each {header} has only some of them, "
                f"and the model takes all to be on offer on every trial. {OWN_LABELS}. If all were "
                f"always on offer, use {_all_of(labels)}."
            )
