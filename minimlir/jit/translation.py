"""From the llvm dialect to the LLVM IR that the engine takes, in this process or ahead of time."""

from __future__ import annotations

from importlib.resources import files

from minimlir.ir import Block, Op, Region
from minimlir.ir.dominance import reverse_postorder
from minimlir.lowering.convert.extrema import expand_extrema
from minimlir.lowering.emit import DebugInfo, emit_llvm_ir

from .engine import LLVMModules
from .host import Machine
from .unsupported import check_for_machine

_BF16_HELPERS = ("__truncsfbf2", "__truncdfbf2")
_DEEPEST = 32
"""LLVM's optimiser takes time that is cubic in the depth of loops, so deeper ones go without it."""


def translate(
    lowered: Op,
    machine: Machine,
    exports: list[str],
    thunk: str = "",
    debug: DebugInfo | None = None,
) -> LLVMModules:
    """Translate to LLVM IR. `thunk` joins the module, which alone sees its internal functions."""
    check_for_machine(lowered, machine)
    if machine.is_x86:
        expand_extrema(lowered)
    is_deep = any(_nests_too_deep(body) for op in lowered.children() for body in op.regions)
    text = emit_llvm_ir(lowered, debug) + thunk
    return with_support(text, exports, machine)._replace(optimizable=not is_deep)


def with_support(text: str, exports: list[str], machine: Machine) -> LLVMModules:
    """Add the conversions to 16-bit floats that LLVM calls, and that the system may lack."""
    wanted = [*_BF16_HELPERS] * ("bfloat" in text)
    wanted += ["__truncdfhf2"] * ("half" in text and "windows" in machine.triple)
    if not wanted:
        return LLVMModules([text], exports)
    helpers = (files(__package__) / "rounding.ll").read_text(encoding="utf-8")
    return LLVMModules([text, helpers], [*exports, *wanted])


def _nests_too_deep(body: Region) -> bool:
    """From the inside out, each loop's blocks are merged into its header."""
    numbers = {block: number for number, block in enumerate(reverse_postorder(body))}
    merged_into: dict[Block, Block] = {}
    heights = dict.fromkeys(numbers, 0)
    for header, number in reversed(numbers.items()):
        pending = [block for block in header.predecessors if numbers.get(block, -1) >= number]
        heights[header] = 1 if pending else 0
        while pending:
            block = pending.pop()
            while block in merged_into:
                block = merged_into[block]
            if numbers.get(block, -1) > number:
                merged_into[block] = header
                heights[header] = max(heights[header], heights[block] + 1)
                pending += block.predecessors
        if heights[header] > _DEEPEST:
            return True
    return False
