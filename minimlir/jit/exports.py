"""Which symbols of a module are for outside callers, and how those call them."""

from __future__ import annotations

from minimlir.ir import Op

C_INTERFACE = "_mlir_ciface_"
OTHER_CONVENTIONS = frozenset({"llvm.bareptr", "func.varargs"})


def is_public(symbol: Op) -> bool:
    return symbol.props.get("sym_visibility") in (None, "public")
