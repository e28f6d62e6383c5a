"""Named ops that compute each element of the output by itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from minimlir.ir import AffineMap, Attribute, Builder, Value, define, prop
from minimlir.ir.kinds import Enum
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .named import CAST, Named, Props, Remappable
from .scalars import FUNCTIONS, apply, convert
from .structured import PARALLEL, Array, shape_of

_KIND = Enum(" ".join(FUNCTIONS), "linalg.elementwise_kind")


class Pointwise(Named):
    """Each input has the output's shape, or is a single element."""

    @property
    def maps(self) -> Sequence[AffineMap]:
        rank = len(shape_of(self.outs[0].type))
        ranks = (rank if shape_of(value.type) else 0 for value in self.operands)
        return [AffineMap.selecting(rank, range(each)) for each in ranks]

    @classmethod
    def arity(cls, props: Props) -> int:
        return 1


class Fill(Pointwise, name="linalg.fill"):
    """Sets every element to one value."""

    @classmethod
    def compute(cls, b: Builder, props: Props, *elements: Value) -> Value:
        return elements[0]

    def verify_definition(self) -> None:
        super().verify_definition()
        if isinstance(self.ins[0].type, Array):
            raise self.error(f"needs a scalar to fill with, but has {self.ins[0].type}")


class Copy(Pointwise, name="linalg.copy"):
    """Copies each element, converting it to the output's type."""

    cast: str | None = prop(CAST, default=None)

    @classmethod
    def compute(cls, b: Builder, props: Props, *elements: Value) -> Value:
        source, target = elements
        return convert(b, source, target.type, props["cast"] == "cast_unsigned")


class _Function(Pointwise):
    function: ClassVar[str]

    @classmethod
    def arity(cls, props: Props) -> int:
        return FUNCTIONS[cls.function].arity

    @classmethod
    def compute(cls, b: Builder, props: Props, *elements: Value) -> Value:
        return apply(b, cls.function, *elements[:-1])


for _function in FUNCTIONS:
    if _function not in ("max_unsigned", "min_unsigned"):  # Only `linalg.elementwise` has these.
        _name = _function.removesuffix("_signed")
        define(f"linalg.{_name}", _Function, f"`{_name}`, element by element.", function=_function)


class _Kind(Piece):
    """`kind=#linalg.elementwise_kind<add>`"""

    grammar = '"kind" "=" ATTRIBUTE'
    props = ("kind",)

    def read(self, draft: Draft, *items: Attribute) -> None:
        draft.set_attributes({"kind": items[0]})

    def write(self, op: Any, printer: Printer) -> str:
        return f"kind={printer.show(_KIND.encode(op.kind))}"


class Elementwise(Remappable, name="linalg.elementwise"):
    """The function that `kind` names, of inputs that the maps may transpose or broadcast."""

    kind: str = prop(_KIND)
    syntax = (_Kind(), *Remappable.syntax)

    @property
    def default_maps(self) -> tuple[AffineMap, ...]:
        return (AffineMap.identity(len(self.iterators)),) * len(self.operands)

    @property
    def iterators(self) -> Sequence[str]:
        return [PARALLEL] * len(shape_of(self.outs[0].type))

    @classmethod
    def arity(cls, props: Props) -> int:
        return FUNCTIONS[props["kind"]].arity

    @classmethod
    def compute(cls, b: Builder, props: Props, *elements: Value) -> Value:
        return apply(b, props["kind"], *elements[:-1])
