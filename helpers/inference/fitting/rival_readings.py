"""Let the model say whether its table was read rightly, by fitting it under other readings too.

Only a few people are fitted, so this takes about as long in a large study as in a small one.
A question that has to name people `needs_everyone`.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from helpers.errors import InputError
from helpers.inference.core.derived_columns import follow_responses
from helpers.inference.core.likelihood import per_trial
from helpers.inference.core.study import Study
from helpers.inference.core.values import with_ids
from helpers.inference.search.problem import Problem
from helpers.inference.search.starts import search
from helpers.tables.columns import Column
from helpers.tables.headers import plain, words
from helpers.tables.mixtures import Mixtures
from helpers.tables.questions import Question, Reading
from helpers.tables.remedies import by_option, column_option, constant_option, option
from helpers.tables.rows import codes, combined, listed_ids
from helpers.tables.validation import Validator

# These bound the work, at about a second.
MOST_PEOPLE, MOST_ROWS_EACH, MOST_ROWS, MOST_OF_A_KIND = 20, 1000, 5000, 16
# No model is exactly right, so on real data a wrong reading often gains a little. A gain in
# log-likelihood is clear if it passes both of these, which no sound public data set did.
CLEAR_GAIN, CLEAR_GAIN_A_TRIAL = 10, 0.01
FOR_A_FEW = 20  # among those who each pass CLEAR_GAIN. Of 197 real people, one gained 9 by chance
CLEAR_LOSS = 3  # a likelihood ratio of 20, against a reading that the table itself hints at
SURE = 4  # standard errors
MOST_CONDITIONS = 6
# In shuffled rows, blocks look like cues. If a choice means correct, reversals look like restarts.
WAITS_FOR = {"cue": "order", "restart": "coding"}
LEVEL = "level of the condition"


class SampleFit:
    """A fit of some `trials`, with the settings of the `whole` problem."""

    def __init__(self, whole: Problem, trials: pd.DataFrame, by: Sequence[str] = ()) -> None:
        people = whole.study.people
        read = {*people, *by, *(column.name for column in whole.model.columns)}
        self.study = Study(
            whole.model, trials.loc[:, trials.columns.isin(read)], [*people.columns[1:], *by]
        )
        fixed = with_ids(whole.fixed, people)
        self.problem = Problem(self.study, fixed, [p.name for p in whole.free], whole.bounds)
        # If the whole fit is compiled, it will use the same loop.
        self.objectives = self.problem.objectives(long_job=whole.long_job)
        self.x = np.full((len(self.study.people), len(whole.free)), np.nan)

    def without_search(self, x: np.ndarray) -> float:
        """The log-likelihood with no search: at `x`, or at ordinary values if those do better."""
        return -sum(
            own.value(np.stack([x[own.batch.people], own.centre]), own.everyone).min(axis=0).sum()
            for own in self.objectives
        )

    def scores(self, starts: int, warm: np.ndarray | None = None) -> pd.Series:
        """Search, and give each row's log-likelihood under its index."""
        for own in self.objectives:
            first = None if warm is None else warm[None, own.batch.people]
            self.x[own.batch.people] = search(own, starts, 0, first).x
        study, values = self.study, self.problem.values_at(self.x)
        scores = per_trial(study, values, study.response.log_likelihood)
        return pd.Series(scores, study.trials.index[study.row])


def _wins(reading: Reading, gain: pd.Series, least: float = CLEAR_GAIN) -> bool:
    at_first = reading.first_trials is None or gain[reading.first_trials[gain.index]].sum() > 0
    return bool(at_first and gain.sum() > max(least, CLEAR_GAIN_A_TRIAL * gain.count()))


