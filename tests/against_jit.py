"""Runs a function in the JIT on the arguments that the interpreter had, and compares the two."""

from dataclasses import replace

import numpy as np

from minimlir.comparison.arguments import Arguments
from minimlir.comparison.choices import Choices
from minimlir.comparison.differences import argument_names, differences
from minimlir.comparison.numbers import Numbers, constants_in
from minimlir.comparison.report import spell_arguments
from minimlir.comparison.trial import Trial
from minimlir.interpreter import TooLong
from minimlir.interpreter.memory import MemRef
from minimlir.interpreter.values import Complex, Poison, fit, from_bits, size_of, tabulate, to_bits
from minimlir.ir import I1, IntegerType
from minimlir.ir.types import AnyMemRefType, element_type
from minimlir.jit.boundary.dtypes import dtypes_of

_LARGEST_BUFFER = 1 << 18
_MARGIN = 64
"""Cells after each buffer, which must stay as they were."""


class Call(Trial):
    """A call in the interpreter, which remembers the cells that it read from its arguments."""

    is_standard = True

    def __init__(self, function, choices, numbers, steps, generator):
        super().__init__(function, choices, numbers, steps)
        self.generator, self.inputs = generator(choices, numbers, self), {}

    def call(self, name, arguments):
        for each in arguments if not self.inputs and not self.values else ():
            if isinstance(each, MemRef) and each.buffer not in self.inputs:
                self._watch(_affordable(each).buffer)
        return super().call(name, arguments)

    def _watch(self, buffer):
        read = self.inputs[buffer] = {}
        choose = buffer.initial
        buffer.initial = lambda at: read[at] if at in read else read.setdefault(at, choose(at))

    def step(self, op):
        if op.name == "memref.alloca" and (op.alignment or 0) > _LARGEST_BUFFER:
            raise TooLong("needs too much stack")
        return _affordable(super().step(op))

    def twin(self):
        """The same arguments, before anything has run."""
        twin = Call(self.function, self.choices, self.numbers, float("inf"), type(self.generator))
        twin.arguments = twin.generator.for_call(self.function, [self.function])
        return twin

    def __str__(self):
        types = self.function.function_type.inputs
        lines = spell_arguments(argument_names(self), self.twin().arguments, types)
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
    numbers, returned = Numbers(constants_in(function.parent)), function.function_type.results
    for attempt in range(attempts):
        choices = Choices((seed, attempt))
        call = Call(function, choices, numbers, steps, generator).attempt([function])
        if call.stop is None and not any(map(_is_unreadable, call.results, returned)):
            yield call
        if choices.made.keys() == {("distribution",)}:  # There are no arguments to vary.
            return


def difference_in_jit(call, compiled):
    """The first result or cell in which `compiled` departs from `call`, or None.

    Printed output and globals are not compared. Arguments that the JIT refuses raise its
    `TypeError` or `ValueError`.
    """
    after, type = call.twin(), call.function.function_type
    after.outputs, after.globals = call.outputs, call.globals
    buffers = {
        new.buffer: _lay_out(old.buffer, call.inputs[old.buffer])
        for old, new in zip(call.arguments, after.arguments, strict=True)
        if isinstance(old, MemRef)
    }
    at_first = {buffer: bits.copy() for buffer, bits in buffers.items()}
    arguments = zip(after.arguments, type.inputs, strict=True)
    returned = compiled(*(_to_jit(value, each, buffers) for value, each in arguments))
    results = [returned] if len(type.results) == 1 else returned or ()
    after.results = [*map(_from_jit, results, type.results)]
    for n, (old, new) in enumerate(zip(call.arguments, after.arguments, strict=True)):
        if isinstance(new, MemRef):
            bits = buffers[new.buffer]
            changed = np.flatnonzero(bits != at_first[new.buffer]).tolist()
            cells = {
                at: from_bits(int(bits[at]), new.buffer.scalar)
                for at in {*changed, *old.buffer.cells}
            }
            after.arguments[n] = replace(new, buffer=replace(new.buffer, cells=cells))
    difference = next(differences(call, after), None)
    return difference and f"{difference}\n{call}"


def _lay_out(buffer, inputs):
    """Its cells as bits. Those that the interpreter never read hold noise."""
    if not dtypes_of(buffer.scalar):
        raise TypeError(f"NumPy has no {buffer.scalar}")
    dtype = np.dtype(f"u{size_of(buffer.scalar)}")
    top = 1 if buffer.scalar is I1 else np.iinfo(dtype).max
    bits = np.random.default_rng(0).integers(0, top, buffer.length + _MARGIN, dtype, endpoint=True)
    for at, value in inputs.items():
        bits[at] = to_bits(value, buffer.scalar)
    return bits


def _to_jit(value, type, buffers):
    if isinstance(value, MemRef):
        if value.remap or not dtypes_of(value.element):
            raise TypeError(f"NumPy has no {type}")
        dtype = dtypes_of(value.element)[0]
        start = 0 if 0 in value.sizes else (value.base + value.offset) * dtype.itemsize
        strides = [stride * dtype.itemsize for stride in value.strides]
        return np.ndarray(value.sizes, dtype, buffers[value.buffer], start, strides)
    if isinstance(value, Complex):
        return complex(value.real, value.imag)
    if type is I1 or (isinstance(type, IntegerType) and type.sign == "u"):
        return to_bits(value, type)
    if isinstance(value, float) and to_bits(float(value), type) != to_bits(value, type):
        raise ValueError("a Python float does not carry this NaN's bits")
    return value


def _from_jit(value, type):
    if isinstance(value, np.ndarray):
        return tabulate(value.shape, lambda at: _from_jit(value.item(*at), element_type(type)))
    return Complex(value.real, value.imag) if isinstance(value, complex) else fit(value, type)
