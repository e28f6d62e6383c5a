"""The LLVM IR of one variant, or of a program's variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from minimlir.dialects import llvm
from minimlir.ir import Block, Builder, Op, SymbolTable
from minimlir.lowering import pipelines
from minimlir.lowering.emit import emit_llvm_ir
from minimlir.lowering.to_llvm.context import Fault

from .boundary.signature import Signature
from .boundary.thunks import ENTRY, entry_point
from .deep_loops import has_deep_loops
from .engine import Units
from .host import host
from .runtime import faults, find_symbol
from .support import with_support
from .unsupported import check_for_machine, check_for_process


class Lowered(NamedTuple):
    units: Units
    sites: list[Fault]


def lower_variant(part: Op, signature: Signature, variables: Mapping[str, str]) -> Lowered:
    """`variables` are defined elsewhere, under the names that it maps them to."""
    function, sites = SymbolTable(part)[signature.name], list[Fault]()
    pipelines.run("jit-lower", part, faults=sites)
    callee = function.props["sym_name"]  # It may have made way for libm.
    for variable in _export_variables(part, variables):
        variable.value = None
        for block in [*variable.body]:
            block.erase()
    faults.leave_after_exceptions(part)
    # The entry point joins the program's own unit, which alone sees its internal functions.
    units = with_support(f"{_emit_for_host(part)}\n{entry_point(signature, callee)}", [ENTRY])
    return Lowered(units._replace(optimizable=not has_deep_loops(part)), sites)


def lower_variables(part: Op, variables: Mapping[str, str]) -> Units:
    pipelines.run("make-way-for-libm", part)
    pipelines.run("lower-to-llvm", part)
    _export_variables(part, variables)
    return with_support(_emit_for_host(part), [*variables.values()])


def _emit_for_host(lowered: Op) -> str:
    check_for_machine(lowered, host())
    check_for_process(lowered, lambda name: find_symbol(name, ()))
    return emit_llvm_ir(lowered)


def _export_variables(lowered: Op, variables: Mapping[str, str]) -> list[llvm.Global]:
    """Give the variables names that any linker takes, and let other code see them."""
    for address in lowered.find(llvm.AddressOf):
        address.global_name = variables.get(address.global_name, address.global_name)
    found = [op for op in lowered.find(llvm.Global) if op.sym_name in variables]
    for op in found:
        if op.value is None and op.body.is_empty:
            _leave_undefined(op)
        op.sym_name, op.linkage = variables[op.sym_name], "external"
        op.dso_local, op.visibility = False, "default"
    return found


def _leave_undefined(variable: llvm.Global) -> None:
    """With external linkage, no initial value would make it a declaration."""
    b = Builder(variable.body.append(Block()))
    b.add(llvm.Return([b.emit(llvm.Undef(returns=variable.global_type))]))
