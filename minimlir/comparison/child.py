"""Runs jobs in a child process, where a crash or an endless loop ends only the child."""

from __future__ import annotations

import faulthandler
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TypeVar

T = TypeVar("T")
MOST_OUTPUT = 64 << 20
_MOST_MEMORY = 4 << 30
_HAS_LIMITS = hasattr(signal, "setitimer")
"""Windows has none on memory or on CPU time, so there a job has a limit on wall time."""


class Crashed(Exception):
    """A job gave no result. The message is the cause, and then the job's standard error."""

    def __init__(self, cause: str, log: str, timed_out: bool = False) -> None:
        super().__init__(f"{cause}: {log}")
        self.cause, self.timed_out = cause, timed_out
        # The JIT compiles at the first call, so only Python's stack tells the two phases apart.
        self.was_running = bool(log) and not re.search(r"(?m) in _?compile\w*$|^Traceback", log)


class Child:
    """It starts with the first job, and again after a crash."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()
        self.seconds = 0.0
        """The CPU time of all jobs so far."""

    def run(self, seconds: float, job: Callable[..., T], *arguments: object) -> T:
        """Call an importable function with a limit on CPU time. Raises `Crashed`."""
        process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        start = self._log.seek(0, os.SEEK_END)
        try:
            pickle.dump((seconds, job, arguments), process.stdin)
            process.stdin.flush()
            answer: T
            answer, spent = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status = process.wait()
            self._log.seek(start)
            log = self._log.read().decode(errors="replace")
            self.close()
            timed_out = status == -signal.SIGPROF if _HAS_LIMITS else "Timeout (" in log
            self.seconds += seconds * timed_out
            cause = signal.strsignal(-status) if status < 0 else log.strip().rpartition("\n")[2]
            raise Crashed(cause or "Exit", log, timed_out) from None
        self.seconds += spent
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
        )
        self._process = self._resources.enter_context(process)
        self._resources.callback(process.kill)
        return process

    def close(self) -> None:
        self._process = None
        with suppress(BrokenPipeError):
            self._resources.close()


def serve() -> None:
    """Answer jobs until standard input ends. An exception ends the child, as a crash does."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Programs print.
    faulthandler.enable()
    if _HAS_LIMITS:
        _set_limits()
    while True:
        try:
            seconds, job, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        start = time.process_time()
        if _HAS_LIMITS:
            signal.setitimer(signal.ITIMER_PROF, seconds)
        else:
            faulthandler.dump_traceback_later(2 * seconds, exit=True)
        pickle.dump((job(*arguments), time.process_time() - start), answers)
        answers.flush()
        faulthandler.cancel_dump_traceback_later()


def _set_limits() -> None:
    import resource

    limits = {resource.RLIMIT_DATA: _MOST_MEMORY, resource.RLIMIT_FSIZE: MOST_OUTPUT}
    for kind, limit in (limits | {resource.RLIMIT_CORE: 0}).items():
        with suppress(ValueError, OSError):  # It is lower already.
            resource.setrlimit(kind, (limit, limit))
    faulthandler.register(signal.SIGPROF, chain=True)
