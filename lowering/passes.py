"""Every pass, by name. Those that are made of others are in pipelines.py."""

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
    "sccp": ("cleanup.sccp:sccp", "Propagate constants through branches, loops and calls"),
    "symbol-dce": ("cleanup.symbol_dce:symbol_dce", "Erase private symbols that nothing refers to"),
    "loop-invariant-code-motion": (
        "cleanup.licm:hoist_invariants",
        "Move unchanging work out of loops",
    ),
    "loop-invariant-subset-hoisting": (
        "loops.transforms.subsets:hoist_subsets",
        "Carry the slices that loops update",
    ),
    "control-flow-sink": ("cleanup.sink:sink", "Move ops into the branch that uses them"),
    # What frameworks export.
    "stablehlo-legalize-to-linalg": (
        "frontends.stablehlo:legalize",
        "Rewrite StableHLO and chlo as linalg, tensor and scf",
    ),
    "convert-tm-tensor-to-linalg": (
        "frontends.tm_tensor:convert_tm_tensor",
        "Rewrite tm_tensor as linalg, tensor and scf",
    ),
    # Tensors.
    "absorb-transposes": (
        "structured.fuse:absorb_transposes",
        "Fold transposes into the products beside them",
    ),
    "choose-layouts": (
        "optimize.layouts:choose_layouts",
        "Keep the tensors round convolutions channels-last",
    ),
    "narrow-weights": (
        "optimize.narrowing:narrow_weights",
        "Store weights in a narrower type that holds them exactly",
    ),
    "fold-weights": (
        "optimize.weights:fold_weights",
        "Transpose and pack constants at compile time",
    ),
    "linalg-fuse-elementwise-ops": (
        "structured.fuse:fuse_elementwise_ops",
        "Fuse elementwise generics into their consumers",
    ),
    "fuse-tensor-ops": (
        "structured.fuse:fuse_tensor_ops",
        "Fuse any linalg ops, where that saves work",
    ),
    "fuse-tiles": (
        "optimize.chains:fuse_tiles",
        "Run a chain of products a block of rows at a time",
    ),
    "eliminate-empty-tensors": (
        "structured.empties:eliminate_empty_tensors",
        "Compute a slice where it is to be inserted",
    ),
    "empty-tensor-to-alloc-tensor": (
        "structured.empties:empty_tensor_to_alloc_tensor",
        "Rewrite tensor.empty as bufferization.alloc_tensor",
    ),
    "resolve-shaped-type-result-dims": (
        "cleanup.canonicalize:resolve_result_dims",
        "Take the sizes of results from their ops' operands",
    ),
    "one-shot-bufferize": (
        "bufferize.one_shot:one_shot_bufferize",
        "Give tensors buffers, with few copies",
    ),
    "convert-elementwise-to-linalg": (
        "structured.decompose:convert_elementwise_to_linalg",
        "Rewrite arith and math ops on tensors as linalg.generic",
    ),
    "convert-tensor-to-linalg": (
        "structured.decompose:convert_tensor_to_linalg",
        "Rewrite tensor.pad as linalg ops and slices",
    ),
    "ownership-based-buffer-deallocation": (
        "bufferize.deallocate:deallocate",
        "Free each buffer after its last use, with bufferization.dealloc",
    ),
    "buffer-deallocation-simplification": (
        "bufferize.lower_deallocs:simplify_deallocations",
        "Split bufferization.dealloc where buffers cannot alias",
    ),
    "bufferization-lower-deallocations": (
        "bufferize.lower_deallocs:lower_deallocations",
        "Rewrite bufferization.dealloc as memref.dealloc",
    ),
    "convert-bufferization-to-memref": (
        "bufferize.lower_deallocs:convert_bufferization_to_memref",
        "Rewrite bufferization.clone and dealloc as memref ops",
    ),
    "drop-equivalent-buffer-results": (
        "bufferize.drop_results:drop_equivalent_results",
        "Stop private functions from returning their own arguments",
    ),
    "buffer-results-to-out-params": (
        "bufferize.drop_results:results_to_out_params",
        "Have callers allocate the memrefs that functions return",
    ),
    "buffer-hoisting": ("bufferize.placement:hoist_buffers", "Allocate before conditionals"),
    "buffer-loop-hoisting": ("bufferize.placement:hoist_loop_buffers", "Allocate before loops"),
    "promote-buffers-to-stack": (
        "bufferize.placement:promote_buffers_to_stack",
        "Put small buffers on the stack",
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
        "checks.runtime_verification:generate_runtime_verification",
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
        "structured.generalize:generalize_named_ops",
        "Rewrite named ops as linalg.generic",
    ),
    "linalg-specialize-generic-ops": ("structured.generalize:specialize_all", "Name generic ops"),
    "linalg-fold-unit-extent-dims": ("structured.unit_dims:fold_unit_dims", "Drop sizes of 1"),
    "fold-tensor-subset-ops": ("views.fold_aliases:fold_subsets", "Fold slices into transfers"),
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
    "lower-vector-mask": ("convert.vector.patterns:lower_vector_mask", "Give masks to accesses"),
    # Affine loops.
    "affine-loop-tile": ("loops.upstream.affine_passes:tile_loops", "Tile perfect nests"),
    "affine-loop-unroll": ("loops.upstream.affine_passes:unroll_loops", "Unroll innermost loops"),
    "affine-loop-unroll-jam": (
        "loops.upstream.affine_passes:jam_loops",
        "Unroll outermost loops, and join the copies of their inner loops",
    ),
    "affine-loop-fusion": (
        "loops.upstream.affine_fusion:fuse_loops",
        "Fuse nests that share a buffer, and shrink temporaries",
    ),
    "affine-loop-normalize": (
        "loops.upstream.affine_forms:normalize_loops",
        "Make loops count from zero by one",
    ),
    "affine-loop-invariant-code-motion": (
        "cleanup.licm:hoist_affine_invariants",
        "Move unchanging work, loads and stores out of affine loops",
    ),
    "affine-scalrep": (
        "loops.upstream.affine_scalrep:replace_by_scalars",
        "Forward stores to loads, and erase the stores and buffers that are left unread",
    ),
    "affine-parallelize": (
        "loops.upstream.affine_forms:parallelize_loops",
        "Make independent loops affine.parallel",
    ),
    "affine-loop-coalescing": ("loops.upstream.affine_passes:coalesce_loops", "Flatten nests"),
    "affine-super-vectorize": ("convert.super_vectorize:super_vectorize", "Vectorise affine loops"),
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
    "scf-for-loop-peeling": ("loops.upstream.affine_passes:peel_loops", "Split off partial steps"),
    "scf-parallel-loop-tiling": ("loops.upstream.scf_passes:tile_parallel", "Tile scf.parallel"),
    "scf-parallel-loop-fusion": ("loops.upstream.scf_passes:fuse_parallel", "Fuse scf.parallel"),
    "scf-forall-to-for": ("convert.forall:forall_to_for", "Rewrite scf.forall as scf.for nests"),
    "scf-forall-to-parallel": (
        "convert.forall:forall_to_parallel",
        "Rewrite scf.forall as scf.parallel",
    ),
    "convert-complex-to-standard": (
        "convert.expand_complex:expand_complex",
        "Rewrite complex ops as arith and math ops on the parts",
    ),
    "convert-math-to-libm": (
        "convert.math_to_calls:convert_math_to_libm",
        "Rewrite math ops as calls of the C library",
    ),
    "convert-math-to-funcs": (
        "convert.math_to_calls:convert_math_to_funcs",
        "Rewrite integer powers as calls of new functions",
    ),
    "arith-expand": (
        "convert.arith_expand:arith_expand",
        "Rewrite arith ops that LLVM lacks as simpler ones",
    ),
    "math-expand-ops": ("convert.expand_math:expand_math", "Rewrite math ops as simpler ones"),
    "math-uplift-to-fma": ("convert.fastmath:uplift_to_fma", "Fuse products into sums, if allowed"),
    "math-extend-to-supported-types": (
        "convert.extend_floats:extend_math",
        "Compute math ops on narrow floats in a wider type",
    ),
    "arith-emulate-unsupported-floats": (
        "convert.extend_floats:emulate_floats",
        "Compute arithmetic on the given floats in a wider type",
    ),
    "lower-plugin-ops": (
        "convert.plugin_ops:lower_plugin_ops",
        "Rewrite plug-ins' ops and types as built-in ones",
    ),
    # One form for every spelling of a loop.
    "lift-cf-to-scf": (
        "loops.canonical.lift_branches:lift_cf_to_scf",
        "Rewrite branches as loops and ifs",
    ),
    "test-scf-uplift-while-to-for": (
        "loops.canonical.while_to_for:uplift_while_to_for",
        "Rewrite each scf.while that counts as an scf.for",
    ),
    "widen-counters": (
        "loops.canonical.widening:widen_counters",
        "Compute narrow counters and subscripts in index, where they cannot wrap",
    ),
    "unswitch-loops": (
        "loops.canonical.unswitching:unswitch_loops",
        "Move invariant conditions out of loops, and drop those that bounds imply",
    ),
    "delinearize-subscripts": (
        "loops.canonical.delinearization:delinearize_subscripts",
        "Rewrite a[i * n + j] with two subscripts",
    ),
    "version-for-overlap": (
        "loops.canonical.versioning:version_for_overlap",
        "Add a body for arguments that are apart and have unit strides",
    ),
    # Schedules.
    "transform-interpreter": ("schedule.scripts:interpret", "Apply the program's transform script"),
    "transform-preload-library": (
        "schedule.scripts:preload_library",
        "Read named sequences from other files",
    ),
    "test-transform-dialect-erase-schedule": (
        "schedule.placement:erase_schedule",
        "Erase the program's transform script",
    ),
    # Speed.
    "allow-fastmath": (
        "convert.fastmath:allow_fastmath",
        "Let sums be reordered and fused, and math approximated",
    ),
    "specialize": (
        "loops.canonical.specialize:specialize",
        "Give a function what a caller knows of its arrays",
    ),
    "outline-nests": (
        "loops.outlining:outline_nests",
        "Split a function of many loop nests, and share the equal ones",
    ),
    "fuse-loops": (
        "optimize.scheduler:fuse_loops",
        "Fuse nests, and shrink the buffers between them",
    ),
    "approximate-math": (
        "convert.approximate:approximate_math",
        "Compute math on vectors without libm",
    ),
    "optimize-copies": ("optimize.copies:optimize_copies", "Rewrite copies as tuned vector loops"),
    "outline-parallel-loops": (
        "loops.threads.outline:outline_parallel",
        "Hand parallel loops to threads",
    ),
    "plan-memory": ("bufferize.arena:plan_memory", "Let temporaries share one allocation"),
    # To the llvm dialect.
    "finalize-memref-to-llvm": (
        "to_llvm.passes:finalize_memref",
        "Lower memref ops to descriptors",
    ),
    "convert-arith-to-llvm": ("to_llvm.passes:convert_arith", "Lower arith ops"),
    "convert-cf-to-llvm": ("to_llvm.passes:convert_cf", "Lower branches"),
    "convert-func-to-llvm": ("to_llvm.passes:convert_func", "Lower functions and calls"),
    "convert-complex-to-llvm": ("to_llvm.passes:convert_complex", "Lower complex ops"),
    "convert-index-to-llvm": ("to_llvm.passes:convert_index", "Lower index ops"),
    "llvm-request-c-wrappers": (
        "convert.beside_c:request_c_wrappers",
        "Give every function a C interface",
    ),
    "convert-math-to-llvm": ("to_llvm.passes:convert_math", "Lower math ops"),
    "convert-ub-to-llvm": ("to_llvm.passes:convert_ub", "Lower ub ops"),
    "convert-vector-to-llvm": ("to_llvm.passes:convert_vector", "Lower vector ops"),
    "convert-to-llvm": ("to_llvm.passes:convert_all", "Lower every op that has an llvm form"),
    "llvm-legalize-for-export": ("convert.export:legalize_for_export", "Split repeated edges"),
    "strip-debuginfo": ("convert.export:strip_debuginfo", "Make every location unknown"),
    "reconcile-unrealized-casts": (
        "to_llvm.reconcile_casts:reconcile_casts",
        "Remove the casts between lowerings that cancel out",
    ),
}
# These have no flag: they rely on the steps around them, or on options that are not text.
_INNER = {
    "decompose-tensor-ops": (
        "structured.decompose:decompose",
        "Rewrite pads, concatenations and the like as simpler tensor ops",
    ),
    "expand-softmax": ("structured.composites:expand_softmax", "Rewrite softmax as its reductions"),
    "outline-layers": (
        "optimize.layers:outline_layers",
        "Make each layer a function, which equal layers share",
    ),
    "fold-pads": ("structured.windows:fold_pads", "Fold pads into the windows that read them"),
    "select-weights": ("optimize.weights:select_weights", "Fold slices of constants"),
    "use-winograd": (
        "optimize.winograd:use_winograd",
        "Rewrite 3x3 convolutions by Winograd's algorithm",
    ),
    "simplify-pads": (
        "structured.placement:simplify_pads",
        "Fill only the borders of padded tensors",
    ),
    "sink-reductions": (
        "structured.placement:sink_reductions",
        "Move each reduction next to its user",
    ),
    "unshare-destinations": (
        "structured.empties:unshare_destinations",
        "Give each op an empty tensor of its own to write",
    ),
    "expand-index": ("convert.expand_index:expand_index", "Rewrite the index dialect as arith"),
    "assume-facts": (
        "loops.canonical.specialize:assume_facts",
        "Specialise for the strides and aliasing of a call's arrays",
    ),
    "fold-strided-views": (
        "views.fold_aliases:fold_strided_views",
        "Fold views into the loads and stores through them",
    ),
    "convert-linalg-to-fusable-loops": (
        "convert.linalg_to_loops:convert_linalg_to_fusable_loops",
        "Rewrite linalg ops as loops",
    ),
    "schedule-loops": (
        "optimize.scheduler:schedule_loops",
        "Reorder, tile, vectorise and parallelise each loop nest",
    ),
    "time-nests": ("optimize.timing:time_nests", "Put a clock around each loop nest"),
    "if-convert": (
        "loops.canonical.if_conversion:if_convert_loops",
        "Rewrite cheap conditionals in loops as selects",
    ),
    "add-loop-hints": ("loops.hints:add_loop_hints", "Tell LLVM which loops not to unroll"),
    "mark-manual-buffers": (
        "bufferize.deallocate:mark_manual_buffers",
        "Mark the buffers that the program frees itself",
    ),
    "check-tensors": ("checks.tensors:check_tensors", "Check the sizes and indices of tensor ops"),
    "erase-unreachable": ("checks.prepare:erase_unreachable", "Erase unreachable blocks"),
    "check-unstrided": (
        "checks.insert:check_unstrided",
        "Check accesses to buffers whose layout is not strided",
    ),
    "move-reallocs": ("checks.prepare:move_reallocs", "Have each reallocation move its buffer"),
    "insert-checks": ("checks.insert:insert_checks", "State each op's conditions as checks"),
    "check-linalg-indices": (
        "checks.insert:check_linalg_indices",
        "Check the indices of linalg ops",
    ),
    "prepare-check-hoisting": (
        "checks.prepare:prepare_hoisting",
        "Tidy loops so that checks can leave them",
    ),
    "hoist-checks": ("checks.hoist:hoist_checks", "Move checks out of loops"),
    "call-check-runtime": ("checks.insert:call_runtime", "Rewrite checks as calls of the runtime"),
    "insert-guards": ("checks.guards:insert_guards", "Assert that the sizes of whole arrays agree"),
    "hoist-guards": ("checks.hoist_guards:hoist_guards", "Move size assertions ahead of loops"),
    "guard-stack-and-steps": (
        "checks.guards:guard_stack_and_steps",
        "Test for stack overflow, and for loop steps that are not positive",
    ),
    "add-polls": ("checks.polls:add_polls", "Let Ctrl-C stop long loops"),
    "make-way-for-libm": (
        "convert.beside_c:make_way_for_libm",
        "Rename functions that would hide the math library's",
    ),
    "make-way-for-allocator": (
        "convert.beside_c:make_way_for_allocator",
        "Rename functions that would hide malloc or free",
    ),
    "extend-small-integers": (
        "convert.beside_c:extend_small_integers",
        "Extend narrow integer arguments as C does",
    ),
    "normalize-layouts": (
        "to_llvm.passes:normalize_layouts",
        "Rewrite layouts that are not strided",
    ),
    "reduce-vectors": (
        "convert.vector.passes:reduce_vectors",
        "Rewrite vector ops as those that LLVM has",
    ),
    "expand-copies": ("convert.expand_copy:expand_copies", "Rewrite strided copies as loops"),
    "expand-atomic-extrema": (
        "convert.expand_atomics:expand_atomic_extrema",
        "Rewrite atomic minima and maxima as compare-and-swap loops",
    ),
    "expand-tiny-floats": (
        "convert.arith_expand:expand_tiny_floats",
        "Rewrite conversions of 8-bit and smaller floats as integer ops",
    ),
    "scope-iterations": (
        "convert.iteration_scopes:scope_iterations",
        "Free each iteration's stack buffers at its end",
    ),
    "inline-alloca-scopes": (
        "to_llvm.allocation:inline_alloca_scopes",
        "Save and restore the stack around each scope",
    ),
    "convert-dialects": (
        "to_llvm.passes:convert_present",
        "Lower to the llvm dialect, with a descriptor for each memref",
    ),
    "require-lowered": ("to_llvm.obstacles:require_lowered", "Refuse any op that is left"),
    "trap-faults": (
        "to_llvm.traps:trap_faults",
        "Have failed assertions and divisions by zero raise an error",
    ),
}
# A pipeline imports and runs one of these only if the name of some op starts as it says.
_CONCERNS = {
    "stablehlo-legalize-to-linalg": ("stablehlo.", "chlo.", "sdy."),
    "convert-tm-tensor-to-linalg": ("tm_tensor.",),
    "convert-linalg-to-loops": ("linalg.",),
    "convert-linalg-to-fusable-loops": ("linalg.",),
    "check-linalg-indices": ("linalg.",),
    "expand-softmax": ("linalg.softmax",),
    "convert-bufferization-to-memref": ("bufferization.clone", "bufferization.dealloc"),
    "hoist-guards": ("cf.guard",),
    "lift-cf-to-scf": ("cf.br", "cf.cond_br", "cf.switch"),
    "mem2reg": ("memref.alloca", "llvm.alloca"),
    "test-scf-uplift-while-to-for": ("scf.while",),
    "widen-counters": ("arith.index_cast", "scf.for"),
    "unswitch-loops": ("scf.if",),
    "if-convert": ("scf.if",),
    "expand-index": ("index.",),
    "convert-complex-to-standard": ("complex.",),
    "lower-affine": ("affine.",),
    "approximate-math": ("math.",),
    "reduce-vectors": ("vector.",),
    "expand-realloc": ("memref.realloc",),
    "expand-copies": ("memref.copy",),
    "expand-atomic-extrema": ("memref.atomic_rmw",),
    "expand-tiny-floats": ("arith.extf", "arith.truncf", "arith.scaling"),
    "scope-iterations": ("memref.alloca", "llvm.alloca"),
    "inline-alloca-scopes": ("memref.alloca_scope",),
    "convert-scf-to-cf": ("scf.",),
    "convert-dialects": (
        "arith.",
        "cf.",
        "complex.",
        "func.",
        "math.",
        "memref.",
        "ub.",
        "vector.",
    ),
    "reconcile-unrealized-casts": ("builtin.unrealized_conversion_cast",),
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


def _pass(name: str, where: str, summary: str) -> Pass:
    return Pass(f"{__package__}.{where}", summary, _TITLES.get(name, ""), _CONCERNS.get(name, ()))


FLAGS = {name: _pass(name, *row) for name, row in _TABLE.items()}
INNER = {name: _pass(name, *row) for name, row in _INNER.items()}
