"""Choose the discontinuity's two sets of beliefs about the kinds and sizes of curves.

They minimise the logarithms of the error and of the intervals' length, subject to coverage. The
data are random curves, and curves and residuals fitted to the real studies. No design of make_rd is
among them. SKGP_SOCIAL_DATA must hold the studies' files.
"""

import numpy as np
from harness import show
from numpy.polynomial import Chebyshev, Polynomial
from rd_real_data import STUDIES, read
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.utils.parallel import Parallel, delayed

from skgp_social.rd._basis import Basis
from skgp_social.rd._fitting import place_knots
from skgp_social.rd._kinds import KINDS
from skgp_social.rd._mixture import SIZES, Beliefs, MixturePrior, side_spectra
from skgp_social.rd._noise import Pilot
from skgp_social.rd._study import Study

UNDERSMOOTH = 3.0
DRAWS_BY_ROWS = {500: 360, 5000: 240, 40_000: 90}
#: The least coverage in each family. No linear estimate covers every root.
TARGETS = {
    "real": 0.955,
    "gentle": 0.955,
    "polynomial": 0.955,
    "waves": 0.95,
    "kinks": 0.95,
    "saturating": 0.92,
    "roots": 0.85,
    "clear roots": 0.65,
}
# What a point of missing coverage costs, in log length; and a weak pull towards the start.
SHORTFALL_COST, RIDGE = 60, 0.01


def random_curve(rng, family):
    """Return one side's curve, in units of the noise."""
    a, b, c = rng.random(3)
    if family == "gentle":
        return Polynomial([0, *rng.normal(size=3) * [2, 0.7, 0.4]])
    if family == "polynomial":
        sizes = np.exp(2.5 * a - 1) / np.arange(1, 6) ** 1.3
        return Chebyshev([0, *rng.normal(0, sizes)], domain=[0, 1])
    bend, level_off = rng.normal(0, 6), rng.choice([np.tanh, np.log1p, np.arctan])
    return {
        "waves": lambda u: (0.4 + 1.1 * a) * np.sin((3 + 9 * b) * u + 6.3 * c) * np.exp(-3 * u),
        "kinks": lambda u: bend * np.maximum(u - 0.08 - 0.32 * a, 0),
        "saturating": lambda u: (1 + 3 * a) * level_off((4 + 10 * b) * u),
        "roots": lambda u: (2 + 3 * a) * (u + 10 ** (2.5 * b - 3.5)) ** (0.4 + 0.4 * c),
        "clear roots": lambda u: (5 + 4 * a) * u ** (0.45 + 0.15 * c),
    }[family]


def real_study(_, file, running, outcome, cutoff):
    """Return a study's scores, a polynomial through each side without the jump, and residuals."""
    data = read(file, running, outcome, cutoff)
    x, y = data[running].to_numpy(float) - cutoff, data[outcome].to_numpy(float)
    near = np.abs(x) < np.quantile(np.abs(x), 0.9)
    x, y, (mean, residuals) = x[near], y[near], np.empty((2, near.sum()))
    for side in (x < 0, x >= 0):
        curve = Polynomial.fit(x[side], y[side], 3 if len(x) > 5000 else 2)
        mean[side], residuals[side] = curve(x[side]) - curve(0), y[side] - curve(x[side])
    return x, mean, residuals


REAL = [real_study(*study) for study in STUDIES]


def sample(seed, family, n):
    rng = np.random.default_rng([seed, n, list(TARGETS).index(family)])
    if family == "real":
        x, mean, residuals = REAL[seed % len(REAL)]
        rows = rng.integers(len(x), size=n)
        blurred = x[rows] * rng.uniform(1, 1.01, n)
        return blurred, mean[rows] + residuals[rows] * rng.choice([-1, 1], n)
    x = [rng.uniform(-1, 1, n), 2 * rng.beta(2, 3, n) - 1, rng.normal(0, 0.4, n)][seed % 3]
    above = random_curve(rng, family)
    below = above if rng.random() < 0.5 else random_curve(rng, rng.choice([family, "gentle"]))
    u, sign = np.abs(x).clip(max=1.2), rng.choice([-1, 1], p=[0.7, 0.3])
    mean = np.where(x >= 0, above(u) - above(0.0), sign * (below(u) - below(0.0)))
    return x, rng.uniform(1, 2.2) * mean + rng.normal(size=n)


def cells(seed, family, n):
    """Return, for each side, kind and size: the likelihood, and the limit's mean and variance."""
    x, y = sample(seed, family, n)
    study = Study.of(x, x >= 0, y, np.empty((n, 0)), np.ones(n))
    splines = place_knots(study, MixturePrior(UNDERSMOOTH))
    basis = Basis.of(splines, study)
    noise = Pilot.of(study, basis).noise(study, splines, basis)
    gram, moment = basis.gram(1 / noise.variances), basis.moment(study.y / noise.variances)
    sides = []
    for spectrum, span in zip(
        side_spectra(splines, gram, moment, noise.near_cutoff), splines.spans, strict=True
    ):
        spreads, limits = spectrum.spreads((UNDERSMOOTH * SIZES) ** 2), spectrum.curves[:, 0]
        flat = spectrum.data.flat @ spectrum.data.flat[0]
        means = np.einsum("krd,kd->kr", spreads, limits * spectrum.pull) + flat @ moment[span]
        variances = np.einsum("krd,kd->kr", spreads, limits**2) + flat[0]
        sides.append([spectrum.likelihoods(SIZES**2), means, variances + means**2])
    return np.swapaxes(sides, 0, 1)


def beliefs(parameters):
    return [Beliefs(tuple(softmax(p[:-1])), np.exp(p[-1])) for p in parameters.reshape(2, -1)]


def errors_and_lengths(draws, parameters):
    likelihoods, moments = draws[:, 0], draws[:, 1:]
    (limits, _), (others, squares) = (
        np.einsum("dskr,dmskr->mds", b.cell_weights(likelihoods), moments)
        for b in beliefs(parameters)
    )
    errors = limits @ [-1, 1]
    variances = np.sum(squares - others**2, axis=1) + (others @ [-1, 1] - errors) ** 2
    return errors, np.sqrt(variances)


def loss(parameters, cases, start):
    total = RIDGE * np.sum((parameters - start) ** 2)
    for (family, n), draws in cases.items():
        errors, spreads = errors_and_lengths(draws, parameters)
        coverage = expit((1.98 - np.abs(errors) / spreads) / 0.12).mean()
        shortfall = 0.01 * np.logaddexp(0, (TARGETS[family] - coverage) / 0.01)
        cost = np.log(np.mean(errors**2)) / 2 + np.log(spreads.mean()) + SHORTFALL_COST * shortfall
        total += cost * (2 if family == "real" else 1) * (0.5 if n > 5000 else 1)
    return total


if __name__ == "__main__":
    with Parallel(n_jobs=-1) as parallel:
        cases = {
            (family, n): np.array(
                parallel(delayed(cells)(seed, family, n) for seed in range(draws))
            )
            for family in TARGETS
            for n, draws in DRAWS_BY_ROWS.items()
        }
    start = np.log(2 * [1, 0.3, 0.1, 1, 0.3, 0.01, 4])
    found = minimize(loss, start, (cases, start), "L-BFGS-B", options={"maxiter": 40}).x
    names = [*(kind.name for kind in KINDS), "typical size"]
    accurate, cautious = ([*b.probabilities, b.typical_size] for b in beliefs(found))
    show("Beliefs", {"": names, "accurate": accurate, "cautious": cautious})
