"""Takes checks out of loops, by versioning.

One test before a nest chooses between a copy without the checks that the test covers, and the nest
as it was. So a fault is still met in its own iteration, after all that comes before it.
"""

from __future__ import annotations

from minimlir.dialects import func, scf
from minimlir.ir import UNIT, Op
from minimlir.lowering.analysis.nests import inner_loops, nests
from minimlir.lowering.builders.loops import as_for_loops, as_parallel_loop
from minimlir.lowering.builders.numbers import Number, all_of, value_of
from minimlir.lowering.builders.versions import version
from minimlir.lowering.cleanup.tidy import hoist

from .intervals import Prover
from .ops import Lookup, Require

_WAS_PARALLEL = "minimlir.was_parallel"
"""An attribute, so that the copies of a loop have it too. It does not outlive the pass."""


def hoist_checks(root: Op) -> None:
    """A parallel loop stays so only if no check is left in it: the first fault is reported."""
    kinds = scf.Parallel | scf.Forall
    for op in root.walk():
        for loop in as_for_loops(op) if isinstance(op, kinds) and not op.results else ():
            loop.attrs = {_WAS_PARALLEL: UNIT}
    hoist(root)  # A check can leave a loop only after what it tests has.
    _version_nests(root)
    checking: set[Op | None] = set()
    for op in root.walk_inside_out():
        if op in checking or isinstance(op, Require | Lookup | func.Call | func.CallIndirect):
            checking.add(op.parent)
        if isinstance(op, scf.For) and _WAS_PARALLEL in op.attrs:
            op.attrs = {}
            if op not in checking:
                as_parallel_loop([op])


def _version_nests(root: Op) -> None:
    pending = nests(root)
    while pending:
        loop = pending.pop()
        fallback = _version(loop)
        pending += inner_loops(loop)
        if fallback:  # Where the test is too coarse, narrower ones may still pass.
            for inner in fallback.find(scf.For)[1:]:
                if not inner_loops(inner):
                    _version(inner)


def _is_conditional(check: Op, loop: Op) -> bool:
    around = check.parent
    while isinstance(around, scf.For) and around is not loop:
        around = around.parent
    return around is not loop


def _version(loop: scf.For) -> Op | None:
    """Version the loop on a test that implies its checks, and return the copy that keeps them."""
    prover = Prover(loop)
    covered: dict[Require, Number] = {}
    for check in loop.find(Require):
        proof = prover.prove(check.holds)
        if proof is True:
            check.erase()
        # A branch is often there to avoid the very iterations in which its checks would fail.
        elif isinstance(proof, Number) and not _is_conditional(check, loop):
            covered[check] = proof
    if not covered:
        return None
    fallback = version(loop, value_of(prover.b, all_of(*covered.values())))
    for check in covered:
        check.erase()
    return fallback
