"""`vector.print`, as calls to the runtime."""

from __future__ import annotations

from minimlir.dialects import vector
from minimlir.ir import BF16, F16, F32, F64, I1, I16, I64, INDEX, IntegerType, Type, Value
from minimlir.ir.types import IntegerLike, bit_width
from minimlir.rewrite import Patterns

from .context import Lowered, Lowering

rules = Patterns()
_FLOAT_PRINTERS: dict[Type, str] = {
    F16: "printF16",
    BF16: "printBF16",
    F32: "printF32",
    F64: "printF64",
}


@rules.on(vector.Print)
def lower_print(op: vector.Print, c: Lowering) -> Lowered:
    if op.text is not None:
        c.call("printString", c.string(op.text, "vector_print_str"))
        return []
    if source := op.source:
        type = source.type
        if type not in _FLOAT_PRINTERS and not (isinstance(type, IntegerLike) and type.width <= 64):
            return None
        _print_scalar(c[source], type, c)
    if op.punctuation != "no_punctuation":
        c.call(f"print{op.punctuation.title()}")
    return []


def _print_scalar(value: Value, type: Type, c: Lowering) -> None:
    """`type` is what the value had before it was lowered."""
    if type in _FLOAT_PRINTERS:
        c.call(_FLOAT_PRINTERS[type], c.bitcast(value, I16) if bit_width(type) == 16 else value)
        return
    is_unsigned = type is INDEX or (isinstance(type, IntegerType) and type.sign == "u")
    wide = c.resize(value, I64, signed=not is_unsigned and value.type is not I1)
    c.call("printU64" if is_unsigned else "printI64", wide)
