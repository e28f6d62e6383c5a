"""Ops that reach the elements of a memref through an affine map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from minimlir.ir import INDEX, AffineMap, Invalid, MemRefType, Op, Value, VectorType, interfaces
from minimlir.ir.constraints import MEMREF, VECTOR, element_of
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.fields import operand, operands, prop, result
from minimlir.ir.interfaces import require_indices
from minimlir.ir.kinds import AFFINE_MAP, BOOL, LOCALITY
from minimlir.ir.traits import READ, SHAPE_ONLY, WRITE
from minimlir.syntax.directives import PrefetchHints
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .mapped import Applied, Mapped, require_dims
from .syntax import INLINE_RULES, Subscripts, read_inline, write_inline


class Access(Mapped, interfaces.Access):
    """An op on the element of `memref` that its map picks."""

    if TYPE_CHECKING:

        @property
        def memref(self) -> Value[MemRefType]: ...

    @property
    def buffer(self) -> Value:
        return self.memref

    @property
    def place(self) -> Applied:
        return self.applied

    def verify(self) -> None:
        require_indices(self.memref, self.map.results)
        self.applied.require_affine()


class _Reading(Access):
    memref: Value[MemRefType] = operand(MEMREF, effect=READ)
    map: AffineMap = prop(AFFINE_MAP)
    inputs: Sequence[Value] = operands(INDEX)


class Load(_Reading, name="affine.load"):
    """Reads one element."""

    out: Value = result(element_of("memref"))
    syntax = ("$memref", Subscripts(), "attr-dict `:` type($memref)")


class Store(Access, name="affine.store"):
    """Writes one element."""

    value: Value = operand(element_of("memref"))
    memref: Value[MemRefType] = operand(MEMREF, effect=WRITE)
    map: AffineMap = prop(AFFINE_MAP)
    inputs: Sequence[Value] = operands(INDEX)
    syntax = ("$value `,` $memref", Subscripts(), "attr-dict `:` type($memref)")


def _require_same_elements(memref: MemRefType, vector: VectorType) -> None:
    if memref.element is not vector.element:
        raise Invalid(f"needs a vector of {memref.element} for {memref}, not {vector}")


class VectorLoad(_Reading, name="affine.vector_load"):
    """Reads a vector of neighbouring elements."""

    out: Value[VectorType] = result(VECTOR)
    is_one_element = False
    syntax = ("$memref", Subscripts(), "attr-dict `:` type($memref) `,` type($out)")

    def verify(self) -> None:
        super().verify()
        _require_same_elements(self.memref.type, self.out.type)


class VectorStore(Access, name="affine.vector_store"):
    """Writes a vector of neighbouring elements."""

    value: Value[VectorType] = operand(VECTOR)
    memref: Value[MemRefType] = operand(MEMREF, effect=WRITE)
    map: AffineMap = prop(AFFINE_MAP)
    inputs: Sequence[Value] = operands(INDEX)
    is_one_element = False
    syntax = ("$value `,` $memref", Subscripts(), "attr-dict `:` type($memref) `,` type($value)")

    def verify(self) -> None:
        super().verify()
        _require_same_elements(self.memref.type, self.value.type)


class Prefetch(Access, name="affine.prefetch", traits=SHAPE_ONLY):
    """Hints that an element will soon be needed."""

    memref: Value[MemRefType] = operand(MEMREF)
    map: AffineMap = prop(AFFINE_MAP)
    inputs: Sequence[Value] = operands(INDEX)
    is_write: bool = prop(BOOL, key="isWrite")
    locality: int = prop(LOCALITY, key="localityHint")
    is_data: bool = prop(BOOL, key="isDataCache")
    is_one_element = False
    syntax = ("$memref", Subscripts(), "`,`", PrefetchHints(), "attr-dict `:` type($memref)")

    def verify(self) -> None:
        require_indices(self.memref, self.map.results)
        self.applied.require_operands()
        require_dims(self.inputs)


class _Transfer(Piece):
    """`%source[%i], %target[%j], %tag[0], %length : memref<...>, memref<...>, memref<...>`"""

    grammar = 'place ("," place)* ","? ":" some_types'
    rules = INLINE_RULES + 'place: VALUE ["[" sums "]"]'

    def read(self, draft: Draft, *items: Any) -> None:
        *places, types = items
        assert issubclass(draft.kind, Dma)
        keys = draft.kind.maps
        subscripted = [sums is not None for _, sums in places]
        if len(types) != len(keys) or subscripted != [i < len(keys) for i in range(len(places))]:
            raise Invalid(
                f"expected {count(len(keys), 'memref')} with indices, and a type for each"
            )
        typed = []
        for key, (memref, sums), type in zip(keys, places, types, strict=False):
            draft.attrs[key], uses = read_inline([sums])
            typed += [(memref, type), *((use, INDEX) for use in uses)]
        typed += [(use, INDEX) for use, _ in places[len(keys) :]]
        draft.uses["inputs"], draft.types["inputs"] = zip(*typed, strict=True)

    def write(self, op: Dma, printer: Printer) -> str:
        elements, amounts = op.parts()
        texts = [f"{printer.value(m)}[{write_inline(at, printer)}]" for m, at in elements]
        types = printer.types_of(memref for memref, _ in elements)
        return f"{listed([*texts, *map(printer.value, amounts)])} : {types}"


class Dma(Op):
    """Its operands are a memref and a map's inputs for each of `maps`, and then some amounts."""

    inputs: Sequence[Value] = operands()
    syntax = (_Transfer(),)
    maps: ClassVar[tuple[str, ...]]
    amounts: ClassVar[tuple[int, ...]]
    """How many there may be."""

    def parts(self) -> tuple[list[tuple[Value, Applied]], list[Value]]:
        elements, rest = [], self.operands
        for key in self.maps:
            if not isinstance(map := self.attrs.get(key), AffineMap):
                raise Invalid(f"needs an affine map as its attribute '{key}'")
            if not rest or not isinstance(rest[0].type, MemRefType):
                raise Invalid(f"needs a ranked memref for '{key}' to index")
            end = 1 + len(map.inputs)
            elements.append((rest[0], Applied(map, rest[1:end])))
            rest = rest[end:]
        return elements, rest

    def verify(self) -> None:
        elements, amounts = self.parts()
        if len(amounts) not in self.amounts or any(each.type is not INDEX for each in amounts):
            wanted = " or ".join(map(str, self.amounts))
            raise self.error(f"needs {wanted} index operands after its tag, but has {len(amounts)}")
        for memref, applied in elements:
            require_indices(memref, applied.map.results)
            require_dims(applied.operands)


class DmaStart(Dma, name="affine.dma_start"):
    """Starts copying elements, and signals a tag when it is done. A stride is optional."""

    maps, amounts = ("src_map", "dst_map", "tag_map"), (1, 3)


class DmaWait(Dma, name="affine.dma_wait"):
    """Waits for the transfer that signals a tag."""

    maps, amounts = ("tag_map",), (1,)
