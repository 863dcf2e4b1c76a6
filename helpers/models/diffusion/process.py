"""Diffusion as a response: which of two bounds is reached, and after how long.

A model supplies the `drift` of each trial, and may supply any of the other parameters too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from helpers.inference.core.calling import PERSON, Named
from helpers.models import first_passage
from helpers.models.timed import starts
from helpers.models.timed.contaminants import FAST_GUESSES, LAPSE
from helpers.models.timed.response import LIMITS, NONDECISION, RT, RULES, Timed
from helpers.tables.columns import Rule, choice_column

from . import diagnosis, search, variability
from .parameters import BOUNDARY, EXTRAS, NOISE, START

PARAMETERS = (BOUNDARY, START, NONDECISION, NOISE, LAPSE, *EXTRAS, *FAST_GUESSES)
SEARCH = starts.SEARCH | {
    "units": search.units,
    "place_starts": search.place_starts,
    "diagnose": diagnosis.diagnose,
}


class Diffusion(Timed):
    """`choice` is 1 for the upper bound."""

    keys: tuple[int, ...] = (0, 1)  # the bounds that press one

    def log_decided(self, values: Named) -> np.ndarray:
        nondecision, process = arguments(**values)
        return variability.log_density(values["rt"] - nondecision, values["choice"], **process)

    def decided_by(self, rt: Any, values: Named) -> np.ndarray:
        nondecision, process = arguments(**values)
        return once_each(self._pressed, process | {"t": rt - nondecision})

    def _pressed(self, **process: Any) -> np.ndarray:
        keys = np.reshape(self.keys, (-1, *[1] * np.broadcast(*process.values()).ndim))
        return variability.distribution(upper=keys, **process).sum(axis=0)

    def decide(self, values: Named, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        nondecision, process = arguments(**values)
        choice, t = first_passage.sample(size=len(values[PERSON]), seed=rng, **process)
        return choice, t + nondecision

    def drifts(self, values: Named) -> list[Any]:
        return [-values["drift"], values["drift"]]


def arguments(
    drift: Any, boundary: Any, start: Any, nondecision: Any, noise: Any, **rest: Any
) -> tuple[Any, dict[str, Any]]:
    """The mean non-decision time, and the arguments of `variability` that are not 0.

    The part of a range of non-decision times that would lie below 0 is cut off.
    """
    process = {"drift": drift, "boundary": boundary, "start": start, "noise": noise}
    process |= {p.name: rest[p.name] for p in EXTRAS if np.any(rest.get(p.name, 0))}
    if "nondecision_range" in process:
        excess = np.maximum(process["nondecision_range"] / 2 - nondecision, 0)
        process["nondecision_range"] = process["nondecision_range"] - excess
        nondecision = nondecision + excess / 2
    return nondecision, process


def once_each(function: Callable[..., np.ndarray], values: dict[str, Any]) -> np.ndarray:
    """`function(**values)`, worked out once for all the trials that are alike.

    With variability and a deadline, this makes a fit nine times as fast.
    """
    # A sum with irrational weights stands for each combination of values.
    key = np.asarray(sum(np.log(i + np.pi) * value for i, value in enumerate(values.values())))
    first = key.flat[:200]
    if len(np.unique(first)) > len(first) / 2:  # as with a learner, whose trials all differ
        return function(**values)
    kind, kinds = pd.factorize(key.ravel(), use_na_sentinel=False)
    example = np.empty(len(kinds), dtype=int)
    example[kind] = np.arange(kind.size)
    few = {name: np.broadcast_to(value, key.shape).flat[example] for name, value in values.items()}
    return function(**few)[kind].reshape(key.shape)


def _never_timed(trials: pd.DataFrame) -> pd.Series:
    """The trials of a choice that is often made and never has a time, though the other has."""
    if trials["rt"].notna().all():
        return trials["rt"].isna()
    untimed = trials["rt"].groupby(trials["choice"]).transform("count") == 0
    return untimed & (untimed.sum() >= 10) & trials["rt"].notna().any()


NO_GO = Rule(
    "choice",
    _never_timed,
    "never has a time, so all such trials would count as missed. If it means holding back, use the "
    "model ddm-go-nogo or the response diffusion.go_nogo, with a choice of 1 for a key press. If "
    "they were missed, declare this value with --missing or read_trials(missing=)",
)
response = Diffusion(
    (*LIMITS, choice_column("lower", "upper"), RT),
    arguments,
    parameters=PARAMETERS,
    rules=(*RULES, NO_GO),
    search=SEARCH,
)
