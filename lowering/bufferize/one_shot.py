"""`--one-shot-bufferize`: decides on a function's copies, and then rewrites it on memrefs.

This file has what crosses a boundary: of a function, of a region, or of what is left as it is.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from minimlir.dialects import bufferization, func, memref, scf, vector
from minimlir.dialects.bufferization import memref_type
from minimlir.ir import (
    AffineMap,
    Block,
    Error,
    FunctionType,
    Op,
    StringAttr,
    SymbolTable,
    Type,
    Value,
)
from minimlir.ir.attributes import FALSE, DictAttr
from minimlir.ir.diagnostics import report
from minimlir.ir.interfaces import Bufferizable, Carrier
from minimlir.ir.traits import SYMBOL_TABLE, TERMINATOR
from minimlir.ir.types import AnyTensorType, StridedLayout
from minimlir.ir.verifier import types_of
from minimlir.lowering.analysis.calls import callees_first
from minimlir.lowering.analysis.slices import Buffer, Place
from minimlir.lowering.analysis.tensor_uses import in_order, incoming_operands, is_tensor, tensors
from minimlir.lowering.structured.decompose import decompose
from minimlir.rewrite.passes import require_choice
from minimlir.rewrite.regions import erase_unreachable_blocks, erase_unused_ops

from .buffers import Bufferizer, always_has_layout, common_type, rules
from .decide import Decisions, FunctionSummary, Options
from .snapshots import copy_changing_buffers, redirect_shared_reads
from .variables import bufferize_globals

_LAYOUTS = "infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"
_AS_IN_MLIR = "tensor.empty", "bufferization.alloc_tensor", "bufferization.dealloc_tensor"
"""Without `by-value`, these are a bare allocation and a bare deallocation."""
_WRITABLE, _LAYOUT, _ACCESS = (
    f"bufferization.{n}" for n in ("writable", "buffer_layout", "access")
)


def one_shot_bufferize(
    root: Op,
    *,
    bufferize_function_boundaries: bool = False,
    function_boundary_type_conversion: str = "infer-layout-map",
    unknown_type_conversion: str = "fully-dynamic-layout-map",
    allow_unknown_ops: bool = False,
    dialect_filter: str = "",
    copy_before_write: bool = False,
    no_analysis_func_filter: str = "",
    buffer_alignment: int = 64,
    allow_return_allocs_from_loops: bool = True,
    analysis_heuristic: str = "top-down",
    check_parallel_regions: bool = True,
    by_value: bool = False,
    remarks: bool = False,
) -> None:
    """Rewrites tensors as memrefs, copying only where a write in place would be a conflict.

    With `by-value`, public functions leave their arguments alone and return new buffers.

    Ops are decided in program order, under that heuristic's name or under that of MLIR's default.
    """
    is_function = isinstance(root, func.Func) and not bufferize_function_boundaries
    if not root.traits & SYMBOL_TABLE and not is_function:
        raise root.error("has no symbol table, so --one-shot-bufferize cannot run on it")
    require_choice(
        "function-boundary-type-conversion", function_boundary_type_conversion, " ".join(_LAYOUTS)
    )
    require_choice("unknown-type-conversion", unknown_type_conversion, " ".join(_LAYOUTS[1:]))
    require_choice("analysis-heuristic", analysis_heuristic, "top-down bottom-up")
    require_choice("check-parallel-regions", str(check_parallel_regions).lower(), "true")
    if buffer_alignment < 0 or buffer_alignment.bit_count() > 1:
        raise Error(f"buffer-alignment must be a power of two, not {buffer_alignment}")
    dialects = tuple(f"{name.strip()}." for name in dialect_filter.split(",") if name)

    def is_wanted(op: Op) -> bool:
        is_boundary = op.name.startswith("func.") and not bufferize_function_boundaries
        return not is_boundary and (
            op.name.startswith((*dialects, "bufferization.")) or not dialects
        )

    def is_handled(op: Op) -> bool:
        op = op.parent if op.traits & TERMINATOR and not op.successors and op.parent else op
        return is_wanted(op) and _is_bufferizable(op)

    if not dialects or "ml_program." in dialects:
        bufferize_globals(root)
    for function in root.find(func.Func):
        copy_changing_buffers(function)
    for loop in filter(is_wanted, root.find(scf.Forall)):
        redirect_shared_reads(loop)
    # A softmax stays whole: it works on buffers too, and its parts would need two more.
    whole = ["linalg.softmax", *(() if by_value else _AS_IN_MLIR)]
    decompose(root, lambda op: is_wanted(op) and op.name not in whole)
    for op in root.walk():
        for region in op.regions:
            erase_unreachable_blocks(region)
        may_stay = allow_unknown_ops or op.traits & TERMINATOR or not is_wanted(op)
        if not (may_stay or is_handled(op)) and (found := tensors(op.operands + op.results)):
            raise op.error(f"cannot be bufferized, and it has {found[0].type}")
    for table in [op for op in root.walk() if op.traits & SYMBOL_TABLE] or [*root.ancestors()][:1]:
        module = _Module(SymbolTable(table), buffer_alignment, remarks)
        module.loops_may_allocate = allow_return_allocs_from_loops
        module.layouts = function_boundary_type_conversion, unknown_type_conversion
        functions = [op for op in table.children() if isinstance(op, func.Func)]
        for function in filter(is_handled, functions):
            module.declare(function, by_value and function.is_public)
        order, recursive = callees_first(
            {f: [module.symbols[call.callee] for call in f.find(func.Call)] for f in functions}
        )
        for each in [root] if is_function else (*order, table):
            is_skipped = each.props.get("sym_name") in no_analysis_func_filter.split(",")
            owns = by_value and isinstance(each, func.Func) and each.is_public
            options = Options(is_handled, module.summary_of, copy_before_write or is_skipped, owns)
            module.bufferize(each, options, each in recursive)
    erase_unused_ops(root)


def _is_bufferizable(op: Op) -> bool:
    """Whether the op declares an interface, has a rule, or is one that this file rewrites."""
    is_known = isinstance(op, Bufferizable | Carrier | func.Func | func.Call)
    return is_known or bool(rules[type(op)]) or op.name.startswith("cf.")


def _attribute(function: func.Func, position: int, name: str) -> Any:
    return dict(function.arg_attrs[position].entries).get(name) if function.arg_attrs else None


class _Module:
    def __init__(self, symbols: SymbolTable, alignment: int, remarks: bool) -> None:
        self.symbols, self.remarks = symbols, remarks
        self.b = Bufferizer(symbols, alignment)
        self.layouts = "", ""
        """What the types are at functions' boundaries, and at those of ops that stay."""
        self.loops_may_allocate = True
        self._summaries: dict[Op, FunctionSummary] = {}
        self._read_only: dict[Op, set[int]] = {}

    def summary_of(self, call: func.Call) -> FunctionSummary:
        return self._summaries[self.symbols[call.callee]]

    def declare(self, function: func.Func, by_value: bool) -> None:
        """Gives a function memref types, and a worst-case summary until its body is analysed."""
        signature, is_identity = function.function_type, self.layouts[0] == _LAYOUTS[1]
        inputs, results = [*signature.inputs], [*signature.results]
        unknown = Value(signature, function, 0)
        assumed = FunctionSummary({}, set(), {})
        self._read_only[function] = read_only = set[int]()
        for n, type in enumerate(inputs):
            if isinstance(type, AnyTensorType):
                inputs[n] = memref_type(type, is_identity)
                if isinstance(
                    layout := _attribute(function, n, _LAYOUT), AffineMap | StridedLayout
                ):
                    is_plain = isinstance(layout, AffineMap) and layout.is_identity
                    inputs[n] = memref_type(type)._with(layout=None if is_plain else layout)
                if by_value or _attribute(function, n, _WRITABLE) is FALSE:
                    read_only.add(n)
                access = (_attribute(function, n, _ACCESS) or StringAttr("read-write")).value
                assumed.arguments[n] = buffer = Buffer(unknown)
                buffer.last_write = 0 if "write" in access and n not in read_only else -1
                assumed.reads.update([n] if "read" in access else [])
        anywhere = (Buffer(unknown, "comes from outside"), *assumed.arguments.values())
        for n, type in enumerate(results):
            if isinstance(type, AnyTensorType):
                results[n] = memref_type(type, is_identity)
                assumed.results[n] = tuple(Place(buffer, (unknown,)) for buffer in anywhere)
        function.function_type = FunctionType(tuple(inputs), tuple(results))
        self._summaries[function] = assumed
        kept = [
            DictAttr.of({k: v for k, v in each.entries if k not in (_WRITABLE, _LAYOUT)})
            for each in function.arg_attrs or ()
        ]
        function.arg_attrs = tuple(kept) if any(each.entries for each in kept) else None

    def bufferize(self, function: Op, options: Options, is_recursive: bool) -> None:
        if function.regions[0].is_empty:
            return
        entry, is_declared = function.regions[0].entry, function in self._summaries
        arguments = {
            v.index: Buffer(v, "is an argument" if v.index in self._read_only[function] else None)
            for v in (tensors(entry.arguments) if is_declared else ())
        }
        decisions = Decisions(function, arguments, options)
        for value in () if self.loops_may_allocate else decisions.non_equivalent:
            assert value.block.parent
            raise value.block.parent.error(
                f"yields {value.name or 'a tensor'} in another buffer than it came in,"
                " which needs 'allow-return-allocs-from-loops'"
            )
        if isinstance(function, func.Func) and is_declared:
            for value, type in zip(entry.arguments, function.function_type.inputs, strict=True):
                value.type = type
        _Rewriting(self, decisions, options).run(function)
        if isinstance(function, func.Func) and is_declared:
            self._infer_result_types(function, decisions.summary, is_recursive)
            if not is_recursive:
                self._summaries[function] = decisions.summary

    def _infer_result_types(
        self, function: func.Func, summary: FunctionSummary, is_called: bool
    ) -> None:
        returns = [op for op in function.children() if isinstance(op, func.Return)]
        types = [*function.function_type.results]
        for n in summary.results:
            values = [op.operands[n] for op in returns]
            if self.layouts[0] == _LAYOUTS[0] and not is_called:
                uncast = [cast.source if (cast := v.producer(memref.Cast)) else v for v in values]
                values = uncast if len({*types_of(uncast)}) == 1 else values
                types[n] = common_type(values)
            for op, value in zip(returns, values, strict=True):
                op.set_operand(n, self.b.move_before(op).fit(value, types[n]))
        function.function_type = FunctionType(function.function_type.inputs, tuple(types))


