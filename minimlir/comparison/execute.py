"""The job of the child process: compile a function without optimisation, and call it once."""

from __future__ import annotations

import mmap
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minimlir.dialects import func, memref
from minimlir.interpreter.values import Array
from minimlir.ir import Block, Builder, Error, FunctionType, LocatedError, Op, SymbolTable
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.location import Source
from minimlir.syntax.parser import parse_source

from .arrays import View
from .child import MOST_OUTPUT
from .perturb import Perturbation, perturb

if TYPE_CHECKING:
    from minimlir.jit.library import Library

WORDS, NUMBERS = "the printed text", "the printed numbers"
_NUMBER = re.compile(r"(?<![\w.])(-?\d{1,15}(?:\.\d+)?(?:e[-+]?\d+)?)(?![\w.])")
_ADDRESS = re.compile(r"base@ = \w+")
_GETTER = "minimlir.get."

Observations = dict[str | int, Array]
"""Results, public globals and output by name, and the buffers of arguments by number."""


class Fault(NamedTuple):
    message: str
    position: int | None = None
    """Of the op that failed, in a walk of the module. None if the call could not be made."""


def execute(
    text: str, name: str, how: Perturbation, checked: bool, values: list[Any], data: list[bytes]
) -> Observations | Fault:
    """Calls a function as machine code. The views among `values` refer to `data`."""
    from minimlir.jit.runtime.native import libc

    # Mapped, so that each call sees the same alignment.
    memories = [np.frombuffer(mmap.mmap(-1, len(each) or 1), np.uint8) for each in data]
    for memory, each in zip(memories, data, strict=True):
        memory[: len(each)] = np.frombuffer(each, np.uint8)
    arguments = [each.on(memories) if isinstance(each, View) else each for each in values]
    function = None
    with tempfile.TemporaryFile() as output:
        os.dup2(output.fileno(), 1)
        try:
            library, has_state = _compile(text, name, how, checked)
            if has_state:  # The next call must find the globals as they were at first.
                _compile.cache_clear()
            function = library[name]
            returned = function(*arguments)
        except (Error, TypeError, ValueError) as error:
            if not isinstance(error, LocatedError):
                return Fault(str(error))
            if not function or not _compiles(function, arguments):
                return Fault(error.diagnostic.message)
            places = [op.loc.place for op in _parse(text).walk()]
            place = error.diagnostic.location.place
            return Fault(error.diagnostic.message, places.index(place) if place in places else 0)
        finally:
            sys.stdout.flush()
            libc.fflush(None)
        if output.seek(0, os.SEEK_END) >= MOST_OUTPUT:
            return Fault("it prints too much")
        output.seek(0)
        pieces = _NUMBER.split(_ADDRESS.sub("", output.read().decode("latin-1")))
    results = returned if isinstance(returned, tuple) else () if returned is None else (returned,)
    found: Observations = {WORDS: np.array(pieces[::2], object)}
    found[NUMBERS] = np.array(pieces[1::2], float)
    found |= {f"result {n}": np.array(each) for n, each in enumerate(results)}
    for view in (each for each in values if isinstance(each, View)):
        found[view.buffer] = memories[view.buffer][: len(data[view.buffer])].view(view.dtype)
    for getter in (each for each in library if each.startswith(_GETTER)):
        found[spell_symbol(getter.removeprefix(_GETTER))] = np.array(library[getter]())
    return found


def _compiles(function: Any, arguments: list[Any]) -> bool:
    """Whether an error came from running the code. The first call also compiles it."""
    try:
        function.inspect(*arguments)
    except Error:
        return False
    return True


def _parse(text: str) -> Op:
    return parse_source(Source(text), allow_unregistered=True)


def variables(module: Op) -> Iterator[memref.Global]:
    """The public globals that a function may change."""
    for op in module.children():
        is_variable = isinstance(op, memref.Global) and not op.is_constant
        if is_variable and op.props["sym_visibility"] != "private" and op.props["initial_value"]:
            assert isinstance(op, memref.Global)
            yield op


@lru_cache(maxsize=16)
def _compile(text: str, name: str, how: Perturbation, checked: bool) -> tuple[Library, bool]:
    """Compiles a function, and tells whether its library keeps state between calls."""
    from minimlir.jit.extract import SymbolGraph
    from minimlir.jit.program import Options
    from minimlir.jit.recipe import Recipe

    module = _parse(text)
    getters = [_getter(op) for op in variables(module)]
    for getter in getters:
        SymbolTable(module).add(getter)
    module = SymbolGraph(module).extract(name, *(getter.sym_name for getter in getters))
    globals = (op for op in module.children() if op.name.endswith(".global"))
    has_state = any(not getattr(op, "is_constant", False) for op in globals)
    if any(how):
        perturb(module, how)
    options = Options(opt_level=0, threads=1, checked=checked)
    return Recipe(module, options, {}, []).build(), has_state


def _getter(variable: memref.Global) -> func.Func:
    getter = func.Func(_GETTER + variable.sym_name, FunctionType((), (variable.type,)))
    b = Builder(getter.body.append(Block()), variable.loc)
    b.add(func.Return([b.emit(memref.GetGlobal(variable.sym_name, returns=variable.type))]))
    return getter
