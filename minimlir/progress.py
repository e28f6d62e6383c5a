"""Shows what a long compile is doing, on a terminal or in a notebook."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Event, Thread, local

_QUIET_SECONDS, _REFRESH_SECONDS, _WIDTH = 2.0, 0.25, 79
_current = local()


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Names a part of a compile. The outermost starts the clock, and clears the line at its end."""
    with ExitStack() as cleanup:
        (stages := vars(_current).setdefault("stages", [])).append(name)
        cleanup.callback(stages.pop)
        is_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
        if len(stages) == 1 and (is_notebook or getattr(sys.stderr, "isatty", bool)()):
            thread = Thread(target=_show, args=(stages, done := Event()), daemon=True)
            thread.start()
            cleanup.callback(thread.join)
            cleanup.callback(done.set)
        yield


def _show(stages: list[str], done: Event) -> None:
    start = time.monotonic()
    if not done.wait(_QUIET_SECONDS):
        while not done.wait(_REFRESH_SECONDS):
            line = f"minimlir [{time.monotonic() - start:.0f} s] {''.join(stages[-1:])}"
            print(f"\r{line:{_WIDTH}.{_WIDTH}}", end="", file=sys.stderr, flush=True)
        print(f"\r{'':{_WIDTH}}\r", end="", file=sys.stderr, flush=True)
