"""What the loop passes know of the machine, and what they tell the user."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from minimlir.ir import Op
from minimlir.ir.diagnostics import Diagnostic, merging_remarks, report
from minimlir.ir.traits import LOOP
from minimlir.lowering.analysis.tiles import Tile


def require_vector_bits(root: Op, bits: int) -> None:
    if not 64 <= bits <= 4096 or bits.bit_count() != 1:
        raise root.error(f"needs vectors of 64, 128, 256... or 4096 bits, not {bits}")


def loop_pass(transform: Callable[[Op, Tuning], None]) -> Callable[..., None]:
    """The pass whose options make the `Tuning` that `transform` takes."""

    def run(
        root: Op, *, vector_bits: int = 256, registers: int = 16, remarks: bool = False
    ) -> None:
        require_vector_bits(root, vector_bits)
        if not 1 <= registers <= 256:
            raise root.error(f"needs from 1 to 256 registers, not {registers}")
        with merging_remarks():
            transform(root, Tuning(vector_bits, registers, remarks))

    return run


class Tuning(NamedTuple):
    vector_bits: int
    registers: int
    remarks: bool

    def lanes(self, bits: int) -> int:
        """How many elements of this width one vector register holds."""
        return max(2, self.vector_bits // bits)

    def tile(self, bits: int) -> Tile:
        return Tile.of(self.vector_bits, self.registers, bits)

    def remark(self, op: Op, text: str) -> None:
        """Say something about the nest that `op` is in."""
        if self.remarks:
            outermost = [op, *(outer for outer in op.ancestors() if outer.traits & LOOP)][-1]
            report(Diagnostic("remark", outermost.loc, text))
