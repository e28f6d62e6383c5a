"""A function under comparison, with all the code that it can reach."""

from __future__ import annotations

from minimlir.dialects import func
from minimlir.ir import Op, SymbolTable
from minimlir.ir.symbols import referenced_symbols

from .races import PARALLEL_LOOPS


class Subject:
    def __init__(self, function: func.Func, symbols: SymbolTable) -> None:
        self.function = function
        self.ops: list[Op] = [*function.walk()]
        reached = {function.sym_name}
        for op in self.ops:
            for name, *_ in referenced_symbols(op):
                if name not in reached and name in symbols:
                    reached.add(name)
                    self.ops += symbols[name].walk()
        self.is_parallel = any(isinstance(op, PARALLEL_LOOPS) for op in self.ops)
