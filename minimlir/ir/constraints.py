"""What an op's declaration can say about the type of an operand or a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .interned import Type
from .types import (
    I1,
    INDEX,
    AnyMemRefType,
    AnyTensorType,
    FloatType,
    IntegerType,
    MemRefType,
    TensorType,
    UnrankedTensorType,
    VectorType,
    element_type,
    with_element,
)


class Constraint(NamedTuple):
    description: str
    accepts: Callable[[Type], bool]
    family: Any = Type
    """The class of the types that it accepts. The parser refuses any other on sight."""

    def __repr__(self) -> str:
        return f"<the Constraint that a type is {self.description}>"

    def __or__(self, other: Constraint) -> Constraint:
        description = f"{self.description} or {other.description}"
        return Constraint(description, lambda type: self.accepts(type) or other.accepts(type))


class Derived(NamedTuple):
    """The type follows from that of another field, so the syntax need not spell it."""

    source: str
    derive: Callable[[Any], Type]


TypeRule = Type | Constraint | Derived


def same_as(source: str) -> Derived:
    return Derived(source, lambda type: type)


def element_of(source: str) -> Derived:
    return Derived(source, element_type)


def bools_like(source: str) -> Derived:
    return Derived(source, lambda type: with_element(type, I1))


def instance_of(kind: Any, description: str) -> Constraint:
    return Constraint(description, lambda type: isinstance(type, kind), kind)


def elementwise(scalar: Constraint) -> Constraint:
    """The scalar itself, or a vector or tensor of it."""

    def accepts(type: Type) -> bool:
        is_container = isinstance(type, VectorType | TensorType | UnrankedTensorType)
        return scalar.accepts(element_type(type) if is_container else type)

    return Constraint(f"{scalar.description} (or a vector or tensor of them)", accepts)


ANY_TYPE = Constraint("any type", lambda type: True)
SIGNLESS = Constraint("a signless integer", lambda t: isinstance(t, IntegerType) and not t.sign)
INTEGER = SIGNLESS | Constraint("an index", lambda type: type is INDEX)
FLOAT = instance_of(FloatType, "a float")
VECTOR = instance_of(VectorType, "a vector")
TENSOR = instance_of(TensorType, "a ranked tensor")
ANY_TENSOR = instance_of(AnyTensorType, "a tensor")
MEMREF = instance_of(MemRefType, "a ranked memref")
ANY_MEMREF = instance_of(AnyMemRefType, "a memref")
STRIDED_MEMREF = Constraint(
    "a strided memref",
    lambda type: isinstance(type, MemRefType) and type.strided is not None,
    MemRefType,
)
