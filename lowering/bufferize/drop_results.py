"""`--drop-equivalent-buffer-results`."""

from __future__ import annotations

from minimlir.dialects import func, memref
from minimlir.ir import FunctionType, Op, Value
from minimlir.ir.traits import SYMBOL_TABLE
from minimlir.rewrite import Rewriter

from .ownership import is_buffer


def drop_equivalent_results(root: Op) -> None:
    """Drops each result of a private function that is equivalent to one of its arguments."""
    if not root.traits & SYMBOL_TABLE:
        raise root.error("has no symbol table, so its functions' results cannot be dropped")
    for table in [op for op in root.walk() if op.traits & SYMBOL_TABLE]:
        members = [op for op in table.children() if not op.traits & SYMBOL_TABLE]
        calls: dict[str, list[func.Call]] = {}
        for call in (call for op in members for call in op.walk() if isinstance(call, func.Call)):
            calls.setdefault(call.callee, []).append(call)
        taken = {op.value for op in table.find(func.Constant)}
        for function in (op for op in members if isinstance(op, func.Func)):
            if function.sym_name not in taken and not function.is_public:
                _drop(function, calls.get(function.sym_name, []))


def _uncast(value: Value) -> Value:
    while cast := value.producer(memref.Cast):
        value = cast.source
    return value


def _drop(function: func.Func, calls: list[func.Call]) -> None:
    returns, type = function.find(func.Return), function.function_type
    same: dict[int, int] = {}
    for position, values in enumerate(zip(*(op.operands for op in returns), strict=True)):
        value, *others = set(map(_uncast, values))
        if not others and is_buffer(value) and value.owner is function.body.entry:
            same[position] = value.index
    kept = [position for position in range(len(type.results)) if position not in same]
    function.function_type = FunctionType(type.inputs, tuple(type.results[n] for n in kept))
    for op in returns:
        op.set_operands([op.operands[n] for n in kept])
    for user in function, *calls:
        if attrs := user.props["res_attrs"]:
            user.props["res_attrs"] = tuple(attrs[n] for n in kept) or None
    for call in calls:
        b = Rewriter().move_after(call)
        for position, argument in same.items():
            old = call.results[position]
            old.replace_uses(b.fold(memref.Cast(call.operands[argument], returns=old.type)))
        call.results = [call.results[n] for n in kept]
        for index, result in enumerate(call.results):
            result.index = index
