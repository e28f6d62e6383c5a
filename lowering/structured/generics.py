"""Makes one `linalg.generic` out of the bodies of other linalg ops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeGuard

from minimlir.dialects import arith, linalg, tensor
from minimlir.dialects.affine.compose import composed_apply
from minimlir.dialects.linalg.structured import scalar_of, shape_of
from minimlir.ir import AffineExpr, AffineMap, Block, Mixed, Op, Value
from minimlir.ir.affine import Dim, expression
from minimlir.ir.dense import DenseAttr
from minimlir.ir.effects import is_dead
from minimlir.ir.types import TensorType
from minimlir.lowering.analysis.tensor_uses import overwrites
from minimlir.lowering.builders.constants import scalar_constant
from minimlir.rewrite import Rewriter

Indices = Sequence[AffineExpr]


class GenericBuilder:
    """Builds a generic whose inputs are whatever its body reads. `finish` adds it."""

    def __init__(self, iterators: Sequence[str]) -> None:
        self.iterators, self._b = tuple(iterators), Rewriter(Block())
        self.loops = AffineMap.identity(len(iterators)).results
        self._ins: dict[tuple[Value, AffineMap], Value] = {}
        self._outs: list[tuple[Value, AffineMap, Value]] = []

    def _map(self, indices: Indices) -> AffineMap:
        return AffineMap.of(len(self.loops), 0, indices)

    def read(self, value: Value, indices: Indices) -> Value:
        constant = value.constant if isinstance(value.type, TensorType) else None
        if isinstance(constant, DenseAttr) and constant.splat:
            return scalar_constant(self._b, constant.splat)
        if not isinstance(value.type, linalg.Array):
            return value
        if (key := (value, self._map(indices))) not in self._ins:
            self._ins[key] = self._b.block.add_argument(scalar_of(value.type))
        return self._ins[key]

    def update(self, value: Value, indices: Indices) -> Value:
        """Add an output, and give its old element."""
        old = self._b.block.add_argument(scalar_of(value.type))
        self._outs.append((value, self._map(indices), old))
        return old

    def run(self, op: linalg.Structured, point: Indices, elements: Sequence[Value]) -> list[Value]:
        """Inlines the body of `op` at this point of its loops, and gives what it yields."""
        b, block = self._b, op.body.entry
        mapping = dict(zip(block.arguments, elements, strict=True))
        for inner in block.body:
            for each in b.add(inner.clone(mapping)).find(linalg.Index):
                if each.enclosing(linalg.Structured) is None:
                    with b.at(each.block, each):
                        b.loc = each.loc
                        ours = [b.emit(linalg.Index(dim)) for dim in range(len(self.loops))]
                        index = b.index(composed_apply(b, point[each.dim], ours, len(ours)))
                    mapping |= {old: index for old in inner.results if mapping[old] is each.out}
                    b.replace(each, [index])
        return [mapping.get(value, value) for value in block.terminator.operands]

    def finish(self, b: Rewriter, yielded: Sequence[Value]) -> Op | None:
        """Adds the op, or gives None if no operand is left that gives the size of some loop."""
        block = self._b.block
        block.append(linalg.Yield(yielded)).loc = b.loc
        for op in reversed(block.body):
            if not any(result.users for result in op.results) and (
                isinstance(op, linalg.Index) or is_dead(op)
            ):
                op.erase()
        ins = [(*key, element) for key, element in self._ins.items() if element.users]
        sized = {index for _, map, _ in ins + self._outs for index in map.results}
        ins += [
            (*key, element)
            for key, element in self._ins.items()
            if not element.users and {*key[1].results} & {*self.loops} - sized
        ]
        values, maps, elements = zip(*ins, *self._outs, strict=True)
        if not {index for map in maps for index in map.results} >= {*self.loops}:
            for op in block:
                op.erase()
            return None
        block.set_arguments(elements)
        outs = values[len(ins) :]
        types = [value.type for value in outs]
        generic = linalg.Generic(values[: len(ins)], outs, maps, self.iterators, returns=types)
        generic.body.append(block)
        return b.add(generic)


Reader = Callable[[GenericBuilder, Value, Indices], Value]


def rebuild(
    b: Rewriter, op: linalg.Structured, read: Reader, kept: Sequence[int] | None = None
) -> Op | None:
    """Rebuilds the op with only the `kept` results, and with `read` giving its inputs."""
    new, count = GenericBuilder(op.iterators), op.input_count
    kept = range(len(op.outs)) if kept is None else kept
    elements = [
        (new.update if n - count in kept else lambda *given: read(new, *given))(value, map.results)
        for n, (value, map) in enumerate(zip(op.operands, op.maps, strict=True))
    ]
    yielded = new.run(op, new.loops, elements)
    return new.finish(b, [yielded[n] for n in kept])


def split_loops(
    b: Rewriter, op: linalg.Structured, sizes: Mapping[AffineExpr, Sequence[Mixed]]
) -> list[Value] | None:
    """Splits each of these loops into several of these sizes, and gives the op's new results.

    Its operands are expanded to match, and its results collapsed again.
    """
    indices = [index for map in op.maps for index in map.results]
    if any(node in sizes and node is not index for index in indices for node in index.nodes()):
        return None
    loops = op.maps[0].inputs
    parts = [len(sizes.get(loop, [1])) for loop in loops]
    new = GenericBuilder(
        [kind for kind, n in zip(op.iterators, parts, strict=True) for _ in range(n)]
    )
    fresh = iter(new.loops)
    into = {loop: [next(fresh) for _ in range(n)] for loop, n in zip(loops, parts, strict=True)}
    point = []
    for loop in loops:
        whole = into[loop][0]
        for part, size in zip(into[loop][1:], sizes.get(loop, ())[1:], strict=True):
            if not isinstance(size, int) and op.find(linalg.Index):
                return None
            whole = whole * (size if isinstance(size, int) else 0) + part
        point.append(whole)
    elements, regroupings = [], []
    for n, (value, map) in enumerate(zip(op.operands, op.maps, strict=True)):
        pairs = zip(map.results, map(*point) if point else map.results, strict=True)
        axes = [into[old] if isinstance(old, Dim) else [moved] for old, moved in pairs]
        numbers = iter(range(sum(len(each) for each in axes)))
        groups = tuple(tuple(next(numbers) for _ in each) for each in axes)
        if any(index in sizes for index in map.results):
            own = zip(map.results, tensor.sizes_of(b, value), strict=True)
            shape = [size for index, whole in own for size in sizes.get(index, [whole])]
            if tensor.ExpandShape.regrouped(shape, groups) != shape_of(value.type):
                return None
            value = b.fold(tensor.ExpandShape.of(value, groups, shape))
        use = new.read if n < op.input_count else new.update
        elements.append(use(value, [expression(index) for each in axes for index in each]))
        regroupings.append(groups)
    made = new.finish(b, new.run(op, point, elements))
    results = zip(made.results if made else (), regroupings[op.input_count :], strict=False)
    return [b.fold(tensor.CollapseShape(value, groups)) for value, groups in results] or None


def is_transpose(op: linalg.Structured) -> bool:
    """Whether it only copies a tensor, with its dimensions in any order."""
    block = op.body.entry
    is_copy = not block.body and block.terminator.operands == block.arguments[:1]
    is_unary = len(op.ins) == 1 == len(op.results)
    return is_unary and is_copy and all(map.is_permutation for map in op.maps)


def has_reduction(op: linalg.Structured) -> bool:
    return any(kind != linalg.PARALLEL for kind in op.iterators)


def is_sum_of_products(op: linalg.Structured) -> bool:
    """Whether it only adds the product of its two inputs' floats to one tensor."""
    match op.body.entry.arguments, op.body.entry.body, op.results:
        case [x, y, old], [arith.MulF() as times, arith.AddF() as plus], [_]:
            is_chain = {*times.operands} == {x, y} and {*plus.operands} == {old, times.result}
            return is_chain and op.body.entry.terminator.operands == plus.results
    return False


def windows(op: linalg.Structured) -> dict[int, AffineExpr]:
    """Finds the indices of the first input that add two loops, as a convolution's or a pool's."""
    indices = enumerate(op.maps[0].results if op.ins else ())
    return {dim: index for dim, index in indices if len({*index.variables()}) == 2}


def reads_once(op: linalg.Structured, position: int) -> bool:
    """Whether each iteration takes a different element of that operand."""
    indices, trips = op.maps[position].results, op.trip_counts
    return all(loop in indices or trips.get(loop) == 1 for loop in op.maps[position].inputs)


def is_broadcast(op: Op | None) -> TypeGuard[linalg.Structured]:
    """Whether it only repeats a number or a smaller tensor, as a fill does."""
    if not isinstance(op, linalg.Structured) or len(op.results) != 1 or op.body.entry.body:
        return False
    is_spread = not any(reads_once(op, n) and shape_of(v.type) for n, v in enumerate(op.ins))
    return is_spread and overwrites(op, op.input_count)
