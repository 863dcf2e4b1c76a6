"""The density the slow way, which no strength of drift can upset.

It integrates over where the evidence was at each change of drift. Every term is positive and held
as a logarithm, so nothing cancels. The integrand is log-concave: it has one peak, on the likeliest
path, and is no wider than it would be without the bounds. That says where to put the nodes, and
which steps between them are worth adding up.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import roots_sh_legendre

from helpers.models import first_passage

from .compilation import compiled
from .schedules import Schedules

REACH = 6.0  # standard deviations on each side of the likeliest path
MAX_NODES = 2048  # enough for a fixation of 1 ms in a trial of half a minute
NEGLIGIBLE = 30.0  # in log units
# The method of images: a path that begins at x stays inside as often as free paths arrive from
# sign × x + shift, each counted with that sign. Seven are enough for steps up to `LONGEST`.
IMAGES = ((1, 0), (-1, 0), (-1, 2), (1, -2), (1, 2), (-1, -2), (-1, 4))
LONGEST = 0.1


def log_density(trials: Schedules) -> np.ndarray:
    """The log of (each trial's density + exp(`floor`))."""
    trials = _split_long(_join_instants(trials))
    drift, duration, count, start = trials.drift, trials.duration, trials.count, trials.start

    # Each fixation begins on `size` nodes, from `low` to `low + width`.
    low, width = start[0].repeat(count), np.zeros(count.sum())
    size, push = np.ones(count.sum(), dtype=int), np.empty(count.sum())
    for length in np.unique(count):
        rows = trials.first[count == length, None] + np.arange(length)
        later = rows[:, 1:]
        low[later], width[later], size[later], push[rows] = _plan(
            drift[0, rows], duration[0, rows], low[rows[:, 0]]
        )
    # No path is likelier than the planned one, and the margin covers how many there are.
    live = ~(trials.total(-0.5 * push**2 * duration[0]) < trials.floor[0] - NEGLIGIBLE - 10)
    result = trials.floor.copy()
    if not live.any():
        return result

    first, last = trials.first[live], trials.last[live]
    sizes, which = np.unique(size, return_inverse=True)
    rules = np.concatenate([_rule(n) for n in sizes], axis=1)
    grids = low, width, size, (sizes.cumsum() - sizes)[which]
    # Numba compiles again for each layout in memory, so it is given only one.
    process = tuple(map(np.ascontiguousarray, (drift, duration, start[:, live])))
    x, log_mass = compiled(_carry)(first, last, process, push, grids, rules)
    final, begins = last.repeat(size[last]), size[last].cumsum() - size[last]
    log_mass += first_passage.log_density(
        duration[:, final], 1, drift[:, final], 1, x.clip(1e-16, 1 - 1e-16)
    )
    found = np.logaddexp.reduceat(log_mass, begins, axis=1)
    result[:, live] = np.logaddexp(found, result[:, live])
    return result


def _join_instants(trials: Schedules) -> Schedules:
    """A fixation of microseconds is too narrow for any nodes, so it joins the next."""
    shortest = np.minimum(trials.total(trials.duration[0]) / 30_000, 1e-6)
    brief = trials.duration[0] < shortest[trials.trial]
    brief[trials.last] = False
    firsts = np.flatnonzero(np.concatenate([[True], ~brief[:-1]]))
    distance = np.add.reduceat(trials.drift * trials.duration, firsts, axis=1)
    duration = np.add.reduceat(trials.duration, firsts, axis=1)
    count = np.bincount(trials.trial[firsts])
    return replace(trials, drift=distance / duration, duration=duration, count=count)


def _split_long(trials: Schedules) -> Schedules:
    """Cut long fixations into equal steps. The last needs no cutting, as it has a closed form."""
    pieces = np.ceil(trials.duration[0] / LONGEST).astype(int)
    pieces[trials.last] = 1
    drift, duration = trials.drift.repeat(pieces, 1), (trials.duration / pieces).repeat(pieces, 1)
    return replace(trials, drift=drift, duration=duration, count=trials.total(pieces))


def _plan(drift: np.ndarray, duration: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, ...]:
    """For a trial a row: the nodes at each change, and the likeliest noise in each fixation."""
    before, after = duration.cumsum(axis=1)[:, :-1], duration[:, ::-1].cumsum(axis=1)[:, -2::-1]
    path = _likeliest_path(drift, duration, start)
    push = np.diff(path) / duration - drift
    reach = REACH * np.sqrt(before * after / (before + after))
    low = np.maximum(path[:, 1:-1] - reach, 0)
    width = np.minimum(path[:, 1:-1] + reach, 1) - low
    # Enough nodes for the steps on both sides, and for evidence pressed against a bound.
    steps = width * np.sqrt(1 / duration[:, :-1] + 1 / duration[:, 1:])
    layers = width * np.abs(np.diff(push))
    needed = np.fmin(10 + 1.4 * steps + 2 * np.sqrt(layers), MAX_NODES)
    size = 2 ** (np.ceil(4 * np.log2(needed)) / 4)  # few distinct sizes, so that rules are reused
    return low, width, size, push


def _likeliest_path(drift: np.ndarray, duration: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Where the evidence is at each change, on the path that needs the least noise.

    Summed noise is a string pulled taut between the bounds: pin it where it strays most; repeat.
    """
    time, drifted = np.zeros((2, len(drift), drift.shape[1] + 1))
    time[:, 1:], drifted[:, 1:] = duration.cumsum(axis=1), (drift * duration).cumsum(axis=1)
    pinned = np.full(time.shape, np.nan)
    pinned[:, 0], pinned[:, -1] = start, 1
    row, place = np.arange(len(time))[:, None], np.arange(time.shape[1])
    while True:
        pins, noise = ~np.isnan(pinned), pinned - drifted
        # The nearest pin on each side, between which the string is straight.
        behind = row, np.maximum.accumulate(place * pins, axis=1)
        ahead = row, np.minimum.accumulate(np.where(pins, place, place[-1])[:, ::-1], 1)[:, ::-1]
        share = (time - time[behind]) / (time[ahead] - time[behind] + pins)
        path = drifted + noise[behind] + share * (noise[ahead] - noise[behind])
        outside = np.where(pins, 0, np.abs(path - 0.5) - 0.5)
        strays = np.flatnonzero(outside.max(axis=1) > 0)
        if not strays.size:
            return path.clip(0, 1)
        worst = strays, outside[strays].argmax(axis=1)
        pinned[worst] = path[worst] > 1


@cache
def _rule(size: int) -> np.ndarray:
    """A row of nodes from 0 to 1, and a row of their log weights."""
    nodes, weights = roots_sh_legendre(size)
    return np.array([nodes, np.log(weights)])


def _carry(
    first: np.ndarray,
    last: np.ndarray,
    process: tuple[np.ndarray, np.ndarray, np.ndarray],
    pushes: np.ndarray,
    grids: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    rules: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes at the start of each trial's last fixation, and the log of their masses.

    Both have a row a set. Only the first set's masses are added up. Another's differs by the
    change in each path's log density, averaged over the paths that arrive at the node.
    """
    drifts, durations, starts = process
    low, width, size, rule = grids
    sets, room, filled = len(drifts), 0, 0
    for k in last:
        room += size[k]
    out_x, out_mass = np.empty((sets, room)), np.empty((sets, room))
    x, log_mass, change = np.empty(MAX_NODES), np.empty(MAX_NODES), np.zeros((sets, MAX_NODES))
    ys, arrived, changed = np.empty(MAX_NODES), np.empty(MAX_NODES), np.zeros((sets, MAX_NODES))
    logs, shares, moved = np.empty(MAX_NODES), np.empty(MAX_NODES), np.empty(sets)
    for trial in range(len(first)):
        x[0], log_mass[0] = starts[0, trial], 0.0
        for s in range(sets):
            change[s, 0], moved[s] = 0.0, starts[s, trial] - x[0]
        for k in range(first[trial], last[trial]):
            drift, time = drifts[0, k], durations[0, k]
            likeliest, band, rate = (drift + pushes[k]) * time, (REACH + 1) * time**0.5, 0.5 / time
            begin = end = 0  # the nodes x from which a step to y is worth adding up
            for j in range(size[k + 1]):
                y = ys[j] = low[k + 1] + width[k + 1] * rules[0, rule[k + 1] + j]
                while begin < size[k] and x[begin] < y - likeliest - band:
                    begin += 1
                while end < size[k] and x[end] < y - likeliest + band:
                    end += 1
                top = -1e300
                for i in range(begin, end):
                    logs[i], shares[i] = log_mass[i] - rate * (y - x[i] - drift * time) ** 2, 0.0
                    top = max(top, logs[i])

                # Sums over the paths that arrive at y, from which their averages follow.
                total = distance = gaps = squared_gaps = 0.0
                for sign, shift in IMAGES:
                    for i in range(begin, end):
                        gap = y - (sign * x[i] + shift)
                        log_share = logs[i] - top - rate * (gap**2 - (y - x[i]) ** 2)
                        if log_share > -NEGLIGIBLE:
                            share = sign * math.exp(log_share)
                            shares[i] += share
                            total += share
                            distance += share * (y - x[i])
                            gaps += share * sign * gap
                            squared_gaps += share * gap**2
                total = max(total, 1e-300)
                weight = width[k + 1] * math.sqrt(rate / math.pi)
                arrived[j] = top + math.log(total * weight) + rules[1, rule[k + 1] + j]

                # The slopes of the log mass at y, which give each other set's.
                by_drift = distance / total - drift * time
                by_time = 2 * rate**2 * squared_gaps / total - rate - drift**2 / 2
                by_start = gaps / total / time - drift
                for s in range(1, sets):
                    inherited = 0.0
                    for i in range(begin, end):
                        inherited += shares[i] * change[s, i]
                    changed[s, j] = inherited / total + by_start * moved[s]
                    changed[s, j] += by_drift * (drifts[s, k] - drift)
                    changed[s, j] += by_time * (durations[s, k] - time)
            x, ys, log_mass, arrived, change, changed = ys, x, arrived, log_mass, changed, change
            moved[:] = 0
        for i in range(size[last[trial]]):
            for s in range(sets):
                out_x[s, filled] = x[i] + moved[s]
                out_mass[s, filled] = log_mass[i] + change[s, i]
            filled += 1
    return out_x, out_mass
