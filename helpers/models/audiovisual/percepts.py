"""The equations: from a stimulus to a percept on one axis, and from there to a response.

Categories run along the first axis here, which keeps NumPy's inner loops long.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

AXIS_END = 3.0


class Cue(NamedTuple):
    """A Gaussian percept. Its precision is 1/σ², and 0 for a sense that was given nothing."""

    mean: np.ndarray
    precision: np.ndarray


def fuse(audio: Cue, visual: Cue) -> Cue:
    """Weight each cue by its precision. With one cue absent, that leaves the other."""
    precision = audio.precision + visual.precision
    return Cue(
        (audio.mean * audio.precision + visual.mean * visual.precision) / precision, precision
    )


def joint_prior(audio: Cue, visual: Cue, edges: np.ndarray, sigma0: Any) -> np.ndarray:
    """A loose prior acts on hearing as 2σ₀² of extra variance in the visual cue would."""
    extra = 2 * sigma0**2 * (audio.precision > 0)
    weakened = Cue(visual.mean, visual.precision / (1 + extra * visual.precision))
    return category_probabilities(fuse(audio, weakened), edges)


def mixture(audio: Cue, visual: Cue, edges: np.ndarray, p_common: Any) -> np.ndarray:
    """Fusion on a share `p_common` of trials, and hearing alone on the rest."""
    alone = fuse(audio, Cue(visual.mean, visual.precision * (audio.precision == 0)))
    fused, apart = (category_probabilities(cue, edges) for cue in (fuse(audio, visual), alone))
    return p_common * fused + (1 - p_common) * apart


def category_probabilities(percept: Cue, edges: np.ndarray) -> np.ndarray:
    """The share of the percept between each pair of edges, out of all between the outer two."""
    z = (edges - percept.mean) * np.sqrt(percept.precision)
    # Areas are measured from the nearer tail, since 1 − 1e-20 cannot be stored. Above the mean
    # that gives Φ(z) − 1, so the category that holds the mean needs the 1 back.
    from_nearer_tail = np.copysign(ndtr(-np.abs(z)), -z)
    holds_the_mean = np.diff(np.signbit(z), axis=0)
    area = np.diff(from_nearer_tail, axis=0) + holds_the_mean
    return area / area.sum(axis=0)


def boundaries(values: Mapping[str, Any], widths: tuple[str, ...]) -> list[Any]:
    """Where each category ends and the next begins."""
    places = [values["boundary_1"]]
    for width in widths:
        places.append(np.minimum(places[-1] + values[width], AXIS_END))
    return places
