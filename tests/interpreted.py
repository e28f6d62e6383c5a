"""Calls the interpreter on NumPy arrays, so that tests of compiled code can judge it too."""

from functools import partial

import numpy as np

from minimlir.interpreter import Machine
from minimlir.interpreter.memory import allocate
from minimlir.interpreter.values import Poison, from_bits, to_bits


class Interpreted:
    """Like a compiled library, for functions that return nothing. Poison is left unwritten."""

    def __init__(self, module):
        self.module = module

    def __getitem__(self, name):
        return partial(self.call, name)

    def call(self, name, *arguments):
        machine = Machine(self.module)
        types = machine.symbols[name].function_type.inputs
        values = [*map(as_value, arguments, types)]
        machine.call(name, values)
        for array, memref in zip(arguments, values, strict=True):
            if isinstance(array, np.ndarray) and array.flags.writeable:
                for at in memref.points():
                    if not isinstance(element := memref.load(at), Poison):
                        raw(array)[at] = to_bits(element, memref.element)


def raw(array):
    return array.view(f"u{array.itemsize}")


def as_value(argument, type):
    if not isinstance(argument, np.ndarray):
        return from_bits(int(raw(np.asarray(argument))), type)
    strides = [stride // argument.itemsize for stride in argument.strides]
    memref = allocate(type.element, argument.shape, "heap", strides=strides)
    for at in memref.points():
        memref.store(at, from_bits(int(raw(argument)[at]), type.element))
    return memref
