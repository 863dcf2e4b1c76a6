"""Where to look for a diffusion's parameters."""

from typing import Any

import numpy as np

from helpers.inference.core.parameter import Parameter

from .diagnosis import TOO_FAST
from .parameters import EXTRAS

# Guesses at the quickest decision time, as shares of the way from that response to the median.
GAPS = (0.06, 0.15, 0.4)


def units(noise: Any = 1.0, evidence: Any = None) -> dict[str, Any]:
    strongest = 1.0 if evidence is None else np.abs(evidence).max(axis=-1, keepdims=True)
    return {"drift": noise / strongest, "boundary": noise, "drift_sd": noise, "collapse": noise}


def limits(rt: np.ndarray) -> dict[str, tuple[Any, Any]]:
    return {"nondecision": (0, np.maximum(rt.max(axis=-1, keepdims=True), TOO_FAST))}


def place_starts(
    choice: np.ndarray,
    rt: np.ndarray,
    scored: np.ndarray,
    evidence: Any = 1.0,
    start: Any = 0.5,
    nondecision: Any = 0.0,
    noise: Any = 1.0,
    lapse: Any = 0.0,
    **rest: Any,
) -> dict[str, np.ndarray]:
    """Try non-decision times around the fastest responses, and match accuracy and speed at each.

    Each fast response can be read as a decision or as a lapse, and each reading has its own
    optimum. So the searches begin at different places among those responses.

    The rest follow from Wald's identities: on average, the distance from the start to the bound
    reached is drift × time, and what that misses has a variance of noise² × time.
    """
    count, ordered = scored.sum(-1, keepdims=True), np.sort(np.where(scored, rt, np.inf))

    def mean(values: np.ndarray) -> np.ndarray:
        return (values * scored).sum(-1, keepdims=True) / count

    def fastest(rank: np.ndarray) -> np.ndarray:
        return ordered[np.arange(len(rt))[:, None], np.minimum(rank, count - 1).astype(int)]

    # Far-flung values of the extra parameters are slow to score, and are never the best start.
    extras = {
        p.name: _typical(p, rest.get(p.name, 0.0), units(noise).get(p.name, 1)) for p in EXTRAS
    }
    if np.ndim(nondecision) == 3:  # it is free
        search, gap = np.divmod(np.arange(len(nondecision))[:, None, None], len(GAPS))
        position = (search + 0.5) / (search.max() + 1)
        # Each search takes so many responses as lapses, and the next as the fastest decision.
        # The first two take none, so that the usual reading cannot be screened out.
        edge = fastest(np.maximum(search - 1, count * (0.004 + 0.1 * position**3)) * (lapse > 0))
        quickest = np.take(GAPS, gap) * (fastest(count / 2) - edge)
        nondecision = np.maximum(edge - quickest, edge / 2) + extras["nondecision_range"] / 4
    times = np.maximum(np.minimum(rt, fastest(0.97 * count)) - nondecision, 0.01)

    # In shares of the boundary, choice = start + speed × evidence × time, which is a regression.
    push, power = mean(evidence * times), mean(evidence**2 * times) + 1e-100
    if np.ndim(start) == 3:
        lean, agreement = mean(choice - 0.5), mean(evidence * (choice - 0.5))
        # Evidence that hardly varies cannot tell the start from the speed. Then begin midway.
        told_apart = 1 - mean(evidence) * push / power
        bias = (lean - agreement * push / power) / (told_apart + 20 / count)
        # Where one response is rare, the start may have several optima too.
        rarer = count * (0.5 - np.abs(lean))
        spread = np.minimum(15 / (rarer + 1), 2.5)
        start = np.clip(0.5 + bias + (start - 0.5) * spread, 0.1, 0.9)
    speed = mean(evidence * (choice - start)) / power
    decision_time, missed = mean(times), choice - start - speed * evidence * times
    boundary = noise * np.sqrt(decision_time / mean(missed**2))
    if np.any(collapse := extras["collapse"]):
        # Bounds that close in begin further apart, and must not meet before the slow decisions.
        slow = fastest(np.where(lapse > 0, 0.97 * count, count)) - nondecision
        boundary = np.maximum(boundary + 2 * collapse * decision_time, 2.2 * collapse * slow)
    return {
        "drift": speed * boundary,
        "boundary": boundary,
        "start": start,
        "nondecision": nondecision,
    } | extras


def _typical(parameter: Parameter, value: Any, unit: Any) -> Any:
    """Candidates for a free parameter, pulled into its typical range. A fixed value stays."""
    if np.ndim(value) < 3:
        return value
    low, high = parameter.to_natural(parameter.span)
    return np.clip(value, low * unit, high * unit)
