"""Ops that evaluate an affine map."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from minimlir.ir import (
    CHANGED,
    INDEX,
    POISON,
    AffineMap,
    Folded,
    IntegerAttr,
    Value,
    operands,
    prop,
    result,
)
from minimlir.ir.affine import Symbol
from minimlir.ir.kinds import AFFINE_MAP
from minimlir.ir.traits import PURE

from .mapped import Applied, Mapped
from .scope import is_dim, is_symbol
from .syntax import NamedMap


class _Evaluation(Mapped, traits=PURE):
    map: AffineMap = prop(AFFINE_MAP)
    inputs: Sequence[Value] = operands(INDEX)
    out: Value = result(INDEX)


class Apply(_Evaluation, name="affine.apply"):
    """The one result of a map."""

    syntax = (NamedMap(), "attr-dict")

    def verify(self) -> None:
        self.applied.require_operands()
        if len(self.map.results) != 1:
            raise self.error(f"needs a map with one result, but has {self.map.body}")
        for value in self.applied.symbols:
            if not is_symbol(value) and is_dim(value):
                name = value.name or "an operand"
                raise self.error(f"cannot use {name} as a symbol: it changes with a loop")

    def fold(self) -> Folded:
        applied, (expr,) = self.applied, self.map.results
        if value := applied.bindings.get(expr):
            return value
        try:
            number = expr.evaluate(applied.constants)
        except ZeroDivisionError:
            return POISON
        return None if number is None else IntegerAttr.of(number)


def fold_results(applied: Applied) -> AffineMap:
    """The map, with a constant for each result that reads constant operands only."""
    constants = applied.constants
    try:
        numbers = [(expr.evaluate(constants), expr) for expr in applied.map.results]
    except ZeroDivisionError:
        return applied.map
    return applied.map.with_results(expr if n is None else n for n, expr in numbers)


class Extremum(_Evaluation):
    """The least or the greatest result of a map."""

    is_max: ClassVar[bool]
    syntax = (NamedMap(strict=False), "attr-dict")

    @classmethod
    def choose(cls, numbers: Iterable[int]) -> int:
        return max(numbers) if cls.is_max else min(numbers)

    def verify(self) -> None:
        self.applied.require_operands()
        if not self.map.results:
            raise self.error("needs a map with at least one result")

    def fold(self) -> Folded:
        map = fold_results(self.applied)
        if map is AffineMap.of(0, 1, [Symbol(0)]):
            return self.inputs[0]
        if map.constants:
            return IntegerAttr.of(self.choose(map.constants))
        if map is self.map:
            return None
        self.map = map
        return CHANGED


class Min(Extremum, name="affine.min"):
    """The least result of a map."""

    is_max = False


class Max(Extremum, name="affine.max"):
    """The greatest result of a map."""

    is_max = True
