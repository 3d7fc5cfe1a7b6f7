"""Every public call, and scikit-learn's nearest.

An entry takes a `Case`, prepares what it needs, and returns the call to time, without arguments.
Its name is the public name, and after a comma what is special about it.
"""

import contextlib
import io
import pickle
import warnings
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np

import mcwdfa
from mcwdfa.datasets import make_mcwdfa

from .case import Case
from .workloads import LAYOUTS

plt.switch_backend("agg")
# These advise on the choice of model, which is not what is measured.
warnings.simplefilter("ignore", mcwdfa.CorrelatedFactorsWarning)
warnings.simplefilter("ignore", mcwdfa.GridEdgeWarning)

FILE = Path("model")  # asv and the survey both run in a temporary folder


class Call(NamedTuple):
    prepare: Callable
    peer: str | None = None  # a key of PEERS
    costly: bool = False  # needs further fits or a drawing, so left out on large data


def fit(owner):
    return lambda case: case.fitting(owner)


def variant(weighted=False, **parameters):
    def prepare(case):
        weights = np.resize([1.0, 2.0], len(case.X)) if weighted else None
        return partial(case.data.ours(**parameters).fit, case.X, case.Y, weights)

    return prepare


def on_all(owner, method):
    """A method of the columns that the estimator was fitted to."""
    return lambda case: partial(getattr(case[owner], method), *case.inputs(owner))


def on_x(owner, method, **options):
    return lambda case: partial(getattr(case[owner], method), case.X, **options)


def on_one_row(owner, method, layout):
    def prepare(case):
        if layout != "row-major":  # names must have been there in the fit
            case = Case(case.data, layout)
        row = LAYOUTS[layout](np.asarray(case.inputs(owner)[0])[:1])
        return partial(getattr(case[owner], method), row)

    return prepare


def sample(owner, **options):
    return lambda case: partial(case[owner].sample, len(case.X), **options)


def summary(owner, show):
    return lambda case: partial(lambda model: show(model.summary()), case[owner])


def save(owner):
    return lambda case: partial(case[owner].save, FILE)


def load(case):
    case["MCWDFA"].save(FILE)
    return partial(mcwdfa.load, FILE)


def pickling(case):
    return partial(lambda peer: FILE.write_bytes(pickle.dumps(peer)), case["GaussianMixture"])


def unpickling(case):
    pickling(case)()
    return lambda: pickle.loads(FILE.read_bytes())


def transform_to_frame(owner):
    def prepare(case):
        model = deepcopy(case[owner]).set_output(transform="pandas")
        return partial(model.transform, case.X)

    return prepare


def bootstrap(case):
    return partial(mcwdfa.bootstrap, case["MCWDFA"], case.X, case.Y, 50, random_state=0)


def plot(name, owner="MCWDFA", with_rows=False):
    def draw(*arguments):
        getattr(mcwdfa.plot, name)(*arguments).figure.canvas.draw()  # much is left until then
        plt.close("all")

    return lambda case: partial(draw, case[owner], *(case.inputs(owner) if with_rows else ()))


def make_data(case):
    data = case.data
    return partial(make_mcwdfa, *data.X.shape, data.Y.shape[1], data.G, data.Q, random_state=0)


def show_config():
    with contextlib.redirect_stdout(io.StringIO()):
        mcwdfa.show_config()


GM, FA, DFA = "GaussianMixture", "FactorAnalysis", "DisjointFactorAnalysis"
ROWS = {"one row": "row-major", "one row of a frame": "pandas"}

PEERS = {
    f"{GM}.fit": fit(GM),
    **{
        f"{GM}.{method}": on_all(GM, method)
        for method in ("predict", "predict_proba", "score", "score_samples", "bic", "aic")
    },
    **{f"{GM}.predict_proba, {row}": on_one_row(GM, "predict_proba", ROWS[row]) for row in ROWS},
    f"{GM}.sample": sample(GM),
    f"{GM}, pickled": pickling,
    f"{GM}, unpickled": unpickling,
    f"{FA}.fit": fit(FA),
    f"{FA}.fit_transform": lambda case: partial(case.data.estimator(FA).fit_transform, case.X),
    **{f"{FA}.{method}": on_x(FA, method) for method in ("transform", "score", "score_samples")},
    f"{FA}.transform, to a frame": transform_to_frame(FA),
    f"{FA}.get_feature_names_out": lambda case: case[FA].get_feature_names_out,
}


def of_any_estimator(owner):
    return {
        "summary, text": Call(summary(owner, str)),
        "summary, HTML": Call(summary(owner, mcwdfa.Summary._repr_html_)),
        "save": Call(save(owner), f"{GM}, pickled"),
    }


