"""The part of a module that some of its symbols need, and the variables that such parts share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from minimlir.dialects import func, llvm, memref
from minimlir.ir import Block, Builder, MemRefType, Op, SymbolTable
from minimlir.ir.symbols import referenced_symbols, symbol_name
from minimlir.ir.types import AnyMemRefType
from minimlir.lowering.convert.beside_c import is_declaration

from .boundary.dtypes import dtypes_of
from .c_abi import ALLOCATORS, C_INTERFACE, WANTS_C_INTERFACE
from .descriptor import WORD, size_of
from .runtime.functions import FUNCTIONS

_CALLED_BY_LOWERING = (*ALLOCATORS, "abort", "puts", *FUNCTIONS)


class SymbolGraph:
    """Which symbols of `module` use which. The module must not change."""

    def __init__(self, module: Op) -> None:
        self.module = module
        self.symbols = SymbolTable(module)
        self._positions = {op: position for position, op in enumerate(module.children())}
        self._nameless = [op for op in self._positions if symbol_name(op) is None]

    def reached_from(self, names: Iterable[str]) -> list[Op]:
        """The symbols that `names` use, directly or not, in the module's order."""
        pending, reached = [*names, *_CALLED_BY_LOWERING], {*self._nameless}
        while pending:
            name = pending.pop()
            if (symbol := self.symbols.get(name)) and symbol not in reached:
                reached.add(symbol)
                pending += (path[0] for op in symbol.walk() for path in referenced_symbols(op))
                if isinstance(symbol, func.Func) and symbol.body.is_empty:
                    pending.append(C_INTERFACE + name)
        return sorted(reached, key=self._positions.__getitem__)

    def imports(self, names: Iterable[str]) -> Iterator[str]:
        """What the linker must find, of the symbols that `names` need and the module declares."""
        ops = (op for symbol in self.reached_from(names) for op in symbol.walk())
        for name in dict.fromkeys(path[0] for op in ops for path in referenced_symbols(op)):
            symbol = self.symbols.get(name)
            if isinstance(symbol, func.Func) and symbol.body.is_empty:
                has_wrapper = (
                    WANTS_C_INTERFACE in symbol.attrs and "llvm.bareptr" not in symbol.attrs
                )
                name = C_INTERFACE + name if has_wrapper else name
                symbol = self.symbols.get(name, symbol)
            if symbol and is_declaration(symbol) and not name.startswith("llvm."):
                yield name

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


def holds_memrefs(op: Op) -> bool:
    """Whether it is a global in which a buffer can last from one call to the next."""
    return isinstance(op, memref.Global) and isinstance(op.type.element, AnyMemRefType)


def bytes_of_global(op: memref.Global) -> int:
    """The size of a global, or 0 if no array can view its elements."""
    element = op.type.element
    if isinstance(element, AnyMemRefType):
        each = size_of(element.rank) if isinstance(element, MemRefType) else 2 * WORD
    else:
        each = max((dtype.itemsize for dtype in dtypes_of(element)), default=0)
    return op.type.size * each


def defines_variable(op: Op) -> bool:
    return is_variable(op) and not is_declaration(op)


def export_variables(lowered: Op, names: Iterable[str], *, define: bool) -> None:
    """Let the parts see one copy of each of these variables, which one of them must `define`."""
    for op in map(SymbolTable(lowered).get, names):
        if not isinstance(op, llvm.Global):
            continue
        op.linkage, op.dso_local, op.visibility = "external", False, "default"
        if not define:
            op.value = None
            for block in [*op.body]:
                block.erase()
        elif op.value is None and op.body.is_empty:  # Which would now make it a declaration.
            b = Builder(op.body.append(Block()))
            b.add(llvm.Return([b.emit(llvm.Undef(returns=op.global_type))]))
