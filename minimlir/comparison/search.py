"""Tries calls until one shows a difference or the budget is spent."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, nullcontext
from functools import partial
from textwrap import indent
from typing import Any

from minimlir.dialects import arith, func, linalg
from minimlir.interpreter import (
    AssertionFailed,
    Machine,
    Stop,
    TooLong,
    Undefined,
    Unspecified,
    Unsupported,
)
from minimlir.ir import Error, Op, SymbolTable, Type
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.types import AnyMemRefType, AnyTensorType
from minimlir.lowering import pipelines
from minimlir.lowering.analysis.sums import unordered_sums
from minimlir.lowering.schedule.placement import erase_schedule

from .arguments import (
    BOUNDARY,
    DISTRIBUTION,
    LARGE_DIMENSIONS,
    Arguments,
    Generator,
    TinyArguments,
    may_hold_a_size,
)
from .child import Child
from .choices import Choices, Label, shrink
from .compiled import Compiled, why_not_compiled
from .differences import argument_names
from .interpreted import SHORT_CALL, Interpreted
from .numbers import DISTRIBUTIONS, Numbers, boundary_sizes, constants_in
from .report import Comparison, Verdict, spell_arguments
from .saved import Saved, dumps
from .subject import Subject

CALLS = 200
STEPS = 1_000_000
"""For each function. A step is about one op on one element."""
_SECONDS, _FIRST_SECONDS = 4, 15
"""Of machine code: for each function, and for a call while none has been compared."""
_SMALL_CALLS, _BOUNDARY_CALLS, _RETRIES = 4, 48, 6
_STEPS_FOR_A_RETRY = 100_000
_SKIP_REASONS = {
    Undefined: "undefined",
    AssertionFailed: "undefined",
    Unspecified: "nondeterministic",
    TooLong: "too long",
    Unsupported: "unsupported",
}


def compare_modules(
    before: Op,
    after: Op,
    seed: int = 0,
    calls: int = CALLS,
    steps: int | None = None,
    only: str | None = None,
    replay: Saved | None = None,
    child: Child | None = None,
) -> Comparison:
    """Compare each public function, or `only` one, or only the call to `replay`.

    `calls` and `steps` are the most for each function. Unless `steps` is given, longer calls run as
    machine code, in `child` or in a process of their own.
    """
    verdicts = []
    with nullcontext(child) if child else closing(Child()) as process:
        for old, new in _pairs(before, after, replay.function if replay else only):
            if isinstance(new, str):
                verdicts.append(Verdict(old.function.sym_name, remark=new))
                continue
            search = _Search(old, new, steps or STEPS, None if steps else process)
            verdicts.append(search.replay(replay) if replay else search.run(seed, calls))
    if replay and not verdicts:
        raise Error(
            f"{replay.path} calls {spell_symbol(replay.function)}, which is not public here"
        )
    return Comparison(verdicts)


def _pairs(before: Op, after: Op, only: str | None) -> Iterator[tuple[Subject, Subject | str]]:
    """Each public function with its new version, or with the reason why it has none."""
    before, after = before.clone(), after.clone()
    for module in before, after:
        erase_schedule(module)  # A script is no part of what a program does.
        pipelines.run("lower-foreign-ops", module, partial=True)
    if unordered_sums(after) > unordered_sums(before):
        _free_linalg_sums(before)
    pending = [(before, after)]
    for modules in pending:
        old_symbols, new_symbols = map(SymbolTable, modules)
        inner = ([op for op in m.children() if op.name == m.name] for m in modules)
        pending += zip(*inner, strict=False)
        for old in modules[0].children():
            if isinstance(old, func.Func) and old.is_public and only in (None, old.sym_name):
                new = new_symbols.get(old.sym_name)
                if isinstance(new, func.Func) and _have_compatible_types(old, new):
                    yield Subject(old, old_symbols), Subject(new, new_symbols)
                else:
                    yield Subject(old, old_symbols), _why_incompatible(new)


def _free_linalg_sums(module: Op) -> None:
    """As in MLIR, a script may reorder and fuse these. The program that it gives says so."""
    for nest in module.find(linalg.Structured):
        for op in nest.children() if linalg.REDUCTION in nest.iterators else ():
            if isinstance(op, arith.AddF | arith.MulF):
                op.fastmath |= {"reassoc", "contract"}


def _have_compatible_types(old: func.Func, new: func.Func) -> bool:
    """A layout may change, and a tensor may become a memref."""

    def outline(type: Type) -> object:
        if isinstance(type, AnyMemRefType | AnyTensorType):
            return getattr(type, "shape", None), type.element
        return type

    first, second = (
        [[*map(outline, types)] for types in (f.function_type.inputs, f.function_type.results)]
        for f in (old, new)
    )
    return first == second and not new.body.is_empty


def _why_incompatible(new: Op | None) -> str:
    if isinstance(new, func.Func) and not new.body.is_empty:
        return f"its type is now {new.function_type}"
    return f"it is now an '{new.name}' that cannot be run" if new else "it is gone"


class _Search:
    def __init__(self, before: Subject, after: Subject, steps: int, child: Child | None) -> None:
        self.functions, self.name = [before.function, after.function], before.function.sym_name
        ops = before.ops, after.ops
        self.numbers = Numbers(constants_in(*ops), boundary_sizes(*ops))
        self.interpreted, self.steps = Interpreted(before, after), steps
        self.refusal = (why_not_compiled(before) or why_not_compiled(after)) if child else None
        self.compiled = Compiled(before, after, child) if child and not self.refusal else None
        self.seconds_left: float = _SECONDS
        self.compared = self.compared_as_code = 0

    def run(self, seed: int, calls: int) -> Verdict:
        """The first calls have small arguments. Then every other one has a boundary size."""
        skipped: list[Stop] = []
        has_sizes = any(map(may_hold_a_size, self.functions[0].function_type.inputs))
        boundaries = deque((n, 0) for n in range(len(self.numbers.sizes)) if has_sizes)
        limit, longest, boundary_calls = self.steps, 0, 0  # Static shapes may need all the steps.
        for number in range(calls):
            steps_left = self.steps - self.interpreted.steps
            may_compile = bool(self.compiled) and self.seconds_left > 0
            fixed: dict[Label, int] = {DISTRIBUTION: 0} if number < _SMALL_CALLS else {}
            boundary, is_due = None, not fixed and (number % 2 == 0 or steps_left < 0)
            if is_due and boundaries and boundary_calls < _BOUNDARY_CALLS:
                boundary, boundary_calls = boundaries.popleft(), boundary_calls + 1
                fixed = {DISTRIBUTION: DISTRIBUTIONS.index("boundary"), BOUNDARY: boundary[0]}
                fixed[LARGE_DIMENSIONS] = boundary[1]
            if steps_left < 0:  # Only what the interpreter could not try is left.
                is_untried = boundary or (fixed and self.compared == self.compared_as_code)
                if not (is_untried and may_compile):
                    break
                limit = SHORT_CALL
            choices = Choices((seed, number), fixed)
            generator: Generator = partial(Arguments, choices, self.numbers)
            most = max(limit, steps_left // 2) if boundary and not may_compile else limit
            outcome = self.interpreted.judge(generator, most)
            if isinstance(outcome, str):
                return self._counterexample(*self._shrink(choices, outcome, most))
            if isinstance(outcome, TooLong):
                # Extreme integers make calls long on purpose. Those are not worth machine code.
                if may_compile and (fixed or outcome.op not in self.interpreted.reference_ops):
                    outcome, generator = self._judge_compiled(generator)
                    if isinstance(outcome, str):
                        return self._counterexample(generator, outcome)
                elif self.refusal and not self.compared:
                    outcome = self.refusal
            if isinstance(outcome, Stop):
                skipped.append(outcome)
                if boundary and boundary[1] < _RETRIES:  # With only some of the sizes large.
                    boundaries.appendleft((boundary[0], boundary[1] + 1))
            else:
                self.compared += 1
                longest = longest if boundary else max(longest, outcome)
            limit = max(SHORT_CALL, 2 * longest)
            if choices.made.keys() == {DISTRIBUTION}:
                break
        if has_sizes and not self.compared and all(isinstance(x, Undefined) for x in skipped):
            return self._seek_defined_calls(seed, calls) or self._verdict(skipped)
        return self._verdict(skipped)

    def _seek_defined_calls(self, seed: int, calls: int) -> Verdict | None:
        """Tries many tiny arguments, for a function whose preconditions few of them meet."""
        for number in range(calls * self.steps // _STEPS_FOR_A_RETRY):
            if self.interpreted.steps > self.steps or self.compared == calls:
                break
            choices = Choices((seed, calls + number))
            outcome = self.interpreted.judge(
                partial(TinyArguments, choices, self.numbers), SHORT_CALL
            )
            if isinstance(outcome, str):
                return self._counterexample(partial(TinyArguments, choices, self.numbers), outcome)
            self.compared += not isinstance(outcome, Stop)
        return (
            Verdict(self.name, self.compared, remark="most were undefined")
            if self.compared
            else None
        )

    def replay(self, saved: Saved) -> Verdict:
        outcome = self.interpreted.judge(saved.arguments, self.steps)
        if isinstance(outcome, TooLong) and self.compiled:
            outcome, _ = self._judge_compiled(saved.arguments)
        if isinstance(outcome, str):
            return self._counterexample(saved.arguments, outcome)
        self.compared += not isinstance(outcome, Stop)
        return self._verdict([outcome] if isinstance(outcome, Stop) else [])

    def _machine(self) -> Machine:
        assert self.functions[0].parent
        return Machine(self.functions[0].parent)

    def _judge_compiled(self, generator: Generator) -> tuple[str | Stop | int, Generator]:
        """Compares one call as machine code, and gives the generator that it used too."""
        assert self.compiled

        def in_bulk(m: Machine) -> Arguments:
            arguments = generator(m)
            arguments.is_bulk = True
            return arguments

        try:
            inputs = in_bulk(self._machine()).inputs(self.functions)
        except Stop as stop:
            return stop.at(self.functions[0]), generator
        start = self.compiled.child.seconds
        outcome = self.compiled.judge(inputs, _SECONDS if self.compared else _FIRST_SECONDS)
        self.seconds_left -= self.compiled.child.seconds - start
        self.compared_as_code += not outcome
        return outcome or 0, in_bulk

    def _shrink(self, choices: Choices, difference: str, limit: int) -> tuple[Generator, str]:
        found: dict[Choices, Any] = {choices: difference}
        end = self.interpreted.steps + STEPS

        def still_fails(simpler: Choices) -> bool:
            if self.interpreted.steps < end:
                generator = partial(Arguments, simpler, self.numbers)
                found[simpler] = self.interpreted.judge(generator, limit)
            return isinstance(found.get(simpler), str)

        choices = shrink(choices, still_fails)
        self.interpreted.judge(generator := partial(Arguments, choices, self.numbers), limit)
        return generator, found[choices]

    def _counterexample(self, generator: Generator, difference: str) -> Verdict:
        function, arguments = self.functions[0], generator(self._machine())
        arguments.globals = self.interpreted.globals
        inputs = arguments.inputs(self.functions)
        lines = [*spell_arguments(argument_names(function), inputs, function.function_type.inputs)]
        text = f"{' on' * bool(lines)}:\n" + indent("\n".join([*lines, difference]), "  ")
        return Verdict(
            self.name, self.compared, text, "", partial(dumps, function, inputs, arguments)
        )

    def _verdict(self, stops: list[Stop]) -> Verdict:
        kinds = Counter(
            next(reason for kind, reason in _SKIP_REASONS.items() if isinstance(stop, kind))
            for stop in stops
        )
        if self.compared:
            notes = [f"{self.compared_as_code} as machine code"] * bool(self.compared_as_code)
            notes += (f"{n} more {'was' if n == 1 else 'were'} {why}" for why, n in kinds.items())
            return Verdict(self.name, self.compared, remark=", ".join(notes))
        if not stops:
            return Verdict(self.name, remark="no call was made")
        example = indent(str(stops[0].located()), "  ")
        return Verdict(
            self.name, remark=f"every call was {' or '.join(kinds)}, as here:\n{example}"
        )
