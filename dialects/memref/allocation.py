"""Where buffers come from: the heap, the stack and globals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from minimlir.dialects.shaped import DynamicallySized
from minimlir.ir import (
    DYNAMIC,
    AffineMap,
    Attribute,
    Block,
    Builder,
    Folded,
    Op,
    Region,
    SymbolTable,
    Value,
    mixed,
)
from minimlir.ir.attributes import UNIT, spell_symbol
from minimlir.ir.constraints import ANY_MEMREF, MEMREF, Constraint
from minimlir.ir.dense import ElementsAttr
from minimlir.ir.diagnostics import count
from minimlir.ir.fields import operand, operands, optional_operand, prop, region, result, results
from minimlir.ir.interfaces import Carrier
from minimlir.ir.kinds import ALIGNMENT, PRESENCE, STRING, SYMBOL_NAME, SYMBOL_USE, Kind
from minimlir.ir.traits import (
    ALLOCATE,
    ALLOCATION_SCOPE,
    FREE,
    PURE,
    SYMBOL,
    TERMINATOR,
    UNREGISTERED,
)
from minimlir.ir.types import INDEX, AnyMemRefType, MemRefType, TensorType
from minimlir.ir.verifier import require_types, types_of

from .casts import fold_casts, has_identity_layout, require_same
from .syntax import TypeAndInitialValue

SMALL_ALLOCA = 1024
"""In elements."""
_ROW = Constraint(
    "a one-dimensional memref with the identity layout",
    lambda type: isinstance(type, MemRefType) and type.rank == 1 and has_identity_layout(type),
)


class Allocation(DynamicallySized):
    """`dynamic_sizes` fill in the type's `?` sizes, and `symbols` those of its layout."""

    dynamic_sizes: Sequence[Value] = operands(INDEX, default=())
    symbols: Sequence[Value] = operands(INDEX, default=())
    alignment: int | None = prop(ALIGNMENT, default=None)
    out: Value[MemRefType] = result(MEMREF, effect=ALLOCATE)
    syntax = "`(` $dynamic_sizes `)` (`` `[` $symbols^ `]`)? attr-dict `:` type($out)"

    def result_hints(self) -> Mapping[int, str]:
        return {0: self.name.removeprefix("memref.")}

    def verify(self) -> None:
        layout = self.out.type.layout
        mixed.require_filled(self.out.type.shape, self.dynamic_sizes, "size")
        if isinstance(layout, AffineMap):
            symbols = layout.symbols
        else:
            symbols = (layout.offset, *layout.strides).count(DYNAMIC) if layout else 0
        if symbols != len(self.symbols):
            raise self.error(
                f"needs {count(symbols, 'symbol')} for its layout, but has {len(self.symbols)}"
            )


class Alloc(Allocation, name="memref.alloc"):
    """A buffer on the heap, which lives until `memref.dealloc`."""


class Alloca(Allocation, name="memref.alloca"):
    """A buffer on the stack, which lives until its function or `memref.alloca_scope` ends.

    In a loop it ends with its iteration, unless the body yields or stores it.
    """

    def verify(self) -> None:
        if not any(op.traits & (ALLOCATION_SCOPE | UNREGISTERED) for op in self.ancestors()):
            raise self.error("must be inside a function or another allocation scope")
        super().verify()


class Realloc(Op, name="memref.realloc"):
    """A buffer of another length that starts with the old one's elements. The old one is freed."""

    source: Value[MemRefType] = operand(_ROW, effect=FREE)
    size: Value | None = optional_operand(INDEX, default=None)
    alignment: int | None = prop(ALIGNMENT, default=None)
    out: Value[MemRefType] = result(_ROW, effect=ALLOCATE)
    syntax = "$source (`(` $size^ `)`)? attr-dict `:` type($source) `to` type($out)"

    def verify(self) -> None:
        require_same(self, "element", "space")
        mixed.require_filled(self.out.type.shape, self.operands[1:], "size")


