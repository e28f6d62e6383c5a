"""The parts of memref ops' syntax that format strings cannot express."""

from __future__ import annotations

from functools import partial
from typing import Any

from minimlir.ir import UNIT, AffineMap, Invalid, MemRefType, Op
from minimlir.ir.dense import ResourceAttr
from minimlir.ir.types import TensorType
from minimlir.syntax.draft import RESULTS, Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer


class ResultTypes(Piece):
    """`memref<f32>, index, index, index`: the types of all the results, across fields."""

    grammar = "_list{TYPE}"

    def read(self, draft: Draft, *items: Any) -> None:
        draft.types[RESULTS] = items

    def write(self, op: Op, printer: Printer) -> str:
        return printer.types_of(op.results)


class Permutation(Piece):
    """`(i, j) -> (j, i)`"""

    grammar = '"(" names ")" "->" "(" names ")"'
    rules = "names: _list{WORD}?"
    props = ("permutation",)

    def read(self, draft: Draft, *items: Any) -> None:
        dims, order = items
        if sorted(dims) != sorted(order) or len(set(dims)) < len(dims):
            raise Invalid("a permutation must name each of its dimensions once on each side")
        draft.props["permutation"] = AffineMap.selecting(len(dims), map(dims.index, order))

    def write(self, op: Any, printer: Printer) -> str:
        return str(op.permutation.body)


class TypeAndInitialValue(Piece):
    """`memref<2xi32> = dense<[1, 2]>`: the elements take their type from the memref's."""

    grammar = 'TYPE ["=" initial]'
    rules = """
        !initial: "uninitialized" | ("dense" | "sparse") ELEMENTS | "dense_resource" "<" WORD ">"
    """
    props = ("type", "initial_value")

    def read(self, draft: Draft, *items: Any) -> None:
        type, initial = items
        if not isinstance(type, MemRefType) or not type.is_static:
            raise Invalid(f"a global needs a memref type of static shape, not {type}")
        tensor = partial(TensorType, type.shape, type.element)  # There may be no such type.
        draft.props["type"] = type
        match initial:
            case ["uninitialized"]:
                draft.props["initial_value"] = UNIT
            case ["dense", literal]:
                draft.props["initial_value"] = literal.dense(tensor())
            case ["sparse", literal]:
                draft.props["initial_value"] = literal.sparse(tensor())
            case [_, _, key, _]:
                draft.props["initial_value"] = ResourceAttr(tensor(), key)

    def write(self, op: Any, printer: Printer) -> str:
        text, value = printer.show(op.type), op.initial_value
        if value is None:
            return text
        if value is UNIT:
            return f"{text} = uninitialized"
        return f"{text} = {printer.show(value).removesuffix(f' : {printer.show(value.type)}')}"
