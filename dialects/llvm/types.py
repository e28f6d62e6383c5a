"""The llvm dialect's types, and which builtin types LLVM has."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

from minimlir.ir import I1, FloatType, IntegerType, Invalid, Type, VectorType, limits
from minimlir.ir.constraints import Constraint, instance_of
from minimlir.ir.diagnostics import listed
from minimlir.ir.interned import Show
from minimlir.ir.strings import quote
from minimlir.ir.types import with_element
from minimlir.syntax.grammar import Grammar, Node
from minimlir.syntax.types import DIALECT_TYPES

FLOAT_NAMES = {
    "f16": "half",
    "bf16": "bfloat",
    "f32": "float",
    "f64": "double",
    "f80": "x86_fp80",
    "f128": "fp128",
}
"""The float formats that LLVM has, with its names for them."""
ADDRESS_SPACES = range(1 << 24)


def _inner(type: Type, show: Show) -> str:
    return show(type).removeprefix("!llvm.")


def _require_values(types: Iterable[Type], role: str) -> None:
    for type in types:
        if not is_value_type(type):
            raise Invalid(f"{role} cannot have the type {type}, which no LLVM value has")


class VoidType(Type):
    def spell(self, show: Show) -> str:
        return "!llvm.void"


class PointerType(Type):
    space: int = 0

    def created(self) -> None:
        if self.space not in ADDRESS_SPACES:
            raise Invalid(f"the address space {self.space} is not from 0 to {ADDRESS_SPACES[-1]}")

    def spell(self, show: Show) -> str:
        return f"!llvm.ptr<{self.space}>" if self.space else "!llvm.ptr"


class _Aggregate(Type):
    @property
    def parts(self) -> tuple[Type, ...]:
        raise NotImplementedError

    @cached_property
    def depth(self) -> int:
        return 1 + max((p.depth for p in self.parts if isinstance(p, _Aggregate)), default=0)

    def created(self) -> None:
        _require_values(self.parts, "a member of an array or a struct")
        limits.within(self.depth, limits.NESTING, "the nesting of arrays and structs")


class ArrayType(_Aggregate):
    size: int
    element: Type

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.element,)

    def spell(self, show: Show) -> str:
        return f"!llvm.array<{self.size} x {_inner(self.element, show)}>"


class StructType(_Aggregate):
    members: tuple[Type, ...]
    packed: bool = False
    name: str | None = None

    @property
    def parts(self) -> tuple[Type, ...]:
        return self.members

    def spell(self, show: Show) -> str:
        name = "" if self.name is None else f"{quote(self.name)}, "
        members = listed(_inner(member, show) for member in self.members)
        return f"!llvm.struct<{name}{'packed ' * self.packed}({members})>"


class FuncType(Type):
    result: Type
    inputs: tuple[Type, ...]
    variadic: bool = False

    @property
    def results(self) -> tuple[Type, ...]:
        return () if self.result is VOID else (self.result,)

    def created(self) -> None:
        _require_values([*self.inputs, *self.results], "a function's argument or result")

    def spell(self, show: Show) -> str:
        inputs = [_inner(type, show) for type in self.inputs] + ["..."] * self.variadic
        return f"!llvm.func<{_inner(self.result, show)} ({listed(inputs)})>"


VOID, PTR = VoidType(), PointerType()


def _is_integer(type: Type) -> bool:
    return isinstance(type, IntegerType) and not type.sign and type.width > 0


def _is_float(type: Type) -> bool:
    return isinstance(type, FloatType) and type.name in FLOAT_NAMES


def _is_vector(type: Type) -> bool:
    if not isinstance(type, VectorType) or type.rank != 1:
        return False
    return type.size < 1 << 32 and SCALAR.accepts(type.element)


def is_value_type(type: Type) -> bool:
    """Arrays and structs check their parts when they are made."""
    return isinstance(type, _Aggregate) or SCALAR.accepts(type) or _is_vector(type)


def vector_of(scalar: Constraint) -> Constraint:
    def accepts(type: Any) -> bool:
        return _is_vector(type) and scalar.accepts(type.element)

    return Constraint(f"a 1-D vector whose element is {scalar.description}", accepts)


def lanewise(scalar: Constraint) -> Constraint:
    accepts = (scalar | vector_of(scalar)).accepts
    return Constraint(f"{scalar.description} (or a 1-D vector of them)", accepts)


INTEGER = Constraint("a signless integer", _is_integer)
FLOAT = Constraint("a float that LLVM has", _is_float)
POINTER = instance_of(PointerType, "a pointer")
SCALAR = INTEGER | FLOAT | POINTER
INTEGERS, FLOATS, POINTERS = lanewise(INTEGER), lanewise(FLOAT), lanewise(POINTER)
VECTOR = Constraint("a 1-D vector of an LLVM type", _is_vector)
AGGREGATE = instance_of(ArrayType | StructType, "a struct or an array")
VALUE = Constraint("an LLVM type", is_value_type)


def member_type(type: Type, position: Iterable[int]) -> Type:
    """The type of the part of an aggregate that `position` leads to."""
    for index in position:
        if isinstance(type, ArrayType) and 0 <= index < min(type.size, 1 << 32):
            type = type.element
        elif isinstance(type, StructType) and 0 <= index < len(type.members):
            type = type.members[index]
        else:
            raise Invalid(f"the type {type} has no member {index}")
    return type


def with_flag(type: Type) -> StructType:
    """The struct of a value and an i1 for each of its lanes."""
    return StructType((type, with_element(type, I1)))


@lru_cache(maxsize=4096)
def least_bits(type: Type) -> int:
    """What a value takes in memory at the least. The target may pad it."""
    if isinstance(type, VectorType):
        return type.size * least_bits(type.element)
    if isinstance(type, ArrayType):
        return type.size * max(8, least_bits(type.element))
    if isinstance(type, StructType):
        return sum(map(least_bits, type.members))
    return type.width if isinstance(type, IntegerType | FloatType) else 64


_GRAMMAR = """
    ?start: void | pointer | array | struct | function
    _type: TYPE | void | pointer | array | struct | function
    void: "void"
    pointer: "ptr" ("<" INTEGER ">")?
    array: "array" "<" SHAPE _type ">"
    struct: "struct" "<" [STRING ","] [packed] "(" _list{_type}? ")" ">"
    packed: "packed"
    function: "func" "<" _type "(" _list{_input}? ")" ">"
    _input: _type | dots
    dots: "..."
"""


def _build(node: Node | Type) -> Type:
    if isinstance(node, Type):
        return node
    match node.rule:
        case "dots":
            raise Invalid("'...' must come last")
        case "pointer":
            return PointerType(*node)
        case "array":
            size = node[0].rstrip()[:-1].rstrip()
            if not size.isdigit() or len(size) > 19 or int(size) >> 63:
                raise Invalid(f"an array needs one size below 2^63, not '{size[:40]}'")
            return ArrayType(int(size), _build(node[1]))
        case "struct":
            name, packed, *members = node
            return StructType(tuple(map(_build, members)), packed is not None, name)
        case "function":
            variadic = isinstance(node[-1], Node) and node[-1].rule == "dots"
            result, *inputs = map(_build, node[: len(node) - variadic])
            return FuncType(result, tuple(inputs), variadic)
    return VOID


def _build_shallow(node: Node) -> Type:
    limits.within(node.depth, limits.NESTING, "the nesting of types")
    return _build(node)


DIALECT_TYPES["llvm"] = Grammar(_GRAMMAR), _build_shallow
