"""How much memory this process may have."""

import os
import re
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")

# Of version 2, and then version 1. Only the last tells of groups above a container's own.
_LIMIT_FILES = ("memory.max", "memory.limit_in_bytes", "memory.stat")
_LIMIT = re.compile(r"^(?:hierarchical_memory_limit )?(\d+)$", re.MULTILINE)


def memory_limit() -> int:
    """Return the least of the machine's memory, ``ulimit -v`` and a container's limit, in bytes."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    for folder in _control_groups():
        for name in _LIMIT_FILES:
            limits += map(int, _LIMIT.findall(_read(folder / name)))
    return min(limits)


def _control_groups() -> Iterator[Path]:
    """Yield the folders of this process's memory cgroup and of its ancestors, which bind too."""
    groups = {}
    for line in _read(_PROCESS / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(group)
        elif "memory" in controllers.split(","):
            groups["cgroup"] = PurePosixPath(group)
    for line in _read(_PROCESS / "mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        _, _, _, top_group, mount_point, *_ = mount.split(" ")
        kind, *_, options = filesystem.split(" ")
        has_limits = kind == "cgroup2" or "memory" in options.split(",")
        if has_limits and kind in groups and groups[kind].is_relative_to(top_group):
            below = groups[kind].relative_to(top_group)
            yield from (Path(mount_point, each) for each in (below, *below.parents))


def _read(path: Path) -> str:
    """Return a file's text, or none: which files exist depends on the system."""
    with suppress(OSError):
        return os.fsdecode(path.read_bytes())
    return ""
