"""The asv suite for MCWDFA: time, peak memory and fit quality."""

from sklearn.metrics import adjusted_rand_score

from . import workloads


class Benchmark:
    params = list(workloads.TIMED)
    param_names = ["workload"]
    timeout = 600

    def setup(self, name):
        self.data = workloads.draw(name)


class Fit(Benchmark):
    def time_fit(self, name):
        self.data.ours().fit(self.data.X, self.data.Y)

    def peakmem_fit(self, name):
        self.data.ours().fit(self.data.X, self.data.Y)


class Quality(Benchmark):
    params = list(workloads.SHAPES)

    def track_adjusted_rand_index(self, name):
        model = self.data.ours().fit(self.data.X, self.data.Y)
        return adjusted_rand_score(self.data.labels, model.labels_)

    def track_log_likelihood_below_fit_from_truth(self, name):
        X, Y, labels = self.data[:3]
        from_truth = self.data.ours(alpha=0).fit(X, Y, start=labels)
        return from_truth.log_likelihood_ - self.data.ours(alpha=0).fit(X, Y).log_likelihood_

    track_adjusted_rand_index.unit = "index"
    track_log_likelihood_below_fit_from_truth.unit = "log-likelihood"


class Fitted(Benchmark):
    def setup(self, name):
        super().setup(name)
        self.model = self.data.ours().fit(self.data.X, self.data.Y, start=self.data.labels)

    def time_responsibilities(self, name):
        self.model.responsibilities(self.data.X, self.data.Y)

    def time_predict(self, name):
        self.model.predict(self.data.X)

    def time_predict_one_row(self, name):
        self.model.predict(self.data.X[:1])

    def time_factor_scores(self, name):
        self.model.factor_scores(self.data.X)

    def time_bic(self, name):
        self.model.bic(self.data.X, self.data.Y)

    def time_sample(self, name):
        self.model.sample(len(self.data.X), random_state=0)


class AgainstGaussianMixture(Benchmark):
    """The peer's time over ours, in the same process."""

    unit = "times as fast"

    def track_iteration(self, name):
        ours, peer = workloads.iteration_times(self.data)
        return peer / ours

    def track_fit(self, name):
        ours, peer = workloads.fit_times(self.data, self.data.ours(), self.data.peer())
        return peer / ours
