"""Affine expressions.

The operators tidy as they build, by the same local rules as MLIR's, because the shape of the tree
shows in printed text. `simplify.py` does the global simplification.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar, Literal, TypeVar

from .interned import Interned

T = TypeVar("T")
Operator = Literal["+", "*", "floordiv", "ceildiv", "mod"]


def fits_index(value: int) -> bool:
    return -(2**63) <= value < 2**63


class AffineExpr(Interned):
    if TYPE_CHECKING:  # Each node works these out when it is made.
        symbolic: ClassVar[bool]  # It has no dimension in it.
        pure: ClassVar[bool]  # It multiplies and divides by constants only.
        divisor: ClassVar[int]  # Its value is always a multiple of this.
    depth: ClassVar[int] = 0  # How deeply operators other than `+` nest in it.

    def __add__(self, other: AffineExpr | int) -> AffineExpr:
        other = expression(other)
        return _tidy_sum(self, other) or Binary("+", *_in_order(self, other))

    def __mul__(self, other: AffineExpr | int) -> AffineExpr:
        other = expression(other)
        return _tidy_product(self, other) or Binary("*", *_in_order(self, other))

    def __floordiv__(self, other: AffineExpr | int) -> AffineExpr:
        other = expression(other)
        return _tidy_quotient("floordiv", self, other) or Binary("floordiv", self, other)

    def ceildiv(self, other: AffineExpr | int) -> AffineExpr:
        other = expression(other)
        return _tidy_quotient("ceildiv", self, other) or Binary("ceildiv", self, other)

    def __mod__(self, other: AffineExpr | int) -> AffineExpr:
        other = expression(other)
        return _tidy_remainder(self, other) or Binary("mod", self, other)

    def __neg__(self) -> AffineExpr:
        return self * -1

    def __sub__(self, other: AffineExpr | int) -> AffineExpr:
        return self + -other

    def __radd__(self, other: int) -> AffineExpr:
        return self + other

    def __rmul__(self, other: int) -> AffineExpr:
        return self * other

    def __rsub__(self, other: int) -> AffineExpr:
        return -self + other

    def nodes(self) -> Iterator[AffineExpr]:
        """Each distinct subexpression, operands before their operator, left to right."""
        seen: set[AffineExpr] = set()
        stack = [(self, False)]
        while stack:
            node, expanded = stack.pop()
            if node in seen:
                continue
            if isinstance(node, Binary) and not expanded:
                stack += (node, True), (node.rhs, False), (node.lhs, False)
            else:
                seen.add(node)
                yield node

    def reduce(self, leaf: Callable[[AffineExpr], T], combine: Callable[[Operator, T, T], T]) -> T:
        """Evaluate from the leaves up, in any domain."""
        done: dict[AffineExpr, T] = {}
        for node in self.nodes():
            if isinstance(node, Binary):
                done[node] = combine(node.operator, done[node.lhs], done[node.rhs])
            else:
                done[node] = leaf(node)
        return done[self]

    def evaluate(self, known: Mapping[AffineExpr, int]) -> int | None:
        """Its value in 64-bit arithmetic; None if it has a variable that is not known.

        Raises `ZeroDivisionError` for a divisor of zero, or a modulus that is not positive.
        """
        return self.reduce(
            lambda leaf: leaf.value if isinstance(leaf, Constant) else known.get(leaf), _calculate
        )

    def replace(self, leaves: Mapping[AffineExpr, AffineExpr]) -> AffineExpr:
        """Substitute dimensions and symbols, all at once. Untouched parts keep their shape."""
        done: dict[AffineExpr, AffineExpr] = {}
        for node in self.nodes():
            if not isinstance(node, Binary):
                done[node] = leaves.get(node, node)
            elif (done[node.lhs], done[node.rhs]) == (node.lhs, node.rhs):
                done[node] = node
            else:
                done[node] = apply(node.operator, done[node.lhs], done[node.rhs])
        return done[self]

    def variables(self) -> list[Dim | Symbol]:
        return [node for node in self.nodes() if isinstance(node, Dim | Symbol)]

    def spell(self, name: Callable[[Dim | Symbol], str] = str) -> str:
        pieces: list[str] = []
        stack: list[str | AffineExpr] = [self]
        while stack:
            item = stack.pop()
            if isinstance(item, Binary):
                stack += reversed(item.pieces())
            else:
                pieces.append(name(item) if isinstance(item, Dim | Symbol) else str(item))
        return "".join(pieces)

    def __str__(self) -> str:
        return self.spell()


class Dim(AffineExpr):
    position: int

    def created(self) -> None:
        self.__dict__.update(symbolic=False, pure=True, divisor=1)

    def __str__(self) -> str:
        return f"d{self.position}"


class Symbol(AffineExpr):
    position: int

    def created(self) -> None:
        self.__dict__.update(symbolic=True, pure=True, divisor=1)

    def __str__(self) -> str:
        return f"s{self.position}"


class Constant(AffineExpr):
    value: int

    def created(self) -> None:
        self.__dict__.update(symbolic=True, pure=True, divisor=abs(self.value))

    def __str__(self) -> str:
        # MLIR reads the digits before the sign, and those of the lowest index do not fit.
        return f"({self.value + 1} - 1)" if self.value == -(2**63) else str(self.value)


class Binary(AffineExpr):
    operator: Operator
    lhs: AffineExpr
    rhs: AffineExpr

    def created(self) -> None:
        lhs, rhs = self.lhs, self.rhs
        if self.operator == "*":
            divisor = lhs.divisor * rhs.divisor
        elif self.operator in ("+", "mod"):
            divisor = math.gcd(lhs.divisor, rhs.divisor)
        elif isinstance(rhs, Constant) and rhs.value and lhs.divisor % rhs.value == 0:
            divisor = lhs.divisor // rhs.divisor
        else:
            divisor = 1
        self.__dict__.update(
            symbolic=lhs.symbolic and rhs.symbolic,
            pure=lhs.pure and rhs.pure and (self.operator == "+" or isinstance(rhs, Constant)),
            divisor=divisor if fits_index(divisor) else 1,
            depth=max(lhs.depth, rhs.depth) + (self.operator != "+"),
        )

    def pieces(self) -> list[str | AffineExpr]:
        """One level of the text. A negative term is written as a subtraction."""
        lhs, rhs = self.lhs, self.rhs
        if self.operator == "*" and rhs is Constant(-1):
            return ["-", *_bracketed(lhs)]
        if self.operator != "+":
            return [*_bracketed(lhs), f" {self.operator} ", *_bracketed(rhs)]
        term, factor = split_constant(rhs, "*")
        if factor == -1:
            return [lhs, " - ", *(_bracketed(term) if is_binary(term, "+") else [term])]
        if factor is not None and factor < 0 and fits_index(-factor):
            return [lhs, " - ", *_bracketed(term), f" * {-factor}"]
        if isinstance(rhs, Constant) and rhs.value < 0 and fits_index(-rhs.value):
            return [lhs, f" - {-rhs.value}"]
        return [lhs, " + ", rhs]


def _bracketed(node: AffineExpr) -> list[str | AffineExpr]:
    return ["(", node, ")"] if isinstance(node, Binary) else [node]


def expression(value: AffineExpr | int) -> AffineExpr:
    return Constant(value) if isinstance(value, int) else value


_OPERATORS: dict[Operator, Callable[[AffineExpr, AffineExpr], AffineExpr]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": AffineExpr.ceildiv,
    "mod": operator.mod,
}


_ON_INTS: dict[Operator, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
}


def apply(name: Operator, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    return _OPERATORS[name](lhs, rhs)


def _calculate(name: Operator, lhs: int | None, rhs: int | None) -> int | None:
    if lhs is None or rhs is None:
        return None
    if name == "mod":
        return lhs % max(rhs, 0)
    exact = -(-lhs // rhs) if name == "ceildiv" else _ON_INTS[name](lhs, rhs)
    return (exact + 2**63) % 2**64 - 2**63


def is_binary(node: AffineExpr, name: Operator) -> Binary | None:
    return node if isinstance(node, Binary) and node.operator == name else None


def split_constant(node: AffineExpr, name: Operator) -> tuple[AffineExpr, int | None]:
    """`(x, c)` if the node is `x <name> c`; otherwise `(node, None)`."""
    if isinstance(node, Binary) and node.operator == name and isinstance(node.rhs, Constant):
        return node.lhs, node.rhs.value
    return node, None


def _folded(value: int) -> AffineExpr | None:
    return Constant(value) if fits_index(value) else None


def _in_order(lhs: AffineExpr, rhs: AffineExpr) -> tuple[AffineExpr, AffineExpr]:
    """Two plain variables go dimensions first, then by position."""
    if isinstance(lhs, Dim | Symbol) and isinstance(rhs, Dim | Symbol):
        swap = (rhs.symbolic, rhs.position) < (lhs.symbolic, lhs.position)
        return (rhs, lhs) if swap else (lhs, rhs)
    return lhs, rhs


def _tidy_sum(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if isinstance(lhs, Constant):
        return _folded(lhs.value + rhs.value) if isinstance(rhs, Constant) else rhs + lhs
    if lhs.symbolic and not rhs.symbolic:
        return rhs + lhs
    rest, addend = split_constant(lhs, "+")
    if isinstance(rhs, Constant):
        if rhs.value == 0:
            return lhs
        total = None if addend is None else _folded(addend + rhs.value)
        return total and rest + total
    (left, times_left), (right, times_right) = split_constant(lhs, "*"), split_constant(rhs, "*")
    if left is right and (factor := _folded((times_left or 1) + (times_right or 1))):
        return left * factor
    if addend is not None and not isinstance(rest, Constant):
        return rest + rhs + addend
    # x - (x floordiv q) * q is x mod q.
    if times_right == -1 and (product := is_binary(right, "*")):
        quotient = is_binary(product.lhs, "floordiv")
        if quotient and (quotient.lhs, quotient.rhs) == (lhs, product.rhs):
            return lhs % product.rhs
    if is_binary(rhs, "*") and isinstance(rhs, Binary) and is_binary(rhs.lhs, "floordiv"):
        dividend, modulus = split_constant(right, "floordiv")
        if dividend is lhs and modulus and modulus > 0 and times_right == -modulus:
            return lhs % modulus
        if (terms := is_binary(lhs, "+")) and (last := _tidy_sum(terms.rhs, rhs)):
            return terms.lhs + last
    return None


def _tidy_product(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if isinstance(lhs, Constant):
        return _folded(lhs.value * rhs.value) if isinstance(rhs, Constant) else rhs * lhs
    if not rhs.symbolic:
        return rhs * lhs if lhs.symbolic else None
    rest, factor = split_constant(lhs, "*")
    if isinstance(rhs, Constant):
        if rhs.value in (0, 1):
            return lhs if rhs.value else rhs
        total = None if factor is None else _folded(factor * rhs.value)
        return total and rest * total
    return None if factor is None or isinstance(rest, Constant) else rest * rhs * factor


def _tidy_quotient(name: Operator, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if not isinstance(rhs, Constant) or not (by := rhs.value):
        return None
    if isinstance(lhs, Constant):
        return _folded(lhs.value // by if name == "floordiv" else -(-lhs.value // by))
    if by == 1:
        return lhs
    rest, factor = split_constant(lhs, "*")
    if factor is not None and factor % by == 0 and fits_index(factor // by):
        return rest * (factor // by)
    # A sum divides term by term while one side of it is a multiple of the divisor.
    peeled = []
    while name == "floordiv" and (terms := is_binary(lhs, "+")):
        if terms.lhs.divisor % by and terms.rhs.divisor % by:
            break
        peeled.append(terms.rhs // by)
        lhs = terms.lhs
    return sum(reversed(peeled), lhs // by) if peeled else None


def _tidy_remainder(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if not isinstance(rhs, Constant) or (by := rhs.value) < 1:
        return None
    while not isinstance(lhs, Constant):
        if lhs.divisor % by == 0:
            return Constant(0)
        terms = is_binary(lhs, "+")
        inner, modulus = split_constant(lhs, "mod")
        if terms and terms.lhs.divisor % by == 0:
            lhs = terms.rhs
        elif terms and terms.rhs.divisor % by == 0:
            lhs = terms.lhs
        elif modulus and modulus > 0 and modulus % by == 0:
            lhs = inner
        else:
            return Binary("mod", lhs, rhs)
    return Constant(lhs.value % by)
