"""A function's arguments and results as a frame of bytes, and the entry point that takes one.

One pointer is all that Python passes, so no platform's way with f16, i128 or structs matters.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from minimlir.ir import FunctionType, LocatedError, Op, Type
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import listed
from minimlir.ir.strings import quote
from minimlir.jit.descriptor import WORD

from .arrays import memref_port
from .port import Port
from .scalars import scalar_port


class Signature:
    """The frame holds the arguments and then the results."""

    def __init__(self, function: Op) -> None:
        """Raises a `LocatedError` if Python has no value for one of the types."""
        self.function = function
        self.name: str = function.props["sym_name"]
        type = function_type(function)
        self.arguments = [*map(self._port, type.inputs)]
        self.results = [*map(self._port, type.results)]
        sizes = (port.size for port in (*self.arguments, *self.results))
        *offsets, self.frame_size = accumulate(sizes, initial=0)
        self.argument_offsets = offsets[: len(self.arguments)]
        self.result_offsets = offsets[len(self.arguments) :]

    def _port(self, type: Type) -> Port:
        if port := scalar_port(type) or memref_port(type):
            return port
        message = f"{spell_symbol(self.name)} cannot be called from Python, which has no {type}"
        raise LocatedError(self.function.loc, message)

    def entry_point(self, name: str) -> str:
        """LLVM IR for `void name(ptr frame)`."""
        lines, passed = [], []

        def slot(offset: int) -> str:
            lines.append(f"%at{offset} = getelementptr i8, ptr %frame, i64 {offset}")
            return f"ptr %at{offset}, align {WORD}"

        for port, start in zip(self.arguments, self.argument_offsets, strict=True):
            for word, type in enumerate(port.parameters):
                offset = start + word * WORD
                lines.append(f"%in{offset} = load {type}, {slot(offset)}")
                passed.append(f"{type} %in{offset}")
        returned = _returned_type([port.llvm_type for port in self.results])
        convention = self.function.props.get("convention", "ccc")
        call = f"call {convention} {returned} @{quote(self.name)}({listed(passed)})"
        lines.append(f"%out = {call}" if self.results else call)
        for i, (port, offset) in enumerate(zip(self.results, self.result_offsets, strict=True)):
            value = "%out"
            if len(self.results) > 1:
                lines.append(f"{(value := f'%out{i}')} = extractvalue {returned} %out, {i}")
            lines.append(f"store {port.llvm_type} {value}, {slot(offset)}")
        return "\n  ".join([f"define void @{name}(ptr %frame) {{", *lines, "ret void\n}"])


def _returned_type(results: Sequence[str]) -> str:
    if len(results) > 1:
        return f"{{ {listed(results)} }}"
    return results[0] if results else "void"


def function_type(function: Op) -> FunctionType:
    """The type of a `func.func` or an `llvm.func`."""
    type = function.props["function_type"]
    return FunctionType(tuple(type.inputs), tuple(type.results))
