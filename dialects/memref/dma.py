"""Transfers between memory spaces that run alongside the program."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from minimlir.ir import INDEX, Folded, Invalid, MemRefType, Op, Value, operand, operands
from minimlir.ir.constraints import MEMREF
from minimlir.ir.interfaces import require_indices
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .casts import fold_casts


class Transfer(NamedTuple):
    """The operands of a `memref.dma_start`. The first three are a memref and its indices."""

    source: Sequence[Value]
    target: Sequence[Value]
    tag: Sequence[Value]
    length: Value
    striding: Sequence[Value]


class _Operands(Piece):
    """`%source[%i], %target[%j], %length, %tag[%k], %stride, %per_stride`"""

    grammar = 'element "," element "," VALUE "," element ("," VALUE)*'
    rules = 'element: VALUE "[" _list{VALUE}? "]"'

    def read(self, draft: Draft, *items: Any) -> None:
        source, target, length, tag, *striding = items
        draft.uses["inputs"] = [*source, *target, length, *tag, *striding]
        draft.uses["memrefs"] = [source[0], target[0], tag[0]]

    def write(self, op: DmaStart, printer: Printer) -> str:
        def element(values: Sequence[Value]) -> str:
            return f"{printer.value(values[0])}[{printer.values(values[1:])}]"

        source, target, tag, length, striding = op.transfer
        texts = [element(source), element(target), printer.value(length), element(tag)]
        return ", ".join([*texts, *map(printer.value, striding)])


class _Types(Piece):
    """`memref<8xf32>, memref<8xf32, 1>, memref<1xi32>`: of the source, target and tag."""

    grammar = 'TYPE "," TYPE "," TYPE'

    def read(self, draft: Draft, *items: Any) -> None:
        types = dict(zip(draft.uses["memrefs"], items, strict=True))
        draft.types["inputs"] = [types.get(use, INDEX) for use in draft.uses["inputs"]]

    def write(self, op: DmaStart, printer: Printer) -> str:
        return printer.types_of(element[0] for element in op.transfer[:3])


class DmaStart(Op, name="memref.dma_start"):
    """Starts copying elements, and signals a tag when it is done."""

    inputs: Sequence[Value] = operands()
    syntax = (_Operands(), "attr-dict `:`", _Types())

    @property
    def transfer(self) -> Transfer:
        rest = list(self.inputs)

        def take(amount: int) -> list[Value]:
            taken, rest[:amount] = rest[:amount], []
            if len(taken) < amount:
                raise Invalid("has too few operands")
            return taken

        def indices(amount: int) -> list[Value]:
            taken = take(amount)
            if any(value.type is not INDEX for value in taken):
                raise Invalid("needs the type index for indices, lengths and strides")
            return taken

        def element() -> list[Value]:
            (memref,) = take(1)
            if not isinstance(memref.type, MemRefType):
                raise Invalid(f"needs a ranked memref as source, target and tag, not {memref.type}")
            return [memref, *indices(memref.type.rank)]

        source, target, (length,), tag = element(), element(), indices(1), element()
        return Transfer(source, target, tag, length, indices(len(rest)))

    def verify(self) -> None:
        if len(self.transfer.striding) not in (0, 2):
            raise self.error("needs both a stride and a number of elements for each, or neither")

    def fold(self) -> Folded:
        return fold_casts(self)


class DmaWait(Op, name="memref.dma_wait"):
    """Waits for the transfer that signals a tag."""

    tag: Value[MemRefType] = operand(MEMREF)
    indices: Sequence[Value] = operands(INDEX)
    length: Value = operand(INDEX)
    syntax = "$tag `[` $indices `]` `,` $length attr-dict `:` type($tag)"

    def verify(self) -> None:
        require_indices(self.tag, self.indices)

    def fold(self) -> Folded:
        return fold_casts(self)
