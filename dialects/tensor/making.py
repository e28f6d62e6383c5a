"""Ops that make a new tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.dialects.memref.casts import shape_mismatch
from minimlir.ir import (
    DYNAMIC,
    INDEX,
    Extent,
    Mixed,
    Op,
    Region,
    Type,
    Value,
    mixed,
    operand,
    operands,
    prop,
    region,
    result,
)
from minimlir.ir.constraints import TENSOR, element_of
from minimlir.ir.diagnostics import count
from minimlir.ir.interfaces import Bufferizable
from minimlir.ir.kinds import EXTENTS, INT64, PRESENCE
from minimlir.ir.traits import NESTED_EFFECTS, PURE, TERMINATOR
from minimlir.ir.types import TensorType
from minimlir.ir.verifier import require_types
from minimlir.syntax.directives import MixedList

from .shapes import Sized, require_shape


class Empty(Sized, Bufferizable, name="tensor.empty"):
    """A shape and arbitrary elements: a destination for ops that overwrite it."""

    syntax = "`(` $dynamic_sizes `)` attr-dict `:` type($out)"

    @classmethod
    def of(cls, sizes: Sequence[Mixed], element: Type) -> Empty:
        shape, dynamic = mixed.split(sizes)
        return cls(dynamic, returns=TensorType(shape, element))


class _Repeating(Op):
    value: Value = operand(element_of("out"))


class Splat(Sized, _Repeating, name="tensor.splat"):
    """Every element is `value`."""

    out: Value[TensorType] = result(TENSOR, hint="splat")
    syntax = "$value (`[` $dynamic_sizes^ `]`)? attr-dict `:` type($out)"


class FromElements(Op, name="tensor.from_elements", traits=PURE):
    """The given elements, in row-major order."""

    elements: Sequence[Value] = operands(element_of("out"))
    out: Value[TensorType] = result(TENSOR, hint="from_elements")
    syntax = "$elements attr-dict `:` type($out)"

    def verify(self) -> None:
        if not (type := self.out.type).is_static:
            raise self.error(f"needs a static shape, but has {type}")
        if type.size != len(self.elements):
            raise self.error(f"needs {count(type.size, 'element')}, but has {len(self.elements)}")


def _verify_body(op: Any) -> None:
    block, type = op.body.entry, op.out.type
    require_types(op, "body's arguments", block.argument_types, [INDEX] * type.rank)
    require_types(op, "yielded values", [v.type for v in block.terminator.operands], [type.element])


class Generate(Sized, name="tensor.generate", traits=NESTED_EFFECTS):
    """Each element is what the body yields for its indices."""

    out: Value[TensorType] = result(TENSOR, hint="generated")
    body: Region = region(terminator="tensor.yield")
    syntax = "$dynamic_sizes $body attr-dict `:` type($out)"

    def verify_regions(self) -> None:
        _verify_body(self)


class Pad(Op, name="tensor.pad", traits=PURE | NESTED_EFFECTS):
    """The source inside a border, or cropped where a width is negative.

    The body yields the border's element at the result's indices.
    """

    source: Value[TensorType] = operand(TENSOR)
    dynamic_low: Sequence[Value] = operands(INDEX)
    dynamic_high: Sequence[Value] = operands(INDEX)
    static_low: tuple[Extent, ...] = prop(EXTENTS)
    static_high: tuple[Extent, ...] = prop(EXTENTS)
    nofold: bool = prop(PRESENCE, default=False)
    out: Value[TensorType] = result(TENSOR, hint="padded")
    body: Region = region(terminator="tensor.yield")
    syntax = (
        "$source (`nofold` $nofold^)? `low` ``",
        MixedList("static_low", "dynamic_low"),
        "`high` ``",
        MixedList("static_high", "dynamic_high"),
        "$body attr-dict `:` type($source) `to` type($out)",
    )

    @property
    def low(self) -> list[Mixed]:
        return mixed.join(self.static_low, self.dynamic_low)

    @property
    def high(self) -> list[Mixed]:
        return mixed.join(self.static_high, self.dynamic_high)

    def infer(self) -> TensorType:
        parts = zip(self.static_low, self.source.type.shape, self.static_high, strict=True)
        return self.source.type.with_shape(low + size + high for low, size, high in parts)

    def is_speculatable(self) -> bool:
        """A size that its type states may be wrong, and a crop may leave a negative one."""
        widths = map(mixed.resolved, self.low + self.high)
        only_grows = all(isinstance(n, int) and n >= 0 for n in widths)
        return self.infer() is self.out.type and (only_grows or self.out.type.is_static)

    def verify(self) -> None:
        rank = self.source.type.rank
        for side in "low", "high":
            if len(static := self.props[f"static_{side}"]) != rank:
                raise self.error(f"needs {count(rank, f'{side} width')}, but has {len(static)}")
            mixed.require_filled(static, getattr(self, f"dynamic_{side}"), f"{side} width")
        parts = zip(self.static_low, self.source.type.shape, self.static_high, strict=True)
        for dim, (low, size, high) in enumerate(parts):
            if isinstance(left := low + size + high, int) and left < 0:
                raise self.error(f"crops dimension {dim} of size {size} to the size {left}")
        wanted, type = self.infer(), self.out.type
        pairs = zip(wanted.shape, type.shape, strict=False)
        says_less = any(a is not DYNAMIC and b is DYNAMIC for a, b in pairs)
        if says_less or shape_mismatch(wanted, type) or wanted.element is not type.element:
            raise self.error(f"result type must be {wanted}, not {type}")

    def verify_regions(self) -> None:
        _verify_body(self)


class Yield(Op, name="tensor.yield", traits=PURE | TERMINATOR):
    """Ends the body of a `generate` or a `pad` with an element."""

    value: Value = operand()
    syntax = "$value attr-dict `:` type($value)"
    parents = ("tensor.generate", "tensor.pad")


class Concat(Op, name="tensor.concat", traits=PURE):
    """The inputs, one after another along the dimension `dim`."""

    dim: int = prop(INT64)
    inputs: Sequence[Value[TensorType]] = operands(TENSOR)
    out: Value[TensorType] = result(TENSOR, hint="concat")
    syntax = "`dim` `(` $dim `)` $inputs attr-dict `:` functional-type"

    def is_speculatable(self) -> bool:
        """Unknown sizes might disagree."""
        return all(value.type.is_static for value in self.inputs)

    def verify(self) -> None:
        type, dim = self.out.type, self.dim
        if not self.inputs or not 0 <= dim < type.rank:
            raise self.error(f"needs at least one input, and a dimension that {type} has")
        shape: list[Extent] = [0 if d == dim else DYNAMIC for d in range(type.rank)]
        for value in self.inputs:
            wanted = type.with_shape(DYNAMIC if d == dim else n for d, n in enumerate(shape))
            if shape_mismatch(wanted, value.type) or value.type.element is not type.element:
                raise self.error(f"needs an input like {wanted}, but has {value.type}")
            for d, size in enumerate(value.type.shape):
                shape[d] = shape[d] + size if d == dim else shape[d] if size is DYNAMIC else size
        require_shape(self, shape)
