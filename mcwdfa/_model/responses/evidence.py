"""How far to shrink the slopes: by the amounts that make the responses most probable."""

from typing import Any

import numpy as np

from ..._data.columns import ON_FLOOR, VARIANCE_FLOOR
from ..._data.source import Source
from ..._data.statistics import Statistics
from ..._support.records import Floats, Indices
from ..facts import DataFacts
from .ridge import GRID, Ridge
from .shrinkage import THREADED_PREDICTORS, Shrinkage, Target

_CLEARLY_WORSE = 10  # in −2 log L
# A tier costs a regression in every iteration, so it must also gain this much in each row for each
# response that it sets apart: about 5% of that response's noise.
_PRICE_OF_A_CELL = 0.05
_AS_GOOD = 1e-3  # in −2 log L
# The marginal likelihood credits the shared slopes with the components' own departures too, which
# are fitted afterwards. Twice its penalty predicts better on real tables.
_CAUTION = 2


def choose_target(shared: Ridge) -> Target:
    """Return the best of the ridge regressions that all the components share."""
    deviances = shared.deviances()
    # Responses share a penalty, which predicts better, unless it clearly does not suit one.
    common = _best(deviances.sum(axis=1))
    suited = deviances[common] < deviances.min(axis=0) + _CLEARLY_WORSE
    penalties = shared.penalties[np.where(suited, common, _best(deviances))]
    if shared.n_intercepts > 1:
        penalties *= _CAUTION
    return Target(shared.slopes(penalties), penalties)


def choose_search_penalty(sample: Source, facts: DataFacts) -> float:
    """Return one penalty toward zero that no clustering would find much too large."""
    if not sample.stands_for(facts.source):
        return 1.0
    p, independence = sample.columns.n_predictors, facts.independence
    pooled = choose_target(Ridge.shared(sample.pooled_statistics, p, independence))
    # Opposite slopes cancel when pooled, so the pooled penalty can be far too large.
    return min(pooled.penalties.min(), p / independence)


def choose_shrinkage(statistics: Statistics, facts: DataFacts) -> Shrinkage:
    """Return the slopes that the components share, and the best penalties for leaving them."""
    source, independence = facts.source, facts.independence
    G, p, M = len(statistics.counts), source.columns.n_predictors, len(source.columns.noise_floors)
    tiers = np.zeros(M, np.intp)
    target = choose_target(Ridge.shared(statistics, p, independence))
    if G == 1:
        return Shrinkage(GRID[None, -1:] / independence, tiers, target, independence)

    ridges = source.workers.map(
        lambda g: Ridge.own(statistics, g, independence, target.slopes),
        range(G),
        p > THREADED_PREDICTORS,
    )
    _discount_repeats(ridges, statistics, source)
    deviances = np.array([_with_a_say(ridge, ridge.deviances()) for ridge in ridges])
    runs = [slice(0, M)]
    if M > 1:
        order = _order_responses(ridges, deviances)
        chained = np.array([_with_a_say(r, r.chained_deviances(order), order) for r in ridges])
        n_rows = sum(ridge.n_rows for ridge in ridges)
        if len(runs := _split(chained, runs[0], n_rows)) > 1:
            deviances = chained
        for tier, run in enumerate(runs):
            tiers[order[run]] = tier
    grids = np.array([ridge.penalties for ridge in ridges])
    penalties = [grids[range(G), _best(deviances[:, :, run].sum(axis=2).T)] for run in runs]
    return Shrinkage(np.array(penalties), tiers, target, independence)


def _order_responses(ridges: list[Ridge], deviances: Floats) -> Indices:
    """Put the most heavily shrunk responses first, since a later one inherits their slopes."""
    wanted = _best(deviances.transpose(1, 0, 2)).sum(axis=0)
    unexplained = np.sum([ridge.responses.diagonal() for ridge in ridges], axis=0)
    return np.lexsort((-unexplained, -wanted))


def _discount_repeats(ridges: list[Ridge], statistics: Statistics, source: Source) -> None:
    """Count a component that can be fitted exactly by its distinct rows, and not by their weight.

    An exact fit that every component has is the data's own, as is that of a response with ties.
    """
    noises, directions = np.linalg.eigh([ridge.least_squares_noise() for ridge in ridges])
    has_no_ties = source.columns.noise_floors @ directions**2 < ON_FLOOR
    n_exact = np.count_nonzero((noises < VARIANCE_FLOOR) & has_no_ties, axis=1).tolist()
    for g, ridge in enumerate(ridges):
        if n_exact[g] > min(n_exact):
            values, vectors = np.linalg.eigh(statistics.covariances[g])
            normals = vectors[:, : max(1, values.searchsorted(VARIANCE_FLOOR))]
            ridge.n_rows = min(
                ridge.n_rows, max(source.count_rows_in(statistics.means[g], normals), 1)
            )


def _with_a_say(ridge: Ridge, deviances: Floats, order: Indices | slice = slice(None)) -> Floats:
    """Silence the responses that the target already predicts exactly."""
    return np.where(ridge.responses.diagonal()[order] > VARIANCE_FLOOR, deviances, 0)


def _split(deviances: Floats, run: slice, n_rows: float) -> list[slice]:
    """Cut a run of responses wherever separate penalties clearly gain.

    The deviances are (G, k, M).
    """
    if run.stop - run.start == 1:
        return [run]
    heads = deviances[:, :, run].cumsum(axis=2).min(axis=1).sum(axis=0)
    tails = deviances[:, :, run][:, :, ::-1].cumsum(axis=2).min(axis=1).sum(axis=0)[::-1]
    n_before = np.arange(1, len(heads))
    n_cells = n_rows * np.minimum(n_before, n_before[::-1])
    apart = heads[:-1] + tails[1:] + _PRICE_OF_A_CELL * n_cells
    if not apart.min() + _CLEARLY_WORSE + 2 * len(deviances) < heads[-1]:
        return [run]
    cut = run.start + 1 + int(apart.argmin())
    halves = slice(run.start, cut), slice(cut, run.stop)
    return [part for half in halves for part in _split(deviances, half, n_rows)]


def _best(deviances: Floats) -> Any:
    """Return, along the first axis, the index of the largest penalty that is as good as any."""
    as_good = deviances <= deviances.min(axis=0) + _AS_GOOD
    return len(deviances) - 1 - as_good[::-1].argmax(axis=0)
