"""Why an op cannot be lowered to the llvm dialect."""

from __future__ import annotations

from collections.abc import Iterator

from minimlir.dialects import func, llvm, memref
from minimlir.dialects.builtin import Module, UnrealizedCast
from minimlir.dialects.llvm.types import FLOAT_NAMES
from minimlir.ir import FloatType, MemRefType, Op, Type
from minimlir.ir.types import element_type
from minimlir.lowering.builders.llvm_types import lower_type, why_not_lowered

from .passes import DIALECTS, rules_of

_KNOWN_DIALECTS = {*DIALECTS, "affine", "builtin", "check", "linalg", "llvm", "scf"}
_KNOWN_OPS = {"bufferization.clone", "bufferization.dealloc"}


def require_lowerable(root: Op) -> None:
    """Before lowering, name the first op whose dialect or types already rule it out."""
    for op in root.walk():
        # A layout that is not strided may yet be normalised.
        types = [type for type in _types(op) if not isinstance(type, MemRefType) or type.strided]
        for reason in _evident_obstacles(op, types):
            raise op.error(f"cannot be lowered to LLVM: {reason}")


def require_lowered(root: Op) -> None:
    """Name the first op that is left. A cast is only to blame if no other op is."""
    left = [op for op in root.walk() if not (op.name.startswith("llvm.") or isinstance(op, Module))]
    if left:
        op = min(left, key=lambda op: isinstance(op, UnrealizedCast))
        reason = next(_obstacles(op, _types(op)), "it has no lowering")
        raise op.error(f"cannot be lowered to LLVM: {reason}")


def _types(op: Op) -> list[Type]:
    types = [value.type for value in op.operands + op.results]
    if isinstance(op, func.Func | llvm.Func):
        types += [*op.function_type.inputs, *op.function_type.results]
    if isinstance(op, memref.Global):
        types.append(op.type)
    return types


def _evident_obstacles(op: Op, types: list[Type]) -> Iterator[str]:
    yield from (why_not_lowered(type) for type in types if not lower_type(type))
    dialect = op.name.partition(".")[0]
    if dialect == "transform":
        yield "erase the script first, with --test-transform-dialect-erase-schedule"
    if dialect not in _KNOWN_DIALECTS and op.name not in _KNOWN_OPS:
        yield f"the {dialect} dialect is unsupported"


def _obstacles(op: Op, types: list[Type]) -> Iterator[str]:
    yield from _evident_obstacles(op, types)
    if isinstance(op, memref.Allocation):
        yield "symbols in an affine layout are unsupported; give it a strided<> layout"
    for element in map(element_type, types):
        if isinstance(element, FloatType) and element.name not in FLOAT_NAMES:
            yield f"computing with {element} is unsupported"
    if types and rules_of(op.name.partition(".")[0])[type(op)]:
        yield f"it is unsupported for {types[0]}"
