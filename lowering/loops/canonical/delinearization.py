"""`--delinearize-subscripts`: recovers the subscripts of an array that is accessed as one row.

    for i: for j in 0..m: a[i * n + j]   ->   if m <= n: for i: for j in 0..m: rows_of(a, n)[i, j]
                                              else: as it was

A subscript is a polynomial, and dividing it by the length of a row gives the row and the column.
The column must lie within the row. Where the bounds do not show that, a test before the nest does.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from math import gcd
from typing import Any, NamedTuple

from minimlir.dialects import memref
from minimlir.dialects.scf import For
from minimlir.ir import DYNAMIC, Block, Builder, Layout, MemRefType, Op, Value
from minimlir.lowering.analysis.constraints import System
from minimlir.lowering.analysis.domains import context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import loops_between, nests
from minimlir.lowering.analysis.polynomials import Polynomials, as_linear, term, without
from minimlir.lowering.builders.indices import as_number
from minimlir.lowering.builders.numbers import (
    Index,
    Test,
    all_of,
    any_of,
    as_mixed,
    ceil_divide,
    is_equal,
    maximum,
    minimum,
    put_together,
    take_apart,
    value_of,
)
from minimlir.lowering.builders.versions import is_testable, version
from minimlir.lowering.cleanup.tidy import function_of, tidy
from minimlir.rewrite.passes import UNCHANGED, Outcome

_CONSTANT_LENGTHS = range(8, 1 << 31)
"""A shorter stride is taken for that of interleaved fields, or of a strided window."""
_MOST_CANDIDATES, _MOST_SPLITS = 4, 5
_LARGEST = 1 << 31
"""A test holds only for numbers below this, so that its own sums cannot wrap."""
_Access = memref.Load | memref.Store
_Clause = tuple[Linear, ...]
"""A test that some form of these is negative."""


class _Shape(NamedTuple):
    """A way to see a buffer. The subscripts and the lengths are polynomials."""

    subscripts: dict[_Access, list[Linear]]
    lengths: list[Linear]
    """Of each dimension but the first."""
    offset: Linear
    clauses: list[_Clause]


def delinearize_subscripts(root: Op) -> Outcome:
    flat = {*filter(_is_flat, root.walk())}
    changed = []
    for nest in nests(root) if flat else ():
        scopes: dict[For, dict[Value, list[_Access]]] = {}
        for op in nest.walk():
            if op in flat and isinstance(op, _Access):
                around = loops_between(nest, op)
                if scope := next((x for x in around if not x.contains(op.memref)), None):
                    scopes.setdefault(scope, {}).setdefault(op.memref, []).append(op)
        # A loop is rewritten before any that holds it is copied.
        for scope in sorted(scopes, key=lambda loop: -len(loops_between(nest, loop))):
            if _Nest(scope).delinearize(scopes[scope]):
                changed.append(function_of(scope))
    tidy(changed)
    return None if changed else UNCHANGED


def _is_flat(op: Op) -> bool:
    return isinstance(op, _Access) and len(op.indices) == 1 and bool(op.memref.type.strided)


class _Nest:
    def __init__(self, loop: For) -> None:
        self.loop, self.polynomials = loop, Polynomials()
        self._clauses: dict[tuple[Block, Linear], list[_Clause] | None] = {}
        self._varying: dict[Any, bool] = {}
        self._contexts: dict[Any, System] = {}

    def _varies(self, part: Any) -> bool:
        """Whether a term may change in the nest, or else cannot be known before it."""
        if part not in self._varying:
            values = Linear({part: 1}).values
            self._varying[part] = not all(is_testable(each, self.loop) for each in values)
        return self._varying[part]

    def _is_invariant(self, polynomial: Linear) -> bool:
        return not any(self._varies(factor) for each in polynomial.terms for factor in each)

    def delinearize(self, accesses: dict[Value, list[_Access]]) -> bool:
        shapes = []
        for buffer, ops in accesses.items():
            # Dependences are found only between accesses through one view.
            for group in [ops] if any(op.writes for op in ops) else [[op] for op in ops]:
                subscripts = {op: [self.polynomials.of(op.indices[0])] for op in group}
                shape = _Shape(subscripts, [], Linear({}), [])
                while len(shape.lengths) < _MOST_SPLITS and (finer := self._best_split(shape)):
                    shape = finer
                shapes += [(buffer, shape)] if shape.lengths else []
        if shapes:
            self._rewrite(shapes)
        return bool(shapes)

    def _best_split(self, shape: _Shape) -> _Shape | None:
        """Split the first dimension in two, in the way that needs the fewest tests."""
        lengths = {x: None for first, *_ in shape.subscripts.values() for x in self._strides(first)}
        ordered = sorted(lengths, key=lambda x: (max(map(len, x.terms), default=0), x.constant))
        splits = filter(None, (self._split(shape, each) for each in ordered[:_MOST_CANDIDATES]))
        return min(splits, key=lambda each: len(each.clauses), default=None)

    def _strides(self, subscript: Linear) -> Iterator[Linear]:
        """The invariant multiples of what varies in the subscript, which may be lengths of rows."""
        factors = [x for each in subscript.terms for x in each if self._varies(x)]
        for factor in dict.fromkeys(factors):
            rests = ((without(each, (factor,)), n) for each, n in subscript.terms.items())
            stride = sum((term(rest, n) for rest, n in rests if rest is not None), Linear({}))
            if stride.terms and self._is_invariant(stride):
                stride *= -1 if max(stride.terms.values()) < 0 else 1
                yield stride // gcd(stride.constant, *stride.terms.values())
                yield stride
            elif not stride.terms and abs(stride.constant) in _CONSTANT_LENGTHS:
                yield Linear({}, abs(stride.constant))

    def _split(self, shape: _Shape, length: Linear) -> _Shape | None:
        pairs = {op: self.polynomials.divide(x[0], length) for op, x in shape.subscripts.items()}
        columns = [column for _, column in pairs.values()]
        if all(map(self._is_invariant, columns)):
            return None
        offset = shape.offset if shape.lengths else self._common_offset(next(iter(pairs)), columns)
        subscripts, clauses = {}, [*shape.clauses]
        for op, (row, column) in pairs.items():
            column -= Linear({}) if shape.lengths else offset
            for shift in 0, 1, -1:  # `(i + 1) * n - 1 - j` is in row i.
                first, second = row - shift, column + length * shift
                needs = [second, length - second - 1, *([first, offset] if offset.terms else [])]
                found = [self._test_for(op, as_linear(each)) for each in needs]
                if None not in found:
                    break
            else:
                return None
            clauses += (clause for each in found for clause in each or ())
            subscripts[op] = [first, second, *shape.subscripts[op][1:]]
        return _Shape(subscripts, [length, *shape.lengths], offset, [*dict.fromkeys(clauses)])

    def _common_offset(self, op: Op, columns: list[Linear]) -> Linear:
        """The invariant terms that all the columns share, and that no bound mentions."""
        bounded = context(op, self._contexts).unknowns
        shared = {
            monomial: times
            for monomial, times in columns[0].terms.items()
            if times > 0 and all(each[monomial] == times for each in columns)
            if not any(map(self._varies, monomial)) and (monomial[1:] or monomial[0] not in bounded)
        }
        return Linear(shared)

    def _test_for(self, op: Op, row: Linear) -> list[_Clause] | None:
        """A test before the nest that shows `row >= 0` at the op. None if it could never pass."""
        if (key := (op.block, row)) not in self._clauses:
            known = context(op, self._contexts)
            violated, found = known.given([-row - 1]), list[_Clause]()
            if violated.may_hold():
                # What holds whenever the op runs cannot tell a violation from any other run.
                rows = violated.projected(self._varies)
                found = [tuple(each for each in rows if not known.implies(each))]
            is_futile = found and not (found[0] and known.given([row]).may_hold())
            self._clauses[key] = None if is_futile else found
        return self._clauses[key]

    def _rewrite(self, shapes: list[tuple[Value, _Shape]]) -> None:
        b = Builder().move_before(self.loop)
        clauses = dict.fromkeys(clause for _, shape in shapes for clause in shape.clauses)
        tests: list[Test] = [any_of(*(as_number(b, row) < 0 for row in x)) for x in clauses]
        for part in dict.fromkeys(part for x in clauses for row in x for part in row.parts()):
            number = as_number(b, Linear({part: 1}))
            tests += number > -_LARGEST, number < _LARGEST
        for buffer in dict.fromkeys(buffer for buffer, _ in shapes):
            if buffer.type.known.strides[0] is DYNAMIC:
                tests.append(is_equal(take_apart(b, buffer)[1].strides[0], 1))
        if (holds := all_of(*tests)) is not True:
            version(self.loop, value_of(b, holds))
        for buffer, shape in shapes:
            view = _view(b.move_before(self.loop), buffer, shape)
            for op, subscripts in shape.subscripts.items():
                b.move_before(op)
                op.indices = [value_of(b, as_number(b, as_linear(each))) for each in subscripts]
                op.memref = view


def _view(b: Builder, buffer: Value[MemRefType], shape: _Shape) -> Value:
    """The buffer in rows. It is first padded to a whole number of them, so the last may be cut."""
    _, layout = take_apart(b, buffer)
    (size,), (stride,) = layout.sizes, buffer.type.known.strides
    sizes: list[Index] = [size]
    for length in (as_number(b, as_linear(each)) for each in reversed(shape.lengths)):
        if not isinstance(length, int):  # Even where the nest is empty, the view must be valid.
            length = maximum(minimum(length, sizes[0]), 1)
        sizes[:1] = ceil_divide(sizes[0], length), length
    step = stride if isinstance(stride, int) else 1
    start = layout.offset + as_number(b, as_linear(shape.offset)) * step
    padded = put_together(b, buffer, Layout(start, (reduce(lambda x, y: x * y, sizes),), (step,)))
    return b.emit(memref.ExpandShape.of(padded, [range(len(sizes))], [*map(as_mixed, sizes)]))
