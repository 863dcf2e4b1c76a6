"""Causal inference as Körding et al. 2007 define it: binding depends on what was sensed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from helpers.errors import InputError
from helpers.inference.core.arguments import check_count, check_number
from helpers.inference.core.simulation import Seed
from helpers.inference.population import importance
from helpers.tables.validation import MAX_ROWS


@dataclass(frozen=True)
class CausalInference:
    """An observer who asks, on each trial, whether sound and sight had one cause.

    The axis has no ends. The estimates average over one cause and two, by their probabilities.

    Args:
        sigma_audio: Standard deviation of the noise in hearing.
        sigma_visual: Standard deviation of the noise in sight.
        p_common: The probability of one cause, before anything is sensed.
        sigma_prior: Standard deviation of the prior over where a cause lies.
        mu_prior: Its mean.
    """

    sigma_audio: float
    sigma_visual: float
    p_common: float
    sigma_prior: float
    mu_prior: float = 0.0

    def __post_init__(self) -> None:
        for name in ("sigma_audio", "sigma_visual", "sigma_prior"):
            if not 0 < getattr(self, name) < np.inf:
                raise InputError(f"{name} must be finite and above 0, not {getattr(self, name)}.")
        check_number("p_common", self.p_common, 0, 1)
        check_number("mu_prior", self.mu_prior)

    def posterior(self, x_audio: Any, x_visual: Any) -> np.ndarray:
        """The probability of one cause, given what each sense measured."""
        a, v = np.subtract(x_audio, self.mu_prior), np.subtract(x_visual, self.mu_prior)
        var_a, var_v, var_p = self._variances()
        one = var_a * var_v + var_a * var_p + var_v * var_p
        two = (var_a + var_p) * (var_v + var_p)
        misfit_one = ((a - v) ** 2 * var_p + a**2 * var_v + v**2 * var_a) / one
        misfit_two = a**2 / (var_a + var_p) + v**2 / (var_v + var_p)
        return expit(logit(self.p_common) + (misfit_two - misfit_one + np.log(two / one)) / 2)

    def estimates(self, x_audio: Any, x_visual: Any) -> tuple[np.ndarray, np.ndarray]:
        """What is heard and what is seen, given what each sense measured."""
        var_a, var_v, var_p = self._variances()
        a, v, prior = np.divide(x_audio, var_a), np.divide(x_visual, var_v), self.mu_prior / var_p
        fused = (a + v + prior) / (1 / var_a + 1 / var_v + 1 / var_p)
        common = self.posterior(x_audio, x_visual)
        return (
            common * fused + (1 - common) * (a + prior) / (1 / var_a + 1 / var_p),
            common * fused + (1 - common) * (v + prior) / (1 / var_v + 1 / var_p),
        )

    def simulate(self, audio: float, visual: float, trials: int, seed: Seed = None) -> pd.DataFrame:
        """Trials with stimuli at these places: measurements, `posterior`, `heard` and `seen`."""
        trials = check_count("trials", trials, 1, MAX_ROWS)
        noise = np.random.default_rng(seed).standard_normal((2, trials))
        return self._perceive(audio, visual, noise)

    def predict(self, audio: float, visual: float, boundaries: Sequence[float]) -> np.ndarray:
        """The probability of hearing each category that `boundaries` mark out, to about 0.0001."""
        if not (np.diff(boundaries) >= 0).all():
            raise InputError("The boundaries must be in rising order.")
        # There is no closed form, so integrate over both senses' noise, by quasi-Monte Carlo.
        heard = self._perceive(audio, visual, importance.draws(2**18, 2)[0].T)["heard"]
        category = np.searchsorted(boundaries, heard)
        return np.bincount(category, minlength=len(boundaries) + 1) / len(heard)

    def _variances(self) -> tuple[float, float, float]:
        return self.sigma_audio**2, self.sigma_visual**2, self.sigma_prior**2

    def _perceive(self, audio: float, visual: float, noise: np.ndarray) -> pd.DataFrame:
        x_audio = check_number("audio", audio) + self.sigma_audio * noise[0]
        x_visual = check_number("visual", visual) + self.sigma_visual * noise[1]
        heard, seen = self.estimates(x_audio, x_visual)
        return pd.DataFrame({"x_audio": x_audio, "x_visual": x_visual}).assign(
            posterior=self.posterior(x_audio, x_visual), heard=heard, seen=seen
        )
