"""What is known of a function's integers: each is a number, or a formula in its unknowns."""

from __future__ import annotations

import keyword
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count

from minimlir.dialects import affine, arith
from minimlir.ir import INDEX, AffineExpr, Builder, Error, Mixed, Op, Value
from minimlir.ir.affine import Constant, Operator
from minimlir.ir.attributes import wrap
from minimlir.ir.types import IntegerLike

from .polynomial import LONGEST_FORMULA, Atom, Polynomial, Quantity, is_readable, names_in

_ARITHMETIC: dict[type[Op], Callable[[Quantity, Quantity], Quantity]] = {
    arith.AddI: operator.add,
    arith.SubI: operator.sub,
    arith.MulI: operator.mul,
}


def is_integer(value: Value) -> bool:
    return isinstance(value.type, IntegerLike)


class Scalars:
    def __init__(self, bindings: Mapping[str, int]) -> None:
        self.bindings = bindings
        self.bindable: set[str] = set()
        self.fixed: dict[str, int] = {}
        """What types state. A whole shape may be bound, if it agrees with them."""
        self.known: dict[Value, Quantity] = {}
        self.ranges: dict[str, range] = {}
        """The values that an example may take, for a loop's variable or a narrow integer."""
        self._leaves: dict[tuple[str, int], set[str]] = {}
        self._serials = count()
        self._identifiers: dict[str, str] = {}
        self._taken = {"np", "as_strided", "max", *keyword.kwlist}

    def __call__(self, item: Mixed) -> Quantity:
        """Lift an op's operand or constant."""
        if isinstance(item, int):
            return item
        if item not in self.known:
            self.known[item] = number = self.unknown(item.name)
            limit = 2**item.type.width
            if limit < self.ranges.get(item.name, range(2**32)).stop:
                self.ranges[item.name] = range(limit)
            if isinstance(number, int) and not -limit // 2 <= number < limit:
                raise Error(f"cannot bind {item.name} to {number}: its type is {item.type}")
        return self.known[item]

    def identifier(self, name: str) -> str:
        """What Python code calls it."""
        if name not in self._identifiers:
            word = re.sub(r"^(?=\d)", "v", re.sub(r"\W", "_", name.removeprefix("%")))
            while word in self._taken:
                word += "_"
            self._taken.add(word)
            self._identifiers[name] = word
        return self._identifiers[name]

    def unknown(self, name: str, python: str = "", is_natural: bool = False) -> Quantity:
        """A new unknown, or the number that it is bound to."""
        self.bindable.add(name)
        if name not in self.bindings:
            names = ((name, next(self._serials)),)
            return Polynomial.of(Atom(name, python or self.identifier(name), names, is_natural))
        if is_natural and self.bindings[name] < 0:
            raise Error(f"cannot bind {name} to {self.bindings[name]}: a size is never negative")
        return self.bindings[name]

    def following(self, unknown: Quantity, leaves: set[str]) -> Quantity:
        """Note that binding `leaves` would settle this unknown too."""
        if leaves:
            self._leaves |= dict.fromkeys(names_in([unknown]), leaves)
        return unknown

    def leaves(self, numbers: Iterable[Quantity]) -> set[str]:
        """The names to bind so that these are all known."""
        return {leaf for key in names_in(numbers) for leaf in self._leaves.get(key, {key[0]})}

    def stated(self, name: str, number: int) -> int:
        self.fixed[name] = number
        return number

    def tamed(self, number: Quantity, name: str, python: str = "") -> Quantity:
        """An index as the machine wraps it; a formula that is too long to read goes by `name`."""
        if isinstance(number, int):
            return wrap(number, INDEX)
        if is_readable(number):
            return number
        return self.following(self.unknown(name, python), self.leaves([number]))

    def evaluate(self, op: Op) -> None:
        """Work out the result of an op that computes one integer from others."""
        if not op.name.startswith(("arith.", "affine.")) or op.regions or len(op.results) != 1:
            return
        if not all(map(is_integer, [*op.operands, op.result])):
            return
        inputs = [self(operand) for operand in op.operands]
        numbers = [number for number in inputs if isinstance(number, int)]
        if len(numbers) == len(inputs):
            if (folded := _fold(op, numbers)) is not None:
                self.known[op.result] = folded
        elif (formula := _formula(op, inputs)) is not None:
            self.known[op.result] = self.tamed(formula, op.result.name)
        else:
            self.following(self(op.result), self.leaves(inputs))


def _fold(op: Op, inputs: Sequence[int]) -> int | None:
    """By the op's own folder, on a copy."""
    if not inputs and op.result.constant:
        return op.result.as_int
    b = Builder()
    constants = {v: b.constant(n, v.type) for v, n in zip(op.operands, inputs, strict=True)}
    return b.fold(op.clone(constants)).as_int


def _formula(op: Op, inputs: Sequence[Quantity]) -> Quantity | None:
    if type(op) in _ARITHMETIC and op.result.type is INDEX:
        return _ARITHMETIC[type(op)](*inputs)
    if not isinstance(op, affine.Apply):
        return None
    leaves = dict(zip(op.map.inputs, inputs, strict=True))

    def leaf(node: AffineExpr) -> Quantity | None:
        return node.value if isinstance(node, Constant) else leaves[node]

    def combine(name: Operator, lhs: Quantity | None, rhs: Quantity | None) -> Quantity | None:
        if lhs is None or rhs is None or len(f"{lhs}{rhs}") > LONGEST_FORMULA:
            return None
        return lhs + rhs if name == "+" else lhs * rhs if name == "*" else None

    return op.map.results[0].reduce(leaf, combine)
