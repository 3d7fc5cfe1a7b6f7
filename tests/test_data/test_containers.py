"""Every container gives the fit of its values, and its columns' names are held to."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, ModelSearch

ESTIMATORS = [
    MCWDFA(random_state=0),
    CWFA(),
    CWM(),
    DisjointFactorAnalysis(n_init=1, random_state=0),
    ModelSearch(CWM(), n_components=1),
]


def sparse_columns(values):
    kind = pd.DataFrame if values.ndim == 2 else pd.Series
    return kind(values).astype(pd.SparseDtype(values.dtype, 0))


CONTAINERS = {
    "xarray": xr.DataArray,
    "chunked xarray": lambda values: xr.DataArray(values).chunk({"dim_0": 70}),
    "sparse columns": sparse_columns,
    "sparse matrix": lambda values: sparse.csr_matrix(values.reshape(len(values), -1)),
    "sparse array": sparse.coo_array,
}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = np.maximum(rng.normal(size=(120, 6)) + rng.normal(size=(120, 1)), 0)
    return X, X[:, :2] + rng.normal(size=(120, 2)), rng.integers(3, size=120)


def results(estimator, X):
    return np.asarray(
        (estimator.predict if hasattr(estimator, "predict") else estimator.transform)(X)
    )


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_containers_give_the_fit_of_their_values(data, estimator, container):
    wrapped = [CONTAINERS[container](values) for values in data]
    expected = results(clone(estimator).fit(*data), data[0])
    assert_allclose(results(clone(estimator).fit(*wrapped), wrapped[0]), expected, atol=1e-6)


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_beside_another_kind_of_X(data, container):
    X, Y, weights = data
    others = [CONTAINERS[container](values) for values in (Y, weights)]
    expected = CWM().fit(*data)
    for predictors in (X, da.from_array(X, (50, -1)).map_blocks(sparse.csr_matrix)):
        assert_allclose(CWM().fit(predictors, *others).coef_, expected.coef_, atol=1e-8)


def test_a_sparse_matrix_too_large_to_make_dense():
    X = sparse.coo_array(([1.0], ([0], [0])), shape=(10**7, 10**7))
    with pytest.raises(ValueError, match=r"X is sparse.* 800,000\.0 GB"):
        CWM().fit(X, [1.0])


def test_containers_that_must_be_converted_first(data):
    X, Y, weights = data
    for arguments, message in [
        ((pl.LazyFrame(X), Y), r"X\.collect\(\)"),
        ((X, pl.LazyFrame(Y)), r"y\.collect\(\)"),
        ((da.from_array(X), Y, pl.LazyFrame(weights)), r"sample_weight\.collect\(\)"),
        ((xr.Dataset({"a": ("row", X[:, 0])}), Y), r"X\.to_dataarray\(\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            CWM().fit(*arguments)


@pytest.mark.parametrize("store", [pd.DataFrame, lambda frame: dd.from_pandas(frame, 2)])
def test_a_name_given_twice(data, store):
    frame = store(pd.DataFrame(data[0], columns=list("abcdef")))
    with pytest.raises(ValueError, match=r"X has more than one column .* \['a'\]\. Rename"):
        CWM().fit(frame[["a", "b", "a"]], frame.f)
    with pytest.raises(ValueError, match=r"y has more than one column .* \['f'\]\. Rename"):
        CWM().fit(frame[["a", "b"]], frame[["f", "f"]])


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_other_predictors_are_refused_by_name(data, estimator):
    X, Y, _ = data
    model = clone(estimator).fit(pd.DataFrame(X, columns=range(2010, 2016)), Y)
    later = pd.DataFrame(X, columns=range(2020, 2026))
    for frame in (later, dd.from_pandas(later, 2)):
        with pytest.raises(ValueError, match=r"(?s)unseen at fit time:\n- 2020.*missing:\n- 2010"):
            results(model, frame)
    assert_allclose(results(model, pd.DataFrame(X)), results(model, X))
    assert_allclose(results(model.fit(pd.DataFrame(X), Y), later), results(model, X))

    frame = pl.DataFrame(X, schema=list("abcdef"))
    with pytest.raises(ValueError, match=r"(?s)unseen at fit time:\n- z.*missing:\n- a"):
        results(model.fit(frame, Y), frame.rename({"a": "z"}))


def test_other_responses_are_refused_by_name(data):
    X, Y, _ = data
    named = pd.DataFrame(Y, columns=[2010, 2011])
    model = CWM().fit(X, named)
    with pytest.raises(ValueError, match=r"\['2020', '2021'\], but the model has \['2010', '2011'"):
        model.score(X, named.set_axis([2020, 2021], axis=1))
    assert model.score(X, pd.DataFrame(Y)) == model.score(X, Y)

    model.fit(X, named[2010])
    with pytest.raises(ValueError, match=r"\['2011'\], but the model has \['2010'\]"):
        model.score(X, named[2011])
    score = model.score(X, Y[:, 0])
    assert model.score(X, pd.Series(Y[:, 0])) == model.score(X, pl.Series(Y[:, 0])) == score
    assert model.fit(X, pd.Series(Y[:, 0])).score(X, named[2010]) == score
