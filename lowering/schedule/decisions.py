"""The optimiser's decisions in the transform dialect: how they are written, and how followed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from inspect import signature
from typing import Any

from minimlir.dialects.transform import control, own, patterns
from minimlir.dialects.transform.base import ANY_OP, POSITIVE
from minimlir.ir import Block, Builder, Op, StringAttr, Value
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import suggestion
from minimlir.ir.kinds import Kind, ListOf
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.rewrite.passes import make_step

from .apply import Schedule, Scheduler, is_mapping
from .interpreter import Declined, Interpreter, Payload, for_each_target, meaning
from .steps import TRANSFORMATIONS, Handle, Step


def write(
    b: Builder, root: Value, schedules: Iterable[Schedule], options: Mapping[str, Any]
) -> None:
    """Adds the op that replays these schedules, which `--optimize` chose with these options."""
    text = " ".join(f"{key.replace('_', '-')}={value}".lower() for key, value in options.items())
    b = Builder(b.add(own.Optimize(root, text)).body.append(Block()))
    for schedule in schedules:
        if schedule.steps or schedule.nest is not None:
            scope = b.add(own.Scope(schedule.function, schedule.nest))
            if at := schedule.loc.place:
                scope.attrs = {"source": StringAttr(f"{at.file}:{at.line}:{at.column}")}
            body = partial(_write_steps, b, schedule.steps)
            b.build_block(scope.body, [ANY_OP], body, control.Yield)


def _write_steps(b: Builder, steps: list[Step], scope: Value) -> None:
    values: dict[Any, Value] = {}
    for step in steps:
        for handle in step.operands:
            if isinstance(handle, Handle) and handle not in values:
                values[handle] = b.emit(own.Find(handle.kind, handle.position))
        if step.name == "canonicalize":
            block = b.add(patterns.ApplyPatterns(scope)).body.append(Block())
            block.append(Op.named(patterns.PREFIX + "canonicalization")())
        if step.name in ("canonicalize", "hoist"):
            b.add(control.ApplyLICM(scope))
            b.add(control.ApplyCSE(scope))
            continue
        kind, targets = Op.named(own.PREFIX + step.name), [values[x] for x in step.operands]
        op = b.add(kind(targets, returns=[ANY_OP] * len(step.results)))
        op.attrs = {key: _kind(key).encode(value) for key, value in step.options.items()}
        values.update(zip(step.results, op.results, strict=True))
    for handle, value in values.items():
        value.name = handle.name


def _kind(option: str) -> Kind:
    return ListOf(POSITIVE) if option == "sizes" else POSITIVE


class Decisions:
    """Stands in for the planners in one run of `--optimize`."""

    def __init__(self, op: Op | None, run: Interpreter, absent: Iterable[str] = ()) -> None:
        """Steps for `absent` functions, and for the parts split off them, are for other runs."""
        self._absent = tuple(f"{name}." for name in absent)
        self._run, self._left = run, dict[tuple[str, int | None], Op]()
        for scope in op.find(own.Scope) if op else ():
            if self._left.setdefault((scope.function, scope.nest), scope) is not scope:
                raise scope.error("names the same loops as an earlier one")

    def __contains__(self, place: tuple[str, int | None]) -> bool:
        return place in self._left

    def apply(self, place: tuple[str, int | None], scheduler: Scheduler) -> None:
        self._run.scheduler = scheduler
        self._run.run(self._left.pop(place).regions[0].entry, [[scheduler.scope]])
        self._run.scheduler = None

    def require_followed(self, functions: Iterable[str]) -> None:
        for (name, nest), scope in self._left.items():
            if name in functions:
                raise scope.error(f"finds no nest {nest} in {spell_symbol(name)}")
            if not f"{name}.".startswith(self._absent):
                hint = suggestion(name, functions)
                raise scope.error(f"finds no function {spell_symbol(name)}{hint}")


@for_each_target(own.Optimize)
def optimize(op: own.Optimize, target: Op, run: Interpreter) -> None:
    if run.deferred is None:
        step = make_step("optimize", op.options, run.runner.passes)
        run.runner.run(step._replace(options=step.options | {"script": Decisions(op, run)}), target)
    elif target is run.root and isinstance(op.next, control.Yield) and not run.deferred:
        run.deferred.append(op)
    else:
        raise op.error("must be the last step, and take the whole module, in a compiled script")


@meaning(own.Find)
def find(op: own.Find, run: Interpreter) -> list[Payload]:
    assert run.scheduler
    found = run.scheduler.of_kind(op.kind)
    if not 0 <= op.position < len(found):
        raise Declined(op, f"finds only {len(found)} of '{op.kind}'")
    return [[found[op.position]]]


def _step(op: Op, run: Interpreter) -> Step:
    name, targets = op.name.removeprefix(own.PREFIX), [run.one(op, x) for x in op.operands]
    options = {key: _kind(key).decode(value) for key, value in op.attrs.items()}
    function, _, first, others = TRANSFORMATIONS[name]
    try:
        signature(function).bind(*targets, **options)
    except TypeError as fault:
        raise op.error(f"has the wrong operands or attributes: {fault}") from None
    for n, target in enumerate(targets):
        if not isinstance(target, others if n else first):
            raise Declined(op, f"cannot take a '{target.name}' as its operand #{n}")
    return Step(name, targets, options, [Handle(value.name) for value in op.results])


@meaning(*(Op.named(own.PREFIX + name) for name in own.STEPS))
def apply_step(op: own.LoopStep, run: Interpreter) -> list[Payload]:
    """Neighbouring mappings are applied as one, when the last of them is reached."""

    def mappings(op: Op | None, side: str) -> list[Op]:
        if isinstance(op, own.Find):
            return mappings(getattr(op, side), side)
        if isinstance(op, own.LoopStep) and is_mapping(op.name.removeprefix(own.PREFIX)):
            return [op, *mappings(getattr(op, side), side)]
        return []

    scheduler = run.scheduler
    assert scheduler
    ops = (mappings(op, "prev") or [op])[::-1]
    steps = [_step(each, run) for each in ops]
    if len(mappings(op, "next")) <= 1:
        try:
            with run.watching(op):
                scheduler.apply(steps)
        except Forbidden as refusal:
            blamed = next((each for each in ops if each.name.endswith(refusal.action)), op)
            raise Declined.of(blamed, refusal) from None
        except (TypeError, ValueError) as fault:  # How a function refuses a size or a factor.
            raise op.error(f"fails: {fault}") from None
    return [[scheduler[handle]] for handle in steps[-1].results]
