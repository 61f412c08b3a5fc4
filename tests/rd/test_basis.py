import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from skgp_social.rd._spline import Piece, Splines


@given(seed=st.integers(0, 1000), n_intervals=st.integers(1, 8))
def test_banded_products_equal_dense_ones_at_the_knots_too(seed, n_intervals):
    rng = np.random.default_rng(seed)
    pieces = tuple(
        Piece.over(np.sort(sign * rng.lognormal(size=50)), 0.0, n_intervals) for sign in (-1, 1)
    )
    distances = [np.append(p.breaks, rng.uniform(0, p.breaks[-1], 20)) for p in pieces]
    dense = block_diag(*(p.functions(d) for p, d in zip(pieces, distances, strict=True)))
    treated = np.arange(len(dense)) >= len(distances[0])
    basis = Splines(pieces).basis(np.append(-distances[0], distances[1]), treated)
    weights, middle = rng.random(len(dense)), np.cov(rng.normal(size=(dense.shape[1], 5)))
    assert_allclose(basis.matrix.toarray(), dense, atol=1e-12)
    assert_allclose(basis.gram(weights), dense.T * weights @ dense, atol=1e-12)
    assert_allclose(basis.quadratic_forms(middle), np.diag(dense @ middle @ dense.T), atol=1e-12)
