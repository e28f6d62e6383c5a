"""Conversions between types."""

from __future__ import annotations

from typing import ClassVar

from minimlir.ir import CHANGED, Folded, Op, Type, Value, define, operand, prop, result
from minimlir.ir.constraints import Constraint
from minimlir.ir.kinds import PRESENCE
from minimlir.ir.traits import PURE
from minimlir.ir.types import I1, VectorType, bit_width, element_type, with_element

from .properties import NO_FLAGS, OVERFLOW
from .types import FLOATS, INTEGERS, POINTERS, VALUE, least_bits


class Cast(Op, traits=PURE):
    source: Value = operand(VALUE)
    out: Value = result(VALUE)
    syntax = "$source attr-dict `:` type($source) `to` type($out)"

    between: ClassVar[tuple[Constraint, Constraint]]
    change: ClassVar[str] = ""
    """`wider` or `narrower`, if the result must be."""

    def verify(self) -> None:
        types = source, out = self.source.type, self.out.type
        for role, rule, type in zip(("operand", "result"), self.between, types, strict=True):
            if not rule.accepts(type):
                raise self.error(f"{role} must be {rule.description}, but is {type}")
        if with_element(source, I1) is not with_element(out, I1):
            raise self.error(f"cannot change the shape, as from {source} to {out}")
        small, large = (source, out) if self.change == "wider" else (out, source)
        if self.change and bit_width(small) >= bit_width(large):
            raise self.error(f"result must be {self.change} than {source}, but is {out}")


class Trunc(Cast, name="llvm.trunc"):
    """Drops an integer's high bits."""

    overflow: frozenset[str] = prop(OVERFLOW, key="overflowFlags", default=NO_FLAGS)
    syntax = "$source (`overflow` $overflow^)? attr-dict `:` type($source) `to` type($out)"
    between, change = (INTEGERS, INTEGERS), "narrower"


class UnsignedCast(Cast):
    non_negative: bool = prop(PRESENCE, key="nonNeg", default=False)
    syntax = f"(`nneg` $non_negative^)? {Cast.syntax}"


def _cast(
    name: str, doc: str, *between: Constraint, change: str = "", base: type[Cast] = Cast
) -> type[Cast]:
    kind: type[Cast] = define(f"llvm.{name}", base, doc, between=between, change=change)
    return kind


SExt = _cast("sext", "Widens a signed integer.", INTEGERS, INTEGERS, change="wider")
ZExt = _cast("zext", "Widens with zeros.", INTEGERS, INTEGERS, change="wider", base=UnsignedCast)
FPExt = _cast("fpext", "Widens a float.", FLOATS, FLOATS, change="wider")
FPTrunc = _cast("fptrunc", "Rounds to a narrower float.", FLOATS, FLOATS, change="narrower")
SIToFP = _cast("sitofp", "The float nearest a signed integer.", INTEGERS, FLOATS)
UIToFP = _cast("uitofp", "The float nearest an unsigned one.", INTEGERS, FLOATS, base=UnsignedCast)
FPToSI = _cast("fptosi", "A float's whole part, signed.", FLOATS, INTEGERS)
FPToUI = _cast("fptoui", "A float's whole part, unsigned.", FLOATS, INTEGERS)
PtrToInt = _cast("ptrtoint", "A pointer's address.", POINTERS, INTEGERS)
IntToPtr = _cast("inttoptr", "The pointer to an address.", INTEGERS, POINTERS)


class _Reinterpreting(Cast):
    between = POINTERS, POINTERS

    def fold(self) -> Folded:
        if self.source.type is self.out.type:
            return self.source
        inner = self.source.producer(type(self))
        if inner and inner.source.type is self.out.type:
            return inner.source
        if inner and not inner.source.producer(type(self)):  # Else it folds first, or is a cycle.
            self.source = inner.source
            return CHANGED
        return None


class AddrSpaceCast(_Reinterpreting, name="llvm.addrspacecast"):
    """A pointer to the same place, in another address space."""


def _size(type: Type) -> tuple[int, bool]:
    """The number of bits, and whether that scales with the machine's vectors."""
    return least_bits(type), isinstance(type, VectorType) and bool(type.scalable)


class Bitcast(_Reinterpreting, name="llvm.bitcast"):
    """The same bits, as another type."""

    def verify(self) -> None:
        source, out = self.source.type, self.out.type
        if POINTERS.accepts(source) and element_type(source) is element_type(out):
            super().verify()
        elif not all(map((INTEGERS | FLOATS).accepts, (source, out))):
            raise self.error(f"cannot cast {source} to {out}: both must be made of numbers")
        elif _size(source) != _size(out):
            raise self.error(f"cannot cast {source} to {out}, which has another size")
