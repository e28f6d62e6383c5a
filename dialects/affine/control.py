"""Loops and conditionals whose bounds are affine."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any

from minimlir.dialects import arith
from minimlir.ir import (
    CHANGED,
    AffineMap,
    Attribute,
    Builder,
    DenseAttr,
    Folded,
    IntegerSet,
    Mixed,
    Op,
    Region,
    Type,
    Value,
)
from minimlir.ir.arguments import refusal
from minimlir.ir.builder import Body
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.fields import operands, prop, region, results
from minimlir.ir.interfaces import Carrier, Loop, trips_in
from minimlir.ir.kinds import AFFINE_MAP, INT32_ARRAY, INT64, INTEGER_SET, Int, Kind, ListOf
from minimlir.ir.traits import (
    ALLOCATION_SCOPE,
    LOOP,
    NESTED_EFFECTS,
    PURE,
    SPECULATABLE,
    TERMINATOR,
)
from minimlir.ir.types import I32, INDEX, FloatType, IntegerType, TensorType
from minimlir.ir.verifier import require_types, types_of
from minimlir.syntax.directives import Results

from .arithmetic import Apply
from .compose import composed
from .loop_syntax import ForHeader, ParallelHeader
from .mapped import Applied, Inputs, Mapped, normalized
from .ranges import without_dominated
from .scope import is_symbol
from .syntax import NamedMap

_LOOP = LOOP | NESTED_EFFECTS | ALLOCATION_SCOPE


class Yield(Op, name="affine.yield", traits=PURE | TERMINATOR):
    """Ends the body of an affine loop or conditional, and gives it values."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"
    parents = ("affine.for", "affine.if", "affine.parallel")

    def verify(self) -> None:
        assert self.parent
        require_types(self, "operands", types_of(self.values), self.parent.result_types)


class For(Loop, name="affine.for"):
    """Counts from the greatest lower bound up to the least upper bound, carrying values along."""

    lower_map: AffineMap = prop(AFFINE_MAP, key="lowerBoundMap")
    lower_inputs: Sequence[Value] = operands(INDEX)
    upper_map: AffineMap = prop(AFFINE_MAP, key="upperBoundMap")
    upper_inputs: Sequence[Value] = operands(INDEX)
    step: int = prop(Int(INDEX, "a step that is not negative", lambda step: step >= 0))
    inits: Sequence[Value] = operands(default=())
    outs: Sequence[Value] = results()
    body: Region = region(terminator="affine.yield")
    syntax = (ForHeader(), "bare($body) attr-dict")

    @property
    def lower(self) -> Applied:
        return Applied(self.lower_map, list(self.lower_inputs))

    @property
    def upper(self) -> Applied:
        return Applied(self.upper_map, list(self.upper_inputs))

    def set_bounds(self, lower: Applied, upper: Applied) -> None:
        (self.lower_map, self.lower_inputs), (self.upper_map, self.upper_inputs) = lower, upper

    @property
    def start(self) -> int | None:
        """The lower bound, if it is one constant."""
        return _only_constant(self.lower_map)

    @property
    def stop(self) -> int | None:
        return _only_constant(self.upper_map)

    @property
    def trip_count(self) -> int | None:
        if self.start is None or self.stop is None or not self.step:
            return None
        return trips_in(self.stop - self.start, self.step)

    def infer(self) -> list[Type]:
        return types_of(self.inits)

    def is_speculatable(self) -> bool:
        # A larger step could overflow, and never reach the bound.
        return self.step == 1 and not (self.lower.may_trap or self.upper.may_trap)

    def verify_regions(self) -> None:
        carried = types_of(self.inits)
        require_types(self, "body's arguments", self.body.entry.argument_types, [INDEX, *carried])
        require_types(self, "results", self.result_types, carried)
        for side, bound in ("lower", self.lower), ("upper", self.upper):
            if not bound.map.results:
                raise self.error(f"needs at least one {side} bound")
            bound.require_affine()

    def fold(self) -> Folded:
        lower = without_dominated(composed(self.lower), is_max=True)
        upper = without_dominated(composed(self.upper), is_max=False)
        if (lower, upper) != (self.lower, self.upper):
            self.set_bounds(lower, upper)
            return CHANGED
        if self.trip_count == 0:
            return self.inits or None
        return self._fold_empty_body()

    def _fold_empty_body(self) -> Folded:
        """The results of a loop that only yields, if the number of trips settles them."""
        block = self.body.entry
        (variable, *carried), yielded = block.arguments, block.terminator.operands
        if block.first is not block.last or variable in yielded:
            return None
        initial = dict(zip(carried, self.inits, strict=True))
        is_steady = all(
            new is old or (self.trip_count and new not in initial)
            for new, old in zip(yielded, carried, strict=True)
        )
        if yielded and (is_steady or self.trip_count == 1):
            return [initial.get(value, value) for value in yielded]
        return None


def build_for(
    b: Builder, lower: Mixed, upper: Mixed, step: int, inits: Sequence[Value], body: Body
) -> For:
    """As `scf.build_for`, but a bound may be an int, and the step must be."""
    loop = b.add(For(*_bound(lower), *_bound(upper), step, inits))
    b.build_block(loop.body, [INDEX, *types_of(inits)], body, Yield)
    return loop


def _bound(bound: Mixed) -> Applied:
    inputs = Inputs()
    if isinstance(bound, Value):
        return inputs.applied([inputs.add(bound, is_symbol(bound))])
    if not hasattr(bound, "__index__"):
        raise refusal("a loop's bound", "an int or a Value", bound)
    return Applied(AffineMap.of(0, 0, [int(bound)]), [])


