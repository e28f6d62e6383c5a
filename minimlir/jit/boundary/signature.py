"""A function's arguments and results as Python sees them, and their places in a frame of bytes."""

from __future__ import annotations

import inspect
from functools import cached_property
from keyword import iskeyword

from minimlir.ir import FunctionType, LocatedError, Op, Type
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import listed
from minimlir.jit.c_abi import OTHER_CONVENTIONS

from .arrays import ArraySlot, array_slot
from .scalars import ScalarSlot, scalar_slot

ENTRY = "minimlir.entry"
"""The function of each variant that takes a frame."""
Slot = ArraySlot | ScalarSlot
"""Where a value of some `type` lies in the frame: `size` bytes, in whole words, from `offset`.

`pack(value, keep)` checks a value and gives those bytes. Memory that must last through the call
goes in `keep`. The message of its `TypeError` or `ValueError` is a clause for `restated`.
"""


def restated(error: TypeError | ValueError, subject: str) -> Exception:
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{subject}: {error}")


class Signature:
    """The frame holds the arguments and then the results."""

    def __init__(self, function: Op, use: str = "called from") -> None:
        """Raises a `LocatedError` if Python has no value for one of the types."""
        self.loc, self._use = function.loc, use
        entry = function.regions[0].first
        self.names = [value.name for value in entry.arguments] if entry else []
        self.name: str = function.props["sym_name"]
        type = function.props["function_type"]  # Of a `func.func` or of an `llvm.func`.
        self.type = FunctionType(type.inputs, type.results)
        if getattr(type, "variadic", False) or function.attrs.keys() & OTHER_CONVENTIONS:
            raise self._refusal("because it takes bare pointers or variable arguments")
        self.arguments = [*map(self._slot, type.inputs)]
        self.results = [*map(self._slot, type.results)]
        self.frame_size = 0
        for slot in (*self.arguments, *self.results):
            slot.offset = self.frame_size
            self.frame_size += slot.size

    @cached_property
    def in_python(self) -> inspect.Signature:
        """An argument whose name Python cannot spell is called `arg0`, `arg1` and so on."""
        names = [(name or "").removeprefix("%") for name in self.names]
        for position, name in enumerate(names):
            if not name.isidentifier() or iskeyword(name) or name in names[:position]:
                name = f"arg{position}"
                while name in names:
                    name += "_"
                names[position] = name
        kind, results = inspect.Parameter.POSITIONAL_OR_KEYWORD, self.type.results
        parameters = [
            inspect.Parameter(name, kind, annotation=str(type))
            for name, type in zip(names, self.type.inputs, strict=True)
        ]
        returned = f"({listed(results)})" if results[1:] else listed(results) or None
        return inspect.Signature(parameters, return_annotation=returned)

    def __str__(self) -> str:
        parameters = (f"{p.name}: {p.annotation}" for p in self.in_python.parameters.values())
        name, returned = spell_symbol(self.name).removeprefix("@"), self.in_python.return_annotation
        return f"{name}({listed(parameters)})" + (f" -> {returned}" if returned else "")

    def _slot(self, type: Type) -> Slot:
        if slot := scalar_slot(type) or array_slot(type):
            return slot
        raise self._refusal(f"which has no value for {type}")

    def _refusal(self, reason: str) -> LocatedError:
        message = f"{spell_symbol(self.name)} cannot be {self._use} Python, {reason}"
        return LocatedError(self.loc, message)
