"""The first-passage density of a diffusion whose drift changes at known times.

A trial with one fixation has a closed form. The others go to `polynomials`, which is quick, and
are done when two degrees agree. Strong drifts drown that method in rounding error, and the slower
`quadrature` takes over.
"""

import numpy as np

from helpers.models import first_passage

from . import polynomials, quadrature
from .schedules import Schedules

DEGREES = (20, 28, 40, 56, 80, 120)
# In log density. The higher of two degrees is kept, and is closer still.
AGREEMENT, AGREEMENT_IN_A_SEARCH = 1e-6, 1e-4
TRIES = 4  # if this many degrees do not settle a trial, rounding error is to blame
STEEPEST = 60.0  # past this change of drift, degrees seldom agree
# A search only needs to be steered, so its easy trials get one degree and go unchecked. These are
# the degrees, and the difficulty that each can bear: in 18,000 trials, no error reached 0.0003.
STEERING = {28: 35, 56: 54}
GENTLE = 25.0  # past this change of drift, rounding error can mislead a search too
BLOCK = 100_000  # numbers worked on at a time, so that they stay in the processor's cache


@np.errstate(all="ignore")
def log_density(trials: Schedules) -> np.ndarray:
    """The log of (each trial's density + exp(`floor`)). Far below the floor, no work is wasted."""
    result = trials.floor.copy()
    inside = (trials.start[0] > 0) & (trials.start[0] < 1)
    for method, wanted in ((_closed_form, trials.count == 1), (_numerical, trials.count > 1)):
        chosen = np.flatnonzero(wanted & inside)
        if chosen.size:
            longest_first = chosen[np.argsort(-trials.count[chosen], kind="stable")]
            result[:, longest_first] = method(trials.take(longest_first))
    return result


def _closed_form(trials: Schedules) -> np.ndarray:
    exact = first_passage.log_density(trials.duration, 1, trials.drift, 1, trials.start)
    return np.logaddexp(exact, trials.floor)


def _numerical(trials: Schedules) -> np.ndarray:
    result = np.full(trials.floor.shape, np.nan)
    searching = len(result) > 1
    first_try, trusted = _first_try(trials, searching)
    agreement = AGREEMENT_IN_A_SEARCH if searching else AGREEMENT
    unsettled = np.ones(len(trials.count), dtype=bool)
    for rung, degree in enumerate(DEGREES):
        due = np.flatnonzero(unsettled & (first_try <= rung) & (rung < first_try + TRIES))
        while due.size:
            count = 1 + trials.count[due].cumsum().searchsorted(BLOCK / degree)
            own, due = due[:count], due[count:]
            found = polynomials.log_density(trials.take(own), degree)
            agreed = np.abs(found[0] - result[0, own]) < agreement
            unsettled[own] = ~(agreed | (trusted[own] & np.isfinite(found[0])))
            result[:, own] = found
    if unsettled.any():
        result[:, unsettled] = quadrature.log_density(trials.take(np.flatnonzero(unsettled)))
    return result


def _first_try(trials: Schedules, searching: bool) -> tuple[np.ndarray, np.ndarray]:
    """Where in `DEGREES` each trial begins, and whether that one answer is trusted.

    A short last fixation, a short trial and a large change of drift each call for more detail.
    The constants follow the degrees that simulated trials and those of `krajbich2010` needed.
    """
    duration = trials.duration[0]
    steepest = np.maximum.reduceat(np.abs(trials.jump[0]), trials.first)
    needs = 4.7 / duration[trials.last] ** 0.25, 3.8 / trials.total(duration) ** 0.5, 9 + steepest
    rung = np.searchsorted(DEGREES[:-2], np.max(needs, axis=0))
    rung[steepest > STEEPEST] = len(DEGREES)

    difficulty = np.linalg.norm(needs, axis=0)  # two needs together are worse than either
    trusted = np.zeros(len(rung), dtype=bool)
    for degree, limit in STEERING.items():
        easy = searching & ~trusted & (difficulty < limit) & (steepest < GENTLE)
        rung[easy], trusted[easy] = DEGREES.index(degree), True
    return rung, trusted
