"""The slides' estimators: one kernel, at the hyperparameters that maximise the evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from sklearn.base import clone
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel, WhiteKernel

from .._arrays.linalg import cholesky, cholesky_solve, covariance_root, log_determinant
from .._gp.fitting.objective import evidence_derivatives
from .._gp.fitting.optimizers import Point, newton
from .._inference import VarianceRule
from .._typing import Array
from ..kernels._calculus import Gram
from ..kernels._expression import Expression, Variable, compile_kernel
from ._prior import Prior, Regression, Smoothing
from ._spectrum import Reduced, Spectrum
from ._spline import Splines
from ._study import Settings

# The evidence often has several modes, so the default kernel starts at these multiples of the
# scores' reach.
_STARTS = (0.2, 0.7, 2.5)
# So many intervals draw a kernel at the shortest length scale that the bounds allow.
_N_INTERVALS = 40
# As multiples of the scores' reach, and of the outcome's variance.
_LENGTH_SCALE_BOUNDS, _VARIANCE_BOUNDS = (0.05, 1e3), (1e-8, 1e6)
# A sandwich can be near zero by chance, as when a rare outcome never occurs near the cutoff.
_LEAST_SHARE_OF_POSTERIOR = 0.5
# The two sides' biases often add up, where independent ones would partly cancel. So undersmoothing
# also multiplies the variance that is not noise, up to this factor.
_LARGEST_SHAPE_FACTOR = 1.5


@dataclass(frozen=True)
class PlugInPrior(Prior):
    """One process on each side; or for the method "global", one with a treatment dummy."""

    settings: Settings

    def n_intervals(self, n_observations: int) -> int:
        return _N_INTERVALS

    def smooth(self, regression: Regression) -> Smoothing:
        (study, splines, _, pilot, _), settings = regression, self.settings
        gram, moment = regression.normal_equations(study.weights)
        leftover, members = pilot.leftover(study, splines), splines.rows(study)
        every = list(range(len(members)))
        noise, kernels, smoothers = np.empty(len(study.y)), [], []
        for sides in [every] if settings.method == "global" else [[side] for side in every]:
            problem = _Problem.of(splines, sides, gram, moment, leftover)
            kernel, variance, smoother = problem.solve(settings, splines.reach)
            for side in sides:
                noise[members[side]] = variance
            kernels.append(kernel)
            smoothers.append(smoother)
        precision, smoother = study.weights / noise, block_diag(*smoothers)
        gram, moment = regression.normal_equations(precision)
        rule = VarianceRule(
            _LEAST_SHARE_OF_POSTERIOR, min(settings.undersmooth, _LARGEST_SHAPE_FACTOR)
        )
        return Smoothing(precision, gram, moment, smoother, smoother, rule, tuple(kernels))


@dataclass(frozen=True)
class _Problem:
    """One Gaussian process: on one side, or with a treatment dummy on both.

    Attributes
    ----------
    nodes : ndarray of shape (size, 1 or 2)
        The running variable, and any dummy, where the kernel is evaluated.
    interpolator : ndarray of shape (size, size)
        From values at the nodes to spline coefficients.
    data : Reduced
        At a noise variance of one.
    leftover, n_leftover : float
        The sum of squares that no spline can fit, and its degrees of freedom.
    """

    nodes: Array
    interpolator: Array
    data: Reduced
    leftover: float
    n_leftover: float

    @classmethod
    def of(
        cls, splines: Splines, sides: list[int], gram: Array, moment: Array, leftover: Array
    ) -> "_Problem":
        """Pose the problem for some `sides`; `leftover` holds each side's squares and their df."""
        pieces = [splines.pieces[side] for side in sides]
        span = slice(splines.spans[sides[0]].start, splines.spans[sides[-1]].stop)
        score = np.concatenate([p.origin + p.direction * p.nodes for p in pieces])
        dummy = np.repeat(np.arange(len(pieces)), [p.size for p in pieces])
        nodes = np.column_stack([score, dummy])[:, : len(pieces)]
        mean = np.column_stack([np.ones(len(score)), nodes / np.ptp(nodes, axis=0)])
        interpolator = block_diag(*(np.linalg.inv(p.functions(p.nodes)) for p in pieces))
        data = Reduced.of(gram[span, span], moment[span], mean)
        return cls(nodes, interpolator, data, *leftover[sides].sum(axis=0))

    def solve(self, settings: Settings, reach: float) -> tuple[Kernel, float, Array]:
        """Return the fitted kernel, its noise variance, and the coefficients' covariance."""
        inputs = self.nodes + settings.cutoff * (np.arange(self.nodes.shape[1]) == 0)
        variables = [Variable(settings.name, (0,)), Variable("treated", (1,))][: inputs.shape[1]]
        fits = []
        for start in self._starts(settings.kernel, reach):
            expression = compile_kernel(start, inputs, variables)
            if not expression.noise.terms:
                start = start + WhiteKernel(*self._around(self._total_variance()))
                expression = compile_kernel(start, inputs, variables)
            objective = _Evidence(self, expression, inputs)
            theta = start.theta.clip(*expression.bounds.T)
            fits.append((newton(objective, theta, expression.bounds)[0], start, objective))
        point, fitted, objective = max(fits, key=lambda fit: fit[0].value)
        signal, noise = objective.grams(point.theta)
        variance = noise.value.item()
        root = self.interpolator @ covariance_root(signal.value / variance)
        spectrum = Spectrum.of(self.data, root[None])
        covariance = spectrum.mix(np.array([settings.undersmooth**2]), np.ones((1, 1)))[0]
        return fitted.clone_with_theta(point.theta), variance, variance * covariance

    def _total_variance(self) -> float:
        n = self.n_leftover + len(self.data.z)
        return float(self.leftover + self.data.z @ self.data.z) / max(n, 1) or 1.0

    @staticmethod
    def _around(variance: float) -> tuple[float, tuple[float, float]]:
        return variance, (_VARIANCE_BOUNDS[0] * variance, _VARIANCE_BOUNDS[1] * variance)

    def _starts(self, kernel: Kernel | None, reach: float) -> list[Kernel]:
        if kernel is not None:
            return [clone(kernel)]
        starts = []
        for multiple in _STARTS:
            typical = np.array([reach, 1.0])[: self.nodes.shape[1]]
            bounds = np.outer(typical, _LENGTH_SCALE_BOUNDS)
            shape = RBF(multiple * typical, bounds)
            starts.append(ConstantKernel(*self._around(self._total_variance())) * shape)
        return starts


