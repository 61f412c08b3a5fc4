import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skgp_social._arrays.linalg import times_lower, upper_product
from skgp_social._arrays.transfer import Transfer


@given(seed=st.integers(0, 1000), n=st.integers(1, 70), size=st.integers(1, 4))
def test_a_transfer_equals_the_system_run_step_by_step(seed, n, size):
    rng = np.random.default_rng(seed)
    F, loadings = rng.normal(0, 0.4, (n, size, size)), rng.normal(size=(n, size))
    readers, inputs = rng.normal(size=(2, size)), rng.normal(size=(n, 3))
    state, dense = np.zeros((size, n)), np.zeros((2, n, n))
    for t in range(1, n):
        state = F[t] @ state
        state[:, t - 1] = loadings[t]
        dense[:, t] = readers @ state

    transfer, outputs = Transfer.of(F, loadings, readers), dense @ inputs
    steps, mixtures = rng.integers(n, size=5), rng.normal(size=(5, 2))
    mixed = np.einsum("jr,rjk->jk", mixtures, outputs[:, steps])
    assert_allclose(transfer.times(inputs), np.hstack(outputs), atol=1e-10)
    assert_allclose(transfer.transposed_times(inputs), np.hstack(dense.mT @ inputs), atol=1e-10)
    assert_allclose(transfer.traces(inputs), np.sum(inputs * outputs, axis=(1, 2)), atol=1e-10)
    assert_allclose(transfer.at(steps, mixtures)(inputs), mixed, atol=1e-10)


@given(seed=st.integers(0, 1000), width=st.sampled_from([0, 1, 95, 96, 97, 200]))
def test_products_that_skip_a_triangle_equal_whole_ones(seed, width):
    rng = np.random.default_rng(seed)
    left, right = rng.normal(size=(2, 7, width))
    lower = np.tril(rng.normal(size=(width, width - width // 4)))
    assert_allclose(np.triu(upper_product(left, right)), np.triu(left.T @ right), atol=1e-12)
    assert_allclose(times_lower(left, lower), left @ lower, atol=1e-12)
