"""`Lowering`: what every rule gets, with the lowered values and the module's symbols."""

from __future__ import annotations

from collections.abc import Sequence

from minimlir.dialects import func, llvm
from minimlir.ir import TRUE, Block, LocatedError, Mixed, Op, StringAttr, SymbolTable, Type, Value
from minimlir.ir.attributes import ArrayAttr, spell_symbol
from minimlir.ir.builder import AnyOp
from minimlir.ir.strings import to_bytes
from minimlir.ir.traits import SYMBOL_TABLE
from minimlir.ir.types import I8, I32, I64, MemRefType, UnrankedMemRefType
from minimlir.lowering.builders.llvm_types import lower_type
from minimlir.rewrite import Patterns

from .convention import Convention, registers_of
from .descriptors import Descriptor, Unranked
from .emitter import Emitter, Index
from .interface import FAIL, FAULT_VALUES, Fault

Memref = Descriptor | Unranked
Lowered = Op | Value | Memref | list[Value] | list[Value | Memref] | None
"""What a rule returns: the lowered results, or the op that has them. None declines."""


class Lowering(Emitter[Memref]):
    """`noalias` keeps that attribute of memrefs, which upstream drops. With `faults`, a failure
    joins that list and calls `FAIL`, where it would otherwise print and abort.
    """

    def __init__(
        self,
        patterns: Patterns,
        *,
        aligned_alloc: bool = False,
        generic_functions: bool = False,
        bare_pointers: bool = False,
        noalias: bool = False,
        faults: list[Fault] | None = None,
    ) -> None:
        super().__init__(patterns)
        self.noalias, self.faults = noalias, faults
        self.aligned_alloc, self.bare_pointers = aligned_alloc, bare_pointers
        self._generic_functions = generic_functions
        self._tables: dict[Op, SymbolTable] = {}
        self._strings: dict[tuple[Op, str], str] = {}

    convert_type = staticmethod(lower_type)

    def unpack(self, value: Value, old: Type) -> Value | Memref:
        if isinstance(old, MemRefType):
            return Descriptor.unpack(self, old, value)
        return Unranked.unpack(self, old, value) if isinstance(old, UnrankedMemRefType) else value

    def pack(self, parts: Memref) -> Value:
        return parts.pack(self)

    def replace(self, old: Value, new: Value | Memref) -> None:
        super().replace(old, new)
        if old.name and isinstance(held := self.lowered(old), Descriptor):
            held.name_fields(old.name)

    def memref(self, old: Value) -> Memref:
        found = self.lowered(old)
        assert not isinstance(found, Value)
        return found

    def ranked(self, old: Value) -> Descriptor:
        found = self.lowered(old)
        assert isinstance(found, Descriptor)
        return found

    def base(self, old: Value) -> Descriptor:
        """A descriptor with the pointers and the offset of a memref, ranked or not."""
        found = self.memref(old)
        return found.base(self) if isinstance(found, Unranked) else found

    def lift(self, item: Mixed) -> Index:
        return item if isinstance(item, int) else self.number(self[item])

    @property
    def symbols(self) -> SymbolTable:
        """Of the module in hand. A converted symbol stays listed as the op that it was."""
        owner = self.scope.parent
        while owner and not owner.traits & SYMBOL_TABLE:
            owner = owner.parent
        assert owner
        if owner not in self._tables:
            self._tables[owner] = SymbolTable(owner)
        return self._tables[owner]

    def redefine(self, symbol: AnyOp) -> AnyOp:
        """Add the lowered form of the symbol in hand."""
        _ = self.symbols  # The table must be read before the name is there twice.
        return self.add(symbol)

    def is_bare(self, function: Op) -> bool:
        return self.bare_pointers or "llvm.bareptr" in function.attrs

    def convention(self, function: func.Func) -> Convention:
        is_variadic, registers = function.attrs.get("func.varargs") is TRUE, registers_of(function)
        return Convention(function.function_type, self.is_bare(function), is_variadic, registers)

    def call(self, name: str, *arguments: Value, returns: Type = llvm.VOID) -> list[Value]:
        """Call a function of the C library or the runtime, declaring it if need be."""
        type = llvm.FuncType(returns, tuple(argument.type for argument in arguments))
        found = self.symbols.get(name)
        if found is None:
            self._define(llvm.Func(name, type))
        elif self._signature(found) is not type:
            message = f"this needs {spell_symbol(name)} to be an llvm.func of type {type}"
            raise LocatedError(self.loc, message).note(found.loc, "but the name is taken here")
        return self.add(llvm.Call(name, arguments, returns=type.results)).results

    def _signature(self, symbol: Op) -> Type | None:
        if isinstance(symbol, func.Func) and self.patterns[func.Func]:
            convention = self.convention(symbol)
            return convention.type if convention.is_possible else None
        return symbol.function_type if isinstance(symbol, llvm.Func) else None

    def _define(self, symbol: Op) -> None:
        symbol.loc = self.loc
        self.symbols.add(symbol)

    def allocate(self, size: Index, alignment: int = 0) -> Value:
        """From the heap. With an alignment, the size must be a multiple of it."""
        name = "aligned_alloc" if alignment else "alloc" if self._generic_functions else "malloc"
        arguments = map(self.i64, (alignment, size) if alignment else (size,))
        return self.call(self._heap_function(name), *arguments, returns=llvm.PTR)[0]

    def free(self, pointer: Value) -> None:
        self.call(self._heap_function("free"), self.in_space(pointer, llvm.PTR))

    def _heap_function(self, name: str) -> str:
        return f"_mlir_memref_to_llvm_{name}" if self._generic_functions else name

    def escaping(self, old: Value) -> Value:
        """The lowered value, fit to outlive this call: an unranked descriptor goes to the heap."""
        found = self.lowered(old)
        if isinstance(found, Unranked):
            return found.copied_to(self, self.allocate(found.size)).pack(self)
        return self[old]

    def string(self, text: str, stem: str) -> Value:
        """The address of a C string. `stem` starts the name of its global."""
        key = self.symbols.owner, text
        if key not in self._strings:
            self._strings[key] = name = self.symbols.unused_name(stem)
            type = llvm.ArrayType(len(to_bytes(text)) + 1, I8)
            self._define(llvm.Global(name, type, StringAttr(text + "\0"), True, linkage="private"))
        return self.emit(llvm.AddressOf(self._strings[key]))

    def require(
        self, condition: Value, message: str, values: Sequence[Value] | None = None
    ) -> None:
        """Fail unless the condition holds."""
        rest = self.split()
        failure = rest.region.append(Block())
        self.add(llvm.CondBr(condition, rest, (), failure, ()))
        self.move_to(failure)
        self.fail(message, values)
        self.add(llvm.Unreachable())
        self.move_to(rest, rest.first)

    def fail(self, message: str, values: Sequence[Value] | None = None) -> None:
        """Without `values`, the message is plain text."""
        if self.faults is None:
            self.call("puts", self.string(message, "assert_msg"))
            # `abort` would lose the message, and all else that is still buffered.
            self.call("fflush", self.emit(llvm.Zero(returns=llvm.PTR)), returns=I32)
            self.call("abort")
            return
        if FAIL not in self.symbols:
            declaration = llvm.Func(FAIL, llvm.FuncType(llvm.VOID, (I64,) * (1 + FAULT_VALUES)))
            declaration.passthrough = ArrayAttr((StringAttr("cold"), StringAttr("noreturn")))
            self._define(declaration)
        if values is None:
            message, values = message.replace("{", "{{").replace("}", "}}"), ()
        zeros = [self.i64(0)] * (FAULT_VALUES - len(values))
        self.call(FAIL, self.i64(len(self.faults)), *values, *zeros)
        self.faults.append((self.loc, message))
