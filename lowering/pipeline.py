"""`--lower-to-llvm`: the whole way down, from a program at any level."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from minimlir.dialects import func, llvm, memref
from minimlir.dialects.builtin import Module, UnrealizedCast
from minimlir.dialects.llvm.types import FLOAT_NAMES
from minimlir.ir import FloatType, MemRefType, Op, Type, VectorType
from minimlir.ir.types import AnyMemRefType, TensorType, UnrankedTensorType, element_type

from . import arith_expand
from .expand_copy import expand_copies
from .expand_realloc import expand_realloc
from .lower_affine import lower_affine
from .reconcile_casts import reconcile_casts
from .scf_to_cf import convert_scf_to_cf
from .to_llvm.allocation import inline_alloca_scopes
from .to_llvm.passes import RULES, convert
from .to_llvm.types import lower_type


def expand_tiny_floats(root: Op) -> None:
    arith_expand.expand(root, arith_expand.scalings)
    arith_expand.expand(root, arith_expand.f8e8m0_casts + arith_expand.f4e2m1_casts)


def convert_to_llvm(root: Op) -> None:
    convert(root, *RULES)


def convert_atomic_bodies(root: Op) -> None:
    if any(op.name.startswith("scf.") for op in root.walk()):
        convert_scf_to_cf(root)
        convert_to_llvm(root)


def require_lowered(root: Op) -> None:
    """Name the first op that is left. A cast is only to blame if no other op is."""
    left = [op for op in root.walk() if not op.name.startswith("llvm.")]
    left = [op for op in left if not isinstance(op, Module)]
    if left:
        op = min(left, key=lambda op: isinstance(op, UnrealizedCast))
        reason = next(_obstacles(op), "it has no lowering")
        raise op.error(f"cannot be lowered to LLVM: {reason}")


STEPS: tuple[Callable[[Op], None], ...] = (
    lower_affine,  # It gives scf, arith and memref ops, so it precedes all that lowers those.
    expand_realloc,  # It gives a copy and an `scf.if`.
    expand_copies,  # It gives `scf.for` loops.
    expand_tiny_floats,  # LLVM has no such types, so their casts become integer arithmetic.
    inline_alloca_scopes,  # A scope has one block, so it must go before branches come.
    convert_scf_to_cf,  # After it any op may add blocks, as an assert does.
    convert_to_llvm,  # One walk for all dialects, so no casts. Views need no expansion.
    convert_atomic_bodies,  # Only now may the scf ops of a `generic_atomic_rmw` add blocks.
    reconcile_casts,  # For those from the last step, and from an input that was partly lowered.
    require_lowered,
)


def lower_to_llvm(root: Op) -> None:
    for step in STEPS:
        step(root)


def _obstacles(op: Op) -> Iterator[str]:
    types = [value.type for value in op.operands + op.results]
    if isinstance(op, func.Func | llvm.Func):
        types += [*op.function_type.inputs, *op.function_type.results]
    if isinstance(op, memref.Global):
        types.append(op.type)
    yield from (_why_not(type) for type in types if not lower_type(type))
    dialect = op.name.partition(".")[0]
    if dialect not in (*RULES, "affine", "builtin", "scf"):
        yield f"the {dialect} dialect is unsupported"
    if isinstance(op, memref.Allocation):
        yield "symbols in an affine layout are unsupported; give it a strided<> layout"
    for element in map(element_type, types):
        if isinstance(element, FloatType) and element.name not in FLOAT_NAMES:
            yield f"computing with {element} is unsupported"
    if types and RULES.get(dialect) and RULES[dialect][type(op)]:
        yield f"it is unsupported for {types[0]}"


def _why_not(type: Type) -> str:
    if isinstance(type, TensorType | UnrankedTensorType):
        return f"tensors are unsupported, and it has {type}; bufferize the program first"
    if isinstance(type, VectorType) and type.scalable:
        return f"scalable vectors are unsupported, and it has {type}"
    if isinstance(type, MemRefType) and not type.strided:
        return f"the layout of {type} is not strided"
    if isinstance(type, AnyMemRefType):
        if lower_type(type.element):
            return f"the memory space of {type} is not one of LLVM's numbered address spaces"
        return _why_not(type.element)
    return f"the type {type} is unsupported"
