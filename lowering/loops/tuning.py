"""What the loop passes know of the machine, and what they tell the user."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.ir.diagnostics import Diagnostic, report
from minimlir.ir.location import Location
from minimlir.ir.traits import LOOP


class Tuning:
    def __init__(self, vector_bits: int, registers: int) -> None:
        self.vector_bits, self.registers = vector_bits, registers
        self._remarks: dict[Location, dict[str, None]] = {}

    def lanes(self, bits: int) -> int:
        """How many elements of this width one vector register holds."""
        return max(2, self.vector_bits // bits)

    @property
    def tile_vectors(self) -> int:
        """The width of a register tile, in vectors."""
        return max(1, self.registers // 8)

    @property
    def tile_rows(self) -> int:
        """Its height. One row of operands and two temporaries need registers too."""
        return max(1, (self.registers - 2) // self.tile_vectors - 1)

    def remark(self, op: Op, text: str) -> None:
        """Record something about the nest that `op` is in."""
        outermost = [op, *(outer for outer in op.ancestors() if outer.traits & LOOP)][-1]
        self._remarks.setdefault(outermost.loc, {})[text] = None

    def report(self) -> None:
        for location, texts in self._remarks.items():
            report(Diagnostic("remark", location, "; ".join(texts)))
