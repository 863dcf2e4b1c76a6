"""A diffusion that differs from trial to trial, between bounds that may close in.

Across trials the drift is normal, with SD `drift_sd`. The start and the non-decision time are
uniform, with full widths `start_range` and `nondecision_range`. Each bound moves inwards by
`collapse` a second. Times are measured from the mean non-decision time. Every argument broadcasts,
and with all four at 0 these are the functions of `first_passage`.

Drift and collapse have closed forms. The two ranges are integrated numerically, to an error in the
log density below 0.001.
"""

# Inside, the units are those of `first_passage`. So `sd` is the SD of `v`, and the bounds are
# `gap` = 1 − 2 `c` `u` apart. They act as still bounds do at the time `stretched` = `u` / `gap`.

from typing import Any

import numpy as np
from scipy.special import logit

from helpers.models import first_passage
from helpers.models.first_passage.arguments import any_in_use, check_parameters, in_pieces
from helpers.models.first_passage.equations import TINY, series, towards
from helpers.models.first_passage.sampling import range_of_starts

from .quadrature import log_mean

DENSITY_TOLERANCE = 2e-4
# One probability divides every trial's density, so its error would add up over trials.
PROBABILITY_TOLERANCE = 1e-7


def log_density(
    t: Any,
    upper: Any,
    drift: Any,
    boundary: Any,
    start: Any = 0.5,
    noise: Any = 1.0,
    *,
    drift_sd: Any = 0.0,
    start_range: Any = 0.0,
    nondecision_range: Any = 0.0,
    collapse: Any = 0.0,
) -> np.ndarray:
    """The log density, per second, of ending at time `t` at the upper (1) or lower (0) bound."""
    if not any_in_use(drift_sd, start_range, nondecision_range, collapse):
        return first_passage.log_density(t, upper, drift, boundary, start, noise)
    rate, v, w, sd, c = _scaled(upper, drift, boundary, start, noise, drift_sd, collapse)
    u = np.asanyarray(t) * rate
    if not any_in_use(start_range, nondecision_range):
        return np.log(rate) + in_pieces(_at_time, u, v, w, sd, c)
    span = np.asanyarray(nondecision_range) * rate
    process = (v, w, start_range, sd, c)
    return np.log(rate) + _averaged(u - span / 2, span, *process, tolerance=DENSITY_TOLERANCE)


def density(
    t: Any, upper: Any, drift: Any, boundary: Any, start: Any = 0.5, noise: Any = 1.0, **more: Any
) -> np.ndarray:
    """The density per second. Its area is the probability of that bound, not 1.

    `more` takes `drift_sd`, `start_range`, `nondecision_range` and `collapse`.
    """
    return np.exp(log_density(t, upper, drift, boundary, start, noise, **more))


def distribution(
    t: Any,
    upper: Any,
    drift: Any,
    boundary: Any,
    start: Any = 0.5,
    noise: Any = 1.0,
    *,
    drift_sd: Any = 0.0,
    start_range: Any = 0.0,
    nondecision_range: Any = 0.0,
    collapse: Any = 0.0,
    after: Any = -np.inf,
) -> np.ndarray:
    """The probability of ending at the upper (1) or lower (0) bound between `after` and `t`."""

    def by(t: Any) -> np.ndarray:
        if not any_in_use(drift_sd, start_range, nondecision_range, collapse):
            return first_passage.distribution(t, upper, drift, boundary, start, noise)
        rate, v, w, sd, c = _scaled(upper, drift, boundary, start, noise, drift_sd, collapse)
        span, process = rate * np.asanyarray(nondecision_range), (v, w, start_range, sd, c)
        # Any decision by `sure` is in time. After that, ever fewer non-decision times allow it.
        sure = np.clip(rate * np.asanyarray(t) - span / 2, -span, 1e12)
        before = _averaged(0, np.maximum(sure, 0), *process, tolerance=PROBABILITY_TOLERANCE)
        later = _averaged(sure, span, *process, tolerance=PROBABILITY_TOLERANCE, falling=True)
        return np.maximum(sure, 0) * np.exp(before) + span * np.exp(later)

    return by(t) if np.all(np.isneginf(after)) else np.maximum(by(t) - by(after), 0)


def _scaled(*values: Any) -> tuple[np.ndarray, ...]:
    """Time's unit, and `v`, `w`, `sd` and `c`."""
    upper, drift, boundary, start, noise, drift_sd, collapse = map(np.asanyarray, values)
    check_parameters(boundary, start, noise)
    v, w = towards(upper, drift, boundary, start, noise)
    unit = boundary / noise**2
    return (noise / boundary) ** 2, v, w, drift_sd * unit, collapse * unit


