"""What the vector ops share about types: their axes, and the constraints on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from minimlir.ir import I1, Invalid, Type, Value, VectorType
from minimlir.ir.constraints import Constraint
from minimlir.ir.types import IntegerLike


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


def shape_of(value: Value) -> tuple[int, ...]:
    """A scalar's is empty."""
    return value.type.static_shape if isinstance(value.type, VectorType) else ()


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


def vectors(description: str, accepts: Callable[[VectorType], bool]) -> Constraint:
    return Constraint(description, lambda t: isinstance(t, VectorType) and accepts(t), VectorType)


RANKED_VECTOR = vectors("a vector of rank 1 or more", lambda type: type.rank > 0)
FIXED_VECTOR = vectors("a fixed-length vector", lambda type: not type.scalable)
ANY_MASK = vectors("a vector of i1", lambda type: type.element is I1)
MASK = vectors("a vector of i1 of rank 1 or more", lambda t: t.rank > 0 and t.element is I1)
OFFSETS = vectors(
    "a vector of integers of rank 1 or more",
    lambda type: type.rank > 0 and isinstance(type.element, IntegerLike),
)
