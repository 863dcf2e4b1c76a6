"""Which stimuli to present, and how often."""

from collections.abc import Sequence

import pandas as pd

from helpers.models.shared.arguments import check_count

from .trials import LEVELS, STIMULUS, SYLLABLES, TIMINGS

PAIRS = (("B", "B"), ("G", "G"), ("B", "G"))  # heard and seen; the last is the McGurk pair


def design(repeats: int = 25) -> pd.DataFrame:
    """The 42 conditions of Lindborg & Andersen 2021, each presented `repeats` times."""
    repeats = check_count("repeats", repeats)
    one_sense_clear = [("high", level) for level in LEVELS] + [("mid", "high"), ("low", "high")]
    return _conditions(LEVELS, LEVELS, one_sense_clear, TIMINGS, repeats, repeats)


def focused_design(repeats: int = 25) -> pd.DataFrame:
    """As many trials as `design(repeats)`, all with noisy sound and a clear face, out of sync.

    Each of four single stimuli comes 3 × `repeats` times, and each of three pairs 10 × `repeats`.
    """
    repeats = check_count("repeats", repeats)
    return _conditions(["low"], ["high"], [("low", "high")], ["async"], 3 * repeats, 10 * repeats)


def _conditions(
    audio_levels: Sequence[str],
    visual_levels: Sequence[str],
    paired_levels: Sequence[tuple[str, str]],
    timings: Sequence[str],
    singles: int,
    pairs: int,
) -> pd.DataFrame:
    rows: list[tuple[object, ...]] = []
    rows += [(heard, None, snr, None, None, singles) for heard in SYLLABLES for snr in audio_levels]
    rows += [(None, seen, None, snr, None, singles) for seen in SYLLABLES for snr in visual_levels]
    rows += [
        (*pair, *snrs, timing, pairs)
        for pair in PAIRS
        for timing in timings
        for snrs in paired_levels
    ]
    table = pd.DataFrame(rows, columns=[*(column.name for column in STIMULUS), "repeats"])
    table.insert(0, "condition", table.index + 1)
    return table
