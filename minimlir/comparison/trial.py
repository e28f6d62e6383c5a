"""One interpreted call of a function, with a record of its observable behaviour."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from minimlir.dialects import func
from minimlir.interpreter import AssertionFailed, Machine, Stop, Undefined
from minimlir.interpreter.math import libm_function
from minimlir.interpreter.memory import Buffer, MemRef
from minimlir.interpreter.tolerance import InexactFloat
from minimlir.interpreter.values import Complex, Poison, known
from minimlir.ir import Op, Type
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.interfaces import Access
from minimlir.ir.types import AnyMemRefType, VectorType

from .arguments import DISTRIBUTION, Arguments, Generator
from .arrays import buffers_of
from .choices import Choices, stable_hash
from .numbers import Numbers
from .races import ATOMICS, UNORDERED, RaceDetector, commutes

_NO_CONSTANTS = Numbers([])


class Output(NamedTuple):
    """Something printed, or passed to an external function that is called only for its effect."""

    what: str
    value: Any = None
    type: Type | None = None


class Trial(Machine):
    detects_races = False
    unordered: Collection[Op] = ()
    """The atomic ops whose order is taken to be nondeterministic."""

    def __init__(self, function: func.Func, generator: Generator, most_steps: float) -> None:
        assert function.parent
        super().__init__(function.parent, most_steps)
        self.function, self.generator = function, generator(self)
        self.arguments: list[Any] = []
        self.results: list[Any] = []
        self.outputs: list[Output] = []
        self.stop: Stop | None = None
        self.invalid_views: set[str] = set()
        """The names of the ops that made one."""
        self.detector = RaceDetector()
        self._running: Op = function

    def attempt(self, peers: Sequence[func.Func]) -> Trial:
        """Makes the call. `peers` are all the functions that get these arguments."""
        try:
            self.arguments = self.generator.for_call(self.function, peers)
            self._watch(self.arguments)
            self.results = self.call(self.function.sym_name, self.arguments)
            self.results = [self._returned(each) for each in self.results]
        except Stop as stop:
            self.stop = stop.at(self.function)
        return self

    def step(self, op: Op) -> Any:
        outer, self._running = self._running, op
        if isinstance(op, Access) and isinstance(element := op.buffer.type.element, VectorType):
            self.spend(element.size)  # Each lane is a cell of its own.
        outcome = super().step(op)
        if isinstance(outcome, MemRef):
            self._watch([outcome])
        elif isinstance(outcome, Poison) and isinstance(op.result.type, AnyMemRefType):
            self.invalid_views.add(op.name)
        elif op in self.unordered:
            assert isinstance(op, ATOMICS)
            outcome = UNORDERED
            if not commutes(op):
                self[op.memref].store(self.indices(op.indices), UNORDERED)
        self._running = outer
        return outcome

    def _watch(self, values: Sequence[Any]) -> None:
        for buffer in buffers_of(values) if self.detects_races else ():
            buffer.on_write = self._record

    def _record(self, buffer: Buffer, cell: int, value: Any) -> None:
        self.detector.record(self._running, self.iterations, buffer, cell, value)

    def _returned(self, value: Any) -> Any:
        """Snapshots a result. A memref that cannot be read is poison, and no fault yet."""
        try:
            return self.snapshot(value)
        except Undefined as fault:
            self.invalid_views |= {"memref.reinterpret_cast", "memref.view"}
            return Poison(f"a memref that cannot be read: {fault.cause}")

    @property
    def is_defined(self) -> bool:
        return self.stop is None or isinstance(self.stop, AssertionFailed)

    def snapshot(self, value: Any) -> Any:
        """A memref as the array that it holds now."""
        if isinstance(value, np.ndarray):
            self.spend(value.size)  # A splat is free to make, but not to compare.
        return self.tabulate(value.sizes, value.load) if isinstance(value, MemRef) else value

    def write(self, text: str) -> None:
        self.outputs += map(Output, map(repr, text))

    def show(self, value: Any, type: Type, spell: Callable[[Any], str]) -> None:
        self.outputs.append(Output("a number", known(value), type))

    def external_global(self, name: str, memref: MemRef) -> None:
        self.generator.external_global(name, memref)

    def call_external(self, function: Op, arguments: Sequence[Any]) -> list[Any]:
        """Unless it is libm's, some fixed function of its arguments that overwrites its memrefs."""
        assert isinstance(function, func.Func)
        name, type = function.sym_name, function.function_type
        in_libm = libm_function(name, type)
        if in_libm and (poisons := [each for each in arguments if isinstance(each, Poison)]):
            return poisons[:1]  # As a math op does.
        read = [n for n in range(len(arguments)) if "read" in _access(function, n)]
        seen = [self.snapshot(known(arguments[n])) for n in read]
        if type.results:
            key = stable_hash(name, *map(self._fingerprint, seen))
            if in_libm:
                return [in_libm(*seen)]
        else:
            call = f"a call of {spell_symbol(name)}"
            shown = (Output(call, x, type.inputs[n]) for n, x in zip(read, seen, strict=True))
            self.outputs += [Output(call), *shown]
            key = stable_hash(name, len(self.outputs))
        generator = Arguments(Choices(key, {DISTRIBUTION: 0}), _NO_CONSTANTS, self)
        results = [generator.value(result, n) for n, result in enumerate(type.results)]
        is_reader = name.startswith(("print", "verify"))
        written = {
            ("argument", n): each
            for n, each in enumerate(arguments)
            if not is_reader and "write" in _access(function, n)
        }
        # Point by point, so that a memref of any layout gets the elements that a tensor would.
        for label, each in (written | {(n,): each for n, each in enumerate(results)}).items():
            if isinstance(each, MemRef) and each.buffer.kind != "constant":
                self.spend(math.prod(each.sizes))
                for point in each.points():
                    each.store(point, generator.value(each.element, *label, point))
        return results

    def _fingerprint(self, value: Any) -> object:
        if isinstance(value, np.ndarray):
            return value.shape, *map(self._fingerprint, value.flat)
        if isinstance(value, Complex):
            return self._fingerprint(value.real), self._fingerprint(value.imag)
        if isinstance(value, InexactFloat) or not isinstance(value, int | float | str):
            self.unspecified("what an external function makes of a value that is not exact")
        return math.nan if value != value else value


def _access(function: func.Func, n: int) -> str:
    """What the declaration says that the function does with an argument."""
    stated = dict(function.arg_attrs[n].entries) if function.arg_attrs else {}
    return getattr(stated.get("bufferization.access"), "value", "read-write")
