"""The passes that lower to the llvm dialect: one for each dialect, and one for them all."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from minimlir.dialects import func
from minimlir.ir import MemRefType, Op
from minimlir.ir.diagnostics import listed
from minimlir.ir.symbols import referenced_symbols
from minimlir.ir.traits import SYMBOL_TABLE
from minimlir.lowering.convert import arith_expand
from minimlir.lowering.convert.expand_copy import expand_copies
from minimlir.lowering.convert.scf_to_cf import convert_scf_to_cf
from minimlir.rewrite import Patterns
from minimlir.rewrite.passes import UNCHANGED, Outcome, PipelineError

from .allocation import inline_alloca_scopes
from .branches import cast_passed_values
from .context import Lowering
from .interface import Fault

DIALECTS = {
    # The modules that hold each dialect's rules.
    "arith": ("arithmetic",),
    "cf": ("branches",),
    "complex": ("complex_numbers",),
    "func": ("functions",),
    "index": (),
    "math": ("mathematics",),
    "memref": ("access", "allocation", "global_buffers", "views"),
    "ub": ("undefined",),
    "vector": ("printing", "vectors", "vectors_in_memory"),
}


def rules_of(*dialects: str) -> Patterns:
    names = (name for dialect in dialects for name in DIALECTS.get(dialect, ()))
    return sum((import_module(f".{name}", __package__).rules for name in names), Patterns())


def dialects_in(root: Op) -> set[str]:
    return {name.partition(".")[0] for name in {op.name for op in root.walk()}}


def normalize_layouts(root: Op) -> Outcome:
    """Normalise the layouts that are not strided. Few programs need the pass imported."""
    ops = root.walk()
    types = {value.type for op in ops for value in op.operands + op.results}
    types |= {type for op in ops if isinstance(op, func.Func) for type in op.function_type.inputs}
    if all(type.strided for type in types if isinstance(type, MemRefType)):
        return UNCHANGED
    from minimlir.lowering.views.normalize import normalize_unstrided

    normalize_unstrided(root)
    return None


def convert(
    root: Op, *dialects: str, index_bitwidth: int = 0, keep: Iterable[Op] = (), **options: Any
) -> None:
    """Lower the named dialects. Of vector and complex, it takes only the primitive ops."""
    if index_bitwidth not in (0, 64):
        raise PipelineError(f"an index has 64 bits, so index-bitwidth cannot be {index_bitwidth}")
    if "arith" in dialects:
        arith_expand.expand(root, arith_expand.divisions)
    if "memref" in dialects:
        inline_alloca_scopes(root)
    # Run on one function, it must go on referring to the symbols outside as they are.
    inside = [] if root.traits & SYMBOL_TABLE else root.walk()
    spared = {op for op in inside if any(referenced_symbols(op))}
    Lowering(rules_of(*dialects), **options).run(root, spared.union(keep))
    if "cf" in dialects:
        cast_passed_values(root)


def convert_present(root: Op, *, noalias: bool = False, faults: list[Fault] | None = None) -> None:
    """Lower each dialect that is there. The rules of the others are not even imported."""
    convert(root, *sorted(dialects_in(root)), noalias=noalias, faults=faults)


def convert_all(root: Op, *, filter_dialects: str = "") -> None:
    dialects = filter_dialects.replace(",", " ").split() or [*DIALECTS]
    if unknown := [name for name in dialects if name not in DIALECTS]:
        raise PipelineError(f"cannot lower the dialect '{unknown[0]}'; it knows {listed(DIALECTS)}")
    present = dialects_in(root)
    for name, lower in (
        ("vector", convert_vector),
        ("complex", convert_complex),
        ("index", convert_index),
    ):
        if name in dialects and name in present:
            lower(root)
    if present <= {*dialects, "builtin", "llvm"} and not filter_dialects:
        # No structured op is left, so the copies' loops can become branches too.
        inline_alloca_scopes(root)
        expand_copies(root)
        convert_scf_to_cf(root)
    convert(root, *sorted(dialects_in(root) & {*dialects}))


def finalize_memref(
    root: Op,
    *,
    index_bitwidth: int = 0,
    use_aligned_alloc: bool = False,
    use_generic_functions: bool = False,
) -> None:
    if not root.traits & SYMBOL_TABLE and any(op.name == "memref.get_global" for op in root.walk()):
        raise root.error("uses a global, so --finalize-memref-to-llvm must run on its module")
    convert(
        root,
        "memref",
        index_bitwidth=index_bitwidth,
        aligned_alloc=use_aligned_alloc,
        generic_functions=use_generic_functions,
    )


def convert_func(
    root: Op, *, index_bitwidth: int = 0, use_bare_ptr_memref_call_conv: bool = False
) -> None:
    if not root.traits & SYMBOL_TABLE:
        raise root.error("has no symbol table, so --convert-func-to-llvm cannot run on it")
    convert(
        root, "func", index_bitwidth=index_bitwidth, bare_pointers=use_bare_ptr_memref_call_conv
    )


def convert_arith(root: Op, *, index_bitwidth: int = 0) -> None:
    convert(root, "arith", index_bitwidth=index_bitwidth)


def convert_index(root: Op, *, index_bitwidth: int = 0) -> None:
    from minimlir.lowering.convert.expand_index import expand_index

    others = [op for op in root.walk() if not op.name.startswith("index.")]
    expand_index(root)
    convert(root, "arith", index_bitwidth=index_bitwidth, keep=others)


def convert_complex(root: Op, *, complex_range: str = "basic") -> None:
    from minimlir.lowering.convert.expand_complex import expand_complex

    others = [op for op in root.walk() if not op.name.startswith("complex.")]
    expand_complex(root, complex_range=complex_range)
    convert(root, "arith", "complex", "math", keep=others)


def convert_cf(root: Op, *, index_bitwidth: int = 0) -> None:
    convert(root, "cf", index_bitwidth=index_bitwidth)


def convert_math(root: Op) -> None:
    convert(root, "math")


def convert_ub(root: Op, *, index_bitwidth: int = 0) -> None:
    convert(root, "ub", index_bitwidth=index_bitwidth)


def convert_vector(root: Op, *, reassociate_fp_reductions: bool = False) -> None:
    """Lower vector ops and what they are reduced to, so that no other pass need follow."""
    from minimlir.lowering.convert.vector.passes import reduce_vectors

    spared = {op for op in root.walk() if not op.name.startswith(("vector.", "ub."))}
    reduce_vectors(root, reassociate_fp_reductions=reassociate_fp_reductions)
    if not any(op.name.startswith("scf.") for op in spared):
        convert_scf_to_cf(root)
    Lowering(rules_of("arith", "memref", "ub", "vector")).run(root, spared)
