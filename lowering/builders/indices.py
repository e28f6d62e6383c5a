"""Emits linear forms, and loops and guards made of them: as affine ops or as scf and arith."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from minimlir.dialects import affine, arith, scf
from minimlir.dialects.affine.mapped import Inputs, normalized
from minimlir.dialects.affine.scope import is_symbol
from minimlir.ir import Block, Builder, IntegerSet, Op, Value
from minimlir.ir.affine import apply, expression
from minimlir.ir.interfaces import Loop
from minimlir.lowering.analysis.accesses import ElementAccess
from minimlir.lowering.analysis.domains import Bounds
from minimlir.lowering.analysis.linear import Linear

from .loops import AnyLoop, enter, enter_loop
from .numbers import Index, Number, all_of, lift, maximum, minimum, take_apart, value_of

_DIVISIONS = {"floordiv": arith.FloorDivSI, "ceildiv": arith.CeilDivSI, "mod": arith.FloorDivSI}


def as_number(b: Builder, form: Linear) -> Index:
    def combine(operator: str, lhs: Index, rhs: Index) -> Index:
        if operator == "*":
            return lhs * rhs
        x = value_of(b, lhs, rhs.value.type) if isinstance(rhs, Number) else value_of(b, lhs)
        quotient = lift(b, b.fold(_DIVISIONS[operator](x, value_of(b, rhs, x.type))))
        return lhs - quotient * rhs if operator == "mod" else quotient

    number: Index = form.evaluate(lambda value: lift(b, value), combine)
    return number


def position_of(
    b: Builder, access: ElementAccess, indices: Mapping[Value, Linear]
) -> tuple[Value, Index]:
    """The buffer and the element that `access` would touch if loops had these `indices`."""
    base, layout = take_apart(b, access.buffer)
    return base, layout.linearize([as_number(b, x.replace(indices)) for x in access.subscripts])


def as_map(forms: Sequence[Linear]) -> affine.Applied:
    inputs = Inputs()

    def combine(operator: Any, lhs: Any, rhs: Any) -> Any:
        return apply(operator, expression(lhs), expression(rhs))

    results = [
        form.evaluate(lambda value: inputs.add(value, is_symbol(value)), combine) for form in forms
    ]
    return normalized(inputs.applied([*map(expression, results)]))


def index_value(b: Builder, form: Linear, like: Op) -> Value:
    """It is affine if `like` is, so that it may stand wherever that loop's index does."""
    if isinstance(like, affine.For):
        return b.fold(affine.Apply(*as_map([form])))
    return value_of(b, as_number(b, form))


def range_of(b: Builder, bounds: Bounds) -> tuple[Index, Index]:
    lowers, uppers = ([as_number(b, form) for form in side] for side in bounds[:2])
    return reduce(maximum, lowers), reduce(minimum, uppers)


def set_bounds(loop: Loop, bounds: Bounds) -> None:
    if isinstance(loop, affine.For):
        loop.set_bounds(as_map(bounds.lowers), as_map(bounds.uppers))
        loop.step = bounds.step
    else:
        b = Builder().move_before(loop)
        numbers = [value_of(b, number) for number in (*range_of(b, bounds), bounds.step)]
        loop.set_operands([*numbers, *loop.operands[3:]])


def enter_like(b: Builder, like: AnyLoop, bounds: Bounds) -> AnyLoop:
    """Add an empty loop of the same dialect, and move the builder into it."""
    loop: Loop
    if isinstance(like, affine.For):
        loop = affine.For(*as_map(bounds.lowers), *as_map(bounds.uppers), bounds.step, returns=())
        enter(b, loop, affine.Yield())
    else:
        loop = enter_loop(b, *(value_of(b, n) for n in (*range_of(b, bounds), bounds.step)))
    loop.induction.name = like.induction.name
    assert isinstance(loop, type(like))
    return loop


def guarded(
    b: Builder,
    like: Loop,
    rows: Sequence[Linear],
    body: Callable[[], Sequence[Value]],
    otherwise: Sequence[Value] = (),
) -> Sequence[Value]:
    """Build `body` to run only where each row is at least zero. Gives its values, or the others."""
    if not rows:
        return body()
    types = [value.type for value in otherwise]
    choice: affine.If | scf.If
    if isinstance(like, affine.For):
        map, operands = as_map(rows)
        choice = affine.If(IntegerSet(map, (False,) * len(rows)), operands, returns=types)
    else:
        choice = scf.If(
            value_of(b, all_of(*(as_number(b, row) >= 0 for row in rows))), returns=types
        )
    end = affine.Yield if isinstance(like, affine.For) else scf.Yield
    with b.at(b.add(choice).then.append(Block())):
        b.add(end(body()))
    if otherwise:
        with b.at(choice.otherwise.append(Block())):
            b.add(end(otherwise))
    return choice.results
