"""From a sound and a face to a response (Lindborg & Andersen 2021, as rebuilt by Weng 2021).

A percept is a point on an axis that runs from G through D to B. It is Gaussian, and boundaries
divide the axis into responses. `edges` holds the axis's two ends with the boundaries between them,
along its first dimension, and so the responses' probabilities come back along that dimension too.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

AXIS_END = 3.0  # the axis is cut at plus and minus this
PENALTY = 7.0  # a fit adds this × Σ 1/σ² to the NLL, as the rebuild does, to set the axis's scale


class Cue(NamedTuple):
    """A Gaussian percept. Its reliability is 1/σ², and 0 for a sense that was given nothing."""

    mu: np.ndarray
    reliability: np.ndarray


def responses(percept: Cue, edges: np.ndarray) -> np.ndarray:
    """P_k: the percept's area between each pair of edges, as a share of its area on the axis."""
    z = (edges - percept.mu) * np.sqrt(percept.reliability)
    # This is np.diff(Φ(z)), but with each area measured from the nearer tail, since 1 − 1e-20
    # cannot be stored. Above μ that gives Φ(z) − 1, so the response that holds μ needs the 1 back.
    side = np.where(z < 0, 1.0, -1.0)
    from_nearer_tail, holds_mu = side * ndtr(side * z), np.diff(side, axis=0) / -2
    area = np.diff(from_nearer_tail, axis=0) + holds_mu
    return area / area.sum(axis=0)


def fuse(audio: Cue, visual: Cue) -> Cue:
    """Weight each sense by its reliability. With one sense absent, that leaves the other."""
    reliability = audio.reliability + visual.reliability
    w = audio.reliability / reliability
    return Cue(w * audio.mu + (1 - w) * visual.mu, reliability)


def jpm(audio: Cue, visual: Cue, edges: np.ndarray, sigma0: Any) -> np.ndarray:
    """The joint prior model: fusion, as if the face had a variance of σ_V² + 2σ₀²."""
    extra = 2 * sigma0**2 * (audio.reliability > 0)  # a silent face is seen as it is
    loosened = Cue(visual.mu, visual.reliability / (1 + extra * visual.reliability))
    return responses(fuse(audio, loosened), edges)


def bci(audio: Cue, visual: Cue, edges: np.ndarray, p: Any) -> np.ndarray:
    """Causal inference: fusion on a share p of trials, and on the rest the sound, if any."""
    alone = fuse(audio, Cue(visual.mu, visual.reliability * (audio.reliability == 0)))
    return p * responses(fuse(audio, visual), edges) + (1 - p) * responses(alone, edges)


def boundaries(first: Any, widths: list[Any]) -> list[Any]:
    """c₁, c₂, ...: where each response ends and the next begins. Widths keep them in order."""
    places = [first]
    for width in widths:
        places.append(np.minimum(places[-1] + width, AXIS_END))
    return places


def with_lapses(p: np.ndarray, lapse: Any) -> np.ndarray:
    """On a share `lapse` of trials, every response is equally likely."""
    return (1 - lapse) * p + lapse / len(p)
