"""A function's body: names for its values, and phis for its block arguments."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count

from minimlir.ir import Block, Invalid, LocatedError, Op, Region, Value
from minimlir.ir.dominance import reverse_postorder
from minimlir.ir.traits import CONSTANT

from .instructions import rules
from .line_table import DebugInfo
from .refusals import check, require_few_parts
from .reproducible import reproducible
from .values import densified, spell_constant, spell_type
from .workarounds import workarounds

_RULES = workarounds + reproducible + rules


def untranslatable(op: Op) -> LocatedError:
    if op.name == "builtin.module":
        return op.error("is nested in another, but LLVM IR has only one module")
    if op.name.startswith("llvm."):
        return op.error("cannot stand here in LLVM IR")
    return op.error("is not in the llvm dialect: lower it first, as --lower-to-llvm does")


def constant_text(op: Op) -> str:
    """LLVM has no instruction for a constant. Each use spells it out."""
    if not op.name.startswith("llvm."):
        raise untranslatable(op)
    try:
        return spell_constant(densified(op.constant(), op), op.result.type)
    except Invalid as fault:
        raise op.error(str(fault)) from None


class Body:
    """What an instruction's rule calls on to spell its operands and its edges."""

    def __init__(self, region: Region, debug: DebugInfo | None = None) -> None:
        # In this order each value is named before it is used. Unreachable blocks are left out.
        self.blocks = reverse_postorder(region)
        self.labels = {block: f"bb{number}" for number, block in enumerate(self.blocks)}
        self.names: dict[Value, str] = {}
        self._debug, self._given = debug, debug.names if debug else {}
        for argument in region.entry.arguments:
            self.names[argument] = self._given.get(argument, f"%arg{argument.index}")
        self.incoming: dict[Block, dict[str, list[Value]]] = {block: {} for block in self.blocks}
        """For each block, what it is passed from each label."""
        self.detours: list[str] = []
        self._lines: list[str] = []
        self._numbers = count()

    def typed(self, value: Value) -> str:
        return f"{spell_type(value.type)} {self.names[value]}"

    def listed(self, values: Iterable[Value]) -> str:
        return ", ".join([f"{spell_type(value.type)} {self.names[value]}" for value in values])

    def edge(self, branch: Op, edge: int) -> str:
        """A phi cannot tell apart two edges from one block, so each gets a block of its own."""
        target = branch.successors[edge]
        source, label = self.labels[branch.block], self.labels[target]
        if target.arguments and target.users[branch] > 1:
            source = f"{source}.{edge}"
            self.detours.append(f"{source}:\n  br label %{label}")
            label = source
        self.incoming[target][source] = branch.passed(edge) or []
        return f"label %{label}"

    def _new_name(self) -> str:
        return f"%v{next(self._numbers)}"

    def add(self, instruction: str, name: str | None = None) -> str:
        """Put an instruction that has a result in the block in hand. Gives the result's name."""
        name = name or self._new_name()
        self._lines.append(f"  {name} = {instruction}")
        return name

    def instruction(self, op: Op) -> str:
        check(op)
        for rule in _RULES[type(op)]:
            if text := rule(op, self):
                return str(text)
        raise untranslatable(op)

    def _instructions(self, block: Block) -> list[str]:
        self._lines = []
        for op in block:
            first = len(self._lines)
            try:
                if op.traits & CONSTANT:
                    self.names[op.result] = constant_text(op)
                elif op.results:
                    name = self._given.get(op.results[0])
                    self.names[op.results[0]] = self.add(self.instruction(op), name)
                else:
                    self._lines.append(f"  {self.instruction(op)}")
                for result in op.results:
                    require_few_parts(result.type)
            except Invalid as fault:
                raise op.error(str(fault)) from None
            if self._debug:
                node = self._debug.node(op)
                self._lines[first:] = [f"{line}, !dbg {node}" for line in self._lines[first:]]
        return self._lines

    def _phi(self, argument: Value) -> str:
        edges = self.incoming[argument.block].items()
        sources = (f"[ {self.names[passed[argument.index]]}, %{label} ]" for label, passed in edges)
        return f"  {self.names[argument]} = phi {spell_type(argument.type)} {', '.join(sources)}"

    def text(self) -> str:
        instructions = {}
        for block in self.blocks:
            if block is not self.blocks[0]:
                for argument in block.arguments:
                    self.names[argument] = self._given.get(argument) or self._new_name()
            instructions[block] = self._instructions(block)
        lines = []
        for block in self.blocks:
            lines.append(f"{self.labels[block]}:")
            if block is not self.blocks[0]:
                lines += map(self._phi, block.arguments)
            lines += instructions[block]
        return "\n".join(lines + self.detours)
