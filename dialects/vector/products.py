"""Ops that multiply and accumulate."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from minimlir.ir import AffineMap, Attribute, Op, Type, Value
from minimlir.ir.attributes import DictAttr, spell_entries
from minimlir.ir.constraints import same_as
from minimlir.ir.diagnostics import count
from minimlir.ir.fields import operand, optional_operand, prop, result
from minimlir.ir.kinds import AFFINE_MAP, STRING, Kind, ListOf, QuotedEnum
from minimlir.ir.traits import ELEMENTWISE, PURE
from minimlir.ir.types import I1, FloatType, IntegerType, VectorType
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import AttrDict, Piece

from .combining import COMBINING_KIND, combiner
from .masks import Maskable
from .shapes import (
    RANKED_VECTOR,
    Axis,
    axes,
    require_same_elements,
    require_type,
    vector_of,
    vectors,
)

if TYPE_CHECKING:
    from minimlir.syntax.printer import Printer

_FLOATS = vectors("a vector of floats", lambda type: isinstance(type.element, FloatType))
_DICTIONARY = Kind("a dictionary with 'indexing_maps' and 'iterator_types'", DictAttr)


class FMA(Op, name="vector.fma", traits=PURE | ELEMENTWISE):
    """`lhs * rhs + acc`, rounded once."""

    lhs: Value[VectorType] = operand(_FLOATS)
    rhs: Value[VectorType] = operand(same_as("lhs"))
    acc: Value[VectorType] = operand(same_as("lhs"))
    out: Value[VectorType] = result(same_as("lhs"))
    syntax = "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)"


class _KindIfAccumulating(AttrDict):
    def entries(self, op: Any) -> dict[str, Attribute]:
        return {**op.attrs, **op.encoded_props()} if op.acc else dict(op.attrs)


class OuterProduct(Maskable, name="vector.outerproduct", traits=PURE):
    """Each lane of `lhs` times `rhs`, a vector or a scalar, combined with `acc` if there is one."""

    lhs: Value[VectorType] = operand(RANKED_VECTOR)
    rhs: Value = operand()
    acc: Value[VectorType] | None = optional_operand(default=None)
    kind: str = prop(COMBINING_KIND, default="add")
    out: Value[VectorType] = result(RANKED_VECTOR)
    syntax = ("$lhs `,` $rhs (`,` $acc^)?", _KindIfAccumulating(), "`:` type($lhs) `,` type($rhs)")

    def mask_type(self) -> VectorType:
        return self.out.type.with_element(I1)

    def infer(self) -> VectorType:
        return vector_of(axes(self.lhs.type) + axes(self.rhs.type), self.lhs.type.element)

    def verify(self) -> None:
        lhs, rhs = self.lhs.type, self.rhs.type
        require_same_elements(lhs, rhs)
        for type in lhs, rhs:
            if isinstance(type, VectorType) and type.rank != 1:
                raise self.error(f"multiplies vectors of rank 1, but has {type}")
        if isinstance(rhs, VectorType) and lhs.scalable and not rhs.scalable:
            raise self.error(f"needs {rhs} to be scalable, since {lhs} is")
        require_type("result", self.out.type, self.infer())
        if self.acc:
            require_type("accumulator", self.acc.type, self.out.type)
        combiner(self.kind, lhs)


class _Traits(Piece):
    """`{indexing_maps = [...], iterator_types = [...], kind = ...}`, or an alias of it."""

    grammar = "ATTRIBUTE"
    props = ("indexing_maps", "iterator_types", "kind")

    def read(self, draft: Draft, *items: Any) -> None:
        draft.set_attributes(dict(_DICTIONARY.decode(items[0]).entries))

    def write(self, op: Contract, printer: Printer) -> str:
        entries = op.encoded_props() | {"iterator_types": ListOf(STRING).encode(op.iterator_types)}
        return spell_entries(entries.items(), printer.show)


class Contract(Maskable, name="vector.contract", traits=PURE):
    """At each point of a loop nest, combines `lhs * rhs` into `acc`. The maps index the three.

    Operands narrower than `acc` are extended first, and integers as signed.
    """

    lhs: Value[VectorType] = operand(RANKED_VECTOR)
    rhs: Value[VectorType] = operand(RANKED_VECTOR)
    acc: Value = operand(same_as("out"))
    indexing_maps: tuple[AffineMap, ...] = prop(ListOf(AFFINE_MAP))
    iterator_types: tuple[str, ...] = prop(
        ListOf(QuotedEnum("parallel reduction", "vector.iterator_type"))
    )
    kind: str = prop(COMBINING_KIND, default="add")
    out: Value = result()
    syntax = (
        _Traits(),
        "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs) `,` type($rhs) `into` type($out)",
    )

    @property
    def loops(self) -> list[tuple[int, ...]]:
        """For `lhs`, `rhs` and `acc`: the loop that indexes each dimension."""
        return [map.positions or () for map in self.indexing_maps]

    def iteration_space(self) -> list[Axis]:
        """The extent of each loop."""
        found: dict[int, Axis] = {}
        for loops, value in zip(self.loops, self.operands, strict=True):
            for loop, axis in zip(loops, axes(value.type), strict=True):
                if (first := found.setdefault(loop, axis)).size != axis.size:
                    raise self.error(f"gives loop d{loop} two sizes, {first} and {axis}")
        return [found[loop] for loop in sorted(found)]

    def mask_type(self) -> VectorType:
        return vector_of(self.iteration_space(), I1)

    def infer(self) -> Type:
        type: Type = self.acc.type
        return type

    def verify(self) -> None:
        require_same_elements(self.lhs.type, self.rhs.type)
        if isinstance(element := self.lhs.type.element, IntegerType) and element.sign:
            raise self.error(f"needs signless integers, but has {element}")
        self._verify_maps()
        lhs, rhs, _ = map(set, self.loops)
        if unused := set(range(len(self.iterator_types))) - lhs - rhs:
            raise self.error(f"indexes neither of its factors with loop d{min(unused)}")
        contracted = {loop for loop in lhs & rhs if self.iterator_types[loop] == "reduction"}
        if not contracted:
            raise self.error("needs a reduction loop that indexes both of its factors")
        is_scalar = contracted == lhs | rhs
        if is_scalar == isinstance(self.out.type, VectorType):
            wanted = "a scalar" if is_scalar else "a vector"
            raise self.error(f"result must be {wanted}, but is {self.out.type}")
        self.iteration_space()
        combiner("mul", self.lhs.type)
        combiner(self.kind, self.out.type)

    def _verify_maps(self) -> None:
        if len(self.indexing_maps) != 3:
            raise self.error(f"needs 3 indexing maps, but has {len(self.indexing_maps)}")
        loops = len(self.iterator_types)
        for map, value in zip(self.indexing_maps, self.operands, strict=True):
            rank = len(axes(value.type))
            shape = (map.dims, map.symbols, len(map.results), len(set(map.positions or ())))
            if shape != (loops, 0, rank, rank):
                raise self.error(
                    f"needs a map that picks {rank} of {count(loops, 'loop')} "
                    f"for {value.type}, but has {map.body}"
                )
