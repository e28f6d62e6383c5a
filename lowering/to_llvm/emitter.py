"""Short ways to build llvm ops, and `RuntimeI64`, whose arithmetic builds them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.dialects import llvm
from minimlir.dialects.llvm.properties import NO_FLAGS
from minimlir.ir import I64, Attribute, Block, Type, Value
from minimlir.ir.builder import number_attr
from minimlir.ir.types import bit_width
from minimlir.rewrite import Patterns
from minimlir.rewrite.conversion import Conversion, Parts


class RuntimeI64:
    """An i64 that only the running program knows. `Layout` computes with it."""

    __slots__ = ("c", "value")

    def __init__(self, value: Value, c: Emitter[Any]) -> None:
        self.value, self.c = value, c

    def __add__(self, other: Index) -> Index:
        return self.c.plus(self, other)

    def __mul__(self, other: Index) -> Index:
        return self.c.times(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def if_one(self, then: Index, otherwise: Index) -> Index:
        return self.c.choose(self.c.compare("eq", self, 1), then, otherwise)


Index = RuntimeI64 | int


class Emitter(Conversion[Parts]):
    def __init__(self, patterns: Patterns) -> None:
        super().__init__(patterns)
        self._constants: dict[tuple[Block, Attribute], Value] = {}

    def constant(self, value: float | Attribute, type: Type = I64) -> Value:
        """A scalar or a splat. Each function holds it once, at its start."""
        attribute = value if isinstance(value, Attribute) else number_attr(value, type)
        key = self.scope, attribute
        if key not in self._constants:
            entry = self.scope.region.entry
            with self.at(entry, entry.first):
                self._constants[key] = self.emit(llvm.Constant(attribute, returns=type))
        return self._constants[key]

    def number(self, value: Value) -> Index:
        known = value.as_int
        return RuntimeI64(value, self) if known is None else known

    def i64(self, number: Index) -> Value:
        return self.constant(number) if isinstance(number, int) else number.value

    def plus(self, a: Index, b: Index, flags: frozenset[str] = NO_FLAGS) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return a + b
        if a == 0 or b == 0:
            return b if a == 0 else a
        return RuntimeI64(self.emit(llvm.Add(self.i64(a), self.i64(b), flags)), self)

    def times(self, a: Index, b: Index, flags: frozenset[str] = NO_FLAGS) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return a * b
        if a == 0 or b == 0:
            return 0
        if a == 1 or b == 1:
            return b if a == 1 else a
        return RuntimeI64(self.emit(llvm.Mul(self.i64(a), self.i64(b), flags)), self)

    def compare(self, predicate: str, a: Index, b: Index) -> Value:
        return self.emit(llvm.ICmp(predicate, self.i64(a), self.i64(b)))

    def choose(self, condition: Value, a: Index, b: Index) -> Index:
        return a if a == b else RuntimeI64(self.select(condition, self.i64(a), self.i64(b)), self)

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        return self.emit(llvm.Select(condition, a, b))

    def intrinsic(self, name: str, *operands: Any, **props: Any) -> Any:
        """Call `llvm.intr.<name>`, and give its result if it has one."""
        return next(iter(self.add(llvm.INTRINSICS[name](*operands, **props)).results), None)

    def extract(self, aggregate: Value, *position: int) -> Value:
        return self.emit(llvm.ExtractValue(aggregate, position))

    def aggregate(
        self, type: Type, members: Sequence[Value], positions: Sequence[tuple[int, ...]] = ()
    ) -> Value:
        whole = self.emit(llvm.Poison(returns=type))
        for index, member in enumerate(members):
            position = positions[index] if positions else (index,)
            whole = self.emit(llvm.InsertValue(whole, member, position))
        return whole

    def resize(self, value: Value, type: Type, signed: bool) -> Value:
        """An integer, or a vector of them, at another width."""
        if value.type is type:
            return value
        if bit_width(type) < bit_width(value.type):
            return self.emit(llvm.Trunc(value, returns=type))
        return self.emit((llvm.SExt if signed else llvm.ZExt)(value, returns=type))

    def bitcast(self, value: Value, type: Type) -> Value:
        return value if value.type is type else self.emit(llvm.Bitcast(value, returns=type))

    def in_space(self, pointer: Value, type: Type) -> Value:
        if pointer.type is type:
            return pointer
        return self.emit(llvm.AddrSpaceCast(pointer, returns=type))

    def advance(self, pointer: Value, element: Type, count: Index, *flags: str) -> Value:
        if count == 0:
            return pointer
        return self.emit(llvm.GetElementPtr.of(pointer, element, [self.i64(count)], flags))

    def pointer_to_int(self, pointer: Value) -> RuntimeI64:
        return RuntimeI64(self.emit(llvm.PtrToInt(pointer, returns=I64)), self)

    def load(self, pointer: Value, type: Type) -> Value:
        return self.emit(llvm.Load(pointer, returns=type))

    def move_bytes(self, target: Value, source: Value, size: Index) -> None:
        """The two may overlap. LLVM makes it a `memcpy` where it sees that they do not."""
        self.intrinsic("memmove", target, source, self.i64(size), False)

    def slot(self, type: Type, count: int = 1, alignment: int | None = None) -> Value:
        """Stack space that is taken once for each call, however often this place is reached."""
        size = self.constant(count)
        assert size.op
        with self.at(size.block, size.op.next):
            return self.emit(llvm.Alloca(size, type, alignment))

    def spill(self, value: Value) -> Value:
        slot = self.slot(value.type)
        self.add(llvm.Store(value, slot))
        return slot
