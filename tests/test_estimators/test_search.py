"""ModelSearch, and the search for the best optimum of one model."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from mcwdfa import CWFA, CWM, MCWDFA, GridEdgeWarning, ModelSearch
from mcwdfa._fitting.selection import family as _family
from mcwdfa.datasets import make_mcwdfa


@pytest.mark.parametrize(
    "shape", [(600, 15, 3, 3, 3), (600, 60, 3, 3, 6), (2000, 100, 8, 4, 8), (3000, 24, 2, 10, 4)]
)
@pytest.mark.parametrize("seed", range(3))
def test_the_default_fit_is_as_good_as_one_from_the_truth(shape, seed):
    X, Y, truth = make_mcwdfa(*shape, separation=1.4, random_state=seed)
    model = MCWDFA(*shape[3:], alpha=0, random_state=seed)
    from_truth = model.fit(X, Y, start=truth.labels_).log_likelihood_
    assert model.fit(X, Y).log_likelihood_ > from_truth - 1


@pytest.fixture(scope="module")
def search(planted):
    X, Y, _ = planted
    grid = {"n_components": range(1, 5), "n_factors": range(1, 5)}
    return ModelSearch(MCWDFA(alpha=0, random_state=0), **grid).fit(X, Y)


def test_the_true_size_wins_and_the_table_agrees_with_the_winner(search, planted):
    X, Y, _ = planted
    results, best = pd.DataFrame(search.results_), search.best_estimator_
    assert len(results) == 4 * 4 * 32 * 2
    assert (best.n_components, best.n_factors, best.correlated) == (3, 3, False)
    assert search.best_index_ == results["bic"].idxmin()
    row = results.loc[search.best_index_]
    assert row[list(search.best_params_)].to_dict() == search.best_params_
    assert_allclose(
        row[["log_likelihood", "n_parameters", "bic", "icl", "aic"]].astype(float),
        [best.log_likelihood_, best.n_parameters_, best.bic(X, Y), best.icl(X, Y), best.aic(X, Y)],
    )
    assert_array_equal(search.predict(X), best.predict(X))
    assert_array_equal(search.predict_interval(X, 0.5), best.predict_interval(X, 0.5))
    assert search.on_edge_ == []


def assert_nested_models_are_no_better(results):
    for _, family in pd.DataFrame(results).groupby(["n_components", "n_factors"]):
        codes = family["model"] + np.where(family["correlated"], "U", "C")
        constrained = np.array([list(code) for code in codes]) == "C"
        nests = (constrained[:, None] <= constrained).all(axis=2) & (
            family["status"] == "ok"
        ).values
        values = family["log_likelihood"].to_numpy()
        assert (values[:, None] - values)[nests].min(initial=0) > -1e-6


def test_no_model_scores_below_one_nested_in_it(search):
    assert_nested_models_are_no_better(search.results_)


@pytest.mark.filterwarnings("ignore::mcwdfa.GridEdgeWarning")
@pytest.mark.parametrize("estimator", [MCWDFA, CWFA])
def test_nor_on_real_data(ais, estimator):
    search = ModelSearch(estimator(alpha=0, random_state=0), n_factors=(1, 2, 3))
    search.fit(ais[["RCC", "WCC", "Hc", "Hg", "Fe", "Ht", "Wt"]], ais[["SSF", "Bfat", "LBM"]])
    assert_nested_models_are_no_better(search.results_)


@pytest.mark.parametrize("code", ["CCCCU", "UCUUU", "CUUCC", "UUCUU"])
def test_the_true_constraints_win(code):
    X, Y, _ = make_mcwdfa(3000, model=code, random_state=0)
    search = ModelSearch(MCWDFA(random_state=0), n_components=3, n_factors=3).fit(X, Y)
    assert search.best_params_["model"] == code


def test_equivalent_cells_are_fitted_once(planted, monkeypatch):
    fitted, fit_one = [], _family._Family._fit_one
    monkeypatch.setattr(
        _family._Family, "_fit_one", lambda *arguments: fitted.append(1) or fit_one(*arguments)
    )
    search = ModelSearch(MCWDFA(), n_components=1, n_factors=1).fit(*planted[:2])
    assert len(search.results_["bic"]) == 64
    assert len(set(search.results_["bic"])) == 2  # isotropic or not
    assert len(fitted) == 2


def test_cells_that_cannot_be_fitted_give_their_reasons(planted):
    X, Y, _ = planted
    search = ModelSearch(CWFA(alpha=0), n_components=(1, 50), n_factors=(2, 16), models="UUUU")
    ok, too_many_factors, too_few_rows, _ = search.fit(X, Y).results_["status"]
    assert ok == "ok"
    assert "n_factors must be an integer from 1 to 15" in too_many_factors
    assert "needs more than 18 rows" in too_few_rows
    assert np.isnan(search.results_["bic"][1:]).all()
    with pytest.raises(ValueError, match=r"No cell could be fitted.*n_factors"):
        search.set_params(n_factors=16).fit(X, Y)


def test_a_winner_on_the_edge_is_reported(planted, capsys):
    search = ModelSearch(CWM(random_state=0), n_components=(1, 2), criterion="aic", verbose=True)
    with pytest.warns(GridEdgeWarning, match="largest n_components"):
        search.fit(*planted[:2])
    assert search.best_params_ == {"n_components": 2}
    assert search.on_edge_ == ["n_components"]
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(("backend", "n_jobs"), [("threading", 3), ("loky", 2)])
def test_the_result_does_not_depend_on_the_backend(planted, backend, n_jobs):
    grid = {"n_components": (2, 3, 4), "n_factors": 3, "correlated": False}
    serial = ModelSearch(MCWDFA(random_state=0), n_jobs=1, **grid).fit(*planted[:2])
    with joblib.parallel_config(backend, n_jobs=n_jobs):
        parallel = ModelSearch(MCWDFA(random_state=0), **grid).fit(*planted[:2])
    assert_array_equal(parallel.results_["bic"], serial.results_["bic"])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"criterion": "dic"}, "criterion must be one of"),
        ({"models": ["UUUUU", "UUU"]}, "model must be 5 letters"),
        ({"n_components": ()}, "at least one value of n_components"),
        ({"n_factors": (0, 1)}, "n_factors must be an integer"),
        ({"correlated": "yes"}, "correlated must be True or False"),
        ({"estimator": None}, "estimator must be"),
    ],
)
def test_bad_grids(planted, parameters, message):
    with pytest.raises(ValueError, match=message):
        ModelSearch(**({"estimator": MCWDFA()} | parameters)).fit(*planted[:2])


def test_known_labels_keep_their_numbers_and_their_rows(planted):
    X, Y, truth = planted
    labels = 2 - truth.labels_  # the smallest component first
    model = MCWDFA(3, 3, alpha=0).fit(X, Y, labels=labels)
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.weights_, np.bincount(labels) / 600)
    assert_allclose(model.means_, [X[labels == g].mean(axis=0) for g in range(3)], atol=1e-12)
    joint = model.score_samples(X, Y) + np.log(model.responsibilities(X, Y)[range(600), labels])
    assert_allclose(model.log_likelihood_, joint.sum())
    assert_allclose(model.aic(X, Y, labels=labels), 2 * model.n_parameters_ - 2 * joint.sum())


@pytest.mark.parametrize("n", [2000, 100_000])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_known_rows_name_the_components(n, seed):
    X, Y, truth = make_mcwdfa(n, 24, 2, 5, 4, separation=4, random_state=seed)
    names = np.random.default_rng(seed).permutation(5)[truth.labels_]
    labels = np.where(np.arange(n) < 25, names, -1)
    model = MCWDFA(5, 4, random_state=seed).fit(X, Y, labels=labels)
    assert np.mean(model.labels_ == names) > 0.95


def test_a_component_without_known_rows_is_discovered(planted):
    X, Y, truth = planted
    labels = np.where((truth.labels_ < 2) & (np.arange(600) < 200), truth.labels_, -1)
    search = ModelSearch(MCWDFA(random_state=0), n_factors=3, models="UUUUU")
    assert search.fit(X, Y, labels=labels).best_params_["n_components"] == 3
    assert search.results_["status"][0] == "labels name 2 components."
    assert adjusted_rand_score(search.best_estimator_.labels_, truth.labels_) > 0.85


def test_a_fitted_search_has_its_winners_methods_and_attributes(planted):
    X, Y, _ = planted
    search = ModelSearch(MCWDFA(random_state=0), n_components=3, n_factors=3, models="UUUUU")
    assert not hasattr(search, "labels_")
    with pytest.raises(NotFittedError):
        search.predict_cluster(X)
    winner = search.fit(X, Y).best_estimator_
    inherited = {name for name in dir(winner) if not name.startswith("_")} - set(
        winner.get_params()
    )
    assert {name for name in inherited if not name.startswith("set_")} <= set(dir(search))
    for name in (name for name in inherited if name.endswith("_")):
        assert_array_equal(getattr(search, name), getattr(winner, name))
    for name in ("predict_cluster", "responsibilities", "factor_scores", "score_samples", "bic"):
        assert_array_equal(getattr(search, name)(X, y=Y), getattr(winner, name)(X, Y))
    assert_array_equal(search.sample(5, 0)[0], winner.sample(5, 0)[0])
    assert not hasattr(search, "colour_")
    assert not hasattr(ModelSearch(CWM()), "factor_scores")
