import copy
import io
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, DisjointMixture, ModelSearch

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("Agg")
plt = pytest.importorskip("matplotlib.pyplot")
plot = pytest.importorskip("mcwdfa.plot")

OF_MODELS = ["correlations", "loadings", "regrouping", "factor_effects", "convergence"]
SCATTERS = ["clusters", "predictions"]
OF_ROWS = [*SCATTERS, "heatmap"]
MARKUP = r"<b>$x_1$</b> $\nosuchcommand$"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def fit_quietly(model, *data, **options):
    with warnings.catch_warnings(action="ignore"):
        return model.fit(*data, **options)


def draw(name, model, X, Y):
    return getattr(plot, name)(*((model, X, Y) if name in OF_ROWS else (model,)))


def texts(artists):
    return [artist.get_text() for artist in artists]


def listed(ax):
    return [int(name[1:]) for name in texts(ax.get_yticklabels())]


def points_by_row(ax, labels):
    points = np.empty((len(labels), 2))
    for g, collection in zip(np.unique(labels), ax.collections, strict=True):
        points[labels == g] = collection.get_offsets()
    return points


@pytest.fixture(scope="module")
def search(planted):
    search = ModelSearch(
        MCWDFA(alpha=0, n_init=1, random_state=0),
        n_components=(3, 1, 2),
        n_factors=(2, 3, 99),
        models=("UUUUU", "CCCCC"),
        correlated=False,
        criterion="icl",
    )
    return fit_quietly(search, *planted[:2])


@pytest.fixture(scope="module")
def awkward(planted):
    X, Y, _ = planted
    X = pd.DataFrame(X[:, :6], columns=[MARKUP, *"bcdef"])
    X.insert(1, "constant", 4.0)
    X["repeat"] = X["b"]
    Y = pd.DataFrame(Y[:, :2], columns=[MARKUP, "_z"])
    return fit_quietly(MCWDFA(2, 2, n_init=1, random_state=0), X, Y), X, Y


def test_criterion_draws_the_best_cell_of_each_size(search):
    ax = plot.criterion(search)
    table = pd.DataFrame(search.results_).groupby(["n_factors", "n_components"])["icl"].min()
    assert texts(ax.get_legend().get_texts()) == ["Q = 2", "Q = 3", "Best"]
    for Q, line in zip((2, 3), ax.lines, strict=False):
        assert_array_equal(line.get_xydata(), np.column_stack([[1, 2, 3], table[Q]]))
    assert_array_equal(ax.lines[-1].get_xydata(), [[3, table.min()]])
    assert ax.get_ylabel().startswith("ICL")


def test_criterion_leaves_a_gap_for_collapsed_cells(search):
    search = copy.deepcopy(search)
    results = search.results_
    results["status"] = np.where(results["n_components"] == 2, "collapsed", results["status"])
    assert_array_equal(np.isnan(plot.criterion(search).lines[0].get_ydata()), [False, True, False])


def test_criterion_without_factors(planted):
    search = ModelSearch(CWM(n_init=1, random_state=0), n_components=(1, 2))
    line, _ = plot.criterion(fit_quietly(search, *planted[:2])).lines
    assert_array_equal(line.get_ydata(), search.results_["bic"])


def test_correlations_are_the_observed_ones_in_block_order(fitted, planted):
    X, Y, _ = planted
    weights = fitted.responsibilities(X, Y)
    for g, ax in enumerate(plot.correlations(fitted).axes[:3]):
        order = listed(ax)
        covariance = np.cov(X[:, order].T, aweights=weights[:, g])
        deviations = np.sqrt(covariance.diagonal())
        expected = covariance / np.outer(deviations, deviations)
        assert_allclose(ax.images[0].get_array(), expected, atol=1e-3)
        assert_array_equal(fitted.partition_[g, order], np.sort(fitted.partition_[g]))
        sizes = np.bincount(fitted.partition_[g])
        assert_array_equal([patch.get_width() for patch in ax.patches], sizes)
        assert_array_equal([patch.get_x() + 0.5 for patch in ax.patches], sizes.cumsum() - sizes)


def test_a_predictor_that_is_constant_in_a_cluster_has_no_correlations(planted):
    X, Y, _ = planted
    X, labels = X.copy(), np.arange(len(X)) % 2
    X[labels == 0, 4] = 1
    ax = plot.correlations(fit_quietly(MCWDFA(2, 2, n_init=1), X, Y, labels=labels)).axes[0]
    assert_array_equal(ax.images[0].get_array().mask.all(axis=1), np.equal(listed(ax), 4))


