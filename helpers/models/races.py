"""Races: each option gathers its own evidence, and the first to reach a threshold is chosen.

Both models have v for `drift` and t for the decision time. In the racing diffusion (Tillman et al.
2020) the noise is within a trial, and in the linear ballistic accumulator (Brown & Heathcote 2008)
it is between trials. Either noise has an SD of 1, which sets the unit of evidence.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri  # Φ, the normal distribution function, and its inverse

import helpers as h

DRIFTS = (
    h.Parameter("drift_match", -10, 50, "drift of the correct option", typical=(2, 4)),
    h.Parameter("drift_other", -10, 50, "drift of each of the others", typical=(0.5, 1.5)),
)
THRESHOLD = h.Parameter(
    "threshold", 0.01, 50, "evidence needed, above the highest start", (0.8, 1.8), log=True
)
START_RANGE = h.Parameter("start_range", 0.01, 50, "A: the highest start", (0.3, 1), link="log")


def drifts(drift_match: Any, drift_other: Any) -> dict[str, Any]:
    return {"drift_match": drift_match, "drift": drift_other}


def normal(z: Any) -> Any:
    return np.exp(-0.5 * z**2) * (2 * np.pi) ** -0.5


def wald_density(t: Any, drift: Any, threshold: Any) -> Any:
    v, b, root = drift, threshold, np.sqrt(t)
    return b / (t * root) * normal((b - v * t) / root)


def wald_survival(t: Any, drift: Any, threshold: Any) -> Any:
    """The paths below the threshold at t, less those that touched it and came back."""
    v, b, root = drift, threshold, np.sqrt(t)
    came_back = np.exp(np.minimum(2 * b * v, 700)) * ndtr(-(b + v * t) / root)
    return ndtr((b - v * t) / root) - came_back


def wald_draw(rng: np.random.Generator, drift: Any, threshold: Any) -> Any:
    """With a drift below 0, only a share exp(2bv) ever arrive."""
    v, b = drift, threshold
    arrives = rng.random(len(v)) < np.exp(2 * b * np.minimum(v, 0))
    return np.where(arrives, rng.wald(b / np.maximum(np.abs(v), 1e-4), b**2), np.inf)


def ballistic_density(t: Any, drift: Any, threshold: Any, start_range: Any) -> Any:
    """`near` and `far` are the rates, less v, that finish at t from the two ends of the range."""
    near, far = threshold / t - drift, (threshold + start_range) / t - drift
    mean_rate = drift * (ndtr(-near) - ndtr(-far)) + normal(near) - normal(far)
    return mean_rate / (start_range * ndtr(drift))


def ballistic_survival(t: Any, drift: Any, threshold: Any, start_range: Any) -> Any:
    near, far = threshold / t - drift, (threshold + start_range) / t - drift
    finished = normal(near) - near * ndtr(-near) - normal(far) + far * ndtr(-far)
    return 1 - t * finished / (start_range * ndtr(drift))


def ballistic_draw(rng: np.random.Generator, drift: Any, threshold: Any, start_range: Any) -> Any:
    """The rate is normal around v, cut off at 0."""
    rate = drift - ndtri(rng.random(len(drift)) * ndtr(drift))
    return (threshold + start_range * rng.random(len(drift))) / rate


def design(
    trials: int = 300,
    options: Sequence[Any] = ("left", "up", "right"),
    deadline: float | None = None,
) -> pd.DataFrame:
    """`trials` rows in which each of the `options` is correct in turn, with a `deadline` in s."""
    table = pd.DataFrame({"stimulus": np.resize(options, trials)})
    return table if deadline is None else table.assign(deadline=deadline)


WALD = h.Accumulator(wald_density, wald_survival, wald_draw, (THRESHOLD,))
BALLISTIC = h.Accumulator(
    ballistic_density, ballistic_survival, ballistic_draw, (THRESHOLD, START_RANGE)
)

racing_diffusion = h.choice_model(
    "racing-diffusion",
    DRIFTS,
    predict=drifts,
    response=h.Race(WALD, stimulus=True),
    description="Each option's evidence diffuses towards a threshold, and the first there wins.",
    source="Tillman, Van Zandt & Logan, 2020",
    design=design,
    starts=3,
    wide_starts=0,
)
lba = h.choice_model(
    "lba",
    DRIFTS,
    predict=drifts,
    response=h.Race(BALLISTIC, stimulus=True),
    description="Linear ballistic accumulator: straight runs, from random starts at random rates.",
    source="Brown & Heathcote, 2008",
    design=design,
    wide_starts=0,
)

MODELS = (racing_diffusion, lba)
