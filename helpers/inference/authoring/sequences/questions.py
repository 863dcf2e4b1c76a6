"""What a table of learning trials leaves open, and a fit must not guess.

Were the rows saved in order? Were several problems interleaved? Did learning start afresh? The
signs are in columns that the model does not read: in their names, in how they run, and in how the
choices follow them. A column that the user has given, even as a constant, closes its question.
"""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtr

from helpers.errors import InputError
from helpers.tables.cells import as_text
from helpers.tables.chronology import moments, ranks
from helpers.tables.headers import NUMBERED, plain, words
from helpers.tables.remedies import column_option, constant_option
from helpers.tables.rows import codes, combined, previous, repeats, steps, whose

from . import order
from .histories import RECOUNT, Histories

# Words in a header or a label. A block is not among them, since it often means a reversal.
OCCASIONS = {
    *("session", "ses", "sess", "run", "file", "filename", "game", "episode", "round", "task"),
    *("day", "date", "visit", "wave", "timepoint", "phase", "part", "pre", "post", "baseline"),
}
# Words in the header of a column that follows from the choices, and so says nothing of the task.
RESULTS = {"correct", "corr", "accuracy", "acc", "optimal", "best", "better", "chosen", "chose"}
# A pattern for a header in its `plain` form.
PROBLEM = re.compile(
    rf"((stim(ulus|uli)?|symbol|image|cue)?(pair|set|stim|stimulus|cue)|context|problem)"
    rf"({NUMBERED}|type|name)"
)
UNLIKELY = 1e-4  # the chance that choices alone raise a question for nothing
LEAST_GAIN = 0.03  # in the share of choices that repeat, for a cue to matter
SHORTEST_BLOCK = 4  # trials


class Sorting(NamedTuple):
    """A column that sorts trials into kinds: each row's `kind`, and where that `changes`."""

    header: Hashable
    kind: np.ndarray
    changes: np.ndarray
    in_blocks: bool


