"""Problems that are too large for a container's memory, or for LAPACK, are refused at once."""

import tracemalloc

import numpy as np
import pytest

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, ModelSearch
from mcwdfa._core import kernels
from mcwdfa._fitting import limits
from mcwdfa._support import memory as _memory

GB = 10**9
UNLIMITED_V1 = 2**63 - 4096
V1 = "36 27 0:33 {top} {folder}/memory rw,relatime shared:9 - cgroup cgroup rw,memory"
V2 = "37 27 0:34 {top} {folder} rw,relatime - cgroup2 cgroup2 rw"
DISK = "27 1 8:1 / / rw - ext4 /dev/sda1 rw"

ESTIMATORS = pytest.mark.parametrize(
    "estimator",
    [MCWDFA(), CWFA(), CWM(), DisjointFactorAnalysis(), ModelSearch(CWM())],
    ids=lambda estimator: type(estimator).__name__,
)


@pytest.fixture
def enter_cgroup(tmp_path, monkeypatch):
    """Return a function that lays out Linux's files. Until it is called, there are none."""
    monkeypatch.setattr(_memory, "_PROCESS", tmp_path)

    def enter(membership, mounts, top, files):
        (tmp_path / "cgroup").write_text(membership + "\n")
        folder = tmp_path / "groups"
        (tmp_path / "mountinfo").write_text(f"{DISK}\n{mounts}\n".format(top=top, folder=folder))
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(f"{content}\n")

    return enter


def assert_refused_before_allocating(estimator, n_columns, message):
    X = np.random.default_rng(0).normal(size=(5, n_columns))
    data = (X,) if isinstance(estimator, DisjointFactorAnalysis) else (X[:, 1:], X[:, 0])
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            estimator.fit(*data)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 10 * X.nbytes


LAYOUTS = {
    "container": ("0::/", V2, "/", {"memory.max": GB, "memory.stat": "anon 4096\nfile 0"}),
    "limit of a parent": (
        "0::/job/step",
        V2,
        "/",
        {"job/memory.max": GB, "job/step/memory.max": "max", "other/memory.max": 1},
    ),
    "limit of a child": ("0::/a/b:c", V2, "/", {"a/memory.max": 2 * GB, "a/b:c/memory.max": GB}),
    "version 1 container": (
        "5:cpu,cpuacct:/\n4:memory:/docker/abc",
        V1,
        "/docker/abc",
        {"memory/memory.limit_in_bytes": GB},
    ),
    "group within a version 1 container": (
        "4:memory:/docker/abc/job",
        V1,
        "/docker/abc",
        {"memory/memory.limit_in_bytes": 2 * GB, "memory/job/memory.limit_in_bytes": GB},
    ),
    "hidden version 1 parent": (
        "4:memory:/pod/abc",
        V1,
        "/pod/abc",
        {
            "memory/memory.limit_in_bytes": UNLIMITED_V1,
            "memory/memory.stat": f"rss 4096\nhierarchical_memory_limit {GB}\ntotal_rss 4096",
        },
    ),
    "both versions": (
        "4:memory:/job\n0::/",
        f"{V1}\n{V2}",
        "/",
        {"memory/job/memory.limit_in_bytes": GB},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_limit_of_a_cgroup_is_found(enter_cgroup, layout):
    enter_cgroup(*LAYOUTS[layout])
    assert _memory.memory_limit() == GB


@pytest.mark.parametrize(
    "layout",
    [
        ("0::/", V2, "/", {"memory.max": "max"}),
        ("4:memory:/", V1, "/", {"memory/memory.limit_in_bytes": UNLIMITED_V1}),
        ("0::/ours", V2, "/theirs", {"memory.max": 1}),
    ],
)
def test_other_cgroups_leave_the_machines_memory(enter_cgroup, layout):
    without_cgroups = _memory.memory_limit()
    enter_cgroup(*layout)
    assert _memory.memory_limit() == without_cgroups > GB


@ESTIMATORS
def test_moments_too_large_for_a_container_are_refused(enter_cgroup, estimator):
    enter_cgroup(*LAYOUTS["container"])
    assert_refused_before_allocating(estimator, 5000, r"5,000 columns need .* there is 1\.0 GB")


@ESTIMATORS
def test_too_many_columns_are_refused_whatever_the_memory(estimator, monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 10_000 * GB)
    assert_refused_before_allocating(estimator, 32_767, "32,767 columns .* at most 32,766 columns")


def test_the_kernel_refuses_the_first_size_that_would_overflow():
    largest = kernels.MAX_COLUMNS
    workspaces = [2 * M**2 + 6 * M + 1 for M in (largest, largest + 1)]
    assert workspaces[0] <= np.iinfo(np.intc).max < workspaces[1]
    matrices, floors = np.empty((0, largest + 1, largest + 1)), np.ones(largest + 1)
    with pytest.raises(ValueError, match="at most 32,766 columns, not 32,767"):
        kernels.whiten(matrices, floors, 1.0, matrices, np.empty(0), np.empty(0, np.intp))
