import io
import json
import os
import pickle
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from mcwdfa import (
    CWFA,
    CWM,
    MCWDFA,
    DisjointFactorAnalysis,
    DisjointMixture,
    ModelSearch,
    bootstrap,
    load,
)
from mcwdfa.datasets import make_mcwdfa

VERSION_1, VERSION_2 = (Path(__file__).parents[1] / "data" / f"format-{k}" for k in (1, 2))
ESTIMATORS = [
    MCWDFA(2, 2),
    MCWDFA(2, 2, model="CCCCC", alpha=0),
    MCWDFA(np.int64(2), 2, correlated=np.True_, partition=np.array([-1] * 7 + [1]), alpha=2.5),
    MCWDFA(1, 6),
    CWFA(2, 2, model="UCUU"),
    CWM(2),
    DisjointMixture(2, 2, model="CUCU", correlated=True),
    CWM(2, alpha=np.float32(1)),
    DisjointFactorAnalysis(2, correlated=True, partition=[0, 1] + [-1] * 6),
]


@pytest.fixture(scope="module")
def frames():
    X, Y, _ = make_mcwdfa(150, 6, 2, 2, 2, separation=5, random_state=0)
    X = pd.DataFrame(X, columns=list("abcdeé"))
    return X.assign(constant=3.0, twin=-2 * X["a"]), pd.DataFrame(Y, columns=["u", "v"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def assert_same_attributes(loaded, saved):
    assert type(loaded) is type(saved)
    assert vars(loaded).keys() == vars(saved).keys()
    for name, value in vars(saved).items():
        other = getattr(loaded, name)
        if isinstance(value, BaseEstimator):
            assert_same_attributes(other, value)
        elif isinstance(value, np.ndarray):
            assert_array_equal(other, value, strict=True)
        elif not name.startswith("_"):
            assert_equal(other, value)


def answers(model, X, y):
    resampled = bootstrap(model, X, y, 2, random_state=0).upper
    if isinstance(model, DisjointFactorAnalysis):
        names = model.get_feature_names_out()
        return resampled, names, model.transform(X), model.score_samples(X), model.bic(X)
    if isinstance(model, DisjointMixture):
        return (
            resampled,
            model.predict_proba(X),
            model.icl(X),
            model.sample(5, 0),
            model.factor_scores(X),
        )
    return (
        resampled,
        model.predict(X, return_std=True),
        model.predict_interval(X),
        model.responsibilities(X, y),
        model.score_samples(X, y),
        [model.bic(X, y), model.icl(X, y), model.aic(X, y)],
        model.sample(5, 0),
        model.covariances_,
        None if isinstance(model, CWM) else model.factor_scores(X),
    )


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_a_loaded_model_is_the_saved_one(estimator, frames, path):
    model = clone(estimator).set_params(random_state=0).fit(*frames)
    model.save(path)
    loaded = load(path)
    assert_same_attributes(loaded, model)
    # The title shows the parameters, whose NumPy scalars come back as Python's.
    assert str(loaded.summary()).splitlines()[2:] == str(model.summary()).splitlines()[2:]
    assert_equal(answers(loaded, *frames), answers(model, *frames))
    content = path.read_bytes()
    loaded.save(str(path))
    assert path.read_bytes() == content
    assert os.listdir(path.parent) == ["model"]


@pytest.mark.filterwarnings("ignore::mcwdfa.GridEdgeWarning")
@pytest.mark.parametrize("estimator", [CWM(random_state=0), MCWDFA(random_state=0)])
def test_searches(estimator, frames, path):
    search = ModelSearch(
        estimator, n_components=range(1, 3), n_factors=np.array([2, 7]), models=("UUUUU", "CCCCC")
    ).fit(*frames)
    search.save(path)
    loaded = load(path)
    assert_same_attributes(loaded, search)
    assert str(loaded.summary()) == str(search.summary())
    assert loaded.n_components == range(1, 3)
    assert_array_equal(loaded.predict(frames[0]), search.predict(frames[0]))


def test_a_set_of_values_comes_back_as_a_list(frames, path):
    search = ModelSearch(CWM(random_state=0), n_components={3, 1, 2}).fit(*frames)
    search.save(path)
    assert load(path).n_components == [1, 2, 3]


def test_a_loaded_model_keeps_its_floor_for_dependent_predictors(path):
    X, Y, _ = make_mcwdfa(300, 9, 1, 1, 3, random_state=3)
    X = np.column_stack([X, X[:, 0] + X[:, 1]])
    model = MCWDFA(1, 4, correlated=True, random_state=0).fit(X, Y)
    model.save(path)
    loaded, saved = (bootstrap(each, X, Y, 10, random_state=0) for each in (load(path), model))
    assert_equal(vars(loaded), vars(saved))


@pytest.mark.parametrize(
    ("estimator", "changes"),
    [
        (DisjointFactorAnalysis(2, partition=[0, 0, 0, 1, 1, 1, -1, -1]), {"partition": None}),
        (MCWDFA(2, 2), {"n_components": 5, "n_factors": 1, "alpha": 0, "model": "nonsense"}),
        (
            ModelSearch(CWM(random_state=0), n_components=(1, 2, 3)),
            {"criterion": "aic", "estimator__alpha": 3, "n_components": 7},
        ),
    ],
)
def test_parameters_changed_after_a_fit_do_not_describe_it(estimator, changes, frames, path):
    model = clone(estimator).fit(*frames)
    model.save(path)
    summary, content = str(model.summary()), path.read_bytes()
    model.set_params(**changes).save(path)
    assert str(model.summary()) == summary
    assert path.read_bytes() == content


@pytest.mark.parametrize("seed", [np.random.default_rng(0), np.random.RandomState(0)])
def test_generators_and_plain_arrays(seed, planted, path):
    X, Y, _ = planted
    model = CWM(random_state=seed).fit(X, Y[:, 0])
    model.save(path)
    loaded = load(path)
    assert loaded.random_state is None
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize("name", ["mcwdfa", "cwfa", "cwm", "dfa", "search"])
def test_version_1_files_still_load(name):
    """These files are a promise: add others for a new version, but never write these again."""
    expected = json.loads((VERSION_1 / "expected.json").read_text())
    model, X = load(VERSION_1 / f"{name}.mcwdfa"), pd.DataFrame(expected["X"])
    for method, values in expected[name].items():
        assert_allclose(getattr(model, method)(X), values, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("name", ["mcwdfa", "cwfa", "cwm", "dfa", "search"])
def test_a_version_1_model_is_saved_again_whole(name, path):
    X = pd.DataFrame(json.loads((VERSION_1 / "expected.json").read_text())["X"])
    old = load(VERSION_1 / f"{name}.mcwdfa")
    old.save(path)
    assert_same_attributes(load(path), old)
    assert str(load(path).summary()) == str(old.summary())
    if name != "dfa":
        assert_array_equal(load(path).predict_interval(X), old.predict_interval(X))


def test_version_2_files_still_load():
    expected = json.loads((VERSION_2 / "expected.json").read_text())
    model = load(VERSION_2 / "mcwdfa.mcwdfa")
    assert np.ptp(model.response_alphas_, axis=1).all()
    for method, values in expected["mcwdfa"].items():
        assert_allclose(getattr(model, method)(expected["X"]), values, rtol=1e-8, atol=1e-10)


def test_a_failed_save_leaves_the_old_file(fitted, path, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        fitted.save(path)
    assert path.read_text() == "old"
    assert os.listdir(path.parent) == ["model"]


def test_permissions_are_those_of_any_new_file(fitted, path):
    fitted.save(path)
    path.with_name("other").touch()
    assert path.stat().st_mode == path.with_name("other").stat().st_mode


def test_what_cannot_be_saved(fitted, path):
    with pytest.raises(NotFittedError):
        CWM().save(path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        fitted.save(path / "model")
    with pytest.raises(FileExistsError, match="not a regular file"):
        fitted.save(path.parent)
    with pytest.raises(FileNotFoundError):
        load(path)


def rewrite(path, header=(), arrays=()):
    """Write a stored file again with some parts replaced; an array of None is left out."""
    with zipfile.ZipFile(VERSION_2 / "mcwdfa.mcwdfa") as original:
        members = {name: original.read(name) for name in original.namelist()}
    members["header.json"] = json.dumps(json.loads(members["header.json"]) | dict(header))
    for name, values in dict(arrays).items():
        del members[f"{name}.npy"]
        if values is not None:
            np.save(buffer := io.BytesIO(), values)
            members[f"{name}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(path, "w") as copy:
        for name, content in members.items():
            copy.writestr(name, content)


def assert_refused(path, message):
    with pytest.raises(ValueError, match=message) as caught:
        load(path)
    assert str(path) in str(caught.value)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"version": 3}, "newer.*Upgrade"),
        ({"format": "other"}, "not an mcwdfa"),
        ({"estimator": {"class": "Ridge", "parameters": {}}}, "unknown estimator"),
        ({"estimator": {"class": "MCWDFA", "parameters": {"colour": 1}}}, "colour"),
        ({"fit": 3}, "'fit'.*wrong type"),
        ({"features": ["a"]}, "features"),
        ({"y_is_1d": True}, "y_is_1d"),
    ],
)
def test_bad_headers(header, message, path):
    rewrite(path, header)
    assert_refused(path, message)


def test_every_array_is_checked(path):
    with np.load(VERSION_2 / "mcwdfa.mcwdfa") as stored:
        arrays = {name: stored[name] for name in stored if name != "header.json"}
    for name, values in arrays.items():
        impossible = np.full_like(values, np.nan if values.dtype == float else 99)
        for bad in (None, values[None], values.astype(str), impossible):
            rewrite(path, arrays={name: bad})
            assert_refused(path, name)
        if values.ndim and name not in ("fit/history", "fit/labels"):
            rewrite(path, arrays={name: values[..., :-1]})
            assert_refused(path, "array")
    rewrite(path, arrays={"mixture/means": np.array([{}])})
    assert_refused(path, "Object arrays")


def test_an_array_that_claims_petabytes_is_refused(path):
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
    rewrite(path, arrays={"fit/history": None})
    with zipfile.ZipFile(path, "a") as members, members.open("fit/history.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, claim)
    assert_refused(path, "'fit/history' is shorter than its shape")


def test_a_lack_of_memory_is_not_blamed_on_the_file(monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    monkeypatch.setattr(np.lib.format, "read_array", fail)
    with pytest.raises(MemoryError):
        load(VERSION_1 / "cwm.mcwdfa")


def test_foreign_and_truncated_files(fitted, path):
    np.savez(buffer := io.BytesIO(), X=np.zeros(3))
    for content in (b"", b"x,y\n1,2\n", pickle.dumps(fitted), buffer.getvalue()):
        path.write_bytes(content)
        assert_refused(path, "not an mcwdfa model file")
    whole = (VERSION_1 / "mcwdfa.mcwdfa").read_bytes()
    for size in (2, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        assert_refused(path, "truncated")


def test_a_damaged_byte_is_refused_or_harmless(path):
    whole, original = (VERSION_1 / "cwm.mcwdfa").read_bytes(), load(VERSION_1 / "cwm.mcwdfa")
    for place in range(0, len(whole), 61):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x81]) + whole[place + 1 :])
        with suppress(ValueError):
            assert_same_attributes(load(path), original)
