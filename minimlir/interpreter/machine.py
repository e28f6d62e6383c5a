"""Runs blocks op by op. Each dialect's file says what its ops do, in `rules`."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from minimlir.ir import Block, Mixed, Op, Region, SymbolTable, Type, Value
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.traits import CONSTANT, TERMINATOR
from minimlir.rewrite import Patterns

from .memory import Buffer, MemRef, scalars_in
from .stops import Stop, TooLong, Undefined, Unspecified, Unsupported, require
from .values import Array, Point, Poison, known, size_of, tabulate

rules = Patterns()
"""A rule takes the op and the machine. It returns the result, or a list if there may be several.
A terminator with no rule hands its operands to the op around it."""


class Jump(NamedTuple):
    """What a branch's rule returns."""

    target: Block
    values: Sequence[Any]


class Iteration(NamedTuple):
    """Of a parallel loop, or of the parallel dimensions of a linalg op."""

    loop: Op
    start: int
    """The step at which the loop began, which tells its executions apart."""
    point: Point


class Machine:
    """One run of a module. A subclass may model its environment."""

    is_reference = False
    """Whether this run is the reference for others. It then tracks an error bound for each float,
    and stops where the outcome is nondeterministic."""
    runs_backwards = False
    """The order in which parallel loops run, which should not matter."""

    def __init__(self, module: Op, most_steps: float = math.inf) -> None:
        self.symbols = SymbolTable(module)
        self.resources = getattr(module, "resources", {})
        self.steps, self.most_steps = 0, most_steps
        self.values: dict[Value, Any] = {}
        """Of the current call."""
        self.globals: dict[str, MemRef] = {}
        self.variables: dict[str, Any] = {}
        """The value of each `ml_program.global` that has been used."""
        self.stack: list[Buffer] = []
        self.addresses: dict[Buffer, int] = {}
        self.points: dict[Op | None, Point] = {}
        """Where each running linalg op is in its loops."""
        self.iterations: tuple[Iteration, ...] = ()
        """Those that are running, outermost first."""
        self.shared: dict[Value, Array] = {}
        """The result so far for each tensor that a running `scf.forall` shares."""
        self._constants: dict[Op, Any] = {}

    def __getitem__(self, value: Value) -> Any:
        return self.values[value]

    def all(self, values: Iterable[Value]) -> list[Any]:
        return [self.values[value] for value in values]

    def known(self, item: Mixed) -> Any:
        """An operand that the op acts on, so that poison is undefined behaviour."""
        return item if isinstance(item, int) else known(self.values[item])

    def indices(self, items: Iterable[Mixed]) -> Point:
        values = self.values
        point = tuple([item if isinstance(item, int) else values[item] for item in items])
        return tuple(map(known, point)) if Poison in map(type, point) else point

    def spend(self, steps: int) -> None:
        if self.steps + steps > self.most_steps:
            raise TooLong(f"takes more than {self.most_steps:,} steps")
        self.steps += steps

    def tabulate(self, shape: Sequence[int], element: Callable[[Point], Any]) -> Array:
        require(min(shape, default=0) >= 0, "the sizes {} include a negative one", shape)
        self.spend(math.prod(shape))
        return tabulate(shape, element)

    def unspecified(self, what: str) -> None:
        if self.is_reference:
            raise Unspecified(f"depends on {what}")

    def require_aligned(self, op: Op, memref: MemRef, point: Point) -> None:
        """An op with an `alignment` promises that the element's address is a multiple of it."""
        if not (alignment := op.props.get("alignment")):
            return
        size, allocation = size_of(memref.buffer.scalar), memref.buffer.origin
        if alignment > ((allocation and allocation.props.get("alignment")) or size):
            self.unspecified("where a buffer happens to start")
        scalar, count = scalars_in(memref.element)
        position = memref.offset + sum(map(int.__mul__, point, memref.strides))
        byte = memref.base * size + position * count * size_of(scalar)
        require(byte % alignment == 0, "byte {} of a buffer is not aligned to {}", byte, alignment)

    def call(self, name: str, arguments: Sequence[Any]) -> list[Any]:
        function = self.symbols[name]
        if function.regions[0].is_empty:
            return self.call_external(function, arguments)
        outer, self.values, self.shared = (self.values, self.shared), {}, {}
        with self.stack_frame():
            results = self.run(function.regions[0], *arguments)
        self.values, self.shared = outer
        return results

    @contextmanager
    def stack_frame(self) -> Iterator[None]:
        """An allocation scope, at whose end its `memref.alloca`s are freed."""
        depth = len(self.stack)
        yield
        while len(self.stack) > depth:
            self.stack.pop().ending = "its scope has ended"

    def run(self, region: Region, *arguments: Any) -> list[Any]:
        """Run a region to its end, and give the operands of its last terminator."""
        jump, values = Jump(region.entry, arguments), self.values
        while True:
            values.update(zip(jump.target.arguments, jump.values, strict=True))
            for op in jump.target:
                outcome = self.step(op)
                if op.traits & TERMINATOR:
                    if not isinstance(outcome, Jump):
                        return self.all(op.operands)
                    jump = outcome
                elif isinstance(outcome, list):
                    for result in op.results:
                        values[result] = outcome[result.index]
                elif op.results:
                    values[op.results[0]] = outcome

    def step(self, op: Op) -> Any:
        try:
            self.spend(1)
            if op in self._constants:
                return self._constants[op]
            if not (found := rules[type(op)]):
                if op.traits & TERMINATOR and not op.successors:
                    return None
                raise Unsupported
            outcome = found[0](op, self)
            if op.traits & CONSTANT:
                self._constants[op] = outcome
            return outcome
        except RecursionError:
            stop: Stop = TooLong("is in calls and regions that nest too deeply")
        except Stop as raised:
            stop = raised
        if stop.op is None:
            stop.op = op
        elif "callee" in op.declaration.fields:
            stop.notes.append((op, "it is reached from this call"))
        raise stop

    # The environment: external symbols and output.

    def call_external(self, function: Op, arguments: Sequence[Any]) -> list[Any]:
        name = spell_symbol(function.props["sym_name"])
        raise Unsupported(f"the external function {name}")

    def external_global(self, name: str, memref: MemRef) -> None:
        """Give contents to a global that is defined elsewhere."""
        raise Undefined(f"{spell_symbol(name)} has no definition")

    def write(self, text: str) -> None:
        """Print fixed text."""
        sys.stdout.write(text)

    def show(self, value: Any, type: Type, spell: Callable[[Any], str]) -> None:
        """Print a scalar."""
        self.write(spell(known(value)))
