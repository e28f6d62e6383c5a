"""`--lower-affine`: affine ops become scf, arith and memref ops."""

from __future__ import annotations

from functools import reduce

from minimlir.dialects import affine, arith, memref, scf, ub
from minimlir.ir import Block, Builder, Invalid, Op, Value
from minimlir.ir.constraints import FLOAT, SIGNLESS
from minimlir.ir.memo import remembering
from minimlir.rewrite import Patterns, Replacement, Rewriter
from minimlir.rewrite.greedy import fold

from .expand_affine import expand_expression, expand_map, index_ops

_rules = Patterns()


def lower_affine(root: Op) -> None:
    b = Rewriter()
    # All folds go first, while the loops are still affine and so have something to tell them.
    with remembering():
        for op in root.walk():
            while op.chain and op.name.startswith("affine.") and fold(op, b.move_before(op)):
                pass
    b.apply_once(root, _rules + index_ops)


def _extremum(b: Builder, applied: affine.Applied, is_max: bool) -> Value:
    kind = arith.MaxSI if is_max else arith.MinSI
    return reduce(lambda lhs, rhs: b.emit(kind(lhs, rhs)), expand_map(b, applied))


def _range(b: Builder, lower: affine.Applied, upper: affine.Applied) -> tuple[Value, Value]:
    return _extremum(b, lower, is_max=True), _extremum(b, upper, is_max=False)


def _step(b: Builder, step: int) -> Value:
    if step <= 0:
        raise Invalid(f"cannot be lowered: its step must be positive, not {step}")
    return b.constant(step)


@_rules.on(affine.Apply)
def _apply(op: affine.Apply, b: Rewriter) -> Replacement:
    return expand_map(b, op.applied)


@_rules.on(affine.Extremum)
def _min_or_max(op: affine.Extremum, b: Rewriter) -> Replacement:
    return _extremum(b, op.applied, op.is_max)


@_rules.on(affine.For)
def _for(op: affine.For, b: Rewriter) -> Replacement:
    loop = scf.For(*_range(b, op.lower, op.upper), _step(b, op.step), op.inits)
    loop.body.take(op.body)
    return loop


@_rules.on(affine.Yield)
def _yield(op: affine.Yield, b: Rewriter) -> Replacement:
    return scf.Yield(op.values)


@_rules.on(affine.If)
def _if(op: affine.If, b: Rewriter) -> Replacement:
    zero, bindings = b.constant(0), op.applied.bindings
    tests = (
        b.emit(arith.CmpI("eq" if equal else "sge", expand_expression(b, expr, bindings), zero))
        for expr, equal in op.condition.constraints
    )
    branch = scf.If(reduce(lambda x, y: b.emit(arith.AndI(x, y)), tests), returns=op.result_types)
    branch.then.take(op.then)
    branch.otherwise.take(op.otherwise)
    return branch


@_rules.on(affine.Parallel)
def _parallel(op: affine.Parallel, b: Rewriter) -> Replacement:
    if not op.steps:
        return b.inline(op.body.entry)  # A nest of no loops runs once.
    reductions = list(zip(op.reductions, op.result_types, strict=True))
    for kind, type in reductions:
        if kind not in arith.RMW_OPS or not (SIGNLESS | FLOAT).accepts(type):
            raise Invalid(f"cannot be lowered: no arith op reduces {type} with '{kind}'")
    lowers, uppers = zip(*[_range(b, *bounds) for bounds in op.ranges()], strict=True)
    steps = [_step(b, step) for step in op.steps]
    inits = [b.constant(arith.rmw_identity(*reduction)) for reduction in reductions]
    loop = b.add(scf.Parallel(lowers, uppers, steps, inits))
    loop.body.take(op.body)
    end = loop.body.entry.terminator
    reducer = b.move_before(end).add(scf.Reduce(end.operands))
    b.erase(end)
    for kind, type in reductions:
        block = reducer.add_region().append(Block([type, type]))
        b.move_to(block).add(scf.ReduceReturn(b.emit(arith.RMW_OPS[kind](*block.arguments))))
    return loop


@_rules.on(affine.Load)
def _load(op: affine.Load, b: Rewriter) -> Replacement:
    return memref.Load(op.memref, expand_map(b, op.applied))


@_rules.on(affine.Store)
def _store(op: affine.Store, b: Rewriter) -> Replacement:
    return memref.Store(op.value, op.memref, expand_map(b, op.applied))


@_rules.on(affine.VectorLoad, affine.VectorStore)
def _vector_access(op: affine.VectorLoad | affine.VectorStore, b: Rewriter) -> Replacement:
    """Only a transfer takes rows whose elements are not next to each other."""
    from minimlir.dialects import vector

    base, indices = op.memref, expand_map(b, op.applied)
    type = op.value.type if isinstance(op, affine.VectorStore) else op.out.type
    if type.rank > base.type.rank:
        raise Invalid(f"cannot be lowered: {type} has more dimensions than {base.type}")
    if vector.memory.has_contiguous_rows(base.type):
        if isinstance(op, affine.VectorStore):
            return vector.Store(op.value, base, indices)
        return vector.Load(base, indices, returns=type)
    map, in_bounds = vector.minor_identity(base.type.rank, type.rank), (True,) * type.rank
    if isinstance(op, affine.VectorStore):
        return vector.TransferWrite(
            op.value, base, indices, permutation_map=map, in_bounds=in_bounds
        )
    unused = b.emit(ub.Poison(returns=type.element))
    return vector.TransferRead(
        base, indices, unused, permutation_map=map, in_bounds=in_bounds, returns=type
    )


@_rules.on(affine.Prefetch)
def _prefetch(op: affine.Prefetch, b: Rewriter) -> Replacement:
    indices = expand_map(b, op.applied)
    return memref.Prefetch(op.memref, indices, op.is_write, op.locality, op.is_data)


@_rules.on(affine.DmaStart)
def _dma_start(op: affine.DmaStart, b: Rewriter) -> Replacement:
    elements, (length, *striding) = op.parts()
    source, target, tag = ([buffer, *expand_map(b, at)] for buffer, at in elements)
    return memref.DmaStart([*source, *target, length, *tag, *striding])


@_rules.on(affine.DmaWait)
def _dma_wait(op: affine.DmaWait, b: Rewriter) -> Replacement:
    ((tag, at),), (length,) = op.parts()
    return memref.DmaWait(tag, expand_map(b, at), length)
