"""What the loop passes know of the machine, and what they tell the user."""

from __future__ import annotations

from minimlir.ir import Op
from minimlir.ir.diagnostics import Diagnostic, report
from minimlir.ir.location import Location
from minimlir.ir.traits import LOOP


def require_vector_bits(root: Op, bits: int) -> None:
    if not 64 <= bits <= 4096 or bits.bit_count() != 1:
        raise root.error(f"needs vectors of 64, 128, 256... or 4096 bits, not {bits}")


class Tuning:
    def __init__(self, root: Op, vector_bits: int, registers: int) -> None:
        require_vector_bits(root, vector_bits)
        if not 1 <= registers <= 256:
            raise root.error(f"needs from 1 to 256 registers, not {registers}")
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
