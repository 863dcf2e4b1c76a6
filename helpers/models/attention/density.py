"""The likelihood of a trial given its fixations: a first-passage density with a changing drift.

Trials go to `polynomials`, which is quick, and are done when two degrees agree. Strong drifts
drown that method in rounding error, and the slower `quadrature` takes over.
"""

from itertools import product
from typing import Any

import numpy as np

from helpers.inference.core.calling import SCORED

from . import polynomials, quadrature
from .equations import STEPS_PER_SECOND, check_start, drifts, log_guess
from .fixations import INSTANT

DEGREES = (9, 13, 19, 27, 39, 55, 79, 119)
# How closely two degrees must agree, in log density. The higher one is kept, and is closer still.
EXACT, IN_A_SEARCH = 1e-6, 1e-4
TRIES = 5  # if this many degrees do not settle a trial, rounding error is to blame
BLOCK = 100_000  # numbers worked on at a time, so that they stay in the processor's cache


@np.errstate(all="ignore")
def log_density(
    fixations: np.ndarray,
    values: np.ndarray,
    choice: np.ndarray,
    rt: np.ndarray,
    gaze_time: np.ndarray,
    theta: Any,
    delta: Any,
    sigma: Any,
    threshold: Any,
    start: Any,
    nondecision: Any,
    lapse: Any,
    phi: Any = 1.0,
    omega: Any = 1.0,
    **rest: Any,
) -> np.ndarray:
    """The log density, per second, of each trial's choice and decision time, given its gaze."""
    if np.ndim(start) == np.ndim(threshold) == 0:
        check_start(start, threshold)
    # Rescale to bounds at 0 and 1 and a noise of 1, with the chosen option's bound on top.
    sign, width = 2 * choice - 1, 2 * threshold
    drift = drifts(values, theta, phi, omega) * (sign * delta * width / sigma**2)[..., None]
    pace = STEPS_PER_SECOND * (sigma / width) ** 2
    begin = 0.5 + sign * start / width
    log_scale = np.log(pace) + np.log1p(-np.minimum(lapse, 1 - 1e-12))
    guess = np.log(lapse) + log_guess(np.clip(rt - nondecision, 0, gaze_time))

    # Padding is left out: it repeats a trial, which may be a long one.
    scored = rest[SCORED] > 0
    shape = np.broadcast_shapes(drift.shape[:-1], guess.shape, begin.shape)

    def by_set(array: Any, *last: int) -> np.ndarray:
        """A row for each set of parameters, and a column a trial."""
        return np.broadcast_to(array, (*shape, *last)).reshape(-1, *scored.shape, *last)[:, scored]

    pieces = fixations[scored].tolist()
    trial = np.arange(len(pieces)).repeat(np.fromiter(map(len, pieces), int))
    target, duration, left = np.concatenate(pieces).T
    if np.any(nondecision):  # gaze in the last moments before the response gathers no evidence
        duration = np.minimum(duration, left - by_set(nondecision).take(trial, axis=1))
    each_target = by_set(drift, drift.shape[-1]).reshape(-1, len(pieces) * drift.shape[-1])
    drift = each_target.take(trial * drift.shape[-1] + target.astype(int), axis=1)
    kept = np.broadcast_to(duration > INSTANT, drift.shape)
    duration = duration * by_set(pace).take(trial, axis=1)
    begin, floor = by_set(begin), by_set(guess - log_scale)

    # A search finds its gradient from sets that differ from the first by a ten-millionth or so.
    # Those follow from the first's slopes, which is quicker, and safer from rounding error.
    limits = zip((drift, duration, begin), (1e-3, 1e-6, 1e-6), strict=True)
    if not all(np.abs(array - array[0]).max() < limit for array, limit in limits):
        # Any other sets count as further trials.
        trial = (trial + len(pieces) * np.arange(len(drift))[:, None]).ravel()
        arrays = drift, duration, kept, begin, floor
        drift, duration, kept, begin, floor = (array.reshape(1, -1) for array in arrays)
    used = kept.all(axis=0)
    trial, drift, duration = trial[used], drift[:, used], duration[:, used]
    count = np.bincount(trial, minlength=begin.shape[1])
    # Only searches and samplers pass an axis of sets, and they can bear slightly larger errors.
    agreement = IN_A_SEARCH if len(shape) > scored.ndim else EXACT
    found = _first_passages(drift, duration, count, begin, floor, agreement)
    result = np.zeros(shape)
    result.reshape(-1, *scored.shape)[:, scored] = found.reshape(-1, len(pieces))
    return result + log_scale


