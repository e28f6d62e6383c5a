"""The builtin dialect: modules, and the cast that bridges a partial lowering."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from minimlir.ir import Folded, Op, Region, Value, operands, prop, region, results
from minimlir.ir.dense import Blob
from minimlir.ir.kinds import STRING, SYMBOL_NAME
from minimlir.ir.traits import AFFINE_SCOPE, GRAPH, ISOLATED, PURE, SYMBOL, SYMBOL_TABLE
from minimlir.ir.verifier import types_of


class Module(
    Op, name="builtin.module", traits=ISOLATED | SYMBOL | SYMBOL_TABLE | GRAPH | AFFINE_SCOPE
):
    """Holds functions, globals and other modules."""

    sym_name: str | None = prop(SYMBOL_NAME, default=None)
    sym_visibility: str | None = prop(STRING, default=None)
    body: Region = region()
    syntax = "($sym_name^)? attr-dict-with-keyword $body"
    default_dialect = "builtin"
    resources: ClassVar[Mapping[str, Blob]] = {}
    """The blob of each `dense_resource` in its file, by key."""

    def clone(self, mapping: dict[Any, Any] | None = None) -> Self:
        copy = super().clone(mapping)
        vars(copy)["resources"] = self.resources
        return copy

    def verify(self) -> None:
        if self.body.entry.arguments:
            raise self.error("region cannot have arguments")
        for name in self.attrs:
            if "." not in name:
                raise self.error(f"attribute '{name}' needs a dialect prefix, as in 'my.{name}'")


class UnrealizedCast(Op, name="builtin.unrealized_conversion_cast", traits=PURE):
    """Values seen as other types, until the ops on both sides have been lowered."""

    inputs: Sequence[Value] = operands()
    outputs: Sequence[Value] = results()
    syntax = "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict"

    def verify(self) -> None:
        if not self.outputs:
            raise self.error("needs at least one result")

    def fold(self) -> Folded:
        if types_of(self.inputs) == self.result_types:
            return self.inputs
        inner = self.inputs[0].producer(UnrealizedCast) if self.inputs else None
        if inner and inner.outputs == self.inputs and types_of(inner.inputs) == self.result_types:
            return inner.inputs
        return None
