"""Fuses elementwise linalg ops on tensors into the ops that read their results."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain

from minimlir.dialects import arith, linalg, tensor
from minimlir.dialects.sharpen import uncast
from minimlir.ir import CHANGED, Op, Value
from minimlir.ir.affine import Constant, Dim
from minimlir.ir.dense import DenseAttr
from minimlir.ir.effects import has_no_effects
from minimlir.lowering.analysis.tensor_uses import overwrites, tensors
from minimlir.rewrite import Patterns, Replacement, Rewriter, apply_greedily
from minimlir.rewrite.canonical import canonical

from .decompose import empty_like
from .generics import (
    GenericBuilder,
    Indices,
    has_reduction,
    is_broadcast,
    is_transpose,
    reads_once,
    rebuild,
    split_loops,
)

_MOST_OPS, _MOST_OPERANDS = 128, 32
"""Fusion stops at bodies this large, which keeps its time linear."""
_MOST_RECOMPUTED = 3
"""So many plain ops cost less to repeat than their result does to store and load."""

Policy = Callable[[linalg.Structured, linalg.Structured, int], bool]
"""Whether to fuse a producer into a consumer, which takes it as the input at this position."""
_transposes, _batches = Patterns(), Patterns()


def fuse_elementwise_ops(root: Op) -> None:
    """As upstream: a generic op with one use goes into another, whatever that repeats."""

    def policy(producer: Op, consumer: Op, position: int) -> bool:
        is_wanted = isinstance(producer, linalg.Generic | linalg.Fill) and isinstance(
            consumer, linalg.Generic
        )
        return is_wanted and (_is_only_for(producer, consumer) or isinstance(producer, linalg.Fill))

    apply_greedily(root, _patterns(policy), top_down=True)


def fuse_tensor_ops(root: Op) -> None:
    """Named ops too, but only where it saves work."""
    apply_greedily(root, _patterns(_saves_work) + _batches, top_down=True)


def absorb_transposes(root: Op) -> None:
    """A product reads or writes in any order for next to nothing, since it packs its panels."""
    apply_greedily(root, _patterns(_feeds_a_product) + _transposes, top_down=True)


def _is_product(op: linalg.Structured) -> bool:
    return has_reduction(op) and op.input_count > 1 and len(op.results) == 1


def _feeds_a_product(
    producer: linalg.Structured, consumer: linalg.Structured, position: int
) -> bool:
    if not (is_transpose(producer) and _is_product(consumer)):
        return False
    if reshape := consumer.ins[position].producer(tensor.CollapseShape):
        return _splits_batch(consumer, position, reshape)
    return consumer.ins[position].op is producer


def _splits_batch(op: linalg.Structured, position: int, reshape: tensor.Regroup) -> bool:
    """Splitting a loop that all operands share costs nothing. Splitting another spoils tiles."""
    indexed = zip(op.maps[position].results, reshape.groups, strict=True)
    split = [index for index, group in indexed if len(group) > 1]
    return _is_product(op) and all(index in map.results for index in split for map in op.maps)


@_batches.on(linalg.Structured)
def split_batch(op: linalg.Structured, b: Rewriter) -> Replacement:
    """A product gets the batch loops of its neighbours, so that no reshape parts it from them."""
    reshapes = [(n, x.op) for n, x in enumerate(op.ins) if isinstance(x.op, tensor.CollapseShape)]
    expansions = [(-1, x) for y in op.results for x in y.users if isinstance(x, tensor.ExpandShape)]
    for position, reshape in chain[tuple[int, tensor.Regroup]](reshapes, expansions):
        is_wanted = any(len(x) > 1 for x in reshape.groups) and _splits_batch(op, position, reshape)
        if is_wanted and (results := _split_at(b, op, position, reshape)):
            return results
    return None


@_transposes.on(linalg.Structured)
def write_transposed(op: linalg.Structured, b: Rewriter) -> Replacement:
    """A product whose result is only transposed writes it that way."""
    if not is_transpose(op):
        return None
    is_strided = op.maps[0].results[-1:] != op.maps[1].results[-1:]
    if is_strided and any(_is_product(x) for x in _users(op) if isinstance(x, linalg.Structured)):
        return None  # The reader transposes as it packs, which is cheaper than scattered stores.
    reshape = op.ins[0].producer(tensor.ExpandShape)
    product = (reshape.source if reshape else op.ins[0]).producer(linalg.Structured)
    if not (product and _is_product(product) and _is_only_for(product, op)):
        return None
    start = product.outs[0].op
    positions = product.maps[-1].positions or ()
    if not is_broadcast(start) or tensors(start.ins) or not 0 < len({*positions}) == len(positions):
        return None
    if reshape:
        return _split_before(b, product, reshape)
    moved = dict(zip(op.maps[0].results, product.maps[-1].results, strict=True))
    # Its loops follow the new order of its result, as those of the fill before it do.
    output, loops = [moved[loop] for loop in op.maps[1].results], product.maps[0].inputs
    order = [*output, *(loop for loop in loops if loop not in output)]
    new = GenericBuilder([product.iterators[loops.index(loop)] for loop in order])
    point = [new.loops[order.index(loop)] for loop in loops]
    elements = [new.read(x, map(*point)) for x, map in zip(product.ins, product.maps, strict=False)]
    (number,) = start.ins or start.body.entry.terminator.operands
    empty = empty_like(b, op.result.type, tensor.sizes_of(b, op.outs[0]))
    elements.append(
        new.update(linalg.build_fill(b, number, empty).result, new.loops[: len(output)])
    )
    b.loc = product.loc
    return new.finish(b, new.run(product, point, elements))


def _users(producer: Op) -> list[Op]:
    """Those of its results, or of the reshape that alone takes them."""
    users = [user for value in producer.results for user in value.users]
    is_reshaped = len(users) == 1 and isinstance(users[0], tensor.Regroup)
    return [*users[0].result.users] if is_reshaped else users


def _is_only_for(producer: Op, consumer: Op) -> bool:
    return all(user is consumer or isinstance(user, tensor.Dim) for user in _users(producer))


def _saves_work(producer: linalg.Structured, consumer: linalg.Structured, position: int) -> bool:
    if producer.block is not consumer.block and producer.ins and producer.body.entry.body:
        return False  # It would move into a loop.
    work = [
        op
        for op in producer.body.entry.body
        if not isinstance(op, linalg.Index | arith.Constant | arith.IndexCast)
    ]
    whole = [n for n in range(producer.input_count) if reads_once(producer, n)]
    if not producer.iterators or not (work or whole):
        return True  # A single number, or a broadcast.
    is_cheap = len(work) <= _MOST_RECOMPUTED and all(map(_is_quick, work))
    if not reads_once(consumer, position):
        # Such as a causal mask.
        return is_cheap and not producer.ins and not has_reduction(consumer)
    is_straight = all(producer.maps[n] is producer.maps[-1] for n in whole)
    users = [user for value in producer.results for user in value.users]
    can_go = all(
        isinstance(user, linalg.Structured)
        and all(reads_once(user, n) for n, v in enumerate(user.operands) if v.op is producer)
        for user in users
    )
    yielded = producer.body.entry.terminator.operands
    # With `fastmath`, a sum would fuse its copy of a product, which the other users see rounded.
    is_summed_product = any(isinstance(value.op, arith.MulF) for value in yielded) and any(
        isinstance(user, linalg.Structured) and has_reduction(user) and user.find(arith.AddF)
        for user in users
    )
    return _is_only_for(producer, consumer) or (
        is_cheap and is_straight and len(whole) <= 1 and can_go and not is_summed_product
    )


def _is_quick(op: Op) -> bool:
    return op.name.startswith("arith.") and "div" not in op.name and "rem" not in op.name


def _elementwise(value: Value) -> linalg.Structured | None:
    """The op that makes the value, if each element is just its body at one point."""
    op = value.producer(linalg.Structured)
    if op is None or not has_no_effects(op) or has_reduction(op):
        return None
    for map in op.maps[op.input_count :]:
        loops = [index for index in map.results if index is not Constant(0)]
        has_gaps = any(
            i is Constant(0) and n != 1 for i, n in zip(map.results, value.type.shape, strict=False)
        )
        if has_gaps or len(loops) != map.dims or {*loops} != {*map.inputs}:
            return None
    return op


def _patterns(policy: Policy) -> Patterns:
    patterns = Patterns()

    def fusable(value: Value, op: linalg.Structured, position: int) -> linalg.Structured | None:
        producer = _elementwise(value)
        if not producer or not op.results or len(op.operands + producer.operands) > _MOST_OPERANDS:
            return None
        fits = len(op.walk()) + len(producer.walk()) <= _MOST_OPS
        return producer if fits and policy(producer, op, position) else None

    @patterns.on(linalg.Structured)
    def fuse(op: linalg.Structured, b: Rewriter) -> Replacement:
        for position, fused in enumerate(op.ins):
            if (producer := fusable(fused, op, position)) and (
                new := _fuse(b, producer, fused, op)
            ):
                return new
        return None

    @patterns.on(linalg.Structured)
    def move_reshape(op: linalg.Structured, b: Rewriter) -> Replacement:
        """Of two ops with a reshape between them, the one with fewer loops gets more."""
        for position, value in enumerate(op.ins):
            if not (reshape := value.producer(tensor.Regroup)) or not reshape.groups:
                continue
            source = reshape.source
            if isinstance(reshape, tensor.CollapseShape):
                is_wanted = fusable(source, op, position) or _is_epilogue(op, position, source)
                if is_wanted and (results := _split_at(b, op, position, reshape)):
                    return results
            elif (made := fusable(source, op, position)) and _split_before(b, made, reshape):
                return CHANGED
        return None

    @patterns.on(tensor.ExpandShape)
    def expand_start(op: tensor.ExpandShape, b: Rewriter) -> Replacement:
        """A broadcast that a split op starts from gets the same loops."""
        is_start = all(isinstance(u, linalg.Structured) and op.out in u.outs for u in op.out.users)
        producer = op.source.op
        is_wanted = is_start and op.groups and op.out.users
        return _split_before(b, producer, op) if is_wanted and is_broadcast(producer) else None

    patterns.on(linalg.Generic)(tidy)
    return patterns + canonical


def _is_epilogue(op: linalg.Structured, position: int, source: Value) -> bool:
    """Whether it maps over the results of a sum. Given the same loops, the two fuse as loops."""
    producer = source.producer(linalg.Structured)
    is_mapping = bool(op.results and _elementwise(op.results[0])) and op.maps[position].is_identity
    return bool(producer and has_reduction(producer) and is_mapping and _is_only_for(producer, op))


def _split_before(b: Rewriter, op: linalg.Structured, reshape: tensor.Regroup) -> Replacement:
    """Have the op make what the reshape makes of its result."""
    old = reshape.source
    if not (results := _split_at(b.move_before(reshape), op, op.input_count + old.index, reshape)):
        return None
    b.substitute([reshape], old, results[old.index])
    b.released(op.results)
    return CHANGED


def _split_at(
    b: Rewriter, op: linalg.Structured, position: int, reshape: tensor.Regroup
) -> list[Value] | None:
    """Split the loops that index this operand, as the wide side of the reshape is split."""
    wide = (
        reshape.sizes
        if isinstance(reshape, tensor.ExpandShape)
        else tensor.sizes_of(b, reshape.source)
    )
    indexed = zip(op.maps[position].results, reshape.groups, strict=True)
    pairs = [(index, [wide[dim] for dim in group]) for index, group in indexed if len(group) > 1]
    if len(dict(pairs)) < len(pairs) or not all(isinstance(index, Dim) for index, _ in pairs):
        return None
    b.loc = op.loc
    return split_loops(b, op, dict(pairs))


def _fuse(
    b: Rewriter, producer: linalg.Structured, fused: Value, op: linalg.Structured
) -> Op | None:
    def read(new: GenericBuilder, value: Value, indices: Indices) -> Value:
        if value is not fused:
            return new.read(value, indices)
        at = dict(
            zip(producer.maps[producer.input_count + value.index].results, indices, strict=True)
        )
        point = [at[loop] for loop in producer.maps[0].inputs]
        pairs = zip(producer.operands, producer.maps, strict=True)
        return new.run(producer, point, [new.read(v, map(*point)) for v, map in pairs])[value.index]

    return rebuild(b, op, read)


def tidy(op: linalg.Generic, b: Rewriter) -> Replacement:
    """Drops results that nothing needs, uniform inputs, and ties to outputs that it overwrites."""
    if not op.results:
        return None
    for position in op.destinations:
        old = op.operands[position]
        if overwrites(op, position) and not uncast(old).producer(tensor.Empty):
            empty = empty_like(b, old.type, tensor.sizes_of(b, old))
            op.set_operands([*op.operands[:position], empty, *op.operands[position + 1 :]])
            b.released([old])
            return CHANGED
    kept = _needed_results(op)
    constants = [
        value.constant for value in op.ins if op.body.entry.arguments[op.ins.index(value)].users
    ]
    is_uniform = any(isinstance(each, DenseAttr) and each.splat for each in constants)
    if not kept or (len(kept) == len(op.results) and not is_uniform):
        return None
    if not (new := rebuild(b, op, GenericBuilder.read, kept)):
        return None
    for n, value in zip(kept, new.results, strict=True):
        b.replace_uses(op.results[n], value)
    return []


def _needed_results(op: linalg.Generic) -> list[int]:
    """Those that are used, and those whose running values go into them."""
    block = op.body.entry
    needed = {n for n, value in enumerate(op.results) if value.users}
    pending = [block.terminator.operands[n] for n in needed]
    pending += (
        value
        for inner in block.body
        if not has_no_effects(inner)
        for each in inner.walk()
        for value in each.operands
    )
    seen = set(pending)
    for value in pending:
        sources = (
            [v for each in value.op.walk() for v in each.operands]
            if value.op and op.contains(value)
            else []
        )
        if value.owner is block and value.index >= op.input_count:
            needed.add(n := value.index - op.input_count)
            sources = [block.terminator.operands[n]]
        pending += (each for each in dict.fromkeys(sources) if each not in seen)
        seen.update(sources)
    return sorted(needed)
