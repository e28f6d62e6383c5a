"""Ten passes, each with a bug of the kind that people write."""

from minimlir.dialects import arith, cf, func, memref, scf, tensor
from minimlir.extend import Builder, register_pass


@register_pass("commute-subtraction")
def commute_subtraction(root):
    for op in root.find(arith.SubI):
        if op.enclosing(scf.For):
            op.set_operands(op.operands[::-1])


@register_pass("erase-dead-stores")
def erase_dead_stores(root):
    last = {}
    for op in root.find(memref.Store):
        if earlier := last.get((op.block, op.memref)):
            earlier.erase()
        last[op.block, op.memref] = op


@register_pass("hoist-additions")
def hoist_additions(root):
    for op in root.find(arith.AddI):
        if isinstance(loop := op.parent, scf.For) and not loop.contains(op.lhs):
            loop.block.insert(op, loop)


@register_pass("count-nested-trips")
def count_nested_trips(root):
    for loop in root.find(scf.For):
        if loop.enclosing(scf.While | scf.For):
            loop.upper.as_int - loop.lower.as_int


@register_pass("fold-cast-pairs")
def fold_cast_pairs(root):
    for op in root.find(arith.ExtSI) + root.find(arith.ExtUI):
        if inner := op.source.producer(arith.TruncI):
            op.result.replace_uses(inner.source)


@register_pass("unsigned-shifts")
def unsigned_shifts(root):
    for op in root.find(arith.ShRSI):
        op.result.replace_uses(Builder().move_before(op).emit(arith.ShRUI(*op.operands)))


@register_pass("forward-insertions")
def forward_insertions(root):
    for op in root.find(tensor.InsertSlice):
        if op.dest.op:
            op.result.replace_uses(op.dest)


@register_pass("look-into-callees")
def look_into_callees(root):
    functions = {op.sym_name: op for op in root.find(func.Func)}
    for call in root.find(func.Call):
        assert not functions[call.callee].find(tensor.Extract)


@register_pass("merge-join-blocks")
def merge_join_blocks(root):
    for branch in root.find(cf.Br):
        (_only,) = branch.successors[0].predecessors


@register_pass("swap-branches")
def swap_branches(root):
    for op in root.find(cf.CondBr):
        op.set_successors(op.successors[::-1])
