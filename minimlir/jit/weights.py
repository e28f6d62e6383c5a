"""Large constants, which machine code reaches by address, so that LLVM never sees them."""

from __future__ import annotations

import gc

from minimlir.ir import Invalid
from minimlir.ir.dense import Blob, ResourceAttr, buffer_of
from minimlir.lowering.emit.initializers import weights_of

from .extract import SymbolGraph, is_variable

_ALIGNMENT, _WORTH_COLLECTING = 64, 1 << 25
_MOST_FOLDED = 1 << 16
"""Passes may read from a constant of so many bytes, so it keeps its elements."""


def place_weights(graph: SymbolGraph) -> tuple[dict[str, str], dict[str, Blob]]:
    """Gives each constant a name that any linker takes, and each such name its aligned bytes.

    A large constant then refers to those bytes, so that the ones it had can be freed.
    """
    renamed, weights = dict[str, str](), dict[str, Blob]()
    blobs = vars(graph.module)["resources"] = dict(getattr(graph.module, "resources", {}))
    if sum(len(blob.data) for blob in blobs.values()) > _WORTH_COLLECTING:
        gc.collect()  # Erased constants still hold their bytes.
    for name, op in graph.symbols.items():
        field = "value" if "value" in op.props else "initial_value"
        value, is_placed = op.props.get(field), weights_of(op) and not is_variable(op)
        if not (is_placed or (isinstance(value, ResourceAttr) and value.key in blobs)):
            continue
        try:  # A blob of the wrong length is reported now, whether or not it is placed.
            data = buffer_of(op.props[field], graph.module)
        except Invalid as fault:
            raise op.error(str(fault)) from None
        if is_placed:
            alignment = max(_ALIGNMENT, op.props.get("alignment") or 0)
            renamed[name] = linked = graph.symbols.unused_name(f"minimlir.weights.{len(renamed)}")
            weights[linked] = blob = Blob(alignment, data).aligned()
            if len(data) > _MOST_FOLDED and blobs.setdefault(linked, blob) is blob:
                setattr(op, field, ResourceAttr(op.props[field].type, linked))
    return renamed, weights