def _at_time(u: Any, v: Any, w: Any, sd: Any, c: Any) -> np.ndarray:
    gap = 1 - 2 * c * u
    possible = (u > 0) & (gap > 0)
    u, gap = np.clip(u, TINY, 1 / TINY), np.maximum(gap, 1e-20)
    factor, exponent = _closed_form(u, gap, v, w, sd, c)
    return np.where(possible, np.log(factor) + exponent, -np.inf)


def _closed_form(u: Any, gap: Any, v: Any, w: Any, sd: Any, c: Any) -> tuple[Any, Any]:
    """The density from one start is `factor` × exp(`exponent`)."""
    factor, decay, early = series(u / gap, w, np.cos(np.pi * w))
    # Drift multiplies the density by exp(v × travelled − v²u / 2). This is its mean over drifts.
    travelled, spread = w - c * u, 1 + sd**2 * u
    exponent = travelled * (travelled * (sd**2 / 2 / spread) + v / spread)
    exponent = exponent + (c * gap / 4 - v**2 / 2 * u / spread) - decay
    exponent -= c * (w - 0.5) ** 2
    shortened = early * gap
    return factor / (shortened * np.sqrt(2 * np.pi * spread * shortened)), exponent


def _averaged(first: Any, span: Any, *process: Any, tolerance: float, falling: bool = False) -> Any:
    """The log of the mean density over starts, and over times from `first` to `first` + `span`.

    `process` is `v`, `w`, `start_range`, `sd` and `c`. With `falling`, times are weighted by a line
    from 1 down to 0. The integral runs over the log of the stretched time and the logit of the
    start. That widens the sharp features that lie next to a bound, just after time 0, and just
    before the bounds meet.
    """
    values = np.array(np.broadcast_arrays(first, span, *process))
    first, span, *_, c = values
    result = np.full(first.shape, -np.inf)
    possible = (first + span > 0) & ~(2 * c * first >= 1) & ((span > 0) | (not falling))
    first, span, v, w, start_range, sd, c = values[:, possible]

    nearest, width = range_of_starts(w, start_range)
    logits = np.log1p(width / nearest) + np.log1p(width / (1 - nearest - width))
    begin, logs = _times_that_matter(first, span, nearest, np.abs(v + c) + 2 * sd, c, tolerance)
    # A mean in the new variables, times these ratios, is a mean in the old ones.
    with np.errstate(all="ignore"):
        per_time = np.where(span > 0, logs / span, 1 / (first * (1 - 2 * c * first)))
        per_start = np.where(width > 0, logits / width, 1 / (w * (1 - w)))
        ratio = np.log(per_time * per_start)

    def f(x: Any, y: Any, v: Any, sd: Any, c: Any, first: Any, span: Any) -> Any:
        stretched, w = np.exp(x), 1 / (1 + np.exp(-y))
        gap = 1 / (1 + 2 * c * stretched)
        u = stretched * gap
        factor, exponent = _closed_form(u, gap, v, w, sd, c)
        if falling:
            factor *= np.clip(1 - (u - first) / span, 1e-20, 1)
        return factor * (u * gap) * (w * (1 - w)), exponent

    corner, size = np.array([np.log(begin), logit(nearest)]), np.array([logs, logits])
    arguments = np.array([v, sd, c, first, span])
    result[possible] = ratio + log_mean(f, corner, size, arguments, tolerance)
    return result


def _times_that_matter(
    first: Any, span: Any, w: Any, speed: Any, c: Any, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The first stretched time that adds anything, and the log of the last over it."""
    first_gap, last_gap = 1 - 2 * c * first, np.maximum(1 - 2 * c * (first + span), 1e-20)
    begin, end = first / first_gap, (first + span) / last_gap
    # The density fades as exp(−w² / 2u) towards time 0, and as exp(−π²u / 2) at long times.
    latest = np.minimum(end, np.maximum(begin, 0) + 5)
    earliest = np.maximum(
        begin, 1 / (1 / latest + (2 - 2 * np.log(tolerance)) / w**2 + 2 * speed / w)
    )
    whole = (earliest == begin) & (latest == end)
    # Subtracting the two would lose a very short span in rounding.
    length = np.where(whole, span / (first_gap * last_gap), latest - earliest)
    return earliest, np.log1p(length / earliest)
