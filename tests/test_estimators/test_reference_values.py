"""Values that other software gives on public data."""

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from mcwdfa import CWFA, MCWDFA, DisjointFactorAnalysis

AIS_PREDICTORS = ["RCC", "WCC", "Hc", "Hg", "Fe", "Ht", "Wt"]


@pytest.fixture(scope="module")
def holzinger(data_folder):
    return pd.read_csv(data_folder / "holzinger_swineford1939.csv").loc[:, "x1":"x9"]


def test_flexcwm_on_ais(ais):
    # flexCWM 1.92 with VVI covariates, started from the athletes' sex.
    model = MCWDFA(2, 7, alpha=0).fit(ais[AIS_PREDICTORS], ais["Bfat"], start=ais["sex"] == "male")
    assert_allclose(model.log_likelihood_, -4349.7647, atol=2e-4)
    assert_allclose(model.weights_, [0.5292, 0.4708], atol=2e-4)
    assert model.n_parameters_ == 47


def test_lavaan_on_holzinger(holzinger):
    # lavaan 0.6.14 with orthogonal factors.
    model = DisjointFactorAnalysis(3, random_state=0).fit(holzinger)
    assert_array_equal(model.partition_, np.repeat([0, 1, 2], 3))
    assert_allclose(model.log_likelihood_, -3771.8557, atol=1e-4)
    loadings = [0.7237, 0.5629, 0.8013, 0.9844, 1.1152, 0.9097, 0.6610, 0.8098, 0.5648]
    assert_allclose(model.loadings_.sum(axis=1), loadings, atol=1e-4)


def test_lavaan_on_holzinger_with_correlated_factors(holzinger):
    blocks = np.repeat([0, 1, 2], 3)
    model = DisjointFactorAnalysis(3, correlated=True, partition=blocks).fit(holzinger)
    assert_allclose(model.log_likelihood_, -3737.7449, atol=1e-4)
    correlations = model.factor_correlations_[np.triu_indices(3, 1)]
    assert_allclose(correlations, [0.4585, 0.4705, 0.2830], atol=1e-4)


def test_factanal_on_holzinger(holzinger):
    standardised = (holzinger - holzinger.mean()) / holzinger.std(ddof=0)
    model = CWFA(1, 3, alpha=0).fit(standardised, np.random.default_rng(0).normal(size=301))
    uniquenesses = [0.5125, 0.7487, 0.5428, 0.2792, 0.2429, 0.3052, 0.5022, 0.4686, 0.5432]
    assert_allclose(model.uniquenesses_[0], uniquenesses, atol=1e-4)


def test_drclust_on_bfi(data_folder):
    items = pd.read_csv(data_folder / "bfi.csv").iloc[:, :25].dropna()
    model = DisjointFactorAnalysis(5, random_state=0).fit(items)
    assert_array_equal(model.partition_, np.repeat(range(5), 5))
    assert_allclose(model.log_likelihood_, -100577.36, atol=0.01)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("G", "least", "count"), [(2, -1836.32, 40), (3, -1811.91, 54)])
def test_cwfa_on_voles(data_folder, G, least, count, seed):
    # The best of 60 starts of a plain implementation.
    voles = pd.read_csv(data_folder / "f_voles.csv")
    model = CWFA(G, 1, model="CCCU", alpha=0, random_state=seed)
    model.fit(voles.drop(columns=["Species", "Age"]), voles["Age"])
    assert model.log_likelihood_ >= least - 0.005
    assert model.n_parameters_ == count
    if G == 2:
        assert round(adjusted_rand_score(voles["Species"], model.labels_), 2) == 0.91


@pytest.mark.parametrize("Q", [8, 15])
def test_crime_predictors_against_300_random_starts(crime, Q):
    X = crime[0].to_numpy(float)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    model, rng = DisjointFactorAnalysis(Q, random_state=0).fit(X), np.random.default_rng(0)
    fit, S = model._fit, np.cov(X.T, ddof=0)
    found = reference.discrepancy(
        model.loadings_ @ model.loadings_.T + np.diag(model.uniquenesses_), S
    )
    for _ in range(300):
        blocks = fit.model.predictors.seed(fit.statistics)
        blocks.partition[0] = rng.permutation(102) % Q
        fit.model.predictors.refine(fit.statistics, blocks, n_rows=1e9, tol=1e-4)
        (loadings,), (uniquenesses,) = fit.model.predictors.factors(blocks)
        assert (
            found < reference.discrepancy(loadings @ loadings.T + np.diag(uniquenesses), S) + 1e-6
        )
