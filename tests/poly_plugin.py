"""A dialect with a type, an attribute and every kind of property, made of public names only."""

from minimlir import extend as ir
from minimlir.dialects import arith, func, tensor


class Poly(ir.DialectType, name="poly.poly"):
    size: int = ir.prop(ir.INT64)

    def verify(self):
        if self.size < 1:
            raise self.error("needs a coefficient")


class Line(ir.DialectType, name="poly.line"):
    """It lowers in two steps."""


class Boxed(ir.DialectType, name="poly.boxed"):
    """It lowers to what it holds."""

    inner: ir.Type = ir.prop(ir.Type)


class Secret(ir.DialectType, name="poly.secret"):
    """It has no lowering."""


class Note(ir.DialectAttr, name="poly.note"):
    name: str = ir.prop(ir.SYMBOL)
    weight: float = ir.prop(ir.FLOAT64, default=0.0)
    loud: bool = ir.prop(ir.FLAG, default=False)
    syntax = "`<` $name (`,` $weight^)? (`loud` $loud^)? `>`"


class Step(ir.Op, name="poly.step", traits=ir.PURE):
    """then(source * factor plus or minus offsets), negated if it is flipped."""

    source: ir.Value = ir.operand(Poly)
    factor: float = ir.prop(ir.FLOAT64)
    sign: str = ir.prop(ir.one_of("plus", "minus"))
    offsets: ir.DenseAttr = ir.prop(ir.DenseAttr)
    then: str | None = ir.prop(ir.SYMBOL, default=None)
    flipped: bool = ir.prop(ir.FLAG, default=False)
    note: Note | None = ir.prop(Note, default=None)
    out: ir.Value = ir.result(ir.same_as("source"))
    syntax = (
        "$source `*` $factor $sign $offsets (`then` $then^)? (`flipped` $flipped^)? "
        "attr-dict `:` type($source)"
    )


class Broken(ir.Op, name="poly.broken"):
    out: ir.Value = ir.result(Poly)


ir.lowering.on(Poly)(lambda type: ir.TensorType((type.size,), ir.F32))
ir.lowering.on(Line)(lambda type: Poly(2))
ir.lowering.on(Boxed)(lambda type: type.inner)
ir.lowering.on(Broken)(lambda op, b: tensor.Empty.of([7], ir.F32))


@ir.lowering.on(Step)
def lower_step(op, b):
    value = b.emit(arith.MulF(b.lowered(op.source), b.constant(op.factor, b.lowered(op.out.type))))
    value = b.emit((arith.AddF if op.sign == "plus" else arith.SubF)(value, b.constant(op.offsets)))
    if op.flipped:
        value = b.emit(arith.NegF(value))
    return func.Call(op.then, [value], returns=value.type) if op.then else value
