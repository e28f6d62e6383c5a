"""Compiles an exported `@main` whose arguments include its weights and its mutable state."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from functools import partial
from operator import is_not
from typing import Any

import numpy as np

import minimlir
from minimlir.dialects.bufferization import MaterializeInDestination, ToTensor
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Builder, FunctionType, MemRefType, Op, SymbolTable
from minimlir.ir.dense import Blob, DenseAttr, ResourceAttr
from minimlir.ir.types import TensorType
from minimlir.jit.descriptor import Array
from minimlir.jit.library import Library
from minimlir.lowering.builders.constants import signless


def with_defaults(options: Mapping[str, Any]) -> dict[str, Any]:
    """Checks the names of options for `compile`, and turns `fastmath` on as the frameworks do."""
    inspect.signature(minimlir.compile).bind("", **options)
    return {"fastmath": True, **options}


def compile_exported(
    text: str, weights: Mapping[int, Array], options: Mapping[str, Any], updated: Sequence[int] = ()
) -> Library:
    """The arguments at the positions of `weights` become constants.

    Those that are `updated` become memrefs, and the last results are written to them in place.
    """
    module = minimlir.parse(text)
    main: Any = SymbolTable(module)["main"]
    entry = main.body.entry
    b = Builder(loc=main.loc).move_before(next(iter(entry)))
    for position, array in weights.items():
        argument = entry.arguments[position]
        value = b.constant(_attribute(module, argument.type, array))
        if value.type is not argument.type:
            value = b.emit(UnrealizedCast([value], returns=argument.type))
        argument.replace_uses(value)
    end, kept = entry.terminator, len(entry.terminator.operands) - len(updated)
    for position in updated:
        buffer = entry.arguments[position]
        tensor = b.emit(ToTensor(buffer, restrict=True, writable=True, returns=buffer.type))
        buffer.replace_uses(tensor, partial(is_not, tensor.op))
        buffer.type = MemRefType(buffer.type.shape, buffer.type.element)
        with b.at(entry, end):
            b.add(MaterializeInDestination(end.operands[kept], buffer, writable=True))
        end.set_operands(end.operands[:kept] + end.operands[kept + 1 :])
    entry.set_arguments([each for at, each in enumerate(entry.arguments) if at not in weights])
    main.function_type = FunctionType(
        tuple(entry.argument_types), main.function_type.results[:kept]
    )
    main.arg_attrs = main.res_attrs = None
    return minimlir.compile(module, **options)


def _attribute(module: Op, stated: Any, array: Array) -> DenseAttr | ResourceAttr:
    """Copies the array's bytes. Only a small one is decoded, so that its numbers can be folded."""
    type, data = TensorType(array.shape, signless(stated.element)), np.asarray(array).tobytes()
    if array.size <= 100:
        return DenseAttr.from_bytes(type, data)
    blobs = vars(module).setdefault("resources", {})
    blobs[key := f"minimlir_weights_{len(blobs)}"] = Blob(array.itemsize, data)
    return ResourceAttr(type, key)
