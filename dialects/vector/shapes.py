"""What the vector ops share about types: their axes, and the constraints on them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from minimlir.ir import I1, Invalid, Type, VectorType
from minimlir.ir.constraints import Constraint
from minimlir.ir.types import IntegerLike, element_type


class Axis(NamedTuple):
    """One dimension of a vector."""

    size: int
    scalable: bool = False

    def __str__(self) -> str:
        return f"[{self.size}]" if self.scalable else str(self.size)


UNIT_AXIS = Axis(1)


def axes(type: Type) -> list[Axis]:
    """A scalar has none."""
    if not isinstance(type, VectorType):
        return []
    return [Axis(size, dim in type.scalable) for dim, size in enumerate(type.static_shape)]


def vector_of(along: Iterable[Axis], element: Type) -> VectorType:
    along = list(along)
    scalable = frozenset(dim for dim, axis in enumerate(along) if axis.scalable)
    return VectorType(tuple(axis.size for axis in along), element, scalable)


def vector_or_scalar(along: list[Axis], element: Type) -> Type:
    return vector_of(along, element) if along else element


def lane_type(type: Type) -> Type:
    """The elements of a vector. Any other type, even a memref, is its own."""
    return type.element if isinstance(type, VectorType) else type


def require_type(what: str, found: Type, wanted: Type) -> None:
    if found is not wanted:
        raise Invalid(f"{what} must be {wanted}, but is {found}")


def require_same_elements(first: Type, second: Type) -> None:
    if lane_type(first) is not lane_type(second):
        raise Invalid(f"needs {first} and {second} to have the same element type")


def vectors(description: str, least_rank: int = 0, of: Type | None = None) -> Constraint:
    def accepts(type: Type) -> bool:
        return (
            isinstance(type, VectorType) and type.rank >= least_rank and of in (None, type.element)
        )

    return Constraint(description, accepts, VectorType)


RANKED_VECTOR = vectors("a vector of rank 1 or more", least_rank=1)
ANY_MASK = vectors("a vector of i1", of=I1)
MASK = vectors("a vector of i1 of rank 1 or more", least_rank=1, of=I1)
FIXED_VECTOR = Constraint(
    "a fixed-length vector",
    lambda type: isinstance(type, VectorType) and not type.scalable,
    VectorType,
)
OFFSETS = Constraint(
    "a vector of integers of rank 1 or more",
    lambda type: RANKED_VECTOR.accepts(type) and isinstance(element_type(type), IntegerLike),
    VectorType,
)
