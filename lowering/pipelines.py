"""Every pipeline: which passes run, in which order, and why.

A step is the name of a pass in passes.py or of a pipeline here. It gets those of the pipeline's
options that it takes, and any that it states in braces. It is skipped if it ends in `if OPTION` and
that option is off, or if the program has none of the ops that the pass concerns.
"""

from __future__ import annotations

from collections import ChainMap
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from minimlir.ir import Op
from minimlir.ir.types import AnyTensorType
from minimlir.rewrite.passes import (
    Pass,
    Pipeline,
    PipelineError,
    Runner,
    Step,
    Watch,
    make_step,
    options_of,
    unwatched,
)

from .optimize.target import Target
from .passes import FLAGS, INNER
from .schedule.placement import erase_schedule, scripts_in

if TYPE_CHECKING:
    from .schedule.scripts import Script

_TARGET = Target._field_defaults
_ABILITIES = "vector_bits registers fma l1_bytes l2_bytes l3_bytes"


def _given(names: str) -> dict[str, None]:
    """Declare options that only a caller in Python gives, and whose defaults are the steps' own."""
    return dict.fromkeys(names.split())


def has_tensors(root: Op) -> bool:
    for op in root.walk():
        types = [value.type for value in (*op.operands, *op.results)]
        if signature := op.props.get("function_type"):
            types += (*signature.inputs, *signature.results)
        is_global = op.name == "ml_program.global"  # Even one that holds a scalar needs a buffer.
        if is_global or any(isinstance(type, AnyTensorType) for type in types):
            return True
    return False


