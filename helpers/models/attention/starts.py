"""A first guess at the parameters, by regression, so that a fit needs few steps.

The evidence ends at the chosen bound. On the way it gains delta × Σ drift × dwell, summed over the
targets, plus noise whose variance is sigma² × time. Least squares on that ignores that the
evidence met no bound earlier. So it is close for strong drifts, and only rough for weak ones.
"""

from typing import Any

import numpy as np

from .equations import STEPS_PER_SECOND, drifts

# One guess among strong drifts would rule the regression, as it does not rule the likelihood. So
# a trial is left out if its time, or its error, is more than this many times the median.
STRAY = 5


def place_starts(scored: np.ndarray, **data: Any) -> dict[str, np.ndarray]:
    """The first start gets the regression's weights. Every start gets a delta and sigma to suit."""
    used = scored * _ordinary(data["gaze_time"], scored)
    starts, errors = _regression(data, used)
    while ((closer := used * _ordinary(errors, used)) != used).any():
        used = closer
        starts, errors = _regression(data, used)
    return starts


def _regression(data: dict[str, Any], used: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The starts that the `used` trials suggest, and the size of each trial's error."""
    distance = (2 * data["choice"] - 1) * data["threshold"] - data["start"]
    steps = STEPS_PER_SECOND * np.clip(data["rt"] - data["nondecision"], 0, data["gaze_time"])
    weights = {name: data[name] for name in ("omega", "theta", "phi") if name in data}

    def gathered(**changed: float) -> np.ndarray:
        """Each trial's evidence, before delta scales it."""
        each = drifts(data["values"], **weights | changed) * data["dwell"]
        return each.sum(-1) * steps / data["gaze_time"]

    def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Summed over trials. Long ones are noisier, and count for less."""
        return np.nansum(first * second * used / steps.clip(1), axis=-1, keepdims=True)

    # The evidence is linear in each weight, so distance ≈ delta × (base + weight × extra).
    for name in filter(lambda name: _is_free(data[name]), weights):
        base = gathered(**{name: 0.0})
        extra = gathered(**{name: 1.0}) - base
        on_base, on_extra = product(base, distance), product(extra, distance)
        overlap = product(base, extra)
        weight = (product(base, base) * on_extra - overlap * on_base) / (
            product(extra, extra) * on_base - overlap * on_extra
        )
        # It has an axis for the starts only if another weight is free too.
        first = np.broadcast_to(weight, data[name].shape)[0]
        weights[name] = data[name].copy()
        weights[name][0] = np.nan_to_num(first, nan=0.5).clip(0.05, 0.95)

    evidence, delta = gathered(), data["delta"]
    if _is_free(delta):  # near 0 the likelihood is flat, so keep within sight of the typical value
        slope = product(evidence, distance) / product(evidence, evidence)
        delta = np.fmax(slope, delta / 4).clip(max=10 * delta)
    errors = np.abs(distance - delta * evidence)
    variance = (errors**2 * used).sum(-1, keepdims=True) / (steps * used).sum(-1, keepdims=True)
    return weights | {"delta": delta, "sigma": np.sqrt(variance)}, errors / np.sqrt(steps.clip(1))


def _ordinary(sizes: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The trials on which something is not far above the person's median, at the first start."""
    sizes = sizes[0] if _is_free(sizes) else sizes
    return sizes <= STRAY * median(sizes, used)


def median(amounts: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Each person's, over their `used` trials. Several times quicker than `np.nanmedian`."""
    ordered = np.sort(np.where(used, amounts, np.inf))
    count = np.count_nonzero(used, axis=-1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([(count - 1) // 2, count // 2]), axis=-1)
    return middle.mean(axis=-1, keepdims=True)


def _is_free(value: Any) -> bool:
    """Only free parameters have a value for each start, on a first axis."""
    return np.ndim(value) == 3
