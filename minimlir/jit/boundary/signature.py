"""A function's arguments and results as a frame of bytes, and the entry point that takes one.

One pointer is all that Python passes, so no platform's way with f16, i128 or structs matters.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import accumulate
from keyword import iskeyword

from minimlir.ir import FunctionType, LocatedError, Op, Type
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import listed
from minimlir.ir.strings import quote
from minimlir.jit.descriptor import WORD
from minimlir.jit.extract import OTHER_CONVENTIONS
from minimlir.lowering.emit.values import member_types, spell_type
from minimlir.lowering.to_llvm.convention import Convention

from .arrays import memref_port
from .port import Port
from .scalars import scalar_port

ENTRY = "minimlir.entry"
CALLBACK = "minimlir.callback"


class Signature:
    """The frame holds the arguments and then the results."""

    def __init__(self, function: Op, use: str = "called from") -> None:
        """Raises a `LocatedError` if Python has no value for one of the types."""
        self.function, self._use = function, use
        self.name: str = function.props["sym_name"]
        type = function.props["function_type"]  # Of a `func.func` or of an `llvm.func`.
        self.type = FunctionType(type.inputs, type.results)
        if getattr(type, "variadic", False) or function.attrs.keys() & OTHER_CONVENTIONS:
            raise self._refusal("because it takes bare pointers or variable arguments")
        self.arguments = [*map(self._port, type.inputs)]
        self.results = [*map(self._port, type.results)]
        sizes = (port.size for port in (*self.arguments, *self.results))
        *offsets, self.frame_size = accumulate(sizes, initial=0)
        self.argument_offsets = offsets[: len(self.arguments)]
        self.result_offsets = offsets[len(self.arguments) :]

    @cached_property
    def in_python(self) -> inspect.Signature:
        """An argument whose name Python cannot spell is called `arg0`, `arg1` and so on."""
        values = self.function.regions[0].entry.arguments
        names = [(value.name or "").removeprefix("%") for value in values]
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

    def _port(self, type: Type) -> Port:
        if port := scalar_port(type) or memref_port(type):
            return port
        raise self._refusal(f"which has no value for {type}")

    def _refusal(self, reason: str) -> LocatedError:
        message = f"{spell_symbol(self.name)} cannot be {self._use} Python, {reason}"
        return LocatedError(self.function.loc, message)

    def entry_point(self) -> str:
        """LLVM IR for `void ENTRY(ptr frame)`."""
        lines: list[str] = []
        passed = []
        slot = partial(_slot, lines)
        for offset, type in self._fields():
            lines.append(f"%in{offset} = load {type}, {slot(offset)}")
            passed.append(f"{type} %in{offset}")
        returned = Convention(self.type).type.result
        kind = self.function.props.get("convention", "ccc")
        call = f"call {kind} {spell_type(returned)} @{quote(self.name)}({listed(passed)})"
        call += " noinline"  # Or LLVM would optimise the body twice.
        lines.append(f"%out = {call}" if self.results else call)
        if len(self.results) == 1:
            lines.append(f"store {spell_type(returned)} %out, {slot(self.result_offsets[0])}")
        elif self.results:
            for i, type in enumerate(map(spell_type, member_types(returned))):
                lines.append(f"%out{i} = extractvalue {spell_type(returned)} %out, {i}")
                lines.append(f"store {type} %out{i}, {slot(self.result_offsets[i])}")
        return "\n  ".join([f"define void @{ENTRY}(ptr %frame) {{", *lines, "ret void\n}"])

    def exit_point(self) -> str:
        """The reverse: LLVM IR that defines the function by a call of `CALLBACK(ptr frame)`."""
        frame, returned = f"[{self.frame_size} x i8]", Convention(self.type).type.result
        lines = [f"%frame = alloca {frame}, align {WORD}"]
        lines.append(f"store {frame} zeroinitializer, ptr %frame")
        slot = partial(_slot, lines)
        for offset, type in self._fields():
            lines.append(f"store {type} %in{offset}, {slot(offset)}")
        lines.append(f"call void @{CALLBACK}(ptr %frame)")
        whole, value = spell_type(returned), "poison"
        if len(self.results) == 1:
            lines.append(f"{(value := '%out')} = load {whole}, {slot(self.result_offsets[0])}")
        else:
            for i, type in enumerate(map(spell_type, member_types(returned))):
                lines.append(f"%out{i} = load {type}, {slot(self.result_offsets[i])}")
                lines.append(f"%all{i} = insertvalue {whole} {value}, {type} %out{i}, {i}")
                value = f"%all{i}"
        parameters = listed(f"{type} %in{offset}" for offset, type in self._fields())
        head = f"declare void @{CALLBACK}(ptr)\ndefine {whole} @{quote(self.name)}({parameters}) {{"
        return "\n  ".join([head, *lines, f"ret {whole} {value}\n}}"])

    def _fields(self) -> Iterator[tuple[int, str]]:
        """Where each argument of the lowered function is in the frame, and its type."""
        convention = Convention(self.type)
        for port, start in zip(self.arguments, self.argument_offsets, strict=True):
            for word, type in enumerate(convention.argument_types(port.type)):
                yield start + word * WORD, spell_type(type)


def _slot(lines: list[str], offset: int) -> str:
    lines.append(f"%at{offset} = getelementptr i8, ptr %frame, i64 {offset}")
    return f"ptr %at{offset}, align {WORD}"
