"""Across a study's files, two people must not be pooled, nor one counted twice."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import pandas as pd

from helpers.errors import InputError
from helpers.tables.columns import Column
from helpers.tables.copies import measured
from helpers.tables.headers import OCCASION, named_like
from helpers.tables.identity import FEWEST_TRIALS, id_key
from helpers.tables.remedies import column_option, option
from helpers.tables.rows import row_hashes

from . import names

SHORT_FOR_SESSION = re.compile(r"[st]\d|part\d")


@dataclass(frozen=True)
class Part:
    """One person's trials in one file. It is `timed` if they hold times that could not recur."""

    path: Path
    who: str
    occasion: tuple[object, ...]
    rows: bytes
    timed: bool

    def overlaps(self, other: "Part") -> bool:
        return self.rows in other.rows or other.rows in self.rows

    def same_occasion(self, other: "Part") -> bool:
        pairs = zip(self.occasion, other.occasion, strict=True)
        return all(pd.isna(a) or pd.isna(b) or a == b for a, b in pairs)


class Owners:
    """Whose trials are in which file. `trials` are clean, and indexed by file and row."""

    def __init__(
        self, trials: pd.DataFrame, columns: Sequence[Column], files: Sequence[Path]
    ) -> None:
        times = measured(trials, columns)
        compared = dict.fromkeys([*(c.name for c in columns if c.name in trials), *times])
        rows = row_hashes(trials, compared)
        clock = row_hashes(trials, times)
        occasions = trials[named_like(trials.columns, OCCASION)].to_numpy(object)
        groups = trials.groupby([trials.index.get_level_values(0), "participant"]).indices
        self.parts = [
            Part(
                files[number],
                who,
                tuple(occasions[own[0]]),
                rows[own].tobytes(),
                timed=bool(times) and len(set(clock[own].tolist())) >= FEWEST_TRIALS,
            )
            for (number, who), own in groups.items()
        ]
        by_person: dict[str, list[Part]] = {}
        for part in self.parts:
            by_person.setdefault(part.who, []).append(part)
        self.spread = {who: own for who, own in by_person.items() if len(own) > 1}
        self.one_a_file = len({part.path for part in self.parts}) == len(self.parts)

    def check(self) -> None:
        self._check_tasks_and_folders()
        sessions = f"If they are two sessions, use {column_option('session', 'file')}."
        _refuse_copies(self._copies(), sessions)
        _refuse_copies(list(self._twins()), "If they are two people, rename one file.")
        self._check_default_ids()

    def _pairs(self) -> Iterator[tuple[Part, Part]]:
        for own in self.spread.values():
            yield from combinations(own, 2)

    def _check_tasks_and_folders(self) -> None:
        paths = [part.path for own in self.spread.values() for part in own]
        tasks = {path: names.labels_from_name(path).get("task") for path in paths}
        homes = {path: names.home(path) for path in paths}
        for a, b in self._pairs():
            if tasks[a.path] != tasks[b.path]:
                raise InputError(
                    f"{a.path} and {b.path} are different tasks, and would be fitted as one. "
                    f"Choose one, as with {option('where', f'task={tasks[a.path]}')}."
                )
            shared = set(homes[a.path]) & set(homes[b.path])
            if homes[a.path] == homes[b.path] or not a.same_occasion(b):
                continue
            if id_key(a.who) not in map(id_key, shared):  # unless both are in their own folder
                folders = (f for x in (b, a) for f in homes[x.path] if f not in shared)
                raise InputError(
                    f"{a.path} and {b.path} would both be participant {a.who!r}, but may be two "
                    f"people. If they are, use {column_option('participant', 'folder+participant')}"
                    f". If the folders are sessions, use {column_option('session', 'folder')}. "
                    "If one holds copies, leave it out, as with "
                    f"{option('where', f'folder!={next(folders, b.path.parent.name)}')}."
                )

    def _copies(self) -> list[list[Part]]:
        """Two files that hold the same trials of one person, with the original first."""
        suspects = [(a, b) for a, b in self._pairs() if a.overlaps(b)]
        doubted = {a.who for a, _ in suspects}
        # A consistent person may answer two sessions alike, in a study where others did two too.
        innocent = [len(own) for who, own in self.spread.items() if who not in doubted]
        return [
            sorted((a, b), key=lambda part: (-len(part.rows), len(str(part.path))))
            for a, b in suspects
            if (a.timed and b.timed)
            or (a.same_occasion(b) and innocent.count(len(self.spread[a.who])) <= len(doubted))
        ]

    def _twins(self) -> Iterator[tuple[Part, Part]]:
        """Two people with the same trials. Many answer a questionnaire alike, so it takes more."""
        timed: dict[bytes, Part] = {}
        by_name = {tuple(names.parts(p.who)): p for p in self.parts if p.who in p.path.name}
        for part in sorted(self.parts, key=lambda part: len(part.who)):
            # Either equal times, or one file's name within the other's, as in "Copy of p01".
            own = tuple(names.parts(part.who))
            within = (name for n in range(1, len(own)) for name in (own[:n], own[-n:]))
            suspects = [by_name[name] for name in within if name in by_name and own in by_name]
            suspects += [timed.setdefault(part.rows, part)] if part.timed else []
            for other in suspects:
                if other.who != part.who and other.path != part.path and other.overlaps(part):
                    yield other, part
                    break

    def _check_default_ids(self) -> None:
        """Files named for different people hold one ID, as when nobody changed the default."""
        if not self.one_a_file:
            return
        for a, b in self._pairs():
            if not a.same_occasion(b) or names.home(a.path) != names.home(b.path):
                continue
            own = [id_key(names.labels_from_name(part.path)["participant"]) for part in (a, b)]
            few = len(self.spread[a.who]) <= 3
            numbered = all(re.search(r"\d", name) for name in own)
            like_sessions = not numbered or all(map(SHORT_FOR_SESSION.fullmatch, own))
            if any(map(names.is_a_session, own)) or (few and like_sessions):
                continue
            if own[0] != own[1] and not all(id_key(a.who) in name for name in own):
                raise InputError(
                    f"{a.path} and {b.path} both say participant {a.who!r}, but their names "
                    f"suggest two people. If so, use {column_option('participant', 'file')}. If "
                    f"they are one person's sessions, use {column_option('session', 'file')}."
                )


def _refuse_copies(pairs: Sequence[Sequence[Part]], otherwise: str) -> None:
    """Each pair is an original and its copy. Without times, there may be another explanation."""
    if not pairs:
        return
    first, copy = pairs[0]
    problem = (
        f"{first.path} and {copy.path} hold the same trials of participant {first.who}, which "
        "would count twice. Leave out the copies with "
        f"{names.without(*(pair[1].path for pair in pairs))}."
    )
    raise InputError(problem if copy.timed else f"{problem} {otherwise}")
