"""Computes in a wider float type what a target cannot compute in a narrow one."""

from __future__ import annotations

from collections.abc import Collection

from minimlir.dialects import arith, vector
from minimlir.dialects.arith.casts import ExtF, FloatConversion, TruncF
from minimlir.ir import F32, FloatType, Op
from minimlir.ir.floats import FORMATS
from minimlir.ir.types import element_type, with_element
from minimlir.rewrite import Rewriter
from minimlir.rewrite.passes import PipelineError, require_choice

_MOVES = (arith.Constant, arith.Select, arith.Bitcast, FloatConversion)
_VECTOR_ARITHMETIC = "contract fma multi_reduction outerproduct reduction scan"


def extend_math(root: Op, *, extra_types: str = "", target_type: str = "f32") -> None:
    """Extends math ops but `math.fma`, on the types below f32 that `extra_types` does not list."""
    target = _float_type("target-type", target_type)
    narrow = {type for type in map(FloatType, FORMATS) if type.width < F32.width}
    ops = [op for op in root.walk() if op.name.startswith("math.") and op.name != "math.fma"]
    _extend(ops, narrow - {target, *_float_types("extra-types", extra_types)}, target)


def emulate_floats(root: Op, *, source_types: str = "", target_type: str = "f32") -> None:
    """Extends the arithmetic of the arith and vector dialects on `source_types`."""
    target = _float_type("target-type", target_type)
    if target in (sources := _float_types("source-types", source_types)):
        raise PipelineError(f"the target type {target} cannot be one of the source types")
    names = ("arith.", *(f"vector.{name}" for name in _VECTOR_ARITHMETIC.split()))
    ops = [op for op in root.walk() if op.name.startswith(names) and not isinstance(op, _MOVES)]
    _extend(ops, sources, target)


def _float_type(option: str, name: str) -> FloatType:
    require_choice(option, name, " ".join(FORMATS))
    return FloatType(name)


def _float_types(option: str, text: str) -> list[FloatType]:
    return [_float_type(option, name) for name in text.replace(",", " ").split()]


def _extend(ops: list[Op], sources: Collection[FloatType], target: FloatType) -> None:
    """Each result is rounded back. Only an op with `contract` lets a later pass skip that."""
    b = Rewriter()
    for op in ops:
        outer = op.parent if isinstance(op.parent, vector.Mask) else op  # It holds only its op.
        flags = frozenset(op.props.get("fastmath", ())) & {"contract"}
        for value in dict.fromkeys([*op.operands, *outer.operands, *op.results, *outer.results]):
            narrow, source = value.type, element_type(value.type)
            if not isinstance(source, FloatType) or source not in sources:
                continue
            if source.width >= target.width or not target.format.holds(source.format):
                raise op.error(f"cannot be computed in {target}, which does not hold {source}")
            wide = with_element(narrow, target)
            if value.op not in (op, outer):
                extended = b.move_before(outer).emit(ExtF(value, fastmath=flags, returns=wide))
                b.substitute([op, outer], value, extended)
                continue
            value.type, users = wide, list(value.users)
            if value.op is outer:
                rounded = b.move_after(outer).emit(TruncF(value, fastmath=flags, returns=narrow))
                b.substitute(users, value, rounded)