def boxes(ax):
    """Return each drawn rectangle's first corner, its opposite corner and its colour."""
    return [
        (path.vertices[0], path.vertices[2], tuple(colour))
        for drawn in ax.collections
        for path, colour in zip(drawn.get_paths(), drawn.get_facecolors(), strict=True)
    ]


@pytest.mark.parametrize(
    "model", [MCWDFA(2, 3, correlated=True, n_init=1), CWFA(2, 2, n_init=1)], ids=["bars", "map"]
)
def test_loadings_are_standardised(model, planted):
    fit_quietly(model.set_params(random_state=0), *planted[:2])
    expected = model.loadings_[1] / np.sqrt(model.covariances_[1].diagonal())[:, None]
    ax = plot.loadings(model).axes[1]
    if isinstance(model, CWFA):
        assert_allclose(ax.images[0].get_array(), expected)
    else:
        assert_allclose([end[0] for _, end, _ in boxes(ax)], expected.sum(axis=1)[listed(ax)])


def test_regrouping_shows_every_predictors_factor(fitted):
    ax = plot.regrouping(fitted)
    shown = np.full_like(fitted.partition_, -1)
    for (first, last, _), text in zip(boxes(ax), ax.texts, strict=True):
        predictors = listed(ax)[round(first[1] + 0.5) : round(last[1] + 0.5)]
        shown[text.get_position()[0], predictors] = int(text.get_text())
    assert_array_equal(shown, fitted.partition_)


def test_regrouping_sees_through_the_numbers_of_an_old_file(fitted):
    model = copy.deepcopy(fitted)
    blocks = model._factors.record
    model.partition_ = blocks.partition = (fitted.partition_[0] + np.arange(3)[:, None]) % 3
    ax = plot.regrouping(model)
    assert len({(corner[1], colour) for corner, _, colour in boxes(ax)}) == 3
    assert "\n0 of 15" in ax.get_title()
    model.partition_[2, 0] = (model.partition_[2, 0] + 1) % 3
    assert "\n1 of 15" in plot.regrouping(model).get_title()


def test_factor_effects_share_one_scale(fitted, planted):
    expected = fitted.coef_ @ fitted.loadings_ / planted[1].std(axis=0)[:, None]
    for g, ax in enumerate(plot.factor_effects(fitted).axes[:3]):
        assert_allclose(ax.images[0].get_array(), expected[g].T)
        assert_allclose(ax.images[0].get_clim(), np.abs(expected).max() * np.array([-1, 1]))
        written = [float(text.replace("−", "-")) for text in texts(ax.texts)]
        assert_allclose(written, expected[g].T.ravel(), atol=0.0051)


@pytest.mark.parametrize("with_y", [False, True])
def test_clusters_are_drawn_on_fishers_discriminants(fitted, planted, with_y):
    X, Y, _ = planted
    y = Y if with_y else None
    points = points_by_row(plot.clusters(fitted, X, y), fitted.predict_cluster(X, y))
    data = np.hstack([X, Y]) if with_y else X
    expected = LinearDiscriminantAnalysis().fit_transform(data, fitted.labels_)
    for k in range(2):
        assert abs(np.corrcoef(points[:, k], expected[:, k])[0, 1]) > 0.99


def test_one_cluster_is_drawn_on_principal_components(planted):
    X, Y, _ = planted
    points = plot.clusters(CWM().fit(X, Y), X).collections[0].get_offsets()
    expected = PCA(2, svd_solver="full").fit_transform(X / X.std(axis=0))
    assert_allclose(np.abs(points), np.abs(expected), atol=1e-8)


def test_two_clusters_get_an_uncorrelated_second_axis(awkward):
    ax = plot.clusters(*awkward)
    points = np.vstack([collection.get_offsets() for collection in ax.collections])
    assert abs(np.corrcoef(points.T)[0, 1]) < 1e-3


def test_twenty_clusters_look_different(planted):
    X, Y, _ = planted
    labels = np.arange(len(X)) % 20
    X = X[:, :3] + 100 * labels[:, None]
    ax = plot.clusters(fit_quietly(CWM(20, alpha=0, n_init=1), X, Y, labels=labels), X)
    looks = {
        (points.get_facecolor().tobytes(), points.get_paths()[0].vertices.tobytes())
        for points in ax.collections
    }
    assert len(looks) == 20


