"""Ops that convert between one index and its digits in a mixed-radix basis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from minimlir.ir import CHANGED, INDEX, Extent, Folded, IntegerAttr, Mixed, Op, Value, mixed
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.fields import operand, operands, prop, result, results
from minimlir.ir.kinds import EXTENTS, KEYWORD_BOOL
from minimlir.ir.traits import PURE
from minimlir.syntax.directives import MixedList

_BASIS = MixedList("static_basis", "dynamic_basis", "()")
Bound = Mixed | None


class _MixedRadix(Op, traits=PURE):
    """The basis bounds each digit, from the most significant. The first bound may be left out."""

    if TYPE_CHECKING:

        @property
        def digits(self) -> Sequence[Value]: ...

    @property
    def basis(self) -> list[Mixed]:
        op: Any = self
        return mixed.join(op.static_basis, op.dynamic_basis)

    @property
    def bounds(self) -> list[Bound]:
        """One for each digit; None for a first digit that has no bound."""
        basis = self.basis
        return [*basis] if len(basis) == len(self.digits) else [None, *basis]

    @property
    def radices(self) -> list[Mixed]:
        """The bounds of all digits but the first: those that the arithmetic uses."""
        return _given(self.bounds[1:])

    def verify(self) -> None:
        op: Any = self
        mixed.require_filled(op.static_basis, op.dynamic_basis, "basis element")
        size = len(self.basis)
        if len(self.digits) not in (size, size + 1):
            raise self.error(
                f"needs {size} or {size + 1} indices for a basis of {count(size, 'element')}, "
                f"but has {len(self.digits)}"
            )

    def fold_basis(self) -> Folded:
        basis = [n if _is_positive(n := mixed.resolved(each)) else each for each in self.basis]
        if basis == self.basis:
            return None
        op: Any = self
        op.static_basis, op.dynamic_basis = mixed.split(basis)
        return CHANGED


def _is_positive(item: Mixed) -> bool:
    return isinstance(item, int) and item > 0


def _given(bounds: Sequence[Bound]) -> list[Mixed]:
    return [bound for bound in bounds if bound is not None]


class DelinearizeIndex(_MixedRadix, name="affine.delinearize_index"):
    """The digits of an index."""

    index: Value = operand(INDEX)
    static_basis: tuple[Extent, ...] = prop(EXTENTS)
    dynamic_basis: Sequence[Value] = operands(INDEX)
    digits: Sequence[Value] = results(INDEX)
    syntax = ("$index `into`", _BASIS, "attr-dict `:` type($digits)")

    @classmethod
    def of(cls, index: Value, bounds: Sequence[Bound]) -> DelinearizeIndex:
        return cls(index, *mixed.split(_given(bounds)), returns=[INDEX] * len(bounds))

    def is_speculatable(self) -> bool:
        """It divides by its radices."""
        return all(_is_positive(mixed.resolved(radix)) for radix in self.radices)

    def verify(self) -> None:
        super().verify()
        if any(isinstance(size, int) and size <= 0 for size in self.static_basis):
            raise self.error(f"needs a positive basis, but has ({listed(self.static_basis)})")

    def fold(self) -> Folded:
        if self.fold_basis():
            return CHANGED
        if len(self.digits) == 1:
            return self.index
        if (rest := self.index.as_int) is None or self.dynamic_basis or not self.digits:
            return None
        digits = []
        for radix in reversed(self.radices):
            assert isinstance(radix, int)
            rest, digit = divmod(rest, radix)
            digits.append(digit)
        return [IntegerAttr.of(digit) for digit in (rest, *reversed(digits))]


class LinearizeIndex(_MixedRadix, name="affine.linearize_index"):
    """The index with the given digits. `disjoint` promises that each is within its bound.

    The first digit may be negative even so, which makes the whole index negative.
    """

    digits: Sequence[Value] = operands(INDEX)
    static_basis: tuple[Extent, ...] = prop(EXTENTS)
    dynamic_basis: Sequence[Value] = operands(INDEX)
    disjoint: bool = prop(KEYWORD_BOOL, default=False)
    out: Value = result(INDEX)
    syntax = (
        "(`disjoint` $disjoint^)? ` ` `[` $digits `]` `by`",
        _BASIS,
        "attr-dict `:` type($out)",
    )

    @classmethod
    def of(cls, digits: Sequence[Value], bounds: Sequence[Bound], disjoint: bool) -> LinearizeIndex:
        return cls(digits, *mixed.split(_given(bounds)), disjoint)

    def fold(self) -> Folded:
        if self.fold_basis():
            return CHANGED
        if len(self.digits) == 1:
            return self.digits[0]
        total = 0
        for digit, bound in zip(self.digits, self.bounds, strict=True):
            if (number := digit.as_int) is None or isinstance(bound, Value):
                return None
            total = total * (bound or 0) + number
        return IntegerAttr.of(total)
