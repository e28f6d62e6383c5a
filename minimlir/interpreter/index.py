"""The index dialect, whose ops have the semantics of their arith counterparts."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import index

from .elementwise import compute
from .machine import Machine, rules
from .values import constant


@rules.on(index.Known)
def number(op: index.Known, m: Machine) -> Any:
    return constant(op.constant(), m.resources)


@rules.on(index.IndexOp)
def as_twin(op: index.IndexOp, m: Machine) -> list[Any]:
    twin = op.as_arith()
    try:
        return compute(twin, m, m.all(op.operands))
    finally:
        twin.set_operands([])
