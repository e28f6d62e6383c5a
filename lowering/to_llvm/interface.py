"""How lowered code reports a fault. jit/runtime/faults.ll is the other side."""

from minimlir.ir.location import Location

FAIL, FAULT_VALUES = "minimlir.fail", 3
"""The runtime's function that ends a call. It takes the number of a fault, and so many values."""
Fault = tuple[Location, str]
"""The message has `{0}` and so on for the values."""
