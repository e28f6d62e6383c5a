"""`--ownership-based-buffer-deallocation`: inserts the frees that ownership.py decides on.

A function never owns its arguments, and its caller owns each buffer that it returns.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce

from minimlir.dialects import arith, bufferization, cf, func, memref, scf
from minimlir.dialects.scf.canonicalize.channels import forward_only_source
from minimlir.ir import I1, I64, Block, FunctionType, Layout, MemRefType, Op, Value
from minimlir.ir.attributes import DenseArrayAttr, DictAttr
from minimlir.ir.interfaces import Carrier
from minimlir.ir.traits import FREE
from minimlir.lowering.analysis.flow import closure, flows, viewed
from minimlir.rewrite import Rewriter
from minimlir.rewrite.regions import branching_regions, erase_unreachable_blocks

from .ownership import Ownership, Transfer, allocated_by, buffers, is_buffer

Flag = bool | Value
"""Whether a value owns its buffer."""


_MANUAL = "minimlir.manual"
"""The positions of an op's results, or of a return's operands, that are left to the program."""


def mark_manual_buffers(root: Op, *, only_freed: bool = False) -> None:
    """Marks the memrefs that exist before bufferization as the program's own to free."""
    freed = [each.operands[0].op for each in root.find(memref.Dealloc)]
    for op in filter(None, freed) if only_freed else root.walk():
        values = op.operands if isinstance(op, func.Return) else op.results
        positions = tuple(n for n, value in enumerate(values) if is_buffer(value))
        if positions and (isinstance(op, func.Return) or allocated_by(op)):
            op.attrs = {**op.attrs, _MANUAL: DenseArrayAttr(I64, positions)}


def _take_mark(op: Op) -> Sequence[int]:
    if not isinstance(mark := op.attrs.get(_MANUAL), DenseArrayAttr):
        return ()
    op.attrs = {name: value for name, value in op.attrs.items() if name != _MANUAL}
    return mark.values


def deallocate(root: Op, *, private_function_dynamic_ownership: bool = False) -> None:
    for region in branching_regions(root):
        erase_unreachable_blocks(region)
    for op in root.walk_inside_out():
        if isinstance(op, Carrier) and buffers(op.results):
            forward_only_source(op, Rewriter())  # A loop that works in place then hands on nothing.
    functions = {op.sym_name: op for op in root.find(func.Func) if not op.body.is_empty}
    special = _SpecialBuffers(root, functions)
    dynamic: set[Op] = set()
    if private_function_dynamic_ownership:
        if isinstance(root, func.Func):
            raise root.error("cannot change its signature alone: run the pass on the module")
        taken = {op.value for op in root.find(func.Constant)}
        dynamic = {op for name, op in functions.items() if not op.is_public and name not in taken}
        dynamic |= {op for op in root.find(func.Call) if functions.get(op.callee) in dynamic}
    for function in root.find(func.Func):
        _DeallocInserter(function, special, dynamic).write()


class _SpecialBuffers:
    """The buffers that need special care."""

    def __init__(self, root: Op, functions: dict[str, func.Func]) -> None:
        ops = root.walk()
        onward: dict[Value, list[Value]] = defaultdict(list)
        back: dict[Value, list[Value]] = defaultdict(list)
        freed: list[Value] = []
        stored: list[Value] = []
        moved: list[Value] = []
        for op in ops:
            for source, target in flows(op):
                onward[source].append(target)
                back[target].append(source)
            if isinstance(op, func.Call) and op.callee in functions:
                for argument in buffers(functions[op.callee].body.entry.arguments):
                    back[argument].append(op.operands[argument.index])
            if isinstance(op, memref.Realloc):
                back[op.out].append(op.source)
            elif op.name.endswith(".store"):
                stored += buffers(op.operands[:1])
            elif isinstance(
                op, memref.SubView | memref.ReinterpretCast | func.Call | func.CallIndirect
            ):
                moved += (value for value in buffers(op.results) if _may_have_offset(value))
            else:
                freed += (value for effect, value in op.effects() or () if effect & FREE)
        self.unmanaged = closure(freed + stored, back.__getitem__)
        """The program frees these itself, or keeps them in memory."""
        self.unmanaged |= {op.results[n] for op in ops if op.results for n in _take_mark(op)}
        made = {value for op in ops for value in allocated_by(op)}
        self.freed = closure(closure(freed, back.__getitem__) & made, onward.__getitem__)
        """They may be an allocation that the program frees itself."""
        self.offset = closure(moved, onward.__getitem__) - made.difference(moved)
        """They may start after their allocation does."""
        self.shifted = closure((op.out for op in root.find(memref.ByteView)), onward.__getitem__)
        """Their address does not tell which allocation they are in."""


def _may_have_offset(value: Value) -> bool:
    type = value.type
    return not isinstance(type, MemRefType) or bool(type.strided and type.strided.offset != 0)


