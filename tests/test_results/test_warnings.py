"""Warnings and notes advise only what their estimator can do."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from mcwdfa import MCWDFA, CorrelatedFactorsWarning, DisjointFactorAnalysis, bootstrap
from mcwdfa.datasets import make_mcwdfa

OF_MIXTURES = re.compile("cluster|component|ModelSearch|max_iter|tol|alpha|slope")


@pytest.fixture(scope="module")
def correlated():
    return make_mcwdfa(2000, n_components=1, factor_correlation=0.5, random_state=0)[:2]


def test_correlated_scores(correlated):
    X, Y = correlated
    with pytest.warns(CorrelatedFactorsWarning, match="Extra clusters.*ModelSearch"):
        MCWDFA(1, 3, random_state=0).fit(X, Y)
    X = np.column_stack([X, np.ones(len(X)), 2 * X[:, 0]])
    with pytest.warns(CorrelatedFactorsWarning, match="correlated=True") as caught:
        notes = DisjointFactorAnalysis(3, random_state=0).fit(X).summary().notes
    assert len(notes) == 3
    assert not OF_MIXTURES.findall(" ".join([str(caught[0].message), *notes]))


def test_no_convergence(correlated, monkeypatch):
    X, Y = correlated
    with pytest.warns(ConvergenceWarning, match="Raise max_iter or tol"):
        mixture = MCWDFA(1, 3, correlated=True, max_iter=1).fit(X, Y)
    with pytest.raises(ValueError, match=r"did not converge.*max_iter"):
        bootstrap(mixture, X, Y, 2)

    model = DisjointFactorAnalysis(3, correlated=True)
    hurried = replace(model._settings(), max_iter=1)
    monkeypatch.setattr(DisjointFactorAnalysis, "_settings", lambda _: hurried)
    with pytest.warns(ConvergenceWarning, match="not converged") as warned:
        model.fit(X)
    with pytest.raises(ValueError, match="did not converge") as raised:
        bootstrap(model, X, n_resamples=2)
    assert not OF_MIXTURES.findall(f"{warned[0].message} {raised.value}")
