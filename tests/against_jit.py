"""Runs a function in the JIT on the arguments that the interpreter had, and compares the two."""

from dataclasses import replace
from functools import partial

import numpy as np

from minimlir.comparison.arguments import DISTRIBUTION, Arguments
from minimlir.comparison.arrays import View, buffers_of, contents_of, from_python, to_python
from minimlir.comparison.choices import Choices
from minimlir.comparison.differences import argument_names, differences
from minimlir.comparison.numbers import Numbers, boundary_sizes, constants_in
from minimlir.comparison.report import spell_arguments
from minimlir.comparison.trial import Trial
from minimlir.interpreter import TooLong
from minimlir.interpreter.memory import MemRef
from minimlir.interpreter.values import Poison, from_bits, size_of, tabulate, to_bits
from minimlir.ir import I1
from minimlir.ir.types import AnyMemRefType, element_type

_LARGEST_BUFFER = 1 << 18
_MARGIN = 64
"""Cells after each buffer, which must stay as they were."""


class Call(Trial):
    """A call in the interpreter that the JIT can afford too."""

    is_reference = True

    def __init__(self, function, generator, steps):
        super().__init__(function, generator, steps)
        self.make_generator = generator

    def call(self, name, arguments):
        return super().call(name, [*map(_affordable, arguments)])

    def step(self, op):
        if op.name == "memref.alloca" and (op.alignment or 0) > _LARGEST_BUFFER:
            raise TooLong("needs too much stack")
        return _affordable(super().step(op))

    def twin(self):
        """The same arguments, before anything has run."""
        twin = Call(self.function, self.make_generator, float("inf"))
        twin.arguments = twin.generator.for_call(self.function, [self.function])
        return twin

    def __str__(self):
        types = self.function.function_type.inputs
        lines = spell_arguments(argument_names(self.function), self.twin().arguments, types)
        return "\n".join([f"in a call of @{self.function.sym_name}", *lines])


def _affordable(value):
    """A vast buffer costs the interpreter nothing, but the JIT may fail to get it."""
    if isinstance(value, MemRef) and value.buffer.length > _LARGEST_BUFFER:
        raise TooLong("needs too much memory")
    return value


def _is_unreadable(result, type):
    return isinstance(result, Poison) and isinstance(type, AnyMemRefType)


def defined_calls(function, seed, attempts, steps, generator=Arguments):
    """The calls, out of so many attempts, that the interpreter runs to their end."""
    ops, returned = function.parent.walk(), function.function_type.results
    numbers = Numbers(constants_in(ops), boundary_sizes(ops))
    for attempt in range(attempts):
        choices = Choices((seed, attempt))
        call = Call(function, partial(generator, choices, numbers), steps).attempt([function])
        if call.stop is None and not any(map(_is_unreadable, call.results, returned)):
            yield call
        if choices.made.keys() == {DISTRIBUTION}:  # There are no arguments to vary.
            return


def difference_in_jit(call, compiled):
    """The first result or cell in which `compiled` departs from `call`, or None.

    Printed output and globals are not compared. Arguments that the JIT refuses raise its
    `TypeError` or `ValueError`.
    """
    after, type = call.twin(), call.function.function_type
    after.outputs, after.globals = call.outputs, call.globals
    buffers = buffers_of(after.arguments)
    values = [to_python(*each, buffers) for each in zip(after.arguments, type.inputs, strict=True)]
    memories = [*map(_lay_out, buffers)]
    at_first = [bits.copy() for bits in memories]
    returned = compiled(*(each.on(memories) if isinstance(each, View) else each for each in values))
    results = [returned] if len(type.results) == 1 else returned or ()
    after.results = [*map(_from_jit, results, type.results)]
    for n, (old, new) in enumerate(zip(call.arguments, after.arguments, strict=True)):
        if isinstance(new, MemRef):
            bits = memories[values[n].buffer]
            changed = np.flatnonzero(bits != at_first[values[n].buffer]).tolist()
            cells = {
                at: from_bits(int(bits[at]), new.buffer.scalar)
                for at in {*changed, *old.buffer.cells}
            }
            after.arguments[n] = replace(new, buffer=replace(new.buffer, cells=cells))
    difference = next(iter(differences(call, after).values()), None)
    return difference and f"{difference}\n{call}"


def _lay_out(buffer):
    """Its cells as bits. Those that the interpreter never read hold noise."""
    dtype = np.dtype(f"u{size_of(buffer.scalar)}")
    top = 1 if buffer.scalar is I1 else np.iinfo(dtype).max
    bits = np.random.default_rng(0).integers(0, top, buffer.length + _MARGIN, dtype, endpoint=True)
    for at, value in contents_of(buffer).cells.items():
        bits[at] = to_bits(value, buffer.scalar)
    return bits


def _from_jit(value, type):
    if isinstance(value, np.ndarray):
        return tabulate(value.shape, lambda at: _from_jit(value.item(*at), element_type(type)))
    return from_python(value, type)