class Questions:
    """Asks about clean `trials`, whose owners `person` numbers.

    The learner's rules `read` some columns, and nothing in it reads the `unused` ones. `choice`
    names the column of its choices, if it makes any.
    """

    def __init__(
        self,
        histories: Histories,
        trials: pd.DataFrame,
        person: np.ndarray,
        read: Sequence[str],
        unused: Sequence[Hashable],
        choice: str | None,
    ) -> None:
        self.trials, self.read, self.unused = trials, read, unused
        self.history = histories.numbered(trials, person)
        self.unsorted = histories.unsorted(trials, self.history)
        self.before = previous(self.history)
        self.choice = codes(trials[choice]) if choice else np.full(len(trials), -1)
        self.repeated = repeats(self.choice, self.before)
        self.usually_repeated = np.nansum(self.repeated) / max(np.isfinite(self.repeated).sum(), 1)
        self.sortings = [sorting for header in unused if (sorting := self._sorting(header))]

    def _sorting(self, header: Hashable) -> Sorting | None:
        if words(header) & RESULTS:
            return None
        kind = codes(self.trials[header])
        most = len(kind) / 3  # with more kinds than this, it is a measure
        if not 0 < kind.max() <= most:
            return None
        changes = repeats(kind, self.before) == 0
        if not changes.any() or (kinds := combined(self.history, kind).max()) > most:
            return None
        in_blocks = changes.mean() < order.OFTEN or changes.sum() <= kinds
        return Sorting(header, kind, changes, in_blocks)

    def ask(self) -> None:
        counter = "trial" if "trial" in self.trials else self._checked_counter()
        if "cue" not in self.trials:
            self._ask_about_problems()
        occasions = list(filter(self._is_an_occasion, self.sortings))
        if "restart_by" not in self.trials:
            self._ask_about_occasions(occasions)
            self._ask_about_recounts(counter)
            self._ask_about_blocks()
        if "sort_by" not in self.trials:
            for sorting in [*occasions, *(s for s in self.sortings if plain(s.header) == "block")]:
                self._ask_about_order_of(sorting)

    # Order

    def _checked_counter(self) -> Hashable | None:
        """The column that counts the trials, if any. Refuses rows that go against it."""
        counter = order.find_counter(self.trials, self.unused, self.history)
        if counter is not None:
            order.check_order(self.trials, counter, self.unsorted)
        for header in self.unused:
            if counter is None or order.COUNTER.fullmatch(plain(header)):
                order.check_clock(self.trials, header, self.unsorted, self.choice)
        return counter

    def _ask_about_order_of(self, occasion: Sorting) -> None:
        """Learning carries over, so an earlier session must not come after a later one."""
        header, kind, changes, _ = occasion
        cells = self.trials[header]
        back = changes & (steps(ranks(cells), self.before) < 0)
        if not back.any() or (previous(combined(self.history, kind))[changes] >= 0).any():
            return  # labels that come back, as runs do in each session, are no calendar
        if cells[changes].astype(str).str.contains(r"(?i)\d|pre|post|baseline|follow").all():
            row = back.argmax()
            raise InputError(
                f"{whose(self.trials, row)}: {header} {as_text(cells.iloc[row])} comes after "
                f"{as_text(cells.iloc[self.before[row]])}, and learning carries over. To put "
                f"them in order, use {column_option('sort_by', header)}. {order.AS_THEY_ARE}"
            )

    # Interleaved problems

    def _ask_about_problems(self) -> None:
        """A choice is usually most like the last. With cues, it is like its cue's last."""
        suspects = {}
        for header, kind, changes, in_blocks in self.sortings:
            if in_blocks or self._is_read_already(kind):
                continue
            within_kind = repeats(self.choice, previous(combined(self.history, kind)))
            gain = (within_kind - self.repeated)[changes]
            gain = gain[~np.isnan(gain)]
            # A sign test: each gain is 1, 0 or −1.
            z = gain.sum() / np.sqrt(max(gain @ gain, 1))
            shown = (
                ndtr(-z) < UNLIKELY and gain.mean() > LEAST_GAIN and not self._is_a_result(changes)
            )
            # A name is enough, unless the choices speak against it.
            named = bool(PROBLEM.fullmatch(plain(header)))
            if shown or (named and z > -1):
                suspects[header] = z + named
        if suspects:
            header = max(suspects, key=suspects.__getitem__)
            raise InputError(
                f"Does {header} say which of several interleaved problems a trial belongs to? If "
                f"so, each needs its own values: use {column_option('cue', header)}. If all trials "
                f"teach about the same options, use {constant_option('cue', 'same')}."
            )

    def _is_read_already(self, kind: np.ndarray) -> bool:
        """Whether a column only repeats what the model knows, such as which options were shown."""
        read = [codes(self.trials[name]) for name in self.read]
        known = combined(np.zeros_like(kind), *(own for own in read if own.max() < order.FEWEST))
        return bool(combined(known, kind).max() == known.max())

    def _is_a_result(self, changes: np.ndarray) -> bool:
        """Whether a column, such as `correct`, hardly changes while choice and reward do not."""
        same = self.repeated == 1
        if "reward" in self.trials and self.trials["reward"].nunique() <= 3:
            same &= steps(codes(self.trials["reward"]), self.before) == 0
        # Two cues with opposite answers look much the same, but then nobody sticks to an option.
        by_chance = 1 / max(self.choice.max() + 1, 2)
        people_stick = self.usually_repeated > by_chance + 0.06
        hardly = 0.12 if people_stick else 0.002  # as a share of those trials
        now_or_last = (same, same[self.before])
        return any(changes[quiet].sum() < hardly * quiet.sum() for quiet in now_or_last)

    # Restarts

    def _is_an_occasion(self, sorting: Sorting) -> bool:
        if not sorting.in_blocks:
            return False
        label = words(self.trials[sorting.header].iloc[sorting.changes.argmax()])
        named = (words(sorting.header) | label) & OCCASIONS
        return bool(named) and not label & {"reversal", "reversed"}

    def _ask_about_occasions(self, occasions: list[Sorting]) -> None:
        problems = [s for s in self.sortings if s.in_blocks and PROBLEM.fullmatch(plain(s.header))]
        if not (found := [*occasions, *problems]):
            return
        header, _, changes, _ = max(found, key=lambda s: (s.changes.sum(), s.header != "file"))
        own = self.trials[header][self.history == self.history[changes.argmax()]]
        rarer = " or ".join(str(s.header) for s in found if s.changes.sum() < changes.sum())
        self._refuse(
            f"{header} changes within a person (in the order "
            f"{', '.join(map(as_text, own.unique()[:4]))})",
            changes,
            column_option("restart_by", header)
            + (f"; or if only with each {rarer}, name that instead" if rarer else ""),
        )

    def _ask_about_recounts(self, counter: Hashable | None) -> None:
        if counter is None:
            return
        again = steps(moments(self.trials[counter]), self.before) < 0
        if not 0 < again.mean() < 0.4:  # more often, and the user has said that it is no count
            return
        blocks = [sorting.header for sorting in self.sortings if (sorting.changes == again).all()]
        if blocks:
            remedy = column_option("restart_by", blocks[0])
        else:
            named = "" if counter == "trial" else f"{column_option('trial', counter)}, with "
            remedy = named + constant_option("restart_by", RECOUNT)
        self._refuse(f"{counter} is counted from the beginning again", again, remedy)

    def _ask_about_blocks(self) -> None:
        """Where people start afresh, they no longer tend to repeat their last choice."""
        schedule = [
            s.changes for s in self.sortings if re.match("probability_|mean_", str(s.header))
        ]
        for header, _, changes, _ in self.sortings:
            first = self.repeated[changes & np.isfinite(self.repeated)]
            if not bdtr(first.sum(), len(first), self.usually_repeated) < UNLIKELY:
                continue
            # A column that follows from the choices has many short stretches, and blocks have none.
            beginnings = (changes | (self.before < 0))[self.history.argsort(kind="stable")]
            lengths = np.bincount(beginnings.cumsum())[1:]
            # A block that comes with a new schedule is taken for a reversal, as in our own design.
            reverses = bool(schedule) and np.any(schedule, axis=0)[changes].all()
            if np.quantile(lengths, 0.1) >= SHORTEST_BLOCK and not reverses:
                sign = f"people stop repeating their choices when {header} changes"
                self._refuse(sign, changes, column_option("restart_by", header))

    def _refuse(self, sign: str, where: np.ndarray, remedy: str) -> None:
        raise InputError(
            f"Participant {self.trials['participant'].iloc[where.argmax()]}: {sign}. Does learning "
            f"start afresh there, as it would with new options? If so, use {remedy}. If it carries "
            f"over, use {constant_option('restart_by', 'never')}."
        )
