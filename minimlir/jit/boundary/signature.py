"""A function's arguments and results as a frame of bytes, and the entry point that takes one.

One pointer is all that Python passes, so no platform's way with f16, i128 or structs matters.
"""

from __future__ import annotations

from itertools import accumulate

from minimlir.ir import FunctionType, LocatedError, Op, Type
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import listed
from minimlir.ir.strings import quote
from minimlir.jit.descriptor import WORD
from minimlir.lowering.emit.values import member_types, spell_type
from minimlir.lowering.to_llvm.convention import Convention

from .arrays import memref_port
from .port import Port
from .scalars import scalar_port

ENTRY = "minimlir.entry"
_OTHER_CONVENTIONS = {"llvm.bareptr", "func.varargs"}


class Signature:
    """The frame holds the arguments and then the results."""

    def __init__(self, function: Op) -> None:
        """Raises a `LocatedError` if Python has no value for one of the types."""
        self.function = function
        self.name: str = function.props["sym_name"]
        type = function.props["function_type"]  # Of a `func.func` or of an `llvm.func`.
        self.type = FunctionType(type.inputs, type.results)
        if getattr(type, "variadic", False) or function.attrs.keys() & _OTHER_CONVENTIONS:
            raise self._refusal("because it takes bare pointers or variable arguments")
        self.arguments = [*map(self._port, type.inputs)]
        self.results = [*map(self._port, type.results)]
        sizes = (port.size for port in (*self.arguments, *self.results))
        *offsets, self.frame_size = accumulate(sizes, initial=0)
        self.argument_offsets = offsets[: len(self.arguments)]
        self.result_offsets = offsets[len(self.arguments) :]

    def _port(self, type: Type) -> Port:
        if port := scalar_port(type) or memref_port(type):
            return port
        raise self._refusal(f"which has no value for {type}")

    def _refusal(self, reason: str) -> LocatedError:
        message = f"{spell_symbol(self.name)} cannot be called from Python, {reason}"
        return LocatedError(self.function.loc, message)

    def entry_point(self) -> str:
        """LLVM IR for `void ENTRY(ptr frame)`."""
        convention = Convention(self.type)
        lines, passed = [], []

        def slot(offset: int) -> str:
            lines.append(f"%at{offset} = getelementptr i8, ptr %frame, i64 {offset}")
            return f"ptr %at{offset}, align {WORD}"

        for port, start in zip(self.arguments, self.argument_offsets, strict=True):
            for word, type in enumerate(map(spell_type, convention.argument_types(port.type))):
                offset = start + word * WORD
                lines.append(f"%in{offset} = load {type}, {slot(offset)}")
                passed.append(f"{type} %in{offset}")
        returned = convention.type.result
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
