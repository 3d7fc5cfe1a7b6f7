"""A fit as the named arrays and plain values of a model file, and back.

The names are the file format (``docs/files.md``). They stay as they are when the records change.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.columns import Columns
from .._data.statistics import Statistics
from .._fitting.fit import Assignment, Fit
from .._model.model import Model
from .._model.responses.shrinkage import Shrinkage, Target
from .._support.archive import POSITIVE, Archive, entry
from .._support.records import Parameters, Regression


def describe_fit(fit: Fit) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a fit's part of the header, and its arrays."""
    columns, parameters, shrinkage = fit.columns, fit.parameters, fit.model.shrinkage
    assert fit.assignment is not None
    header = {
        "n_parameters": fit.n_parameters,
        "converged": bool(fit.converged),
        "collapsed": bool(fit.collapsed),
        "shrinkage": "none",
        "column_labels": columns.predictor_names,
    }
    arrays = {
        "columns/kept": columns.kept,
        "columns/origins": columns.origins,
        "columns/gains": columns.gains,
        "columns/predictor_means": columns.predictor_means,
        "columns/centre": columns.centre,
        "columns/scale": columns.scale,
        "columns/floors": columns.floors,
        "mixture/proportions": parameters.proportions,
        "mixture/means": parameters.means,
        "moments/weights": fit.statistics.counts,
        "moments/means": fit.statistics.means,
        "moments/covariances": fit.statistics.covariances,
        "fit/slope_freedoms": fit.slope_freedoms,
        "fit/log_likelihood": fit.log_likelihood,
        "fit/history": fit.history,
        "assignment/sizes": fit.assignment.sizes,
        "assignment/certainties": np.nan_to_num(fit.assignment.certainties),
        "assignment/log_certainty": fit.assignment.log_certainty,
        **fit.model.structure.to_arrays(parameters.covariance),
    }
    if (regression := parameters.regression) is not None:
        arrays |= {
            "regression/slopes": regression.slopes,
            "regression/noise": regression.noise,
            "regression/whiteners": regression.whiteners,
            "regression/log_determinants": regression.log_determinants,
            "regression/ranks": regression.ranks,
            "regression/n_floored": regression.n_floored,
        }
    if shrinkage is not None:
        header["shrinkage"] = "zero"
        arrays["shrinkage/penalties"] = shrinkage.penalties
        arrays["shrinkage/tiers"] = shrinkage.tiers
        arrays["shrinkage/independence"] = float(shrinkage.independence)
        if (target := shrinkage.target) is not None:
            header["shrinkage"] = "pooled" if target.has_one_intercept else "shared"
            arrays["shrinkage/target"] = target.slopes
            arrays["shrinkage/target_penalties"] = target.penalties
    return header, arrays


def read_fit(archive: Archive, build_model: Callable[[Columns], Model], has_y: bool) -> Fit:
    """Return the stored fit of the model that an estimator builds."""
    header, columns = entry(archive.header, "fit", dict), _read_columns(archive, has_y)
    model = build_model(columns)
    G, p, d = model.n_components, columns.n_predictors, len(columns.scale)
    proportions = archive.floats("mixture/proportions", G, least=0)
    if abs(proportions.sum() - 1) > 1e-6:
        raise ValueError("its array 'mixture/proportions' does not sum to 1.")
    structure, covariance = model.structure.from_arrays(archive, G)
    shrinkage = _read_shrinkage(archive, entry(header, "shrinkage", str), G, d - p, p)
    return Fit(
        columns=columns,
        model=replace(model, structure=structure, shrinkage=shrinkage),
        parameters=Parameters(
            proportions=proportions,
            means=archive.floats("mixture/means", G, d),
            covariance=covariance,
            regression=_read_regression(archive, G, d - p, p) if has_y else None,
        ),
        statistics=Statistics(
            counts=archive.floats("moments/weights", G),
            means=archive.floats("moments/means", G, d),
            covariances=archive.floats("moments/covariances", G, d, d),
        ),
        slope_freedoms=archive.floats("fit/slope_freedoms", G, d - p),
        log_likelihood=float(archive.floats("fit/log_likelihood")),
        history=archive.floats("fit/history", None),
        n_parameters=entry(header, "n_parameters", int, float),
        converged=entry(header, "converged", bool),
        collapsed=entry(header, "collapsed", bool),
        assignment=_read_assignment(archive, G),
    )


def _read_assignment(archive: Archive, G: int) -> Assignment:
    sizes = archive.floats("assignment/sizes", G, least=0)
    certainties = archive.floats("assignment/certainties", G, least=0)
    return Assignment(
        sizes=sizes,
        certainties=np.where(sizes > 0, certainties, np.nan),
        log_certainty=float(archive.floats("assignment/log_certainty")),
    )


def _read_columns(archive: Archive, has_y: bool) -> Columns:
    predictor_means = archive.floats("columns/predictor_means", None)
    n_features = len(predictor_means)
    kept = archive.indices("columns/kept", None, within=range(n_features))
    origins = archive.indices("columns/origins", n_features, within=range(-1, len(kept)))
    centre = archive.floats("columns/centre", None)
    p, d = len(kept), len(centre)
    in_order = (np.diff(kept) > 0).all() and np.array_equal(origins[kept], np.arange(p))
    if not (p and in_order and (d > p if has_y else d == p)):
        raise ValueError("its arrays under 'columns/' contradict each other.")
    return Columns(
        kept=kept,
        origins=origins,
        gains=archive.floats("columns/gains", n_features),
        predictor_means=predictor_means,
        centre=centre,
        scale=archive.floats("columns/scale", d, least=POSITIVE),
        floors=archive.floats("columns/floors", d, least=POSITIVE),
        predictor_names=entry(archive.header["fit"], "column_labels", list, type(None)),
    )


def _read_regression(archive: Archive, G: int, M: int, p: int) -> Regression:
    return Regression(
        slopes=archive.floats("regression/slopes", G, M, p),
        noise=archive.floats("regression/noise", G, M, M),
        whiteners=archive.floats("regression/whiteners", G, M, M),
        log_determinants=archive.floats("regression/log_determinants", G),
        ranks=archive.indices("regression/ranks", G, within=range(p + 1)),
        n_floored=archive.indices("regression/n_floored", G, within=range(M + 1)),
    )


def _read_shrinkage(archive: Archive, toward: str, G: int, M: int, p: int) -> Shrinkage | None:
    if toward == "none":
        return None
    if toward not in ("zero", "shared", "pooled"):
        raise ValueError(f"it has an unknown kind of shrinkage, {toward!r}.")
    if archive.version == 1:  # all the responses had one penalty
        penalties = archive.floats("shrinkage/penalties", G, least=0)[None]
        tiers = np.zeros(M, np.intp)
    else:
        penalties = archive.floats("shrinkage/penalties", None, G, least=0)
        tiers = archive.indices("shrinkage/tiers", M, within=range(len(penalties)))
    target = None
    if toward != "zero":
        target = Target(
            slopes=archive.floats("shrinkage/target", M, p),
            penalties=archive.floats("shrinkage/target_penalties", M, least=POSITIVE),
            has_one_intercept=toward == "pooled",
        )
    independence = float(archive.floats("shrinkage/independence", least=POSITIVE))
    return Shrinkage(penalties, tiers, target, independence)
