"""Planners read a nest's summary and the cost model, and propose steps. They change no IR."""

from minimlir.lowering.schedule.steps import Step

Plan = list[Step]
"""Steps that are applied for as long as they are legal."""
