"""How many CPUs this process can keep busy."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cpus(root: Path = Path("/")) -> int:
    """Those that it may run on, or fewer if a cgroup limits its time, as a container's does."""
    has_mask = hasattr(os, "sched_getaffinity")
    allowed = len(os.sched_getaffinity(0)) if has_mask else os.cpu_count() or 1
    return min([allowed, *_quotas(root)])


def _quotas(root: Path) -> Iterator[int]:
    """In whole CPUs, rounded up. A group is bound by each one above it too."""
    for folder, files in _groups(root):
        with suppress(OSError, ValueError):  # No such limit, or "max" for none.
            quota, period = " ".join((folder / name).read_text() for name in files).split()
            if int(quota) > 0:
                yield math.ceil(int(quota) / int(period))


def _groups(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """The folders of this process's cgroups, with the files that hold a quota and its period.

    A container may see its own group as the top folder, so the ones below need not exist.
    """
    with suppress(OSError, ValueError):
        for line in os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers:  # Version 2.
                top, files = root / "sys/fs/cgroup", ["cpu.max"]
            elif "cpu" in controllers.split(","):
                top, files = root / "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
            else:
                continue
            group = PurePosixPath(path.lstrip("/"))
            yield from ((top / each, files) for each in (group, *group.parents))
