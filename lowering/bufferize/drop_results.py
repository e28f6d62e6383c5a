"""Takes buffers off functions' results: those that are arguments, or that can become ones."""

from __future__ import annotations

from collections.abc import Container, Iterator

from minimlir.dialects import func, memref
from minimlir.ir import DYNAMIC, FunctionType, MemRefType, Op, Value
from minimlir.ir.attributes import UNIT, DictAttr
from minimlir.ir.traits import SYMBOL_TABLE
from minimlir.rewrite import Rewriter

from .buffers import always_has_layout
from .ownership import is_buffer


def drop_equivalent_results(root: Op) -> None:
    """Drops each result of a private function that is equivalent to one of its arguments."""
    for function, calls in _with_calls(root, public=False):
        _drop(function, calls)


def results_to_out_params(
    root: Op,
    *,
    add_result_attr: bool = False,
    hoist_static_allocs: bool = False,
    hoist_dynamic_allocs: bool = False,
    modify_public_functions: bool = False,
) -> None:
    """Has callers allocate each memref result, and pass it as an argument to be filled."""
    attrs = DictAttr.of({"bufferize.result": UNIT} if add_result_attr else {})
    for function, calls in _with_calls(root, modify_public_functions):
        old = function.function_type
        results = enumerate(() if function.body.is_empty else old.results)
        moved = {n: type for n, type in results if isinstance(type, MemRefType)}
        for n, type in moved.items():
            hoists = hoist_static_allocs if type.is_static else hoist_dynamic_allocs
            _add_out_param(function, calls, n, type, hoists)
        if moved and (add_result_attr or function.arg_attrs):
            others = function.arg_attrs or [DictAttr.of({})] * len(old.inputs)
            function.arg_attrs = (*others, *[attrs] * len(moved))
        function.function_type = FunctionType((*old.inputs, *moved.values()), old.results)
        _remove_results(function, calls, moved)


def _add_out_param(
    function: func.Func, calls: list[func.Call], n: int, type: MemRefType, hoists: bool
) -> None:
    entry, returns, b = function.body.entry, function.find(func.Return), Rewriter()
    alloc = returns[0].operands[n].producer(memref.Alloc) if len(returns) == 1 else None
    sizes = [x.index for x in alloc.dynamic_sizes if x.owner is entry] if alloc else []
    out, plain = entry.add_argument(type), type.with_identity(type.shape)
    if calls and (len(sizes) != type.shape.count(DYNAMIC) or not always_has_layout(plain, type)):
        raise calls[0].error(f"cannot allocate result #{n}, a {type}, before the call")
    if hoists and alloc and alloc.block is entry and not alloc.symbols:
        b.replace(alloc, [out])
    for op in (op for op in returns if op.operands[n] is not out):
        b.move_before(op).add(memref.Copy(op.operands[n], out))
    for call in calls:
        new = memref.Alloc([call.operands[i] for i in sizes], returns=plain)
        new.alignment = alloc.alignment if alloc else None
        buffer = b.move_before(call).fold(memref.Cast(b.emit(new), returns=type))
        call.results[n].replace_uses(buffer)
        call.set_operands([*call.operands, buffer])


def _with_calls(root: Op, public: bool) -> Iterator[tuple[func.Func, list[func.Call]]]:
    """Each function whose address is not taken, and the calls of it."""
    if not root.traits & SYMBOL_TABLE:
        raise root.error("has no symbol table, so its functions' results cannot be dropped")
    for table in [op for op in root.walk() if op.traits & SYMBOL_TABLE]:
        members = [op for op in table.children() if not op.traits & SYMBOL_TABLE]
        calls: dict[str, list[func.Call]] = {}
        for call in (call for op in members for call in op.walk() if isinstance(call, func.Call)):
            calls.setdefault(call.callee, []).append(call)
        taken = {op.value for op in table.find(func.Constant)}
        for function in (op for op in members if isinstance(op, func.Func)):
            if function.sym_name not in taken and (public or not function.is_public):
                yield function, calls.get(function.sym_name, [])


def _uncast(value: Value) -> Value:
    while cast := value.producer(memref.Cast):
        value = cast.source
    return value


def _drop(function: func.Func, calls: list[func.Call]) -> None:
    returns = function.find(func.Return)
    same: dict[int, int] = {}
    for position, values in enumerate(zip(*(op.operands for op in returns), strict=True)):
        value, *others = set(map(_uncast, values))
        if not others and is_buffer(value) and value.owner is function.body.entry:
            same[position] = value.index
    for call in calls:
        b = Rewriter().move_after(call)
        for position, argument in same.items():
            old = call.results[position]
            old.replace_uses(b.fold(memref.Cast(call.operands[argument], returns=old.type)))
    _remove_results(function, calls, same)


def _remove_results(function: func.Func, calls: list[func.Call], gone: Container[int]) -> None:
    type = function.function_type
    kept = [position for position in range(len(type.results)) if position not in gone]
    function.function_type = FunctionType(type.inputs, tuple(type.results[n] for n in kept))
    for op in function.find(func.Return):
        op.set_operands([op.operands[n] for n in kept])
    for user in function, *calls:
        if attrs := user.props["res_attrs"]:
            user.props["res_attrs"] = tuple(attrs[n] for n in kept) or None
    for call in calls:
        call.results = [call.results[n] for n in kept]
        for index, result in enumerate(call.results):
            result.index = index