class _DeallocInserter(Rewriter):
    def __init__(self, function: func.Func, special: _SpecialBuffers, dynamic: set[Op]) -> None:
        super().__init__()
        self.function, self.special, self.dynamic = function, special, dynamic
        self.plan = Ownership(function, special.unmanaged, dynamic)
        self.flags: dict[Value, Flag] = {}

    def write(self) -> None:
        for value, owns in self.plan.owns.items():
            self.flags[value] = True in owns
        for call in self.function.find(func.Call):
            for value in buffers(call.results) if call in self.dynamic else ():
                flag = _add_flag(call)
                self.flags[value] = self.flags[value] and flag
        groups = {g[0]: g for each in self.plan.transfers.values() for g in each.receivers if g}
        for group in groups.values():
            for value in filter(self._needs_flag, group):
                self.flags[value] = _add_flag(value.owner)
        for op, owners in self.plan.freed_before.items():
            for owner in owners:
                self.move_before(op)._free(owner, [])
        for (op, edge), transfer in self.plan.transfers.items():
            self.move_before(op)._transfer(op, edge, transfer)

    def _needs_flag(self, value: Value) -> bool:
        return len(self.plan.owns[value]) == 2

    def _value(self, flag: Flag) -> Value:
        return self.constant(flag, I1) if isinstance(flag, bool) else flag

    def _either(self, a: Flag, b: Flag) -> Flag:
        return self.emit(arith.OrI(self._value(a), self._value(b))) if a and b else a or b

    def _free(self, owner: Value, unless: Sequence[Value]) -> Sequence[Value]:
        """Gives, for each of `unless`, whether it is the buffer and so now owns it."""
        if not (flag := self.flags.get(owner)):
            return []
        if unless and not self.special.shifted.isdisjoint([owner, *unless]):
            raise self.function.error("chooses among 'memref.view's, so their buffer is unknown")
        if owner in self.special.offset:
            type = MemRefType((), owner.type.element, None, owner.type.space)
            owner = self.emit(memref.ReinterpretCast.of(owner, Layout(0, (), ()), type))
        return self.add(bufferization.Dealloc([owner], [self._value(flag)], unless)).results

    def _ownership_flags(self, transfer: Transfer) -> list[Flag]:
        """Free what is not sent, and tell which of the sent values own their buffers."""
        sent = transfer.sent
        flags: list[Flag] = [False] * len(sent)
        for owner, candidates in transfer.candidates.items():
            if candidates and viewed(sent[candidates[0]]) is owner:
                flags[candidates[0]] = self._either(flags[candidates[0]], self.flags[owner])
                continue
            matches = self._free(owner, [sent[lane] for lane in candidates])
            for position, (lane, match) in enumerate(zip(candidates, matches, strict=True)):
                if position:  # Only the first that matches gets it.
                    is_taken = reduce(lambda a, b: self.emit(arith.OrI(a, b)), matches[:position])
                    match = self.emit(arith.CmpI("ugt", match, is_taken))
                flags[lane] = self._either(flags[lane], match)
        return flags

    def _transfer(self, op: Op, edge: int, transfer: Transfer) -> None:
        if len(op.successors) > 1 and transfer.candidates:
            op, edge = self._split(op, edge), 0
        flags = self._ownership_flags(transfer)
        if transfer.receivers:
            pairs = zip(flags, transfer.receivers[0], strict=False)
            more = [self._value(flag) for flag, value in pairs if self._needs_flag(value)]
            if op.successors:
                op.set_passed(edge, [*transfer.sent, *more])
            else:
                _append_operands(op, more)
        elif isinstance(op, func.Return) and self.function in self.dynamic:
            more = [self._value(f) for f, v in zip(flags, op.operands, strict=True) if is_buffer(v)]
            _append_operands(op, more)
            _add_results(self.function, len(op.operands))
        else:  # A return or a realloc, which must be given buffers to keep.
            for position in _take_mark(op):
                flags[position] = True
            owned = [*map(self._owned, transfer.sent, flags)]
            op.set_operands([*owned, *op.operands[len(owned) :]])

    def _split(self, branch: Op, edge: int) -> Op:
        """Give an edge a block of its own, and move there."""
        targets, block = [*branch.successors], Block()
        branch.block.region.insert(block, branch.block.next)
        jump = self.move_to(block).add(cf.Br(targets[edge], branch.passed(edge) or ()))
        targets[edge] = block
        branch.set_successors(targets)
        branch.set_passed(edge, [])
        self.move_before(jump)
        return jump

    def _owned(self, value: Value, flag: Flag) -> Value:
        def clone() -> list[Value]:
            return [self.emit(bufferization.Clone(value, returns=value.type))]

        if flag is True or not is_buffer(value):
            return value
        if value in self.special.freed:
            raise self.function.error(
                "gives away a buffer that it may also free: remove its 'memref.dealloc'"
            )
        return scf.build_if(self, flag, lambda: [value], clone).result if flag else clone()[0]


def _add_flag(receiver: Op | Block) -> Value:
    if isinstance(receiver, Block):
        return receiver.add_argument(I1)
    receiver.results = [*receiver.results, Value(I1, receiver, len(receiver.results))]
    return receiver.results[-1]


def _append_operands(op: Op, more: Iterable[Value]) -> None:
    op.set_operands([*op.operands, *more])
    if op.segments:
        op.segments = (*op.segments[:-1], len(op.operands) - sum(op.segments[:-1]))


def _add_results(function: func.Func, total: int) -> None:
    type = function.function_type
    added = total - len(type.results)
    function.function_type = FunctionType(type.inputs, (*type.results, *[I1] * added))
    if function.res_attrs:
        function.res_attrs += (DictAttr(()),) * added
