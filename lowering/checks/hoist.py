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
from minimlir.lowering.cleanup.cse import cse
from minimlir.lowering.cleanup.licm import hoist_invariants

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
    hoist_invariants(root)  # A check can leave a loop only after what it tests has.
    cse(root)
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
        fast = _version(loop)
        pending += inner_loops(fast)
        if fast is not loop:  # Where the test is too coarse, narrower ones may still pass.
            for inner in loop.find(scf.For)[1:]:
                if not inner_loops(inner):
                    _version(inner)


def _is_conditional(check: Op, loop: Op) -> bool:
    around = check.parent
    while isinstance(around, scf.For) and around is not loop:
        around = around.parent
    return around is not loop


def _version(loop: scf.For) -> scf.For:
    """Version the loop on a test that implies its checks, and return the fast copy."""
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
        return loop
    b, results = prover.b, loop.results
    users = [set(result.users) for result in results]
    fast = loop.clone()
    for original, copy in zip(loop.find(Require), fast.find(Require), strict=True):
        if original in covered:
            copy.erase()
    test = value_of(b, all_of(*covered.values()))
    choice = scf.build_if(b, test, lambda: b.add(fast).results, lambda: results)
    choice.otherwise.entry.insert(loop, choice.otherwise.entry.first)
    for old, new, its_users in zip(results, choice.results, users, strict=True):
        old.replace_uses(new, its_users.__contains__)
    return fast
