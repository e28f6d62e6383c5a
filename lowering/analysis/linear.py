"""An index as a sum of multiples of values, which is how the analyses compare indices.

They take it that such sums do not overflow, unless a number in one is huge, as in a hash function.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from minimlir.dialects import affine, arith
from minimlir.ir import INDEX, AffineExpr, AffineMap, Value
from minimlir.ir.affine import Constant

_MOST_STEPS = 200  # Shared operands can make a short chain stand for an enormous sum.
_DEEPEST = 8
_LARGEST_MULTIPLE, _LARGEST_OFFSET = 1 << 32, 1 << 62


class Quotient(NamedTuple):
    """A term that is a linear form divided by a positive number, and rounded down."""

    dividend: Linear
    divisor: int


class Product(NamedTuple):
    """A term that is not linear, such as `d0 * s0`. Nothing is known of it."""

    operator: str
    lhs: Linear
    rhs: Linear


class Linear:
    """Each key of `terms` is a value, a `Quotient`, a `Product` or some unknown of the caller's."""

    __slots__ = ("constant", "terms")

    def __init__(self, terms: dict[Any, int], constant: int = 0) -> None:
        self.terms, self.constant = terms, constant

    @classmethod
    def of(cls, item: Value | int | Linear, depth: int = 0) -> Linear:
        """Looks through sums, differences, products with constants, and affine maps."""
        if not isinstance(item, Value):
            return item if isinstance(item, Linear) else cls({}, item)
        if not item.op:
            return cls({item: 1})
        total, pending = cls({}), [(item, 1)]
        for step, (part, times) in enumerate(pending):
            op = part.op if step < _MOST_STEPS and part.type is INDEX else None
            if (known := part.as_int) is not None:
                total += known * times
            elif isinstance(op, (arith.AddI, arith.SubI)):
                sign = 1 if isinstance(op, arith.AddI) else -1
                pending += (op.lhs, times), (op.rhs, sign * times)
            elif isinstance(op, arith.MulI) and (factor := op.rhs.as_int) is not None:
                pending.append((op.lhs, times * factor))
            elif isinstance(op, arith.ShLI) and 0 < (count := op.rhs.as_int or 0) < 32:
                pending.append((op.lhs, times << count))
            elif isinstance(op, arith.FloorDivSI) and depth < _DEEPEST and (op.rhs.as_int or 0) > 0:
                total = total.plus(cls.of(op.lhs, depth + 1) // (op.rhs.as_int or 1), times)
            elif isinstance(op, affine.Apply) and depth < _DEEPEST:
                total = total.plus(cls.results_of(*op.applied, depth + 1)[0], times)
            else:
                total = total.plus(cls({part: times}), 1)
        may_wrap = total.terms and (
            max(map(abs, total.terms.values())) > _LARGEST_MULTIPLE
            or abs(total.constant) > _LARGEST_OFFSET
        )
        return cls({item: 1}) if may_wrap else total

    @classmethod
    def results_of(cls, map: AffineMap, operands: Sequence[Value], depth: int = 0) -> list[Linear]:
        inputs = [cls.of(each, depth) for each in operands]
        if map.positions is not None:
            return [inputs[position] for position in map.positions]
        bound = dict(zip(map.inputs, inputs, strict=True))

        def leaf(node: AffineExpr) -> Linear:
            return cls({}, node.value) if isinstance(node, Constant) else bound[node]

        return [result.reduce(leaf, _combine) for result in map.results]

    def plus(self, other: Linear | int, factor: int) -> Linear:
        """`self + other * factor`, in one step."""
        if isinstance(other, int):
            return Linear(self.terms, self.constant + other * factor)
        terms = self.terms.copy()
        for part, times in other.terms.items():
            if total := terms.get(part, 0) + times * factor:
                terms[part] = total
            else:
                terms.pop(part, None)
        return Linear(terms, self.constant + other.constant * factor)

    def __add__(self, other: Linear | int) -> Linear:
        return self.plus(other, 1)

    def __mul__(self, factor: int) -> Linear:
        terms = {part: times * factor for part, times in self.terms.items() if factor}
        return Linear(terms, self.constant * factor)

    def __neg__(self) -> Linear:
        return self * -1

    def __sub__(self, other: Linear | int) -> Linear:
        return self.plus(other, -1)

    def __floordiv__(self, divisor: int) -> Linear:
        """Rounds down. What divides evenly stays linear."""
        whole = {
            part: times // divisor for part, times in self.terms.items() if not times % divisor
        }
        rest = {part: times for part, times in self.terms.items() if times % divisor}
        if not rest:
            return Linear(whole, self.constant // divisor)
        return Linear(whole) + Linear({Quotient(Linear(rest, self.constant), divisor): 1})

    def ceildiv(self, divisor: int) -> Linear:
        return (self + (divisor - 1)) // divisor

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Linear) and (self.constant, self.terms) == (
            other.constant,
            other.terms,
        )

    def __hash__(self) -> int:
        return hash((frozenset(self.terms.items()), self.constant))

    def __getitem__(self, part: Hashable) -> int:
        """The multiple of `part` that it has, outside any quotient or product."""
        return self.terms.get(part, 0)

    def __repr__(self) -> str:
        parts = (f"{times} * {getattr(part, 'name', part)}" for part, times in self.terms.items())
        return " + ".join([*parts, str(self.constant)])

    def parts(self) -> Iterator[Any]:
        """Its terms, and those inside them."""
        for part in self.terms:
            yield part
            for inner in part if isinstance(part, (Quotient, Product)) else ():
                yield from inner.parts() if isinstance(inner, Linear) else ()

    @property
    def values(self) -> set[Value]:
        return {part for part in self.parts() if isinstance(part, Value)}

    def is_linear_in(self, value: Value) -> bool:
        return value not in (self - Linear({value: self[value]})).values

    def evaluate(
        self, number: Callable[[Any], Any], combine: Callable[[str, Any, Any], Any]
    ) -> Any:
        """In another kind of number. `combine` applies the affine operators but for `+`."""
        total = None
        for part, times in sorted(self.terms.items(), key=lambda term: term[1] < 0):
            if isinstance(part, Quotient):
                term = combine("floordiv", part.dividend.evaluate(number, combine), part.divisor)
            elif isinstance(part, Product):
                term = combine(
                    part.operator, *(each.evaluate(number, combine) for each in part[1:])
                )
            else:
                term = number(part)
            total = term * times if total is None else total + term * times
        return self.constant if total is None else total + self.constant

    def replace(self, parts: Mapping[Any, Linear]) -> Linear:
        if parts.keys().isdisjoint(self.parts()):
            return self
        return Linear.of(self.evaluate(lambda part: parts.get(part, Linear({part: 1})), _combine))


def _combine(operator: str, a: Linear | int, b: Linear | int) -> Linear:
    lhs, rhs = Linear.of(a), Linear.of(b)
    if operator == "+":
        return lhs + rhs
    if operator == "*" and not (lhs.terms and rhs.terms):
        return lhs * rhs.constant if lhs.terms else rhs * lhs.constant
    if operator == "*" or rhs.terms or (by := rhs.constant) <= 0:
        return Linear({Product(operator, lhs, rhs): 1})
    if operator == "mod":
        return lhs - lhs // by * by
    return lhs.ceildiv(by) if operator == "ceildiv" else lhs // by
