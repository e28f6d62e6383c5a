"""Asks z3 whether a claim holds for all integers."""

import z3

# A count of z3's steps, so that the answer does not depend on the machine's speed.
RESOURCE_LIMIT = 20_000_000


def example(*facts):
    """Numbers that make all the facts true, or None. The test fails if z3 cannot tell."""
    solver = z3.SimpleSolver()
    solver.set(rlimit=RESOURCE_LIMIT)
    solver.add(*facts)
    answer = solver.check()
    assert answer != z3.unknown, f"z3 gave up on {facts}"
    return solver.model() if answer == z3.sat else None


class Refuted(AssertionError):
    pass


def prove(hypotheses, *claims):
    for claim in claims:
        found = example(*hypotheses, z3.Not(claim))
        if found is not None:
            raise Refuted(f"{claim} is false for {found}")
