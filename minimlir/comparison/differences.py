"""Finds where the observable behaviour of two interpreted calls differs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from minimlir.dialects import func, memref
from minimlir.interpreter.memory import Buffer, MemRef
from minimlir.interpreter.memref import global_memref
from minimlir.interpreter.tolerance import InexactFloat
from minimlir.interpreter.values import Complex, Poison, points, spell
from minimlir.ir import Type
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import listed
from minimlir.ir.types import element_type

from .races import UNORDERED
from .trial import Output, Trial

STOP = "stop"


def agrees(before: Any, after: Any) -> bool:
    """Whether `after` refines `before`. Poison allows anything, and all NaNs are alike."""
    if isinstance(before, Poison) or isinstance(after, Poison):
        return isinstance(before, Poison) or after.cause == UNORDERED.cause
    if isinstance(before, Complex):
        return agrees(before.real, after.real) and agrees(before.imag, after.imag)
    if not isinstance(before, float):
        return isinstance(before, MemRef) or bool(before == after)
    if math.isnan(before) and math.isnan(after):
        return True
    if isinstance(before, InexactFloat):
        return (
            before == after
            or before.tolerance == math.inf
            or abs(before - after) <= before.tolerance
        )
    return bool(before == after) and math.copysign(1, before) == math.copysign(1, after)


def value_differences(what: str, before: Any, after: Any, type: Type) -> Iterator[str]:
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
        if before.shape != after.shape:
            yield f"{what} had the shape [{listed(before.shape)}], and now [{listed(after.shape)}]"
            return
        for at in points(before.shape):
            yield from value_differences(
                f"{what}[{listed(at)}]", before[at], after[at], element_type(type)
            )
    elif isinstance(before, np.ndarray):
        if not all(agrees(each, after) for each in before.flat):
            yield f"{what} is now poison, from {after.cause}"
    elif not agrees(before, after):
        slack = f" ± {before.tolerance:.2g}" if isinstance(before, InexactFloat) else ""
        cause = f", from {after.cause}" if isinstance(after, Poison) else ""
        yield f"{what} was {spell(before, type)}{slack}, and is now {spell(after, type)}{cause}"


def differences(before: Trial, after: Trial) -> dict[str, str]:
    """The first difference in each result, argument and global. `before` must be defined."""
    found = ((key, next(texts, "")) for key, texts in _observables(before, after))
    return {key: text for key, text in found if text}


def _observables(before: Trial, after: Trial) -> Iterator[tuple[str, Iterator[str]]]:
    if after.stop and not (before.stop and after.is_defined):
        yield STOP, iter([f"it now stops:\n{after.stop.located()}"])
    if before.stop and not after.stop:
        yield STOP, iter([f"it no longer stops:\n{before.stop.located()}"])
    yield "output", _output_differences(before, after)
    if before.stop or after.stop:
        return
    types = before.function.function_type.results
    for n, values in enumerate(zip(before.results, after.results, types, strict=True)):
        yield f"result {n}", value_differences(f"result {n}", *values)
    pairs = zip(argument_names(before.function), before.arguments, after.arguments, strict=True)
    for name, first, second in pairs:
        if isinstance(first, MemRef) and isinstance(second, MemRef):
            yield name, _memory_differences(name, first, second)
    for name in sorted(before.globals.keys() | after.globals.keys()):
        ops = [trial.symbols.get(name) for trial in (before, after)]
        if all(isinstance(op, memref.Global) and op.sym_visibility != "private" for op in ops):
            first, second = (global_memref(name, trial) for trial in (before, after))
            yield spell_symbol(name), _memory_differences(spell_symbol(name), first, second)


def _output_differences(before: Trial, after: Trial) -> Iterator[str]:
    nothing = Output("nothing")
    for n, (old, new) in enumerate(zip_longest(before.outputs, after.outputs, fillvalue=nothing)):
        if old.what != new.what:
            yield f"item {n} of the output was {old.what}, and is now {new.what}"
        elif old.type:
            what = f"item {n} of the output, {old.what},"
            yield from value_differences(what, old.value, new.value, old.type)


def argument_names(function: func.Func) -> list[str]:
    return [each.name or f"%arg{each.index}" for each in function.body.entry.arguments]


def spell_cell(name: str, memref: MemRef, cell: int) -> str:
    """A cell of a memref's buffer, as an element of the memref if it is one."""
    points = islice(memref.points(), 1 << 20) if memref.element is memref.buffer.scalar else ()
    point = next((at for at in points if memref.base + memref.position(at) == cell), None)
    return f"cell {cell} of {name}'s buffer" if point is None else f"{name}[{listed(point)}]"


def _memory_differences(name: str, before: MemRef, after: MemRef) -> Iterator[str]:
    """The whole buffer counts, even between and around the memref's elements."""
    old: Buffer = before.buffer
    if after.buffer.ending and not old.ending:
        yield f"{name} is now freed"
    for cell in () if old.ending else sorted(old.cells.keys() | after.buffer.cells.keys()):
        first, second = old.peek(cell), after.buffer.peek(cell)
        if not agrees(first, second):
            yield from value_differences(spell_cell(name, before, cell), first, second, old.scalar)
