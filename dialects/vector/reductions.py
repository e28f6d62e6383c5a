"""Ops that combine the lanes of one vector."""

from __future__ import annotations

from minimlir.dialects.arith.families import FASTMATH, FASTMATH_SYNTAX, NO_FLAGS
from minimlir.ir import I1, Op, Type, Value, VectorType, operand, optional_operand, prop, result
from minimlir.ir.constraints import VECTOR, element_of, same_as
from minimlir.ir.kinds import BOOL, INT64, INT64_ARRAY
from minimlir.ir.traits import PURE

from .combining import COMBINING_KIND, combiner
from .masks import Maskable
from .shapes import RANKED_VECTOR, Axis, axes, require_type, vector_of, vector_or_scalar


class Reduction(Maskable, name="vector.reduction", traits=PURE):
    """Combines `acc`, if there is one, and then each lane in order, into a scalar."""

    kind: str = prop(COMBINING_KIND)
    source: Value[VectorType] = operand(VECTOR)
    acc: Value | None = optional_operand(element_of("source"), default=None)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(element_of("source"))
    syntax = (
        "$kind `,` $source (`,` $acc^)?",
        FASTMATH_SYNTAX,
        "attr-dict `:` type($source) `into` type($out)",
    )

    def mask_type(self) -> VectorType:
        return self.source.type.with_element(I1)

    def verify(self) -> None:
        if self.source.type.rank > 1:
            raise self.error(f"needs a vector of rank 0 or 1, but has {self.source.type}")
        combiner(self.kind, self.source.type)


def _axes_without(op: Op, type: VectorType, dims: tuple[int, ...]) -> list[Axis]:
    if len(set(dims)) < len(dims) or not all(0 <= dim < type.rank for dim in dims):
        raise op.error(f"needs distinct dimensions of {type} to reduce, but has {list(dims)}")
    return [axis for dim, axis in enumerate(axes(type)) if dim not in dims]


class MultiReduction(Maskable, name="vector.multi_reduction", traits=PURE):
    """Combines `acc` with the lanes along some dimensions, which the result lacks."""

    kind: str = prop(COMBINING_KIND)
    source: Value[VectorType] = operand(RANKED_VECTOR)
    acc: Value = operand(same_as("out"))
    reduction_dims: tuple[int, ...] = prop(INT64_ARRAY)
    out: Value = result()
    syntax = (
        "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($out)"
    )

    def mask_type(self) -> VectorType:
        return self.source.type.with_element(I1)

    def infer(self) -> Type:
        source = self.source.type
        return vector_or_scalar(_axes_without(self, source, self.reduction_dims), source.element)

    def verify(self) -> None:
        require_type("result", self.out.type, self.infer())
        combiner(self.kind, self.source.type)


class Scan(Op, name="vector.scan", traits=PURE):
    """The running totals along one dimension, and the last of them.

    A lane's total counts that lane if the scan is `inclusive`. If not, it starts from `initial`.
    """

    kind: str = prop(COMBINING_KIND)
    source: Value[VectorType] = operand(RANKED_VECTOR)
    initial: Value[VectorType] = operand(VECTOR)
    reduction_dim: int = prop(INT64)
    inclusive: bool = prop(BOOL)
    out: Value[VectorType] = result(same_as("source"), hint="dest")
    accumulated: Value[VectorType] = result(same_as("initial"), hint="accumulated_value")
    syntax = "$kind `,` $source `,` $initial attr-dict `:` type($source) `,` type($initial)"

    def verify(self) -> None:
        source = self.source.type
        kept = _axes_without(self, source, (self.reduction_dim,))
        require_type("initial value", self.initial.type, vector_of(kept, source.element))
        combiner(self.kind, source)
