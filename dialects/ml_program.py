"""The globals of the ml_program dialect, in which exported models keep their state."""

from __future__ import annotations

from collections.abc import Mapping

from minimlir.dialects.func import Visibility
from minimlir.ir import Attribute, Op, SymbolTable, Type, Value, operand, prop, result
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.kinds import PRESENCE, SYMBOL_NAME, SYMBOL_USE, TYPE
from minimlir.ir.traits import PURE, SYMBOL


class Global(Op, name="ml_program.global", traits=SYMBOL):
    """A value that lasts as the program does."""

    sym_name: str = prop(SYMBOL_NAME)
    type: Type = prop(TYPE)
    value: Attribute | None = prop(default=None)
    is_mutable: bool = prop(PRESENCE, default=False)
    sym_visibility: str | None = prop(Visibility("a string"), default=None)
    syntax = (
        "$sym_visibility (`mutable` $is_mutable^)? $sym_name (`(` $value^ `)`)? `:` $type attr-dict"
    )

    def verify(self) -> None:
        if self.value is None and not self.is_mutable:
            raise self.error("is not mutable, so it needs a value")


class Use(Op):
    symbol: str = prop(SYMBOL_USE, key="global")

    def verify_symbols(self, symbols: SymbolTable) -> None:
        target, name = symbols.get(self.symbol), spell_symbol(self.symbol)
        if not isinstance(target, Global):
            raise self.error(f"refers to {name}, which is not an ml_program.global of this module")
        if target.type is not (type := [*self.operands, *self.results][0].type):
            raise self.error(f"needs the type {target.type}, which {name} has, not {type}")
        if isinstance(self, LoadConst if target.is_mutable else Store):
            raise self.error(
                f"cannot use {name}, which is {'' if target.is_mutable else 'im'}mutable"
            )


class Load(Use, name="ml_program.global_load"):
    """The value that a global has now."""

    out: Value = result()
    syntax = "$symbol `:` type($out) attr-dict"

    def result_hints(self) -> Mapping[int, str]:
        return {0: self.symbol}


class LoadConst(Load, name="ml_program.global_load_const", traits=PURE):
    """The value of a global that is not mutable."""


class Store(Use, name="ml_program.global_store"):
    """Gives a mutable global a new value."""

    value: Value = operand()
    syntax = "$symbol `=` $value `:` type($value) attr-dict"
