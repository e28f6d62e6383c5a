"""The one linalg op that is several nests of loops."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects.memref.casts import shape_mismatch
from minimlir.ir import Value, operand, prop, results
from minimlir.ir.constraints import TENSOR, instance_of
from minimlir.ir.interfaces import Update
from minimlir.ir.kinds import INT64
from minimlir.ir.traits import READ, WRITE
from minimlir.ir.types import TensorType
from minimlir.ir.verifier import require_types

from .structured import Array

_ARRAY = instance_of(Array, "a ranked memref or tensor")


class Softmax(Update, name="linalg.softmax"):
    """`exp(x - max(x)) / sum(exp(x - max(x)))` for each row `x` along `dimension`."""

    source: Value[Array] = operand(_ARRAY)
    dest: Value[Array] = operand(_ARRAY)
    dimension: int = prop(INT64)
    outputs: Sequence[Value] = results(TENSOR)
    syntax = (
        "attr-dict `dimension` `(` $dimension `)` `ins` `(` $source `:` type($source) `)`",
        "`outs` `(` $dest `:` type($dest) `)` (`->` type($outputs)^)?",
    )

    def effects(self) -> list[tuple[int, Value]]:
        return [] if self.results else [(READ, self.source), (READ | WRITE, self.dest)]

    def reads_operand(self, position: int) -> bool:
        return position == 0

    def verify(self) -> None:
        source, dest = self.source.type, self.dest.type
        if type(source) is not type(dest):
            raise self.error("cannot mix memrefs and tensors")
        require_types(self, "results", self.result_types, [dest] * isinstance(dest, TensorType))
        if shape_mismatch(source, dest) or source.element is not dest.element:
            raise self.error(f"needs the same shape and elements in {source} and {dest}")
        if self.dimension not in range(source.rank):
            raise self.error(f"asks for dimension {self.dimension}, which {source} lacks")
