"""Bad input gets an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from mcwdfa import MCWDFA

NAMES = [f"x{j}" for j in range(15)]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_components": 0}, "n_components must be an integer of 1 or more"),
        ({"n_components": 2.5}, "n_components"),
        ({"n_components": 601}, "n_components is 601.*distinct rows, 600"),
        ({"n_components": 40, "alpha": 0}, "alpha=0 each component needs more than 18 rows"),
        ({"n_factors": 16}, "n_factors must be an integer from 1 to 15"),
        ({"n_factors": "3"}, "n_factors"),
        ({"model": "UUUU"}, "model must be 5 letters"),
        ({"model": "UUUUX"}, "model must be 5 letters"),
        ({"alpha": -1}, "alpha"),
        ({"partition": [0] * 14}, "one value for each predictor"),
        ({"partition": [1] * 15}, "partition must hold whole numbers from -1 to 0"),
        ({"partition": [0] * 15, "n_factors": 2}, r"no varying predictor to the factors \[1\]"),
        ({"n_init": 0}, "n_init must be 'auto' or"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": np.nan}, "tol"),
        ({"n_threads": 0}, "n_threads"),
        ({"random_state": "seed"}, "random_state"),
    ],
)
def test_impossible_parameters(planted, parameters, message):
    X, Y, _ = planted
    model = MCWDFA(**parameters)
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
    assert vars(model).keys() == model.get_params().keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.ones(599)}, "X has 600 rows but y has 599"),
        ({"y": None}, "requires y"),
        ({"y": np.ones((600, 2, 2))}, "dim 3"),
        ({"X": np.ones(600)}, "Expected 2D array"),
        ({"X": np.ones((0, 3))}, "0 sample"),
        ({"X": np.ones((600, 3))}, "Every column of X is constant"),
        ({"X": np.arange(600.0)[:, None] * 1e200}, "Column 0 of X.*Rescale"),
        ({"X": np.array([[1, "a"]] * 600, dtype=object)}, "Column 1 of X holds text"),
        ({"sample_weight": np.ones(3)}, "sample_weight has shape"),
        ({"sample_weight": np.r_[-1, np.ones(599)]}, "sample_weight.*not negative"),
        ({"sample_weight": np.r_[np.nan, np.ones(599)]}, "sample_weight must be finite"),
        ({"sample_weight": np.zeros(600)}, "zero for every row"),
        ({"sample_weight": np.full(600, 1 / 600)}, "frequencies.*Rescale"),
        ({"labels": np.full(600, 2)}, "labels must hold whole numbers from -1 to 1"),
        ({"labels": ["a"] * 600}, "labels must hold whole numbers"),
        ({"start": np.zeros(600)}, "no rows to component 1"),
        ({"start": np.full(600, 0.5)}, "start must hold whole numbers"),
        ({"start": np.ones((600, 3))}, "start must have shape"),
        ({"start": np.zeros((600, 2))}, "Each row of start"),
    ],
)
def test_bad_arguments(planted, arguments, message):
    X, Y, _ = planted
    with pytest.raises(ValueError, match=message):
        MCWDFA(2).fit(**({"X": X, "y": Y} | arguments))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [0, 598])
def test_values_that_are_not_finite(planted, fitted, bad, row):
    X, Y, _ = planted
    broken = X.copy()
    broken[row : row + 2, 4] = bad
    with pytest.raises(ValueError, match=r"X contains NaN or infinity in column 'x4' \(2 rows\)"):
        MCWDFA().fit(pd.DataFrame(broken, columns=NAMES), Y)
    for method in (fitted.predict, fitted.responsibilities, fitted.factor_scores):
        with pytest.raises(ValueError, match=r"column 4 \(2 rows\)"):
            method(broken)
    for method in (MCWDFA().fit, fitted.score_samples):
        with pytest.raises(ValueError, match=r"y contains NaN or infinity in column 1 \(2 rows\)"):
            method(X, broken[:, 3:6])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": [1.0, 2, 3], "city": ["1", "2", "3"]}),
        pd.DataFrame({"a": [1.0, 2, 3], "city": pd.Categorical([1, 2, 3])}),
        pl.DataFrame({"a": [1.0, 2, 3], "city": ["x", "y", "z"]}),
    ],
)
def test_text_and_categorical_columns(frame):
    with pytest.raises(ValueError, match="Column 'city' of X"):
        MCWDFA().fit(frame, [1, 2, 3])


def test_misaligned_indexes(planted):
    X, Y, _ = planted
    with pytest.raises(ValueError, match="different indexes"):
        MCWDFA().fit(pd.DataFrame(X), pd.DataFrame(Y)[::-1])


def test_other_columns_at_prediction(planted):
    X, Y, _ = planted
    X, Y = pd.DataFrame(X, columns=NAMES), pd.DataFrame(Y, columns=list("abc"))
    model = MCWDFA().fit(X, Y)
    with pytest.raises(ValueError, match="x14"):
        model.predict(X.iloc[:, :-1])
    with pytest.raises(ValueError, match=r"That order is \['x0', 'x1'"):
        model.predict(X.iloc[:, ::-1])
    with pytest.raises(ValueError, match=r"y has the columns \['c', 'b', 'a'\]"):
        model.score_samples(X, Y.iloc[:, ::-1])
    with pytest.raises(ValueError, match="y has 2 columns"):
        model.score_samples(X, Y.iloc[:, :2])
    with pytest.raises(ValueError, match="component must be an integer from 0 to 0"):
        model.factor_scores(X, component=1)


def test_a_failed_fit_keeps_the_previous_one(planted):
    X, Y, _ = planted
    with pytest.raises(NotFittedError):
        MCWDFA().predict(X)
    model = MCWDFA(1, 5).fit(X, Y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="n_factors"):
        model.fit(X[:, :3], Y)
    assert_array_equal(model.predict(X), before)


def test_reordered_columns_with_numbers_for_names(planted):
    X, Y = map(pd.DataFrame, planted[:2])
    model = MCWDFA().fit(X, Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X.iloc[:, ::-1])
    with pytest.raises(ValueError, match="different indexes"):
        model.score(X, Y[::-1])
    with pytest.raises(ValueError, match="Only some of the column names"):
        model.fit(X.rename(columns={0: "a"}), Y)


def test_missing_values_among_objects():
    frame = pd.DataFrame({"a": [1.0, 2, 3], "b": pd.array([1, pd.NA, 3], object)})
    with pytest.raises(ValueError, match=r"column 'b' \(1 row\)"):
        MCWDFA().fit(frame, [1, 2, 4])


def test_codes_for_missing_values_do_not_make_columns_duplicates(planted):
    X, Y = planted[0].copy(), planted[1]
    X[7, :2] = 99_999_999
    with pytest.raises(ValueError, match=r"Columns 0 and 1 of X.*1e\+08 in row 7"):
        MCWDFA().fit(X, Y)
