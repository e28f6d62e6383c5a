"""Resolves the names of values and blocks while parsing. A use may come before its definition."""

from __future__ import annotations

from collections.abc import Sequence
from sys import intern

from minimlir.ir import Block, Region, Type, Value
from minimlir.ir.diagnostics import LocatedError, count
from minimlir.ir.location import Position, Source

from .reader import Use


class Scopes:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.values: dict[str, Sequence[Value]] = {}
        self.offsets: dict[str, int] = {}
        self.awaited: dict[str, dict[int, tuple[Value, Use]]] = {}
        """A stand-in for each value that has been used but not yet defined."""
        self.open: list[tuple[list[str], dict[str, tuple[Block, Use]]]] = []
        """For each open region: the values that it defines, and the blocks that it names."""

    def error(self, use: Use, message: str) -> LocatedError:
        return LocatedError(Position(self.source, use.offset), message)

    def enter(self) -> None:
        self.open.append(([], {}))

    def leave(self) -> None:
        names, blocks = self.open.pop()
        for name in names:
            del self.values[name]
        for block, use in blocks.values():
            if block.chain is None:
                raise self.error(use, f"the block {use.name} is not defined in this region")
        if not self.open and self.awaited:
            uses = (use for group in self.awaited.values() for _, use in group.values())
            first = min(uses, key=lambda use: use.offset)
            raise self.error(first, f"use of undeclared SSA value {first.name}")

    def define(self, use: Use, values: Sequence[Value]) -> None:
        name = use.name
        if "#" in name:
            raise self.error(use, "a definition cannot have a result number")
        if name in self.values:
            error = self.error(use, f"redefinition of SSA value {name}")
            raise error.note(Position(self.source, self.offsets[name]), "it was first defined here")
        self.values[name], self.offsets[name] = values, use.offset
        self.open[-1][0].append(name)
        if len(values) == 1:
            values[0].name = intern(name)  # Every function has a %0.
        else:
            for number, value in enumerate(values):
                value.name = f"{name}#{number}"
        if name in self.awaited:
            for stand_in, earlier in self.awaited.pop(name).values():
                value = self.resolve(earlier, None)
                if value.type is not stand_in.type:
                    message = f"{name} is defined as {value.type}, but was used as {stand_in.type}"
                    position = Position(self.source, earlier.offset)
                    raise self.error(use, message).note(position, "it was used here")
                stand_in.replace_uses(value)

    def resolve(self, use: Use, type: Type | None) -> Value:
        """The value that `use` names. The syntax says that it has `type`, unless that is None."""
        name, number = use.name, 0
        if "#" in name:
            name, _, digits = name.partition("#")
            number = int(digits[:20])
        values = self.values.get(name)
        if values is None:
            if type is None:
                raise self.error(use, f"use of undeclared SSA value {name}")
            group = self.awaited.setdefault(name, {})
            value, first = group.setdefault(number, (Value(type, Block(), 0), use))
            self.offsets[name] = first.offset
        elif number < len(values):
            value = values[number]
        else:
            raise self.error(use, f"{name} has only {count(len(values), 'result')}")
        if value.type is not type and type is not None:
            error = self.error(use, f"{use.name} is used as {type}, but its type is {value.type}")
            raise error.note(Position(self.source, self.offsets[name]), "it got that type here")
        return value

    def block(self, use: Use) -> Block:
        blocks = self.open[-1][1]
        if use.name not in blocks:
            blocks[use.name] = Block(), use
        return blocks[use.name][0]

    def define_block(self, use: Use, region: Region) -> Block:
        block = self.block(use)
        if block.chain is not None:
            raise self.error(use, f"redefinition of block {use.name}")
        return region.append(block)
