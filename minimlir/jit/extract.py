"""The part of a module that some of its symbols need."""

from __future__ import annotations

from collections.abc import Iterable

from minimlir.dialects import func, llvm, memref
from minimlir.ir import Block, Op, SymbolTable
from minimlir.ir.symbols import referenced_symbols, symbol_name

from .exports import C_INTERFACE, is_public
from .runtime.functions import FUNCTIONS

ALLOCATORS = frozenset({"malloc", "aligned_alloc", "free"})
_CALLED_BY_LOWERING = (*ALLOCATORS, "abort", "puts", *FUNCTIONS)


class Parts:
    """Reads `module`, which must not change."""

    def __init__(self, module: Op) -> None:
        self.module = module
        self.symbols = SymbolTable(module)
        self._positions = {op: position for position, op in enumerate(module.children())}
        self._nameless = [op for op in self._positions if symbol_name(op) is None]

    def reached_from(self, names: Iterable[str]) -> list[Op]:
        pending, reached = [*names, *_CALLED_BY_LOWERING], {*self._nameless}
        while pending:
            name = pending.pop()
            if (symbol := self.symbols.get(name)) and symbol not in reached:
                reached.add(symbol)
                pending += (path[0] for op in symbol.walk() for path in referenced_symbols(op))
                if isinstance(symbol, func.Func) and symbol.body.is_empty:
                    pending.append(C_INTERFACE + name)
        return sorted(reached, key=self._positions.__getitem__)

    def extract(self, *names: str) -> Op:
        """A new module, in which the functions that are only there to be called are private."""
        part = type(self.module)()
        part.attrs, part.loc = self.module.attrs, self.module.loc
        vars(part).update(vars(self.module))  # Its resources.
        block = part.regions[0].first or part.regions[0].append(Block())
        for op in self.reached_from(names):
            copy = block.append(op.clone())
            if isinstance(copy, func.Func) and not copy.body.is_empty:
                name = copy.sym_name
                is_root = (
                    name in names or name in _CALLED_BY_LOWERING or name.startswith(C_INTERFACE)
                )
                copy.sym_visibility = None if is_root else "private"
        return part


def is_variable(op: Op) -> bool:
    """Whether it is a global that can be written to."""
    return isinstance(op, memref.Global | llvm.Global) and not op.is_constant


def defines_variable(op: Op) -> bool:
    if isinstance(op, llvm.Global):
        is_external = op.linkage in ("external", "extern_weak")
        return is_variable(op) and not (is_external and op.value is None and op.body.is_empty)
    return is_variable(op) and (op.props["initial_value"] is not None or not is_public(op))
