"""Every pass, under the name that `minimlir-opt` gives it."""

from __future__ import annotations

from minimlir.rewrite.passes import Pass

_TABLE = {
    # Clean-ups.
    "canonicalize": (
        "cleanup.canonicalize:canonicalize",
        "Fold ops and apply each dialect's patterns",
    ),
    "cse": ("cleanup.cse:cse", "Share ops that compute the same thing"),
    "inline": (
        "cleanup.inline:inline",
        "Replace calls with the bodies of the functions that they call",
    ),
    "symbol-dce": ("cleanup.symbol_dce:symbol_dce", "Erase private symbols that nothing refers to"),
    "loop-invariant-code-motion": (
        "cleanup.licm:hoist_invariants",
        "Move unchanging work out of loops",
    ),
    # Memrefs.
    "expand-strided-metadata": (
        "views.expand_strided_metadata:expand_strided_metadata",
        "Rewrite views as arithmetic on offsets, sizes and strides",
    ),
    "expand-realloc": (
        "convert.expand_realloc:expand_realloc",
        "Rewrite realloc as alloc, copy and dealloc",
    ),
    "memref-expand": ("views.memref_expand:memref_expand", "Rewrite reshape as reinterpret_cast"),
    "generate-runtime-verification": (
        "checks.passes:generate_runtime_verification",
        "Assert the bounds and shapes that ops rely on",
    ),
    "test-memref-stride-calculation": (
        "views.stride_report:report_strides",
        "Print the offset and strides of each allocation",
    ),
    "fold-memref-alias-ops": (
        "views.fold_aliases:fold_memref_alias_ops",
        "Fold views into the accesses through them",
    ),
    "flatten-memref": ("views.flatten:flatten_memref", "Access every memref through one dimension"),
    "normalize-memrefs": (
        "views.normalize:normalize_memrefs",
        "Move layout maps into the accesses",
    ),
    "mem2reg": ("cleanup.mem2reg:mem2reg", "Turn one-element stack buffers into values"),
    # Linalg and vectors.
    "linalg-generalize-named-ops": (
        "convert.linalg_generalize:generalize_named_ops",
        "Rewrite named ops as linalg.generic",
    ),
    "convert-linalg-to-loops": (
        "convert.linalg_to_loops:convert_linalg_to_loops",
        "Rewrite linalg ops as scf.for nests",
    ),
    "convert-linalg-to-affine-loops": (
        "convert.linalg_to_loops:convert_linalg_to_affine_loops",
        "Rewrite linalg ops as affine.for nests",
    ),
    "convert-linalg-to-parallel-loops": (
        "convert.linalg_to_loops:convert_linalg_to_parallel_loops",
        "Rewrite linalg ops as scf.parallel nests",
    ),
    "convert-vector-to-scf": (
        "convert.vector.passes:convert_vector_to_scf",
        "Rewrite transfers as simpler accesses",
    ),
    # Loops and arithmetic.
    "lower-affine": (
        "convert.lower_affine:lower_affine",
        "Rewrite affine ops as scf, arith and memref",
    ),
    "affine-expand-index-ops": (
        "convert.expand_affine:expand_index_ops",
        "Rewrite linearize_index and delinearize_index as arith ops",
    ),
    "convert-scf-to-cf": (
        "convert.scf_to_cf:convert_scf_to_cf",
        "Rewrite loops and ifs as branches",
    ),
    "arith-expand": (
        "convert.arith_expand:arith_expand",
        "Rewrite arith ops that LLVM lacks as simpler ones",
    ),
    "lower-plugin-ops": (
        "convert.plugin_ops:lower_plugin_ops",
        "Rewrite plug-ins' ops as built-in ops",
    ),
    # Speed.
    "optimize": ("optimize.pipeline:optimize", "Run all of the passes for speed, as the JIT does"),
    "specialize": (
        "optimize.specialize:specialize",
        "Give a function what a caller knows of its arrays",
    ),
    "optimize-loops": (
        "optimize.loops.passes:optimize_loops",
        "Run the loop passes in their order",
    ),
    "prepare-loops": (
        "optimize.loops.passes:prepare_loops",
        "Make loops count by 1, and unroll tiny ones",
    ),
    "distribute-loops": (
        "optimize.loops.passes:distribute_loops",
        "Split loops so that they can be reordered",
    ),
    "interchange-loops": (
        "optimize.loops.passes:interchange_loops",
        "Put the shortest strides innermost",
    ),
    "promote-accumulators": (
        "optimize.loops.passes:promote_accumulators",
        "Keep reused elements in registers",
    ),
    "tile-loops": (
        "optimize.loops.passes:tile_loops",
        "Tile for the cache, and pack what a tile reuses",
    ),
    "vectorize-loops": (
        "optimize.loops.passes:vectorize_loops",
        "Vectorise loops, and unroll and jam them",
    ),
    "parallelize-loops": (
        "optimize.loops.passes:parallelize_loops",
        "Make independent loops scf.parallel",
    ),
    "approximate-math": (
        "optimize.approximate:approximate_math",
        "Compute math on vectors without libm",
    ),
    "optimize-copies": ("optimize.copies:optimize_copies", "Rewrite copies as tuned vector loops"),
    "outline-parallel-loops": (
        "optimize.threads.outline:outline_parallel",
        "Hand parallel loops to threads",
    ),
    # To the llvm dialect.
    "finalize-memref-to-llvm": (
        "to_llvm.passes:finalize_memref",
        "Lower memref ops to descriptors",
    ),
    "convert-arith-to-llvm": ("to_llvm.passes:convert_arith", "Lower arith ops"),
    "convert-cf-to-llvm": ("to_llvm.passes:convert_cf", "Lower branches"),
    "convert-func-to-llvm": ("to_llvm.passes:convert_func", "Lower functions and calls"),
    "convert-math-to-llvm": ("to_llvm.passes:convert_math", "Lower math ops"),
    "convert-ub-to-llvm": ("to_llvm.passes:convert_ub", "Lower ub ops"),
    "convert-vector-to-llvm": ("to_llvm.passes:convert_vector", "Lower vector ops"),
    "convert-to-llvm": ("to_llvm.passes:convert_all", "Lower every op that has an llvm form"),
    "reconcile-unrealized-casts": (
        "to_llvm.reconcile_casts:reconcile_casts",
        "Remove the casts between lowerings that cancel out",
    ),
    "lower-to-llvm": ("pipelines:lower_to_llvm", "Run the whole way down to the llvm dialect"),
}
# What upstream's IR dumps call a pass, where that does not follow from its name.
_TITLES = {
    "canonicalize": "Canonicalizer",
    "cse": "CSE",
    "inline": "Inliner",
    "symbol-dce": "SymbolDCE",
    "loop-invariant-code-motion": "LoopInvariantCodeMotion",
    "memref-expand": "ExpandOpsPass",
    "convert-scf-to-cf": "SCFToControlFlowPass",
    "arith-expand": "ArithExpandOpsPass",
    "finalize-memref-to-llvm": "FinalizeMemRefToLLVMConversionPass",
    "convert-arith-to-llvm": "ArithToLLVMConversionPass",
    "convert-cf-to-llvm": "ConvertControlFlowToLLVMPass",
    "convert-ub-to-llvm": "UBToLLVMConversionPass",
}
PASSES = {
    name: Pass(f"minimlir.lowering.{where}", summary, _TITLES.get(name, ""))
    for name, (where, summary) in _TABLE.items()
}
