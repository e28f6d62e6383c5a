"""What the compiler tells the rest of the JIT: plain data, which loads without the compiler."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from minimlir.ir.dense import Blob
from minimlir.lowering.analysis.facts import Summary

from .boundary.signature import Signature


class Options(NamedTuple):
    """Pickles hold these by position, so a new one goes last and has a default."""

    opt_level: int = 3
    threads: int | None = None
    checked: bool = False
    fastmath: bool = False

    @property
    def optimizes(self) -> bool:
        return self.opt_level >= 2


class Outline(NamedTuple):
    """What is known of a whole module after the tensor passes."""

    is_public: Mapping[str, bool]
    """For each function that has a body."""
    signatures: Mapping[str, Signature]
    """Of the public functions that Python can call."""
    specializes: bool
    frees_for_itself: bool
    """Whether it names C's allocator, so that its buffers may be freed out of our sight."""
    defines_allocator: bool
    variables: Mapping[str, str]
    """For each variable that it defines, a name that any linker takes."""
    weights: Mapping[str, Blob]
    mismatches: Mapping[str, str]
    """For some functions with no body, why C cannot define them."""


class Behavior(NamedTuple):
    """What a function does with memory."""

    summary: Summary
    reaches_only_arguments: bool
    uses_roots: bool
    """Whether it can reach a global that holds memrefs."""
    may_write_kept_buffers: bool
    shares_memory: bool
    """Whether its buffers can reach a check, a global or a Python callable."""


@dataclass(frozen=True)
class Inspection:
    """What the compiler made of a function, for some arguments."""

    mlir: str = field(repr=False)
    """After minimlir's optimisations, and before the lowering."""
    llvm: str = field(repr=False)
    """After LLVM's optimisations."""
    assembly: str = field(repr=False)
    remarks: tuple[str, ...]
    """Why each tensor was copied; what was done to each loop nest, or what prevented it."""
    schedule: str = field(repr=False)
    """The decisions as a transform script, which `compile` takes as its `schedule`."""
