"""`--sccp`: sparse conditional constant propagation.

It assumes that no block runs and that no value varies, until it finds otherwise. So it sees
constants that go round loops, through calls, and past branches that are never taken.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from minimlir.dialects import cf, func, scf
from minimlir.ir import CHANGED, Block, Builder, Op, SymbolTable, Value
from minimlir.ir.effects import is_dead
from minimlir.ir.interfaces import Carrier
from minimlir.ir.symbols import referenced_symbols
from minimlir.ir.traits import CONSTANT, ISOLATED, SYMBOL_TABLE, UNREGISTERED


def sccp(root: Op) -> None:
    states = _Solver(root).solve()
    placed: dict[tuple[Block, Value], Value] = {}
    for value, constant in states.items():
        if constant and constant.op and value.users and value.constant is None:
            block = _constant_block(value.block, root)
            if (block, constant) not in placed:
                placed[block, constant] = block.insert(constant.op.clone(), block.first).result
            value.replace_uses(placed[block, constant])
    for op in reversed(root.walk()):
        if op.results and not op.regions and all(map(states.get, op.results)) and is_dead(op):
            op.erase()


def _constant_block(block: Block, root: Op) -> Block:
    """Where the constants for a block go: at the top of its function."""
    while (op := block.parent) and op is not root and not op.traits & (ISOLATED | UNREGISTERED):
        block = op.block
    return block.region.entry


class _Solver:
    def __init__(self, root: Op) -> None:
        self.states: dict[Value, Value | None] = {}
        """The constant that a value is, or None if it varies. One not yet computed is absent."""
        self.constants: dict[Any, Value] = {}
        """One value for each distinct constant, outside the program."""
        self.live: set[Block] = set()
        self.pending: dict[Op, None] = {root: None}
        self.flows: dict[Op, list[tuple[Value, Value]]] = defaultdict(list)
        """For each op, which of its operands it hands to which value."""
        self.received: set[Value] = set()
        """The values that get nothing but what flows to them."""
        for op in root.walk():
            if isinstance(op, Carrier):
                for channel in op.channels():
                    for sent, received in channel.lanes():
                        for sender, value in zip(channel.senders, sent, strict=True):
                            self.connect(sender, [value] * len(received), received)
        if root.traits & SYMBOL_TABLE:
            self.connect_calls(root)

    def connect(self, sender: Op, sent: Sequence[Value], received: Sequence[Value]) -> None:
        self.flows[sender] += zip(sent, received, strict=True)
        self.received.update(received)

    def connect_calls(self, module: Op) -> None:
        functions = {
            name: op for name, op in SymbolTable(module).items() if isinstance(op, func.Func)
        }
        calls = {call for function in functions.values() for call in function.find(func.Call)}
        calls -= {
            op for inner in module.walk()[1:] if inner.traits & SYMBOL_TABLE for op in inner.walk()
        }
        others = (op for op in module.walk() if op not in calls)
        escaping = {path[0] for op in others for path in referenced_symbols(op)}
        returns = {name: [*op.find(func.Return)] for name, op in functions.items()}
        for call in calls:
            callee = functions[call.callee]
            if callee.body.first and not callee.is_public and call.callee not in escaping:
                self.connect(call, call.operands, callee.body.entry.arguments)
            for end in returns[call.callee]:
                self.connect(end, end.operands, call.results)

    def solve(self) -> dict[Value, Value | None]:
        while self.pending:
            self.visit(self.pending.popitem()[0])
        return self.states

    def meet(self, value: Value, state: Value | None) -> None:
        """Lowers a value in the lattice, by one more thing that it may be."""
        if value in self.states and self.states[value] in (state, None):
            return
        self.states[value] = None if value in self.states else state
        self.pending.update((user, None) for user in value.users if user.block in self.live)

    def send(self, pairs: Iterable[tuple[Value, Value]]) -> None:
        for sent, received in pairs:
            if sent in self.states:
                self.meet(received, self.states[sent])

    def vary(self, values: Iterable[Value]) -> None:
        for value in values:
            if value not in self.received:
                self.meet(value, None)

    def reach(self, block: Block) -> None:
        if block not in self.live:
            self.live.add(block)
            self.pending.update(dict.fromkeys(reversed([*block])))

    def taken(self, op: Op, count: int) -> Sequence[int]:
        """Which of its successors or regions the op may go to."""
        if not isinstance(op, cf.CondBr | cf.Switch | scf.If):
            return range(count)
        if op.operands[0] not in self.states:
            return ()
        if not (flag := self.states[op.operands[0]]) or flag.as_int is None:
            return range(count)
        if isinstance(op, cf.Switch):
            return [next((n for n, case in enumerate(op.numbers, 1) if case == flag.as_int), 0)]
        return [0 if flag.as_int else 1]

    def visit(self, op: Op) -> None:
        self.send(self.flows.get(op, ()))
        for edge in self.taken(op, len(op.successors)) if op.successors else ():
            self.reach(target := op.successors[edge])
            if (passed := op.passed(edge)) is None:
                self.vary(target.arguments)
            else:
                self.send(zip(passed, target.arguments, strict=True))
        for number in self.taken(op, len(op.regions)) if op.regions else ():
            if entry := op.regions[number].first:
                self.reach(entry)
                self.vary(entry.arguments)
        if op.regions or op.successors or isinstance(op, func.Call):
            self.vary(op.results)
        elif op.results and all(operand in self.states for operand in op.operands):
            for result, value in zip(op.results, self.evaluate(op), strict=True):
                self.meet(result, value)

    def evaluate(self, op: Op) -> list[Value | None]:
        """Fold a copy of the op, which has constants for those operands that are."""
        if op.traits & CONSTANT:
            return [self.interned(op.result)]
        trial = op.clone({value: self.states[value] or value for value in op.operands})
        op.block.insert(trial, op)
        while (folded := trial.fold()) is CHANGED:
            pass
        values = op.results if folded is None else Builder(loc=op.loc).materialize(trial, folded)
        trial.erase()
        return [*map(self.interned, values)]

    def interned(self, value: Value) -> Value | None:
        if value.constant is None or not value.op:
            return None
        if (key := (value.constant, value.type)) not in self.constants:
            self.constants[key] = Block().append(value.op.clone()).result
        return self.constants[key]
