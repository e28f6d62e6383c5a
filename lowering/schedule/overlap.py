"""Keeps a script right for memref arguments that overlap, which MLIR takes to be apart.

A step that reorders an op's accesses marks the arguments that the op writes as `llvm.noalias`.
Where callers are in sight, that promise then becomes a test, which chooses the body as it was.
"""

from __future__ import annotations

from itertools import product
from typing import Any

from minimlir.dialects import func, linalg
from minimlir.ir import UNIT, MemRefType, Op, SymbolTable
from minimlir.ir.attributes import DictAttr
from minimlir.ir.symbols import referenced_symbols
from minimlir.lowering.analysis import origins
from minimlir.lowering.convert.linalg_to_loops import convert_linalg_to_loops
from minimlir.lowering.convert.lower_affine import lower_affine
from minimlir.lowering.loops.canonical.versioning import add_general_body


class Promises:
    def __init__(self) -> None:
        self._originals: dict[func.Func, func.Func] = {}

    def make_for(self, target: Op) -> None:
        """For the linalg ops in the target, before a step changes them."""
        for op in target.find(linalg.Structured):
            buffers = [each for each in op.operands if isinstance(each.type, MemRefType)]
            for out, other in product(op.outs, buffers):
                if out is not other and origins.may_alias(out, other):
                    self._mark(out, origins.NO_ALIAS)
                elif out is other and not origins.has_distinct_elements(out):
                    self._mark(out, origins.NO_SELF_OVERLAP)

    def _mark(self, buffer: Any, promise: str) -> None:
        arguments: Any = (each.key for each in origins.origins(buffer) if "argument" in each.kind)
        for argument in arguments:
            function = argument.block.parent
            if function not in self._originals:
                self._originals[function] = function.clone()
            stated = [*(function.arg_attrs or [DictAttr(())] * len(argument.block.arguments))]
            stated[argument.index] = DictAttr.of(
                {**dict(stated[argument.index].entries), promise: UNIT}
            )
            function.arg_attrs = tuple(stated)

    def test(self, root: Op, is_all_called: bool) -> None:
        """Replaces the promises of the functions that are called."""
        called = {path[0] for op in root.walk() for path in referenced_symbols(op)}
        for function, original in self._originals.items():
            is_same = function.chain and function.function_type is original.function_type
            if is_same and (is_all_called or function.sym_name in called):
                original.sym_name = SymbolTable.around(function).unused_name("general")
                function.block.insert(original, function)
                convert_linalg_to_loops(original)  # The passes that follow may expect no linalg.
                lower_affine(original)
                add_general_body(function, original)
            original.erase()
