"""The primitive vector ops on values. `lowering/convert/vector` reduces all the others to these."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import llvm, vector
from minimlir.ir import I32, DenseAttr, FloatType, IntegerType, Mixed, Type, Value, VectorType
from minimlir.ir.types import element_type, with_element
from minimlir.rewrite import Patterns

from .context import Lowered, Lowering
from .elementwise import elementwise, unroll

rules = Patterns()
_REDUCTIONS = {
    # The name of the intrinsic for a whole vector, and what then takes in the accumulator.
    "add": ("add", llvm.Add),
    "mul": ("mul", llvm.Mul),
    "and": ("and", llvm.And),
    "or": ("or", llvm.Or),
    "xor": ("xor", llvm.XOr),
    "minsi": ("smin", llvm.INTRINSICS["smin"]),
    "minui": ("umin", llvm.INTRINSICS["umin"]),
    "maxsi": ("smax", llvm.INTRINSICS["smax"]),
    "maxui": ("umax", llvm.INTRINSICS["umax"]),
    "minnumf": ("fmin", llvm.INTRINSICS["minnum"]),
    "maxnumf": ("fmax", llvm.INTRINSICS["maxnum"]),
    "minimumf": ("fminimum", llvm.INTRINSICS["minimum"]),
    "maximumf": ("fmaximum", llvm.INTRINSICS["maximum"]),
}


def splat(scalar: Value, lanes: int, c: Lowering) -> Value:
    blank = c.emit(llvm.Poison(returns=VectorType((lanes,), scalar.type)))
    first = c.emit(llvm.InsertElement(blank, scalar, c.constant(0, I32)))
    return c.emit(llvm.ShuffleVector(first, blank, (0,) * lanes))


def steps(type: VectorType, c: Lowering) -> Value:
    return c.constant(DenseAttr.of(type, range(type.size)), type)


@rules.on(vector.Broadcast)
def lower_splat(op: vector.Broadcast, c: Lowering) -> Lowered:
    return splat(c[op.source], op.out.type.size, c)


@rules.on(vector.Step)
def lower_step(op: vector.Step, c: Lowering) -> Lowered:
    return steps(c.type(op.out.type), c)


@rules.on(vector.CreateMask)
def lower_create_mask(op: vector.CreateMask, c: Lowering) -> Lowered:
    """Clamping the size first lets the lanes be compared in 32 bits."""
    lanes = op.out.type.size
    size = c.intrinsic("smin", c[op.sizes[0]], c.constant(lanes))
    size = c.resize(c.intrinsic("smax", size, c.constant(0)), I32, signed=True)
    return llvm.ICmp("slt", steps(VectorType((lanes,), I32), c), splat(size, lanes, c))


@rules.on(vector.Shuffle)
def lower_shuffle(op: vector.Shuffle, c: Lowering) -> Lowered:
    """LLVM wants two vectors of one length, so the shorter one is padded."""
    split = op.lhs.type.size
    lanes = max(split, op.rhs.type.size)

    def padded(row: Value) -> Value:
        size = row.type.size
        mask = (*range(size), *[vector.POISON_INDEX] * (lanes - size))
        return row if size == lanes else c.emit(llvm.ShuffleVector(row, row, mask))

    mask = tuple(lane if lane < split else lane - split + lanes for lane in op.mask)
    return llvm.ShuffleVector(padded(c[op.lhs]), padded(c[op.rhs]), mask)


@rules.on(vector.BitCast)
def lower_bitcast(op: vector.BitCast, c: Lowering) -> Lowered:
    row = c.type(op.out.type.with_shape(op.out.type.shape[-1:]))
    return unroll(op, c, lambda op, c, source: c.bitcast(source, row))


@elementwise(rules, vector.FMA)
def lower_fma(op: vector.FMA, c: Lowering, *operands: Value) -> Value:
    return c.emit(llvm.INTRINSICS["fma"](*operands))


@elementwise(rules, vector.Reduction)
def lower_reduction(op: vector.Reduction, c: Lowering, source: Value, *acc: Value) -> Value:
    """Without `reassoc`, LLVM adds or multiplies floats in order, from the accumulator on."""
    element = source.type.element
    flags = {"fastmath": op.fastmath} if isinstance(element, FloatType) else {}
    name, combine = _REDUCTIONS[op.kind]
    if flags and name in ("add", "mul"):
        start = acc[0] if acc else c.constant(name == "mul", element)
        return c.emit(llvm.INTRINSICS[f"vector.reduce.f{name}"](start, source, **flags))
    total = c.emit(llvm.INTRINSICS[f"vector.reduce.{name}"](source, **flags))
    return c.emit(combine(*acc, total, **flags)) if acc else total


@rules.on(vector.Extract)
def lower_extract(op: vector.Extract, c: Lowering) -> Lowered:
    if vector.POISON_INDEX in op.position:
        return llvm.Poison(returns=c.type(op.out.type))
    place = _Place(op.source, op.position, op.out.type, c)
    if place.lane is None:
        return place.read()
    lane = c.emit(llvm.ExtractElement(place.widened(place.read()), place.lane))
    return c.resize(lane, c.type(op.out.type), signed=False)


@rules.on(vector.Insert)
def lower_insert(op: vector.Insert, c: Lowering) -> Lowered:
    if vector.POISON_INDEX in op.position:
        return llvm.Poison(returns=c.type(op.out.type))
    place, value = _Place(op.dest, op.position, op.value.type, c), c[op.value]
    if place.lane is not None:
        row = place.read()
        wide = c.emit(llvm.InsertElement(place.widened(row), place.widened(value), place.lane))
        value = c.resize(wide, row.type, signed=False)
    return place.replaced(value)


class _Place:
    """A member of the arrays that hold a vector's rows, and perhaps a lane of it."""

    def __init__(self, whole: Value, position: Sequence[Mixed], part: Type, c: Lowering) -> None:
        self.c, self.whole = c, c[whole]
        shape = whole.type.static_shape
        indices = [*map(c.lift, position)]
        self.lane = None if isinstance(part, VectorType) else c.i64(indices.pop() if shape else 0)
        self.type = c.type(whole.type.with_shape(shape[len(indices) :]))
        pairs = [*zip(indices, shape, strict=False)]
        self.path = tuple(i for i, size in pairs if isinstance(i, int) and 0 <= i < size)
        self.address = None
        if len(self.path) < len(indices):
            # Only memory takes dynamic indices. One out of range must not reach past the copy.
            safe = [c.intrinsic("umin", c.i64(i), c.constant(size - 1)) for i, size in pairs]
            self.copy = c.spill(self.whole)
            self.address = c.emit(llvm.GetElementPtr.of(self.copy, self.whole.type, [0, *safe]))

    def read(self) -> Value:
        if self.address:
            return self.c.load(self.address, self.type)
        return self.c.extract(self.whole, *self.path) if self.path else self.whole

    def replaced(self, member: Value) -> Value:
        if self.address:
            self.c.add(llvm.Store(member, self.address))
            return self.c.load(self.copy, self.whole.type)
        return self.c.emit(llvm.InsertValue(self.whole, member, self.path)) if self.path else member

    def widened(self, value: Value) -> Value:
        """LLVM reaches a dynamic lane through memory, where it needs whole bytes."""
        element = element_type(value.type)
        assert self.lane
        if self.lane.constant or not isinstance(element, IntegerType):
            return value
        storage = IntegerType(max(8, 1 << (element.width - 1).bit_length()))
        return self.c.resize(value, with_element(value.type, storage), signed=False)
