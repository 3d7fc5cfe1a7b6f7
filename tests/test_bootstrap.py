from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import special_ortho_group
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, ModelSearch, bootstrap
from mcwdfa._data.rows import Rows
from mcwdfa._model.alignment import order_by_shared_rows
from mcwdfa.datasets import make_mcwdfa

COMMON = {"coef_", "intercept_", "weights_", "means_", "noise_covariances_"}
FACTORS = {"loadings_", "uniquenesses_"}


@pytest.fixture(scope="module")
def data():
    return make_mcwdfa(400, 8, 2, 2, 2, separation=6, factor_correlation=0.3, random_state=1)


def assert_same(one, other):
    for part in ("standard_errors", "lower", "upper"):
        for name, values in getattr(one, part).items():
            assert_array_equal(values, getattr(other, part)[name])


def test_one_component_agrees_with_least_squares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3)) * [1e-3, 1, 1e3] + [0, 5, 0]
    y = X @ [1e3, -2, 0] + 3 * rng.normal(size=1000)
    result = bootstrap(CWM(alpha=0).fit(X, y), X, y, 400, 0.9, 0)

    design = np.column_stack([np.ones(1000), X])
    coefficients, (squares,), *_ = np.linalg.lstsq(design, y)
    errors = np.sqrt(squares / 996 * np.linalg.inv(design.T @ design).diagonal())
    assert_allclose(result.standard_errors["coef_"][0, 0], errors[1:], rtol=0.15)
    assert_allclose(result.standard_errors["intercept_"], errors[0], rtol=0.15)
    assert_allclose(result.standard_errors["means_"][0], X.std(axis=0) / 1000**0.5, rtol=0.15)
    assert_allclose(result.standard_errors["noise_covariances_"], 9 * (2 / 1000) ** 0.5, rtol=0.15)
    for ends, z in ((result.lower, -1.645), (result.upper, 1.645)):
        assert_allclose((ends["coef_"][0, 0] - coefficients[1:]) / errors[1:], z, atol=0.4)


def test_noise_intervals_allow_for_the_fitted_slopes():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 30)), rng.normal(size=300)
    model = CWM(alpha=0).fit(X, y)
    result = bootstrap(model, X, y, random_state=0)
    middle = (result.lower["noise_covariances_"] + result.upper["noise_covariances_"]) / 2
    assert_allclose(middle, model.noise_covariances_ * 300 / (300 - 31), rtol=0.04)


def test_separate_components_have_binomial_weights(data):
    X, Y, _ = data
    model = CWM(2, random_state=0).fit(X, Y)
    errors = bootstrap(model, X, Y, random_state=0).standard_errors["weights_"]
    assert_allclose(errors, np.sqrt(model.weights_.prod() / len(X)), rtol=0.15)


@pytest.mark.parametrize(
    ("model", "extra"),
    [
        (MCWDFA(2, 2, correlated=True), FACTORS | {"factor_correlations_"}),
        (CWFA(2, 2), FACTORS),
        (CWM(2), set()),
    ],
)
def test_results_are_shaped_like_attributes_and_surround_them(data, model, extra):
    X, Y, _ = data
    X = np.column_stack([np.full(len(X), 7.0), X, -2 * X[:, 0]])
    model.set_params(random_state=0).fit(X, Y)
    before = model.predict(X), model.coef_.copy()
    result = bootstrap(model, X, Y, 40, random_state=0)
    assert set(result.standard_errors) == set(result.lower) == set(result.upper) == COMMON | extra
    for name, errors in result.standard_errors.items():
        estimate = result.estimates[name]
        assert errors.shape == result.lower[name].shape == getattr(model, name).shape
        assert (result.lower[name] - 1e-12 <= estimate).all()
        assert (estimate <= result.upper[name] + 1e-12).all()
    assert not result.standard_errors["means_"][:, 0].any()
    if extra:
        assert result.standard_errors["loadings_"][:, 1:-1].max() < 0.2  # no stray signs or swaps
    if isinstance(model, MCWDFA):
        assert result.partition_stability.shape == model.partition_.shape
        assert result.partition_stability.min() > 0.9
    else:
        assert result.partition_stability is None
    assert_array_equal(model.predict(X), before[0])
    assert_array_equal(model.coef_, before[1])


