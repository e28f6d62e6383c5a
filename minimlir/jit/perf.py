"""Names the JIT's code for Linux's `perf`, which looks in a file for what no library holds."""

from __future__ import annotations

import os
from itertools import pairwise

from llvmlite.binding import ObjectFileRef

from minimlir.guard import in_llvm
from minimlir.ir import Op

from .engine import ObjectCode
from .runtime.loader import LoadedCode


def is_wanted() -> bool:
    return os.environ.get("MINIMLIR_PERF", "0") not in ("", "0") and os.name == "posix"


def label(function: Op) -> str:
    place = function.loc.place
    text = function.props["sym_name"] + (f" {place.file}:{place.line}" if place else "")
    return "".join(c if c.isprintable() else "?" for c in text)


@in_llvm
def announce(code: ObjectCode, loaded: LoadedCode) -> None:
    """Adds each labelled function to the process's map. It ends where the next one starts."""
    starts = sorted((loaded.address(symbol), text) for symbol, text in code.labels)
    size = sum(x.size() for x in ObjectFileRef.from_data(code.image).sections() if x.is_text())
    spans = pairwise([*starts, (starts[0][0] + size, "")])
    lines = (f"{start:x} {end - start:x} {text}\n" for (start, text), (end, _) in spans)

    def privately(path: str, flags: int) -> int:
        return os.open(path, flags | os.O_NOFOLLOW, 0o600)

    with open(f"/tmp/perf-{os.getpid()}.map", "a", encoding="utf-8", opener=privately) as file:
        file.writelines(lines)
