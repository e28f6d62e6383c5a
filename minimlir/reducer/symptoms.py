"""What makes a program interesting: a command's exit status, or what some passes do to it."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from traceback import extract_tb

from minimlir.ir import Error, LocatedError, Op, verify
from minimlir.ir.diagnostics import reporting_to
from minimlir.ir.location import Source
from minimlir.ir.strings import to_bytes
from minimlir.lowering.pipelines import STEPS
from minimlir.rewrite.passes import Nested, Pipeline, Runner, Step, schedule
from minimlir.syntax.parser import parse_source

_QUICK_CALLS, _QUICK_STEPS = 24, 30_000


class Command:
    """A shell command that exits with 0 on an interesting file, its last argument."""

    def __init__(self, command: str, path: Path) -> None:
        quoted = shlex.quote(str(path)) if os.name == "posix" else f'"{path}"'
        self._line, self._path = f"{command} {quoted}", path
        self._seconds: float | None = None

    def __call__(self, text: str) -> bool:
        """A reduced program may never end, so the first run sets a limit for the others."""
        self._path.write_bytes(to_bytes(text))
        start, quiet = time.monotonic(), subprocess.DEVNULL
        process = subprocess.Popen(
            self._line, shell=True, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
        try:
            status = process.wait(self._seconds)
        except subprocess.TimeoutExpired:
            return False
        finally:
            if process.returncode is None:
                _kill(process)
        self._seconds = self._seconds or 2 + 4 * (time.monotonic() - start)
        return status == 0


def _kill(process: subprocess.Popen[bytes]) -> None:
    """The shell's children too."""
    if os.name == "posix":
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    else:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.wait()


class _Failure(Exception):
    """Its message leaves out what differs between two inputs with the same fault."""


class Passes:
    """Finds what some passes do wrong on one program, and then looks for the same on others."""

    def __init__(self, steps: Sequence[Step | Nested], text: str) -> None:
        self._steps, self._compares, self._is_thorough = steps, True, True
        if not (found := self._symptom(text)):
            raise Error("the passes give valid IR, and no call shows a changed result")
        self.symptom, self._compares = found, found == _CHANGED

    def __call__(self, text: str) -> bool:
        return self._symptom(text) == self.symptom

    def _symptom(self, text: str) -> str | None:
        before = parse_source(Source(text), allow_unregistered=True)
        after = before.clone()
        try:
            with reporting_to(lambda _: None), redirect_stdout(StringIO()):
                for step, op in schedule(self._steps, after):
                    Runner(STEPS, _failing).run(step, op)
        except _Failure as failure:
            return str(failure)
        return _CHANGED if self._compares and self._differs(before, after) else None

    def _differs(self, before: Op, after: Op) -> bool:
        from minimlir.comparison import compare_modules  # It needs NumPy.

        if str(before) == str(after):
            return False
        if compare_modules(before, after, calls=_QUICK_CALLS, steps=_QUICK_STEPS).differs:
            self._is_thorough = False  # From here on, short calls will do.
            return True
        return self._is_thorough and compare_modules(before, after).differs


_CHANGED = "the passes change a result"


@contextmanager
def _failing(step: Step, op: Op) -> Iterator[None]:
    """Names the way in which a single pass fails."""
    if isinstance(step.function, Pipeline):
        yield
        return
    outcome = "fails"
    try:
        yield
        outcome = "gives invalid IR"
        verify(op)
    except _Failure:
        raise
    except LocatedError as error:
        raise _Failure(f"'{step.name}' {outcome}: {gist(error.diagnostic.message)}") from None
    except Exception as error:
        frame = extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        raise _Failure(f"'{step.name}' crashes: {type(error).__name__} at {place}") from None


def gist(message: str) -> str:
    """The first words of a message, without the names, types and numbers of one program."""
    words = re.findall(r"(?<![\w%@<.])[A-Za-z_.]{2,}(?![\w<.])", message.partition("\n")[0])
    return " ".join(words[:8])
