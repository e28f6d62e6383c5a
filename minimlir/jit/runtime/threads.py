"""Sizes and loads the pool of threads that outlined loops run on. The pool itself is threads.ll."""

from __future__ import annotations

import ctypes
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from string import Template

from minimlir.ir import Error
from minimlir.lowering.loops.threads.interface import MAX_CHUNKS, PARALLEL_FOR, THREAD_COUNT

from . import faults, system
from .loader import LoadedCode
from .native import load_once, support_code

SYMBOLS = frozenset({PARALLEL_FOR, THREAD_COUNT})
"""Neither prints nor needs Python."""
_OPEN, _RESET = "minimlir.open_pool", "minimlir.reset_pool"
_VARIABLE = "MINIMLIR_THREADS"
_COUNTS = (ctypes.c_int64 * (MAX_CHUNKS + 1))(*range(MAX_CHUNKS + 1))
"""Each library's `THREAD_COUNT` is one of these. No job has more threads than chunks."""


def find_symbol(name: str, threads: int | None) -> int | None:
    """The address of one of the pool's symbols, for a library that was compiled with `threads`."""
    if name == THREAD_COUNT:
        count = min(threads or _default_count(), MAX_CHUNKS)
        return ctypes.addressof(_COUNTS) + count * ctypes.sizeof(ctypes.c_int64)
    return _pool().address(name) if name == PARALLEL_FOR else None


def _default_count() -> int:
    if text := os.environ.get(_VARIABLE, "").strip():
        if not (text.isdecimal() and int(text) >= 1):
            raise Error(f"{_VARIABLE} must be an integer of at least 1, not {text!r}")
        return int(text)
    return usable_cpus()


def usable_cpus(root: Path = Path("/")) -> int:
    """How many CPUs we may run on, or fewer if a cgroup limits our time, as a container's does."""
    has_mask = hasattr(os, "sched_getaffinity")
    allowed = len(os.sched_getaffinity(0)) if has_mask else os.cpu_count() or 1
    return min([allowed, *_quotas(root)])


def _quotas(root: Path) -> Iterator[int]:
    """The CPU quota of each cgroup that we are in or under, rounded up."""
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


@cache
def _pool() -> LoadedCode:
    """Load the pool. No thread starts until a loop needs one."""
    text = Template(support_code("threads")).substitute(MAX_CHUNKS=MAX_CHUNKS) + system.code()
    imports = {name: faults.runtime().address(name) for name in faults.FOR_POOL}
    pool = load_once(text, [PARALLEL_FOR, _RESET], imports, _OPEN, system.worker_stack_size())
    system.in_child_of_fork(ctypes.CFUNCTYPE(None)(pool.address(_RESET)))
    return pool
