"""Linear algebra as plain arithmetic, for arrays of symbols, which LAPACK cannot take."""

from typing import Any

import numpy as np


def _cholesky(matrix: np.ndarray) -> np.ndarray:
    root = np.zeros_like(matrix)
    for j in range(matrix.shape[-1]):
        column = matrix[..., j:, j] - (root[..., j:, :] * root[..., [j], :]).sum(axis=-1)
        root[..., j:, j] = column / np.sqrt(column[..., :1])
    return root


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """By forward substitution, so only of a lower triangle."""
    inverse, size = np.zeros_like(matrix), matrix.shape[-1]
    if any(np.asarray(matrix)[..., *np.triu_indices(size, 1)].flat):
        raise TypeError("Only a lower triangular matrix of symbols can be inverted.")
    for j, unit in enumerate(np.eye(size)):
        row = unit - (matrix[..., j, :, None] * inverse).sum(axis=-2)
        inverse[..., j, :] = row * (1 / matrix[..., j, [j]])
    return inverse


MATRICES: dict[Any, Any] = {np.linalg.cholesky: _cholesky, np.linalg.inv: _inverse}
