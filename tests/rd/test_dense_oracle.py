"""The default estimate and its intervals, against the same model on whole matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from scipy.spatial.distance import cosine

from skgp_social import GPRegressionDiscontinuity
from skgp_social._effects import fitted_model
from skgp_social.datasets import make_rd
from skgp_social.rd._kinds import covariance_roots
from skgp_social.rd._mixture import ACCURATE, CAUTIOUS, SIZES
from skgp_social.rd._noise import Noise


class Side:
    """Universal kriging with a flat line, for every kind and size of curve."""

    def __init__(self, curves, index, near_cutoff):
        piece, study = curves.splines.pieces[index], curves.study
        self.rows = study.treated == index
        # The cutoff comes first, and then the rows.
        distances = np.append(0.0, np.abs(study.score[self.rows]))
        self.line, self.y = np.vander(distances, 2), study.y[self.rows]
        self.noise = 1 / curves.precision[self.rows]
        roots = piece.functions(distances) @ covariance_roots(piece, curves.splines.reach)
        self.priors = near_cutoff * roots @ roots.mT

    def scores(self):
        """Return the restricted log likelihood."""
        contrasts = null_space(self.line[1:].T)
        z, found = self.y @ contrasts, []
        for prior in self.priors[:, 1:, 1:]:
            covariances = contrasts.T @ (SIZES[:, None, None] ** 2 * prior + np.diag(self.noise))
            covariances = covariances @ contrasts
            found.append(
                -(np.linalg.solve(covariances, z) @ z + np.linalg.slogdet(covariances)[1]) / 2
            )
        return np.array(found)

    def smoother(self, cells, undersmooth):
        """Return the mixture's weights on y, at the cutoff and the rows, and its variance there."""
        weights, variances, shares = [], [], cells[cells > 1e-12]
        for kind, size in np.argwhere(cells > 1e-12):
            prior = (undersmooth * SIZES[size]) ** 2 * self.priors[kind]
            system = np.block(
                [
                    [prior[1:, 1:] + np.diag(self.noise), self.line[1:]],
                    [self.line[1:].T, np.zeros((2, 2))],
                ]
            )
            right = np.vstack([prior[1:], self.line.T])
            solved = np.linalg.solve(system, right)
            weights.append(solved[:-2].T)
            variances.append(prior[0, 0] - solved[:, 0] @ right[:, 0])
        limits = np.array(weights)[:, 0] @ self.y
        spread = shares @ (limits - shares @ limits) ** 2
        return np.tensordot(shares, weights, 1), shares @ variances + spread


class Oracle:
    def __init__(self, model, near_cutoff):
        curves = fitted_model(model).curves
        sides, n = [Side(curves, i, near_cutoff) for i in (0, 1)], len(curves.precision)
        self.weights, self.hat, posterior, gap = np.zeros(n), np.zeros((n, n)), 0.0, 0.0
        likelihoods = np.array([np.exp(s.scores() - s.scores().max()) for s in sides])
        for sign, side, accurate, cautious in zip(
            (-1, 1),
            sides,
            ACCURATE.cell_weights(likelihoods),
            CAUTIOUS.cell_weights(likelihoods),
            strict=True,
        ):
            smoother = side.smoother(accurate, model.undersmooth)[0]
            other, variance = side.smoother(cautious, model.undersmooth)
            self.weights[side.rows] = sign * smoother[0]
            self.hat[np.ix_(side.rows, side.rows)] = smoother[1:]
            posterior, gap = posterior + variance, gap + sign * (other - smoother)[0] @ side.y
        self.noise = self.weights**2 @ (1 / curves.precision)
        self.shape = posterior + gap**2 - self.noise

    def sandwich(self, outcome):
        """Return HC2."""
        residuals = outcome - self.hat @ outcome
        return self.weights**2 @ (residuals**2 / (1 - np.diag(self.hat)))


@pytest.fixture
def study(monkeypatch):
    """Fix the noise variance, whose estimate is not what is checked here."""
    noise = lambda self, study, *_: Noise(np.where(study.treated, 0.3, 0.2), 0.25)  # noqa: E731
    monkeypatch.setattr("skgp_social.rd._noise.Pilot.noise", noise)
    X, y = make_rd("quadratic", n=120, random_state=0)
    order = np.argsort(X["x"].to_numpy())  # That of the study, which the oracle follows.
    return X.iloc[order], y.to_numpy()[order]


def test_the_default_equals_a_mixture_of_dense_gaussian_processes(study):
    X, y = study
    model = GPRegressionDiscontinuity("x").fit(X, y)
    oracle, found = Oracle(model, 0.25), model.first_difference().iloc[0]
    assert_allclose(found.estimate, oracle.weights @ y, rtol=1e-5)
    assert_allclose(found.std_error**2, oracle.sandwich(y) + oracle.shape, rtol=1e-5)
    modelled = model.set_params(variance="posterior").fit(X, y).first_difference().iloc[0]
    assert_allclose(modelled.std_error**2, oracle.noise + oracle.shape, rtol=1e-5)


def test_the_fuzzy_interval_holds_the_effects_that_a_test_accepts(study):
    X, y = study
    took = 1.0 * (np.random.default_rng(0).random(len(y)) < 0.01 + 0.98 * (X["x"] >= 0).to_numpy())
    model = GPRegressionDiscontinuity("x", treatment="took").fit(X.assign(took=took), y)
    fits = [GPRegressionDiscontinuity("x").fit(X, outcome) for outcome in (y, took)]
    top, bottom = (fit.first_difference().iloc[0] for fit in fits)
    scores = [
        Oracle(fit, 0.25).weights * (v - fit.predict(X))
        for fit, v in zip(fits, (y, took), strict=True)
    ]
    covariance = (1 - cosine(*scores)) * top.std_error * bottom.std_error
    critical = max((row.conf_high - row.estimate) / row.std_error for row in (top, bottom))
    found, grid = model.first_difference().iloc[0], np.arange(-50, 50, 0.002)
    variances = top.std_error**2 - 2 * grid * covariance + (grid * bottom.std_error) ** 2
    accepted = grid[(top.estimate - grid * bottom.estimate) ** 2 < critical**2 * variances]
    assert_allclose(found.estimate, top.estimate / bottom.estimate)
    assert_allclose([found.conf_low, found.conf_high], accepted[[0, -1]], atol=0.003)
