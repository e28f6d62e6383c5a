"""Loop versioning: a test before a loop chooses between it and a copy of it."""

from __future__ import annotations

from minimlir.dialects import scf
from minimlir.dialects.arith.poison import may_be_poison
from minimlir.ir import Builder, Op, Value


def is_testable(value: Value, loop: scf.For) -> bool:
    """Whether a test before the loop may use the value, which the loop itself might never use."""
    bounds = loop.operands[:3]
    return not loop.contains(value) and not may_be_poison(value, bounds, trusts_inputs=True)


def version(loop: Op, condition: Value) -> Op:
    """Run the loop only if the condition holds, and otherwise a copy, which is returned."""
    b, copy = Builder().move_before(loop), loop.clone()
    choice = b.add(scf.If(condition, returns=loop.result_types))
    for old, new in zip(loop.results, choice.results, strict=True):
        old.replace_uses(new)
    b.build_block(choice.then, (), lambda: b.add(loop), scf.Yield)
    b.build_block(choice.otherwise, (), lambda: copy, scf.Yield)
    return copy
