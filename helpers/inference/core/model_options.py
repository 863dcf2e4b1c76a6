"""The optional keywords of `Model`, which help to read a table, play a task and find a fit.

None of them is part of a model's equations, and most models need few of them or none.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from helpers.tables.columns import Column, Rule
from helpers.tables.questions import Question, Reading

from .calling import Arrays
from .flags import Flag


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Keywords of `Model` that say how its table of trials is read.

    Args:
        rules: Each `Rule` that the trials must keep, such as that one delay exceeds another.
        arrange: What `read_trials` does last to clean trials, such as sort them.
        question: `(trials, person, unused)` yields a `Question` wherever a fit would rest on a
            guess. `unused` are the headers that the model, `vary` and `by` leave alone.
        readings: Takes the same, and yields versions of the table with one setting changed, each
            as a `Reading`. A fit asks its question if the model prefers that version.
        encode: `(trials, person)` to arrays with one entry a trial, in place of the columns as they
            are. `person` numbers each row's owner. An array called `missed` marks the trials that
            are not to be scored.
        defaults: `(trials, person)` to `{name: one value a person}`, in place of what those
            parameters are `fixed` at. In a simulation it gets the design.
        several_rows: A trial has several rows, such as one a fixation. `encode` must then give
            each trial's first as `row`.
        sequential: Trials depend on earlier ones, so missed trials stay in place.
    """

    rules: tuple[Rule, ...] = ()
    arrange: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    question: Callable[..., Iterable[Question] | None] | None = None
    readings: Callable[..., Iterable[Reading]] | None = None
    encode: Callable[[pd.DataFrame, np.ndarray], Arrays] | None = None
    defaults: Callable[[pd.DataFrame, np.ndarray], Mapping[str, Any]] | None = None
    several_rows: bool = False
    sequential: bool = False


@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    """Keywords of `Model` for a task whose trials depend on each other, or have several rows.

    Args:
        design_columns: What a design holds, if not all but the responses.
        sample: `(design, parameters, rng)` to trials, with one parameter value a row of the design.
        cannot_play: Says why `sample` could not repeat these real trials, such as that they lack
            the task's schedule. It returns "" if it could.
        latent: Returns the dict for `latent_values`, if that is more than `predict` returns.
    """

    design_columns: tuple[Column, ...] | None = None
    sample: Callable[[pd.DataFrame, Arrays, np.random.Generator], pd.DataFrame] | None = None
    cannot_play: Callable[[pd.DataFrame], str] | None = None
    latent: Callable[..., Mapping[str, Any]] | None = None


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """Keywords of `Model` that guide the search for each person's fit, and add to its table.

    Args:
        units: Returns `{name: factor}`, which carries a parameter's bounds and typical range into
            the units of a person's trials, such as their currency.
        limits: Returns `{name: (low, high)}`, in place of those bounds. It is asked with the free
            parameters at their lower and upper bounds, and the widest answer holds. If a person's
            trials cannot show a parameter, as for a stimulus that they never had, give the same
            number for both limits. The search holds it there, and its estimate is left empty.
        place_starts: Receives candidate starts from the typical ranges, and returns
            `{name: values}` for those that it moves to suit a person's trials.
        penalty: Returns terms on a last axis, whose squares are added to the NLL.
        diagnose: Returns `{Flag: one bool a person}` for the fitted parameters. It may also ask
            for their `prediction`.
        derived: Returns `{name: values}`, made from the estimates, for the table.
        starts: How many searches a person gets.
        candidates: Points tried for each start, which is the best of them.
        wide_starts: Further starts over the first parameter's whole range, followed up only where
            they rival the best fit. Weak data often have a peak out there.
        trust_sharp_peaks: No wide starts for people whose parameters are all well measured. Right
            only if `place_starts` finds the way for such people.
        cost: How long one trial takes, where a one-line formula takes 1. It sets the size of the
            pieces of work, which jobs are compiled, and how sparingly a sampler asks the model.
    """

    units: Callable[..., Mapping[str, Any]] | None = None
    limits: Callable[..., Mapping[str, tuple[Any, Any]]] | None = None
    place_starts: Callable[..., Mapping[str, np.ndarray]] | None = None
    penalty: Callable[..., np.ndarray] | None = None
    diagnose: Callable[..., Mapping[Flag, np.ndarray]] | None = None
    derived: Callable[..., Mapping[str, Any]] | None = None
    starts: int = 3
    candidates: int = 4
    wide_starts: int = 0
    trust_sharp_peaks: bool = False
    cost: float = 1
