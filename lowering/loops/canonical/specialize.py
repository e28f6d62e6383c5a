"""`--specialize`: gives a function what one caller has seen of its arrays.

    --specialize='function=f facts="0: strides(?, 1) noalias; 2: order(1, 0) distinct"'

The function keeps its name and its ABI. Callers in the module get a copy of it as it was.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from minimlir.dialects import func, memref
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import (
    DYNAMIC,
    I64,
    UNIT,
    Attribute,
    Builder,
    Extent,
    FunctionType,
    MemRefType,
    Op,
    SymbolTable,
    Value,
)
from minimlir.ir.attributes import DenseArrayAttr, DictAttr, spell_symbol
from minimlir.ir.diagnostics import count, listed
from minimlir.lowering.analysis.facts import ELSEWHERE, Facts, Summary
from minimlir.lowering.analysis.origins import NO_ALIAS, NO_SELF_OVERLAP, STRIDE_ORDER

_NUMBER = r"-?\d{1,18}"
_STRIDE = rf"(?:\?|{_NUMBER})"
_FACTS = re.compile(
    rf"(\d{{1,9}}):(?:strides\(({_STRIDE}(?:,{_STRIDE})*)\))?"
    rf"(?:order\(({_NUMBER}(?:,{_NUMBER})*)\))?(noalias)?(distinct)?"
)


def attributes_of(facts: Facts) -> dict[str, Attribute]:
    found: dict[str, Attribute] = {}
    if facts.no_alias:
        found[NO_ALIAS] = UNIT
    if facts.no_self_overlap:
        found[NO_SELF_OVERLAP] = UNIT
    if facts.order:
        found[STRIDE_ORDER] = DenseArrayAttr(I64, facts.order)
    return found


def reaches_only_arguments(summary: Summary, symbols: Iterable[Op]) -> bool:
    """Whether a function that uses `symbols` reaches the caller's arrays by its arguments alone."""
    return not summary.written & ELSEWHERE and not any(
        isinstance(op, UnrealizedCast)
        or op.name.startswith("llvm.")
        or (isinstance(op, memref.Global) and not op.is_constant)
        for symbol in symbols
        for op in symbol.walk()
    )


def specialize(root: Op, *, function: str = "", facts: str = "") -> None:
    target = SymbolTable.around(root).get(function)
    if not isinstance(target, func.Func) or target.body.is_empty:
        raise root.error(f"defines no function {spell_symbol(function)} to specialize")
    assume(target, dict(_parse(target, part) for part in facts.split(";") if part.strip()))


def assume_facts(root: Op, *, entry: str, facts: Mapping[int, Facts]) -> None:
    function = SymbolTable(root)[entry]
    assert isinstance(function, func.Func)  # No other function has memrefs.
    assume(function, facts)


def assume(function: func.Func, facts: Mapping[int, Facts]) -> None:
    """`facts` are by the position of the argument."""
    _divert_callers(function)
    entry = function.body.entry
    attributes = [*(function.arg_attrs or [DictAttr(())] * len(entry.arguments))]
    for position, known in facts.items():
        _narrow(function, entry.arguments[position], known.strides)
        stated = dict(attributes[position].entries)
        attributes[position] = DictAttr.of(stated | attributes_of(known))
    function.arg_attrs = tuple(attributes) if any(each.entries for each in attributes) else None
    results = function.function_type.results
    function.function_type = FunctionType(tuple(entry.argument_types), results)


def _divert_callers(function: func.Func) -> None:
    symbols, name = SymbolTable.around(function), function.sym_name

    def uses() -> list[tuple[Op, str]]:
        return [
            (op, key)
            for op in symbols.owner.walk()
            for kind, key in ((func.Call, "callee"), (func.Constant, "value"))
            if isinstance(op, kind) and op.props[key] == name
            if op.enclosing(type(symbols.owner)) is symbols.owner
        ]

    if uses():
        general = function.clone()
        general.sym_name, general.sym_visibility = symbols.unused_name(f"{name}_general"), "private"
        symbols.add(general)
        for op, key in uses():
            op.props[key] = general.sym_name


def _narrow(function: func.Func, argument: Value[MemRefType], strides: tuple[Extent, ...]) -> None:
    old = argument.type
    if old.layout is None or not strides:
        return
    layout = old.known._replace(strides=strides).refined(old.known)
    if layout != old.known:
        argument.type = old.with_layout(layout)
        assert argument.block.first is not None
        cast = Builder().move_before(argument.block.first).add(memref.Cast(argument, returns=old))
        cast.loc, cast.out.name = function.loc, argument.name
        argument.replace_uses(cast.out, lambda user: user is not cast)


def _parse(function: func.Func, text: str) -> tuple[int, Facts]:
    def refusal(reason: str) -> Exception:
        return function.error(f"cannot be specialized on '{text.strip()}': {reason}")

    if not (match := _FACTS.fullmatch("".join(text.split()))):
        raise refusal(
            "expected a position and facts, as in '0: strides(?, 1) order(0, 1) noalias distinct'"
        )
    position, inputs = int(match[1]), function.function_type.inputs
    if position >= len(inputs):
        raise refusal(f"it takes {count(len(inputs), 'argument')}")
    if not isinstance(type := inputs[position], MemRefType) or type.strided is None:
        raise refusal(f"{type} is not a ranked and strided memref")
    words = match[2].split(",") if match[2] else []
    strides = tuple(DYNAMIC if word == "?" else int(word) for word in words)
    order = tuple(map(int, match[3].split(","))) if match[3] else ()
    if strides and len(strides) != type.rank:
        raise refusal(f"{type} has {count(type.rank, 'stride')}")
    for given, stated in zip(strides, type.known.strides, strict=False):
        if isinstance(given, int) and isinstance(stated, int) and given != stated:
            raise refusal(f"{type} has the stride {stated}, not {given}")
    if order and sorted(order) != [*range(type.rank)]:
        raise refusal(f"the order must have each of {listed(range(type.rank))} once")
    return position, Facts(strides, order, bool(match[4]), bool(match[5]))
