"""What a program needs in order to call C, and to be called by it."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import func
from minimlir.ir import I1, UNIT, IntegerType, Op, SymbolTable, Type
from minimlir.ir.attributes import DictAttr

_SIGN_EXTEND, _ZERO_EXTEND = "llvm.signext", "llvm.zeroext"


def make_way_for_libm(module: Op) -> None:
    """`math.erf` becomes a call of C's `erf`, so a program's own `@erf` gets another name."""
    ops, symbols, renamed = module.walk(), SymbolTable(module), {}
    stems = {op.name.removeprefix("math.") for op in ops if op.name.startswith("math.")}
    for name in (stem + suffix for stem in stems for suffix in ("", "f", "l", "f128")):
        if isinstance(function := symbols.get(name), func.Func) and not function.body.is_empty:
            function.sym_name = renamed[name] = symbols.unused_name(f"{name}.own")
    for op in ops:
        if isinstance(op, func.Call):
            op.callee = renamed.get(op.callee, op.callee)
        elif isinstance(op, func.Constant):
            op.value = renamed.get(op.value, op.value)


def extend_small_integers(module: Op) -> None:
    """C expects the upper bits of a small integer's register to be filled, so mark each that it
    may receive. Those that it sends need no mark: LLVM assumes nothing.
    """
    for op in module.walk():
        if isinstance(op, func.CallIndirect):
            op.arg_attrs = _extended(op.callee.type.inputs, op.arg_attrs)
        elif isinstance(op, func.Func) and op.body.is_empty:
            op.arg_attrs = _extended(op.function_type.inputs, op.arg_attrs)
        elif isinstance(op, func.Func):
            op.res_attrs = _extended(op.function_type.results, op.res_attrs)


def _extended(
    types: Sequence[Type], stated: tuple[DictAttr, ...] | None
) -> tuple[DictAttr, ...] | None:
    """An extension that the program states is kept."""
    dictionaries = [dict(each.entries) for each in stated] if stated else [{} for _ in types]
    for type, attributes in zip(types, dictionaries, strict=True):
        is_small = isinstance(type, IntegerType) and type.width <= 32
        if is_small and not attributes.keys() & {_SIGN_EXTEND, _ZERO_EXTEND}:
            attributes[_extension(type)] = UNIT
    return tuple(map(DictAttr.of, dictionaries)) if any(dictionaries) else stated


def _extension(type: Type) -> str:
    """Only RISC-V extends 32 bits, and there even an unsigned number is extended by its sign."""
    assert isinstance(type, IntegerType)
    return _ZERO_EXTEND if type is I1 or (type.sign == "u" and type.width < 32) else _SIGN_EXTEND
