"""A race as a response: each option has an accumulator, and the first to finish is chosen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from helpers.errors import InputError
from helpers.inference.core.calling import PERSON, Arrays, Named, call
from helpers.inference.core.parameter import Parameter
from helpers.inference.core.responses import Categorical
from helpers.inference.core.responses.categorical import ABSENT, OFFERED, TALLY
from helpers.inference.core.responses.options import Options
from helpers.tables.cells import as_text
from helpers.tables.columns import Column, Rule
from helpers.tables.questions import Question
from helpers.tables.rows import codes

from .contaminants import FAST_GUESSES, LAPSE
from .response import LIMITS, NONDECISION, RT, RULES, Timed
from .starts import SEARCH, SortedTimes, leading_edge

MATCH = "(match)"  # the place among the options of the one that the stimulus calls for
STIMULUS = Column(
    "stimulus",
    "the correct option, by its label in choice. If choice is 1 for correct, this is 1 throughout",
    "label",
)
FEW = 10  # trials an option: with fewer, a label may be absent by chance


def normal_cdf(z: Any) -> Any:
    """Φ(z), which is `scipy.special.ndtr`. In a long job, a model that uses either is compiled."""
    return ndtr(z)


class Accumulator(NamedTuple):
    """One runner in a `Race`. Its functions ask by name for `drift` and its `parameters`.

    Args:
        density: The density of finishing at `t`, which is always above 0.
        survival: The probability of still running at `t`.
        draw: Takes `rng`, and returns a finishing time for each trial, or infinity for never.
        parameters: Those that it needs besides the drift.
    """

    density: Callable[..., np.ndarray]
    survival: Callable[..., np.ndarray]
    draw: Callable[..., np.ndarray]
    parameters: tuple[Parameter, ...]


class Race(Timed):
    """A choice among any number of options, with its time, in the columns `choice` and `rt`.

    The model returns `{"drift": [...]}`, with one for each option. It may return any of the
    accumulator's parameters too, as one value or as such a list. An option does not run if its
    drift is `-np.inf`, or if a column `offered` leaves it out. The race brings `nondecision`, and
    lapses, fast guesses and deadlines as in a diffusion.

    Args:
        accumulator: How each option runs: `races.WALD`, `races.BALLISTIC`, or an `Accumulator`.
        options: As in `Categorical`.
        stimulus: Read the column `stimulus`, which names the correct option. That one runs with the
            `drift_match` that the model returns, and the others with `drift`. These are not lists,
            so the trials can say how many options there are.
    """

    def __init__(
        self,
        accumulator: Accumulator,
        options: int | Sequence[Any] | None = None,
        stimulus: bool = False,
    ) -> None:
        if not isinstance(accumulator, Accumulator):
            raise InputError("A race needs its accumulator first, as in h.Race(races.WALD, 3).")
        choice = Categorical(options)
        question = _fewer_options if stimulus else None
        self.accumulator, self.options, self.stimulus = accumulator, choice.options, stimulus
        super().__init__(
            (*LIMITS, *[STIMULUS] * stimulus, OFFERED, *choice.columns, RT),
            # These arguments tell the builders what a model must return.
            (lambda drift, drift_match, **_: None) if stimulus else (lambda drift, **_: None),
            parameters=(*accumulator.parameters, NONDECISION, LAPSE, *FAST_GUESSES),
            rules=RULES + SAME_LABELS * stimulus,
            search=SEARCH | {"place_starts": _place_starts, "question": question},
        )

    # The table

    def settled(self, trials: pd.DataFrame) -> Self:
        names = [name for name in ["stimulus"] * self.stimulus + ["choice"] if name in trials]
        labels = [x for name in names for x in trials[name].astype("category").cat.categories]
        return self.changed(options=self.options.settled(_distinct(labels)), trials=trials)

    @property
    def _choices(self) -> Categorical:
        """The choice without its time, which knows how labels and offers are coded."""
        return Categorical().for_learner(taken=()).changed(options=self.options)

    def offer(self, design: pd.DataFrame | Arrays) -> Arrays:
        match = {MATCH: self.options.positions(design["stimulus"])} if self.stimulus else {}
        return self._choices.offer(design) | match

    def encode(self, arrays: Arrays, person: np.ndarray) -> Arrays:
        arrays = self._choices.encode(arrays, person) | self.offer(arrays)
        arrays["choice"][arrays["choice"] < 0] = np.nan
        return super().encode(arrays, person)

    def write(self, design: pd.DataFrame, drawn: Arrays) -> pd.DataFrame:
        return self._choices.write(design, drawn).assign(rt=drawn["rt"])

    def actions(self, data: Arrays) -> Arrays:
        return self._choices.actions(data) | {"rt": np.nan_to_num(data["rt"])}

    def summary(self, trials: pd.DataFrame) -> pd.Series | pd.DataFrame:
        if not self.stimulus:
            return self._choices.summary(trials)
        correct = self.options.positions(trials["choice"]) == self.offer(trials)[MATCH]
        return pd.Series(1.0 * correct, trials.index, name="correct")

    # The race

    def log_decided(self, values: Named) -> np.ndarray:
        """The chosen accumulator finishes at this time, and all the others are still running."""
        values = self._match_first(values)
        t, choice = values["rt"] - values["nondecision"], values["choice"]
        winner, *others = self._runners(values)
        density, t = t > 0, np.maximum(t, 1e-6)
        for place, loser in enumerate(others, 1):
            if (won := choice == place).any():  # there it swaps with the winner so far
                winner, loser = _either(won, loser, winner), _either(won, winner, loser)
            density = density * _at(t, self.accumulator.survival, loser, absent=1)
        density = density * _at(t, self.accumulator.density, winner, absent=0)
        return np.log(np.maximum(density, 1e-300))

    def decided_by(self, rt: Any, values: Named) -> np.ndarray:
        t, survival = rt - values["nondecision"], self.accumulator.survival
        runners = self._runners(self._match_first(values))
        return (t > 0) * (1 - prod(_at(np.maximum(t, 1e-6), survival, r, 1) for r in runners))

    def _match_first(self, values: Named) -> Named:
        """If the wrong options are all alike, any error can count as the second. That is quicker,
        because each option then has one drift on all of a person's trials."""
        own = any(isinstance(values[p.name], list | tuple) for p in self.accumulator.parameters)
        if not self.stimulus or own or ABSENT.format(0) in values:
            return values
        return {**values, MATCH: 0, "choice": values["choice"] != values[MATCH]}

    def decide(self, values: Named, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        times, trials = [], np.zeros(len(values[PERSON]))
        for runner in self._runners(values):
            own, absent = {n: v + trials for n, v in runner.items()}, np.isneginf(runner["drift"])
            own |= {"drift": np.where(absent, 1, own["drift"]), "rng": rng}
            times.append(np.where(absent, np.inf, call(self.accumulator.draw, own)))
        return np.argmin(times, axis=0), np.min(times, axis=0) + values["nondecision"]

    def draw(self, output: Named, inputs: Named, rng: np.random.Generator) -> Arrays:
        # A copy of real trials gets each list as an array, with the options on its first axis.
        lists = {n: list(v) for n, v in output.items() if getattr(v, "ndim", 0) == 2}
        drawn = super().draw({**output, **lists}, inputs, rng)
        return drawn | {TALLY: 1.0 * (drawn["choice"][:, None] == range(len(self.options.labels)))}

    def _runners(self, values: Named) -> list[dict[str, Any]]:
        """The arguments of each option's accumulator."""
        count = values[TALLY].shape[-1] if TALLY in values else len(self.options.labels)
        each = {p.name: values[p.name] for p in self.accumulator.parameters}
        if self.stimulus:
            match, other = values["drift_match"], values["drift"]
            each["drift"] = [np.where(values[MATCH] == i, match, other) for i in range(count)]
        else:
            each["drift"] = list(values["drift"]) if np.iterable(values["drift"]) else []
        for name, value in each.items():
            if not isinstance(value, list | tuple):
                each[name] = [value] * count
            elif len(value) != count:
                raise InputError(
                    f"There are {count} options, so {name} must be a list of {count} values, one "
                    "for each. Name the options, as in h.Race(races.WALD, ['left', 'up', 'right'])."
                )
        if ABSENT.format(0) in values:
            absent = (values[ABSENT.format(i)] for i in range(count))
            each["drift"] = [
                np.where(a, -np.inf, v) for a, v in zip(absent, each["drift"], strict=True)
            ]
        return [{name: value[i] for name, value in each.items()} for i in range(count)]

    def drifts(self, values: Named) -> list[Any]:
        """With a stimulus, its option should be favoured whatever was estimated."""
        values = {**values, "drift_match": 1.0, "drift": 0.0} if self.stimulus else values
        return [runner["drift"] for runner in self._runners(values)]

    def chance(self, values: Named) -> Any:
        return 1 / sum(drift > -np.inf for drift in self.drifts(self._match_first(values)))

    def guess(self, values: Named, which: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        offered = [(which & (drift > -np.inf))[which] for drift in self.drifts(values)]
        return np.argmax(offered * rng.random(np.shape(offered)), axis=0)


def _either(first: np.ndarray, a: dict[str, Any], b: dict[str, Any]) -> dict[str, Any]:
    """The arguments `a` on the trials marked `first`, and `b` on the rest."""
    return {n: a[n] if a[n] is b[n] else np.where(first, a[n], b[n]) for n in a}


def _at(t: Any, function: Callable[..., np.ndarray], runner: dict[str, Any], absent: int) -> Any:
    """A density or survival at `t`, or `absent` for an option that was not on offer."""
    result, offered = call(function, runner | {"t": t}), runner["drift"] > -np.inf
    return np.maximum(result if np.all(offered) else np.where(offered, result, absent), 0)


def _place_starts(
    rt: np.ndarray, scored: np.ndarray, drift_match: Any = 2.0, **rest: Any
) -> dict[str, np.ndarray]:
    """The winner covers about drift × time, so that is where to look for the threshold."""
    times = SortedTimes(rt, scored)
    placed = leading_edge(times, **rest)
    decision_time = np.maximum(times.quantile(0.5) - placed["nondecision"], 0.01)
    return placed | {"threshold": np.maximum(drift_match, 1) * decision_time}


def _fewer_options(trials: pd.DataFrame, person: np.ndarray, unused: Any) -> Iterator[Question]:
    """Ask about a person or a condition whose many trials never involve some of the options."""
    if OFFERED.name in trials:
        return
    trials = trials.loc[:, ~trials.columns.duplicated()]
    options = Options(labels=tuple(_distinct(trials["stimulus"].dropna().unique())))
    shown, chosen = (options.positions(trials[name]) for name in ("stimulus", "choice"))
    count, rows = len(options.labels), chosen >= 0
    if count < 3:
        return
    # Blocks may have no column. In runs this long, an option is not absent by chance.
    kinds = {f"with one value of {h}": codes(trials[h]) for h in trials if h != "rt"}
    kinds["that come in a row"] = np.arange(len(trials)) // (25 * count)
    for kind, level in kinds.items():
        level = level[rows] + 1
        seen = np.zeros((2, level.max(initial=0) + 1, count), dtype=bool)
        seen[0, level, shown[rows]] = seen[1, level, chosen[rows]] = True
        fewer = (seen[0].sum(-1) > 1) & ~seen.any(axis=0).all(-1)
        if (fewer & (np.bincount(level, minlength=1) >= FEW * count)).any():
            yield Question(
                "options",
                f"On many trials {kind}, some of the {count} options are never shown or chosen, "
                "but all would run in the race. If they were not on offer, list each trial's "
                "options in a column offered, as in A,C.",
            )
            return


def _distinct(labels: Iterable[Any]) -> list[Any]:
    """One spelling of each, where 1 and 1.0 are alike, and so are left and Left."""
    return list({as_text(label).casefold(): label for label in labels}.values())


def _unmatched(name: str, other: str, trials: pd.DataFrame) -> pd.Series:
    """Marks the labels of one column that the other never has, though it has several."""
    answered = trials["choice"].notna()
    labels = _distinct(trials[other][answered].unique())
    absent = answered & (Options(labels=tuple(labels)).positions(trials[name]) < 0)
    return absent & (len(labels) > 1) & (answered.sum() >= FEW * (len(labels) + 1))


SAME_LABELS = (
    Rule(
        "stimulus",
        partial(_unmatched, "stimulus", "choice"),
        "is never anyone's choice. Name the correct option with the label that it has in choice, "
        'as with --recode stimulus=OLD:NEW or read_trials(recode={"stimulus": {OLD: NEW}})',
    ),
    Rule(
        "choice",
        partial(_unmatched, "choice", "stimulus"),
        "is never the stimulus, and would run in every race as one more option. If it is a miss or "
        "a wrong key, declare it with --missing or read_trials(missing=)",
    ),
)
