"""LLVM IR that goes from a frame of bytes to a lowered function's convention, and back.

One pointer is all that Python passes, so no platform's way with f16, i128 or structs matters.
"""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.ir import Op
from minimlir.ir.diagnostics import listed
from minimlir.ir.strings import quote
from minimlir.jit.c_abi import bufferized, passed_as
from minimlir.jit.descriptor import WORD
from minimlir.lowering.emit.values import member_types, spell_type
from minimlir.lowering.to_llvm.convention import Convention, registers_of

from .signature import ENTRY, Signature

CALLBACK = "minimlir.callback"


def entry_point(signature: Signature, function: Op, callee: str, optnone: bool = False) -> str:
    """Defines `void ENTRY(ptr frame)`, which calls `callee`, the lowered `function`."""
    frame = _Frame(signature, callee)
    for offset, type in frame.arguments:
        frame.load(f"%in{offset}", type, offset)
    # Without `noinline`, LLVM would optimise the body twice.
    call = f"call {registers_of(function)} {frame.prototype} noinline"
    frame.lines.append(f"%out = {call}" if signature.results else call)
    if len(signature.results) == 1:
        frame.store("%out", frame.returned, signature.results[0].offset)
    for i, (offset, type) in enumerate(frame.members()):
        frame.lines.append(f"%out{i} = extractvalue {frame.returned} %out, {i}")
        frame.store(f"%out{i}", type, offset)
    return frame.define(f"void @{ENTRY}(ptr %frame){' noinline optnone' * optnone}", "void")


def exit_point(signature: Signature) -> str:
    """Defines the function, which has a result, by a call of `CALLBACK(ptr frame)`."""
    frame, storage = _Frame(signature, signature.name), f"[{signature.frame_size} x i8]"
    frame.lines.append(f"%frame = alloca {storage}, align {WORD}")
    frame.lines.append(f"store {storage} zeroinitializer, ptr %frame")
    for offset, type in frame.arguments:
        frame.store(f"%in{offset}", type, offset)
    frame.lines.append(f"call void @{CALLBACK}(ptr %frame)")
    whole = f"{frame.returned} poison"
    if len(signature.results) == 1:
        frame.load("%out", frame.returned, signature.results[0].offset)
        whole = f"{frame.returned} %out"
    for i, (offset, type) in enumerate(frame.members()):
        frame.load(f"%out{i}", type, offset)
        frame.lines.append(f"%all{i} = insertvalue {whole}, {type} %out{i}, {i}")
        whole = f"{frame.returned} %all{i}"
    return f"declare void @{CALLBACK}(ptr)\n{frame.define(frame.prototype, whole)}"


class _Frame:
    """The body of a function that has a `%frame`. Each argument is named after its offset."""

    def __init__(self, signature: Signature, name: str) -> None:
        convention = Convention(bufferized(signature.type))
        self._signature, self._result = signature, convention.type.result
        self.arguments = [
            (slot.offset + word * WORD, spell_type(type))
            for slot in signature.arguments
            for word, type in enumerate(convention.argument_types(passed_as(slot.type)))
        ]
        self.returned = spell_type(self._result)
        parameters = listed(f"{type} %in{offset}" for offset, type in self.arguments)
        self.prototype = f"{self.returned} @{quote(name)}({parameters})"
        self.lines: list[str] = []

    def members(self) -> Iterator[tuple[int, str]]:
        """The offset and the type of each result, if there are several, which make a struct."""
        if len(offsets := [slot.offset for slot in self._signature.results]) > 1:
            yield from zip(offsets, map(spell_type, member_types(self._result)), strict=True)

    def load(self, name: str, type: str, offset: int) -> None:
        self._access(f"{name} = load {type}", offset)

    def store(self, name: str, type: str, offset: int) -> None:
        self._access(f"store {type} {name}", offset)

    def _access(self, instruction: str, offset: int) -> None:
        self.lines.append(f"%at{offset} = getelementptr i8, ptr %frame, i64 {offset}")
        self.lines.append(f"{instruction}, ptr %at{offset}, align {WORD}")

    def define(self, prototype: str, result: str) -> str:
        return "\n  ".join([f"define {prototype} {{", *self.lines, f"ret {result}\n}}"])
