"""What a part may need to know of the whole data, to choose its penalty or to guard itself."""

from functools import cached_property

from scipy.linalg.lapack import dpstrf

from .._data.columns import VARIANCE_FLOOR
from .._data.source import Source
from .._support.records import Indices


class DataFacts:
    """Facts about a source that G components are fitted to. Each is worked out on demand."""

    def __init__(self, source: Source, n_components: int) -> None:
        self.source, self.n_components = source, n_components

    @cached_property
    def independence(self) -> float:
        """The share of the rows' weight that is not repetition, where that could mislead.

        Slopes that can pass through every distinct row would take the repeats for proof that
        there is no noise. With ample distinct rows they cannot, and repeats are real evidence.
        """
        ample = self.source.ample_rows(self.n_components)
        weights = self.source.distinct_row_weights(ample)
        return 1.0 if len(weights) >= ample else min(1.0, weights.sum() / (weights @ weights))

    @cached_property
    def dependent_predictors(self) -> Indices:
        """One predictor for each exact linear dependency that there are enough rows to prove."""
        p, pooled = self.source.columns.n_predictors, self.source.pooled_statistics
        _, pivots, rank, _ = dpstrf(pooled.covariances[0, :p, :p], tol=VARIANCE_FLOOR)
        is_proven = rank + 2 < self.source.total_weight * self.independence
        return pivots[rank if is_proven else p :] - 1
