"""Names the values and blocks of printed IR, as MLIR does."""

from __future__ import annotations

from sys import intern

from minimlir.ir import Block, Op, Region, Value


class Names:
    """A region's own values are numbered first. Each region inside goes on from there."""

    def __init__(self, root: Op, generic: bool) -> None:
        self.values: dict[Value, str] = {}
        self.definitions: dict[Op, str] = {}
        """For an op with several results, the text before its `=`."""
        self.blocks: dict[Block, int] = {}
        self._generic = generic
        self._taken: dict[str, None] = {}  # In order, so that a finished region's can be dropped.
        self._value = self._argument = self._conflict = 0
        self._name_results(root)
        pending = [(region, self._state()) for region in root.regions]
        while pending:
            region, (value, argument, conflict, taken) = pending.pop()
            if not generic:  # The generic form never reuses a number.
                self._value, self._argument, self._conflict = value, argument, conflict
            while len(self._taken) > taken:
                self._taken.popitem()
            nested = self._name_region(region)
            state = self._state()
            pending += [(inner, state) for inner in nested]

    def _state(self) -> tuple[int, int, int, int]:
        return self._value, self._argument, self._conflict, len(self._taken)

    def _fresh(self, hint: str = "") -> str:
        if not hint:
            self._value += 1
            return intern(f"%{self._value - 1}")  # Every function has a %0.
        name = hint
        while name in self._taken:
            name = f"{hint}_{self._conflict}"
            self._conflict += 1
        self._taken[name] = None
        return intern(f"%{name}")

    def _name_region(self, region: Region) -> list[Region]:
        nested: list[Region] = []
        for number, block in enumerate(region):
            self.blocks[block] = number
            hinted = not number and not self._generic and region.op
            hints = hinted.argument_hints(block) if hinted else ()
            for argument, hint in zip(block.arguments, hints, strict=False):
                self.values[argument] = self._fresh(hint)
            for argument in block.arguments[len(hints) :]:
                self.values[argument] = self._fresh("" if number else f"arg{self._argument}")
                self._argument += not number
            for op in block:
                if op.results:
                    self._name_results(op)
                nested += op.regions
        return nested

    def _name_results(self, op: Op) -> None:
        hints = {} if self._generic or not op.results else op.result_hints()
        if len(op.results) == 1:
            self.values[op.results[0]] = self._fresh(hints.get(0, ""))
        elif op.results:
            starts = sorted({0, *hints})
            groups = []
            for start, end in zip(starts, [*starts[1:], len(op.results)], strict=True):
                name = self._fresh(hints.get(start, ""))
                groups.append(name if end - start == 1 else f"{name}:{end - start}")
                for number, result in enumerate(op.results[start:end]):
                    self.values[result] = name if end - start == 1 else f"{name}#{number}"
            self.definitions[op] = ", ".join(groups)
