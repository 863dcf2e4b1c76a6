"""Before anything is estimated: every row must be a real trial, of one person, and count once."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from helpers.errors import InputError

from . import times
from .copies import Copies, twins
from .headers import TRIAL_COUNTER, named_like, plain
from .mixtures import Mixtures
from .record import Record
from .remedies import option
from .rows import row_hashes
from .validation import PER_SECOND, Validator


class Audit:
    """Questions about `trials` that a `validator` has cleaned, whose every cell may be sound.

    Columns in `settled` are not questioned: the user fits by them, or has chosen rows by them.
    """

    def __init__(self, validator: Validator, trials: pd.DataFrame, settled: Sequence[str]) -> None:
        self.validator, self.record, columns = validator, Record.of(trials), validator.columns
        if trials.columns.has_duplicates:
            trials = trials.loc[:, ~trials.columns.duplicated()]
        self._whole, self.person, answered = trials, validator.person, validator.answered
        responses = [column for column in columns if column.response and column.name in trials]
        if validator.several_rows:  # a trial's rows come together, and share their responses
            changes = np.diff(row_hashes(trials, [column.name for column in responses])) != 0
            first = np.r_[True, changes | (np.diff(self.person) != 0)]
            trials, self.person, answered = trials[first], self.person[first], answered[first]
        self.trials, rows = trials, np.flatnonzero(answered)
        self.times = {
            column.name: times.Times(trials[column.name].to_numpy()[rows], self.person[rows], rows)
            for column in responses
            if column.seconds and len(rows)
        }
        used = ["participant", *(column.name for column in columns)]
        known = set(map(plain, [*used, *settled, *self.record.chosen_by]))
        unused = [header for header in trials if plain(header) not in known]
        self.mixtures = Mixtures(trials, columns, unused, self.person, answered)

    def on_reading(self) -> None:
        """Refuse what is wrong whatever the user does next."""
        # Timeouts come first. Left out as if they were screens, they would not be allowed for.
        self._check_times(partial(times.pile, end=times.SLOW), times.about_pile)
        self.mixtures.check_screens()
        self._check_times(partial(times.pile, end=times.FAST), times.about_pile)
        self._check_times(times.spike, times.about_pile)
        self._check_times(times.pauses, times.about_pauses)
        self._check_copies()

    def on_fitting(self) -> None:
        """Also refuse what the user might yet have filtered out, or fitted apart."""
        if not self.record.describes(self._whole, self.validator.columns):
            self.on_reading()
        if not self.record.rows:
            self.validator.notes += self.mixtures.silent_screens(drop=False)[1]
        self.mixtures.check_practice(learning=self.validator.keep_order)
        if not self.validator.keep_order:  # to a learner, such rows are interleaved problems
            self.mixtures.check_parts()
        self.mixtures.check_unmarked()
        self.mixtures.check_apart(self.record.apart)
        self.mixtures.check_people()

    def check_twins(self) -> None:
        """Refuse two IDs with the very same times. In a DataFrame, those may be a bootstrap."""
        if pair := twins(self.trials, self.validator.columns, self.person):
            copy, original = self.trials["participant"].iloc[list(pair)]
            raise InputError(
                f"Participants {original} and {copy} have the very same responses and times, so "
                "one person would count twice. Leave one out, as with "
                f"{option('where', f'participant!={copy}')}."
            )

    def _check_times(
        self,
        find: Callable[[times.Times], times.Times | None],
        explain: Callable[[np.ndarray, object, float], str],
    ) -> None:
        per_second = PER_SECOND[self.validator.time_unit]
        for name, own in self.times.items():
            if odd := find(own):
                place = self.validator.place(self.trials.index[odd.rows[0]], name)
                problem = explain(
                    odd.seconds, self.validator.their_names.get(name, name), per_second
                )
                raise InputError(f"{place}: {odd.seconds[0] * per_second:.12g} {problem}.")

    def _check_copies(self) -> None:
        if not (pair := Copies(self.trials, self.validator.columns, self.person).first()):
            return
        copy, original = pair
        # Without trial numbers, that would also drop the trials that the design repeats.
        how = ", as with table.drop_duplicates()" if named_like(self.trials, TRIAL_COUNTER) else ""
        raise InputError(
            f"{self.validator.locate(self.trials.index[copy])}: this trial of participant "
            f"{self.trials['participant'].iloc[copy]} is a copy of one {copy - original:,} rows "
            f"before it, and would count twice. Delete the copies{how}. If they were really "
            "done twice, add a session column to tell them apart."
        )