@pytest.mark.parametrize("name", SCATTERS)
def test_many_rows_are_sampled_and_rasterised(fitted, name):
    X, Y, _ = fitted.sample(6000, random_state=0)
    for options, expected in [({}, 5000), ({"max_points": None}, 6000), ({"max_points": 1}, 1)]:
        ax = getattr(plot, name)(fitted, X, Y, **options).figure.axes[0]
        assert sum(len(points.get_offsets()) for points in ax.collections) == expected
        assert ax.collections[0].get_rasterized() == (expected > 1)
        assert f"{np.sum(fitted.predict_cluster(X, Y) == 0):,}" in ax.collections[0].get_label()


def test_predictions(fitted, planted):
    X, Y, _ = planted
    predicted, axes = fitted.predict(X), plot.predictions(fitted, X, Y).axes
    assert [ax.get_title() for ax in axes] == ["y0", "y1", "y2"]
    for m, ax in enumerate(axes):
        assert_allclose(points_by_row(ax, fitted.labels_).T, [Y[:, m], predicted[:, m]])
        assert texts(ax.texts) == [f"R² = {r2_score(Y[:, m], predicted[:, m]):.2f}"]
        assert ax.get_xlim() == ax.get_ylim()


def test_convergence(fitted, planted):
    ax = plot.convergence(fitted)
    assert_array_equal(ax.lines[0].get_ydata(), fitted.history_)
    assert ax.get_title().startswith("Converged")
    assert ax.get_ylabel() == "Log-likelihood"
    stopped = fit_quietly(MCWDFA(2, 2, alpha=1, n_init=1, max_iter=2, tol=0), *planted[:2])
    ax = plot.convergence(stopped)
    assert ax.get_title().startswith("Not converged after 2 ")
    assert ax.get_ylabel() == "Penalised log-likelihood"


@pytest.mark.parametrize("name", ["correlations", "loadings", "regrouping"])
def test_constant_columns_are_left_out_and_repeats_kept(awkward, name):
    ax = draw(name, *awkward).figure.axes[0]
    names = texts(ax.get_yticklabels())
    assert sorted(names) == sorted(awkward[1].columns.drop("constant"))
    if name == "correlations":
        assert_allclose(ax.images[0].get_array()[names.index("b"), names.index("repeat")], 1)


@pytest.mark.parametrize("name", [*OF_MODELS[:4], "predictions"])
def test_names_appear_as_typed(awkward, name):
    figure, file = draw(name, *awkward).figure, io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    assert MARKUP.replace("<", "&lt;").replace(">", "&gt;") in file.getvalue()


@pytest.mark.parametrize("name", OF_MODELS + OF_ROWS)
def test_the_smallest_model_fits_in_its_figure(planted, name):
    X, y = planted[0][:, :1], planted[1][:, 0]
    before = dict(matplotlib.rcParams)
    figure = draw(name, MCWDFA().fit(X, y), X, y).figure
    figure.draw_without_rendering()
    assert all(map(figure.bbox_inches.padded(0.02).contains, *figure.get_tightbbox().corners().T))
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("name", OF_MODELS + OF_ROWS)
def test_a_search_stands_for_its_winner(search, planted, name):
    ours, theirs = (draw(name, model, *planted[:2]) for model in (search, search.best_estimator_))
    assert texts(ours.findobj(plt.Text)) == texts(theirs.findobj(plt.Text))


def test_disjoint_factor_analysis(planted):
    X = planted[0]
    model = fit_quietly(DisjointFactorAnalysis(3, random_state=0), X)
    ax = plot.correlations(model).axes[0]
    assert_allclose(ax.images[0].get_array(), np.corrcoef(X[:, listed(ax)].T))
    assert len(boxes(plot.loadings(model).axes[0])) == 15
    assert_allclose(plot.convergence(model).lines[0].get_ydata()[-1], model.log_likelihood_)


def test_names_give_way_where_there_is_no_room(fitted):
    _, ax = plt.subplots(figsize=(3, 0.8))
    plot.loadings(fitted, component=0, ax=ax)
    assert (ax.get_yticklabels(), ax.get_ylabel()) == ([], "15 predictors")


def test_given_axes_are_used(search, awkward):
    model, X, Y = awkward
    figure = plt.figure()
    axes = iter(figure.subfigures(1, 2)[0].subplots(8))
    for function, arguments in [
        (plot.criterion, [search]),
        (plot.regrouping, [model]),
        (plot.convergence, [model]),
        (plot.clusters, [model, X]),
    ]:
        assert function(*arguments, ax=(ax := next(axes))) is ax
        assert ax.has_data()
    for function in (plot.correlations, plot.loadings, plot.factor_effects):
        assert function(model, component=1, ax=(ax := next(axes))) is figure
        assert ax.get_title().startswith("Cluster 1")
    assert plot.predictions(model, X, Y, response="_z", ax=(ax := next(axes))) is figure
    assert ax.get_title() == "_z"
    assert plt.get_fignums() == [figure.number]