def test_an_unrelated_variable_has_no_stable_block():
    X, _, _ = make_mcwdfa(300, 9, 1, 1, 3, random_state=0)
    X = np.column_stack([np.random.default_rng(3).normal(size=300), X])
    model = DisjointFactorAnalysis(3, random_state=0).fit(X)
    result = bootstrap(model, X, n_resamples=60, random_state=0)
    assert result.partition_stability[0] < 0.8
    assert result.partition_stability[1:].min() > 0.95  # though the first renumbers the factors
    assert result.standard_errors["loadings_"].shape == (10, 3)
    assert_allclose(result.standard_errors["mean_"], X.std(axis=0) / 300**0.5, rtol=0.3)


def test_slopes_shrunk_to_the_pooled_ones_keep_their_variance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4)) * np.repeat([1, 5], 200)[:, None]
    y = X @ [1, 2, 3, 4] + rng.normal(size=400)
    model = CWM(2, random_state=0).fit(X, y)
    assert model.alpha_.max() > 1e4
    errors = bootstrap(model, X, y, 100, random_state=0).standard_errors["coef_"]
    assert (errors > 0.7 * np.sqrt(np.linalg.inv(X.T @ X).diagonal())).all()


def test_default_intervals_are_built_around_maximum_likelihood(data):
    X, Y, _ = data
    shrunk, plain = (CWM(1, alpha=alpha).fit(X, Y) for alpha in ("auto", 0))
    assert np.abs(shrunk.coef_ - plain.coef_).max() > 1e-3
    assert_allclose(bootstrap(shrunk, X, Y, 2).estimates["coef_"], plain.coef_, atol=1e-6)
    assert_array_equal(bootstrap(plain, X, Y, 2).estimates["coef_"], plain.coef_)


@pytest.mark.parametrize(
    ("n", "p", "least", "most"), [(400, 20, 0.92, 0.98), (160, 30, 0.92, 0.98), (80, 60, 0.85, 1)]
)
@pytest.mark.parametrize(("shared", "own"), [(0, 0), (1, 0), (1, 0.2), (0, 1)])
def test_default_intervals_cover_the_slopes(n, p, least, most, shared, own):
    covered = []
    for seed in range(5):
        rng, labels = np.random.default_rng(seed), np.arange(n) % 2
        slopes = (shared * rng.normal(size=(3, p)) + own * rng.normal(size=(2, 3, p))) / p**0.5
        X = rng.normal(size=(n, p)) + 3 * labels[:, None]
        Y = 6 * labels[:, None] + np.matvec(slopes[labels], X) + rng.normal(size=(n, 3))
        model = MCWDFA(2, random_state=0).fit(X, Y, labels=labels)
        result = bootstrap(model, X, Y, 80, random_state=seed, labels=labels)
        covered.append((result.lower["coef_"] < slopes) & (slopes < result.upper["coef_"]))
    assert least < np.mean(covered) < most


def test_one_strong_slope_among_many_is_covered():
    covered, labels = [], np.arange(150) % 2
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(150, 30)) + 3 * labels[:, None]
        y = np.where(labels, 2, -2) * X[:, 0] + rng.normal(size=150)
        model = MCWDFA(2, random_state=0).fit(X, y, labels=labels)
        result = bootstrap(model, X, y, 60, random_state=seed, labels=labels)
        lower, upper = (ends["coef_"][:, 0, 0] for ends in (result.lower, result.upper))
        covered.append((lower < [-2, 2]) & (upper > [-2, 2]))
    assert np.mean(covered) > 0.85


