"""Rewrites the globals of ml_program as those of memref."""

from __future__ import annotations

from minimlir.dialects import bufferization, memref, ml_program
from minimlir.ir import UNIT, DenseAttr, FloatAttr, IntegerAttr, Invalid, MemRefType, Op, Type
from minimlir.ir.dense import ElementsAttr
from minimlir.ir.types import ScalarType, TensorType
from minimlir.rewrite import Patterns, Replacement, Rewriter

from .buffers import unencoded

_rules = Patterns()


def bufferize_globals(root: Op) -> None:
    Rewriter().apply_once(root, _rules)


def _buffer_type(type: Type) -> MemRefType:
    if isinstance(type, ScalarType):
        return MemRefType((), type)
    if not isinstance(type, TensorType) or not type.is_static:
        raise Invalid(f"can be lowered only for a scalar or a tensor of static shape, not {type}")
    return MemRefType(type.shape, type.element)


@_rules.on(ml_program.Global)
def define(op: ml_program.Global, b: Rewriter) -> Op:
    type, value = _buffer_type(op.type), op.value
    if value and getattr(value, "type", None) is not op.type:
        raise Invalid(f"can be lowered only with a value of type {op.type}")
    if isinstance(value, IntegerAttr | FloatAttr):
        value = DenseAttr.of_scalars(TensorType((), op.type), [value])
    if value and not isinstance(value, ElementsAttr):
        raise Invalid(f"can be lowered only with its elements, not with {value}")
    start = unencoded(value) if value else UNIT
    return memref.Global(op.sym_name, type, start, not op.is_mutable, op.sym_visibility)


@_rules.on(ml_program.Load)
def load(op: ml_program.Load, b: Rewriter) -> Replacement:
    buffer = b.emit(memref.GetGlobal(op.symbol, returns=_buffer_type(op.out.type)))
    if isinstance(op.out.type, ScalarType):
        return memref.Load(buffer, [])
    tensor = b.emit(bufferization.ToTensor(buffer, restrict=True, returns=op.out.type))
    if isinstance(op, ml_program.LoadConst):
        return tensor
    # The value must outlast a later store.
    return bufferization.AllocTensor(copy=tensor, returns=op.out.type)


@_rules.on(ml_program.Store)
def store(op: ml_program.Store, b: Rewriter) -> Replacement:
    buffer = b.emit(memref.GetGlobal(op.symbol, returns=_buffer_type(op.value.type)))
    if isinstance(op.value.type, ScalarType):
        return memref.Store(op.value, buffer, [])
    return bufferization.MaterializeInDestination(op.value, buffer, writable=True, returns=())
