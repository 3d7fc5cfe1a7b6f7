"""An unrestricted covariance."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import gammaln

from ..._core import kernels
from ..._data.columns import VARIANCE_FLOOR, Columns
from ..._data.source import Source
from ..._data.statistics import Statistics
from ..._support.archive import POSITIVE, Archive, Contents
from ..._support.records import Floats, Indices, PerComponent
from ..._support.spectrum import principal_variances
from ..collapse import Collapse, find_floored
from ..facts import DataFacts
from ..gaussian import draw_gaussian
from ..part import Budget
from .structure import Sampler, Structure

_PRIOR_ROWS = np.logspace(-12, 8, 61)  # the choices of κ


@dataclass(slots=True)
class Covariances(PerComponent):
    """Unrestricted covariances, ready for their densities."""

    matrices: Floats  # (G, p, p) C
    whiteners: Floats  # (G, p, p) H, with H'H = C⁻¹
    log_determinants: Floats  # (G,) log|C|
    n_floored: Indices  # (G,) eigenvalues that lie on the floor


@dataclass(frozen=True)
class Full(Structure[Covariances]):
    """No constraint but the floor. A penalty adds κ rows with the diagonal covariance D."""

    floors: Floats  # (p,)
    prior_rows: float = 0.0  # κ
    prior_variances: Floats | float = 1.0  # D

    def with_penalty(self, alpha: float, n_components: int) -> Self:
        return replace(self, prior_rows=alpha, prior_variances=1.0)

    def tuned_for_search(self, sample: Source, facts: DataFacts) -> Self:
        pooled = sample.pooled_statistics
        return self.tuned(replace(pooled, counts=pooled.counts / facts.n_components), facts)

    def tuned(self, statistics: Statistics, facts: DataFacts) -> Self:
        """Choose κ by the marginal likelihood of an inverse Wishart prior whose mean is D."""
        independence = facts.independence
        p = len(self.floors)
        covariances = statistics.covariances[:, :p, :p]
        variances = np.average(covariances.diagonal(axis1=1, axis2=2), 0, statistics.counts)
        variances = np.maximum(variances, self.floors)
        scaled = covariances / np.sqrt(np.outer(variances, variances))
        n = np.maximum(statistics.counts * independence, 2)[:, None]
        scatters = n * principal_variances(scaled, statistics.counts)
        kappa = _PRIOR_ROWS[:, None, None]
        freedoms = kappa + 2 + np.arange(p)
        deviances = (
            (kappa + p + n) * np.log1p(scatters / kappa)
            + (n - 1) * np.log(kappa)
            - 2 * (gammaln((freedoms + n - 1) / 2) - gammaln(freedoms / 2))
        ).sum(axis=(1, 2))
        prior_rows = float(kappa[deviances.argmin(), 0, 0]) / independence
        return replace(self, prior_rows=prior_rows, prior_variances=variances)

    def penalty_of(self, record: Covariances) -> float:
        """Return κ times the summed Kullback-Leibler divergences of N(0, C) from N(0, D)."""
        if not self.prior_rows:
            return 0.0
        scaled = np.einsum("gkj,gkj->gj", record.whiteners, record.whiteners) * self.prior_variances
        terms = scaled - 1 - np.log(self.prior_variances)
        return self.prior_rows * float(terms.sum() + record.log_determinants.sum()) / 2

    def update(
        self, statistics: Statistics, previous: Covariances | None, budget: Budget
    ) -> Covariances:
        G, p = len(statistics.counts), len(self.floors)
        record = Covariances(
            np.empty((G, p, p)), np.empty((G, p, p)), np.empty(G), np.empty(G, np.intp)
        )
        record.matrices[:] = statistics.covariances[:, :p, :p]
        if self.prior_rows:
            shares = self.prior_rows / (self.prior_rows + statistics.counts[:, None])
            record.matrices *= 1 - shares[:, :, None]
            record.matrices.reshape(-1, p * p)[:, :: p + 1] += shares * self.prior_variances
        kernels.whiten(
            record.matrices,
            self.floors,
            VARIANCE_FLOOR,
            record.whiteners,
            record.log_determinants,
            record.n_floored,
        )
        return record

    def density(self, means: Floats, record: Covariances) -> "kernels.Density":
        return kernels.FullDensity(means, record.whiteners, record.log_determinants)

    def find_collapse(self, statistics: Statistics, record: Covariances) -> Collapse | None:
        # A penalty would hide a column whose value a component's rows share.
        variances = statistics.covariances.diagonal(axis1=1, axis2=2)[:, : len(self.floors)]
        shared_values = np.argwhere(np.maximum(variances, self.floors) <= VARIANCE_FLOOR)
        if len(shared_values):
            return Collapse.in_column(statistics, *shared_values[0])
        return find_floored(statistics, record.whiteners, record.n_floored, first_column=0)

    def n_parameters(self, statistics: Statistics, record: Covariances) -> float:
        p, weights = len(self.floors), np.maximum(statistics.counts, 1e-300)
        return float((p + p * (p - 1) / 2 * (weights / (weights + self.prior_rows))).sum())

    def attributes(self, columns: Columns, means: Floats, record: Covariances) -> dict[str, Any]:
        return {"covariances_": columns.covariances(record.matrices)}

    def sampler(self, columns: Columns, record: Covariances, rng: np.random.Generator) -> Sampler:
        return lambda g, size: draw_gaussian(columns.covariances(record.matrices[g]), size, rng)

    def write(self, record: Covariances) -> Contents:
        return Contents(
            arrays={
                "full/matrices": record.matrices,
                "full/whiteners": record.whiteners,
                "full/log_determinants": record.log_determinants,
                "full/n_floored": record.n_floored,
                "full/prior_rows": float(self.prior_rows),
                "full/prior_variances": np.broadcast_to(self.prior_variances, len(self.floors)),
            }
        )

    def read(self, archive: Archive, n_components: int) -> tuple[Self, Covariances]:
        G, p = n_components, len(self.floors)
        shrunk = replace(
            self,
            prior_rows=float(archive.floats("full/prior_rows", least=0)),
            prior_variances=archive.floats("full/prior_variances", p, least=POSITIVE),
        )
        return shrunk, Covariances(
            matrices=archive.floats("full/matrices", G, p, p),
            whiteners=archive.floats("full/whiteners", G, p, p),
            log_determinants=archive.floats("full/log_determinants", G),
            n_floored=archive.indices("full/n_floored", G, within=range(p + 1)),
        )
