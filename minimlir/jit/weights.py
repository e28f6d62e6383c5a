"""Large constants, which machine code reaches by address, so that LLVM never sees them."""

from __future__ import annotations

import numpy as np

from minimlir.ir import Invalid, Op
from minimlir.ir.dense import DenseAttr, ResourceAttr, buffer_of
from minimlir.lowering.emit.initializers import weights_of

from .descriptor import Array
from .extract import SymbolGraph, is_variable

_ALIGNMENT = 64


class Weights:
    """The module's weights, under names that any linker takes. All variants share one copy."""

    def __init__(self, graph: SymbolGraph) -> None:
        self._module = graph.module
        self.renamed: dict[str, str] = {}
        self._globals: dict[str, tuple[Op, DenseAttr | ResourceAttr]] = {}
        self._placed: dict[str, Array] = {}
        blobs = getattr(graph.module, "resources", {})
        for name, op in graph.symbols.items():
            value = op.props.get("value") or op.props.get("initial_value")
            if isinstance(value, ResourceAttr) and value.key in blobs:
                self._bytes(op, value)  # A blob of the wrong length is reported now.
            if (value := weights_of(op)) and not is_variable(op):
                linked = graph.symbols.unused_name(f"minimlir.weights.{len(self.renamed)}")
                self.renamed[name], self._globals[linked] = linked, (op, value)

    def address(self, name: str) -> int | None:
        if name not in self._globals:
            return None
        if name not in self._placed:
            op, value = self._globals[name]
            data = np.frombuffer(self._bytes(op, value), np.uint8)
            alignment = max(_ALIGNMENT, op.props.get("alignment") or 0)
            room = np.empty(data.size + alignment, np.uint8)
            self._placed[name] = room[-room.ctypes.data % alignment :][: data.size]
            self._placed[name][:] = data
        return self._placed[name].ctypes.data

    def _bytes(self, op: Op, value: DenseAttr | ResourceAttr) -> bytes:
        try:
            return buffer_of(value, self._module)
        except Invalid as fault:
            raise op.error(str(fault)) from None
