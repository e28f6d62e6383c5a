"""Ops that evaluate an affine map."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from minimlir.ir import CHANGED, INDEX, POISON, AffineMap, Folded, IntegerAttr, Value
from minimlir.ir.affine import Symbol
from minimlir.ir.fields import operands, prop, result
from minimlir.ir.kinds import AFFINE_MAP
from minimlir.ir.traits import PURE

from .mapped import Applied, Mapped, normalized
from .outline import outline_of
from .scope import may_be_symbol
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
        if value := self._misplaced():
            name = value.name or "an operand"
            raise self.error(f"cannot use {name} as a symbol: it changes with a loop")

    def _misplaced(self) -> Value | None:
        """A symbol that should be a dimension. In `d0 floordiv s0` it cannot be one, and stays."""
        applied = self.applied
        value = next((each for each in applied.symbols if not may_be_symbol(each)), None)
        return value if value and outline_of(normalized(applied).map).is_affine else None

    def fold(self) -> Folded:
        if self._misplaced():  # A rewrite has put a loop's variable there.
            self.applied = normalized(self.applied)
            return CHANGED
        applied, (expr,) = self.applied, self.map.results
        if value := applied.bindings.get(expr):
            return value
        if not applied.constants.keys() >= set(outline_of(self.map).variables):
            return None
        try:
            number = expr.evaluate(applied.constants)
        except ZeroDivisionError:
            return POISON
        return None if number is None else IntegerAttr.of(number)


def _fold_results(applied: Applied) -> AffineMap:
    """The map, with a constant for each result that reads constant operands only."""
    if not (constants := applied.constants):
        return applied.map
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
        map = _fold_results(self.applied)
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
