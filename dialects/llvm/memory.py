"""Stack allocation, addresses, loads, stores and atomics."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from minimlir.ir import CHANGED, Folded, Invalid, Mixed, Op, Type, Value, VectorType
from minimlir.ir.constraints import Constraint, Derived, same_as
from minimlir.ir.diagnostics import listed
from minimlir.ir.fields import operand, operands, prop, result
from minimlir.ir.kinds import INT32_ARRAY, PRESENCE, STRING, TYPE, Enum
from minimlir.ir.traits import ALLOCATE, PURE, READ, WRITE
from minimlir.ir.types import element_type
from minimlir.syntax.directives import write_mixed
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .properties import ALIGNMENT, NO_FLAGS, NO_WRAP
from .types import (
    FLOATS,
    INTEGER,
    INTEGERS,
    POINTER,
    POINTERS,
    PTR,
    SCALAR,
    VALUE,
    ArrayType,
    PointerType,
    least_bits,
    member_type,
    with_flag,
)

_DYNAMIC = -(2**31)
_CONSTANT_INDICES = range(-(2**28), 2**28)  # MLIR stores them in 29 bits.
_ORDERING = Enum("not_atomic unordered monotonic consume acquire release acq_rel seq_cst")
_SYNCHRONIZING = "acquire release acq_rel seq_cst"
_SCOPE = "(`syncscope` `(` $syncscope^ `)`)?"


def _require_sized(op: Op, type: Type) -> None:
    if not VALUE.accepts(type):
        raise op.error(f"needs an element type that LLVM can store, not {type}")


class Alloca(Op, name="llvm.alloca"):
    """Room for `count` elements on the stack, until the function returns."""

    count: Value = operand(INTEGER)
    element: Type = prop(TYPE, key="elem_type")
    alignment: int | None = prop(ALIGNMENT, default=None)
    out: Value[PointerType] = result(POINTER, effect=ALLOCATE)
    syntax = "$count `x` $element attr-dict `:` functional-type"

    def infer(self) -> Type:
        return PTR

    def verify(self) -> None:
        _require_sized(self, self.element)


class _Indices(Piece):
    """`[%i, 1]`"""

    grammar, props, spaced = '"[" mixed "]"', ("raw_indices",), False

    def read(self, draft: Draft, *items: Any) -> None:
        draft.props["raw_indices"], draft.uses["dynamic"] = _split(items[0])

    def write(self, op: GetElementPtr, printer: Printer) -> str:
        return f"[{write_mixed(op.indices, printer)}]"


def _split(indices: Sequence[Any]) -> tuple[tuple[int, ...], list[Any]]:
    for index in indices:
        if isinstance(index, int) and not _DYNAMIC < index < -_DYNAMIC:
            raise Invalid(f"the constant index {index} does not fit in 32 bits: pass it as a value")
    raw = tuple(index if isinstance(index, int) else _DYNAMIC for index in indices)
    return raw, [index for index in indices if not isinstance(index, int)]


class GetElementPtr(Op, name="llvm.getelementptr", traits=PURE):
    """An address. The first index counts elements from `base`, and the rest go inside one."""

    base: Value = operand(POINTERS)
    dynamic: Sequence[Value] = operands(INTEGERS)
    raw_indices: tuple[int, ...] = prop(INT32_ARRAY, key="rawConstantIndices")
    element: Type = prop(TYPE, key="elem_type")
    flags: frozenset[str] = prop(NO_WRAP, key="noWrapFlags", default=NO_FLAGS)
    out: Value = result(POINTERS)
    syntax = ("($flags^)? $base", _Indices(), "attr-dict `:` functional-type `,` $element")

    @classmethod
    def of(
        cls, base: Value, element: Type, indices: Iterable[Mixed], flags: Iterable[str] = ()
    ) -> GetElementPtr:
        raw, dynamic = _split(list(indices))
        return cls(base, dynamic, raw, element, frozenset(flags))

    @property
    def indices(self) -> list[Mixed]:
        dynamic = iter(self.dynamic)
        return [next(dynamic) if index == _DYNAMIC else index for index in self.raw_indices]

    def infer(self) -> Type:
        pointer = element_type(self.base.type)
        types = (value.type for value in self.operands)
        shapes = {type.with_element(pointer) for type in types if isinstance(type, VectorType)}
        if len(shapes) > 1:
            raise Invalid("has vector operands of different lengths")
        return shapes.pop() if shapes else pointer

    def verify(self) -> None:
        _require_sized(self, type := self.element)
        if (wanted := self.raw_indices.count(_DYNAMIC)) != len(self.dynamic):
            raise self.error(f"has {wanted} dynamic indices, but {len(self.dynamic)} operands")
        if self.out.type is not self.infer():
            raise self.error(f"result must be {self.infer()}, but is {self.out.type}")
        for index in self.indices[1:]:
            if isinstance(type, ArrayType | VectorType):
                type = type.element
            elif isinstance(index, int):
                type = member_type(type, [index])
            else:
                raise self.error(f"cannot index {type} by a value")

    def fold(self) -> Folded:
        indices = [_as_constant(index) for index in self.indices]
        if indices == [0] and self.base.type is self.out.type:
            return self.base
        if indices == self.indices:
            return None
        self.raw_indices, self.dynamic = _split(indices)
        return CHANGED


def _as_constant(index: Mixed) -> Mixed:
    number = index if isinstance(index, int) else index.as_int
    return number if number is not None and number in _CONSTANT_INDICES else index


class PointerOp(Op):
    """An op that reads or writes through a pointer."""

    alignment: int | None = prop(ALIGNMENT, default=None, kw_only=True)
    volatile: bool = prop(PRESENCE, key="volatile_", default=False, kw_only=True)
    syncscope: str | None = prop(STRING, default=None, kw_only=True)


def _require_ordering(op: Op, ordering: str, allowed: str) -> None:
    if ordering not in allowed.split():
        raise op.error(f"ordering must be one of {listed(allowed.split())}, not {ordering}")


def _require_atomic(op: Op, type: Type, rule: Constraint) -> None:
    if not rule.accepts(type):
        raise op.error(f"works atomically on {rule.description}, not on {type}")
    if (bits := least_bits(type)) < 8 or bits.bit_count() != 1:
        raise op.error(f"cannot work atomically on {type}: its size is not 1, 2, 4, ... bytes")


class _Transfer(PointerOp):
    ordering: str = prop(_ORDERING, default="not_atomic", kw_only=True)
    nontemporal: bool = prop(PRESENCE, default=False, kw_only=True)

    def check(self, type: Type, orderings: str) -> None:
        if self.ordering != "not_atomic":
            _require_ordering(self, self.ordering, f"unordered monotonic {orderings} seq_cst")
            _require_atomic(self, type, SCALAR)
            if not self.alignment:
                raise self.error("is atomic, so it needs an alignment")
        elif self.syncscope is not None:
            raise self.error("has a syncscope, but is not atomic")

    def effects(self) -> Sequence[tuple[int, Value]] | None:
        is_plain = not self.volatile and self.ordering in ("not_atomic", "unordered")
        return super().effects() if is_plain else None


class Load(_Transfer, name="llvm.load"):
    """Reads a value from memory."""

    address: Value[PointerType] = operand(POINTER, effect=READ)
    invariant: bool = prop(PRESENCE, default=False, kw_only=True)
    out: Value = result(VALUE)
    syntax = (
        f"(`volatile` $volatile^)? $address (`atomic` {_SCOPE} $ordering^)? "
        "(`invariant` $invariant^)? attr-dict `:` type($address) `->` type($out)"
    )

    def verify(self) -> None:
        self.check(self.out.type, "acquire")


class Store(_Transfer, name="llvm.store"):
    """Writes a value to memory."""

    value: Value = operand(VALUE)
    address: Value[PointerType] = operand(POINTER, effect=WRITE)
    syntax = (
        f"(`volatile` $volatile^)? $value `,` $address (`atomic` {_SCOPE} $ordering^)? "
        "attr-dict `:` type($value) `,` type($address)"
    )

    def verify(self) -> None:
        self.check(self.value.type, "release")


_UPDATES = Enum(
    "xchg add sub _and nand _or _xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap "
    "usub_cond usub_sat fmaximum fminimum"
)


class AtomicRMW(PointerOp, name="llvm.atomicrmw"):
    """Combines a value into memory in one step, and gives what was there."""

    kind: str = prop(_UPDATES, key="bin_op")
    address: Value[PointerType] = operand(POINTER)
    value: Value = operand(VALUE)
    ordering: str = prop(_ORDERING)
    out: Value = result(same_as("value"))
    syntax = (
        f"(`volatile` $volatile^)? $kind $address `,` $value {_SCOPE} $ordering "
        "attr-dict `:` type($address) `,` type($value)"
    )

    def verify(self) -> None:
        _require_ordering(self, self.ordering, f"monotonic {_SYNCHRONIZING}")
        rule = SCALAR if self.kind == "xchg" else FLOATS if self.kind[0] == "f" else INTEGER
        _require_atomic(self, self.value.type, rule)


class CmpXchg(PointerOp, name="llvm.cmpxchg"):
    """Stores `value` if memory holds `expected`. Gives what was there, and whether it stored."""

    address: Value[PointerType] = operand(POINTER)
    expected: Value = operand(INTEGER | POINTER)
    value: Value = operand(same_as("expected"))
    success_ordering: str = prop(_ORDERING)
    failure_ordering: str = prop(_ORDERING)
    weak: bool = prop(PRESENCE, default=False)
    out: Value = result(Derived("expected", with_flag))
    syntax = (
        f"(`weak` $weak^)? (`volatile` $volatile^)? $address `,` $expected `,` $value {_SCOPE} "
        "$success_ordering $failure_ordering attr-dict `:` type($address) `,` type($expected)"
    )

    def verify(self) -> None:
        _require_ordering(self, self.success_ordering, f"monotonic {_SYNCHRONIZING}")
        _require_ordering(self, self.failure_ordering, "monotonic acquire seq_cst")
        _require_atomic(self, self.value.type, SCALAR)


class Fence(Op, name="llvm.fence"):
    """Orders the memory accesses around it."""

    ordering: str = prop(_ORDERING)
    syncscope: str | None = prop(STRING, default=None)
    syntax = f"{_SCOPE} $ordering attr-dict"

    def verify(self) -> None:
        _require_ordering(self, self.ordering, _SYNCHRONIZING)