@pytest.mark.parametrize("name", plot.__all__)
def test_unfitted_and_foreign_models(planted, name):
    with pytest.raises(NotFittedError):
        draw(name, ModelSearch(MCWDFA()) if name == "criterion" else MCWDFA(), *planted[:2])
    with pytest.raises(ValueError, match="not PCA"):
        draw(name, PCA(), *planted[:2])


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (CWM(), ["correlations", "loadings", "regrouping", "factor_effects"]),
        (CWFA(), ["correlations", "regrouping"]),
        (DisjointFactorAnalysis(), ["regrouping", "factor_effects", *SCATTERS]),
    ],
)
def test_models_that_lack_what_a_plot_needs(planted, model, names):
    fit_quietly(model, *planted[:2])
    for name in names:
        with pytest.raises(ValueError, match=f"{name} needs .* {type(model).__name__} lacks"):
            draw(name, model, *planted[:2])


def test_bad_arguments_leave_no_figure(fitted, planted):
    X, Y, _ = planted
    for call, message in [
        (lambda: plot.loadings(fitted, component=3), "component must be .* from 0 to 2"),
        (lambda: plot.predictions(fitted, X, Y, response=-1), "response must be .* from 0 to 2"),
        (lambda: plot.predictions(fitted, X, Y, response="z"), "response must be one of"),
        (lambda: plot.predictions(fitted, X, Y[:, 0]), "y has 1 columns"),
        (lambda: plot.predictions(fitted, X, None), "requires y"),
        (lambda: plot.clusters(fitted, X, max_points=0), "max_points must be"),
        (lambda: plot.clusters(fitted, X * np.nan), "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not plt.get_fignums()
    with pytest.raises(ValueError, match="pass component="):
        plot.correlations(fitted, ax=plt.gca())


@pytest.mark.parametrize("component", [0, 2])
def test_the_heatmap_sorts_rows_by_cluster_and_columns_by_block(planted, component):
    X = planted[0]
    model = DisjointMixture(3, 3, random_state=0).fit(X)
    ax = plot.heatmap(model, X, component=component)
    columns = [int(name[1:]) for name in texts(ax.get_xticklabels())]
    assert_array_equal(model.partition_[component, columns], np.repeat(range(3), 5))
    standardised, image = (
        ((X - X.mean(axis=0)) / X.std(axis=0))[:, columns],
        ax.images[0].get_array(),
    )
    rows = np.abs(image[:, None, 0] - standardised[:, 0]).argmin(axis=1)
    assert_allclose(image, standardised[rows], atol=1e-12)
    assert sorted(rows) == list(range(600))
    assert_array_equal(model.labels_[rows], np.sort(model.labels_))
    assert texts(ax.get_yticklabels()) == ["Cluster 0", "Cluster 1", "Cluster 2"]


def test_the_heatmap_of_awkward_columns_many_rows_and_one_population(awkward):
    model, X, Y = awkward
    ax = plot.heatmap(model, X, Y, max_rows=50)
    assert ax.images[0].get_array().shape == (50, X.shape[1] - 1)
    assert ax.get_ylabel() == f"50 of {len(X)} rows"
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.StringIO(), format="svg")
    assert MARKUP.replace("<", "&lt;").replace(">", "&gt;") in file.getvalue()
    assert not len(plot.heatmap(fit_quietly(DisjointFactorAnalysis(2), X), X).get_yticks())
    with pytest.raises(ValueError, match="partition of the predictors, which CWM lacks"):
        plot.heatmap(CWM().fit(X, Y), X)


def test_plots_of_estimators_without_responses(planted):
    X = planted[0]
    model = DisjointMixture(3, 3, random_state=0).fit(X)
    for name in ("correlations", "loadings", "regrouping", "convergence"):
        assert draw(name, model, X, None).figure.axes[0].has_data()
    assert sum(len(c.get_offsets()) for c in plot.clusters(model, X).collections) == len(X)
    with pytest.raises(ValueError, match="responses, which DisjointMixture lacks"):
        plot.factor_effects(model)
    search = fit_quietly(ModelSearch(DisjointFactorAnalysis(random_state=0), correlated=False), X)
    assert_array_equal(
        plot.criterion(search).lines[0].get_xydata().T, [range(1, 6), search.results_["bic"]]
    )