@dataclass(frozen=True)
class _Evidence:
    """The log evidence with the linear mean integrated out, from the reduced data."""

    problem: _Problem
    expression: Expression
    inputs: Array

    def grams(self, theta: Array) -> tuple[Gram, Gram]:
        """Return the signal's covariance at the nodes, and the noise's at one of them."""
        params = self.expression.params_at(theta)
        signal = self.expression.signal.gram(params, self.inputs, None, True)
        return signal, self.expression.noise.gram(params, self.inputs[:1], None, True)

    def __call__(self, theta: Array, tolerance: float) -> Point:
        problem, free = self.problem, self.expression.free
        signal, noise = self.grams(theta)
        seen = problem.data.root @ problem.interpolator
        z, variance = problem.data.z, noise.value.item()
        factor = cholesky(seen @ signal.value @ seen.T + variance * np.eye(len(z)))
        inverse = cholesky_solve(factor, np.eye(len(z)))
        alpha = inverse @ z

        traces, products = np.zeros(len(free)), np.zeros((len(self.inputs), len(free)))
        for tangent in signal.tangents:
            tangent.add_traces(seen.T @ inverse @ seen, traces)
            tangent.add_products(alpha @ seen, products)
        of_noise = np.zeros(len(free))  # The derivatives of the noise variance.
        for tangent in noise.tangents:
            tangent.add_traces(np.ones((1, 1)), of_noise)
        products = (seen @ products + np.outer(alpha, of_noise))[:, free]
        traces, relative = (traces + np.trace(inverse) * of_noise)[free], of_noise[free] / variance

        excess = problem.leftover / variance
        misfit = (
            alpha @ z + log_determinant(factor) + excess + problem.n_leftover * np.log(variance)
        )
        gradient, curvature = evidence_derivatives(
            alpha, products, products.T @ inverse @ products, traces
        )
        # What no spline can fit informs the noise alone.
        gradient += 0.5 * (excess - problem.n_leftover) * relative
        curvature += 0.5 * excess * np.outer(relative, relative)
        return Point(theta, -0.5 * float(misfit), gradient, curvature)
