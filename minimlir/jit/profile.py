"""The profiler: where the time of a call goes, by loop nest."""

from __future__ import annotations

import ctypes
import threading
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from minimlir.lowering.optimize.timing import START, STOP
from minimlir.lowering.schedule.steps import CLEANUPS

from .runtime import faults

_MOST_SHOWN = 20


@dataclass
class Nest:
    """Equal nests that share their code are one, at the place of the first."""

    place: str
    """`file:line:col`"""
    schedule: str
    runs: int = 0
    seconds: float = 0
    flops: float = 0
    bytes: float = 0


class Profile(list[Nest]):
    """The nests that ran, slowest first. Printed, it is a table."""

    def __repr__(self) -> str:
        total = sum(nest.seconds for nest in self) or 1
        lines = ["share       ms   runs GFLOP/s    GB/s  nest"]
        for nest in self[:_MOST_SHOWN]:
            rates = (f"{work / nest.seconds / 1e9:7.1f}" for work in (nest.flops, nest.bytes))
            figures = f"{nest.seconds / total:5.1%} {nest.seconds * 1e3:8.3f} {nest.runs:6}"
            lines.append(" ".join([figures, *rates, f" {nest.place}  {nest.schedule}".rstrip()]))
        if rest := self[_MOST_SHOWN:]:
            seconds = sum(nest.seconds for nest in rest)
            lines.append(f"{seconds / total:5.1%} {seconds * 1e3:8.3f} in {len(rest)} more nests")
        return "\n".join(lines)


class Clocks:
    """What the optimiser says of the nests, and the functions that their code calls."""

    def __init__(self) -> None:
        self.timed: list[Any] = []
        self.schedules: list[Any] = []
        self.runs: list[tuple[int, float, float, float]] = []
        self._starts: dict[int, list[float]] = {}
        numbers = ctypes.c_int64, ctypes.c_double, ctypes.c_double
        self.symbols = {
            START: faults.callback(self._start, None),
            STOP: faults.callback(self._stop, None, *numbers),
        }

    def _start(self) -> None:
        self._starts.setdefault(threading.get_ident(), []).append(perf_counter())

    def _stop(self, number: int, flops: float, size: float) -> None:
        """A nest that calls a function does not count the time of the nests in that."""
        now, starts = perf_counter(), self._starts[threading.get_ident()]
        seconds = now - starts.pop()
        starts[:] = [start + seconds for start in starts]
        self.runs.append((number, seconds, flops, size))

    def profile(self) -> Profile:
        steps = {(x.function, x.loc): x.steps for x in self.schedules if x.nest is not None}
        nests: dict[int, Nest] = {}
        for number, seconds, flops, size in self.runs:
            if number not in nests:
                function, line, start = self.timed[number]
                place = f"{at.file}:{at.line}:{at.column}" if (at := line.place) else function
                named = (x for x in steps.get((function, start), ()) if x.name not in CLEANUPS)
                nests[number] = Nest(place, "; ".join(map(str, named)))
            nest = nests[number]
            nest.runs, nest.seconds = nest.runs + 1, nest.seconds + seconds
            nest.flops, nest.bytes = nest.flops + flops, nest.bytes + size
        return Profile(sorted(nests.values(), key=lambda nest: -nest.seconds))
