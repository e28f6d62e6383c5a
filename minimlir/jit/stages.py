"""The way from a module to the LLVM IR of one variant, or of its variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from minimlir.dialects import cf, func, llvm
from minimlir.ir import UNIT, Block, Builder, MemRefType, Op, SymbolTable
from minimlir.ir.attributes import DictAttr
from minimlir.lowering.analysis.origins import NO_ALIAS
from minimlir.lowering.emit import emit_llvm_ir
from minimlir.lowering.optimize.specialize import Facts, assume
from minimlir.lowering.pipelines import lower_to_llvm
from minimlir.lowering.to_llvm.convention import Convention

from .boundary.signature import Signature
from .boundary.thunks import ENTRY, entry_point
from .c_abi import extend_small_integers
from .deep_loops import has_deep_loops
from .engine import Units
from .host import abilities_of, host
from .runtime import faults, find_symbol
from .support import with_support
from .unsupported import check_for_machine, check_for_process

_ALIGNED_POINTER = 1  # Its place among the arguments that a memref becomes.


class Lowered(NamedTuple):
    units: Units
    sites: list[faults.Site]


def optimize_variant(
    part: Op, name: str, facts: Mapping[int, Facts], threads: int | None, remarks: bool = False
) -> None:
    from minimlir.lowering.optimize.pipeline import optimize

    if facts:
        function = SymbolTable(part)[name]
        assert isinstance(function, func.Func)  # No other function has memrefs.
        assume(function, facts)
    optimize(part, **abilities_of(host())._asdict(), threads=threads != 1, remarks=remarks)


def lower_variant(part: Op, signature: Signature, variables: Mapping[str, str]) -> Lowered:
    """`variables` are defined elsewhere, under the names that it maps them to."""
    callee = _make_way_for_libm(part).get(signature.name, signature.name)
    exclusive = {name: _exclusive_pointers(op) for name, op in SymbolTable(part).items()}
    for assertion in part.find(cf.Assert):
        assertion.message = f"assertion failed: {assertion.message}"
    extend_small_integers(part)
    lower_to_llvm(part)
    for name, op in SymbolTable(part).items():
        _mark_no_alias(op, exclusive.get(name, []))
    for variable in _export_variables(part, variables):
        variable.value = None
        for block in [*variable.body]:
            block.erase()
    sites = faults.replace_aborts(part)
    faults.leave_after_exceptions(part)
    # The entry point joins the program's own unit, which alone sees its internal functions.
    units = with_support(f"{_emit_for_host(part)}\n{entry_point(signature, callee)}", [ENTRY])
    return Lowered(units._replace(optimizable=not has_deep_loops(part)), sites)


def lower_variables(part: Op, variables: Mapping[str, str]) -> Units:
    _make_way_for_libm(part)
    lower_to_llvm(part)
    _export_variables(part, variables)
    return with_support(_emit_for_host(part), [*variables.values()])


def lower_whole(module: Op, exports: list[str]) -> Units:
    lowered = module.clone()
    renamed = _make_way_for_libm(lowered)
    lower_to_llvm(lowered)
    return Units([emit_llvm_ir(lowered)], [renamed.get(name, name) for name in exports])


def _emit_for_host(lowered: Op) -> str:
    check_for_machine(lowered, host())
    check_for_process(lowered, lambda name: find_symbol(name, ()))
    return emit_llvm_ir(lowered)


def _make_way_for_libm(module: Op) -> dict[str, str]:
    """`math.erf` becomes a call of C's `erf`, so a program's own `@erf` gets another name."""
    ops, symbols, renamed = module.walk(), SymbolTable(module), {}
    stems = {op.name.removeprefix("math.") for op in ops if op.name.startswith("math.")}
    for name in (stem + suffix for stem in stems for suffix in ("", "f", "l", "f128")):
        if isinstance(function := symbols.get(name), func.Func) and not function.body.is_empty:
            function.sym_name = renamed[name] = symbols.unused_name(f"{name}.own")
    for op in ops:
        if isinstance(op, func.Call):
            op.callee = renamed.get(op.callee, op.callee)
        elif isinstance(op, func.Constant):
            op.value = renamed.get(op.value, op.value)
    return renamed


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


def _exclusive_pointers(function: Op) -> list[int]:
    """Which arguments it will have that are `noalias`. The lowering, as upstream's, forgets."""
    if not isinstance(function, func.Func) or not function.arg_attrs:
        return []
    convention, found, position = Convention(function.function_type), [], 0
    for type, attributes in zip(function.function_type.inputs, function.arg_attrs, strict=True):
        if isinstance(type, MemRefType) and NO_ALIAS in dict(attributes.entries):
            found.append(position + _ALIGNED_POINTER)
        position += len([*convention.argument_types(type)])
    return found


def _mark_no_alias(function: Op, positions: list[int]) -> None:
    if positions:
        assert isinstance(function, llvm.Func) and function.arg_attrs
        function.arg_attrs = tuple(
            DictAttr.of({NO_ALIAS: UNIT}) if position in positions else attributes
            for position, attributes in enumerate(function.arg_attrs)
        )
