"""Linear algebra that several estimators need. LAPACK is called without SciPy's checks."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from .._resources import chunks
from .._typing import Array, Indices, Sparse
from .joined import Joined

# Measured: with more than this share of its entries filled, a matrix multiplies faster as dense.
_DENSE_SHARE = 0.15
# Measured: BLAS is at full speed on products with so many rows or columns.
_PANEL = 96


def cholesky(matrix: Array) -> Array:
    """Return the lower Cholesky factor of a matrix, from and in place of its upper triangle."""
    factor, info = lapack.dpotrf(matrix.T, lower=True, clean=True, overwrite_a=True)
    if info or np.isnan(factor[-1, -1]):  # OpenBLAS, unlike LAPACK, lets NaN through.
        raise np.linalg.LinAlgError("The covariance is not positive definite.")
    return factor


def pivoted_root(matrix: Array, tolerance: float = -1.0) -> tuple[Array, Indices]:
    """Return L with ``L L' = matrix`` and as few columns as the rank, and its triangle's rows.

    Pivots below the `tolerance` count as zero. By default it is the size of rounding errors.
    """
    factor, order, rank, _ = lapack.dpstrf(matrix, tol=tolerance, lower=True)
    root = np.empty((len(matrix), rank))
    root[order - 1] = np.tril(factor[:, :rank])
    return root, order[:rank] - 1


def cholesky_solve(factor: Array, right: Array) -> Array:
    """Return ``(L L')^-1 @ right`` for the lower `factor` L."""
    return lapack.dpotrs(factor, right, lower=True)[0] if right.size else right


def lower_inverse(factor: Array) -> Array:
    """Invert a lower triangular matrix."""
    return lapack.dtrtri(factor, lower=True)[0] if factor.size else factor


def times_lower(left: Array, lower: Array) -> Array:
    """Return ``left @ lower``, and skip most of the zeros above the diagonal of `lower`."""
    out = np.empty((len(left), lower.shape[1]))
    for start in range(0, out.shape[1], _PANEL):
        panel = slice(start, start + _PANEL)
        np.matmul(left[:, start:], lower[start:, panel], out[:, panel])
    return out


def upper_product(left: Array, right: Array) -> Array:
    """Return a matrix with the upper triangle of ``left.T @ right``, and skip most of the rest."""
    out = np.zeros((left.shape[1],) * 2)
    for start in range(0, len(out), _PANEL):
        panel = slice(start, start + _PANEL)
        np.matmul(left[:, panel].T, right[:, start:], out[panel, start:])
    return out


def whiten(rows: Array, factor: Array, transposed: bool = False) -> Array:
    """Return ``rows @ L^-T`` for the lower `factor` L, or ``rows @ L^-1`` if `transposed`."""
    if not rows.size:
        return rows
    columns = rows.reshape(-1, len(factor)).T
    return blas.dtrsm(1.0, factor, columns, lower=True, trans_a=transposed).T.reshape(rows.shape)


def log_determinant(factor: Array) -> float:
    """Return the log determinant of ``L L'``, summed over any batch."""
    return 2 * float(np.log(np.diagonal(factor, axis1=-2, axis2=-1)).sum())


def row_norms(rows: Array | Sparse) -> Array:
    """Return the sum of squares of each row."""
    if sparse.issparse(rows):
        return (rows * rows).sum(axis=1)
    return np.einsum("...i,...i->...", rows, rows)


def clumped_product(left: Array | Sparse, right: Array | Joined) -> Array:
    """Return ``left @ right``; by BLAS, if a sparse `left` has its entries in few columns."""
    if isinstance(right, Joined):
        return np.hstack([clumped_product(left, part) for part in (right.left, right.right)])
    if clump := _clump(left):
        return clump[0] @ right[clump[1]]
    return left @ right


def outer_square(root: Array | Sparse) -> Array | Sparse:
    """Return ``root @ root.T``; by BLAS, if a sparse `root` has its entries in few columns."""
    if clump := _clump(root):
        root = clump[0]
    return root @ root.T


def _clump(matrix: Array | Sparse) -> tuple[Array, Indices] | None:
    """Return the columns that a sparse matrix uses, and their places, if it is dense in them."""
    if isinstance(matrix, np.ndarray) or not matrix.nnz:
        return None
    matrix = matrix.tocsr()
    used = np.flatnonzero(np.bincount(matrix.indices))
    is_dense = matrix.nnz > _DENSE_SHARE * matrix.shape[0] * len(used)
    return (matrix[:, used].toarray(), used) if is_dense else None


def covariance_root(covariance: Array) -> Array:
    """Return a square L with ``L L' = covariance``, for a batch too, though it be singular."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values - 1e-15 * values[..., -1:], 0.0))[..., None, :]


def squared_lengths(rows: Sparse, root: Array) -> Array:
    """Return the squared length of each row of ``rows @ root``, in bounded memory."""
    parts = list(chunks(rows.shape[0], len(root)))
    return np.concatenate([row_norms((rows[p] if len(parts) > 1 else rows) @ root) for p in parts])
