"""Functions and globals, and taking their addresses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.ir import I8, I32, Attribute, Invalid, Op, Region, SymbolTable, Type, Value
from minimlir.ir.attributes import ArrayAttr, DictAttr, StringAttr, SymbolRefAttr, spell_symbol
from minimlir.ir.fields import operands, prop, region, result
from minimlir.ir.kinds import (
    DICTIONARIES,
    PRESENCE,
    STRING,
    SYMBOL_NAME,
    SYMBOL_USE,
    TYPE,
    Int,
    Kind,
)
from minimlir.ir.strings import to_bytes
from minimlir.ir.traits import (
    AFFINE_SCOPE,
    ALLOCATION_SCOPE,
    CONSTANT,
    ISOLATED,
    PURE,
    SYMBOL,
    TERMINATOR,
)
from minimlir.ir.verifier import require_types, types_of
from minimlir.syntax.directives import FunctionSignature
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import AttrDict, Piece
from minimlir.syntax.printer import Printer

from .constants import require_holds
from .parameters import verify_parameters
from .properties import ALIGNMENT, CONVENTION, LINKAGE, UNNAMED_ADDR, VISIBILITY, Keyword
from .types import ADDRESS_SPACES, POINTER, VALUE, VOID, ArrayType, FuncType, PointerType


class Symbol(Op, traits=ISOLATED | SYMBOL):
    """What functions and globals have in common."""

    sym_name: str = prop(SYMBOL_NAME)
    linkage: str = prop(LINKAGE, default="external", kw_only=True)
    visibility: str = prop(VISIBILITY, key="visibility_", default="default", kw_only=True)
    unnamed_addr: str = prop(UNNAMED_ADDR, default="none", kw_only=True)
    sym_visibility: str | None = prop(STRING, default=None, kw_only=True)
    dso_local: bool = prop(PRESENCE, default=False, kw_only=True)
    section: str | None = prop(STRING, default=None, kw_only=True)
    alignment: int | None = prop(ALIGNMENT, default=None, kw_only=True)

    def verify(self) -> None:
        if self.linkage in ("private", "internal") and self.visibility != "default":
            raise self.error(f"has {self.linkage} linkage, so it cannot be {self.visibility}")


class ModuleFlags(Op, name="llvm.module_flags"):
    """Settings of the whole module, each a `#llvm.mlir.module_flag<behaviour, "key", value>`."""

    flags: ArrayAttr = prop(Kind("a list of module flags", ArrayAttr))
    syntax = "$flags attr-dict"
    parents = ("builtin.module",)


class _Signature(FunctionSignature):
    """`(%x: T {attrs}, ...) -> (U {attrs})`"""

    def make_type(
        self, inputs: tuple[Type, ...], results: tuple[Type, ...], variadic: bool
    ) -> Type:
        if len(results) > 1:
            raise Invalid(f"an LLVM function has at most one result, not {len(results)}")
        return FuncType(results[0] if results else VOID, inputs, variadic)

    def split_type(self, type: FuncType) -> tuple[Sequence[Type], Sequence[Type], bool]:
        return type.inputs, type.results, type.variadic


class Func(Symbol, name="llvm.func", traits=ALLOCATION_SCOPE | AFFINE_SCOPE):
    """A function. With an empty body, it declares one that is defined elsewhere."""

    function_type: FuncType = prop(Kind("an !llvm.func type", FuncType))
    convention: str = prop(CONVENTION, key="CConv", default="ccc")
    arg_attrs: tuple[DictAttr, ...] | None = prop(DICTIONARIES, default=None)
    res_attrs: tuple[DictAttr, ...] | None = prop(DICTIONARIES, default=None)
    passthrough: Attribute | None = prop(default=None)
    """LLVM's own function attributes: `["cold", ["key", "value"]]`."""
    memory_effects: Attribute | None = prop(default=None)
    target_cpu: str | None = prop(STRING, default=None)
    no_inline: bool = prop(PRESENCE, default=False)
    always_inline: bool = prop(PRESENCE, default=False)
    no_unwind: bool = prop(PRESENCE, default=False)
    will_return: bool = prop(PRESENCE, default=False)
    body: Region = region(blocks="many")
    syntax = (
        Keyword("linkage", LINKAGE),
        Keyword("visibility", VISIBILITY),
        Keyword("unnamed_addr", UNNAMED_ADDR),
        Keyword("convention", CONVENTION),
        "$sym_name",
        _Signature(),
        "attr-dict-with-keyword (bare($body)^)?",
    )

    def verify(self) -> None:
        super().verify()
        signature = self.function_type
        if self.body.is_empty:
            if self.linkage not in ("external", "extern_weak"):
                raise self.error(f"has no body, so it cannot have {self.linkage} linkage")
        elif self.linkage in ("common", "appending", "extern_weak"):
            raise self.error(f"has a body, so it cannot have {self.linkage} linkage")
        else:
            require_types(self, "arguments", self.body.entry.argument_types, signature.inputs)
        if self.no_inline and self.always_inline:
            raise self.error("cannot be both no_inline and always_inline")
        verify_parameters(self.arg_attrs, signature.inputs)
        verify_parameters(self.res_attrs, signature.results)


