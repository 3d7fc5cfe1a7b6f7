"""The fitted attributes and the methods that read them."""

import pickle

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import stirling2

from mcwdfa import MCWDFA


@pytest.mark.parametrize("one_response", [True, False])
def test_shapes(planted, one_response):
    X, Y, _ = planted
    y, M = (Y[:, 0], 1) if one_response else (Y, 3)
    model = MCWDFA(2, 4, n_init=2, random_state=0).fit(X, y)
    shapes = {
        "weights_": (2,),
        "means_": (2, 15),
        "partition_": (2, 15),
        "loadings_": (2, 15, 4),
        "uniquenesses_": (2, 15),
        "factor_correlations_": (2, 4, 4),
        "covariances_": (2, 15, 15),
        "coef_": (2, M, 15),
        "intercept_": (2, M),
        "noise_covariances_": (2, M, M),
        "labels_": (600,),
        "history_": (model.n_iter_,),
    }
    assert {name: getattr(model, name).shape for name in shapes} == shapes
    assert model.predict(X).shape == y.shape
    assert model.sample(600)[1].shape == y.shape
    assert_array_equal(model.labels_, model.predict_cluster(X, y))


def test_order_and_signs_are_canonical(fitted):
    assert np.all(np.diff(fitted.weights_) <= 0)
    for partition, loadings in zip(fitted.partition_, fitted.loadings_, strict=True):
        assert_array_equal(loadings != 0, np.eye(3, dtype=bool)[partition])
    assert list(dict.fromkeys(fitted.partition_[0])) == [0, 1, 2]
    summed = reference.standardised_loadings(fitted).sum(axis=0)
    assert_array_equal(summed.max(axis=0), np.abs(summed).max(axis=0))


def test_a_pair_gets_equal_standardised_loadings_and_a_lone_predictor_its_whole_factor():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3)) @ [[1, -30, 0], [0, 20, 0], [0, 0, 2]]
    model = MCWDFA(1, 2).fit(X, rng.normal(size=500))
    root = np.sqrt(-np.corrcoef(X.T)[0, 1])
    assert_allclose(
        model.loadings_[0] / X.std(axis=0)[:, None], [[root, 0], [-root, 0], [0, 1]], atol=1e-6
    )


def test_criteria(planted, fitted):
    X, Y, _ = planted
    count = 2 + 3 * (15 + 2 * 15 + 3 * 16 + 6)
    deviance = -2 * reference.log_likelihood(fitted, X, Y)
    bic = deviance + count * np.log(600) + 2 * 3 * np.log(stirling2(15, 3))
    doubt = -2 * np.log(reference.responsibilities(fitted, X, Y).max(axis=1)).sum()
    assert fitted.n_parameters_ == count
    assert_allclose(fitted.aic(X, Y), deviance + 2 * count)
    assert_allclose(fitted.bic(X, Y), bic)
    assert_allclose(fitted.icl(X, Y), bic + doubt)


def test_samples_follow_the_fitted_model(fitted):
    X, Y, labels = fitted.sample(200_000, random_state=0)
    assert_allclose(np.bincount(labels) / len(X), fitted.weights_, atol=0.005)
    for g in range(3):
        x, y = X[labels == g], Y[labels == g]
        residuals = y - fitted.intercept_[g] - x @ fitted.coef_[g].T
        assert_allclose(x.mean(axis=0), fitted.means_[g], atol=0.03)
        assert_allclose(np.cov(x.T), fitted.covariances_[g], atol=0.04)
        assert_allclose(residuals.T @ residuals / len(x), fitted.noise_covariances_[g], atol=0.03)
    assert_array_equal(fitted.sample(5, random_state=1)[0], fitted.sample(5, random_state=1)[0])


def test_a_pickled_model_predicts_the_same(planted, fitted):
    X, _, _ = planted
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))


def test_verbose_shows_progress(planted, capsys):
    X, Y, _ = planted
    MCWDFA(3, 3, random_state=0).fit(X, Y)
    assert capsys.readouterr().err == ""
    MCWDFA(3, 3, random_state=0, verbose=True).fit(X, Y)
    assert "Fitting MCWDFA" in capsys.readouterr().err
