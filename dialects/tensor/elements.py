"""Ops that read or replace elements of a tensor by their indices."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.ir import INDEX, Invalid, Op, Value, operand, operands, prop, result
from minimlir.ir.constraints import INTEGER, TENSOR, Constraint, element_of, same_as
from minimlir.ir.interfaces import Bufferizable, Update, require_indices
from minimlir.ir.kinds import INT64_ARRAY, PRESENCE
from minimlir.ir.traits import NO_EFFECTS
from minimlir.ir.types import TensorType


class Extract(Bufferizable, name="tensor.extract", traits=NO_EFFECTS):
    """One element."""

    tensor: Value[TensorType] = operand(TENSOR)
    indices: Sequence[Value] = operands(INDEX)
    out: Value = result(element_of("tensor"), hint="extracted")
    syntax = "$tensor `[` $indices `]` attr-dict `:` type($tensor)"

    def verify(self) -> None:
        require_indices(self.tensor, self.indices)


class Insert(Update, name="tensor.insert", traits=NO_EFFECTS):
    """The destination, with one element replaced."""

    value: Value = operand(element_of("dest"))
    dest: Value[TensorType] = operand(TENSOR)
    indices: Sequence[Value] = operands(INDEX)
    out: Value[TensorType] = result(same_as("dest"), hint="inserted")
    syntax = "$value `into` $dest `[` $indices `]` attr-dict `:` type($dest)"
    destinations = (1,)
    only_moves = True

    def verify(self) -> None:
        require_indices(self.dest, self.indices)


_COORDINATES = Constraint(
    "a tensor of integers that has dimensions",
    lambda t: isinstance(t, TensorType) and t.rank > 0 and INTEGER.accepts(t.element),
)


def _verify_parts(whole: Value, indices: Value, dims: Sequence[int], parts: Value) -> None:
    """Each row of `indices` holds a position in `dims`. Those are of size 1 in a part, or gone."""
    *batch, length = indices.type.shape
    if not dims or [*dims] != sorted({*dims} & {*range(whole.type.rank)}):
        raise Invalid(f"needs one or more dimensions of {whole.type}, in increasing order")
    if length != len(dims):
        raise Invalid(f"needs {len(dims)} as the last size of its indices, but has {length}")
    kept = [1 if d in dims else size for d, size in enumerate(whole.type.shape)]
    reduced = [size for d, size in enumerate(kept) if d not in dims]
    allowed = [whole.type.with_shape((*batch, *part)) for part in (kept, reduced)]
    if parts.type not in allowed:
        raise Invalid(f"needs {allowed[0]} or {allowed[1]} for its parts, not {parts.type}")


class Gather(Op, name="tensor.gather", traits=NO_EFFECTS):
    """For each row of `indices`, the part of the source at that position in `dims`."""

    source: Value[TensorType] = operand(TENSOR)
    indices: Value[TensorType] = operand(_COORDINATES)
    dims: tuple[int, ...] = prop(INT64_ARRAY, key="gather_dims")
    unique: bool = prop(PRESENCE, default=False)
    out: Value[TensorType] = result(TENSOR, hint="gather")
    syntax = (
        "$source `[` $indices `]` `gather_dims` `(` $dims `)` (`unique` $unique^)?",
        "attr-dict `:` functional-type",
    )

    def verify(self) -> None:
        _verify_parts(self.source, self.indices, self.dims, self.out)


class Scatter(Update, name="tensor.scatter", traits=NO_EFFECTS):
    """The destination, with the parts that a `gather` would take replaced by the source's."""

    source: Value[TensorType] = operand(TENSOR)
    dest: Value[TensorType] = operand(TENSOR)
    indices: Value[TensorType] = operand(_COORDINATES)
    dims: tuple[int, ...] = prop(INT64_ARRAY, key="scatter_dims")
    unique: bool = prop(PRESENCE, default=False)
    out: Value[TensorType] = result(same_as("dest"), hint="scatter")
    syntax = (
        "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $dims `)` (`unique` $unique^)?",
        "attr-dict `:` functional-type",
    )
    destinations = (1,)

    def verify(self) -> None:
        if not self.unique:
            raise self.error("needs 'unique', the promise that no position is written twice")
        _verify_parts(self.dest, self.indices, self.dims, self.source)
