"""The func dialect: functions and calls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.ir import (
    Attribute,
    Builder,
    FunctionType,
    Invalid,
    Op,
    Region,
    SymbolTable,
    Type,
    Value,
)
from minimlir.ir.attributes import DictAttr, SymbolRefAttr, spell_symbol
from minimlir.ir.builder import Body
from minimlir.ir.constraints import instance_of
from minimlir.ir.fields import operand, operands, prop, region, result, results
from minimlir.ir.kinds import DICTIONARIES, PRESENCE, SYMBOL_NAME, SYMBOL_USE, Kind, String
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
from minimlir.rewrite import Replacement, Rewriter
from minimlir.rewrite.canonical import canonical
from minimlir.syntax.directives import FunctionSignature
from minimlir.syntax.draft import Draft, InvalidEnding
from minimlir.syntax.pieces import AttrDict, Piece
from minimlir.syntax.printer import Printer

FUNCTION = instance_of(FunctionType, "a function")


class Visibility(String):
    grammar = "WORD"

    def write(self, value: str, show: Any) -> str:
        return value


class _Attributes(AttrDict):
    def read(self, draft: Draft, *items: Any) -> None:
        for key in "sym_name", "sym_visibility", "function_type":
            if items and key in items[0]:
                raise InvalidEnding(f"'{key}' is set by the function's header, not as an attribute")
        super().read(draft, *items)


class _Body(Piece):
    """`{ ... }`, or nothing for a declaration."""

    grammar = "REGION?"
    spaced = False

    def read(self, draft: Draft, *items: Region) -> None:
        if items and items[0].is_empty:
            raise Invalid("a function's body cannot be empty; a declaration has no braces")
        draft.regions["body"] = items or [Region()]

    def write(self, op: Function, printer: Printer) -> str:
        return "" if op.body.is_empty else f" {printer.region(op.body, shows_arguments=False)}"


class Function(Op):
    """An op with the header of a `func.func`."""

    sym_name: str = prop(SYMBOL_NAME)
    function_type: FunctionType = prop(Kind("a function type", FunctionType))
    sym_visibility: str | None = prop(Visibility("a string"), default=None)
    arg_attrs: tuple[DictAttr, ...] | None = prop(DICTIONARIES, default=None)
    res_attrs: tuple[DictAttr, ...] | None = prop(DICTIONARIES, default=None)
    no_inline: bool = prop(PRESENCE, default=False)
    body: Region = region(blocks="many")
    syntax = (
        "($sym_visibility^)? $sym_name",
        FunctionSignature(),
        _Attributes(keyword=True),
        _Body(),
    )

    @property
    def is_public(self) -> bool:
        return self.sym_visibility in (None, "public")

    def verify(self) -> None:
        signature = self.function_type
        if not self.body.is_empty:
            require_types(self, "arguments", self.body.entry.argument_types, signature.inputs)
        elif self.is_public:
            raise self.error("has no body, so it must be declared private")
        for attrs, types in (self.arg_attrs, signature.inputs), (self.res_attrs, signature.results):
            if attrs is not None and len(attrs) != len(types):
                raise self.error(f"has {len(attrs)} attribute dictionaries for {len(types)} values")
            for name in (name for each in attrs or () for name, _ in each.entries):
                if "." not in name:
                    raise self.error(
                        f"argument or result attribute '{name}' needs a dialect prefix"
                    )


class Func(Function, name="func.func", traits=ISOLATED | SYMBOL | ALLOCATION_SCOPE | AFFINE_SCOPE):
    """A function. With an empty body, it declares one that is defined elsewhere."""

    default_dialect = "func"


class Return(Op, name="func.return", traits=PURE | TERMINATOR):
    """Leaves the function with its results."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"
    parents = ("func.func",)

    def verify(self) -> None:
        assert isinstance(self.parent, Func)
        wanted = self.parent.function_type.results
        require_types(self, "operands", types_of(self.values), wanted)


def build_func(b: Builder, name: str, inputs: Sequence[Type], body: Body) -> Func:
    """The results have the types of what `body(*arguments)` returns."""
    function = b.add(Func(name, FunctionType((), ())))
    returned = b.build_block(function.body, inputs, body, Return).operands
    function.function_type = FunctionType(tuple(inputs), tuple(types_of(returned)))
    return function


def _function(op: Op, name: str, symbols: SymbolTable) -> Func:
    if not isinstance(function := symbols.get(name), Func):
        raise op.error(f"refers to {spell_symbol(name)}, which is not a function of this module")
    return function


class Call(Op, name="func.call"):
    """Calls a function of the same module."""

    callee: str = prop(SYMBOL_USE)
    arguments: Sequence[Value] = operands()
    arg_attrs: tuple[DictAttr, ...] | None = prop(DICTIONARIES, default=None)
    res_attrs: tuple[DictAttr, ...] | None = prop(DICTIONARIES, default=None)
    no_inline: bool = prop(PRESENCE, default=False)
    outputs: Sequence[Value] = results()
    syntax = "$callee `(` $arguments `)` attr-dict `:` functional-type"

    def verify_symbols(self, symbols: SymbolTable) -> None:
        signature = _function(self, self.callee, symbols).function_type
        require_types(self, "arguments", types_of(self.arguments), signature.inputs)
        require_types(self, "results", self.result_types, signature.results)


class Constant(Op, name="func.constant", traits=PURE | CONSTANT):
    """A function as a value."""

    value: str = prop(SYMBOL_USE)
    out: Value[FunctionType] = result(FUNCTION, hint="f")
    syntax = "attr-dict $value `:` type($out)"

    def constant(self) -> Attribute:
        return SymbolRefAttr((self.value,))

    def verify_symbols(self, symbols: SymbolTable) -> None:
        signature = _function(self, self.value, symbols).function_type
        require_types(self, "result", self.result_types, [signature])


class _CalleeType(Piece):
    """`(i32, f32) -> f32`"""

    grammar = "TYPE"

    def read(self, draft: Draft, *items: Type) -> None:
        draft.types["callee"] = items
        if isinstance(signature := items[0], FunctionType):
            draft.types.update(arguments=signature.inputs, outputs=signature.results)

    def write(self, op: CallIndirect, printer: Printer) -> str:
        return printer.show(op.callee.type)


class CallIndirect(Op, name="func.call_indirect"):
    """Calls a function value."""

    callee: Value[FunctionType] = operand(FUNCTION)
    arguments: Sequence[Value] = operands()
    arg_attrs: tuple[DictAttr, ...] | None = prop(DICTIONARIES, default=None)
    res_attrs: tuple[DictAttr, ...] | None = prop(DICTIONARIES, default=None)
    outputs: Sequence[Value] = results()
    syntax = ("$callee `(` $arguments `)` attr-dict `:`", _CalleeType())

    def verify(self) -> None:
        require_types(self, "arguments", types_of(self.arguments), self.callee.type.inputs)
        require_types(self, "results", self.result_types, self.callee.type.results)
        if self.arg_attrs and len(self.arg_attrs) != len(self.arguments):
            raise Invalid("needs one dictionary in 'arg_attrs' for each argument")


@canonical.on(CallIndirect)
def call_known_function(op: CallIndirect, b: Rewriter) -> Replacement:
    """call_indirect (constant @f) = call @f"""
    constant = op.callee.producer(Constant)
    return constant and Call(constant.value, op.arguments, returns=op.result_types)
