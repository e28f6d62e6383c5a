"""Loops that run their iterations in order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.dialects import arith
from minimlir.ir import IntegerAttr, Invalid, Mixed, Op, Region, Type, Value
from minimlir.ir.constraints import INTEGER, same_as
from minimlir.ir.fields import operand, operands, prop, region, results
from minimlir.ir.interfaces import Carrier, Channel, Loop, trips_in
from minimlir.ir.kinds import PRESENCE
from minimlir.ir.traits import LOOP, PURE, TERMINATOR
from minimlir.ir.types import I1, INDEX, FunctionType, spell_signature
from minimlir.ir.verifier import require_types, types_of
from minimlir.syntax.directives import read_carried, write_assignments
from minimlir.syntax.draft import RESULTS, Argument, Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .yields import Yield, verify_yields


class _ForHeader(Piece):
    """`%i = %lower to %upper step %step iter_args(%sum = %zero) -> (f32) : i32`"""

    grammar = 'VALUE "=" VALUE "to" VALUE "step" VALUE [carried] [":" TYPE]'
    rules = 'carried: "iter_args" "(" _list{assignment}? ")" "->" result_types'

    def read(self, draft: Draft, *items: Any) -> None:
        induction, lower, upper, step, carried, type = items
        *assignments, types = carried or [()]
        draft.uses.update(lower=[lower], upper=[upper], step=[step])
        draft.types.update({"lower": [type or INDEX], RESULTS: types})
        draft.arguments = [Argument(induction, type or INDEX)]
        read_carried(draft, assignments, types)

    def write(self, op: For, printer: Printer) -> str:
        induction, lower, upper, step = map(printer.value, (op.induction, *op.operands[:3]))
        text = f"{induction} = {lower} to {upper} step {step}"
        if op.inits:
            assignments = write_assignments(op.carried, op.inits, printer)
            text += f" iter_args({assignments}) -> ({printer.types_of(op.inits)})"
        return text if op.lower.type is INDEX else f"{text}  : {printer.show(op.lower.type)}"


def known_trips(lower: Mixed, upper: Mixed, step: Mixed, unsigned: bool = False) -> int | None:
    def number(item: Mixed) -> int | None:
        if isinstance(item, int):
            return item
        if not isinstance(constant := item.constant, IntegerAttr):
            return None
        return constant.unsigned if unsigned else constant.value

    first, last, stride = number(lower), number(upper), number(step)
    total = upper.producer(arith.AddI) if isinstance(upper, Value) else None
    if first is not None and last is not None:
        span: int | None = last - first
    elif total and total.lhs is lower and ("nuw" if unsigned else "nsw") in total.overflow:
        span = number(total.rhs)
    else:
        span = 0 if lower is upper else None
    return 0 if stride == 0 else trips_in(span, stride)  # A zero step is undefined.


class For(Loop, name="scf.for"):
    """Counts from `lower` up to `upper`, carrying values from each iteration to the next."""

    lower: Value = operand(INTEGER)
    upper: Value = operand(same_as("lower"))
    step: Value = operand(same_as("lower"))
    inits: Sequence[Value] = operands(default=())
    unsigned: bool = prop(PRESENCE, key="unsignedCmp", default=False)
    outputs: Sequence[Value] = results()
    body: Region = region(terminator="scf.yield")
    syntax = ("(`unsigned` $unsigned^)?", _ForHeader(), "bare($body) attr-dict")

    @property
    def trip_count(self) -> int | None:
        return known_trips(self.lower, self.upper, self.step, self.unsigned)

    def infer(self) -> list[Type]:
        return types_of(self.inits)

    def is_speculatable(self) -> bool:
        return self.step.as_int == 1  # A longer step might wrap past the bound, and never end.

    def verify(self) -> None:
        require_types(self, "results", self.result_types, types_of(self.inits))
        wanted = [self.lower.type, *self.result_types]
        require_types(self, "body's arguments", self.body.entry.argument_types, wanted)

    def verify_regions(self) -> None:
        verify_yields(self, self.body, self.result_types)


class Condition(Op, name="scf.condition", traits=PURE | TERMINATOR):
    """Passes values on to the loop's body if the condition holds, or else out as its results."""

    condition: Value = operand(I1)
    values: Sequence[Value] = operands(default=())
    syntax = "`(` $condition `)` attr-dict ($values^ `:` type($values))?"
    parents = ("scf.while",)


class _WhileHeader(Piece):
    """`(%x = %initial) : (i32) -> f32`"""

    grammar = '("(" _list{assignment}? ")")? ":" TYPE'

    def read(self, draft: Draft, *items: Any) -> None:
        *assignments, signature = items
        if not isinstance(signature, FunctionType):
            raise Invalid(f"expected a function type, but found {signature}")
        draft.types[RESULTS] = signature.results
        read_carried(draft, assignments, signature.inputs)

    def write(self, op: While, printer: Printer) -> str:
        assignments = write_assignments(op.carried, op.inits, printer)
        signature = spell_signature(types_of(op.inits), op.result_types, printer.show)
        return f"({assignments}) : {signature}" if op.inits else f": {signature}"


class While(Carrier, name="scf.while", traits=LOOP):
    """Runs `before`, and for as long as its condition holds, `after` and then `before` again."""

    inits: Sequence[Value] = operands(default=())
    outputs: Sequence[Value] = results()
    before: Region = region()
    after: Region = region()
    syntax = (_WhileHeader(), "bare($before) `do` $after attr-dict-with-keyword")

    @property
    def carried(self) -> list[Value]:
        return self.before.entry.arguments

    @property
    def test(self) -> Condition:
        test = self.before.entry.last
        assert isinstance(test, Condition)
        return test

    @property
    def yielded(self) -> list[Value]:
        return self.after.entry.terminator.operands

    def channels(self) -> list[Channel]:
        return [
            Channel(len(self.inits), [self, self.after.entry.terminator], [self.before.entry]),
            Channel(len(self.results), [self.test], [self.after.entry, self]),
        ]

    def verify(self) -> None:
        for name, kind in ("before", Condition), ("after", Yield):
            if not isinstance(last := getattr(self, name).entry.terminator, kind):
                error = self.error(f"region '{name}' must end with '{kind.name}'")
                raise error.note(last.loc, f"it ends with this '{last.name}'")

    def verify_regions(self) -> None:
        carried, passed = types_of(self.inits), self.result_types
        require_types(self, "arguments of 'before'", types_of(self.carried), carried)
        require_types(self, "values of the condition", types_of(self.test.values), passed)
        require_types(self, "arguments of 'after'", self.after.entry.argument_types, passed)
        verify_yields(self, self.after, carried)
