"""What every reduction needs: stand-ins for the values that it removes, and signatures to match."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from minimlir.dialects import func, memref, ub
from minimlir.ir import Builder, FunctionType, MemRefType, Op, Type, Value, VectorType
from minimlir.ir.effects import is_dead
from minimlir.ir.symbols import referenced_symbols
from minimlir.ir.traits import CONSTANT, ISOLATED
from minimlir.ir.types import ScalarType, TensorType, element_type


class Editor:
    """Changes a module in place. The result need not be valid, since it is verified afterwards."""

    def __init__(self, module: Op, widens_signatures: bool) -> None:
        """With `widens_signatures`, a function may gain arguments and results."""
        self.module, self.widens_signatures = module, widens_signatures
        self.referenced = self._referenced()
        self._used = [value for op in module.walk() for value in op.results if value.users]
        self._constants: dict[tuple[Op, Type], Value] = {}

    def _referenced(self) -> set[str]:
        return {path[-1] for op in self.module.walk() for path in referenced_symbols(op)}

    def _open_function(self, op: Op) -> func.Func | None:
        """The function that `op` is in, if its signature may grow."""
        scope = _scope(op)
        if self.widens_signatures and isinstance(scope, func.Func):
            return None if scope.sym_name in self.referenced else scope
        return None

    def stand_in(self, type: Type, op: Op) -> Value:
        """A value for use at `op`: a new argument, which no pass can fold, or else a constant."""
        if function := self._open_function(op):
            return function.body.entry.add_argument(type)
        if (key := (scope := _scope(op), type)) not in self._constants:
            block = scope.regions[0].entry
            self._constants[key] = _any_value(Builder().move_to(block, block.first), type)
        return self._constants[key]

    def erase(self, ops: Sequence[Op]) -> None:
        doomed = {inner for op in ops for inner in op.walk()}
        for op in ops:
            for result in op.results:
                if not doomed.issuperset(result.users):
                    result.replace_uses(self.stand_in(result.type, op))
        for op in ops:
            op.erase()

    def callers(self, function: func.Func) -> list[func.Call]:
        return [op for op in self.module.find(func.Call) if op.callee == function.sym_name]

    def _orphans(self) -> Iterable[Value]:
        """The results that were used before the edit, and no longer are."""
        return (x for x in self._used if not x.users and x.op and x.op.chain)

    def return_orphans(self) -> None:
        """Keeps them observable. A pass would erase them, and a comparison could not see them."""
        for value in self._orphans():
            assert value.op
            function, end = self._open_function(value.op), value.block.last
            if function and isinstance(end, func.Return) and not value.op.traits & CONSTANT:
                end.set_operands([*end.operands, value])
        uncalled = self.referenced - self._referenced()
        for function in self.module.find(func.Func):
            if function.sym_name in uncalled and not function.body.is_empty:
                function.sym_visibility = None

    def erase_orphans(self) -> None:
        pending = [value.op for value in self._orphans()]
        while pending:
            if (op := pending.pop()) and op.chain and is_dead(op):
                pending += (value.op for inner in op.walk() for value in inner.operands)
                op.erase()

    def update_signatures(self) -> None:
        for function in self.module.find(func.Func):
            if not function.body.is_empty:
                old, ends = function.function_type, function.find(func.Return)
                inputs = tuple(function.body.entry.argument_types)
                results = tuple(x.type for x in ends[0].operands) if ends else old.results
                if inputs != old.inputs:
                    function.arg_attrs = None
                if results != old.results:
                    function.res_attrs = None
                function.function_type = FunctionType(inputs, results)


def _scope(op: Op) -> Op:
    return next(outer for outer in op.ancestors() if outer.traits & ISOLATED)


def _any_value(b: Builder, type: Type) -> Value:
    """A defined one where the type allows, so that the program can still be run."""
    if isinstance(type, MemRefType) and type.is_static and type.layout is None:
        return b.emit(memref.Alloca(returns=type))
    is_splat = isinstance(type, TensorType | VectorType) and type.is_static
    if isinstance(element_type(type) if is_splat else type, ScalarType):
        return b.constant(1, type)
    return b.emit(ub.Poison(returns=type))
