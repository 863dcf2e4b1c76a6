"""When and where a diffusion first meets one of two bounds. Exact, with no time steps.

Evidence starts at `start` × `boundary`, between bounds at 0 and `boundary`. In `t` seconds it
changes by `drift` × t, plus normal noise with standard deviation `noise` × √t. Times here are
decision times, with no non-decision time and no lapses. Every argument broadcasts.
"""

# Inside, the bounds are 1 apart and the noise is 1. Then `u` is the time, `w` the distance from the
# start to the bound in question, and `v` the drift towards that bound.

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import exprel, log_ndtr

from helpers.errors import InputError
from helpers.inference.core.simulation import Seed

# The density has one series for short times and one for long (Navarro & Fuss 2009). Changing over
# here, five terms of the first and three of the second leave a relative error below 1e-8.
SWITCH = 0.35
FADED = np.exp(-SWITCH * np.pi**2 / 2)
PIECE = 8192  # numbers worked on at a time, so that they stay in the processor's cache
TINY = 1e-100


def log_density(
    t: Any, upper: Any, drift: Any, boundary: Any, start: Any = 0.5, noise: Any = 1.0
) -> np.ndarray:
    """The log density, per second, of ending at time `t` at the upper (1) or lower (0) bound."""
    check_parameters(boundary, start, noise)
    return in_pieces(_log_density, t, upper, drift, boundary, start, noise)


def density(
    t: Any, upper: Any, drift: Any, boundary: Any, start: Any = 0.5, noise: Any = 1.0
) -> np.ndarray:
    """The density per second. Its area is the probability of that bound, not 1."""
    return np.exp(log_density(t, upper, drift, boundary, start, noise))


def distribution(
    t: Any, upper: Any, drift: Any, boundary: Any, start: Any = 0.5, noise: Any = 1.0
) -> np.ndarray:
    """The probability of having ended at the upper (1) or lower (0) bound by time `t`."""
    check_parameters(boundary, start, noise)
    return in_pieces(_distribution, t, upper, drift, boundary, start, noise)


def ended(t: Any, drift: Any, boundary: Any, start: Any = 0.5, noise: Any = 1.0) -> np.ndarray:
    """The probability of having ended at either bound by time `t`. Quicker than `distribution`."""
    u = t * (noise / boundary) ** 2
    if not np.any(u > 0):
        return np.zeros(np.shape(u))
    # One minus the long-time series for the paths still going. From here on, six terms suffice.
    v, late = drift * boundary / noise**2, np.clip(u, 0.11, 1e6)
    k = np.pi * np.arange(1, 7).reshape(-1, *[1] * np.broadcast(u, v, start).ndim)
    terms = 2 * k * np.sin(k * start) * np.exp(-(k**2) / 2 * late) / (v**2 + k**2)
    odd, even = terms[::2].sum(axis=0), terms[1::2].sum(axis=0)
    lower, upper = (np.exp(v * (w - 0.5 * v * late)) for w in (-start, 1 - start))
    result = np.where(u > 0, 1 - lower * (odd + even) - upper * (odd - even), 0)
    soon = np.broadcast_to((u > 0) & (u < late), result.shape)
    if soon.any():
        u, v, start = (np.broadcast_to(x, soon.shape)[soon] for x in (u, v, start))
        result[soon] = distribution(u, [[0], [1]], v, 1, start).sum(axis=0)
    return result


def upper_probability(drift: Any, boundary: Any, start: Any = 0.5, noise: Any = 1.0) -> np.ndarray:
    """The probability of ending at the upper bound, with no deadline."""
    check_parameters(boundary, start, noise)
    return _reach(*towards(1, *_arrays(drift, boundary, start, noise)))


def mean_time(drift: Any, boundary: Any, start: Any = 0.5, noise: Any = 1.0) -> np.ndarray:
    """The mean decision time in seconds, over both bounds, with no deadline."""
    check_parameters(boundary, start, noise)
    drift, boundary, start, noise = _arrays(drift, boundary, start, noise)
    v, w = towards(1, drift, boundary, start, noise)
    # Mean distance travelled over speed. That is 0 / 0 with no drift, so expand it there.
    weak = np.abs(v) < 1e-5
    travelled = _reach(v, w) - start
    u = np.where(weak, start * w * (1 + v * (w - start) / 3), travelled / np.where(weak, 1, v))
    return u * (boundary / noise) ** 2