_OPTIMIZE_TENSORS = Pipeline(
    "lift-cf-to-scf{optimizes}",  # A tensor that a branch passes on is copied.
    "inline{default-pipeline= largest-callee=300}",  # So that fusion sees across calls.
    "canonicalize",
    "widen-counters",
    "unswitch-loops",  # A guard that yields an argument would cost a copy.
    "decompose-tensor-ops",
    "cse",  # Fusion counts the uses of each result.
    "fold-pads if fuse_tensors",
    "select-weights if fuse_tensors",
    "choose-layouts if fuse_tensors",
    "use-winograd if fastmath",
    "absorb-transposes if fuse_tensors",  # Before fusion hides them in other ops.
    "narrow-weights if fuse_tensors",
    "fold-weights if fuse_tensors",
    "fuse-tensor-ops if fuse_tensors",
    "simplify-pads if fuse_tensors",
    "cse",
    "unshare-destinations",  # Nothing that merges equal ops may follow.
    "fuse-tiles if fuse_tensors",
    "eliminate-empty-tensors",
    "sink-reductions if fuse_tensors",
    fuse_tensors=True,
    fastmath=False,
)
_BUFFERIZE = Pipeline(
    "check-tensors if checked",  # Before anything can drop a faulty op.
    "optimize-tensors if optimizes",
    "mark-manual-buffers",  # So that only what the next step allocates is freed.
    "one-shot-bufferize{bufferize-function-boundaries by-value"
    " function-boundary-type-conversion=identity-layout-map}",
    "buffer-deallocation-pipeline",
    "convert-bufferization-to-memref",  # The checks and the optimiser know only memref ops.
    optimizes=True,
    **_given(f"checked fastmath fuse_tensors only_freed remarks {_ABILITIES}"),
)
_OPTIMIZE = Pipeline(
    "lower-foreign-ops{partial}",
    "lift-cf-to-scf{optimizes}",  # Only a callee of one block can be inlined into a loop.
    "bufferize",
    "convert-bufferization-to-memref",  # A program with no tensors may have clones too.
    "mem2reg",  # A callee with allocas is not inlined into a loop.
    # Inlining shows a callee's loops what the caller knows of its buffers.
    "inline{default-pipeline= largest-callee=300}",
    "mem2reg",  # A counter must be a value to be seen counting.
    "test-scf-uplift-while-to-for",
    "version-for-overlap if versions",  # Before any step rebases a view, which hides its range.
    "outline-layers",
    "convert-linalg-to-fusable-loops",
    "expand-index",
    "convert-complex-to-standard",
    "allow-fastmath if fastmath",  # Also in what the last steps have built.
    "lower-affine",
    "fold-strided-views",
    "lower-affine",  # Folding a view gives affine ops again.
    "tidy",  # Constant bounds must show.
    "widen-counters",
    "unswitch-loops",
    "delinearize-subscripts",  # Its test needs the bounds of whole nests.
    "hoist-guards",
    "fuse-loops",
    "outline-nests",  # Before the costly steps, which then see each distinct nest once.
    "optimize-loops",
    "approximate-math",  # It takes only vectors, which the loops now have.
    "optimize-copies",  # Tiling packs its panels with copies.
    "outline-parallel-loops if threads",
    "add-loop-hints",
    "plan-memory if not shares_memory",  # Last, since views of one buffer seem to overlap.
    checked=False,
    shares_memory=False,
    versions=True,
    fuse_tensors=True,
    **_TARGET,
    fma=True,
    fastmath=False,
    remarks=False,
    **_given("schedules script timed is_timed"),
)
_OPTIMIZE_LOOPS = Pipeline(
    "tidy",  # Constant bounds must show.
    "if-convert",
    "time-nests if is_timed",
    "schedule-loops",
    "tidy",
    **_TARGET,
    remarks=False,
    **_given("schedules script timed is_timed"),
)
_LOWER_TO_LLVM = Pipeline(
    "lower-foreign-ops",  # It may give any op.
    "bufferize{optimizes=false}",
    "convert-bufferization-to-memref",  # It gives allocations of any layout, and copies.
    "convert-linalg-to-loops",  # Its bodies may hold any op.
    "expand-index",
    "convert-complex-to-standard",  # It gives math ops.
    "normalize-layouts",  # It gives affine and scf ops.
    "lower-affine",  # It gives scf, arith, memref and vector ops.
    "reduce-vectors",  # It gives scf ops and the primitive vector ops.
    "expand-realloc",  # It gives a copy and an `scf.if`.
    "expand-copies",  # It gives `scf.for` loops.
    "make-way-for-allocator",  # Now that every allocation shows.
    "expand-atomic-extrema",  # It gives arith ops.
    "expand-tiny-floats",
    "guard-stack-and-steps if guards",
    "add-polls if polls",  # In the loops as they will run.
    "scope-iterations",  # It gives scopes.
    "inline-alloca-scopes",  # A scope has one block, so it must go before branches come.
    "convert-scf-to-cf",  # After it any op may add blocks, as an assert does.
    "convert-dialects",  # One walk for all dialects, so no casts. Views need no expansion.
    "convert-scf-to-cf",  # Only now may the scf ops of a `generic_atomic_rmw` add blocks.
    "convert-dialects",
    "reconcile-unrealized-casts",  # From the last step, and from an input that was partly lowered.
    "require-lowered",
    noalias=False,
    **_given("guards polls"),
)
_CHECK = Pipeline(
    "erase-unreachable",  # Only there can a value depend on itself.
    "convert-bufferization-to-memref",
    "expand-index",  # The checks know arith's divisions.
    "lower-affine",
    "check-unstrided",  # A tiled buffer is about to take another shape.
    "normalize-layouts",
    "lower-affine",
    "move-reallocs",
    "scope-iterations",
    "expand-softmax",  # The checks know only linalg ops that are one nest.
    "insert-checks",  # While linalg ops are whole, since expanding them drops dead code.
    "check-linalg-indices",
    "prepare-check-hoisting",
    "hoist-checks",
    "call-check-runtime",
    **_given("findings"),
)
# The JIT runs both for each variant. The whole module has had "bufferize", and "check" if asked.
_JIT_OPTIMIZE = Pipeline(
    "assume-facts if facts",
    "allow-fastmath if fastmath",
    "optimize if optimizes",
    **_given("entry facts optimizes checked shares_memory fastmath threads remarks"),
    **_given(f"schedules script timed is_timed {_ABILITIES}"),
    versions=False,
)
_JIT_LOWER = Pipeline(
    "convert-complex-to-standard",  # It gives math ops.
    "make-way-for-libm",  # While the math ops still show which names are needed.
    "extend-small-integers",
    "lower-to-llvm{noalias}",
    "trap-faults",
    **_given("faults guards polls optimizes"),
)