def _first_passages(
    drift: np.ndarray,
    duration: np.ndarray,
    count: np.ndarray,
    start: np.ndarray,
    floor: np.ndarray,
    agreement: float,
) -> np.ndarray:
    """The log of (each trial's density + exp(`floor`)), in the rescaled units.

    `drift` and `duration` hold all trials' fixations end to end, and `count` says how many each
    trial has. The other arrays have a row a set, and all sets are very close to the first.
    """
    result, some = floor.copy(), np.flatnonzero(count)
    count, start, floor = count[some], start[:, some], floor[:, some]
    last = count.cumsum() - 1
    first = last - count + 1
    fall = drift - np.roll(drift, -1, axis=1)
    fall[:, last] = 0
    # The factor that all paths share, which `polynomials` leaves out.
    log_shared = np.add.reduceat((np.pi**2 + drift**2) * duration, first, axis=1) / -2
    log_shared += 0.5 * drift[:, last] + (0.5 - start) * drift[:, first]
    top = np.maximum(log_shared, floor)
    shared, guessed = np.exp(log_shared - top), np.exp(floor - top)

    def with_floor(value: np.ndarray, own: Any) -> np.ndarray:
        # Far below the floor, `value` is rounding error and may be negative, so it has no log.
        return top[own] + np.log(value * shared[own] + guessed[own])

    rung = _first_degree(fall[0], duration[0], first, last, agreement)
    value = np.full(len(count), np.nan)
    slopes = np.zeros((3, drift.shape[1])) if len(drift) > 1 else None
    inside = (start[0] > 0) & (start[0] < 1)
    unsettled, longest_first = inside.copy(), np.argsort(-count, kind="stable")
    for number, degree in enumerate(DEGREES):
        due = longest_first[(unsettled & (rung <= number) & (number < rung + TRIES))[longest_first]]
        before = with_floor(value[due], (0, due))
        block = count[due].cumsum() * degree // BLOCK
        for own in (due[block == each] for each in np.unique(block)):
            value[own] = polynomials.density(
                fall[0], duration[0], last[own], count[own], start[0, own], degree, slopes
            )
        unsettled[due] = ~(np.abs(with_floor(value[due], (0, due)) - before) < agreement)
    if slopes is not None:
        gain = slopes[0] * (fall - fall[0]) + slopes[1] * (duration - duration[0])
        value = value + np.add.reduceat(gain, first, axis=1) + slopes[2, last] * (start - start[0])
    found = np.where(inside, with_floor(value, ...), floor)
    for s, t in product(range(len(drift)), np.flatnonzero(unsettled)):
        span = s, slice(first[t], last[t] + 1)
        slow = quadrature.log_density(drift[span], duration[span], start[s, t], floor[s, t])
        found[s, t] = np.logaddexp(slow, floor[s, t])
    result[:, some] = found
    return result


def _first_degree(
    fall: np.ndarray, duration: np.ndarray, first: np.ndarray, last: np.ndarray, agreement: float
) -> np.ndarray:
    """Where in `DEGREES` each trial begins. This guess sets the speed, and not the accuracy.

    A short last fixation, a short trial and a large change of drift each call for more detail.
    The constants follow the degrees that simulated trials and those of `krajbich2010` needed.
    """
    steepest = np.maximum.reduceat(np.abs(fall), first)
    needs = (
        4.7 / duration[last] ** 0.25,
        3.8 / np.add.reduceat(duration, first) ** 0.5,
        9 + steepest,
    )
    share = 0.9 if agreement == EXACT else 0.7
    return np.searchsorted(DEGREES[:-2], share * np.max(needs, axis=0))
