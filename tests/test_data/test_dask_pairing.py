"""Dask inputs are paired row for row, as in pandas, or are refused."""

import itertools

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

from mcwdfa import CWM, DisjointFactorAnalysis, ModelSearch

N_ROWS, COLUMNS = 600, list("abcdef")
REFUSAL = r"Dask may order the rows of .* frame\.persist\(\)"
KEYS = pd.DataFrame({"key": range(40), "extra": 1.0})
IDS = pd.DataFrame({"id": range(N_ROWS), "extra": 1.0})
STEPS = {
    "merge": lambda frame: frame.merge(dd.from_pandas(KEYS, 3), on="key"),
    "broadcast": lambda frame: frame.merge(dd.from_pandas(KEYS, 2), on="key", broadcast=True),
    "outer merge": lambda frame: frame.merge(dd.from_pandas(IDS, 2), on="id", how="outer"),
    "index with ties": lambda frame: frame.set_index("key"),
    "sort with ties": lambda frame: frame.sort_values("key"),
    "shuffle": lambda frame: frame.shuffle("key", ignore_index=True),
    "drop_duplicates": lambda frame: frame.drop_duplicates("id", split_out=3),
    "groupby": lambda frame: frame.groupby("id").mean(split_out=3),
}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=N_ROWS)
    X = rng.normal(size=(N_ROWS, len(COLUMNS))) + 8 * group[:, None]
    return pd.DataFrame(X, columns=COLUMNS).assign(
        y=X.sum(axis=1) + rng.normal(size=N_ROWS),
        weight=rng.integers(1, 4, N_ROWS),
        known=np.where(rng.random(N_ROWS) < 0.1, group, -1),
        group=group,
        key=rng.integers(40, size=N_ROWS),
        id=rng.permutation(N_ROWS),
    )


@pytest.fixture(scope="module")
def parquet(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    dd.from_pandas(table, 4).to_parquet(folder)
    return dd.read_parquet(folder)


@pytest.fixture(scope="module")
def model(table):
    return CWM(alpha=0).fit(table[COLUMNS], table.y)


def assert_least_squares(X, y, table):
    slopes = np.linalg.lstsq(table[COLUMNS].assign(one=1), table.y)[0][:-1]
    assert_allclose(CWM(alpha=0).fit(X, y).coef_[0, 0], slopes, atol=1e-8)


def assert_everything_is_paired(frame, table):
    def arguments(rows):
        return rows[COLUMNS].astype("float32"), np.arcsinh(rows.y), rows.weight, rows.known

    expected = CWM(2, alpha=0).fit(*arguments(table), table.group)
    X, y, *others = arguments(frame)
    found = CWM(2, alpha=0).fit(X, y.repartition(npartitions=2), *others, frame.group)
    assert_allclose(found.coef_, expected.coef_, atol=1e-8)
    assert_allclose(found.bic(X, y, *others), expected.bic(*arguments(table)))
    labels = found.labels_.compute()
    assert_array_equal(np.bincount(labels), np.bincount(table.group))
    assert_array_equal(found.labels_.compute(), labels)


@pytest.mark.parametrize("step", STEPS)
def test_selections_from_one_shuffled_frame(table, parquet, step):
    frame = STEPS[step](parquet)
    assert_least_squares(frame[COLUMNS], frame.y, table)


@pytest.mark.parametrize("method", ["disk", "tasks"])
def test_weights_labels_and_starts_follow_their_rows(table, parquet, method):
    with dask.config.set({"dataframe.shuffle.method": method}):
        assert_everything_is_paired(STEPS["merge"](parquet), table)


def test_shuffles_on_a_cluster(table, parquet, model):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, processes=False, protocol="tcp://", **options) as cluster,
        Client(cluster),
    ):
        frame = STEPS["merge"](parquet)
        assert_everything_is_paired(frame, table)
        frame = STEPS["index with ties"](parquet)
        with pytest.raises(ValueError, match=REFUSAL):
            model.predict(frame[COLUMNS])
        frame = frame.persist()
        assert_least_squares(frame[COLUMNS].values, frame.y.compute().to_numpy(), table)


def test_scores_and_searches_of_a_filtered_merge(table, parquet, model):
    frame, table = STEPS["merge"](parquet), table[table.a > 0]
    X, y = frame[frame.a > 0][COLUMNS], frame.y[frame.a > 0]
    assert_allclose(model.score(X, y), r2_score(table.y, model.predict(table[COLUMNS])))
    search = ModelSearch(CWM(alpha=0), n_components=1).fit(X, y)
    assert_allclose(search.best_estimator_.coef_, CWM(alpha=0).fit(table[COLUMNS], table.y).coef_)
    factors = DisjointFactorAnalysis(n_init=1).fit(table[COLUMNS])
    assert_allclose(factors.score(X), factors.score(table[COLUMNS]))


