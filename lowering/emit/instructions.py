"""The instruction for each op in a function's body."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from minimlir.dialects import llvm
from minimlir.dialects.llvm.arithmetic import Binary
from minimlir.dialects.llvm.casts import Cast
from minimlir.dialects.llvm.intrinsics import Intrinsic, MaskedRead
from minimlir.dialects.llvm.memory import PointerOp
from minimlir.dialects.llvm.types import FLOATS
from minimlir.ir import Op, Value
from minimlir.ir.strings import quote
from minimlir.rewrite import Patterns

from .attributes import parameter_attributes, switches
from .intrinsics import as_intrinsic
from .reproducible import intrinsic_arguments, must_reach_libm
from .values import spell_mask, spell_number, spell_symbol, spell_type

if TYPE_CHECKING:
    from .function import Body

rules = Patterns()
_FLAG_WORDS = {"exact": "exact", "disjoint": "disjoint", "non_negative": "nneg"}
_METADATA = {"roundingmode": "round", "fpExceptionBehavior": "fpexcept"}
_NONTEMPORAL = ", !nontemporal !{i32 1}"


def _words(words: Iterable[str]) -> str:
    return "".join([f" {word}" for word in words])


def _fastmath(op: Op) -> str:
    """LLVM takes the flags on a call or a select only if it gives floats."""
    flags = op.props.get("fastmath")
    if flags and (isinstance(op, llvm.FCmp) or (op.results and FLOATS.accepts(op.result.type))):
        return _words(sorted(flags))
    return ""


def _opcode(op: Op) -> str:
    """The instruction's name, with its flags."""
    text = op.name[5:]
    for name, value in op.props.items():
        if value and name in _FLAG_WORDS:
            text += f" {_FLAG_WORDS[name]}"
        elif value and name in ("overflow", "flags"):
            text += _words(sorted(value))
    return text + _fastmath(op)


@rules.on(Binary)
def binary(op: Binary, body: Body) -> str:
    return f"{_opcode(op)} {body.typed(op.lhs)}, {body.names[op.rhs]}"


@rules.on(llvm.ICmp, llvm.FCmp)
def compare(op: llvm.ICmp | llvm.FCmp, body: Body) -> str:
    return f"{_opcode(op)} {op.predicate.lstrip('_')} {body.typed(op.lhs)}, {body.names[op.rhs]}"


@rules.on(
    llvm.FNeg, llvm.Freeze, llvm.Select, llvm.InsertElement, llvm.ExtractElement, llvm.Unreachable
)
def plain(op: Op, body: Body) -> str:
    return f"{_opcode(op)} {body.listed(op.operands)}".rstrip()


def cast_operands(op: Cast, typed: Callable[[Value], str]) -> str:
    return f"{typed(op.source)} to {spell_type(op.out.type)}"


@rules.on(Cast)
def cast(op: Cast, body: Body) -> str:
    # LLVM refuses an addrspacecast that stays in its space.
    opcode = "bitcast" if op.source.type is op.out.type else _opcode(op)
    return f"{opcode} {cast_operands(op, body.typed)}"


@rules.on(llvm.InsertValue, llvm.ExtractValue)
def member(op: llvm.InsertValue | llvm.ExtractValue, body: Body) -> str:
    return f"{op.name[5:]} {body.listed(op.operands)}, {', '.join(map(str, op.position))}"


@rules.on(llvm.ShuffleVector)
def shuffle(op: llvm.ShuffleVector, body: Body) -> str:
    return f"shufflevector {body.listed(op.operands)}, {spell_mask(op.mask)}"


def _aligned(alignment: int | None) -> str:
    return f", align {alignment}" if alignment else ""


@rules.on(llvm.Alloca)
def alloca(op: llvm.Alloca, body: Body) -> str:
    space = f", addrspace({op.out.type.space})" if op.out.type.space else ""
    return f"alloca {spell_type(op.element)}, {body.typed(op.count)}{_aligned(op.alignment)}{space}"


def address_operands(op: llvm.GetElementPtr, typed: Callable[[Value], str]) -> str:
    indices = [f"i32 {index}" if isinstance(index, int) else typed(index) for index in op.indices]
    return ", ".join([spell_type(op.element), typed(op.base), *indices])


@rules.on(llvm.GetElementPtr)
def address(op: llvm.GetElementPtr, body: Body) -> str:
    return f"{_opcode(op)} {address_operands(op, body.typed)}"


def _ordered(op: PointerOp | llvm.Fence, ordering: str) -> str:
    scope = f" syncscope({quote(op.syncscope)})" if op.syncscope else ""
    return f"{scope} {ordering}"


@rules.on(llvm.Load, llvm.Store)
def transfer(op: llvm.Load | llvm.Store, body: Body) -> str:
    is_atomic = op.ordering != "not_atomic"
    text = f"{op.name[5:]}{' atomic' * is_atomic}{' volatile' * op.volatile} "
    notes = _NONTEMPORAL * op.nontemporal
    if isinstance(op, llvm.Load):
        text += f"{spell_type(op.out.type)}, "
        notes += ", !invariant.load !{}" * op.invariant
    ordering = _ordered(op, op.ordering) if is_atomic else ""
    return f"{text}{body.listed(op.operands)}{ordering}{_aligned(op.alignment)}{notes}"


@rules.on(llvm.AtomicRMW)
def update(op: llvm.AtomicRMW, body: Body) -> str:
    head = f"atomicrmw{' volatile' * op.volatile} {op.kind.lstrip('_')}"
    return f"{head} {body.listed(op.operands)}{_ordered(op, op.ordering)}{_aligned(op.alignment)}"


