"""Ops that read and write the elements of a memref."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from minimlir.dialects import arith
from minimlir.ir import (
    CHANGED,
    INDEX,
    FloatType,
    Folded,
    MemRefType,
    Op,
    Region,
    Value,
    interfaces,
    operand,
    operands,
    prop,
    region,
    result,
)
from minimlir.ir.constraints import ANY_MEMREF, FLOAT, MEMREF, SIGNLESS, element_of
from minimlir.ir.effects import has_no_effects
from minimlir.ir.interfaces import require_indices
from minimlir.ir.kinds import ALIGNMENT, BOOL, LOCALITY, OPTIONAL_BOOL
from minimlir.ir.traits import PURE, READ, SHAPE_ONLY, TERMINATOR, WRITE
from minimlir.ir.verifier import require_types
from minimlir.syntax.directives import PrefetchHints

from .casts import Cast, fold_casts, shape_mismatch


class Access(interfaces.Access):
    """An op on the one element `memref[indices]`. Subclasses place those two among their fields."""

    if TYPE_CHECKING:

        @property
        def memref(self) -> Value[MemRefType]: ...
        @property
        def indices(self) -> Sequence[Value]: ...

    def verify(self) -> None:
        require_indices(self.memref, self.indices)

    def fold(self) -> Folded:
        return fold_casts(self, but=getattr(self, "value", None))


class Load(Access, name="memref.load"):
    """Reads one element."""

    memref: Value[MemRefType] = operand(MEMREF, effect=READ)
    indices: Sequence[Value] = operands(INDEX)
    nontemporal: bool = prop(OPTIONAL_BOOL, default=False)
    alignment: int | None = prop(ALIGNMENT, default=None)
    out: Value = result(element_of("memref"))
    syntax = "$memref `[` $indices `]` attr-dict `:` type($memref)"


class Store(Access, name="memref.store"):
    """Writes one element."""

    value: Value = operand(element_of("memref"))
    memref: Value[MemRefType] = operand(MEMREF, effect=WRITE)
    indices: Sequence[Value] = operands(INDEX)
    nontemporal: bool = prop(OPTIONAL_BOOL, default=False)
    alignment: int | None = prop(ALIGNMENT, default=None)
    syntax = "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)"


class Prefetch(Access, name="memref.prefetch", traits=SHAPE_ONLY):
    """Hints that an element will soon be needed."""

    memref: Value[MemRefType] = operand(MEMREF, effect=WRITE)  # So that it is never dead.
    indices: Sequence[Value] = operands(INDEX)
    is_write: bool = prop(BOOL, key="isWrite")
    locality: int = prop(LOCALITY, key="localityHint")
    is_data: bool = prop(BOOL, key="isDataCache")
    is_one_element = False
    syntax = ("$memref `[` $indices `]` `,`", PrefetchHints(), "attr-dict `:` type($memref)")


class AtomicRMW(Access, name="memref.atomic_rmw"):
    """Combines an element with a value in one indivisible step, and gives the old element."""

    kind: str = prop(arith.RMW_KIND)
    value: Value = operand(SIGNLESS | FLOAT)
    memref: Value[MemRefType] = operand(MEMREF, effect=READ | WRITE)
    indices: Sequence[Value] = operands(INDEX)
    out: Value = result(element_of("memref"))
    syntax = (
        "$kind $value `,` $memref `[` $indices `]` attr-dict",
        "`:` `(` type($value) `,` type($memref) `)` `->` type($out)",
    )

    def verify(self) -> None:
        super().verify()
        require_types(self, "value", [self.value.type], self.result_types)
        is_float = isinstance(self.out.type, FloatType)
        if self.kind != "assign" and self.kind.endswith("f") != is_float:
            raise self.error(f"cannot apply '{self.kind}' to {self.out.type}")


class GenericAtomicRMW(Access, name="memref.generic_atomic_rmw"):
    """Atomically replaces an element with what the body makes of it."""

    memref: Value[MemRefType] = operand(MEMREF, effect=READ | WRITE)
    indices: Sequence[Value] = operands(INDEX)
    out: Value = result(element_of("memref"))
    body: Region = region()
    syntax = "$memref `[` $indices `]` `:` type($memref) $body attr-dict"

    def verify(self) -> None:
        super().verify()
        if not (SIGNLESS | FLOAT).accepts(self.out.type):
            raise self.error(f"needs signless integer or float elements, not {self.out.type}")
        require_types(self, "region's arguments", self.body.entry.argument_types, self.result_types)

    def verify_regions(self) -> None:
        if not isinstance(self.body.entry.terminator, AtomicYield):
            raise self.error("region must end with 'memref.atomic_yield'")
        for op in self.body.entry:
            if not has_no_effects(op):
                raise op.error("has effects, so it cannot be in a body that may be run again")


class AtomicYield(Op, name="memref.atomic_yield", traits=PURE | TERMINATOR):
    """Gives a `memref.generic_atomic_rmw` the new element."""

    value: Value = operand()
    syntax = "$value attr-dict `:` type($value)"
    parents = ("memref.generic_atomic_rmw",)

    def verify(self) -> None:
        assert self.parent
        require_types(self, "operand", [self.value.type], self.parent.result_types)


class Copy(Op, name="memref.copy"):
    """Copies every element to a memref of the same shape, whatever the two layouts."""

    source: Value = operand(ANY_MEMREF, effect=READ)
    target: Value = operand(ANY_MEMREF, effect=WRITE)
    syntax = "$source `,` $target attr-dict `:` type($source) `to` type($target)"

    def verify(self) -> None:
        source, target = self.source.type, self.target.type
        fault = None if source.element is target.element else "the elements differ"
        if fault := fault or shape_mismatch(source, target):
            raise self.error(f"cannot copy {source} to {target}: {fault}")

    def fold(self) -> Folded:
        casts = [value.producer(Cast) for value in self.operands]
        source, target = (
            cast.source if cast and cast.only_forgets else value
            for cast, value in zip(casts, self.operands, strict=True)
        )
        if [source, target] == self.operands or shape_mismatch(source.type, target.type):
            return None
        self.set_operands([source, target])
        return CHANGED
