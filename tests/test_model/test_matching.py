"""One factor has one number and one direction in all the clusters."""

from itertools import combinations

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from mcwdfa import CWFA, MCWDFA, plot


def same_factors(seed):
    """Three clusters with the same three factors, but for their strengths and one predictor."""
    rng, labels = np.random.default_rng(seed), np.arange(1200) % 3
    partition = np.tile(np.arange(13) % 3, (3, 1))
    partition[:, 0] = range(3)
    loadings = rng.uniform(0.8, 1.2, (3, 13)) * np.resize([1, -1], 13)
    factors = rng.normal(size=(1200, 3))
    X = np.take_along_axis(factors, partition[labels], axis=1) * loadings[labels]
    X += 0.5 * rng.normal(size=X.shape) + 2 * labels[:, None]
    return X, factors @ [1, -1, 2] + 0.3 * rng.normal(size=1200), labels, factors


@pytest.mark.parametrize("estimator", [MCWDFA(3, 3), MCWDFA(3, 3, correlated=True), CWFA(3, 3)])
@settings(max_examples=6)
@given(seed=st.integers(0, 1000))
def test_scores_loadings_and_effects_agree_in_any_units(estimator, seed):
    X, y, labels, factors = same_factors(seed)
    model = clone(estimator).set_params(random_state=0).fit(X, y, labels=labels)
    scores = model.factor_scores(X, y)
    links = [np.corrcoef(scores[labels == g].T, factors[labels == g].T)[:3, 3:] for g in range(3)]
    assert np.ptp(links, axis=0).max() < 0.35
    effects = model.summary().tables["effects"].to_numpy().reshape(3, 3)
    assert np.ptp(effects, axis=0).max() < 0.7

    units = 10 ** np.random.default_rng(seed).uniform(-3, 3, 13)
    other = clone(model).fit(X * units, y, labels=labels)
    assert_allclose(other.loadings_ / units[:, None], model.loadings_, atol=1e-3)
    assert_allclose(model.score_samples(X, y).sum(), reference.log_likelihood(model, X, y))


@pytest.mark.parametrize("code", ["UUUUU", "UCUUU", "UCCUU", "UUCUU"])
def test_a_given_partition_keeps_its_numbers_and_shared_loadings_stay_shared(code):
    X, y, labels, _ = same_factors(0)
    model = MCWDFA(3, 3, model=code, partition=[-1, 0] + [-1] * 11, random_state=0)
    model.fit(X, y, labels=labels)
    assert_array_equal(model.partition_[:, 1], 0)
    assert not np.ptp(model.partition_[:, 1:], axis=0).any()
    weights = model.loadings_.sum(axis=2)
    assert not np.ptp(weights if code[2] == "C" else np.sign(weights[:, 1:]), axis=0).any()


def test_the_factors_of_a_real_table(crime):
    model = MCWDFA(3, 6, correlated=True, random_state=0).fit(*crime)
    loadings, n_alike = reference.standardised_loadings(model), 0
    directions = loadings / np.linalg.norm(loadings, axis=1, keepdims=True)
    for first, second in combinations(directions, 2):
        congruences = first.T @ second
        alike = np.abs(congruences) > 0.8
        assert_array_equal(*np.nonzero(alike))
        assert (congruences[alike] > 0).all()
        n_alike += np.count_nonzero(alike)
    assert n_alike >= 6
    two_parents = model.partition_[0, crime[0].columns.get_loc("PctKids2Par")]
    panels = plot.factor_effects(model).axes[:3]
    assert len({np.sign(ax.images[0].get_array()[two_parents].mean()) for ax in panels}) == 1
