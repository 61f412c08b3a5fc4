import numpy as np
import pytest
from numpy.testing import assert_allclose

from skgp_social.datasets import fetch_shaming, make_panel


def test_papers_trends_have_the_stated_covariance():
    X, y = make_panel(n_units=20_000, n_periods=4, random_state=0)
    errors = (y - X["x0"] ** 2 + X["x0"] * X["x1"]).to_numpy().reshape(-1, 4)
    lags = np.subtract.outer(np.arange(4), np.arange(4))
    assert_allclose(np.cov(errors.T), np.exp(-0.5 * lags**2) + 0.1 * np.eye(4), atol=0.03)


def test_an_edited_file_is_refused_and_kept(tmp_path):
    edited = tmp_path / "hb_data_complete.csv"
    edited.write_text("mine")
    with pytest.raises(ValueError, match="differs from the published file"):
        fetch_shaming(data_home=tmp_path)
    assert edited.read_text() == "mine"
