"""What the transform ops share: the types of handles, and lists of sizes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from minimlir.ir import Op, Type, Value, mixed
from minimlir.ir.attributes import DenseArrayAttr
from minimlir.ir.constraints import Constraint
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.fields import operand, prop, results
from minimlir.ir.kinds import INT64, PRESENCE, Int, ListOf
from minimlir.ir.types import I1, I64, OpaqueType
from minimlir.syntax.directives import read_mixed
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

ANY_OP = OpaqueType("transform.any_op")
_TYPE = re.compile(r'transform\.(?:any_op|op<"(.*)">|(any_param|param<.*>))')
INTEGERS, POSITIVE = ListOf(INT64), Int(I64, "a positive number", lambda number: number > 0)
TYPED = "attr-dict `:` functional-type"


def _match(type: Type) -> re.Match[str] | None:
    return _TYPE.fullmatch(type.text) if isinstance(type, OpaqueType) else None


def op_name_of(type: Type) -> str | None:
    """The name in `!transform.op<"name">`."""
    return match[1] if (match := _match(type)) else None


HANDLE = Constraint("a handle to ops", lambda type: bool((m := _match(type)) and not m[2]))
HANDLE_OR_PARAM = Constraint("a handle to ops, or a parameter", lambda type: bool(_match(type)))


def flag() -> Any:
    return prop(PRESENCE, default=False)


class Transform(Op):
    """An op that takes the payload ops of one handle."""

    target: Value = operand(HANDLE)
    outputs: Sequence[Value] = results(HANDLE_OR_PARAM)
    syntax: ClassVar[Any] = f"$target {TYPED}"
    gives: ClassVar[int | None] = 1
    """How many results it has, if that is fixed."""
    consumes: ClassVar[bool] = True
    """Whether handles to the target's ops, and to the ops in those, are invalid afterwards."""

    def verify(self) -> None:
        if self.gives not in (None, len(self.results)):
            raise self.error(f"has {count(self.gives or 0, 'result')}, not {len(self.results)}")


class Query(Transform):
    """One that leaves the payload as it is."""

    consumes = False


class InPlace(Transform):
    """One that has no results, and leaves handles valid."""

    syntax = "$target attr-dict `:` type($target)"
    gives, consumes = 0, False


class Sizes(Piece):
    """`[%a, 4, [8]]`, of which the last is scalable, or `*(%all)`.

    The numbers go to the property `static`, and the handles to the operands `dynamic`.
    """

    def __init__(self, static: str, dynamic: str, scalable: bool = False, packed: str = "") -> None:
        self.static, self.dynamic, self.scalable, self.packed = static, dynamic, scalable, packed
        self.props = (static, "scalable_sizes") if scalable else (static,)
        self.grammar = '"[" sizes "]"' + ' | "*" "(" VALUE ")"' * bool(packed)
        self.rules = f"""
            sizes: _list{{{"_size" if scalable else "_index"}}}?
            _size: _index | scaled
            scaled: "[" _index "]"
        """

    def read(self, draft: Draft, *items: Any) -> None:
        if not isinstance(sizes := items[0], list):
            draft.uses[self.packed] = items
            return
        numbers = [size[0] if isinstance(size, list) else size for size in sizes]
        read_mixed(draft, self.static, self.dynamic, numbers)
        if self.scalable:
            marks = tuple(int(isinstance(size, list)) for size in sizes)
            draft.props["scalable_sizes"] = DenseArrayAttr(I1, marks)

    def is_present(self, op: Op) -> bool:
        return bool(getattr(op, self.static) or getattr(op, self.packed, None))

    def write(self, op: Op, printer: Printer) -> str:
        if packed := getattr(op, self.packed, None):
            return f"*({printer.value(packed)})"
        sizes = mixed.join(getattr(op, self.static), getattr(op, self.dynamic))
        texts = [size if isinstance(size, int) else printer.value(size) for size in sizes]
        return f"[{listed(f'[{x}]' if n in scalable_in(op) else x for n, x in enumerate(texts))}]"


def scalable_in(op: Op) -> frozenset[int]:
    """The positions of the op's scalable sizes."""
    marks = op.props.get("scalable_sizes")
    return frozenset(n for n, mark in enumerate(marks.values if marks else ()) if mark)