class _GlobalAttributes(AttrDict):
    """The address space is written even when it is 0."""

    def entries(self, op: Op) -> dict[str, Attribute]:
        return super().entries(op) | {"addr_space": _SPACE.encode(op.props["addr_space"])}


class _GlobalType(Piece):
    """`: type`, which a string leaves out."""

    grammar, props, spaced = '(":" TYPE)?', ("global_type",), False

    def read(self, draft: Draft, *items: Any) -> None:
        if items:
            draft.props["global_type"] = items[0]
        elif isinstance(value := draft.props["value"], StringAttr):
            draft.props["global_type"] = ArrayType(len(to_bytes(value.value)), I8)

    def write(self, op: Global, printer: Printer) -> str:
        return "" if isinstance(op.value, StringAttr) else f" : {printer.show(op.global_type)}"


_SPACE = Int(I32, "an address space", ADDRESS_SPACES.__contains__)


class Global(Symbol, name="llvm.mlir.global"):
    """Memory that lives as long as the program. It starts as `value`, or as `body` returns."""

    global_type: Type = prop(TYPE)
    value: Attribute | None = prop(default=None)
    is_constant: bool = prop(PRESENCE, key="constant", default=False)
    thread_local: bool = prop(PRESENCE, key="thread_local_", default=False)
    externally_initialized: bool = prop(PRESENCE, default=False)
    addr_space: int = prop(_SPACE, default=0)
    body: Region = region(blocks="optional")
    syntax = (
        Keyword("linkage", LINKAGE, always=True),
        Keyword("visibility", VISIBILITY),
        "(`thread_local` $thread_local^)?",
        Keyword("unnamed_addr", UNNAMED_ADDR),
        "(`constant` $is_constant^)? $sym_name `(` ($value^)? `)`",
        _GlobalAttributes(),
        _GlobalType(),
        "($body^)?",
    )

    @property
    def is_declaration(self) -> bool:
        is_external = self.linkage in ("external", "extern_weak")
        return is_external and self.value is None and self.body.is_empty

    def verify(self) -> None:
        super().verify()
        if not VALUE.accepts(self.global_type):
            raise self.error(f"needs a type that LLVM can store, not {self.global_type}")
        if self.value is not None:
            require_holds(self.global_type, self.value)
        if not self.body.is_empty and (self.value is not None or self.body.entry.arguments):
            raise self.error("has an initializer region, so it takes no value and no arguments")


class Return(Op, name="llvm.return", traits=PURE | TERMINATOR):
    """Leaves the function, or gives a global its first value."""

    values: Sequence[Value] = operands(VALUE, default=())
    syntax = "attr-dict ($values^ `:` type($values))?"

    def verify(self) -> None:
        """As in MLIR it may stand in a `func.func`. Lowering that checks it again."""
        owner = next((op for op in self.ancestors() if op.traits & ISOLATED), None)
        if isinstance(owner, Func):
            require_types(self, "operand", types_of(self.values), owner.function_type.results)
        elif isinstance(owner, Global):
            require_types(self, "operand", types_of(self.values), [owner.global_type])


class AddressOf(Op, name="llvm.mlir.addressof", traits=PURE | CONSTANT):
    """A pointer to a global or a function."""

    global_name: str = prop(SYMBOL_USE)
    out: Value[PointerType] = result(POINTER)
    syntax = "$global_name attr-dict `:` type($out)"

    def infer(self) -> Type:
        return PointerType()

    def constant(self) -> Attribute:
        return SymbolRefAttr((self.global_name,))

    def verify_symbols(self, symbols: SymbolTable) -> None:
        if not isinstance(target := symbols.get(self.global_name), Symbol):
            name = spell_symbol(self.global_name)
            raise self.error(f"refers to {name}, which is not an llvm.func or llvm.mlir.global")
        wanted = PointerType(target.addr_space if isinstance(target, Global) else 0)
        require_types(self, "result", self.result_types, [wanted])
