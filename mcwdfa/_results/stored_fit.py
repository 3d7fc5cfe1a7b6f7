"""A result as the named arrays and plain values of a model file, and back.

The names are the file format (``docs/files.md``). They stay as they are when the records change.
Each part of the model writes and reads its own.
"""

from collections.abc import Callable

import numpy as np

from .._data.columns import Columns
from .._data.statistics import Statistics
from .._fitting.assessment import Assessment
from .._fitting.fit import Fit
from .._model.model import Model, Parameters
from .._support.archive import POSITIVE, Archive, Contents, entry
from .result import Result


def write_result(result: Result) -> Contents:
    """Return all that a file holds of a result."""
    fit, assessment = result.fit, result.assessment
    columns, parameters = fit.columns, fit.parameters
    header = {
        "n_parameters": fit.n_parameters,
        "converged": bool(fit.converged),
        "collapsed": bool(fit.collapsed),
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
        "fit/log_likelihood": fit.log_likelihood,
        "fit/history": fit.history,
        "assignment/sizes": assessment.sizes,
        "assignment/certainties": np.nan_to_num(assessment.certainties),
        "assignment/log_certainty": assessment.log_certainty,
    }
    contents = Contents(header, arrays)
    for part in fit.model.parts:
        contents |= part.write(parameters.of(part))
    names = {"features": result.predictor_names, "targets": result.response_names}
    return contents.under("fit") | Contents(names | {"y_is_1d": result.y_is_1d})


def read_result(archive: Archive, build_model: Callable[[Columns], Model], has_y: bool) -> Result:
    """Return the stored result of the model that an estimator builds."""
    fit = _read_fit(archive, build_model, has_y)
    G, M = fit.model.n_components, fit.columns.n_responses
    y_is_1d = has_y and entry(archive.header, "y_is_1d", bool)
    if y_is_1d and M != 1:
        raise ValueError("'y_is_1d' in its header contradicts the number of responses.")
    sizes = archive.floats("assignment/sizes", G, least=0)
    certainties = archive.floats("assignment/certainties", G, least=0)
    assessment = Assessment(
        log_likelihood=fit.log_likelihood,
        sizes=sizes,
        certainties=np.where(sizes > 0, certainties, np.nan),
        log_certainty=float(archive.floats("assignment/log_certainty")),
    )
    features = _read_names(archive.header, "features", fit.columns.n_features)
    return Result(fit, assessment, features, _read_names(archive.header, "targets", M), y_is_1d)


def _read_names(header: object, key: str, count: int) -> list[str] | None:
    """Return a list of names from the header, or None."""
    names = entry(header, key, list, type(None))
    if names is not None and (len(names) != count or not all(isinstance(n, str) for n in names)):
        raise ValueError(f"{key!r} in its header is not a list of {count} names.")
    return names


def _read_fit(archive: Archive, build_model: Callable[[Columns], Model], has_y: bool) -> Fit:
    header, columns = entry(archive.header, "fit", dict), _read_columns(archive, has_y)
    model = build_model(columns)
    G, d = model.n_components, columns.n_columns
    proportions = archive.floats("mixture/proportions", G, least=0)
    if abs(proportions.sum() - 1) > 1e-6:
        raise ValueError("its array 'mixture/proportions' does not sum to 1.")
    fitted = [part.read(archive, G) for part in model.parts]
    return Fit(
        columns=columns,
        model=Model(G, tuple(part for part, _ in fitted)),
        parameters=Parameters(
            proportions=proportions,
            means=archive.floats("mixture/means", G, d),
            records={part.name: record for part, record in fitted},
        ),
        statistics=Statistics(
            counts=archive.floats("moments/weights", G),
            means=archive.floats("moments/means", G, d),
            covariances=archive.floats("moments/covariances", G, d, d),
        ),
        log_likelihood=float(archive.floats("fit/log_likelihood")),
        history=archive.floats("fit/history", None),
        n_parameters=entry(header, "n_parameters", int, float),
        converged=entry(header, "converged", bool),
        collapsed=entry(header, "collapsed", bool),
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
        predictor_names=_read_names(archive.header["fit"], "column_labels", n_features),
    )
