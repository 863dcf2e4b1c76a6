"""Diffusion as a response: which of two bounds is reached, and after how long.

A model supplies the `drift` of each trial, and may supply any of the other parameters too.
"""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from helpers.inference.core.calling import PERSON, Arrays
from helpers.inference.core.flags import Flag
from helpers.inference.core.responses import Density
from helpers.models.shared.time_units import in_seconds
from helpers.tables.columns import Column, Rule, choice_column

from . import diagnosis, search, variability, windows
from .likelihood import LATEST, SETS_LATEST, WINDOW, log_density, with_extras
from .parameters import BOUNDARY, EXTRAS, LAPSE, NOISE, NONDECISION, START

MAX_REDRAWS = 200

COLUMNS = (
    Column(
        "earliest",
        "the fastest time kept, in seconds, if faster trials were left out",
        low=0,
        optional=True,
        seconds=True,
    ),
    Column(
        "deadline",
        "seconds allowed, if slower trials were cut off; without it, inferred from the times",
        low=0.01,
        optional=True,
        seconds=True,
    ),
    choice_column("lower", "upper"),
    Column(
        "rt",
        "response time, in seconds",
        low=0,
        response=True,
        seconds=True,
        cut_by=("earliest", "deadline"),
    ),
)
IN_TIME = Rule(
    "rt",
    lambda trials: "deadline" in trials and trials["rt"] > trials["deadline"],
    "is later than the deadline. Give both in one unit and empty the cell on a late trial, or "
    "remove the deadline column if late responses were recorded",
)
NOT_TOO_SOON = Rule(
    "rt",
    lambda trials: "earliest" in trials and trials["rt"] < trials["earliest"],
    "is sooner than the column earliest allows. Give both in one unit and leave out such trials, "
    "or remove that column if they were kept",
)


def _recorded(rng: np.random.Generator, values: dict[str, Any]) -> Arrays:
    """A choice and a time for each trial, or NaN if it would not have been recorded."""
    choice, rt = _respond(rng, **values)
    latest = values.get(LATEST, values.get("deadline", np.inf))
    earliest = values.get("earliest", 0)
    lost = (rt < earliest) | (rt > latest)
    # A copy of real trials stands for responses that were recorded, so it tries again.
    for _ in range(MAX_REDRAWS if WINDOW in values else 0):
        if not lost.any():
            break
        again = {name: v[lost] for name, v in values.items() if np.shape(v) == lost.shape}
        choice[lost], rt[lost] = _respond(rng, **values | again)
        lost = (rt < earliest) | (rt > latest)
    if not lost.any():
        return {"choice": choice, "rt": rt}
    return {"choice": np.where(lost, np.nan, choice), "rt": np.where(lost, np.nan, rt)}


def _respond(
    rng: np.random.Generator,
    drift: Any,
    boundary: Any,
    start: Any,
    nondecision: Any,
    noise: Any,
    lapse: Any,
    deadline: Any = None,
    **rest: Any,
) -> tuple[np.ndarray, np.ndarray]:
    nondecision, extras = with_extras(nondecision, rest)
    count = len(rest[PERSON])
    choice, rt = variability.sample(drift, boundary, start, noise, count, rng, **extras)
    rt += nondecision
    lapses = np.flatnonzero(rng.random(len(rt)) < lapse)
    choice[lapses], rt[lapses] = rng.integers(2, size=lapses.size), 0
    window = windows.lapse_window(rt, rest[PERSON]) if deadline is None else deadline
    if WINDOW in rest:  # a copy of real trials should not lapse later than their fit assumed
        window = np.minimum(window, rest[WINDOW])
    rt[lapses] = np.broadcast_to(window, count)[lapses] * rng.random(lapses.size)
    return choice, rt


class Diffusion(Density):
    """A density that finds its own deadline where none is given, and has its own chance level."""

    trials = pd.DataFrame()  # of the study that is being encoded

    def settled(self, trials: pd.DataFrame) -> Self:
        return super().settled(trials).changed(trials=trials)

    def encode(self, arrays: Arrays, person: np.ndarray) -> Arrays:
        arrays = super().encode(arrays, person)
        if "deadline" in arrays:
            return arrays | {WINDOW: arrays["deadline"], LATEST: arrays["deadline"]}
        rt = np.where(np.isnan(arrays["choice"]), np.nan, arrays["rt"])
        design = [name for name in arrays if name in self.trials and name not in self.names]
        latest = windows.cut_offs(rt, person, self.trials, design)
        window = np.minimum(windows.lapse_window(rt, person), latest)
        inferred = {LATEST: latest, SETS_LATEST: rt == latest} if np.isfinite(latest).any() else {}
        return arrays | {WINDOW: window} | inferred

    def prepare(self, data: Arrays) -> Arrays:
        """Times that never change within a person are quicker to work with as one number each."""
        times = {name: data[name] for name in (WINDOW, LATEST, "earliest") if name in data}
        return {name: t[:, :1] for name, t in times.items() if (t == t[:, :1]).all()}

    def draw(
        self, output: Mapping[str, Any], inputs: Mapping[str, Any], rng: np.random.Generator
    ) -> Arrays:
        if self.returns in output:  # a model that gives its own log density
            return super().draw(output, inputs, rng)
        return _recorded(rng, {**inputs, **output})

    def diagnose(
        self, prediction: np.ndarray, data: Arrays, n_free: int, typical: Callable[[], np.ndarray]
    ) -> dict[Flag, np.ndarray]:
        if "drift" not in data:  # a model that gives its own log density
            return super().diagnose(prediction, data, n_free, typical)
        return diagnosis.chance(data, n_free)


response = Diffusion(
    COLUMNS,
    log_density,
    parameters=(BOUNDARY, START, NONDECISION, NOISE, LAPSE, *EXTRAS),
    rules=(
        *in_seconds("rt"),
        *in_seconds("deadline"),
        IN_TIME,
        NOT_TOO_SOON,
    ),
    search={
        "units": search.units,
        "limits": search.limits,
        "place_starts": search.place_starts,
        "diagnose": diagnosis.diagnose,
        "starts": 5,
        "candidates": 2 * len(search.GAPS),
        "wide_starts": 5,
        "cost": 8,
    },
)
