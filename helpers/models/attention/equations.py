"""The drift while each target is looked at, and the likelihood of a trial given its fixations."""

from typing import Any

import numpy as np

from helpers.errors import InputError
from helpers.inference.core.calling import NUDGED, SCORED

from . import density
from .fixations import INSTANT
from .schedules import Schedules

STEPS_PER_SECOND = 1000  # delta and sigma are per millisecond, as published


def drifts(values: Any, theta: Any, phi: Any = 1.0, omega: Any = 1.0) -> np.ndarray:
    """The drift towards option 1, before Δ scales it, while each target is looked at.

    Args:
        values: `[v1, v2]`, or `[[v11, v12], [v21, v22]]` with a row an option. Several trials may
            be stacked in front of those two axes.
        theta: The weight on the option that is not looked at.
        phi: The weight on the attribute that is not looked at.
        omega: The importance of attribute 1.

    Returns:
        The drifts on a last axis, for gaze 1, 2 or for gaze 11, 12, 21, 22.
    """
    values = np.asarray(values, dtype=float)
    values = values[:, None] if values.ndim == 1 else values
    if values.shape[-2:] not in ((2, 1), (2, 2)):
        raise InputError("values must be [v1, v2], or [[v11, v12], [v21, v22]].")
    importance = [omega, 1 - omega] if values.shape[-1] == 2 else [1.0]
    each = [
        sum(
            weight
            * (1 if a == looked_at else phi)
            * (h1 * values[..., 0, a] - h2 * values[..., 1, a])
            for a, weight in enumerate(importance)
        )
        for h1, h2 in ((1, theta), (theta, 1))
        for looked_at in range(len(importance))
    ]
    return np.stack(np.broadcast_arrays(*each), axis=-1)


def check_start(start: Any, threshold: Any) -> None:
    if np.any(np.abs(start) >= threshold):
        raise InputError("start must lie between −threshold and +threshold. 0 is no bias.")


def log_guess(rt: np.ndarray) -> np.ndarray:
    """A lapse's log density: either option, at any time. Half are over within a second."""
    return np.log(0.5) - 2 * np.log1p(rt)


def guess_times(count: int, rng: np.random.Generator) -> np.ndarray:
    """Times drawn from `log_guess`."""
    return rng.pareto(1, count)


@np.errstate(divide="ignore")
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
    log_scale = np.log(pace) + np.log1p(-np.minimum(lapse, 1 - 1e-12))
    floor = np.log(lapse) + log_guess(np.clip(rt - nondecision, 0, gaze_time)) - log_scale
    begin = 0.5 + sign * start / width

    # Each array gets a row a set, and a column a trial. Only sets that are mere nudges of the
    # first can share its work, so any others count as further trials.
    shape = np.broadcast_shapes(drift.shape[:-1], floor.shape, begin.shape)
    sets = shape[0] if NUDGED in rest and len(shape) > fixations.ndim else 1

    def flat(array: Any, *last: int) -> np.ndarray:
        return np.broadcast_to(array, (*shape, *last)).reshape(sets, -1, *last)

    scored, floor = rest[SCORED] > 0, flat(floor)
    trial, target, duration = _before_the_decision(fixations, scored, flat(nondecision))
    trials = Schedules(
        drift=flat(drift, drift.shape[-1])[:, trial, target],
        duration=duration * flat(pace).take(trial, axis=1),
        count=np.bincount(trial, minlength=floor.shape[1]),
        start=flat(begin),
        floor=floor,
    )
    return np.where(scored, density.log_density(trials).reshape(shape) + log_scale, 0.0)


def _before_the_decision(
    fixations: np.ndarray, scored: np.ndarray, nondecision: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fixations laid end to end: each one's trial, its target, and its duration in each set."""
    # Padding is left out: it repeats a trial, which may be a long one.
    pieces, count = fixations[scored].tolist(), np.zeros(scored.size, dtype=int)
    count[scored.ravel()] = [len(piece) for piece in pieces]
    copies = nondecision.shape[1] // scored.size
    trial = np.repeat(np.arange(copies * scored.size), np.tile(count, copies))
    target, duration, left = np.tile(np.concatenate(pieces).T, copies)
    duration = np.minimum(duration, left - nondecision.take(trial, axis=1))
    kept = (duration > INSTANT).all(axis=0)
    return trial[kept], target[kept].astype(int), duration.compress(kept, axis=1)
