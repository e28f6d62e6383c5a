"""`--normalize-memrefs`: a buffer takes the identity layout, and its accesses take its map.

Within a function, all values of one type change together or not at all, so whatever passes them
around needs only new types. Calls tie the functions together.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from minimlir.dialects import affine, arith, func, memref
from minimlir.ir import DYNAMIC, AffineExpr, AffineMap, Layout, Mixed, Op, Type, Value, mixed
from minimlir.ir.affine import Constant, Dim, expression
from minimlir.ir.layout import row_major
from minimlir.ir.symbols import referenced_symbols
from minimlir.ir.types import INDEX, FunctionType, MemRefType
from minimlir.lowering.analysis.flow import closure
from minimlir.lowering.builders.formulas import as_mixed, lift
from minimlir.lowering.builders.loops import enter_loop
from minimlir.lowering.builders.overlap import copy_safely
from minimlir.rewrite import Rewriter

from .access import Movable
from .extents import enclosing_shape, greatest_result

Family = tuple[str, Type]
"""The values of one type in the function of one name."""

_PASSING = (
    *(func.Func, func.Call, func.Return, arith.Select),
    *(affine.For, affine.If, affine.Parallel, affine.Yield),
    *(memref.Allocation, memref.Dealloc, memref.AllocaScope, memref.AllocaScopeReturn),
)


def normalize_memrefs(root: Op) -> None:
    _normalize(root, lambda type: type.layout is not None, lambda function: function is root)


def normalize_unstrided(root: Op) -> None:
    """For the layouts that no descriptor can hold. It refuses an op that needs strides.

    A function that foreign code defines or calls keeps its signature.
    """

    def is_foreign(function: func.Func) -> bool:
        is_exported = function is root or "llvm.emit_c_interface" in function.attrs
        return is_exported or function.body.is_empty

    for op in root.walk():
        for type in (value.type for value in op.operands + op.results):
            if isinstance(type, MemRefType) and not type.strided and not _can_follow(op, type):
                raise op.error(f"cannot be lowered to LLVM: the layout of {type} is not strided")
    _normalize(root, lambda type: type.strided is None, is_foreign)


class _Plan(NamedTuple):
    """What becomes of a type."""

    old: MemRefType
    map: AffineMap
    box: list[AffineExpr]
    """The new sizes, in terms of the old."""
    kept: Sequence[int] = ()
    """Old sizes that the program asks for, and that the box has rounded up or mixed. Each lives on
    as one more dimension, whose stride is 0."""

    @classmethod
    def of(cls, type: MemRefType) -> _Plan | None:
        map = type.layout
        if not isinstance(map, AffineMap):
            offset, _, strides = type.known
            numbers = [n for n in (offset, *strides) if isinstance(n, int)]
            if len(numbers) <= type.rank:
                return None
            terms = (Dim(dim) * stride for dim, stride in enumerate(numbers[1:]))
            map = AffineMap.of(type.rank, 0, [sum(terms, expression(numbers[0]))])
        box = enclosing_shape(map, type.shape)
        return None if box is None else cls(type, map, box)

    @property
    def plain(self) -> MemRefType:
        return self.old.with_identity(
            size.value if isinstance(size, Constant) else DYNAMIC for size in self.box
        )

    @property
    def new(self) -> MemRefType:
        if not self.kept:
            return self.plain
        return self.old.with_layout(self.extended(self.plain.known, self.old.shape))

    def extended(self, layout: Layout[Any], sizes: Sequence[Any]) -> Layout[Any]:
        kept = [sizes[dim] for dim in self.kept]
        return Layout(0, (*layout.sizes, *kept), (*layout.strides, *[0] * len(kept)))


def _values(op: Op) -> list[Value]:
    """Those that the op itself defines."""
    blocks = (block for region in op.regions for block in region)
    return [*op.results, *(argument for block in blocks for argument in block.arguments)]


def _signature(function: func.Func) -> tuple[Type, ...]:
    return (*function.function_type.inputs, *function.function_type.results)


def _scoped(root: Op) -> Iterator[tuple[Op, str]]:
    """Each op, with the name of the function that it is or is in."""
    names: dict[Op | None, str] = {}
    for op in root.walk():
        names[op] = op.sym_name if isinstance(op, func.Func) else names.get(op.parent, "")
        yield op, names[op]


def _can_follow(op: Op, type: MemRefType) -> bool:
    """Whether an op that has a value of `type` can be made to do the same with the new type."""
    if isinstance(op, _PASSING) or op.name.startswith(("scf.", "cf.")):
        return True
    if access := Movable.of(op):
        return access.is_scalar and access.buffer.type is type
    if isinstance(op, memref.ReinterpretCast):
        return op.source.type is not type
    if isinstance(op, memref.Cast):
        layouts = {getattr(value.type, "layout", None) for value in (op.source, op.out)}
        return layouts == {type.layout} and not type.strided
    # These are better served by a strided layout than by what would replace it.
    is_ranked = all(isinstance(each.type, MemRefType) or each.type is INDEX for each in op.operands)
    return isinstance(op, memref.Dim | memref.Rank | memref.Copy) and is_ranked and not type.strided


def _plans(
    root: Op, wanted: Callable[[MemRefType], bool], is_fixed: Callable[[func.Func], bool]
) -> dict[Family, _Plan]:
    ties: dict[Family, list[Family]] = defaultdict(list)
    found: dict[Family, _Plan | None] = {}
    stuck: set[Family] = set()
    measured: set[Family] = set()
    functions: list[func.Func] = []
    for op, name in _scoped(root):
        types = {value.type for value in (*op.operands, *_values(op))}
        if isinstance(op, func.Func):
            functions.append(op)
            types.update(_signature(op))
        for type in types:
            if not isinstance(type, MemRefType) or not wanted(type):
                continue
            family: Family = name, type
            if family not in found:
                found[family] = _Plan.of(type)
            if not _can_follow(op, type) or not found[family]:
                stuck.add(family)
            elif isinstance(op, memref.Cast):
                measured.add(family)
                ties[family] += (name, op.source.type), (name, op.out.type)
            elif isinstance(op, memref.Dim | memref.Copy):
                measured.add(family)
            elif isinstance(op, func.Call):
                ties[family].append((op.callee, type))
                ties[op.callee, type].append(family)
    if not found:
        return {}
    others = (op for op in root.walk() if not isinstance(op, func.Call))
    escaped = {path[-1] for op in others for path in referenced_symbols(op)}
    for function in functions:
        if is_fixed(function) or function.sym_name in escaped:
            stuck |= {(function.sym_name, type) for type in _signature(function)}
    stuck |= ties.keys() - found.keys()  # The callee is outside `root`.
    measured = closure(measured, ties.__getitem__)
    plans = {}
    for family in found.keys() - closure(stuck, ties.__getitem__):
        if plan := found[family]:
            unknown = [dim for dim, size in enumerate(plan.old.shape) if size is DYNAMIC]
            plans[family] = plan._replace(kept=unknown if family in measured else ())
    return plans


def _normalize(
    root: Op, wanted: Callable[[MemRefType], bool], is_fixed: Callable[[func.Func], bool]
) -> None:
    plans = _plans(root, wanted, is_fixed)
    if not plans:
        return
    b = Rewriter()
    for op, name in _scoped(root):
        if isinstance(op, memref.Copy) and any((name, v.type) in plans for v in op.operands):
            _copy_by_elements(op, b.move_before(op))
        elif isinstance(op, memref.Cast) and (name, op.out.type) in plans:
            _cast_by_sizes(op, b.move_before(op))
    ops = list(_scoped(root))
    changing = {
        v: plan for op, name in ops for v in _values(op) if (plan := plans.get((name, v.type)))
    }
    for value, plan in changing.items():
        value.type = plan.new
    # Users go first, since the makers below replace their results.
    for op, name in ops:
        if isinstance(op, func.Func):
            inputs, results = (
                tuple(plan.new if (plan := plans.get((name, type))) else type for type in types)
                for types in (op.function_type.inputs, op.function_type.results)
            )
            op.function_type = FunctionType(inputs, results)
        elif (access := Movable.of(op)) and (plan := changing.get(access.buffer)):
            place = access.place
            indices = [*plan.map(*place.map.results), *[Constant(0)] * len(plan.kept)]
            access.move(b.move_before(op), access.buffer, place.with_results(indices), {})
        elif isinstance(op, memref.Dim | memref.Rank) and (plan := changing.get(op.source)):
            b.move_before(op).replace(op, [_measure(op, plan, b)])
    for value, plan in changing.items():
        if isinstance(maker := value.op, memref.Allocation | memref.ReinterpretCast):
            b.move_before(maker).replace(maker, [_remake(maker, plan, b)])


def _dims(buffer: Value[MemRefType], b: Rewriter) -> list[Value]:
    return [b.fold(memref.Dim(buffer, b.constant(dim))) for dim in range(buffer.type.rank)]


def _cast_by_sizes(op: memref.Cast, b: Rewriter) -> None:
    """The result only holds the sizes until `_remake` gives it a layout."""
    fields = memref.ReinterpretCast.fields_for([], _dims(op.source, b), [])
    b.commit(op, memref.ReinterpretCast(op.source, *fields, returns=op.out.type))


def _copy_by_elements(op: memref.Copy, b: Rewriter) -> None:
    def copy(source: Value, target: Value) -> None:
        with b.at(b.block, b.before):
            indices = [enter_loop(b, 0, size).induction for size in _dims(source, b)]
            b.add(memref.Store(b.emit(memref.Load(source, indices)), target, indices))

    copy_safely(op, copy, b)
    b.erase(op)


def _measure(op: memref.Dim | memref.Rank, plan: _Plan, b: Rewriter) -> Value:
    """The answer that the old type gave."""
    if isinstance(op, memref.Rank):
        return b.constant(plan.old.rank)

    def size(dim: int) -> Value:
        if isinstance(known := plan.old.shape[dim], int):
            return b.constant(known)
        if maker := op.source.producer(memref.Allocation):
            return b.index(_sizes(maker, plan)[dim])
        return b.emit(memref.Dim(op.source, b.constant(len(plan.box) + plan.kept.index(dim))))

    if (asked := op.index.as_int) is not None and asked in range(plan.old.rank):
        return size(asked)
    answer = size(0)
    for dim in range(1, plan.old.rank):
        is_asked = b.emit(arith.CmpI("eq", op.index, b.constant(dim)))
        answer = b.emit(arith.Select(is_asked, size(dim), answer))
    return answer


def _sizes(op: memref.Allocation | memref.ReinterpretCast, plan: _Plan) -> list[Mixed]:
    """The old ones, though the result has its new type."""
    if isinstance(op, memref.ReinterpretCast):
        return op.sizes
    return mixed.join(plan.old.shape, op.dynamic_sizes)


def _remake(op: memref.Allocation | memref.ReinterpretCast, plan: _Plan, b: Rewriter) -> Value:
    """The buffer as its box."""
    old = _sizes(op, plan)
    # The box uses only the unknown sizes, and comes out negative if one of those is 0.
    symbols = () if plan.old.is_static else tuple(map(b.index, old))
    maps = (AffineMap.of(0, len(symbols), [size, Constant(0)]) for size in plan.box)
    box = [greatest_result(b, affine.Applied(map, [*symbols])) for map in maps]
    if isinstance(op, memref.ReinterpretCast):
        buffer = op.source
    else:
        fresh = op.clone()
        fresh.dynamic_sizes = [
            b.index(n) for n, typed in zip(box, plan.plain.shape, strict=True) if typed is DYNAMIC
        ]
        fresh.symbols, fresh.out.type = (), plan.plain
        buffer = b.emit(fresh)
        if not plan.kept:
            return buffer
    layout: Layout[Any] = row_major([lift(b, size) for size in box]).map(as_mixed)
    return memref.ReinterpretCast.emit(b, buffer, plan.extended(layout, old), plan.new)
