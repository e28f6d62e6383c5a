"""The parts of the runtime of which a process has one copy, which all libraries share."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Mapping

from minimlir.jit.engine import LoadedCode, Units, compile_object
from minimlir.jit.stored import Compiled, cached

_loaded: dict[str, LoadedCode] = {}


def resident(
    units: Units, imports: Mapping[str, int], prepare: Callable[[LoadedCode], object]
) -> LoadedCode:
    """If Python threads race to load it, they agree on one copy. A lock could hang a fork."""
    code = LoadedCode(cached(units, lambda: Compiled(compile_object(units, 1))).code, imports)
    prepare(code)
    # Other threads may be running it while the interpreter shuts down, so it is never freed.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(code))
    return _loaded.setdefault(units.exports[0], code)
