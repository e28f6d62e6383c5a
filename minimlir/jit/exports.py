"""Which symbols of a module are for outside callers, and how those call them."""

from __future__ import annotations

from minimlir.ir import Op

C_INTERFACE = "_mlir_ciface_"
WANTS_C_INTERFACE = "llvm.emit_c_interface"
STUB = "minimlir.external."
"""Starts the name of the function through which a program calls a Python callable."""
OTHER_CONVENTIONS = frozenset({"llvm.bareptr", "func.varargs"})


def is_public(symbol: Op) -> bool:
    return symbol.props.get("sym_visibility") in (None, "public")
