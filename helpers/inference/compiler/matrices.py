"""Linear algebra as plain arithmetic, for arrays of symbols, which LAPACK cannot take."""

from typing import Any

import numpy as np


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """Of many matrices at once. A row beyond the square comes back solved against the root."""
    rows = np.moveaxis(matrix, (-2, -1), (0, 1)).copy()
    for j in range(rows.shape[1]):
        rows[j:, j] -= np.einsum("ik...,k...->i...", rows[j:, :j], rows[j, :j])
        rows[j:, j] /= np.sqrt(rows[j, j])
        rows[:j, j] = 0
    return np.moveaxis(rows, (0, 1), (-2, -1))


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """By forward substitution, so only of a lower triangle."""
    inverse, size = np.zeros_like(matrix), matrix.shape[-1]
    if any(np.asarray(matrix)[..., *np.triu_indices(size, 1)].flat):
        raise TypeError("Only a lower triangular matrix of symbols can be inverted.")
    for j, unit in enumerate(np.eye(size)):
        row = unit - (matrix[..., j, :, None] * inverse).sum(axis=-2)
        inverse[..., j, :] = row * (1 / matrix[..., j, [j]])
    return inverse


MATRICES: dict[Any, Any] = {np.linalg.cholesky: cholesky, np.linalg.inv: _inverse}