@pytest.mark.parametrize(
    ("step", "method"),
    [("merge", "disk"), ("index with ties", "tasks"), ("outer merge", "tasks")],
)
def test_an_open_order_is_refused_until_the_frame_is_persisted(table, parquet, model, step, method):
    with dask.config.set({"dataframe.shuffle.method": method}):
        frame = STEPS[step](parquet)
        X, y = frame[COLUMNS], frame.y
        for call, *arguments in [
            (CWM().fit, X.values.compute_chunk_sizes(), y.values),
            (CWM().fit, X, y.compute()),
            (CWM().fit, X.compute(), y),
            (CWM().fit, X, y, np.ones(N_ROWS)),
            (CWM().fit, X, y, None, None, np.zeros(N_ROWS)),
            (model.score, X, parquet.y),
            (model.predict, X),
            (model.predict_cluster, X, y),
        ]:
            with pytest.raises(ValueError, match=REFUSAL):
                call(*arguments)
        frame = frame.persist()
    assert_least_squares(frame[COLUMNS].values, frame.y.compute(), table)
    assert_allclose(
        r2_score(frame.y.compute(), model.predict(frame[COLUMNS]).compute()),
        model.score(table[COLUMNS], table.y),
    )


def test_a_sort_without_ties_settles_the_order(table, parquet, model):
    for frame, rows in [
        (parquet.set_index("id"), table.sort_values("id")),
        (parquet.sort_values("id", ascending=False), table.sort_values("id", ascending=False)),
    ]:
        assert_least_squares(frame[COLUMNS].values, frame.y.values, table)
        assert_allclose(model.predict(frame[COLUMNS]).compute(), model.predict(rows[COLUMNS]))


def test_an_orderly_shuffle_of_fixed_partitions_repeats_itself(table):
    frame = dd.from_pandas(table, 3).shuffle("key", shuffle_method="tasks")
    assert_least_squares(frame[COLUMNS].values, frame.y.compute(), table)


def test_a_sort_does_not_settle_which_duplicates_are_dropped(table):
    frame = (
        dd.from_pandas(table, 3)
        .shuffle("key")
        .map_partitions(lambda rows: rows.drop_duplicates("key"))
    )
    frame = frame.sort_values("id")
    with pytest.raises(ValueError, match=REFUSAL):
        CWM().fit(frame[COLUMNS].values, frame.y.values)


def test_slices_of_one_shuffled_array(table, parquet):
    values = parquet.shuffle("key")[[*COLUMNS, "y"]].to_dask_array(lengths=True)
    assert_least_squares(values[:, :-1], values[:, -1], table)


def test_a_source_that_never_repeats_its_order(table):
    seeds = itertools.count()

    def read(first):
        return table[first::2].sample(frac=1, random_state=next(seeds), ignore_index=True)

    frame = dd.from_map(read, [0, 1], meta=table[:0])
    expected = CWM(2).fit(table[COLUMNS], table.y, table.weight, start=table.group)
    found = CWM(2).fit(frame[COLUMNS], frame.y, frame.weight, start=frame.group)
    assert_allclose(found.coef_, expected.coef_, atol=1e-8)
    with pytest.raises(ValueError, match=REFUSAL):
        CWM().fit(frame[COLUMNS], frame.y.compute())


def test_indexes_must_agree_unless_they_only_count_rows(table):
    X, backwards = dd.from_pandas(table[COLUMNS], 3), table.y[::-1]
    for arguments in [
        (X, dd.from_pandas(backwards, 2, sort=False)),
        (X, backwards),
        (table[COLUMNS], dd.from_pandas(backwards, 2, sort=False)),
        (X, table.y, dd.from_pandas(table.weight.rename(lambda label: label + 1), 3)),
    ]:
        with pytest.raises(ValueError, match="different indexes"):
            CWM().fit(*arguments)
    assert_least_squares(X.reset_index(drop=True), table.y, table)
    assert_least_squares(X, dd.from_pandas(table.y.rename(float), 2), table)


def test_files_are_streamed_with_only_their_selected_columns(table):
    reads = []

    def read(first, columns=None):
        reads.append(columns)
        return table[first : first + N_ROWS // 2][columns or table.columns]

    frame = dd.from_map(read, [0, N_ROWS // 2], meta=table[:0])
    model = CWM().fit(frame[COLUMNS], frame.y)
    assert {name for columns in reads for name in columns} == {*COLUMNS, "y"}
    reads.clear()
    model.labels_.compute()
    assert reads
