"""Where scripts stand in a module: finds, adds and erases them, without loading the dialect."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike

from minimlir.dialects.builtin import Module
from minimlir.ir import UNIT, Block, LocatedError, Op, verify
from minimlir.syntax.parser import parse_source
from minimlir.syntax.weights import read_source

MAIN = "__transform_main"
_NO_STEPS = f"transform.named_sequence @{MAIN}(%root: !transform.any_op) {{ transform.yield }}\n"


def scripts_in(root: Op) -> list[Op]:
    """The outermost transform ops in a module, and in the modules that it holds."""
    found = []
    for op in root.children():
        if isinstance(op, Module):
            found += scripts_in(op)
        elif op.name.startswith("transform."):
            found.append(op)
    return found


def detach(script: Op) -> None:
    """Takes a script out of its module, and erases an inner module that held nothing else."""
    module = script.parent
    script.detach()
    if module and not any(module.children()):
        module.detach()


def erase_schedule(root: Op) -> None:
    for script in scripts_in(root):
        detach(script)


def holding(scripts: Iterable[Op]) -> Op:
    module = Module()
    module.attrs, block = {"transform.with_named_sequence": UNIT}, module.body.append(Block())
    for script in scripts:
        block.append(script)
    return module


def set_schedule(module: Op, schedule: str | PathLike[str] | Op | None) -> None:
    """Replaces the module's script: by none for "auto", and by one of no steps for "none"."""
    if schedule is None:
        return
    erase_schedule(module)
    if isinstance(schedule, Op):
        other = schedule.clone()
    elif schedule == "auto":
        return
    else:
        other = parse_source(read_source(_NO_STEPS if schedule == "none" else schedule))
    verify(other)
    if not any(script.props.get("sym_name") == MAIN for script in scripts_in(other)):
        raise LocatedError(other.loc, f"the schedule has no transform.named_sequence @{MAIN}")
    module.regions[0].entry.append(holding(scripts_in(other)))