@rules.on(llvm.CmpXchg)
def exchange(op: llvm.CmpXchg, body: Body) -> str:
    head = f"cmpxchg{' weak' * op.weak}{' volatile' * op.volatile}"
    orderings = _ordered(op, f"{op.success_ordering} {op.failure_ordering}")
    return f"{head} {body.listed(op.operands)}{orderings}{_aligned(op.alignment)}"


@rules.on(llvm.Fence)
def fence(op: llvm.Fence, body: Body) -> str:
    return f"fence{_ordered(op, op.ordering)}"


@rules.on(llvm.Return)
def leave(op: llvm.Return, body: Body) -> str:
    return f"ret {body.listed(op.operands) or 'void'}"


def _weights(op: llvm.CondBr | llvm.Switch) -> str:
    weights = "".join(f", i32 {weight}" for weight in op.branch_weights or ())
    return weights and f', !prof !{{!"branch_weights"{weights}}}'


@rules.on(llvm.Br)
def jump(op: llvm.Br, body: Body) -> str:
    """Of the annotations of a loop, only one is passed on. They are all hints."""
    return f"br {body.edge(op, 0)}" + ", !llvm.loop !0" * (op.loop_annotation == llvm.NO_UNROLLING)


@rules.on(llvm.CondBr)
def branch(op: llvm.CondBr, body: Body) -> str:
    return f"br {body.typed(op.condition)}, {body.edge(op, 0)}, {body.edge(op, 1)}{_weights(op)}"


@rules.on(llvm.Switch)
def switch(op: llvm.Switch, body: Body) -> str:
    """LLVM refuses a repeated case. In MLIR the first one wins."""
    edges: dict[int, int] = {}
    for edge, number in enumerate(op.numbers, 1):
        edges.setdefault(number, edge)
    type = op.flag.type
    cases = "".join(
        f"    {spell_type(type)} {spell_number(number, type)}, {body.edge(op, edge)}\n"
        for number, edge in edges.items()
    )
    weights = _weights(op) if len(edges) == len(op.numbers) else ""
    return f"switch {body.typed(op.flag)}, {body.edge(op, 0)} [\n{cases}  ]{weights}"


def _result_type(op: Op) -> str:
    return spell_type(op.result.type) if op.results else "void"


@rules.on(llvm.CallIntrinsic)
def call_by_name(op: llvm.Call | llvm.CallIntrinsic, body: Body) -> str:
    name = op.intrinsic if isinstance(op, llvm.CallIntrinsic) else op.callee
    with as_intrinsic(name or "", op) as equivalent:
        return body.instruction(equivalent)


@rules.on(llvm.Call)
def call(op: llvm.Call, body: Body) -> str:
    if op.callee and op.callee.startswith("llvm."):
        return call_by_name(op, body)
    callee = body.names[op.pointer] if op.pointer else spell_symbol(op.callee or "")
    head = f"{op.tail} " * (op.tail != "none") + f"call{_fastmath(op)}"
    head += f" {op.convention}" * (op.convention != "ccc")
    type = spell_type(op.variadic_type) if op.variadic_type else _result_type(op)
    arguments = ", ".join(
        f"{spell_type(value.type)}{parameter_attributes(op.arg_attrs, i)} {body.names[value]}"
        for i, value in enumerate(op.inputs)
    )
    head += parameter_attributes(op.res_attrs, 0)
    attributes = switches(op) + ["nobuiltin"] * must_reach_libm(op.callee or "", op)
    return f"{head} {type} {callee}({arguments}){_words(attributes)}"


@rules.on(Intrinsic)
def intrinsic(op: Intrinsic, body: Body) -> str:
    """LLVM's parser declares the intrinsic, and works out its full name from the types."""
    arguments = intrinsic_arguments(op, body)
    if isinstance(op, MaskedRead) and op.pass_through is None:
        arguments.append(f"{_result_type(op)} poison")
    notes = ""
    for name, value in op.props.items():
        if name == "alignment":
            at = 0 if isinstance(op, MaskedRead) else 1
            pointer = op.operands[at]
            arguments[at] = f"{spell_type(pointer.type)} align {value or 1} {body.names[pointer]}"
        elif name == "nontemporal":
            notes = _NONTEMPORAL * value
        elif name in _METADATA:
            arguments.append(f'metadata !"{_METADATA[name]}.{value}"')
            notes = " strictfp"
        elif isinstance(value, int):
            arguments.append(f"{'i1' if isinstance(value, bool) else 'i32'} {int(value)}")
    callee = op.name.replace("intr.", "", 1)
    if must_reach_libm(callee.removeprefix("llvm."), op):
        notes = " nobuiltin"
    return f"call{_fastmath(op)} {_result_type(op)} @{callee}({', '.join(arguments)}){notes}"


@rules.on(llvm.Assume)
def assume(op: llvm.Assume, body: Body) -> str:
    """LLVM takes bundles only with the condition `true`, so they may need a call of their own."""
    bundles = ", ".join(f"{quote(tag)}({body.listed(values)})" for tag, values in op.bundles)
    calls = [] if op.condition.as_int and bundles else [f"({body.typed(op.condition)})"]
    calls += [f"(i1 true) [{bundles}]"] if bundles else []
    return "\n  ".join(f"call void @llvm.assume{arguments}" for arguments in calls)
