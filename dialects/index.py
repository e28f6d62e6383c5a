"""The index dialect. Each op is an arith op on `index` values, under another name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from minimlir.dialects import arith
from minimlir.ir import CHANGED, I1, INDEX, Attribute, Folded, IntegerAttr, IntegerType, Op, Value
from minimlir.ir.attributes import OpaqueAttr
from minimlir.ir.constraints import INTEGER, instance_of
from minimlir.ir.declaration import define
from minimlir.ir.fields import operand, prop, result
from minimlir.ir.kinds import BOOL, INDEX_INT, Enum
from minimlir.ir.traits import COMMUTATIVE, CONSTANT, NO_EFFECTS, PURE


class IndexOp(Op, traits=NO_EFFECTS):
    twin: ClassVar[Any]
    """The class of the arith op that computes the same."""

    def as_arith(self) -> Op:
        """A new op, in no block. If it is not added to one, it must let go of its operands."""
        op: Op = self.twin(*self.props.values(), *self.operands, returns=self.result.type)
        op.loc = self.loc
        return op

    def fold(self) -> Folded:
        if self.result.type not in (INDEX, I1):  # This dialect has no other constants.
            return None
        twin = self.as_arith()
        folded = twin.fold()
        twin.set_operands([])
        return None if folded is CHANGED else folded


class Binary(IndexOp):
    lhs: Value = operand(INDEX)
    rhs: Value = operand(INDEX)
    out: Value = result(INDEX)
    syntax = "$lhs `,` $rhs attr-dict"


_BINARY: dict[str, type[Op]] = {
    "add": arith.AddI,
    "sub": arith.SubI,
    "mul": arith.MulI,
    "divs": arith.DivSI,
    "divu": arith.DivUI,
    "ceildivs": arith.CeilDivSI,
    "ceildivu": arith.CeilDivUI,
    "floordivs": arith.FloorDivSI,
    "rems": arith.RemSI,
    "remu": arith.RemUI,
    "maxs": arith.MaxSI,
    "maxu": arith.MaxUI,
    "mins": arith.MinSI,
    "minu": arith.MinUI,
    "shl": arith.ShLI,
    "shrs": arith.ShRSI,
    "shru": arith.ShRUI,
    "and": arith.AndI,
    "or": arith.OrI,
    "xor": arith.XOrI,
}
for _name, _twin in _BINARY.items():
    _traits = _twin.traits & COMMUTATIVE | (0 if issubclass(_twin, arith.Division) else PURE)
    define(f"index.{_name}", Binary, f"As `{_twin.name}`.", _traits, twin=_twin)


class _Predicate(Enum):
    """Its attribute is `#index<cmp_predicate ult>`."""

    def encode(self, value: str) -> Attribute:
        return OpaqueAttr(f"index<cmp_predicate {value}>")

    def decode(self, attribute: Any) -> str:
        words = [word for word in self.words if self.encode(word) is attribute]
        self.require(bool(words), attribute)
        return words[0]


class Cmp(IndexOp, name="index.cmp", traits=PURE):
    """As `arith.cmpi`."""

    pred: str = prop(_Predicate(" ".join(arith.INT_PREDICATE.words)))
    lhs: Value = operand(INDEX)
    rhs: Value = operand(INDEX)
    out: Value = result(I1)
    syntax = "$pred `(` $lhs `,` $rhs `)` attr-dict"
    twin = arith.CmpI


class Cast(IndexOp, traits=PURE):
    source: Value = operand(INTEGER | instance_of(IntegerType, "one with a sign"))
    out: Value = result(INTEGER | instance_of(IntegerType, "one with a sign"))
    syntax = "$source attr-dict `:` type($source) `to` type($out)"

    def verify(self) -> None:
        source, target = self.source.type, self.out.type
        if (source is INDEX) == (target is INDEX):
            raise self.error(f"must cast to index or from it, but casts {source} to {target}")


define("index.casts", Cast, "As `arith.index_cast`.", twin=arith.IndexCast)
define("index.castu", Cast, "As `arith.index_castui`.", twin=arith.IndexCastUI)


class Known(IndexOp, traits=PURE):
    """An op with no operands."""

    def as_arith(self) -> Op:
        return arith.Constant(self.constant())

    def fold(self) -> Folded:
        return None if self.traits & CONSTANT else self.constant()


class Constant(Known, name="index.constant", traits=CONSTANT):
    """A number."""

    value: int = prop(INDEX_INT)
    out: Value = result(INDEX)
    syntax = "attr-dict $value"

    def constant(self) -> Attribute:
        return IntegerAttr.of(self.value)

    def result_hints(self) -> Mapping[int, str]:
        return {0: f"idx{self.value}"}


class BoolConstant(Known, name="index.bool.constant", traits=CONSTANT):
    """True or false."""

    value: bool = prop(BOOL)
    out: Value = result(I1)
    syntax = "attr-dict $value"

    def constant(self) -> Attribute:
        return IntegerAttr.of(self.value, I1)

    def result_hints(self) -> Mapping[int, str]:
        return {0: str(self.constant())}


class SizeOf(Known, name="index.sizeof"):
    """The number of bits in an index, which is 64."""

    out: Value = result(INDEX)
    syntax = "attr-dict"

    def constant(self) -> Attribute:
        return IntegerAttr.of(INDEX.width)
