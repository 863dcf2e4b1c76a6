"""Have the chains run for long enough? R-hat and ESS are ArviZ's, after Vehtari et al. 2021."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

RHAT, ESS = 1.01, 400


class Diagnostics(NamedTuple):
    """Rank-normalised split R-hat and bulk ESS, with one entry a quantity."""

    rhat: np.ndarray
    ess: np.ndarray

    @property
    def passed(self) -> np.ndarray:
        return (self.rhat < RHAT) & (self.ess > ESS)

    @property
    def shortfall(self) -> float:
        """Roughly how many times as long the chains must be for every quantity to pass."""
        by_rhat = (np.nanmax(self.rhat) ** 2 - 1) / (RHAT**2 - 1)
        return max(by_rhat, ESS / np.nanmin(self.ess))


@np.errstate(all="ignore")
def diagnose(draws: np.ndarray, every: bool) -> Diagnostics:
    """For (chains, draws, quantities). Unless `every` is wanted, NaN follows the first failure.

    With thousands of people a full check takes seconds, so the likeliest failures go first.
    """
    from arviz_stats.base import array_stats

    found, half = Diagnostics(*np.full((2, draws.shape[-1]), np.nan)), draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    for j in np.argsort(-_suspicion(halves)):
        one = halves[..., j].astype(float)
        bulk, tails = _normal_scores(one), _normal_scores(np.abs(one - np.median(one)))
        rhat = max(array_stats.rhat(z, method="identity") for z in (bulk, tails))
        ess = array_stats.ess(bulk, method="identity")
        found.rhat[j], found.ess[j] = np.nan_to_num(rhat, nan=np.inf), np.nan_to_num(ess, nan=1)
        if not (every or (rhat < RHAT and ess > ESS)):
            break
    return found


def _normal_scores(x: np.ndarray) -> np.ndarray:
    """From ranks, which ties share. ArviZ's own ranking would take a sixth of a short run."""
    _, place, ties = np.unique(x, return_inverse=True, return_counts=True)
    return ndtri((ties.cumsum() - (ties - 1) / 2 - 3 / 8) / (x.size + 1 / 4))[place]


def _suspicion(halves: np.ndarray) -> np.ndarray:
    """How much the halves of chains differ, in their level or their spread."""
    distances = np.abs(halves - halves.mean(axis=(0, 1)))
    return np.max([x.mean(axis=1).var(axis=0) / x.var(axis=(0, 1)) for x in (halves, distances)], 0)
