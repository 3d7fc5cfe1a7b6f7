"""asv: the ratios that docs/performance.md reports."""

from functools import partial

from .ratios import HEADLINES, OTHERS

RATIOS = {
    f"{comparison}: {workload}": partial(measure, workload)
    for comparison, (measure, workloads) in (HEADLINES | OTHERS).items()
    for workload in workloads
}


class Ratios:
    params = list(RATIOS)
    param_names = ["comparison"]
    unit = "ratio"
    timeout = 600

    def track_ratio(self, name):
        return RATIOS[name]()
