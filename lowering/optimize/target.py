"""What the optimiser knows of the machine."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from minimlir.ir import Op

LINE_BYTES, PAGE_BYTES = 64, 1 << 12


class Target(NamedTuple):
    vector_bits: int = 256
    registers: int = 16
    l1_bytes: int = 32 << 10
    l2_bytes: int = 512 << 10
    l3_bytes: int = 32 << 20
    threads: bool = True

    def lanes(self, bits: int) -> int:
        """How many elements of this width one vector register holds."""
        return max(2, self.vector_bits // bits)


def takes_target(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a pass of `function(root, target, **options)`, with an option for each field too."""

    def run(root: Op, **options: Any) -> Any:
        target = Target(**{key: options.pop(key) for key in Target._fields if key in options})
        if not 64 <= target.vector_bits <= 4096 or target.vector_bits.bit_count() != 1:
            raise root.error(
                f"needs vectors of 64, 128, 256... or 4096 bits, not {target.vector_bits}"
            )
        if not 1 <= target.registers <= 256:
            raise root.error(f"needs from 1 to 256 registers, not {target.registers}")
        if (least := min(target.l1_bytes, target.l2_bytes, target.l3_bytes)) < 1 << 10:
            raise root.error(f"needs caches of at least 1024 bytes, not {least}")
        return function(root, target, **options)

    run.__kwdefaults__ = Target._field_defaults | (function.__kwdefaults__ or {})
    return run
