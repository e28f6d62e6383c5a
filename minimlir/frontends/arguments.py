"""Compiles an exported `@main` whose arguments include its weights and its mutable state."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import minimlir
from minimlir.dialects.bufferization import MaterializeInDestination, ToTensor
from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Builder, FunctionType, MemRefType, SymbolTable
from minimlir.ir.dense import Blob, DenseAttr, ResourceAttr, packed_code
from minimlir.ir.types import TensorType
from minimlir.lowering.builders.constants import signless


def compile_exported(
    text: str, weights: Mapping[int, bytes], updated: Sequence[int], options: Mapping[str, Any]
) -> Callable[..., Sequence[Any]]:
    """The arguments at the positions of `weights` become constants, and the results a sequence.

    Those that are `updated` become memrefs, and the last results are written to them in place.
    """
    module = minimlir.parse(text)
    main: Any = SymbolTable(module)["main"]
    entry, blobs = main.body.entry, vars(module).setdefault("resources", {})
    b, end = Builder(loc=main.loc).move_before(next(iter(entry))), entry.terminator
    for position, data in weights.items():
        stated, key = entry.arguments[position].type, f"argument_{position}"
        if packed_code(type := TensorType(stated.shape, signless(stated.element))):
            blobs[key], value = Blob(64, data), b.constant(ResourceAttr(type, key))
        else:  # The passes can fold a few numbers.
            value = b.constant(DenseAttr.from_bytes(type, data))
        entry.arguments[position].replace_uses(b.fold(UnrealizedCast([value], returns=stated)))
    count, buffers = len(end.operands) - len(updated), [entry.arguments[at] for at in updated]
    for buffer in buffers:
        op = b.add(ToTensor(buffer, restrict=True, writable=True, returns=buffer.type))
        buffer.replace_uses(op.out, lambda user: not isinstance(user, ToTensor))
        buffer.type = MemRefType(buffer.type.shape, buffer.type.element)
    for buffer, value in zip(buffers, end.operands[count:], strict=True):
        b.move_before(end).add(MaterializeInDestination(value, buffer, writable=True))
    end.set_operands(end.operands[:count])
    entry.set_arguments([each for at, each in enumerate(entry.arguments) if at not in weights])
    main.function_type = FunctionType((*entry.argument_types,), main.function_type.results[:count])
    main.arg_attrs = main.res_attrs = None
    compiled = minimlir.compile(module, **{"fastmath": True, **options}).main
    return compiled if count > 1 else lambda *arguments: [compiled(*arguments)][:count]