class Dealloc(Op, name="memref.dealloc"):
    """Frees what `memref.alloc` or `memref.realloc` gave."""

    memref: Value = operand(ANY_MEMREF, effect=FREE)
    syntax = "$memref attr-dict `:` type($memref)"

    def fold(self) -> Folded:
        return fold_casts(self)


class AllocaScope(Carrier, name="memref.alloca_scope", traits=ALLOCATION_SCOPE):
    """Runs its body, then gives back the stack memory that the body took."""

    outputs: Sequence[Value] = results()
    body: Region = region(terminator="memref.alloca_scope.return")
    syntax = ("` ` (` ` `->` `(` type($outputs)^ `)`)? $body attr-dict",)

    def verify_regions(self) -> None:
        require_types(self, "region's arguments", self.body.entry.argument_types, ())
        returned = types_of(self.body.entry.terminator.operands)
        require_types(self, "returned values", returned, self.result_types)


class AllocaScopeReturn(Op, name="memref.alloca_scope.return", traits=PURE | TERMINATOR):
    """Ends a `memref.alloca_scope` with its results."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"
    parents = ("memref.alloca_scope",)


def enclose_in_scope(block: Block) -> None:
    """Move all but the block's terminator into a `memref.alloca_scope`."""
    end, ops = block.terminator, block.body
    b = Builder().move_before(end)
    b.loc = block.parent.loc if block.parent else end.loc
    scope = b.add(AllocaScope(returns=types_of(end.operands)))
    b.move_to(scope.body.append(Block()))
    for op in ops:
        b.add(op)
    b.add(AllocaScopeReturn(end.operands))
    end.set_operands(scope.results)


def keep_stack_scoped(body: Block) -> None:
    """Prepare a loop's body to be inlined: it must still give back any large part of the stack."""
    allocas = [op.out.type for top in body for op in top.find(Alloca)]
    types = types_of(body.terminator.operands)
    is_large = any(not type.is_static or type.size > SMALL_ALLOCA for type in allocas)
    stored = (op.operands[0].type for top in body for op in top.walk() if op.name == "memref.store")
    if is_large and not any(isinstance(type, AnyMemRefType) for type in (*types, *stored)):
        enclose_in_scope(body)


class Global(Op, name="memref.global", traits=SYMBOL):
    """A buffer that lasts as the program does. A public one with no value is defined elsewhere."""

    sym_name: str = prop(SYMBOL_NAME)
    type: MemRefType = prop(Kind("a ranked memref type", MemRefType))
    initial_value: Attribute | None = prop(default=None)
    """Its elements, or `UNIT` for `uninitialized`."""
    is_constant: bool = prop(PRESENCE, key="constant", default=False)
    sym_visibility: str | None = prop(STRING, default=None)
    alignment: int | None = prop(ALIGNMENT, default=None)
    syntax = (
        "($sym_visibility^)? (`constant` $is_constant^)? $sym_name `:`",
        TypeAndInitialValue(),
        "attr-dict",
    )

    def verify(self) -> None:
        type, value = self.type, self.initial_value
        if not type.is_static:
            raise self.error(f"needs a static shape, but has {type}")
        if value is None or value is UNIT:
            return
        if not isinstance(value, ElementsAttr):
            raise self.error(f"initial value must be a list of elements, not {value}")
        if value.type is not TensorType(type.shape, type.element):
            raise self.error(f"initial value of type {value.type} does not fit {type}")


class GetGlobal(Op, name="memref.get_global", traits=PURE):
    """The buffer of a `memref.global`."""

    symbol: str = prop(SYMBOL_USE, key="name")
    out: Value[MemRefType] = result(MEMREF)
    syntax = "$symbol `:` type($out) attr-dict"

    def verify_symbols(self, symbols: SymbolTable) -> None:
        target, name = symbols.get(self.symbol), spell_symbol(self.symbol)
        if not isinstance(target, Global):
            raise self.error(f"refers to {name}, which is not a memref.global of this module")
        if target.type is not self.out.type:
            raise self.error(
                f"result type must be {target.type}, as {name} is, not {self.out.type}"
            )