_DEALLOCATE = Pipeline(
    "ownership-based-buffer-deallocation",  # What it gives needs no simplification.
    "bufferization-lower-deallocations",
    private_function_dynamic_ownership=False,
)


def print_schedule(root: Op, **options: Any) -> None:
    from .schedule.scripts import script_of

    erase_schedule(root)
    schedules: list[Any] = []
    run("optimize", root.clone(), schedules=schedules, **options)
    for op in root.regions[0].entry.append(script_of(schedules, options)).walk():
        op.loc = root.loc


print_schedule.__kwdefaults__ = _OPTIMIZE.options

PASSES = FLAGS | {
    "print-schedule": Pass(print_schedule, "Add the optimiser's decisions, as a transform script"),
    "buffer-deallocation-pipeline": Pass(_DEALLOCATE, "Free each buffer after its last use"),
    "optimize": Pass(_OPTIMIZE, "Run all of the passes for speed, as the JIT does"),
    "optimize-loops": Pass(_OPTIMIZE_LOOPS, "Plan a schedule for each loop nest, and apply it"),
    "lower-to-llvm": Pass(_LOWER_TO_LLVM, "Run the whole way down to the llvm dialect"),
    "test-lower-to-llvm": Pass(
        Pipeline("lower-to-llvm", reassociate_fp_reductions=False), "MLIR's name for lower-to-llvm"
    ),
}
"""What a user may run. Plug-ins add to it."""
_INNER_PIPELINES = {
    "optimize-tensors": Pass(_OPTIMIZE_TENSORS),
    "lower-foreign-ops": Pass(
        Pipeline(
            "stablehlo-legalize-to-linalg",
            "convert-tm-tensor-to-linalg",
            "lower-plugin-ops",
            partial=False,
            **_given("externals"),
        )
    ),
    "hoist": Pass(Pipeline("loop-invariant-code-motion", "cse")),
    "tidy": Pass(Pipeline("canonicalize", "hoist")),
    "bufferize": Pass(_BUFFERIZE, is_needed=has_tensors),
    "check": Pass(_CHECK),
    "jit-optimize": Pass(_JIT_OPTIMIZE),
    "jit-lower": Pass(_JIT_LOWER),
    "jit": Pass(
        Pipeline("jit-optimize", "jit-lower", **_JIT_OPTIMIZE.options | _JIT_LOWER.options)
    ),
    "emit": Pass(
        Pipeline(
            "extend-small-integers",
            "optimize",
            "lower-to-llvm",
            **_given(f"fastmath threads noalias script {_ABILITIES}"),
        )
    ),
}
STEPS = ChainMap(_INNER_PIPELINES, INNER, PASSES)
"""What a pipeline may name. The inner ones come first, so a plug-in's pass may share a name."""


def take_script(module: Op) -> Script | None:
    """Applies the module's script, if it has one, as far as the decisions for the optimiser."""
    if not scripts_in(module):
        return None
    from .schedule.scripts import Script

    def watch(step: Step, op: Op) -> AbstractContextManager[None]:
        names.add(step.name.rpartition(".")[2].replace("_", "-"))
        return nullcontext()

    names: set[str] = set()
    if has_tensors(module):
        run("mark-manual-buffers", module)
    script = Script(module, Runner(STEPS, watch))
    if "one-shot-bufferize" in names and "ownership-based-buffer-deallocation" not in names:
        run("bufferize", module, optimizes=False, only_freed=True)  # Or its buffers would leak.
    return script


def run(name: str, root: Op, watch: Watch = unwatched, **options: Any) -> None:
    step = make_step(name, "", STEPS)
    if unknown := options.keys() - options_of(step.function):
        raise PipelineError(f"the pass '{name}' has no option '{min(unknown)}'")
    Runner(STEPS, watch).run(step._replace(options=options), root)
