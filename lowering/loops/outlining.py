"""`--outline-nests`: in a function of many loop nests, each nest becomes a function of its own.

The loop passes and LLVM both take more than linear time in the size of a function. Equal nests
share one function, so a layer that a model repeats is compiled once.
"""

from __future__ import annotations

from collections.abc import Hashable

from minimlir.dialects import arith, cf, func, memref
from minimlir.ir import FunctionType, MemRefType, Op, SymbolTable, Value
from minimlir.ir.diagnostics import Diagnostic, report
from minimlir.ir.traits import ISOLATED, LOOP, NESTED_EFFECTS, SYMBOL_TABLE
from minimlir.ir.types import AnyMemRefType, AnyTensorType
from minimlir.ir.verifier import types_of
from minimlir.lowering.analysis.flow import references
from minimlir.lowering.builders.llvm_types import lower_type
from minimlir.lowering.cleanup.canonicalize import canonicalize
from minimlir.lowering.cleanup.cse import structure

from .captures import Captures

LAYER = "minimlir.layer"
"""Marks a part of a large function, whose nests may equal those of other parts."""
_TINY = 64
"""A nest over buffers of so few elements takes less time than a call, so LLVM may inline it..."""
_MOST_INLINED = 256
"""...unless the function has more nests than this."""
_MOST_ARRAYS = 64


def outline_nests(root: Op, *, threshold: int = 24, remarks: bool = False) -> None:
    """A function, or a loop, that holds fewer nests than `threshold` stays whole."""
    if not root.traits & SYMBOL_TABLE:
        raise root.error("has no symbol table, so --outline-nests cannot run on it")
    for module in dict.fromkeys(op.parent for op in root.find(func.Func) if op.parent):
        outliner = Outliner(SymbolTable(module), remarks)
        for function in [op for op in module.children() if isinstance(op, func.Func)]:
            if _nests(function, threshold):
                canonicalize(function)  # Constant bounds must show.
                nests = _nests(function, threshold)
                for nest in filter(_can_move, nests):
                    outliner.move(nest, function, inlines_tiny=len(nests) <= _MOST_INLINED)


def has_wide_signature(function: Op) -> bool:
    """Whether it takes and gives so many arrays that LLVM should not optimise their handling."""
    type = function.props["function_type"]
    arrays = [t for t in type.inputs + type.results if isinstance(t, AnyMemRefType | AnyTensorType)]
    return len(arrays) > _MOST_ARRAYS


def _nests(function: func.Func, threshold: int) -> list[Op]:
    """The outermost loops and copies that hold few nests, if the function is large."""
    inside: dict[Op, int] = {}  # How many innermost loops and copies each op holds.
    for op in function.walk_inside_out():
        inside[op] = sum(inside[child] for child in op.children()) or _is_nest(op)
    is_large = inside[function] >= threshold or has_wide_signature(function)
    is_large |= LAYER in function.attrs
    found, pending = [], [*function.children()][::-1] if is_large else []
    while pending:
        op = pending.pop()
        if _is_nest(op) and inside[op] < max(threshold, 2):
            found.append(op)
        elif op.traits & NESTED_EFFECTS and not op.traits & ISOLATED:
            pending += [*op.children()][::-1]
    return found


def _is_nest(op: Op) -> bool:
    return bool(op.traits & LOOP) or isinstance(op, memref.Copy)


def _can_move(nest: Op) -> bool:
    """A buffer that it yields may be on the stack, and its origin would be harder to follow."""
    return not references(nest.results) and all(map(lower_type, nest.result_types))


class Outliner:
    def __init__(self, symbols: SymbolTable, remarks: bool) -> None:
        self.symbols, self.remarks = symbols, remarks
        self.functions: dict[Hashable, func.Func] = {}

    def move(self, nest: Op, caller: func.Func, inlines_tiny: bool = False) -> func.Func | None:
        captures = Captures(nest, remakes_globals=False)
        if not all(lower_type(each.type) for each in captures.passed):
            return None
        type = FunctionType(tuple(types_of(captures.passed)), tuple(nest.result_types))
        new = func.Func("", type, "private")
        new.loc = nest.loc
        b, copy = captures.enter(new)
        b.add(func.Return(b.add(copy).results))
        new.no_inline = not (inlines_tiny and all(map(_is_tiny, references(captures.passed))))
        places = [op.loc.place for op in copy.walk() if may_fail(op)]
        key = structure(new), new.arg_attrs, new.no_inline, *places
        function = self.functions.setdefault(key, new)
        if function is new:
            new.sym_name = self.symbols.unused_name(f"{caller.sym_name}.nest")
            self.symbols[new.sym_name] = caller.block.insert(new, caller)
        elif self.remarks and (first := function.loc.place):
            report(Diagnostic("remark", nest.loc, f"shares the code of line {first.line}"))
        b.move_before(nest)
        call = b.add(func.Call(function.sym_name, captures.passed, returns=type.results))
        b.replace(nest, call.results)
        return function


def _is_tiny(buffer: Value) -> bool:
    type = buffer.type
    return isinstance(type, MemRefType) and type.is_static and type.size <= _TINY


def may_fail(op: Op) -> bool:
    """Then the error names its line, so it cannot stand for another.

    Memory for a static size runs out whatever the arguments, so any such line will do.
    """
    is_unsafe = isinstance(op, arith.Division) and not op.is_speculatable()
    is_sized = isinstance(op, memref.Alloc) and bool(op.operands)
    return is_unsafe or is_sized or isinstance(op, cf.Assert | memref.Realloc)
