"""How a search's cells start each other, and how its winner is settled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from mcwdfa import CWM, MCWDFA, ModelSearch
from mcwdfa._data.rows import Rows
from mcwdfa._fitting.assessment import criteria
from mcwdfa._fitting.preparation import prepare
from mcwdfa._fitting.selection import grid as _grid
from mcwdfa._fitting.selection.family import Problem, RatedFit
from mcwdfa._fitting.stages import fit_model
from mcwdfa.datasets import make_mcwdfa

pytestmark = pytest.mark.filterwarnings("ignore::mcwdfa.GridEdgeWarning")


def rough_search(seed):
    """Search few and skewed rows, on which polishing changes much."""
    X, Y, _ = make_mcwdfa(60, 5, 2, 3, 2, separation=2, random_state=seed)
    X = np.exp(X / 2) if seed % 2 else X
    search = ModelSearch(
        MCWDFA(random_state=0),
        n_components=(3, 4),
        n_factors=(1, 2),
        models=["UUUUU", "CCCCU", "CUUUU", "UCUUU"],
        correlated=False,
        n_jobs=1,
    )
    return search.fit(X, Y), X, Y


@pytest.fixture
def whole_searches(monkeypatch):
    """The size, the restrictions and the BIC of each whole search that ends sound."""
    made = []

    def record(model, source, *arguments):
        fit = fit_model(model, source, *arguments)
        bic = np.inf if fit.collapsed else criteria(fit, source)["bic"]
        made.append(((model.n_components, model.factors.n_factors, model.restrictions), bic))
        return fit

    monkeypatch.setattr(_grid, "fit_model", record)
    return made


def test_a_sound_hint_rescues_a_collapsed_scout():
    X, Y, truth = make_mcwdfa(400, 4, 1, 2, 1, separation=6, random_state=0)
    X[:12], Y[:12] = X[0], Y[0]
    estimator, rng = CWM(2, alpha=0), np.random.default_rng(0)
    settings = estimator._settings()
    with prepare(Rows(X, Y), 2, 1) as source:
        repeats = (np.arange(400) < 12).astype(np.intp)
        model = estimator._build_model(source.columns)
        scout, hint = (
            RatedFit.of(fit_model(model, source, settings, rng, start), source)
            for start in (repeats, truth.labels_)
        )
        assert scout.collapsed
        assert scout.log_likelihood > hint.log_likelihood
        problem = Problem(source.rows, source.columns, settings, 1, source.workers.lifetime)
        (solution,) = problem.fit_family([model], [scout], [hint], 0).values()
        found = solution.memberships(source).argmax(axis=1)
    assert not solution.collapsed
    assert adjusted_rand_score(truth.labels_[12:], found[12:]) > 0.95


@pytest.mark.parametrize("seed", [53, 57])
@pytest.mark.parametrize("most", [1, 8])
def test_the_winner_is_the_best_row_however_polishing_ends(seed, most, whole_searches, monkeypatch):
    monkeypatch.setattr(_grid, "_MAX_POLISHED", most)
    search, X, Y = rough_search(seed)
    bics = np.where(search.results_["status"] == "collapsed", np.inf, search.results_["bic"])
    assert search.best_index_ == bics.argmin()
    assert_allclose(search.best_estimator_.bic(X, Y), bics.min())
    assert len(dict(whole_searches)) == len(whole_searches) <= most


@pytest.mark.parametrize("seed", [26, 50])
def test_automatic_penalties_are_compared_by_the_criterion(seed, whole_searches):
    search, X, Y = rough_search(seed)
    assert search.best_estimator_.bic(X, Y) < min(bic for _, bic in whole_searches) + 1e-6
