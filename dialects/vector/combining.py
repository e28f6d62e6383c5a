"""The ways in which a reduction, a scan or a product combines two values."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import arith
from minimlir.ir import Attribute, FloatType, Invalid, Type
from minimlir.ir.kinds import Enum
from minimlir.ir.types import IntegerLike

from .shapes import lane_type

COMBINERS: dict[str, tuple[type[arith.Binary] | None, type[arith.Binary] | None]] = {
    "add": (arith.AddI, arith.AddF),
    "mul": (arith.MulI, arith.MulF),
    "minui": (arith.MinUI, None),
    "minsi": (arith.MinSI, None),
    "maxui": (arith.MaxUI, None),
    "maxsi": (arith.MaxSI, None),
    "and": (arith.AndI, None),
    "or": (arith.OrI, None),
    "xor": (arith.XOrI, None),
    "minnumf": (None, arith.MinNumF),
    "maxnumf": (None, arith.MaxNumF),
    "minimumf": (None, arith.MinimumF),
    "maximumf": (None, arith.MaximumF),
}
"""Each kind's op on integers, and its op on floats."""
ANY_ORDER = frozenset({"reassoc", "contract"})
"""The liberties of a contraction or a `multi_reduction` with its sums and products."""


def combiner(kind: str, type: Type) -> type[arith.Binary]:
    """The op that combines two scalars or two vectors of this type."""
    element = lane_type(type)
    op = COMBINERS[kind][isinstance(element, FloatType)]
    if op is None or not isinstance(element, IntegerLike | FloatType):
        raise Invalid(f"cannot combine values of type {element} with <{kind}>")
    return op


class BracketedEnum(Enum):
    """`<word>`, which may also be written as the whole attribute."""

    grammar = 'ATTRIBUTE | "<" WORD ">"'

    def read(self, *items: Any) -> Any:
        return self.decode(items[0]) if isinstance(items[0], Attribute) else super().read(*items)

    def write(self, value: str, show: object) -> str:
        return f"<{value}>"


COMBINING_KIND = BracketedEnum(" ".join(COMBINERS), "vector.kind")
