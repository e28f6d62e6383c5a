"""The calling convention: how a function's arguments and results travel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from minimlir.dialects import llvm
from minimlir.ir import DYNAMIC, I64, FunctionType, MemRefType, Op, Type, UnrankedMemRefType, Value
from minimlir.ir.types import AnyMemRefType
from minimlir.lowering.builders.llvm_types import UNRANKED, lower_type, pointer_type

from .descriptors import Descriptor, Unranked
from .emitter import Emitter

Held = Value | Descriptor | Unranked


def registers_of(function: Op) -> str:
    """LLVM's own calling convention for an `llvm.func`, or for what a `func.func` lowers to."""
    if isinstance(function, llvm.Func):
        return function.convention
    stated = function.attrs.get("llvm.CConv") or function.attrs.get("CConv")
    return llvm.Func.decode_prop("CConv", stated) if stated else "ccc"


class Convention(NamedTuple):
    """A memref argument is passed field by field. Several results return as one struct."""

    signature: FunctionType
    is_bare: bool = False
    """Whether a memref, of which the type must say everything, travels as just a pointer."""
    is_variadic: bool = False
    registers: str = "ccc"
    """LLVM's own calling convention, on which a call and its callee must agree."""

    @property
    def is_possible(self) -> bool:
        return all(map(self._can_pass, self.signature.inputs + self.signature.results))

    def _can_pass(self, type: Type) -> bool:
        if lower_type(type) and self.is_bare and isinstance(type, AnyMemRefType):
            return isinstance(type, MemRefType) and DYNAMIC not in type.known.numbers
        return lower_type(type) is not None

    def _result_type(self, type: Type) -> Type:
        lowered = lower_type(type)
        assert lowered
        return pointer_type(type) if self.is_bare and isinstance(type, MemRefType) else lowered

    def argument_types(self, type: Type) -> Sequence[Type]:
        if isinstance(type, MemRefType) and not self.is_bare:
            return [pointer_type(type)] * 2 + [I64] * (1 + 2 * type.rank)
        if isinstance(type, UnrankedMemRefType):
            return UNRANKED.members
        return [self._result_type(type)]

    @property
    def type(self) -> llvm.FuncType:
        inputs = tuple(each for type in self.signature.inputs for each in self.argument_types(type))
        results = tuple(map(self._result_type, self.signature.results)) or (llvm.VOID,)
        result = llvm.StructType(results) if results[1:] else results[0]
        return llvm.FuncType(result, inputs, self.is_variadic)

    def call(self, callee: str | None, arguments: Sequence[Value]) -> llvm.Call:
        type = self.type
        variadic_type = type if type.variadic else None
        return llvm.Call(callee, arguments, variadic_type, self.registers, returns=type.results)

    def send(self, c: Emitter[Any], arguments: Sequence[Held]) -> Iterator[Value]:
        for argument in arguments:
            if isinstance(argument, Value):
                yield argument
            elif self.is_bare and isinstance(argument, Descriptor):
                yield argument.aligned
            else:
                yield from argument.fields(c)

    def receive(self, c: Emitter[Any], values: Sequence[Value]) -> Iterator[Held]:
        remaining = iter(values)
        for type in self.signature.inputs:
            fields = [*islice(remaining, len(self.argument_types(type)))]
            if isinstance(type, UnrankedMemRefType):
                yield Unranked.of_fields(c, type, fields)
            elif not isinstance(type, MemRefType):
                yield fields[0]
            elif self.is_bare:
                yield around(type, *fields)
            else:
                yield Descriptor.of_fields(c, type, fields)


def around(type: MemRefType, pointer: Value) -> Descriptor:
    """The memref at a bare pointer."""
    return Descriptor(type, pointer, pointer, type.known.map(int))
