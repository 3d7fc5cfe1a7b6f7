"""From checked rows to a source that models can be fitted to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from .._data.columns import VARIANCE_FLOOR, Columns
from .._data.measuring import measure_columns
from .._data.reading import open_source
from .._data.rows import Data
from .._data.source import Source
from .._model.responses.ridge import Ridge
from .._support.blas import single_threaded_blas
from .._support.threads import Workers
from .limits import check_memory

_LEAST_NOISE_SHARE = 0.5  # a floor below this share of the noise is not lowered


@contextmanager
def prepare(
    rows: Data, n_components: int, n_threads: int | None, floor_ties: bool = True
) -> Iterator[Source]:
    """Measure the columns, and yield a source to fit to.

    Only several components can exploit ties, but one needs their floors to be compared with them.
    """
    check_memory(rows, n_components)
    with Workers(n_threads) as workers, single_threaded_blas():
        source = open_source(rows, measure_columns(rows, workers, floor_ties), workers)
        if source.columns.noise_floors.max(initial=0) > VARIANCE_FLOOR:
            source = open_source(rows, _with_floors_below_noise(source), workers)
        yield source


def _with_floors_below_noise(source: Source) -> Columns:
    """Make each tied response's floor a share of the noise that one regression leaves of it."""
    columns, p = source.columns, source.columns.n_predictors
    ridge = Ridge.shared(source.pooled_statistics, p, independence=1)
    noise = ridge.path.variances[ridge.deviances().argmin(axis=0)].diagonal()
    shares = np.maximum(columns.noise_floors, _LEAST_NOISE_SHARE)
    floors = (shares * noise).clip(VARIANCE_FLOOR, columns.noise_floors)
    return replace(columns, floors=np.concatenate([columns.floors[:p], floors]))
