"""The asv suite for the other estimators, the search, and what reads a fit."""

import tempfile
from pathlib import Path

import mcwdfa

from . import workloads


class Estimators:
    params = [["small", "mid", "tall"], list(workloads.VARIANTS)]
    param_names = ["workload", "estimator"]
    timeout = 600

    def setup(self, name, variant):
        self.data = workloads.draw(name)
        self.estimator = workloads.VARIANTS[variant](self.data)

    def time_fit(self, name, variant):
        self.estimator.fit(self.data.X, self.data.Y)

    def track_iteration_against_gaussian_mixture(self, name, variant):
        ours, peer = workloads.iteration_times(self.data, self.estimator)
        return peer / ours

    track_iteration_against_gaussian_mixture.unit = "times as fast"


class Ratios:
    unit = "ratio"
    timeout = 600

    def track_search_cell_against_fit(self):
        return workloads.search_cell_against_fit()

    def track_factor_analysis_speedup(self):
        return workloads.factor_analysis_speedup()

    def track_two_threads_speedup(self):
        return workloads.two_threads_speedup("tall")


class Reading:
    params = ["small", "mid"]
    param_names = ["workload"]

    def setup(self, name):
        self.data = workloads.draw(name)
        self.model = self.data.ours().fit(self.data.X, self.data.Y)
        self.folder = tempfile.TemporaryDirectory()

    def teardown(self, name):
        self.folder.cleanup()

    def time_predict_interval(self, name):
        self.model.predict_interval(self.data.X)

    def time_summary(self, name):
        str(self.model.summary())

    def time_bootstrap(self, name):
        mcwdfa.bootstrap(self.model, self.data.X, self.data.Y, 50, random_state=0)

    def time_save_and_load(self, name):
        self.model.save(path := Path(self.folder.name) / "model")
        mcwdfa.load(path)
