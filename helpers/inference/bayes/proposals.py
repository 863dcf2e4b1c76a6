"""Where to propose: a Gaussian approximation to each posterior, and heavy-tailed steps in it."""

from typing import NamedTuple

import numpy as np

from helpers.inference.compiler.matrices import cholesky
from helpers.inference.population.gaussian import Population

DF = 4  # of a Student t. Heavy tails keep a chain from sticking where a Gaussian was too narrow.
# A `pcn_step` of more than a right angle tends to land on the far side of the mean. That is
# over-relaxation (Adler 1981), which offsets the autocorrelation that rejected steps leave.
OVER_RELAXED = 0.65 * np.pi


class Gaussian(NamedTuple):
    """A Gaussian, as the coordinates z = rootᵀ·x − offset in which it is standard normal.

    `root` is the lower Cholesky factor of its precision. Leading axes hold many Gaussians at once.
    """

    root: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, precision: np.ndarray, weighted_mean: np.ndarray) -> "Gaussian":
        """From its canonical form, in which `weighted_mean` is precision · mean."""
        rows = cholesky(np.concatenate([precision, weighted_mean[..., None, :]], axis=-2))
        return cls(rows[..., :-1, :], rows[..., -1, :])

    def standardise(self, x: np.ndarray) -> np.ndarray:
        return np.einsum("...p,...pq->...q", x, self.root) - self.offset

    def restore(self, z: np.ndarray) -> np.ndarray:
        """The inverse of `standardise`, by back substitution."""
        x = np.moveaxis(z + self.offset, -1, 0).copy()
        root = np.moveaxis(self.root, (-2, -1), (0, 1))
        for j in reversed(range(len(x))):
            x[j] -= np.einsum("i...,i...", root[j + 1 :, j], x[j + 1 :])
            x[j] /= root[j, j]
        return np.moveaxis(x, 0, -1)

    @property
    def log_jacobian(self) -> np.ndarray:
        """Of `restore`: how much x there is to a unit of z."""
        return -np.log(np.diagonal(self.root, axis1=-2, axis2=-1)).sum(axis=-1)


class Quadratic(NamedTuple):
    """Each person's log-likelihood, approximated as slope·θ − θ·curvature·θ / 2."""

    curvature: np.ndarray
    slope: np.ndarray

    def posteriors(self, population: Population) -> Gaussian:
        """Each person's approximate posterior, with the population as their prior."""
        precision, scales = population.precision, population.scales
        weighted_mean = self.slope + population.means / scales @ precision / scales
        own = precision[..., None, :, :] / (scales[..., None] * scales[..., None, :])
        return Gaussian.of(self.curvature + own, weighted_mean)


def pcn_step(
    z: np.ndarray, angle: np.ndarray | float, rng: np.random.Generator, df: float = DF
) -> np.ndarray:
    """A preconditioned Crank–Nicolson proposal, in the form that leaves a standard t as it is.

    It turns z towards a fresh draw: a small angle is a random walk, and a right angle forgets z
    altogether. Each coordinate may have its own angle. A t is a Gaussian of unknown scale, so the
    scale is drawn first, given z. The Metropolis ratio is then that of the target over `log_t`.
    """
    scale = np.sqrt((df + _squared(z)) / rng.chisquare(df + z.shape[-1], z.shape[:-1]))
    fresh = rng.standard_normal(z.shape)
    return np.cos(angle) * z + np.sin(angle) * scale[..., None] * fresh


def log_t(z: np.ndarray, df: float = DF) -> np.ndarray:
    """The log density of that t, up to a constant."""
    return -(df + z.shape[-1]) / 2 * np.log1p(_squared(z) / df)


def _squared(z: np.ndarray) -> np.ndarray:
    return np.einsum("...p,...p", z, z)
