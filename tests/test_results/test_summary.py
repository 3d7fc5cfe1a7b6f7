"""Summaries, against the same figures worked out from public attributes."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import r2_score

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, GridEdgeWarning, ModelSearch
from mcwdfa.datasets import make_mcwdfa

ODD_NAME = "<b>$x_1$</b>"


def test_the_tables(planted):
    X, Y, _ = planted
    X, Y = X * np.arange(1, 16) + 3, Y * [1, 10, 100]
    model = MCWDFA(3, 3, correlated=True, tol=1e-9, random_state=0).fit(X, Y)
    tables, z = model.summary().tables, model.responsibilities(X, Y)
    assert_allclose(
        tables["fit"][["log-likelihood", "BIC", "ICL", "AIC"]].iloc[0],
        [model.log_likelihood_, model.bic(X, Y), model.icl(X, Y), model.aic(X, Y)],
    )
    assert_array_equal(tables["clusters"]["rows"], np.bincount(model.labels_))
    for g, (loadings, C) in enumerate(zip(model.loadings_, model.covariances_, strict=True)):
        standardised = loadings / np.sqrt(C.diagonal())[:, None]
        with_factors = loadings @ model.factor_correlations_[g]
        fitted = model.intercept_[g] + X @ model.coef_[g].T
        noise = model.noise_covariances_[g]
        expected = {
            ("clusters", "certainty"): z[model.labels_ == g, g].mean(),
            ("factors", "variance"): (standardised**2).mean(axis=0),
            ("factors", "reliability"): np.diag(with_factors.T @ np.linalg.solve(C, with_factors)),
            ("loadings", "loading"): standardised.T[standardised.T != 0],
            ("factor_correlations", "1"): model.factor_correlations_[g, 1],
            ("effects", "y2"): model.coef_[g, 2] @ loadings,
            ("regressions", "R²"): r2_score(
                Y, fitted, sample_weight=z[:, g], multioutput="raw_values"
            ),
            ("residual_correlations", "y0"): noise[0] / np.sqrt(noise[0, 0] * noise.diagonal()),
            ("coefficients", "y1"): np.r_[model.intercept_[g, 1], model.coef_[g, 1]],
            ("means", "x4"): model.means_[g, 4],
        }
        for (table, column), values in expected.items():
            assert_allclose(tables[table][column].loc[g], values, rtol=1e-7, err_msg=column)
    assert model.summary().notes == []


@pytest.mark.parametrize("estimator", [MCWDFA(2, 6), CWFA(2, 6), CWM(2), DisjointFactorAnalysis(6)])
def test_a_hundred_predictors_and_thirty_responses_fit_the_page(estimator):
    X, Y, _ = make_mcwdfa(1500, 100, 30, 2, 6, random_state=0)
    X, Y = pd.DataFrame(X).add_prefix("predictor_"), pd.DataFrame(Y).add_prefix("response_")
    text = str(estimator.set_params(random_state=0).fit(X, Y).summary())
    assert max(map(len, text.splitlines())) <= 100
    if hasattr(estimator, "partition_"):
        assert all(f"{name} (" in " ".join(text.split()) for name in X)


def test_notes_name_what_needs_care():
    rng = np.random.default_rng(0)
    f, g = rng.normal(size=(2, 400))
    noise = rng.normal(size=(6, 400))
    X = pd.DataFrame(
        {
            "pure": f,
            "a": f + noise[0],
            "b": f - noise[0] / 2 + noise[1],
            "left": g + noise[2],
            "right": g + noise[3],
            "flat": 1.0,
            "twin": 2 * (g + noise[2]),
        }
    )
    y = noise[5] > 0
    notes = "\n".join(MCWDFA(1, 2, random_state=0).fit(X, y).summary().notes)
    assert "slope of 0: flat." in notes
    assert "twin (of left)" in notes
    assert "identify their loadings: left, right. By convention" in notes
    assert "defines its factor: pure." in notes
    assert "above a floor: y0." in notes
    assert "too few to identify" in str(CWFA(1, 3).fit(X, y).summary())
    with pytest.warns(ConvergenceWarning):
        assert "before it converged" in str(CWM(2, max_iter=1).fit(X, noise[5]).summary())


def test_weights_give_the_summary_of_repeated_rows(planted):
    X, Y, truth = planted
    counts = np.arange(600) % 3
    repeats = np.repeat(np.arange(600), counts)
    weighted = MCWDFA(3, 3).fit(X, Y, sample_weight=counts, start=truth.labels_)
    repeated = MCWDFA(3, 3).fit(X[repeats], Y[repeats], start=truth.labels_[repeats])
    assert str(weighted.summary()) == str(repeated.summary())


def test_names_stay_text(planted):
    X, Y = (pd.DataFrame(values).add_prefix("c") for values in planted[:2])
    X, Y = (frame.rename(columns={"c0": ODD_NAME}) for frame in (X, Y))
    summary = MCWDFA(3, 3, random_state=0).fit(X.assign(**{"<i>": 1}), Y).summary()
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(summary._repr_html_())
    assert not tags & {"b", "i"}
    assert "".join(texts).count(ODD_NAME) == str(summary).count(ODD_NAME) > 5
    assert all(text.count("$") < 2 for text in texts)


def test_a_search(planted):
    search = ModelSearch(MCWDFA(random_state=0), n_components=(1, 2), n_factors=(2, 3, 4, 99))
    with pytest.raises(NotFittedError):
        search.summary()
    with pytest.warns(GridEdgeWarning):
        summary = search.set_params(models=["UUUUU", "CCCCU"]).fit(*planted[:2]).summary()
    assert str(summary).startswith("ModelSearch chose MCWDFA(n_components=2")
    assert "largest n_components" in summary.notes[0]
    assert summary.notes[1].startswith("8 of 32 cells: n_factors must be")
    assert_array_equal(summary.tables["search"]["bic"], search.results_["bic"])
