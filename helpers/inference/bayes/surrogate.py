"""A smooth stand-in for a log-likelihood that is costly and has no gradient (Rasmussen 2003).

Each person's is their quadratic, plus a Gaussian process through what that misses at some points
around their posterior. It only steers Hamiltonian paths. The model itself scores where they end.
"""

import numpy as np

from helpers.inference.population import importance
from helpers.inference.population.gaussian import Population

from .likelihood import Likelihood
from .proposals import Quadratic

# By trial on the gaze models. For 20 people, they left a total error of about 0.1 in log density.
SPREAD, LENGTH = 1.3, 5.0  # of the points, in posterior SDs; of the kernel, in the points' SDs
NOISE = 1e-8  # its variance at the peak. It rises far below that, where accuracy matters less.
MOST_POINTS, AT_A_TIME = 512, 8


class Surrogate:
    """`groups` are some populations, drawn from the posterior."""

    def __init__(self, likelihood: Likelihood, quadratic: Quadratic, groups: Population) -> None:
        (design, *arrays), size = groups, len(likelihood.free)
        z = SPREAD * importance.draws(min(8 * 2**size, MOST_POINTS), size)[0][:, None]
        some = np.linspace(0, len(arrays[0]) - 1, len(z)).astype(int)
        points = quadratic.posteriors(Population(design, *(a[some] for a in arrays))).restore(z)
        scores = np.vstack([likelihood(part) for part in np.split(points, len(z) // AT_A_TIME)]).T
        points = points.swapaxes(0, 1)  # from here on, people are on the first axis
        self.quadratic, self.centre = quadratic, points.mean(axis=1, keepdims=True)
        covariance = (points - self.centre).mT @ (points - self.centre) / len(z)
        self.whitener = np.linalg.cholesky(np.linalg.inv(covariance)) / LENGTH
        points = points.clip(*likelihood.box[:, :, None])
        self.knots = (points - self.centre) @ self.whitener

        depth = np.nan_to_num(scores.max(axis=1, keepdims=True) - scores, posinf=1e4)
        missed = -depth - np.vecdot(points, self._quadratic_slope(points / 2))
        missed -= np.median(missed, axis=1, keepdims=True)
        noise = NOISE * (1 + (depth / size) ** 4)
        each = zip(self.knots, noise, missed, strict=True)
        self.weights = np.array(
            [np.linalg.solve(_kernel(k, k) + np.diag(n), y) for k, n, y in each]
        )

    def slope(self, theta: np.ndarray) -> np.ndarray:
        """The gradient at points shaped (chains, people, parameters)."""
        points = theta.swapaxes(0, 1)
        x = (points - self.centre) @ self.whitener
        terms = _kernel(x, self.knots) * self.weights[:, None]
        slope = (terms @ self.knots - terms.sum(axis=-1, keepdims=True) * x) @ self.whitener.mT
        return (slope + self._quadratic_slope(points)).swapaxes(0, 1)

    def _quadratic_slope(self, points: np.ndarray) -> np.ndarray:
        return self.quadratic.slope[:, None] - points @ self.quadratic.curvature


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """exp(−distance² / 2), between each row of `a` and each row of `b`."""
    return np.exp(a @ b.mT - (np.vecdot(a, a)[..., None] + np.vecdot(b, b)[..., None, :]) / 2)
