"""Control flow, the ops that find payload ops, and those that apply patterns and passes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from minimlir.dialects import linalg, tensor
from minimlir.dialects.transform import control, patterns, structured
from minimlir.ir import Attribute, Op, verify
from minimlir.ir.attributes import UNIT, ArrayAttr, StringAttr
from minimlir.ir.diagnostics import Diagnostic, count, report
from minimlir.ir.traits import ISOLATED, LOOP
from minimlir.ir.verifier import types_of
from minimlir.lowering.cleanup.cse import cse
from minimlir.lowering.cleanup.licm import hoist_invariants
from minimlir.rewrite import Patterns, apply_greedily
from minimlir.rewrite.canonical import canonical
from minimlir.rewrite.passes import make_step
from minimlir.rewrite.regions import erase_unused_ops

from ..interpreter import (
    PATTERN_SETS,
    Declined,
    Interpreter,
    Payload,
    for_each_target,
    meaning,
    pattern_sets,
)

_INTERFACES: dict[str, Any] = {
    "LinalgOp": linalg.Structured,
    "TilingInterface": (linalg.Structured, linalg.Pack, linalg.Unpack, linalg.Softmax, tensor.Pad),
}
pattern_sets({"canonicalization": canonical})


def _joined(op: Op, rounds: Sequence[Sequence[Payload]]) -> list[Payload]:
    return [[item for each in rounds for item in each[n]] for n in range(len(op.results))]


@meaning(control.Sequence_)
def sequence(op: control.Sequence_, run: Interpreter) -> list[Payload]:
    arguments = [run[handle] for handle in op.operands] or [[run.root]]
    return run.run(op.body.entry, arguments, op.failure_propagation_mode == "suppress")


@meaning(control.Include)
def include(op: control.Include, run: Interpreter) -> list[Payload]:
    arguments = [run[handle] for handle in op.arguments]
    return run.call(op, op.target, arguments, suppress=op.failure_propagation_mode == "suppress")


@meaning(control.Foreach)
def foreach(op: control.Foreach, run: Interpreter) -> list[Payload]:
    payloads = [run[handle] for handle in op.targets]
    if len({*map(len, payloads)}) > 1 and not op.with_zip_shortest:
        raise Declined(op, "needs handles to equal numbers of ops, or `with_zip_shortest`")
    turns = zip(*payloads, strict=False)
    return _joined(op, [run.run(op.body.entry, [[item] for item in turn]) for turn in turns])


@meaning(control.CollectMatching)
def collect_matching(op: control.CollectMatching, run: Interpreter) -> list[Payload]:
    rounds = []
    for candidate in (inner for root in run[op.target] for inner in root.walk_inside_out()):
        with suppress(Declined):
            rounds.append(run.call(op, op.matcher, [[candidate]]))
    return _joined(op, rounds)


@meaning(control.MatchName)
def match_name(op: control.MatchName, run: Interpreter) -> None:
    if (name := run.one(op, op.target).name) not in op.op_names:
        raise Declined(op, f"does not match '{name}'")


@for_each_target(structured.Match)
def match(op: structured.Match, root: Op, run: Interpreter) -> list[Payload]:
    def matches(each: Op) -> bool:
        if op.ops is not None and each.name not in op.ops:
            return False
        if kinds := _INTERFACES.get(op.interface or ""):
            if not isinstance(each, kinds):
                return False
        elif op.interface and not each.traits & LOOP:
            return False
        types, wanted = types_of(each.operands), op.filter_operand_types
        if wanted and types != [*wanted] * (len(types) if len(wanted) == 1 else 1):
            return False
        if op.filter_result_type and each.result_types != [op.filter_result_type]:
            return False
        return not op.op_attrs or {*op.op_attrs.entries} <= {*_attributes(each).items()}

    return [[*filter(matches, root.walk_inside_out())]]


def _attributes(op: Op) -> dict[str, Attribute]:
    return {**op.encoded_props(), **op.attrs}


@meaning(control.GetParent)
def get_parent(op: control.GetParent, run: Interpreter) -> list[Payload]:
    found = []
    for target in run[op.target]:
        parents = [
            each
            for each in target.ancestors()
            if op.op_name in (None, each.name)
            and (each.traits & ISOLATED or not op.isolated_from_above)
        ]
        if 0 < op.nth_parent <= len(parents):
            found.append(parents[op.nth_parent - 1])
        elif op.allow_empty_results:
            return [[]]
        else:
            raise Declined(op, "finds no such parent").note(target.loc, "this is the target")
    return [[*dict.fromkeys(found)] if op.deduplicate else found]


@for_each_target(control.GetProducer)
def get_producer(op: control.GetProducer, target: Op, run: Interpreter) -> list[Op]:
    n = op.operand_number
    if not (producer := 0 <= n < len(target.operands) and target.operands[n].op):
        raise Declined(op, f"finds no op that gives operand #{n}").note(target.loc, "of this op")
    return [producer]


@for_each_target(control.GetConsumers)
def get_consumers(op: control.GetConsumers, target: Op, run: Interpreter) -> list[Payload]:
    if not 0 <= op.result_number < len(target.results):
        raise Declined(op, f"finds no result #{op.result_number}").note(target.loc, "of this op")
    return [[*reversed(target.results[op.result_number].users)]]


@meaning(control.SplitHandle)
def split_handle(op: control.SplitHandle, run: Interpreter) -> list[Payload]:
    payload, wanted = run[op.target], len(op.results)
    may_lack = not op.fail_on_payload_too_small or (op.pass_through_empty_handle and not payload)
    may_overflow = op.overflow_result in range(wanted)
    if (len(payload) < wanted and not may_lack) or (len(payload) > wanted and not may_overflow):
        raise Declined(op, f"has {count(wanted, 'result')} for {count(len(payload), 'op')}")
    return [
        payload[n : n + 1] + payload[wanted:] * (n == op.overflow_result) for n in range(wanted)
    ]


@meaning(control.MergeHandles, control.Cast)
def merge_handles(op: Op, run: Interpreter) -> list[Payload]:
    payload = [item for handle in op.operands for item in run[handle]]
    return [[*dict.fromkeys(payload)] if op.props.get("deduplicate") else payload]


@meaning(control.Constant)
def constant(op: control.Constant, run: Interpreter) -> list[Payload]:
    return [[op.value]]


@for_each_target(control.Annotate)
def annotate(op: control.Annotate, target: Op, run: Interpreter) -> None:
    target.attrs = {**target.attrs, op.key: run.item(op, op.param) if op.param else UNIT}


@meaning(control.Print)
def print_payload(op: control.Print, run: Interpreter) -> None:
    print(
        f"[[[ IR printer: {f'{op.title} ' if op.title else ''}{'top-level ' * (not op.target)}]]]"
    )
    for target in run[op.target] if op.target else [run.root]:
        print(str(target).rstrip("\n"), flush=True)


@for_each_target(control.EmitRemark)
def emit_remark(op: control.EmitRemark, target: Op, run: Interpreter) -> None:
    report(Diagnostic("remark", target.loc, op.message))


@for_each_target(control.ApplyCSE)
def apply_cse(op: Op, target: Op, run: Interpreter) -> None:
    cse(target)


@for_each_target(control.ApplyDCE)
def apply_dce(op: Op, target: Op, run: Interpreter) -> None:
    erase_unused_ops(target)


@for_each_target(control.ApplyLICM)
def apply_licm(op: Op, target: Op, run: Interpreter) -> None:
    hoist_invariants(target)


@for_each_target(patterns.ApplyPatterns)
def apply_patterns(op: patterns.ApplyPatterns, target: Op, run: Interpreter) -> None:
    rules = Patterns()
    for each in op.children():
        given = PATTERN_SETS[each.name]
        rules += given if isinstance(given, Patterns) else given(each)
    most = op.max_iterations if op.max_iterations > 0 else 10
    apply_greedily(target, rules, top_down=True, max_iterations=most, region_simplify="normal")
    if op.apply_cse and not cse(target):
        apply_patterns(op, target, run)


@for_each_target(control.ApplyPass)
def apply_pass(op: control.ApplyPass, target: Op, run: Interpreter) -> list[Op]:
    def text(value: Attribute) -> str:
        if (n := control.param_index(value)) is not None:
            return ",".join(map(text, run[op.params[n]]))
        if isinstance(value, ArrayAttr):
            return ",".join(map(text, value.items))
        return value.value if isinstance(value, StringAttr) else str(value).partition(" : ")[0]

    options = " ".join(f"{key}={{{text(value)}}}" for key, value in op.options.entries)
    run.runner.run(make_step(op.pass_name, options, run.runner.passes), target)
    verify(target)
    return [target]
