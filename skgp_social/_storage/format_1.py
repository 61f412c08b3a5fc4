"""Read the files of version 0.1.0, which held its private objects as they were.

A loader looks up each of those objects' classes by its old name. `provide_names` makes sure that
it finds one, and `migrate` then reads the objects as bare attributes, and writes records of format
2. Neither runs any code of the estimators, so those are free to change.
"""

import math
import sys
from collections import namedtuple
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .._typing import Array
from .records import TAG, Record, pack

# Every class that a file may name, by its module within the package.
_CLASSES = {
    "_arrays.groups": "Groups",
    "_arrays.span": "Span",
    "_design.columns": "Column DateColumn LabelColumn",
    "_design.rows": "Level Rows",
    "_design.schema": "Schema",
    "_design.training": "Design",
    "_gp.blocks": "Block BlockCovariance",
    "_gp.dense": "DenseSolver",
    "_gp.low_rank": "LowRank",
    "_gp.mixture": "Mixture",
    "_gp.model": "Batch Model",
    "_gp.posterior": "Posterior",
    "_gp.solver": "Conditioned Woodbury",
    "_gp.structured": "StructuredSolver",
    "kernels._calculus": "Gram",
    "kernels._expression": "Expression",
    "kernels._nodes": "Constant Dot Indicator Power Product Sum White",
    "kernels._opaque": "Opaque",
    "kernels._profiles": "_Matern12 _Matern32 _Matern52 _Periodic _RationalQuadratic "
    "_SquaredExponential",
    "kernels._radial": "Radial",
    "panel._decomposition": "Decomposition FactorMeans",
    "panel._mean": "LinearMean",
    "panel._space": "InputSpace",
    "rd._assignment": "Assignment",
    "rd._basis": "Basis",
    "rd._curves": "Curves",
    "rd._spline": "Piece Splines",
    "rd._study": "Settings Study",
    "srp._encoding": "Encoding Predictor",
    "srp._foreign": "ForeignModel",
    "srp._mixed_model": "MixedModel Solution",
    "srp._stack": "Stack",
    "srp._terms": "Block Part Surface Terms",
    "srp.learners._boosting": "BoostingModel",
    "srp.learners._forest": "ForestModel",
    "srp.learners._lasso": "LassoModel",
    "srp.learners._neighbors": "NeighborsModel",
}
# Loaders pass these their fields by position, so a class of today with such a name must match.
_TUPLES = {
    "Conditioned": "alpha beta log_evidence",
    "Gram": "value tangents",
    "Part": "predictor as_levels centred",
}
# The classes whose attributes are the fields of a record, and that record's tag.
_TAGS = {
    "Assignment": "assignment",
    "Block": "term_block",
    "BoostingModel": "boosted_trees",
    "Column": "number_column",
    "DateColumn": "date_column",
    "Design": "design",
    "LabelColumn": "label_column",
    "LassoModel": "lasso",
    "Level": "index_level",
    "NeighborsModel": "neighbors",
    "Part": "term_part",
    "Piece": "spline_piece",
    "Predictor": "predictor",
    "Rows": "rows",
    "Schema": "schema",
    "Settings": "discontinuity_settings",
    "Solution": "mixed_solution",
    "Span": "span",
    "Splines": "splines",
    "Stack": "stack",
    "Surface": "area_surface",
    "Terms": "terms",
}
# The fitted attributes that were not documented, and are now parts of one record.
_PRIVATE = [
    "design_",
    "space_",
    "offset_",
    "posterior_",
    "assignment_",
    "curves_",
    "stack_",
    "encoding_",
    "model_",
]
# What the discontinuity's variance then applied: a floor, and at most this factor on the shape.
_FLOOR, _SHAPE_FACTOR = 0.5, 1.5

# The class that a loader finds under each old name.
_OLD_NAMES: dict[type, str] = {}


class _Old(SimpleNamespace):
    """The attributes of an old object, and its `class_name`."""


def provide_names() -> None:
    """Put an empty class under each old name that the package no longer uses."""
    for path, names in _CLASSES.items():
        path = f"skgp_social.{path}"
        try:
            module = import_module(path)
        except ModuleNotFoundError:
            module = sys.modules[path] = ModuleType(path)
        for name in names.split():
            if not hasattr(module, name):
                empty = namedtuple(name, _TUPLES[name]) if name in _TUPLES else type(name, (), {})
                setattr(module, name, empty)
            _OLD_NAMES[getattr(module, name)] = name