def _anchor(op: Op) -> Op:
    """The op before which new ops go: this one, or a parent that may hold nothing else."""
    return op.parent if isinstance(op.parent, scf.InParallel | vector.Mask) else op


class _Rewriting:
    """Rewrites one function. On reaching an op, its operands are already memrefs."""

    def __init__(self, module: _Module, decisions: Decisions, options: Options) -> None:
        self.module, self.decisions, self.is_handled = module, decisions, options.is_handled
        self.b = module.b

    def run(self, function: Op) -> None:
        steps = [*in_order(function)]
        # Types are about to change, so first note which operands are tensors.
        self.tensor_operands: Mapping[Op, dict[int, Type]] = {
            op: {
                n: self.decisions.types[v]
                for n, v in enumerate(op.operands)
                if v in self.decisions.types
            }
            for op, _ in steps
            if isinstance(op, Op)
        }
        for item, is_end in steps:
            if isinstance(item, Block):
                self._enter(item)
            elif is_end:
                self._leave(item)
            elif self.tensor_operands[item] or tensors(item.results):
                self._rewrite(item)

    def _enter(self, block: Block) -> None:
        op = block.parent
        assert op
        if isinstance(op, scf.InParallel):  # All sources are safe before any is inserted.
            for insertion in block:
                self.b.move_before(op).loc = insertion.loc
                self._make_copies(insertion)
        incoming = incoming_operands(op) if self.is_handled(op) else {}
        for value in tensors(block.arguments):
            if value in incoming:
                sender, position = incoming[value][0]
                type = sender.operands[position].type
                is_slice = self.decisions.non_equivalent.get(value)
                is_kept = is_slice is None or not (is_slice or getattr(type, "layout", None))
                value.type = type if is_kept else memref_type(type, False, type.space)
            elif block.prev and all(map(self.is_handled, block.users)):
                value.type = memref_type(value.type, False)
            else:
                self.b.move_to(block, block.first).loc = op.loc
                self._to_buffer(value)

    def _leave(self, op: Op) -> None:
        if not self.is_handled(op):
            return
        incoming = incoming_operands(op)
        is_masked_write = isinstance(op, vector.Mask) and tensors(op.results)
        if is_masked_write or (not incoming and (self.tensor_operands[op] or tensors(op.results))):
            return self._apply_rule(op)  # Only now is its body free of tensors.
        for value, uses in incoming.items():
            if value not in self.decisions.types:
                continue
            if is_tensor(value):  # A loop's result has the type of the argument in its lane.
                sent = [sender.operands[position] for sender, position in uses]
                value.type = common_type(sent)
            for sender, position in uses:
                b = self.b.move_before(sender)
                convert = b.fit if value in self.decisions.non_equivalent else b.cast
                sender.set_operand(position, convert(sender.operands[position], value.type))
        if isinstance(op, scf.Forall) and op.results:
            for shared, result, init in zip(op.shared, op.results, op.inits, strict=True):
                shared.replace_uses(init)
                result.replace_uses(init)
            op.body.entry.set_arguments(op.inductions)
            op.inits, op.results = [], []

    def _rewrite(self, op: Op) -> None:
        b = self.b
        b.move_before(_anchor(op)).loc = op.loc
        if not self.is_handled(op):
            return self._keep_on_tensors(op)
        self._make_copies(op)
        if op in self.decisions.redundant:
            b.replace(op, op.operands[1:2] if op.results else [])
        elif isinstance(op, func.Call):
            self._call(op)
        elif op.successors:
            for n in self.tensor_operands[op]:
                op.set_operand(n, b.cast(op.operands[n], memref_type(op.operands[n].type, False)))
        elif not op.regions:
            self._apply_rule(op)

    def _apply_rule(self, op: Op) -> None:
        self.b.move_before(_anchor(op)).loc = op.loc
        for rule in rules[type(op)][:1]:
            self.b.commit(op, rule(op, self.b))

    def _make_copies(self, op: Op) -> None:
        for n in range(len(op.operands)):
            if copy := self.decisions.copies.pop((op, n), None):
                if self.module.remarks and copy.has_elements:
                    report(copy.remark(op))
                op.set_operand(n, self.b.duplicate(op.operands[n], copy.has_elements))

    def _call(self, op: func.Call) -> None:
        b, given, summary = self.b, [*op.operands], self.module.summary_of(op)
        signature = self.module.symbols[op.callee].props["function_type"]
        op.set_operands([*map(b.fit, given, signature.inputs)])
        b.move_after(op)
        for value in tensors(op.results):
            users, declared, new = [*value.users], value.type, value
            value.type = signature.results[value.index]
            # The decisions rely on such a result being our operand, not a copy in another layout.
            for n, buffer in summary.arguments.items():
                is_operand = summary.results.get(value.index) == (Place(buffer),)
                if (
                    users
                    and is_operand
                    and not always_has_layout(given[n].type, signature.inputs[n])
                ):
                    new = given[n]
                    if buffer.last_write >= 0:
                        b.add(memref.Copy(op.operands[n], new))
            value.replace_uses(b.cast_like(new, declared), users.__contains__)

    def _keep_on_tensors(self, op: Op) -> None:
        for position, type in self.tensor_operands[op].items():
            buffer = op.operands[position]
            if made := buffer.producer(bufferization.ToBuffer):
                op.set_operand(position, made.tensor)
            else:
                op.set_operand(position, self.b.emit(bufferization.ToTensor(buffer, returns=type)))
        self.b.move_after(op)
        for value in tensors(op.results):
            self._to_buffer(value)

    def _to_buffer(self, value: Value) -> None:
        type = memref_type(value.type, self.module.layouts[1] == _LAYOUTS[1])
        made = self.b.add(bufferization.ToBuffer(value, returns=type))
        value.replace_uses(made.out, lambda user: user is not made)
