"""What a plug-in needs: to build and walk IR, to rewrite it, and to declare dialects.

These are the objects that the built-in dialects are made with. Their op classes, in
`minimlir.dialects.<name>`, are public too. See docs/extending.md.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

from minimlir.lowering.convert import plugin_ops as _plugin_ops
from minimlir.lowering.convert.linalg_to_loops import lower_to_loops
from minimlir.lowering.convert.plugin_ops import Lowerer
from minimlir.lowering.loops.transforms.coalescing import linearize_nest
from minimlir.lowering.loops.transforms.fusion import distribute, fuse
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.lowering.loops.transforms.mapping import parallelize, vectorize
from minimlir.lowering.loops.transforms.packing import pack
from minimlir.lowering.loops.transforms.promotion import promote
from minimlir.lowering.loops.transforms.ranges import peel, skew, split
from minimlir.lowering.loops.transforms.reorder import permute, tile
from minimlir.lowering.loops.transforms.subsets import hoist_subsets, hoist_transfers
from minimlir.lowering.loops.transforms.unrolling import jam, unroll
from minimlir.lowering.pipelines import PASSES as _PASSES
from minimlir.lowering.structured.pad import pad
from minimlir.lowering.structured.promote import promote_operands
from minimlir.lowering.structured.tile import (
    interchange_generic,
    tile_reduction,
    tile_using_for,
    tile_using_forall,
)
from minimlir.lowering.structured.tile_fusion import fuse_into, tile_and_fuse
from minimlir.lowering.structured.vectorize import vectorize as vectorize_op
from minimlir.rewrite.canonical import canonical as _canonical
from minimlir.rewrite.passes import Pass as _Pass

from .ir import (
    CHANGED,
    DYNAMIC,
    F32,
    F64,
    I1,
    I32,
    I64,
    INDEX,
    AffineMap,
    Attribute,
    Block,
    Builder,
    DenseAttr,
    Error,
    FloatType,
    Folded,
    FunctionType,
    IntegerType,
    MemRefType,
    Op,
    Region,
    Type,
    Value,
    VectorType,
    operand,
    operands,
    prop,
    region,
    result,
    results,
    verify,
)
from .ir.constraints import FLOAT, INTEGER, MEMREF, Constraint, element_of, same_as
from .ir.interfaces import Access, Bufferizable, Carrier, Loop, Update
from .ir.kinds import FLOAT64, INT64, INT64_ARRAY, STRING, one_of
from .ir.kinds import PRESENCE as FLAG
from .ir.kinds import SYMBOL_USE as SYMBOL
from .ir.registry import is_built_in, is_redefinition
from .ir.traits import ALIAS, PURE, READ, TERMINATOR, WRITE
from .ir.types import TensorType
from .rewrite import Patterns, Replacement, Rewriter, apply_greedily
from .syntax.declared import DialectAttr, DialectType

__all__ = [  # noqa: RUF022
    # The IR.
    "Block",
    "Builder",
    "Op",
    "Region",
    "Value",
    "verify",
    # Types and attributes.
    "AffineMap",
    "Attribute",
    "DenseAttr",
    "DialectAttr",
    "DialectType",
    "DYNAMIC",
    "F32",
    "F64",
    "I1",
    "I32",
    "I64",
    "INDEX",
    "FloatType",
    "FunctionType",
    "IntegerType",
    "MemRefType",
    "TensorType",
    "Type",
    "VectorType",
    # An op's fields.
    "operand",
    "operands",
    "prop",
    "region",
    "result",
    "results",
    # Rules for the types of operands and results, and kinds of property.
    "FLOAT",
    "INTEGER",
    "MEMREF",
    "Constraint",
    "element_of",
    "same_as",
    "FLAG",
    "FLOAT64",
    "INT64",
    "INT64_ARRAY",
    "STRING",
    "SYMBOL",
    "one_of",
    # Traits and effects.
    "PURE",
    "TERMINATOR",
    "READ",
    "WRITE",
    "ALIAS",
    # What an op may be, for the analyses.
    "Access",
    "Bufferizable",
    "Carrier",
    "Loop",
    "Update",
    # Rewriting.
    "CHANGED",
    "Folded",
    "Lowerer",
    "Patterns",
    "Replacement",
    "Rewriter",
    "apply_greedily",
    "canonical",
    "lowering",
    "register_pass",
    # Transformations of loops.
    "Forbidden",
    "distribute",
    "fuse",
    "jam",
    "pack",
    "parallelize",
    "peel",
    "permute",
    "promote",
    "skew",
    "split",
    "tile",
    "unroll",
    "vectorize",
    # What the transform dialect does to linalg ops, and to the loops over their tiles.
    "fuse_into",
    "hoist_subsets",
    "hoist_transfers",
    "interchange_generic",
    "linearize_nest",
    "lower_to_loops",
    "pad",
    "promote_operands",
    "tile_and_fuse",
    "tile_reduction",
    "tile_using_for",
    "tile_using_forall",
    "vectorize_op",
]

_Function = TypeVar("_Function", bound=Callable[..., None])
_Rule = TypeVar("_Rule", bound=Callable[..., Any])


class _SharedPatterns:
    """One of minimlir's own sets of patterns, open to the ops of plug-ins only.

    So a program of built-in ops compiles the same whichever plug-ins happen to be loaded, and
    cached machine code does not depend on them.
    """

    def __init__(self, patterns: Patterns, *bases: type) -> None:
        self._patterns, self._bases = patterns, bases

    def on(self, *kinds: type[Op | DialectType]) -> Callable[[_Rule], _Rule]:
        """Register a pattern for these classes and their subclasses. Earlier ones go first."""
        for kind in kinds:
            if not (isinstance(kind, type) and issubclass(kind, self._bases)):
                bases = " or ".join(base.__name__ for base in self._bases)
                raise Error(f"`on` takes subclasses of {bases}, not {kind!r}")
            if is_built_in(kind):
                raise Error(f"{kind.__name__} is built in; to rewrite it, register a pass")
        return self._patterns.on(*kinds)  # type: ignore[arg-type]


canonical = _SharedPatterns(_canonical, Op)
"""What `--canonicalize` applies."""
lowering = _SharedPatterns(_plugin_ops.lowering, Op, DialectType)
"""What turns a plug-in's ops and types into built-in ones, first thing in `--lower-to-llvm`,
`--optimize` and the JIT."""


def register_pass(name: str) -> Callable[[_Function], _Function]:
    """Make a function `f(root: Op, *, option=default)` the pass `name`.

    The first line of its docstring is its summary. Each default is a bool, int, float or str.
    """
    if not (isinstance(name, str) and re.fullmatch(r"[a-z][a-z0-9-]*", name)):
        raise Error(f"a pass needs a name such as 'my-pass', not {name!r}")

    def register(function: _Function) -> _Function:
        old = _PASSES.get(name)
        if old and not (callable(old.function) and is_redefinition(old.function, function)):
            raise Error(f"there is already a pass '{name}'")
        for option in [*inspect.signature(function).parameters.values()][1:]:
            is_plain = type(option.default) in (bool, int, float, str)
            if option.kind is not option.KEYWORD_ONLY or not is_plain:
                raise Error(
                    f"the option '{option.name}' of the pass '{name}' must be keyword-only, "
                    "with a default that is a bool, int, float or str"
                )
        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        _PASSES[name] = _Pass(function, summary.removesuffix("."))
        return function

    return register