def _bare(value: Any) -> Any:
    """Return old objects as plain attributes, whatever today's class of the same name defines."""
    kind = type(value)
    if kind in (list, tuple):
        return kind(map(_bare, value))
    if kind not in _OLD_NAMES:
        return value
    attributes = value._asdict() if hasattr(value, "_asdict") else vars(value)
    return _Old(class_name=_OLD_NAMES[kind], **{k: _bare(v) for k, v in attributes.items()})


def migrate(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return an estimator's attributes in format 2."""
    public = pack({name: value for name, value in attributes.items() if name not in _PRIVATE})
    if "design_" not in attributes:
        return public
    attributes = {name: _bare(value) for name, value in attributes.items()}
    if "posterior_" in attributes:
        model = _panel(attributes)
    elif "curves_" in attributes:
        model = _discontinuity(attributes)
    elif "stack_" in attributes:
        stack = _convert(attributes["stack_"])
        model = {TAG: "stacked_model", "stack": stack, "random_state": attributes["random_state"]}
    else:
        model = {TAG: "learner", "learner": _convert(attributes["model_"])}
    return public | {"_model": model | {"design": _convert(attributes["design_"])}}


def _convert(old: Any) -> Any:
    """Turn an object of the data layer, a discontinuity or a stack into its record."""
    if type(old) in (list, tuple):
        return type(old)(map(_convert, old))
    if not isinstance(old, _Old):
        return pack(old)
    if (name := old.class_name) == "ForestModel":
        return _forest(old)
    fields = {key: _convert(value) for key, value in vars(old).items() if key != "class_name"}
    if name == "Encoding":
        likelihood = _likelihood(fields.pop("binary"))
        return {TAG: "survey_encoding", "likelihood": likelihood} | fields
    if name == "MixedModel":
        return {TAG: "mixed_model", "dispersion": fields.pop("noise")} | fields
    if name == "ForeignModel":
        return {TAG: "foreign_learner", "xgboost": None} | fields
    return {TAG: _TAGS[name]} | fields


def _likelihood(binary: bool) -> Record:
    return {TAG: "bernoulli"} if binary else {TAG: "gaussian", "variance": 1.0}


def _forest(old: Any) -> Record:
    """Keep the whole trees. Their tables already give each leaf the mean of a larger node."""
    trees = [tree.tree_ for tree in old.forest.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.hstack([(tree.children_left, tree.children_right) for tree in trees])
    children = np.where(children < 0, np.arange(sum(sizes)), children + np.repeat(roots, sizes))
    return {
        TAG: "forest",
        "encoding": _convert(old.encoding),
        "roots": roots,
        "features": np.concatenate([tree.feature for tree in trees]).clip(min=0),
        "thresholds": np.concatenate([tree.threshold for tree in trees]),
        "children": children.T.copy(),
        "means": np.concatenate(old.tables),
    }


def _discontinuity(attributes: dict[str, Any]) -> Record:
    old, design = attributes["curves_"], attributes["design_"]
    curves = {
        k: _convert(v) for k, v in vars(old).items() if k not in ("class_name", "study", "basis")
    }
    # The stored covariance had the factor on the shape inside it.
    basis, factor = old.basis.matrix, min(old.settings.undersmooth, _SHAPE_FACTOR)
    noise = old.smoother @ (basis.T @ (basis * old.precision[:, None])).toarray() @ old.smoother
    curves |= {
        "rule": {TAG: "variance_rule", "floor": _FLOOR, "shape_factor": factor},
        "covariance": noise + (old.covariance - noise) / factor,
        "noise_covariance": noise,
    }
    position = design.schema.roles.get("cutoff")
    return {
        TAG: "discontinuity",
        "cutoff": pack(
            attributes["cutoff"] if position is None else design.schema.columns[position].name
        ),
        "assignment": _convert(attributes["assignment_"]),
        "curves": curves,
    }


def _panel(attributes: dict[str, Any]) -> Record:
    design, space, mixture = (attributes[name] for name in ("design_", "space_", "posterior_"))
    binary = design.outcome.class_name == "LabelColumn"
    draws = mixture.members if len(mixture.members) > 1 else ()
    return {
        TAG: "panel",
        "settings": {
            TAG: "panel_settings",
            "variance": attributes["variance"],
            "linear": isinstance(attributes["kernel"], str),
            "random_state": attributes["random_state"],
        },
        "likelihood": _likelihood(binary),
        "kernel": attributes["kernel_"],
        "offset": attributes["offset_"],
        "log_evidence": attributes["log_marginal_likelihood_value_"],
        "space": _layout(design, space, attributes["mean"]),
        "posterior": [
            _posterior(member, design, attributes["offset_"], binary)
            for member in (mixture.mode, *draws)
        ],
    }


def _layout(design: Any, space: Any, named_mean: str) -> Record:
    """Read the mean off the fit, since ``set_params`` may have changed the parameter since."""
    mean, roles = space.mean, design.schema.roles
    has_units = "unit" in roles and np.ptp(design.rows.values[:, roles["unit"]]) > 0
    n_basis = len(mean.intercept)
    factors = (["unit", "time"] if has_units else ["time"])[: len(mean.parts.factors)]
    kind = "zero" if n_basis == 0 else "correlated" if factors else "linear"
    if n_basis == 1 and mean.regressors.axes.size:
        kind = "constant"
    elif kind == "linear" and named_mean != "zero" and (n_basis == 1 or named_mean == "correlated"):
        kind = named_mean  # Without factors, or without covariates, these are the same.
    return {
        TAG: "panel_layout",
        "mean": kind,
        "mean_width": float(mean.intercept[0]) if n_basis else 1.0,
        "factors": tuple(factors),
        "cuts": space.cuts,
    }


def _posterior(old: Any, design: Any, offset: float, binary: bool) -> Record:
    solver, local = old.solver, old.solver.local
    order, low_ranks = local.model.order, None
    if solver.class_name == "StructuredSolver":
        low_ranks = [
            {
                "pivots": order[term.pivots],
                "corner": term.corner,
                "rounds": (term.corner,) if len(term.pivots) else (),
                "error": term.error,
            }
            for term in solver.terms
        ]
    weights = None if design.weights is None else design.weights / np.mean(design.weights**2)
    observations = {"response": design.y - offset, "weights": weights, "variances": None}
    if binary:
        response, variances = np.array(_working_regression(old))[:, np.argsort(order)]
        observations = {"response": response, "weights": None, "variances": variances}
    return {"params": local.params, "low_ranks": low_ranks, "observations": observations}


def _working_regression(old: Any) -> tuple[Array, Array]:
    """Recover the response and the noise variances of Laplace's last Newton step."""
    solver, model, (alpha, beta) = old.solver, old.solver.local.model, (old.fit.alpha, old.fit.beta)
    diagonals, products = [], []
    for block in solver.local.blocks:
        batch, blocks = block.batch, block.gram.value
        own = alpha[batch.start : batch.start + batch.n_blocks * batch.size]
        diagonals.append(np.einsum("gii->gi", blocks).ravel())
        products.append((blocks @ own.reshape(-1, batch.size, 1)).ravel())
    dense = solver.class_name == "DenseSolver"
    response = solver.factor @ (alpha @ solver.factor) if dense else np.concatenate(products)
    of_kernel = sum(_diagonal(n, solver.local.params, model.X) for n in (model.local, model.noise))
    return response + solver.woodbury.U @ beta, np.concatenate(diagonals) - of_kernel


def _diagonal(node: Any, params: Array, X: Array) -> Any:
    """Return each row's variance under a node of a compiled kernel."""
    match node.class_name:
        case "Sum":
            return sum(_diagonal(term, params, X) for term in node.terms)
        case "Product":
            return math.prod(_diagonal(factor, params, X) for factor in node.factors)
        case "Power":
            return _diagonal(node.base, params, X) ** node.exponent
        case "Constant" | "White":
            return params[node.slot]
        case "Dot":
            return np.sum(X[:, node.columns] ** 2, axis=1) + params[node.slot] ** 2
        case "Opaque":
            theta = np.log(params[node.slot : node.slot + node.n_params])
            return node.kernel.clone_with_theta(theta).diag(X[:, node.columns])
    return 1.0
