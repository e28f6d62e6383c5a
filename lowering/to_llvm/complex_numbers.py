"""A complex number is a struct of its parts. The other complex ops are expanded into these."""

from __future__ import annotations

from minimlir.dialects import complex
from minimlir.ir import Value
from minimlir.rewrite import Patterns

from .context import Lowering

rules = Patterns()


@rules.on(complex.Constant)
def lower_constant(op: complex.Constant, c: Lowering) -> Value:
    parts = [c.constant(part, c.type(op.out.type.part)) for part in op.value.items]
    return c.aggregate(c.type(op.out.type), parts)


@rules.on(complex.Create)
def lower_create(op: complex.Create, c: Lowering) -> Value:
    return c.aggregate(c.type(op.out.type), c.values(op.operands))


@rules.on(complex.Part)
def lower_part(op: complex.Part, c: Lowering) -> Value:
    return c.extract(c[op.source], int(isinstance(op, complex.Im)))
