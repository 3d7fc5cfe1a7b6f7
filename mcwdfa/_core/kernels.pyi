from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Matrix: TypeAlias = NDArray[np.float32] | NDArray[np.float64]

# What the kernels read of the records that they are given.

class Moments(Protocol):
    counts: Floats
    weights: Floats
    means: Floats
    covariances: Floats
    peak_scatters: Floats

class Statistics(Protocol):
    counts: Floats
    means: Floats
    covariances: Floats

class Regression(Protocol):
    slopes: Floats
    noise: Floats
    whiteners: Floats
    log_determinants: Floats
    ranks: Indices

class Factors(Protocol):
    loadings: Floats
    uniquenesses: Floats

class Blocks(Factors, Protocol):
    partition: Indices
    correlations: Floats

class Laws(Protocol):
    @property
    def slopes(self) -> Floats: ...
    @property
    def intercepts(self) -> Floats: ...
    @property
    def scales(self) -> Floats: ...
    @property
    def sizes(self) -> Floats: ...

class FactorConstraints(Protocol):
    @property
    def floors(self) -> Floats: ...
    @property
    def shape(self) -> Floats: ...
    @property
    def shared_loadings(self) -> bool: ...
    @property
    def shared_uniquenesses(self) -> bool: ...
    @property
    def shares_parameters(self) -> bool: ...
    @property
    def isotropic(self) -> bool: ...

class BlockConstraints(FactorConstraints, Protocol):
    @property
    def n_factors(self) -> int: ...
    @property
    def fixed(self) -> Indices: ...
    @property
    def shared_partition(self) -> bool: ...
    @property
    def correlated(self) -> bool: ...

MAX_COLUMNS: int

class Table:
    n_rows: int
    n_columns: int
    width: int
    def __init__(
        self,
        arrays: list[Matrix],
        centre: Floats,
        scale: Floats,
        weights: Floats | None = None,
        labels: Indices | None = None,
    ) -> None: ...

def summarise_columns(table: Table, out: Floats) -> None: ...
def weigh_neighbourhoods(table: Table, levels: Floats, radii: Floats, out: Floats) -> None: ...

class Density: ...

class Mixture:
    n_components: int
    def __init__(self, proportions: Floats, densities: Sequence[Density]) -> None: ...

class Tally:
    sums: Floats
    def __init__(self, table: Table, start: int, stop: int, G: int, remember: bool) -> None: ...
    def forget(self) -> None: ...
    def count_posterior(
        self, mixture: Mixture, earlier: Mixture | None, means: Floats, negligible: float
    ) -> float: ...
    def count_memberships(self, memberships: Floats | Indices | None, means: Floats) -> float: ...

def absorb(moments: Moments, sums: list[Floats]) -> bool: ...
def score_rows(
    table: Table,
    mixture: Mixture,
    start: int,
    stop: int,
    log_densities: NDArray[Any] | None = None,
    responsibilities: NDArray[Any] | None = None,
    components: NDArray[Any] | None = None,
    certainties: NDArray[Any] | None = None,
) -> bool: ...
def mix_linear(
    table: Table,
    mixture: Mixture,
    start: int,
    stop: int,
    slopes: Floats,
    intercepts: Floats,
    hard: bool,
    out: Floats,
) -> bool: ...
def predict_spread(
    table: Table,
    mixture: Mixture,
    start: int,
    stop: int,
    leverages: Density,
    laws: Laws,
    tail: float,
    out: Floats,
) -> bool: ...
def regress(
    statistics: Statistics,
    ridges: Floats | None,
    target: Floats | None,
    first: int,
    last: int,
    regression: Regression,
) -> None: ...
def whiten(
    matrices: Floats,
    floors: Floats,
    tiny: float,
    whiteners: Floats,
    log_determinants: Floats,
    n_floored: Indices,
) -> None: ...
def overlay_tier(
    regression: Regression, tier: Regression, responses: Indices, first: int
) -> None: ...
def slope_penalty(
    regression: Regression,
    penalties: Floats,
    tiers: Indices,
    responses: Indices,
    target: Floats | None,
) -> float: ...
def trace_ridges(
    eigenvalues: Floats,
    projections: Floats,
    responses: Floats,
    ridges: Floats,
    variances: Floats,
    prices: Floats,
    freedoms: Floats,
) -> None: ...
def chain_ridges(
    eigenvalues: Floats,
    projections: Floats,
    responses: Floats,
    ridges: Floats,
    least: float,
    variances: Floats,
) -> None: ...
def count_spanning_rows(covariances: Floats, least_variance: float, enough: int) -> list[int]: ...

class ResponseDensity(Density):
    def __init__(self, means: Floats, regression: Regression) -> None: ...

class FullDensity(Density):
    def __init__(self, means: Floats, roots: Floats, logs: Floats) -> None: ...

class FactorDensity(Density):
    def __init__(self, means: Floats, factors: Factors) -> None: ...

def refine_factors(
    structure: FactorConstraints,
    statistics: Statistics,
    factors: Factors,
    max_steps: int,
    tolerance: float,
    deviances: Floats,
) -> None: ...

class DisjointDensity(Density):
    def __init__(self, means: Floats, blocks: Blocks, Q: int) -> None: ...

class BlockSolver:
    def __init__(
        self, structure: BlockConstraints, statistics: Statistics, blocks: Blocks
    ) -> None: ...
    def seed(self) -> None: ...
    def deviance(self) -> float: ...
    def refine(self, max_sweeps: int, tolerance: float) -> None: ...
    def reseed(self, tolerance: float) -> float: ...
    def jump(self, draws: Floats, tolerance: float) -> float: ...
