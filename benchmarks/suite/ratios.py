"""Ratios of two measurements in one process. Lower is always better, which is what asv assumes."""

from functools import partial

import numpy as np

from .calls import CALLS, PEERS
from .case import Case
from .measure import best_time, extra_memory, iteration_time
from .workloads import TIMED, draw, plant, rough_start


def call_times(name, case):
    """Ours and the peer's."""
    call = CALLS[name]
    return best_time(call.prepare(case)), best_time(PEERS[call.peer](case))


def our_iteration_time(data, name="MCWDFA", **parameters):
    ours, start = data.estimator(name, tol=0, **parameters), rough_start(data)
    return iteration_time(lambda k: ours.set_params(max_iter=k).fit(data.X, data.Y, start=start))


def peer_iteration_time(data):
    """From the same start as ours."""
    start, joint = rough_start(data), Case(data).joint
    groups = [joint[start == g] for g in range(data.G)]
    peer = data.estimator(
        "GaussianMixture",
        tol=0,
        weights_init=np.bincount(start) / len(start),
        means_init=[group.mean(axis=0) for group in groups],
        precisions_init=[np.linalg.inv(np.cov(group.T)) for group in groups],
    )
    return iteration_time(lambda k: peer.set_params(max_iter=k).fit(joint))


def against_peer(name, case):
    ours, peer = call_times(name, case)
    return ours / peer


def call(name, workload):
    return against_peer(name, Case(draw(workload)))


def iteration(name, workload):
    return our_iteration_time(draw(workload), name) / peer_iteration_time(draw(workload))


def correlated_iteration(workload):
    return our_iteration_time(draw(workload), correlated=True) / our_iteration_time(draw(workload))


def search_cell(workload):
    case, sizes = Case(draw(workload)), range(1, 5)
    search = case.data.estimator("ModelSearch", n_components=sizes, n_factors=sizes)
    cell = best_time(lambda: search.fit(case.X, case.Y)) / len(search.results_["bic"])
    return cell / best_time(case.fitting("GaussianMixture"))


def factor_analysis(_):
    return against_peer("DisjointFactorAnalysis.fit", Case(plant((1000, 120, 1, 1, 10))))


def fit_time(data, layout="row-major", call="MCWDFA.fit"):
    return best_time(CALLS[call].prepare(Case(data, layout)))


def other_input(workload, **how):
    return fit_time(draw(workload), **how) / fit_time(draw(workload))


def two_threads(workload):
    data = draw(workload)
    one, two = (best_time(partial(data.ours(n_threads=k).fit, data.X, data.Y)) for k in (1, 2))
    return two / one


def ten_times_the_rows(workload):
    data = draw(workload)
    n = len(data.X) // 10
    return fit_time(data) / fit_time(data._replace(X=data.X[:n], Y=data.Y[:n]))


def memory_share(workload):
    data, small = draw(workload), draw("small")
    small.ours().fit(small.X, small.Y)  # loads the code, which is no cost of these rows
    return extra_memory(Case(data).fitting("MCWDFA")) / (data.X.nbytes + data.Y.nbytes)


LARGE, TALL = ("mid", "tall"), ("tall",)
INPUTS = ("small", "mid", "tall")
# what is compared: the function, and the workloads to give it
HEADLINES = {
    "Iteration / the peer's": (partial(iteration, "MCWDFA"), TIMED),
    "Whole fit / the peer's": (partial(call, "MCWDFA.fit"), TIMED),
    "Membership / the peer's": (partial(call, "MCWDFA.responsibilities"), TIMED),
}
OTHERS = {
    "CWFA iteration / the peer's": (partial(iteration, "CWFA"), LARGE),
    "CWM iteration / the peer's": (partial(iteration, "CWM"), LARGE),
    "Iteration with correlated factors / independent": (correlated_iteration, LARGE),
    "A cell of a 512-cell search / the peer's fit": (search_cell, ["small"]),
    "DisjointFactorAnalysis / FactorAnalysis, 10 factors": (factor_analysis, ["1000 x 120"]),
    "One row's predict / the peer's predict_proba": (
        partial(call, "MCWDFA.predict, one row"),
        ["small"],
    ),
    **{
        f"Fit to {layout} / row-major float64": (partial(other_input, layout=layout), INPUTS)
        for layout in ("column-major", "float32", "pandas")
    },
    "Weighted fit / unweighted": (partial(other_input, call="MCWDFA.fit, weighted"), INPUTS),
    "Fit on two threads / one": (two_threads, TALL),
    "Fit / that to a tenth of the rows": (ten_times_the_rows, TALL),
    "A fit's extra memory / the input's size": (memory_share, TALL),
}