def _only_constant(map: AffineMap) -> int | None:
    return map.constants[0] if map.constants and len(map.results) == 1 else None


class _GroupSizes(Kind):
    form, hold = INT32_ARRAY.form, INT32_ARRAY.hold

    def encode(self, value: Sequence[int]) -> Attribute:
        return DenseAttr.of(TensorType((len(value),), I32), value)

    def decode(self, attribute: Any) -> tuple[int, ...]:
        is_list = isinstance(attribute, DenseAttr) and attribute.type.element is I32
        self.require(is_list and attribute.type.size < 2**16, attribute)
        return tuple(attribute.expanded())


_GROUP_SIZES = _GroupSizes("a short tensor of i32")


class Parallel(Op, name="affine.parallel", traits=_LOOP):
    """A nest of loops whose iterations may run in any order. Each result is a reduction.

    The results of each map fall into groups, one for each loop.
    """

    lower_map: AffineMap = prop(AFFINE_MAP, key="lowerBoundsMap")
    lower_groups: tuple[int, ...] = prop(_GROUP_SIZES, key="lowerBoundsGroups")
    upper_map: AffineMap = prop(AFFINE_MAP, key="upperBoundsMap")
    upper_groups: tuple[int, ...] = prop(_GROUP_SIZES, key="upperBoundsGroups")
    steps: tuple[int, ...] = prop(ListOf(INT64))
    reductions: tuple[str, ...] = prop(ListOf(arith.RMW_KIND))
    inputs: Sequence[Value] = operands(INDEX)
    outs: Sequence[Value] = results()
    body: Region = region(terminator="affine.yield")
    syntax = (ParallelHeader(), "bare($body) attr-dict")

    @property
    def lower(self) -> Applied:
        return Applied(self.lower_map, self.operands[: len(self.lower_map.inputs)])

    @property
    def upper(self) -> Applied:
        return Applied(self.upper_map, self.operands[len(self.lower_map.inputs) :])

    def set_bounds(self, lower: Applied, upper: Applied) -> None:
        self.lower_map, self.upper_map = lower.map, upper.map
        self.inputs = lower.operands + upper.operands

    def is_speculatable(self) -> bool:
        return set(self.steps) <= {1} and not (self.lower.may_trap or self.upper.may_trap)

    def ranges(self) -> list[tuple[Applied, Applied]]:
        """The lower and upper bounds of each loop."""
        lowers = _grouped(self.lower, self.lower_groups)
        return list(zip(lowers, _grouped(self.upper, self.upper_groups), strict=True))

    def verify(self) -> None:
        rank = len(self.steps)
        require_types(self, "body's arguments", self.body.entry.argument_types, [INDEX] * rank)
        sides = ("lower", self.lower, self.lower_groups), ("upper", self.upper, self.upper_groups)
        for side, bound, groups in sides:
            total = len(bound.map.results)
            if len(groups) != rank or sum(groups) != total or min(groups, default=1) < 1:
                raise self.error(
                    f"needs its {count(total, f'{side} bound')} in {count(rank, 'group')}, "
                    f"none of them empty, but the groups have the sizes [{listed(groups)}]"
                )
            bound.require_affine()
        if len(self.reductions) != len(self.outs):
            raise self.error(
                f"needs {count(len(self.outs), 'reduction')}, one for each result, "
                f"but has {len(self.reductions)}"
            )
        for kind, type in zip(self.reductions, self.result_types, strict=True):
            if not _reduces(kind, type):
                raise self.error(f"cannot reduce {type} with '{kind}'")

    def fold(self) -> Folded:
        bounds = composed(self.lower), composed(self.upper)
        if bounds == (self.lower, self.upper):
            return None
        self.set_bounds(*bounds)
        return CHANGED


def _grouped(bound: Applied, sizes: Sequence[int]) -> list[Applied]:
    rest = iter(bound.map.results)
    return [bound.with_results(islice(rest, size)) for size in sizes]


def _reduces(kind: str, type: Type) -> bool:
    if kind.endswith("f"):
        return isinstance(type, FloatType)
    if kind.startswith(("min", "max")):
        return isinstance(type, IntegerType) and type.sign == kind[-1]
    return kind == "assign" or isinstance(type, IntegerType)


class If(Mapped, Carrier, name="affine.if", traits=NESTED_EFFECTS | SPECULATABLE):
    """Runs its first region if its inputs lie in an integer set, and otherwise its second."""

    condition: IntegerSet = prop(INTEGER_SET)
    inputs: Sequence[Value] = operands(INDEX)
    outs: Sequence[Value] = results()
    then: Region = region(terminator="affine.yield")
    otherwise: Region = region(blocks="optional", terminator="affine.yield")
    syntax = (NamedMap("condition"), Results(bare=True), "$then (`else` $otherwise^)? attr-dict")

    @property
    def map(self) -> AffineMap:
        return self.condition.map

    @map.setter
    def map(self, map: AffineMap) -> None:
        self.condition = IntegerSet(map, self.condition.equalities)

    def verify(self) -> None:
        if any(block.arguments for each in self.regions for block in each):
            raise self.error("regions cannot have arguments")
        if self.outs and self.otherwise.is_empty:
            raise self.error("needs an else region, because it has results")
        self.applied.require_affine()

    def fold(self) -> Folded:
        has_applies = any(value.producer(Apply) for value in self.inputs)
        applied = (composed if has_applies else normalized)(self.applied)
        if applied == self.applied:
            return None
        self.applied = applied
        return CHANGED