def of_regressor(owner):
    # The peer predicts no response. Its nearest call finds the weights that a prediction needs.
    weights = f"{GM}.predict_proba"
    return {
        "predict": Call(on_x(owner, "predict"), weights),
        "predict, return_std": Call(on_x(owner, "predict", return_std=True), weights),
        "predict_interval": Call(on_x(owner, "predict_interval"), weights),
        "score": Call(on_all(owner, "score"), f"{GM}.score"),
        **of_any_estimator(owner),
    }


def of_mixture(owner):
    peers = {
        "responsibilities": "predict_proba",
        "predict_cluster": "predict",
        "score_samples": "score_samples",
        "bic": "bic",
        "icl": "bic",
        "aic": "aic",
    }
    return {
        "fit": Call(fit(owner), f"{GM}.fit"),
        **{name: Call(on_all(owner, name), f"{GM}.{peer}") for name, peer in peers.items()},
        "sample": Call(sample(owner, random_state=0), f"{GM}.sample"),
        **of_regressor(owner),
    }


def of_factor_mixture(owner):
    return {
        **of_mixture(owner),
        "factor_scores": Call(on_x(owner, "factor_scores"), f"{FA}.transform"),
        "covariances_": Call(lambda case: partial(getattr, case[owner], "covariances_")),
    }


def of_mcwdfa():
    variants = {
        "shared": variant(model="CCCCU"),
        "isotropic": variant(model="UUUUC"),
        "correlated": variant(correlated=True),
        "weighted": variant(weighted=True),
    }
    return {
        **of_factor_mixture("MCWDFA"),
        **{f"fit, {kind}": Call(prepare, f"{GM}.fit") for kind, prepare in variants.items()},
        **{
            f"predict, {row}": Call(
                on_one_row("MCWDFA", "predict", layout),
                f"{GM}.predict_proba, {row}",
                costly=layout != "row-major",
            )
            for row, layout in ROWS.items()
        },
    }


def of_disjoint_factor_analysis():
    return {
        "fit": Call(fit(DFA), f"{FA}.fit"),
        "fit_transform": Call(
            lambda case: partial(case.data.estimator(DFA).fit_transform, case.X),
            f"{FA}.fit_transform",
        ),
        **{
            method: Call(on_x(DFA, method), f"{FA}.{method}")
            for method in ("transform", "score", "score_samples")
        },
        "bic": Call(on_x(DFA, "bic"), f"{FA}.score"),
        "set_output, then transform": Call(transform_to_frame(DFA), f"{FA}.transform, to a frame"),
        "get_feature_names_out": Call(
            lambda case: case[DFA].get_feature_names_out, f"{FA}.get_feature_names_out"
        ),
        **of_any_estimator(DFA),
        "save": Call(save(DFA)),
    }


def of_disjoint_mixture():
    owner, peers = "DisjointMixture", {"predict": "predict", "predict_proba": "predict_proba"}
    inherited = of_factor_mixture(owner)
    return {
        **{name: call for name, call in inherited.items() if hasattr(mcwdfa.DisjointMixture, name)},
        **{name: Call(on_x(owner, name), f"{GM}.{peer}") for name, peer in peers.items()},
        **of_any_estimator(owner),
        "fit_predict": Call(lambda case: partial(case.data.estimator(owner).fit_predict, case.X)),
    }


def of_search():
    calls = {"fit": Call(fit("ModelSearch")), **of_regressor("ModelSearch")}
    return {name: call._replace(costly=True) for name, call in calls.items()}


def of_plot():
    of_model = ("convergence", "correlations", "factor_effects", "loadings", "regrouping")
    plots = {name: plot(name) for name in of_model}
    plots |= {name: plot(name, with_rows=True) for name in ("clusters", "heatmap", "predictions")}
    plots["criterion"] = plot("criterion", "ModelSearch")
    return {name: Call(prepare, costly=True) for name, prepare in plots.items()}


MEMBERS = {
    "MCWDFA": of_mcwdfa(),
    "CWFA": of_factor_mixture("CWFA"),
    "CWM": of_mixture("CWM"),
    DFA: of_disjoint_factor_analysis(),
    "DisjointMixture": of_disjoint_mixture(),
    "ModelSearch": of_search(),
    "plot": of_plot(),
}
CALLS = {
    **{f"{owner}.{name}": call for owner in MEMBERS for name, call in MEMBERS[owner].items()},
    "Summary.tables": Call(lambda case: partial(getattr, case["MCWDFA"].summary(), "tables")),
    "bootstrap": Call(bootstrap, costly=True),
    "BootstrapResult.__repr__": Call(lambda case: bootstrap(case)().__repr__, costly=True),
    "load": Call(load, f"{GM}, unpickled"),
    "datasets.make_mcwdfa": Call(make_data, f"{GM}.sample"),
    "show_config": Call(lambda case: show_config),
}
