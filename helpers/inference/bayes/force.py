"""The gradient that drives Hamiltonian paths, in the coordinates of `joint`.

The code that places one person and gives their log density is traced, differentiated and compiled.
A force need not be exact: any that depends on the position alone gives valid Metropolis proposals.
"""

from collections.abc import Callable

import numpy as np

from helpers.inference.compiler.derivatives import gradient
from helpers.inference.compiler.loop import Loop
from helpers.inference.compiler.tracing import symbols

from .hyperprior import Hyperprior
from .proposals import Quadratic

# A likelihood is flat beyond a bound, so it has a kink there, and a leapfrog step that crosses one
# errs. Rounding the kink off, over this many posterior SDs, allows steps that are twice as long.
ROUNDING = 0.1


class Force:
    """`slope` is the log-likelihood's within the `box`, at points shaped (chains, people, ...).

    `theta` holds some draws from the posterior, in the same shape.
    """

    def __init__(
        self,
        prior: Hyperprior,
        slope: Callable[[np.ndarray], np.ndarray],
        box: np.ndarray,
        theta: np.ndarray,
    ) -> None:
        self.design, self.slope, self.box = prior.design, slope, box
        self.rounding = ROUNDING * np.median(theta.std(axis=0), axis=0)
        (count, terms), size = prior.design.shape, len(prior.spread)
        lengths = prior.numbers, size, size, terms, size**2, size
        inputs = [symbols(np.zeros((1, 1, length))) for length in lengths]
        vector, z, likelihood_slope, design, curvature, at_zero = inputs
        population = prior.from_vector(vector[0])._replace(design=design[0])
        approximate = Quadratic(curvature.reshape(1, size, size), at_zero[0]).posteriors(population)
        point = approximate.restore(z)
        # To first order, which is all that a gradient needs, a log-likelihood is its slope · θ.
        own = (likelihood_slope * point).sum() + population.log_density(point)
        total = own + approximate.log_jacobian + prior.log_density(vector[0]) / count
        slopes = gradient(total.item(), [*z.flat, *vector.flat])
        self.loop = Loop([*point.flat, *slopes], [cell for some in inputs for cell in some.flat])

    def __call__(self, quadratic: Quadratic, vector: np.ndarray, z: np.ndarray) -> list[np.ndarray]:
        """The slopes in each chain's `vector`, and in `z`, which is (people, chains, ...)."""
        (count, chains, size), numbers = z.shape, vector.shape[1]
        own = np.hstack([self.design, quadratic.curvature.reshape(count, -1), quadratic.slope])
        given = np.empty((numbers + 2 * size + own.shape[1], count, chains))
        group, people, slope, rest = np.split(given, numbers + size * np.arange(3))
        group[:], people[:], rest[:] = vector.T[:, None], np.moveaxis(z, -1, 0), own.T[..., None]
        rows = given.reshape(len(given), -1), np.zeros(count * chains, int)
        slope[:] = self._rounded_slope(self.loop(*rows, size).reshape(people.shape).T).T
        found = self.loop(*rows, 2 * size + numbers).reshape(-1, count, chains)
        return [found[2 * size :].sum(axis=1).T, np.moveaxis(found[size : 2 * size], 0, -1)]

    def _rounded_slope(self, theta: np.ndarray) -> np.ndarray:
        """That of the log-likelihood at a point which eases up to each bound along a parabola."""
        (low, high), width = self.box, self.rounding
        below, above = ((0.5 + gap / (2 * width)).clip(0, 1) for gap in (low - theta, theta - high))
        eased = theta.clip(low - width, high + width) + width * (below**2 - above**2)
        return self.slope(eased) * (1 - below - above)
