"""From a Python expression to machine code: the program of docs/array-language.md."""

import numpy as np

import minimlir
from minimlir import extend as ir
from minimlir.dialects import arith, builtin, func, linalg, tensor


class Array(ir.DialectType, name="arr.array"):
    shape: tuple[int, ...] = ir.prop(ir.INT64_ARRAY)
    element: ir.FloatType = ir.prop(ir.FloatType)
    syntax = "`<` $shape `of` $element `>`"

    def verify(self):
        if any(size < 0 for size in self.shape):
            raise self.error("has a negative size")


assert Array((2, 3), ir.F32) is ir.Type.parse("!arr.array<[2, 3] of f32>")


class Combine(ir.Op, name="arr.combine", traits=ir.PURE):
    how: str = ir.prop(ir.one_of("add", "sub", "mul"))
    lhs: ir.Value = ir.operand(Array)
    rhs: ir.Value = ir.operand(ir.same_as("lhs"))
    out: ir.Value = ir.result(ir.same_as("lhs"))
    syntax = "$how $lhs `,` $rhs attr-dict `:` type($lhs)"


class Scale(ir.Op, name="arr.scale", traits=ir.PURE):
    source: ir.Value = ir.operand(Array)
    factor: float = ir.prop(ir.FLOAT64)
    out: ir.Value = ir.result(ir.same_as("source"))
    syntax = "$source `by` $factor attr-dict `:` type($source)"


class Transpose(ir.Op, name="arr.transpose", traits=ir.PURE):
    source: ir.Value = ir.operand(Array)
    out: ir.Value = ir.result(Array)
    syntax = "$source attr-dict `:` type($source)"

    def infer(self):
        return Array(self.source.type.shape[::-1], self.source.type.element)

    def verify(self):
        if self.out.type is not self.infer():
            raise self.error(f"must give {self.infer()}")


class Traced:
    def __init__(self, b, value):
        self.b, self.value = b, value

    def then(self, op):
        ir.verify(self.b.add(op))
        return Traced(self.b, op.result)

    def __add__(self, other):
        return self.then(Combine("add", self.value, other.value))

    def __sub__(self, other):
        return self.then(Combine("sub", self.value, other.value))

    def __mul__(self, other):
        if isinstance(other, Traced):
            return self.then(Combine("mul", self.value, other.value))
        return self.then(Scale(self.value, other))

    @property
    def T(self):
        return self.then(Transpose(self.value))


def trace(function, *arrays):
    elements = {"float32": ir.F32, "float64": ir.F64}
    types = [Array(array.shape, elements[array.dtype.name]) for array in arrays]
    module = builtin.Module()
    b = ir.Builder(module.body.append(ir.Block()))
    func.build_func(b, "main", types, lambda *args: function(*(Traced(b, a) for a in args)).value)
    return module


def half_difference(x, y):
    return (x.T - y.T).T * 0.5


x, y = np.random.default_rng(0).random((2, 2, 3), dtype=np.float32)
traced = trace(half_difference, x, y)
print(traced)


@ir.lowering.on(Array)
def array_to_tensor(type):
    return ir.TensorType(type.shape, type.element)


def each_element(op, b, compute, order=1):
    """`compute` gives an element of the result. With an `order` of -1, indices are reversed."""
    type = b.lowered(op.out.type)
    ins = [b.lowered(value) for value in op.operands]
    out = b.emit(tensor.Empty([], returns=type))
    reading = ir.AffineMap.selecting(type.rank, range(type.rank)[::order])
    maps = [reading] * len(ins) + [ir.AffineMap.identity(type.rank)]
    return linalg.build_generic(b, ins, [out], lambda *elements: compute(*elements[:-1]), maps)


@ir.lowering.on(Combine)
def lower_combine(op, b):
    scalar = {"add": arith.AddF, "sub": arith.SubF, "mul": arith.MulF}[op.how]
    return each_element(op, b, lambda lhs, rhs: b.emit(scalar(lhs, rhs)))


@ir.lowering.on(Scale)
def lower_scale(op, b):
    factor = b.constant(op.factor, op.out.type.element)
    return each_element(op, b, lambda element: b.emit(arith.MulF(element, factor)))


@ir.lowering.on(Transpose)
def lower_transpose(op, b):
    return each_element(op, b, lambda element: element, order=-1)


@ir.canonical.on(Combine)
def transpose_afterwards(op, b):
    lhs, rhs = op.lhs.producer(Transpose), op.rhs.producer(Transpose)
    if lhs and rhs:
        return Transpose(b.emit(Combine(op.how, lhs.source, rhs.source)))
    return None


@ir.canonical.on(Transpose)
def cancel_transposes(op, b):
    inner = op.source.producer(Transpose)
    return inner.source if inner else None


simpler = traced.clone()
minimlir.run_passes(simpler, "canonicalize")
assert not simpler.find(Transpose)
assert minimlir.compare(traced, simpler)


twice = trace(lambda x: x * 0.1 * 10.0, x)
once = trace(lambda x: x * (0.1 * 10.0), x)
assert minimlir.compare(twice, once).differs


compiled = minimlir.compile(simpler).main
assert np.array_equal(compiled(x, y), half_difference(x, y))
