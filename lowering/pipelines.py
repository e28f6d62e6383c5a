"""`--lower-to-llvm`: the whole way down, from a program at any level."""

from __future__ import annotations

from collections.abc import Iterator
from pkgutil import resolve_name

from minimlir.dialects import func, llvm, memref
from minimlir.dialects.builtin import Module, UnrealizedCast
from minimlir.dialects.llvm.types import FLOAT_NAMES
from minimlir.ir import FloatType, MemRefType, Op
from minimlir.ir.types import element_type
from minimlir.lowering.build.llvm_types import lower_type, why_not_lowered
from minimlir.lowering.convert import arith_expand

from .to_llvm.passes import DIALECTS, rules_of

_EVERY_OP = ""
STEPS: tuple[tuple[str, str | tuple[str, ...]], ...] = (
    # A step is imported, and runs, only if the name of some op starts as it says.
    ("convert.plugin_ops:lower_plugin_ops", _EVERY_OP),  # It may give any op.
    ("convert.linalg_to_loops:convert_linalg_to_loops", "linalg."),  # Its bodies may hold any op.
    ("pipelines:normalize_layouts", _EVERY_OP),  # It gives affine and scf ops.
    ("convert.lower_affine:lower_affine", "affine."),  # It gives scf, arith, memref and vector ops.
    (
        "convert.vector.passes:reduce_vectors",
        "vector.",
    ),  # It gives scf ops and the primitive vector ops.
    ("convert.expand_realloc:expand_realloc", "memref.realloc"),  # It gives a copy and an `scf.if`.
    ("convert.expand_copy:expand_copies", "memref.copy"),  # It gives `scf.for` loops.
    ("convert.expand_atomics:expand_atomic_extrema", "memref.atomic_rmw"),  # It gives arith ops.
    # LLVM has no such types, so their casts become integer arithmetic.
    ("pipelines:expand_tiny_floats", ("arith.extf", "arith.truncf", "arith.scaling")),
    (
        "convert.iteration_scopes:scope_iterations",
        ("memref.alloca", "llvm.alloca"),
    ),  # It gives scopes.
    # A scope has one block, so it must go before branches come.
    ("to_llvm.allocation:inline_alloca_scopes", "memref.alloca_scope"),
    (
        "convert.scf_to_cf:convert_scf_to_cf",
        "scf.",
    ),  # After it any op may add blocks, as an assert does.
    # One walk for all dialects, so no casts. Views need no expansion.
    ("to_llvm.passes:convert_present", _EVERY_OP),
    # Only now may the scf ops of a `generic_atomic_rmw` add blocks.
    ("convert.scf_to_cf:convert_scf_to_cf", "scf."),
    ("to_llvm.passes:convert_present", "cf."),
    # For those from the last step, and from an input that was partly lowered.
    ("to_llvm.reconcile_casts:reconcile_casts", UnrealizedCast.name),
)


def lower_to_llvm(root: Op) -> None:
    for _ in run_steps(root):
        pass


def run_steps(root: Op) -> Iterator[str]:
    """Lower `root`, pausing with the name of each step that has run."""
    names = {op.name for op in root.walk()}
    for step, prefixes in STEPS:
        if any(name.startswith(prefixes) for name in names):
            resolve_name(f"{__package__}.{step}")(root)
            names = {op.name for op in root.walk()}
            yield step.partition(":")[2]
    if any(not name.startswith("llvm.") for name in names - {Module.name}):
        require_lowered(root)


def normalize_layouts(root: Op) -> None:
    """Few programs have a layout that is not strided, so the pass is imported only for them."""
    types = {value.type for op in root.walk() for value in op.operands + op.results}
    types |= {type for op in root.find(func.Func) for type in op.function_type.inputs}
    if any(isinstance(type, MemRefType) and not type.strided for type in types):
        resolve_name(f"{__package__}.views.normalize:normalize_unstrided")(root)


def expand_tiny_floats(root: Op) -> None:
    arith_expand.expand(root, arith_expand.scalings)
    arith_expand.expand(root, arith_expand.f8e8m0_casts + arith_expand.f4e2m1_casts)


def require_lowered(root: Op) -> None:
    """Name the first op that is left. A cast is only to blame if no other op is."""
    left = [op for op in root.walk() if not op.name.startswith("llvm.")]
    left = [op for op in left if not isinstance(op, Module)]
    if left:
        op = min(left, key=lambda op: isinstance(op, UnrealizedCast))
        reason = next(_obstacles(op), "it has no lowering")
        raise op.error(f"cannot be lowered to LLVM: {reason}")


def _obstacles(op: Op) -> Iterator[str]:
    types = [value.type for value in op.operands + op.results]
    if isinstance(op, func.Func | llvm.Func):
        types += [*op.function_type.inputs, *op.function_type.results]
    if isinstance(op, memref.Global):
        types.append(op.type)
    yield from (why_not_lowered(type) for type in types if not lower_type(type))
    dialect = op.name.partition(".")[0]
    if dialect not in (*DIALECTS, "affine", "builtin", "scf"):
        yield f"the {dialect} dialect is unsupported"
    if isinstance(op, memref.Allocation):
        yield "symbols in an affine layout are unsupported; give it a strided<> layout"
    for element in map(element_type, types):
        if isinstance(element, FloatType) and element.name not in FLOAT_NAMES:
            yield f"computing with {element} is unsupported"
    if types and rules_of(dialect)[type(op)]:
        yield f"it is unsupported for {types[0]}"