def sample(
    drift: Any,
    boundary: Any,
    start: Any = 0.5,
    noise: Any = 1.0,
    size: int | None = None,
    seed: Seed = None,
    *,
    collapse: Any = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the bound (1 = upper) and the decision time of `size` trials, or one for each value.

    Each bound moves inwards by `collapse` a second.
    """
    check_parameters(boundary, start, noise)
    values = _arrays(drift, boundary, start, noise, collapse)
    if not all(np.isfinite(value).all() for value in values):
        raise InputError("drift, boundary, start, noise and collapse must be finite numbers.")
    rng = np.random.default_rng(seed)
    shape = np.broadcast_shapes(*(value.shape for value in values), () if size is None else size)

    drift, boundary, start, noise, collapse = values
    scaled = (drift * boundary / noise**2, start, collapse * boundary / noise**2)
    v, start, c = (np.broadcast_to(x, shape).reshape(-1) for x in scaled)
    attempt = partial(_attempt, rng)
    signed = in_pieces(attempt, v, start, c)
    waiting = np.flatnonzero(signed == 0)
    while waiting.size:
        signed[waiting] = again = in_pieces(attempt, v[waiting], start[waiting], c[waiting])
        waiting = waiting[np.flatnonzero(again == 0)]
    signed = signed.reshape(shape)
    return (signed > 0).astype(int), np.abs(signed) * (boundary / noise) ** 2


def check_parameters(boundary: Any, start: Any, noise: Any) -> None:
    """Refuse values for which there is no diffusion between two bounds."""
    boundary, start, noise = _arrays(boundary, start, noise)
    if (boundary <= 0).any() or (noise <= 0).any():
        raise InputError("boundary and noise must be above 0.")
    if ((start <= 0) | (start >= 1)).any():
        raise InputError("start is a share of the boundary: above 0, below 1, and 0.5 for no bias.")


def _arrays(*values: Any) -> list[np.ndarray]:
    return [np.asarray(value) for value in values]


def in_pieces(function: Callable[..., np.ndarray], *values: Any) -> np.ndarray:
    """`function(*values)`, worked out for a stretch of the last axis at a time."""
    arrays = _arrays(*values)
    whole = np.broadcast(*arrays)
    if whole.size <= 2 * PIECE:
        return function(*arrays)
    result = np.empty(whole.shape)
    width = max(PIECE * whole.shape[-1] // whole.size, 256)
    for first in range(0, whole.shape[-1], width):
        piece = np.s_[..., first : first + width]
        result[piece] = function(*(a if a.shape[-1:] in ((), (1,)) else a[piece] for a in arrays))
    return result


def towards(upper: Any, drift: Any, boundary: Any, start: Any, noise: Any) -> tuple[Any, Any]:
    """`v` and `w`, for the upper (1) or lower (0) bound."""
    sign = 2.0 * upper - 1
    return sign * (drift * (boundary / noise**2)), 0.5 + sign * (0.5 - start)


def _reach(v: Any, w: Any) -> np.ndarray:
    """The probability of reaching the bound first, in a form that cannot overflow."""
    speed = -2 * np.abs(v)
    return (1 - w) * exprel(speed * (1 - w)) / exprel(speed) * np.exp(2 * np.minimum(v, 0) * w)


def series(u: Any, w: Any, cosine: Any, sign: Any = 1) -> tuple[Any, Any, Any]:
    """With no drift the density is `factor` × exp(−`decay`) / √(2π `early`³).

    cos πw is `sign` × `cosine`, so that trials which share a start can share a cosine.

    The short-time series is taken as far as `SWITCH`, and the long-time one carries it on from
    there. So the result is continuous, and no array is split in two.
    """
    early, late = np.minimum(u, SWITCH), np.maximum(u, SWITCH)
    inverse = 2 / early
    # Reflections of the start in the two bounds. Below e^-40 they add nothing, and are slow.
    near = np.exp(np.maximum(w * (-2 * inverse), -40))
    far = np.exp(np.maximum((w - 1) * inverse, -40))
    distant = (w - 4 + (w + 4) * (near * near)) * (far * far * far)
    short = w + far * (w - 2 + near * (w + 2 + distant))

    # The long-time series, as a ratio to its value at the switch.
    second, third = sign * (4 * cosine), 12 * cosine**2 - 3
    r = np.exp(np.minimum(late, 10) * (-(np.pi**2) / 2))
    cube = r * r * r
    sines = 1 + cube * (second + third * (cube * r * r))
    at_switch = second * FADED**3 + (1 + third * FADED**8)

    decay = (w * w / 4) * inverse + (late - SWITCH) * (np.pi**2 / 2)
    return short * sines / at_switch, decay, early


def _log_density(t: Any, upper: Any, drift: Any, boundary: Any, start: Any, noise: Any) -> Any:
    rate = (noise / boundary) ** 2
    u = np.clip(t * rate, TINY, 1 / TINY)
    v, w = towards(upper, drift, boundary, start, noise)
    factor, decay, early = series(u, w, np.cos(np.pi * start), 1 - 2.0 * upper)
    scaled = factor * (rate / np.sqrt(2 * np.pi)) / (early * np.sqrt(early))
    return np.where(t <= 0, -np.inf, np.log(scaled) + v * (w - 0.5 * v * u) - decay)


def _distribution(t: Any, upper: Any, drift: Any, boundary: Any, start: Any, noise: Any) -> Any:
    """The two series of the density, integrated term by term."""
    u = np.clip(t * (noise / boundary) ** 2, TINY, 1 / TINY)
    v, w = towards(upper, drift, boundary, start, noise)
    early, late = np.minimum(u, SWITCH), np.maximum(u, SWITCH)
    total = _reach(v, w)
    so_far, to_come = 0.0, 0.0
    for image in (w, w - 2, w + 2, w - 4, w + 4):
        for speed in (v, -v):
            passed = log_ndtr((speed * early - np.abs(image)) / np.sqrt(early))
            so_far = so_far + np.sign(image) * np.exp(v * w - speed * np.abs(image) + passed)
    for k in np.pi * np.arange(1, 4):
        rate = (v**2 + k**2) / 2
        to_come = to_come + k * np.sin(k * w) * np.exp(v * w - rate * late) / rate
    return np.clip(np.where(u < SWITCH, so_far, total - to_come), 0, total)


def _attempt(
    rng: np.random.Generator, v: np.ndarray, start: np.ndarray, c: np.ndarray
) -> np.ndarray:
    """Send each path to one bound as if it were alone, and keep those that would miss the other.

    Returns the time, negative for the lower bound, and 0 for a path that was not kept. Whatever
    the parameters, at least half are kept on average.
    """
    # A lone bound is sure to be reached, unless the path drifts away faster than the bound follows.
    log_odds = 2 * (np.minimum(c + v, 0) * (1 - start) - np.minimum(c - v, 0) * start)
    sign = 2.0 * (rng.random(v.size) * (1 + np.exp(log_odds.clip(-200, 200))) > 1) - 1
    w = 0.5 + sign * (0.5 - start)
    u = _one_bound_time(np.abs(sign * v + c), w, rng)
    signed = sign * u

    # The chance of missing the other bound is the ratio of the density with two bounds to that
    # with one. Bounds that have closed to a share of their gap act as still ones do at u / share.
    u = u / np.maximum(1 - 2 * c * u, 1e-20)
    # The first two terms of that ratio's series are a floor, which settles most paths.
    level = rng.random(v.size) * w
    doubtful = np.flatnonzero(level > w + (w - 2) * np.exp(np.maximum(2 * (w - 1) / u, -40)))
    u, w = u[doubtful], w[doubtful]
    factor, decay, early = series(u, w, np.cos(np.pi * w))
    fading = np.exp(np.maximum(0.5 * w**2 / u - decay, -200))
    signed[doubtful] *= level[doubtful] < factor * fading * (u / early) ** 1.5
    return signed


def _one_bound_time(speed: np.ndarray, w: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Inverse Gaussian times. Unlike `rng.wald`, this stays accurate as the drift goes to 0."""
    normal, pull = np.abs(rng.standard_normal(w.size)), speed * w
    root = (0.5 * (normal + np.sqrt(normal**2 + 4 * pull))) ** 2
    slow = rng.random(w.size) * (root + pull) > root
    return w**2 / (root + slow * (pull**2 / root - root))
