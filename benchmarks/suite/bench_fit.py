"""asv: the peak memory and the quality of a fit."""

from .case import Case
from .measure import forget_peak
from .workloads import SHAPES, TIMED, draw

timeout = 600


class Memory:
    params = list(TIMED)
    param_names = ["workload"]

    def setup(self, name):
        self.fit = Case(draw(name)).fitting("MCWDFA")
        forget_peak()

    def peakmem_fit(self, name):
        self.fit()


class Quality:
    """Both are shortfalls, because asv takes a rise for a regression."""

    params = list(SHAPES)
    param_names = ["workload"]

    def track_adjusted_rand_index_below_one(self, name):
        return 1 - Case(draw(name)).adjusted_rand_index("MCWDFA")

    def track_log_likelihood_below_fit_from_truth(self, name):
        data = draw(name)
        from_truth = data.ours(alpha=0).fit(data.X, data.Y, start=data.labels)
        return from_truth.log_likelihood_ - data.ours(alpha=0).fit(data.X, data.Y).log_likelihood_

    track_adjusted_rand_index_below_one.unit = "index"
    track_log_likelihood_below_fit_from_truth.unit = "log-likelihood"
