"""The estimators at home in scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.parallel import Parallel, delayed

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, DisjointMixture, ModelSearch
from mcwdfa._support.threads import default_thread_count

NAMES = [f"x{j}" for j in range(15)]


@pytest.mark.filterwarnings("ignore::mcwdfa.GridEdgeWarning")
@parametrize_with_checks(
    [
        MCWDFA(),
        CWFA(),
        CWM(),
        DisjointFactorAnalysis(),
        DisjointMixture(),
        ModelSearch(
            DisjointMixture(random_state=0), n_components=1, n_factors=(1, 2), models="UUUU"
        ),
        ModelSearch(DisjointFactorAnalysis(random_state=0), n_factors=1),
        ModelSearch(MCWDFA(random_state=0), n_components=(1, 2), n_factors=(1, 2), models="UUUUU"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline_in_two_processes(planted):
    X, Y, _ = planted
    pipeline = make_pipeline(StandardScaler(), MCWDFA(n_factors=3, random_state=0))
    grid = GridSearchCV(pipeline, {"mcwdfa__n_components": [1, 3]}, cv=3, n_jobs=2).fit(X, Y)
    assert grid.best_params_ == {"mcwdfa__n_components": 3}
    serial = cross_val_score(MCWDFA(3, 3, random_state=0), X, Y, cv=3)
    assert_allclose(grid.best_score_, serial.mean(), atol=1e-4)


def test_worker_processes_divide_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    counts = Parallel(n_jobs=2)(delayed(default_thread_count)() for _ in range(2))
    assert max(counts) == max(1, default_thread_count() // 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert default_thread_count() == 1


@pytest.mark.parametrize("library", [pd, pl])
def test_names_are_kept(planted, library):
    X, Y, _ = planted
    X = library.DataFrame(dict(zip(NAMES, X.T, strict=True)))
    Y = library.DataFrame(dict(zip("abc", Y.T, strict=True)))
    model = pickle.loads(pickle.dumps(CWFA().fit(X, Y)))
    assert_array_equal(model.feature_names_in_, NAMES)
    assert_array_equal(model.target_names_in_, list("abc"))
    assert_array_equal(model.fit(X, Y["b"]).target_names_in_, ["b"])
    assert not hasattr(model.fit(X, np.asarray(Y)), "target_names_in_")

    scores = DisjointFactorAnalysis(2).set_output(transform=library.__name__).fit_transform(X)
    assert isinstance(scores, library.DataFrame)
    assert list(scores.columns) == ["disjointfactoranalysis0", "disjointfactoranalysis1"]
