"""Ops that make masks, and the op that puts another under one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from minimlir.ir import INDEX, Block, DenseAttr, Op, Region, Value, VectorType
from minimlir.ir.diagnostics import count
from minimlir.ir.fields import operand, operands, optional_operand, prop, region, result, results
from minimlir.ir.interfaces import Bufferizable
from minimlir.ir.kinds import INT64_ARRAY
from minimlir.ir.traits import PURE, TERMINATOR
from minimlir.ir.types import spell_results
from minimlir.ir.verifier import require_types, types_of
from minimlir.syntax.draft import Draft
from minimlir.syntax.formats import format_of
from minimlir.syntax.pieces import Piece

from .shapes import ANY_MASK, MASK, UNIT_AXIS, axes, require_type

if TYPE_CHECKING:
    from minimlir.syntax.printer import Printer


def uniform_value(mask: Value) -> bool | None:
    """What every lane of the mask is, if it is a constant splat."""
    constant = mask.constant
    if isinstance(constant, DenseAttr) and constant.is_splat:
        return bool(constant.values[0])
    return None


def _require_sizes(op: Op, found: int) -> None:
    type = op.result.type
    if found != (wanted := type.rank or 1):
        raise op.error(f"needs {count(wanted, 'size')} for {type}, but has {found}")


class CreateMask(Op, name="vector.create_mask", traits=PURE):
    """True in the lanes whose every coordinate is less than its size, which may be negative."""

    sizes: Sequence[Value] = operands(INDEX)
    out: Value[VectorType] = result(ANY_MASK)
    syntax = "$sizes attr-dict `:` type($out)"

    def verify(self) -> None:
        _require_sizes(self, len(self.sizes))


class ConstantMask(Op, name="vector.constant_mask", traits=PURE):
    """`create_mask` with constant sizes. A scalable dimension is set wholly or not at all."""

    sizes: tuple[int, ...] = prop(INT64_ARRAY, key="mask_dim_sizes")
    out: Value[VectorType] = result(ANY_MASK)
    syntax = "$sizes attr-dict `:` type($out)"

    def verify(self) -> None:
        _require_sizes(self, len(self.sizes))
        for size, axis in zip(self.sizes, axes(self.out.type) or [UNIT_AXIS], strict=True):
            if not 0 <= size <= axis.size or (axis.scalable and 0 < size < axis.size):
                raise self.error(f"cannot set {size} lanes of a dimension of {axis}")
        if any(self.sizes) and not all(self.sizes):
            raise self.error(f"sets no lane, so all its sizes must be 0, not {list(self.sizes)}")


class Maskable(Op):
    """An op that may stand inside `vector.mask`, where it works on the true lanes only."""

    takes_pass_thru: ClassVar[bool] = False

    def mask_type(self) -> VectorType:
        raise NotImplementedError

    @property
    def is_masked(self) -> bool:
        return isinstance(self.parent, Mask)

    def own_effects(self) -> Sequence[tuple[int, Value]] | None:
        return super().effects()

    # A masked op differs from its unmasked twin, so no pass may merge, move or drop it on its own.
    def effects(self) -> Sequence[tuple[int, Value]] | None:
        return None if self.is_masked else self.own_effects()

    def is_speculatable(self) -> bool:
        return not self.is_masked and super().is_speculatable()


class Yield(Op, name="vector.yield", traits=PURE | TERMINATOR):
    """Gives the results of a `vector.mask`."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"


class _MaskedOp(Piece):
    """`{ op }` on one line. The op's results have no names, and are yielded."""

    grammar = "REGION"

    def read(self, draft: Draft, *items: Region) -> None:
        draft.regions["body"] = items
        block = items[0].last or items[0].append(Block())
        if block.last and not isinstance(block.last, Yield):
            block.append(Yield(block.last.results)).loc = block.last.loc

    def write(self, op: Mask, printer: Printer) -> str:
        shown = op.body.first and op.body.first.first
        format = format_of(type(shown)) if isinstance(shown, Maskable | Yield) else None
        if not (shown and format):
            return printer.region(op.body)
        return f"{{ {shown.name}{format.head.write(shown, printer)} }}"


class _MaskResults(Piece):
    """`-> types`, if it has results. The first is also that of `pass_thru`."""

    grammar = '["->" result_types]'
    spaced = False

    def read(self, draft: Draft, *items: Any) -> None:
        draft.types["outs"] = types = items[0] or ()
        if draft.uses.get("pass_thru") and types:
            draft.types["pass_thru"] = types[:1]

    def write(self, op: Mask, printer: Printer) -> str:
        return f" -> {spell_results(op.result_types, printer.show)}" if op.results else ""


class Mask(Bufferizable, name="vector.mask"):
    """Runs one op on the lanes where `mask` is true. The others of a result are `pass_thru`."""

    mask: Value[VectorType] = operand(MASK)
    pass_thru: Value | None = optional_operand(default=None)
    body: Region = region(terminator="vector.yield")
    outs: Sequence[Value] = results()
    syntax = ("$mask (`,` $pass_thru^)?", _MaskedOp(), "attr-dict `:` type($mask)", _MaskResults())

    @property
    def masked(self) -> Maskable | None:
        """The op inside. There may be none, and then the body only yields."""
        first = self.body.entry.first
        return first if isinstance(first, Maskable) else None

    def effects(self) -> Sequence[tuple[int, Value]] | None:
        return self.masked.own_effects() if self.masked else ()

    def verify_regions(self) -> None:
        block, masked = self.body.entry, self.masked
        if block.arguments:
            raise self.error(f"region takes no arguments, but has {len(block.arguments)}")
        if len(block.body) > 1:
            raise self.error(f"can mask one op, but holds {len(block.body)}")
        if block.body and not masked:
            raise self.error(f"cannot mask '{block.body[0].name}'")
        yielded = block.terminator.operands
        require_types(self, "results", self.result_types, types_of(yielded))
        if not masked:
            return
        if yielded != masked.results:
            raise self.error(f"must yield the results of the '{masked.name}' that it masks")
        if self.mask.type is not (wanted := masked.mask_type()):
            raise self.error(f"needs a {wanted} for '{masked.name}', but has a {self.mask.type}")
        if self.pass_thru and not masked.takes_pass_thru:
            raise self.error(f"cannot give '{masked.name}' a pass-through value")

    def verify(self) -> None:
        if self.pass_thru:
            if len(self.results) != 1:
                raise self.error(f"needs 1 result to pass through, but has {len(self.results)}")
            require_type("pass-through value", self.pass_thru.type, self.result.type)
