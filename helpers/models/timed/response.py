"""A choice and its time: a decision, a fast guess or a lapse, given that it was recorded."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd

from helpers.inference.core.calling import PERSON, SCORED, Arrays, Named
from helpers.inference.core.flags import Flag
from helpers.inference.core.parameter import Parameter
from helpers.inference.core.responses import Density
from helpers.inference.core.responses.base import beats
from helpers.models.shared.time_units import in_seconds
from helpers.tables.columns import Column, Rule

from . import windows
from .contaminants import ALLOWED_FOR, FAST_GUESSES, are_guesses, guess_density, guessed_by

WINDOW = "(lapse window)"
LATEST = "(latest)"  # the deadline, given or inferred
SETS_LATEST = "(sets latest)"  # marks a response that stands in for the deadline
MISSED = "(missed)"  # the share of a person's trials that had no response
NO_DEADLINE = 1e4  # seconds: the formulas need a finite time
MAX_REDRAWS = 200
# The lowest chance of deciding in time that a density is divided by. With none, a search could
# profit from rounding error. At this one, MAX_REDRAWS still finds most responses.
RARELY_IN_TIME = 0.01

NONDECISION = Parameter(
    "nondecision",
    0,
    60,
    "time spent sensing and moving, in seconds",
    typical=(0.2, 0.5),
    allowed=(0, 60),
)
LIMITS = (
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
)
RT = Column(
    "rt",
    "response time, in seconds",
    low=0,
    response=True,
    seconds=True,
    cut_by=("earliest", "deadline"),
)
RULES = (
    *in_seconds("rt"),
    *in_seconds("deadline"),
    Rule(
        "rt",
        lambda trials: "deadline" in trials and trials["rt"] > trials["deadline"],
        "is later than the deadline. Give both in one unit and empty the cell on a late trial, or "
        "remove the deadline column if late responses were recorded",
    ),
    Rule(
        "rt",
        lambda trials: "earliest" in trials and trials["rt"] < trials["earliest"],
        "is sooner than the column earliest allows. Give both in one unit and leave out such "
        "trials, or remove that column if they were kept",
    ),
)
CHANCE = Flag(
    "no better than chance",
    "Choosing at random follows the stimulus about as well. If many people have this flag, check "
    "what choice and the stimulus's column mean. If few do, they may have guessed.",
)
TOO_FEW_MISSES = Flag(
    "misses far more trials than the fit implies",
    "A fit rests on the answered trials alone. If the others were lost through inattention, it "
    "stands. If they were too slow, it makes this person too quick: fix a parameter, or fit "
    "a model with fewer.",
)
DEFAULTS = {parameter.name: parameter.fixed for parameter in FAST_GUESSES}


class Timed(Density):
    """Adds contaminants and limits on the times to the decisions that a subclass describes.

    The subclass's methods get `values`: the columns, the parameters and the model's output.
    """

    contaminants = FAST_GUESSES
    trials = pd.DataFrame()  # of the study that is being encoded
    seen_guesses = 1.0  # the share of guesses that press a key

    @abstractmethod
    def log_decided(self, values: Named) -> np.ndarray:
        """The log density of a decision with each trial's `choice` and `rt`."""

    @abstractmethod
    def decided_by(self, rt: Any, values: Named) -> np.ndarray:
        """The probability that a decision has pressed a key by this time."""

    @abstractmethod
    def decide(self, values: Named, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw each trial's choice and response time."""

    @abstractmethod
    def drifts(self, values: Named) -> list[Any]:
        """How strongly each trial favours each option, in the order of their codes in `choice`."""

    def guess(self, values: Named, which: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a choice at random for each of the trials that `which` marks."""
        return rng.integers(2, size=which.sum())

    def answered(self, rt: np.ndarray, values: Named) -> Any:
        """Which decisions would leave a trial to score. Guesses take the place of some of these."""
        return rt <= limits(values)[1]

    def chance(self, values: Named) -> Any:
        """The probability that a guess is each trial's `choice`."""
        return 0.5

    # The table

    def settled(self, trials: pd.DataFrame) -> Self:
        return super().settled(trials).changed(trials=trials)

    def encode(self, arrays: Arrays, person: np.ndarray) -> Arrays:
        arrays = super().encode(arrays, person)
        rt = np.where(np.isnan(arrays["choice"]), np.nan, arrays["rt"])
        if "deadline" in arrays:
            share = (np.bincount(person, np.isnan(rt)) / np.bincount(person).clip(1))[person]
            return arrays | {WINDOW: arrays["deadline"], LATEST: arrays["deadline"], MISSED: share}
        design = [name for name in arrays if name in self.trials and name not in self.names]
        latest = windows.cut_offs(rt, person, self.trials, design)
        window = np.minimum(windows.lapse_window(rt, person), latest)
        inferred = {LATEST: latest, SETS_LATEST: rt == latest} if np.isfinite(latest).any() else {}
        return arrays | {WINDOW: window} | inferred

    def understood(self, arrays: Arrays) -> list[str]:
        if SETS_LATEST not in arrays:
            return []
        limits = arrays[LATEST][np.isfinite(arrays[LATEST])]
        return [
            "There is no column deadline, but trials were missed or times stop short. So for "
            f"{len(limits):,} trials, the slowest response of that person, or of their condition "
            f"if it ends sooner, stands in for one: {limits.min():.3g} to {limits.max():.3g} s."
        ]

    # Likelihood

    def read(self, output: Named, inputs: Named) -> np.ndarray:
        if self.returns in output:  # a model that gives its own log density
            return output[self.returns]
        return self.log_density({**DEFAULTS, **inputs, **output})

    def log_density(self, values: Named) -> np.ndarray:
        """Times outside the limits were never recorded, so the density is scaled up to suit.

        Decisions are scaled to the deadline before guesses are mixed in, so that guesses are a
        share of the answered trials. As a share of all trials, they would thin out as more
        decisions came in time, and a fit to someone who seldom lapses would hurry to shed them.
        The number of misses is not scored, since it cannot tell slowness from inattention.
        """
        earliest, latest = limits(values)
        if not np.any(earliest) and np.all(latest == NO_DEADLINE):
            return self.log_mixture(values)
        in_time = np.maximum(self.decided_by(latest, values), RARELY_IN_TIME)
        kept = self.share_by(latest, 1, values)
        if np.any(earliest):
            kept = kept - self.share_by(
                earliest, self.decided_by(earliest, values) / in_time, values
            )
        seen = self.log_mixture(values, in_time) - np.log(np.maximum(kept, 1e-100))
        if SETS_LATEST in values:  # it was picked for being slowest, so it is no evidence
            seen = np.where(values[SETS_LATEST], np.log(self.chance(values) / values[WINDOW]), seen)
        return seen

    def log_mixture(self, values: Named, in_time: Any = 1) -> np.ndarray:
        """The log density of each response, whichever of the three kinds it was."""
        lapse, guesses = values["lapse"], values["fast_guesses"]
        stray = lapse / values[WINDOW]
        if np.any(guesses):
            stray = stray + (1 - lapse) * guesses * guess_density(values["rt"], values)
        decisions, stray = (1 - lapse) * (1 - guesses) / in_time, stray * self.chance(values)
        if np.all(lapse > 0):  # then nothing can underflow, and this is several times quicker
            return np.log(decisions * np.exp(np.maximum(self.log_decided(values), -200)) + stray)
        return np.logaddexp(self.log_decided(values) + np.log(decisions), np.log(stray))

    def share_by(self, rt: Any, decided: Any, values: Named) -> Any:
        """The share of all responses that come by this time, given that of decisions."""
        lapse, guesses = values["lapse"], values["fast_guesses"]
        if np.any(guesses):
            decided = (1 - guesses) * decided + guesses * self.seen_guesses * guessed_by(rt, values)
        lapsed = np.minimum(rt / _for_each_person(values[WINDOW]), 1)
        return (1 - lapse) * decided + lapse * self.seen_guesses * lapsed

    def are_contaminants(self, mixed: Named, plain: Named) -> np.ndarray:
        return (are_guesses(mixed, plain) * mixed[SCORED]).any(-1)

    # Simulation

    def draw(self, output: Named, inputs: Named, rng: np.random.Generator) -> Arrays:
        """A choice and a time for each trial, or NaN if it would not have been recorded."""
        if self.returns in output:
            return super().draw(output, inputs, rng)
        values = {**DEFAULTS, **inputs, **output}
        earliest, latest = limits(values)
        choice, rt = self.respond(values, rng)
        lost = (rt < earliest) | (rt > latest)
        # A copy of real trials stands for responses that were recorded, so it tries again.
        for _ in range(MAX_REDRAWS if WINDOW in values else 0):
            if not lost.any():
                break
            again = {name: _of_trials(value, lost) for name, value in values.items()}
            choice[lost], rt[lost] = self.respond(again, rng)
            lost = (rt < earliest) | (rt > latest)
        if not lost.any():  # the choices can stay whole numbers
            return {"choice": choice, "rt": rt}
        return {"choice": np.where(lost, np.nan, choice), "rt": np.where(lost, np.nan, rt)}

    def respond(self, values: Named, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw each trial's choice and time, even if it is outside the limits."""
        choice, rt = self.decide(values, rng)
        answered = self.answered(rt, values)
        lapses = answered & (rng.random(len(rt)) < values["lapse"])
        choice[lapses], rt[lapses] = self.guess(values, lapses, rng), 0
        window = values.get("deadline")
        if window is None:
            window = windows.lapse_window(np.nan_to_num(rt, posinf=0), values[PERSON])
        # A copy of real trials should not lapse later than their fit assumed.
        window = np.broadcast_to(np.minimum(window, values.get(WINDOW, np.inf)), len(rt))
        rt[lapses] = window[lapses] * rng.random(lapses.sum())
        if np.any(values["fast_guesses"]):
            fast = answered & ~lapses & (rng.random(len(rt)) < values["fast_guesses"])
            median, spread = values["fast_guess_time"], values["fast_guess_spread"]
            times = rng.lognormal(np.log(median), spread, len(rt))
            choice[fast], rt[fast] = self.guess(values, fast, rng), times[fast]
        return choice, rt

    def diagnose(
        self, prediction: np.ndarray, data: Arrays, n_free: int, typical: Callable[[], np.ndarray]
    ) -> dict[Flag, np.ndarray]:
        if "drift" not in data:  # a model that gives its own log density
            return super().diagnose(prediction, data, n_free, typical)
        guessed = (data.get("fast_guesses", 0) * data[SCORED]).sum(-1) > 0
        found = {ALLOWED_FOR: guessed, CHANCE: _at_chance(self.drifts(data), data, n_free)}
        if MISSED in data:
            # A response that was in time with probability p stands for 1 / p trials.
            in_time = np.maximum(self.decided_by(limits(data)[1], data), RARELY_IN_TIME)
            answered, missed = data[SCORED].sum(-1), data[MISSED][:, 0]
            slow, trials = 1 - answered / (data[SCORED] / in_time).sum(-1), answered / (1 - missed)
            # Ten points, or for few trials four standard errors of a share.
            found[TOO_FEW_MISSES] = missed - slow > np.maximum(0.1, 2 / np.sqrt(trials))
        return found


def limits(values: Named) -> tuple[Any, Any]:
    """The earliest and the latest time at which each response could have been recorded."""
    latest = np.minimum(values.get(LATEST, values.get("deadline", np.inf)), NO_DEADLINE)
    return _for_each_person(values.get("earliest", 0.0)), _for_each_person(latest)


def _at_chance(each: list[Any], data: Arrays, n_free: int) -> np.ndarray:
    """Score tests of whether the chosen option's drift is above the mean of those on offer.

    One weighs trials by their drifts, which any free parameter beyond the usual three may have
    shaped. The other asks only which drift is highest.
    """
    scored, drifts = data[SCORED], np.stack(np.broadcast_arrays(*each, data[SCORED])[:-1], axis=-1)
    chosen = data["choice"][..., None] == range(len(each))
    highest, offered = drifts == drifts.max(axis=-1, keepdims=True), drifts > -np.inf
    follows = np.zeros(drifts.shape[:-2], dtype=bool)
    for weights, free in ((drifts, n_free - 3), (highest, 1)):
        excess = np.where(offered, weights - weights.mean(-1, keepdims=True, where=offered), 0)
        score = (scored * (excess * chosen).sum(-1)).sum(-1)
        variance = (scored * (excess**2).mean(-1, where=offered)).sum(-1)
        follows |= (variance == 0) | ((score > 0) & beats(score**2 / variance / 2, free))
    return ~follows


def _for_each_person(value: Any) -> Any:
    """One column of a value that is the same on all of a person's trials, which saves work."""
    return value[..., :1] if np.ndim(value) and (value == value[..., :1]).all() else value


def _of_trials(value: Any, which: np.ndarray) -> Any:
    """Some trials' part of a value. It may be the same on all, or be a list with one an option."""
    if isinstance(value, list | tuple):
        return [_of_trials(entry, which) for entry in value]
    return value[..., which] if np.shape(value)[-1:] == which.shape else value