class RivalReadings:
    """The `questions` that fits of a sample raise, and `remarks` that need no answer."""

    def __init__(self, problem: Problem, accept: Sequence[str], everyone: bool = False) -> None:
        self.problem, self.study, self.model = problem, problem.study, problem.model
        self.remarks: list[str] = []
        self.questions: list[Question] = []
        self.needs_everyone = False
        if not self.study.unused and not self.model.readings:
            return
        rows = np.arange(len(self.study.trials)) if everyone else self._sample()
        self.trials = self.study.trials.iloc[rows].reset_index(drop=True)
        self.trials.attrs = {}
        self.person = codes(self.study.learner[rows])
        answered = self.study.validator.answered[rows]
        self.mixtures = Mixtures(
            self.trials, self.model.columns, self.person, answered, self.study.settled
        )
        if not answered.any():
            return
        kinds = defaultdict(list)
        for reading in self._readings():
            kinds[reading.question.name].append(reading)
        for name in sorted(set(kinds) - set(accept), key=lambda name: (name != "order", name)):
            if all(question.name != WAITS_FOR.get(name) for question in self.questions):
                self._judge(sorted(kinds[name], key=lambda one: not one.hinted)[:MOST_OF_A_KIND])
        self.needs_everyone &= len(rows) < len(self.study.trials)
        with suppress(InputError):
            self._judge_suspects(accept)
            is_plain = not (self.model.sequential or self.model.several_rows)
            if is_plain and self.mixtures.few and not self.questions:
                self._judge_conditions()

    def _sample(self) -> np.ndarray:
        """The rows of a few people from all over the table."""
        person = self.study.validator.person
        counts = np.bincount(person)
        size = np.clip(MOST_ROWS // min(np.median(counts), MOST_ROWS_EACH), 1, MOST_PEOPLE)
        rows = np.flatnonzero(np.isin(person, np.linspace(0, len(counts) - 1, int(size)).round()))
        each = (rows[person[rows] == who][:MOST_ROWS_EACH] for who in np.unique(person[rows]))
        return np.sort(np.concatenate(list(each)))

    @cached_property
    def _as_it_stands(self) -> tuple[np.ndarray, pd.Series]:
        """The sample's estimates, and each row's log-likelihood."""
        fit = SampleFit(self.problem, self.trials)
        scores = fit.scores(self.model.starts)
        return fit.x, scores

    def _readings(self) -> Iterator[Reading]:
        if self.model.readings:
            yield from self.model.readings(self.trials, self.person, self.mixtures.unused)
        for column in self.model.columns:
            if column.name in self.study.assumed and column.kind not in ("binary", "label"):
                yield from self._in_place_of_default(column)

    def _in_place_of_default(self, column: Column) -> Iterator[Reading]:
        """A column that took its default may be in the table after all, under another name."""
        validator, trials = self.study.validator, self.trials
        reader = Validator((), time_unit=validator.time_unit)
        clues = words(column.name)
        # If t2 was given as time_second, t1 may be time_first.
        for ours, theirs in self.study.record.options.get("columns", {}).items():
            clues |= words(theirs) if words(ours) & words(column.name) else set()
        given = [c.name for c in validator.columns if c.name in trials and c.kind == "number"]
        for header in self.mixtures.unused:
            named = bool(column.resembles and re.search(column.resembles, plain(header)))
            try:
                numbers = pd.Series(reader.read(trials[header], column))
            except InputError:
                continue
            values = numbers.dropna()
            # An experimenter sets round numbers, and a mere 0 and 1, or 1 and 2, are codes.
            is_round = np.allclose(values, values.round(2)) and set(values) not in (
                {0, 1},
                {1, 2},
            )
            if (values == column.default).all() or not (named or is_round):
                continue
            table = trials.assign(**{column.name: numbers.fillna(column.default)})
            if any(np.any(rule.broken(table)) for rule in validator.rules):
                continue
            if named or not any(_same_kinds(trials[header], trials[name]) for name in given):
                text = (
                    f"There is no column {column.name!r}, but there is {header!r}. If that is it, "
                    f"use {column_option(column.name, header)}."
                )
                hinted = named or bool(words(header) & clues) or _half_resembles(header, column)
                # Confidence, say, predicts a response time better than any stimulus does.
                if hinted or self.study.response.exact:
                    yield Reading(Question("default", text), table, hinted, from_column=header)

    def _judge(self, readings: list[Reading]) -> None:
        """Ask about the best of some readings of one kind, if it wins."""
        try:
            x, scores = self._as_it_stands
            fits = [(r, SampleFit(self.problem, r.table)) for r in readings]
        except InputError:  # a sample cannot be fitted alone, as when it parts a group of players
            self.questions += [reading.question for reading in readings if reading.hinted][:1]
            return
        if len(fits) > 1:
            fits.sort(key=lambda pair: -pair[1].without_search(x))
        fair = (pair for pair in fits if not self._is_derived(pair[0].from_column))
        likeliest = [*islice(fair, 2), *islice((pair for pair in fair if pair[0].hinted), 1)]
        gains = [(reading, fit.scores(1, x) - scores) for reading, fit in likeliest]
        for reading, gain in sorted(gains, key=lambda pair: -pair[1].sum()):
            own = gain.groupby(self.person[gain.index]).transform("sum")  # each row's person's
            wins = _wins(reading, gain)
            some = wins or _wins(reading, gain[own > CLEAR_GAIN], FOR_A_FEW)
            is_split = some and -gain[own < -CLEAR_GAIN].sum() > FOR_A_FEW
            if reading.remark:
                self.remarks += [reading.question.text] * wins
            elif is_split or wins or (reading.hinted and gain.sum() > -CLEAR_LOSS):
                asked = self._for_some(reading, gain, own) if is_split else reading.question
                self.questions.append(asked)
                self.needs_everyone |= is_split or bool(reading.only_for)
                return

    def _for_some(self, reading: Reading, gain: pd.Series, own: pd.Series) -> Question:
        """Name those who gain. A column that parts the clear cases, such as a site, says best."""
        rows, why = own > 0, ""
        for kinds in self.mixtures.few:
            gains = gain.groupby(kinds.codes[gain.index]).transform("sum") > 0
            if (gains == (own > 0))[own.abs() > CLEAR_LOSS].all():
                rows, why = gains, f" That goes with {kinds.header}."
        ids = listed_ids(self.trials, rows.index[rows])
        remedy = f"Mend their rows, or fit them apart with {option('where', f'participant={ids}')}"
        if setting := reading.only_for:
            already = self.trials[setting].dropna().unique() if setting in self.trials else ()
            remedy = f"So add {constant_option(setting, ','.join([*already, ids]))}"
        text = f"{reading.question.text} But it is so only for {ids}: others fit clearly worse."
        return Question(reading.question.name, f"{text}{why} {remedy}.")

    def _is_derived(self, header: Any) -> bool:
        trials = self.trials[self.mixtures.answered]
        return header is not None and bool(follow_responses(self.study, trials, [header]))

    def _judge_suspects(self, accept: Sequence[str]) -> None:
        """Ask about rows whose choices the model predicts no better than their own proportions.

        They must also be predicted worse than the other rows with the same choice.
        """
        response, asked = self.study.response, set(accept)
        if not (response.exact and response.choice and response.choice.name in self.trials):
            return
        choice = pd.Series(codes(self.trials[response.choice.name]))
        for question, rows in islice(self.mixtures.suspects(), 10 * MOST_OF_A_KIND):
            scores = self._as_it_stands[1].reindex(choice.index)
            own, others = scores[rows].dropna(), scores[~rows].groupby(choice)
            made, counts = choice[own.index], choice[own.index].value_counts()
            # Rows with only one choice are compared with a fair coin.
            shares = counts / len(own) if len(counts) > 1 else 0.5
            unexplained = own.sum() < xlogy(counts, shares).sum()
            error = np.sqrt(made.map(others.var() * (1 + len(own) / others.count())).sum())
            is_clear = (made.map(others.mean()) - own).sum() > max(SURE * error, CLEAR_LOSS)
            if unexplained and is_clear and question.name not in asked:
                self.questions.append(question)
                asked.add(question.name)

    def _judge_conditions(self) -> None:
        """Remark on the column that moves the responses most, if separate fits win by BIC."""
        response = pd.DataFrame(self.study.response.summary(self.trials)).iloc[:, 0]
        moved = {}
        for kinds in self.mixtures.few:
            cell = combined(self.person, kinds.codes)
            extra = cell.max() - self.person.max()
            if len(kinds.labels) <= MOST_CONDITIONS and 0 < extra < len(cell) / 20:
                means = [response.groupby(own).transform("mean") for own in (cell, self.person)]
                between = ((means[0] - means[1]) ** 2).sum() / extra
                # An F ratio, which is near 1 for a column of noise.
                if between > (1 + SURE * np.sqrt(2 / extra)) * (response - means[0]).var():
                    moved[kinds.header] = between
        ranked = sorted(moved, key=moved.__getitem__, reverse=True)[:MOST_CONDITIONS]
        if (header := next((h for h in ranked if not self._is_derived(h)), None)) is not None:
            x, scores = self._as_it_stands
            levels = self.trials.assign(**{LEVEL: codes(self.trials[header])})
            apart = SampleFit(self.problem, levels, [LEVEL])
            cost = (apart.x.size - x.size) * np.log(scores.count() / len(x)) / 2
            if (apart.scores(1) - scores).sum() > cost + CLEAR_GAIN:
                self.remarks.append(
                    f"People respond differently with {header}, which this fit pools. Check that "
                    "it does not mark practice, other people or other units. If it is a "
                    f"condition, see vary, or use {by_option(header)}."
                )


def _half_resembles(header: Hashable, column: Column) -> bool:
    """Whether a header would match `resembles` with the help of one word of the column's name."""
    return any(
        re.search(column.resembles, plain(header) + word) and not re.search(column.resembles, word)
        for word in words(column.name)
    )


def _same_kinds(cells: pd.Series, others: pd.Series) -> bool:
    """Whether one column only restates another, as a delay in weeks does a delay in days."""
    one, other = codes(cells), codes(others)
    return bool(0 < one.max() == other.max() == combined(one, other).max())
