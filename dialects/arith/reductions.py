"""The ways in which `memref.atomic_rmw` and `affine.parallel` combine two values."""

from __future__ import annotations

from minimlir.ir import Attribute, Type
from minimlir.ir.builder import number_attr
from minimlir.ir.kinds import Enum
from minimlir.ir.types import bit_width

from .families import Binary
from .floats import AddF, Extremum, MaximumF, MaxNumF, MinimumF, MinNumF, MulF
from .integers import AddI, AndI, Lattice, MaxSI, MaxUI, MinSI, MinUI, MulI, OrI, XOrI

RMW_OPS: dict[str, type[Binary]] = {
    "addf": AddF,
    "addi": AddI,
    "andi": AndI,
    "maximumf": MaximumF,
    "maxnumf": MaxNumF,
    "maxs": MaxSI,
    "maxu": MaxUI,
    "minimumf": MinimumF,
    "minnumf": MinNumF,
    "mins": MinSI,
    "minu": MinUI,
    "mulf": MulF,
    "muli": MulI,
    "ori": OrI,
    "xori": XOrI,
}
"""The op of each kind but `assign`, which only stores."""
RMW_KIND = Enum(" ".join(sorted([*RMW_OPS, "assign"])))


def rmw_identity(kind: str, type: Type) -> Attribute:
    """The value that a reduction of this kind starts from."""
    op = RMW_OPS[kind]
    if issubclass(op, Lattice):
        return number_attr(op.neutral(bit_width(type)), type)
    if issubclass(op, Extremum):
        return number_attr(op.neutral(), type)
    return number_attr(1 if op in (MulI, MulF) else 0, type)
