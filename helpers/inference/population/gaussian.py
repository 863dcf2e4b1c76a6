"""The one description of a population, which empirical Bayes and the sampler share."""

from typing import NamedTuple

import numpy as np


class Population(NamedTuple):
    """People's parameters are jointly Gaussian, around a mean that may depend on who they are.

    Any axes in front of those named here hold several populations at once, such as one a chain.

    Attributes:
        design: The person-level columns, as (people, terms). One column of ones gives one mean.
        effects: What each term adds to each parameter, as (terms, parameters).
        covariance: Between parameters, over people, as (parameters, parameters).
        sd_effects: Where groups differ in spread, what each column of the design after the first
            adds to the log of each SD, as (columns, parameters). Later columns add nothing.
    """

    design: np.ndarray
    effects: np.ndarray
    covariance: np.ndarray
    sd_effects: np.ndarray = np.empty((0, 0))

    @property
    def means(self) -> np.ndarray:
        """What is expected of each person, as (people, parameters)."""
        return self.design @ self.effects

    @property
    def scales(self) -> np.ndarray:
        """Each person's SDs, as multiples of `sd`. With one spread for all, this has one row."""
        if not self.sd_effects.size:
            return np.ones((1, self.covariance.shape[-1]))
        return np.exp(self.design[:, 1 : 1 + self.sd_effects.shape[-2]] @ self.sd_effects)

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(np.diagonal(self.covariance, axis1=-2, axis2=-1))

    @property
    def correlation(self) -> np.ndarray:
        return self.covariance / (self.sd[..., :, None] * self.sd[..., None, :])

    @property
    def precision(self) -> np.ndarray:
        back = np.linalg.inv(np.linalg.cholesky(self.covariance))
        return back.mT @ back

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """Of each person's parameters, which are given as (people, parameters)."""
        root, scales = np.linalg.cholesky(self.covariance), self.scales
        z = (x - self.means) / scales @ np.linalg.inv(root).mT
        log_volume = np.log(np.sqrt(2 * np.pi) * np.diagonal(root, axis1=-2, axis2=-1)).sum(-1)
        return -0.5 * np.einsum("...p,...p", z, z) - log_volume[..., None] - np.log(scales).sum(-1)
