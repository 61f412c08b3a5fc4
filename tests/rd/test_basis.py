import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from skgp_social.rd._basis import Basis
from skgp_social.rd._spectrum import gram_roots
from skgp_social.rd._spline import Piece, Splines
from skgp_social.rd._study import Study


@given(seed=st.integers(0, 1000), n_intervals=st.integers(1, 8), signs=st.permutations([-1, 1]))
def test_products_equal_dense_ones_at_the_knots_and_with_empty_intervals(seed, n_intervals, signs):
    rng = np.random.default_rng(seed)
    pieces = tuple(
        Piece.over(np.sort(sign * rng.lognormal(size=50)), 0.0, n_intervals) for sign in signs
    )
    distances = [np.append(p.breaks[2::2], rng.uniform(0, p.breaks[-1], 6)) for p in pieces]
    score = np.concatenate([sign * d for sign, d in zip(signs, distances, strict=True)])
    treated, weights = np.arange(len(score)) >= len(distances[0]), rng.random(len(score))
    study = Study.of(score, treated, score, np.empty((len(score), 0)), weights)
    dense = block_diag(*(p.functions(d) for p, d in zip(pieces, distances, strict=True)))
    dense, weights = dense[study.places], study.weights
    basis, middle = Basis.of(Splines(pieces), study), np.cov(rng.normal(size=(dense.shape[1], 5)))
    assert_allclose(basis.matrix.toarray(), dense, atol=1e-12)
    assert_allclose(basis.curve(middle), dense @ middle, atol=1e-12)
    assert_allclose(basis.moment(weights), weights @ dense, atol=1e-12)
    assert_allclose(basis.gram(weights), dense.T * weights @ dense, atol=1e-12)
    assert_allclose(basis.quadratic_forms(middle), np.diag(dense @ middle @ dense.T), atol=1e-12)


@given(seed=st.integers(0, 1000), rank=st.integers(1, 9))
def test_a_singular_gram_matrix_has_a_root_of_its_rank(seed, rank):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(rank, 10)) * np.append(0.0, 10.0 ** rng.integers(-3, 3, 9))
    root, inverse = gram_roots(rows.T @ rows)
    assert_allclose(root.T @ root, rows.T @ rows, atol=1e-8)
    assert_allclose(root @ inverse, np.eye(rank), atol=1e-8)
