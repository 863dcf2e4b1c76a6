"""The prior over populations, in numbers, and a population written as one vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from helpers.inference.population.gaussian import Population

# The prior SD of each effect on a log SD. For two equal groups, one SD is then within a factor of
# two of the other with a chance of two in three.
SD_EFFECT = 0.35


@dataclass(frozen=True)
class Hyperprior:
    """A normal prior on the effects, half-normal ones on the SDs, and LKJ on the correlations.

    Attributes:
        design: As (people, terms): a column of ones, and then standardised, orthogonal ones.
        centre: The prior mean of the effects, as (terms, parameters).
        whitener: Turns their distance from it, flattened, into independent standard normals.
        spread: The scale of each SD's prior.
        correlated: If not, every correlation is 0.
        lkj: The shape of the prior on the correlation matrix, whose density is det^(lkj − 1).
        groups: How many columns of the design, after the first, have effects on the SDs.
    """

    design: np.ndarray
    centre: np.ndarray
    whitener: np.ndarray
    spread: np.ndarray
    correlated: bool
    lkj: float = 2.0
    groups: int = 0

    @cached_property
    def width(self) -> np.ndarray:
        """The prior SD of each effect."""
        return np.linalg.norm(np.linalg.inv(self.whitener), axis=1).reshape(self.centre.shape)

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of each correlation that is estimated."""
        rows, columns = np.nonzero(np.tri(len(self.spread), k=-1) * self.correlated)
        return rows, columns

    @property
    def numbers(self) -> int:
        """The length of a vector."""
        return self.centre.size + (self.groups + 1) * len(self.spread) + len(self.pairs[0])

    def draw(self, rng: np.random.Generator) -> Population:
        """One population from the prior."""
        size = len(self.spread)
        sd = np.abs(rng.normal(0, self.spread))
        # The correlations of a Wishart matrix with these degrees of freedom are LKJ. This is its
        # Cholesky root, by Bartlett's decomposition.
        rows = np.diag(np.sqrt(rng.chisquare(2 * self.lkj + size - 1 - np.arange(size))))
        rows[self.pairs] = rng.standard_normal(len(self.pairs[0]))
        rows *= (sd / np.linalg.norm(rows, axis=1))[:, None]
        noise = np.linalg.solve(self.whitener, rng.standard_normal(self.centre.size))
        effects = self.centre + noise.reshape(self.centre.shape)
        sd_effects = rng.normal(0, SD_EFFECT, (self.groups, size))
        return Population(self.design, effects, rows @ rows.T, sd_effects)

    def to_vector(self, population: Population) -> np.ndarray:
        """Effects on means and SDs, the square roots of the SDs, and each correlation.

        An SD near 0 has a long tail on a log scale, and piles up against a wall on its own.
        Its square root is bell-shaped, so proposals fit it well. Correlations are the entries of
        their Cholesky root, with each row divided by its diagonal entry. Their arcsinh is
        bell-shaped too: with two parameters it is Fisher's z.
        """
        root = np.linalg.cholesky(population.correlation)
        rows, columns = self.pairs
        effects = np.concatenate([population.effects, population.sd_effects], axis=-2)
        effects = effects.reshape(*root.shape[:-2], -1)
        slants = root[..., rows, columns] / root[..., rows, rows]
        return np.concatenate([effects, np.sqrt(population.sd), np.arcsinh(slants)], axis=-1)

    def from_vector(self, vector: np.ndarray) -> Population:
        """The populations that vectors stand for, given as (chains, numbers)."""
        effects, sd_effects, root_sd, slants = self._parts(vector)
        root = slants * (root_sd**2 / np.sqrt((slants**2).sum(axis=-1)))[..., None]
        return Population(self.design, effects, root @ root.mT, sd_effects)

    def log_density(self, vector: np.ndarray) -> np.ndarray:
        """The prior density of vectors, up to a constant, with the change of variables."""
        effects, sd_effects, root_sd, slants = self._parts(vector)
        z = (effects - self.centre).reshape(len(vector), -1) @ self.whitener.T
        normal = -0.5 * ((z**2).sum(axis=1) + (sd_effects**2).sum(axis=(1, 2)) / SD_EFFECT**2)
        half_normal = -0.5 * (root_sd**2 / self.spread) ** 2 + np.log(np.abs(root_sd))
        lkj = -(len(self.spread) + 2 * self.lkj - 1) / 2 * np.log((slants**2).sum(axis=-1))
        stretch = 0.5 * np.log1p(slants[:, *self.pairs] ** 2).sum(axis=-1)
        density = normal + (half_normal + lkj).sum(axis=-1) + stretch
        return np.where((root_sd > 0).all(axis=-1), density, -np.inf)

    @property
    def log_constant(self) -> float:
        """Added to `log_density`, it makes a density that integrates to 1."""
        size, log_root = len(self.spread), np.log(2 * np.pi) / 2
        normal = np.linalg.slogdet(self.whitener).logabsdet - self.centre.size * log_root
        normal -= self.groups * size * (np.log(SD_EFFECT) + log_root)
        half_normal = (np.log(4 / self.spread) - log_root).sum()
        # Row k of the correlations' root has k free entries, whose density is a multivariate t.
        k, power = np.arange(size) * self.correlated, (size + 2 * self.lkj - 1) / 2
        lkj = (gammaln(power) - gammaln(power - k / 2) - k / 2 * np.log(np.pi)).sum()
        return float(normal + half_normal + lkj)

    def _parts(self, vector: np.ndarray) -> tuple[np.ndarray, ...]:
        terms, size = self.centre.shape
        count = (terms + self.groups) * size
        slants = np.eye(size) + np.zeros_like(vector, shape=(len(vector), 1, 1))
        slants[:, *self.pairs] = np.sinh(vector[:, count + size :])
        effects = vector[:, :count].reshape(len(vector), -1, size)
        return effects[:, :terms], effects[:, terms:], vector[:, count : count + size], slants