def test_weights_are_frequencies(data):
    X, Y, _ = data
    weights = np.resize([0, 8], len(X))
    model = CWM(alpha=0).fit(X, Y, weights)
    errors = bootstrap(model, X, Y, random_state=0, sample_weight=weights).standard_errors
    assert_allclose(errors["means_"][0], X[1::2].std(axis=0) / weights.sum() ** 0.5, rtol=0.2)


def test_known_labels_keep_their_numbers(data):
    X, Y, truth = data
    labels = 1 - truth.labels_
    model = CWM(2, alpha=0).fit(X, Y, labels=labels)
    result = bootstrap(model, X, Y, 30, random_state=0, labels=labels)
    middle = (result.lower["means_"] + result.upper["means_"]) / 2
    assert_allclose(middle, [X[labels == g].mean(axis=0) for g in range(2)], atol=0.15)


def test_jobs_and_searches_change_nothing(data, capsys):
    X, Y, _ = data
    search = ModelSearch(CWFA(random_state=0), n_components=2, n_factors=2, models="UUUU").fit(X, Y)
    alone = bootstrap(search.best_estimator_, X, Y, 6, random_state=0, n_jobs=1)
    assert not capsys.readouterr().err
    with parallel_config("threading", n_jobs=3):
        assert_same(alone, bootstrap(search, X, Y, 6, random_state=0, verbose=True))
    assert "6/6" in capsys.readouterr().err


def test_failures_are_counted_or_refused():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(14, 7)), rng.normal(size=14)
    with pytest.warns(ConvergenceWarning, match=r"Of 40 resamples, \d+ collapsed"):
        result = bootstrap(CWM(alpha=0).fit(X, y), X, y, 40, random_state=0)
    assert 0 < result.n_failed < result.n_resamples == 40
    with pytest.raises(ValueError, match="Too few"):
        bootstrap(CWM(alpha=0).fit(X[:9], y[:9]), X[:9], y[:9], 20, random_state=0)


def test_bad_arguments(fitted, planted):
    X, Y, _ = planted
    for arguments, message in [
        ((fitted, X), "requires y"),
        ((fitted, X, Y, 1), "n_resamples"),
        ((fitted, X, Y, 10, 95), "level"),
        ((fitted, X[:, 1:], Y), "features"),
        ((fitted, np.where(X > 3, np.nan, X), Y), "NaN"),
        ((X, Y), "model must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            bootstrap(*arguments)
    with pytest.raises(NotFittedError):
        bootstrap(CWM(), X, Y)
    with pytest.warns(UserWarning, match="not the data"):
        bootstrap(fitted, X[:-5], Y[:-5], 2, random_state=0)


def test_switched_components_are_matched_unless_named():
    reference, X = np.array([0, 0, 1, 1, 2, 2]), np.empty((6, 1))
    found = np.array([1, 1, 2, 2, 0, 0])
    assert order_by_shared_rows(reference, found, Rows(X), 3).tolist() == [1, 2, 0]
    assert order_by_shared_rows(reference, found, Rows(X, labels=np.full(6, 1)), 3)[1] == 1


def test_rotations_are_undone(planted):
    factors = CWFA(2, 3, random_state=0).fit(*planted[:2])._factors
    reference, rotations = factors.record, special_ortho_group.rvs(3, 2, random_state=0)
    turned = replace(reference, loadings=rotations @ reference.loadings)
    assert_allclose(factors.part.alignment(reference, turned), rotations, atol=1e-12)


def test_reordered_and_flipped_blocks_are_undone(fitted):
    structure, reference = fitted._factors.part, fitted._factors.record
    other = replace(
        reference,
        partition=(reference.partition + 1) % 3,
        loadings=np.where(reference.partition == 0, -1, 1) * reference.loadings,
    )
    turn = structure.alignment(reference, other)
    assert_array_equal(structure.factors(other)[0] @ turn, structure.factors(reference)[0])
    # Shared loadings tie overlapping blocks together, so the flipped minority is outvoted.
    assert replace(structure, shared_loadings=True).alignment(reference, other).min() == 0
