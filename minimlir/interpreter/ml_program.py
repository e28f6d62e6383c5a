"""The globals of the ml_program dialect."""

from __future__ import annotations

from typing import Any

from minimlir.dialects import ml_program

from .machine import Machine, rules
from .stops import Unsupported
from .values import constant


@rules.on(ml_program.Load)
def load(op: ml_program.Load, m: Machine) -> Any:
    if op.symbol not in m.variables:
        if (value := m.symbols[op.symbol].props["value"]) is None:
            raise Unsupported("a global that has no value yet")
        m.variables[op.symbol] = constant(value, m.resources)
    return m.variables[op.symbol]


@rules.on(ml_program.Store)
def store(op: ml_program.Store, m: Machine) -> None:
    m.variables[op.symbol] = m[op.value]
