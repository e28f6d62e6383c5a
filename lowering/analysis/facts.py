"""What a function does with buffers, and what its caller knows of them. It needs no dialect."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from minimlir.ir import Extent

# ELSEWHERE is what comes out of memory or from an integer: it may be anything that has escaped.
# CONSTANT and VARIABLE are the two kinds of global.
ELSEWHERE, CONSTANT, VARIABLE, HEAP, STACK = (1 << bit for bit in range(5))
_FIRST_ARGUMENT = 1 << 5


def argument_bit(position: int) -> int:
    return _FIRST_ARGUMENT << position


@dataclass
class Summary:
    results: list[int] = field(default_factory=list)
    written: int = 0
    escaped: int = 0
    """What is stored in memory, turned into an integer or given to unknown code."""
    exceeded: int = 0
    """What it may reach outside of, by giving the underlying buffer a layout of its own."""
    uses_kept_buffers: bool = False
    """Whether it uses a global that holds memrefs, which then are not the caller's to free."""

    def resolved(self, origins: int) -> int:
        return origins | self.escaped if origins & ELSEWHERE else origins


class Facts(NamedTuple):
    """What is known of one ranked memref argument. See origins.py."""

    strides: tuple[Extent, ...] = ()
    order: tuple[int, ...] = ()
    no_alias: bool = False
    no_self_overlap: bool = False
