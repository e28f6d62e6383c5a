"""torch-mlir's `tm_tensor`. The meaning of its ops is their lowering, in `lowering/frontends`."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.ir import Op, Region, Value
from minimlir.ir.constraints import TENSOR
from minimlir.ir.fields import operands, prop, region, results
from minimlir.ir.kinds import BOOL, FLOAT64, INT64, INT64_ARRAY
from minimlir.ir.traits import NESTED_EFFECTS, NO_EFFECTS, PURE, TERMINATOR

_INS = "(`ins` `(` $inputs^ `:` type($inputs) `)`)?"
_OUTS = "`outs` `(` $inits `:` type($inits) `)`"
_REST = f"{_INS} {_OUTS} $body (`->` type($outputs)^)?"


class TmOp(Op, traits=NO_EFFECTS | NESTED_EFFECTS):
    inputs: Sequence[Value] = operands(TENSOR)
    inits: Sequence[Value] = operands(TENSOR)
    outputs: Sequence[Value] = results(TENSOR)


class Yield(Op, name="tm_tensor.yield", traits=PURE | TERMINATOR):
    """Ends a body."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"


class Scan(TmOp, name="tm_tensor.scan"):
    """The running totals along a dimension, and the last of them."""

    dimension: int = prop(INT64)
    inclusive: bool = prop(BOOL)
    body: Region = region()
    syntax = f"`dimension` `(` $dimension `)` `inclusive` `(` $inclusive `)` attr-dict {_REST}"


class Sort(TmOp, name="tm_tensor.sort"):
    """A stable sort. The body says whether two elements are in order. NaNs count as greatest."""

    dimension: int = prop(INT64)
    body: Region = region()
    syntax = f"attr-dict `dimension` `(` $dimension `)` {_REST}"


class Topk(TmOp, name="tm_tensor.topk"):
    """The first elements in the body's order, of the input and the `outs`, with their indices."""

    dimension: int = prop(INT64)
    body: Region = region()
    syntax = Sort.syntax


class Scatter(TmOp, name="tm_tensor.scatter"):
    """Updates a slice for each row of indices, in order. An index out of bounds is an error."""

    dimension_map: tuple[int, ...] = prop(INT64_ARRAY)
    unique_indices: bool = prop(BOOL)
    body: Region = region()
    syntax = f"attr-dict `unique_indices` `(` $unique_indices `)` {_REST}"


class Attention(TmOp, name="tm_tensor.attention"):
    """`softmax(query @ key.T * scale + mask) @ value`, by default over the root of a key's size."""

    scale: float | None = prop(FLOAT64, default=None)
    syntax = f"attr-dict {_INS} {_OUTS} (`->` type($outputs)^)?"
