"""LLVM's intrinsic functions, as the ops `llvm.intr.*`.

A row gives names, then the operands and the result, a letter each. A letter that comes again has
the same type again. Properties follow the operands in LLVM's call, in the order given here.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.ir import Op, Type, Value, define, operand, operands, optional_operand, prop, result
from minimlir.ir.constraints import Constraint, Derived, TypeRule, bools_like, same_as
from minimlir.ir.diagnostics import listed
from minimlir.ir.kinds import BOOL, INT32_ARRAY, PRESENCE, STRING, Enum, Int, Kind, ListOf
from minimlir.ir.strings import quote
from minimlir.ir.traits import PURE, READ
from minimlir.ir.types import I1, I8, I32, VectorType, bit_width, element_type, with_element
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from . import types as t
from .memory import Alloca
from .properties import FASTMATH, NO_FLAGS, is_alignment

INTRINSICS: dict[str, Any] = {}
"""The op classes, by their names after `llvm.intr.`."""


class Intrinsic(Op):
    def verify(self) -> None:
        types = (value.type for value in self.operands + self.results)
        lengths = {type.with_element(I1) for type in types if isinstance(type, VectorType)}
        if len(lengths) > 1:
            raise self.error("has vectors of different lengths")


_LETTERS: dict[str, Constraint | Type] = {
    "f": t.FLOATS,
    "g": t.FLOATS,
    "i": t.INTEGERS,
    "n": t.INTEGER,
    "w": Constraint(
        "an integer of an even number of bytes",
        lambda type: t.INTEGERS.accepts(type) and bit_width(type) % 16 == 0,
    ),
    "p": t.POINTER,
    "q": t.POINTER,
    "v": t.VECTOR,
    **dict.fromkeys("ABC", t.VECTOR),
    "F": t.vector_of(t.FLOAT),
    "I": t.vector_of(t.INTEGER),
    "P": t.vector_of(t.POINTER),
    "1": I1,
    "8": I8,
    "4": I32,
}
# These follow from the operand or result that has the row's first letter of `fivFI`.
_FOLLOWERS = {
    "e": element_type,
    "m": lambda type: with_element(type, I1),
    "x": lambda type: with_element(type, I32),
    "o": t.with_flag,
    "2": lambda type: t.StructType((type, type)),
}
_CALL = "`(` {operands} `)` attr-dict `:` functional-type"


def _rows(
    names: str,
    signature: str,
    syntax: str | None = _CALL,
    *,
    traits: int = PURE,
    base: type[Op] = Intrinsic,
    **props: Kind,
) -> None:
    """The operands are named `a`, `b` and so on, and the result `out`."""
    inputs, _, output = signature.partition("->")
    letters = dict(zip("abcd", inputs, strict=False)) | ({"out": output} if output else {})
    first = {letter: field for field, letter in reversed(letters.items())}
    members: dict[str, Any] = {}
    for field, letter in letters.items():
        rule: TypeRule
        if letter in _FOLLOWERS:
            rule = Derived(next(first[c] for c in "fivFI" if c in first), _FOLLOWERS[letter])
        else:
            rule = _LETTERS[letter] if first[letter] == field else same_as(first[letter])
        members[field] = result(rule) if field == "out" else operand(rule)
    for key, kind in props.items():
        if kind is FASTMATH:
            members[key] = prop(kind, key="fastmathFlags", default=NO_FLAGS, kw_only=True)
        else:
            members[key] = prop(kind)
    spelled = " `,` ".join(f"${field}" for field in letters if field != "out")
    members["syntax"] = syntax and syntax.format(operands=spelled)
    for name in names.split():
        doc = f"Calls LLVM's intrinsic `llvm.{name}`."
        INTRINSICS[name] = define(f"llvm.intr.{name}", base, doc, traits, **members)


def _up_to(most: int) -> Int:
    return Int(I32, f"a number from 0 to {most}", lambda value: 0 <= value <= most)


class _Narrowing(Intrinsic):
    def verify(self) -> None:
        source, out = self.operands[0].type, self.result.type
        is_same_shape = out is with_element(source, element_type(out))
        if not is_same_shape or bit_width(out) >= bit_width(source):
            raise self.error(f"result must be a narrower form of {source}, but is {out}")


class _Lifetime(Intrinsic):
    def verify(self) -> None:
        if not self.operands[0].producer(Alloca):
            raise self.error("needs the result of an 'llvm.alloca'")


class _Steps(Intrinsic):
    def verify(self) -> None:
        if bit_width(self.result.type) < 8:
            raise self.error(f"needs lanes of at least 8 bits, not {self.result.type}")


# Floats.
_rows(
    "fabs ceil floor trunc round roundeven rint nearbyint sqrt exp exp2 exp10 log log2 log10 "
    "sin cos tan asin acos atan sinh cosh tanh",
    "f->f",
    fastmath=FASTMATH,
)
_rows("pow atan2 copysign maxnum minnum maximum minimum", "ff->f", fastmath=FASTMATH)
_rows("fma fmuladd", "fff->f", fastmath=FASTMATH)
_rows("powi", "fn->f", fastmath=FASTMATH)
_rows("ldexp", "fx->f", fastmath=FASTMATH)
_rows("sincos", "f->2", fastmath=FASTMATH)
_rows("is.fpclass", "f->m", None, bit=_up_to(1023))
_rows(
    "experimental.constrained.fptrunc",
    "f->g",
    "$a $roundingmode $fpExceptionBehavior attr-dict `:` type($a) `to` type($out)",
    base=_Narrowing,
    roundingmode=Enum("towardzero tonearest upward downward tonearestaway"),
    fpExceptionBehavior=Enum("ignore maytrap strict"),
)

# Integers.
_rows("smax smin umax umin sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat", "ii->i")
_rows("ctpop bitreverse", "i->i")
_rows("bswap", "w->w")
_rows("fshl fshr", "iii->i")
_rows("ctlz cttz", "i->i", None, is_zero_poison=BOOL)
_rows("abs", "i->i", None, is_int_min_poison=BOOL)
_rows(
    " ".join(f"{s}{op}.with.overflow" for s in "su" for op in ("add", "sub", "mul")), "ii->o", None
)
_rows("expect", "nn->n", "$a `,` $b attr-dict `:` type($a)")

# Memory and control.
_rows("memcpy memmove", "pqn", None, traits=0, isVolatile=BOOL)
_rows("memset", "p8n", None, traits=0, isVolatile=BOOL)
_rows("prefetch", "p", None, traits=0, rw=_up_to(1), hint=_up_to(3), cache=_up_to(1))
_rows("stacksave", "->p", "attr-dict `:` type($out)", traits=0)
_POINTER_ONLY = "$a attr-dict `:` type($a)"
_rows("stackrestore", "p", _POINTER_ONLY, traits=0)
_rows("lifetime.start lifetime.end", "p", _POINTER_ONLY, traits=0, base=_Lifetime)
_rows("trap debugtrap", "", "attr-dict", traits=0)

# Vectors.
_ALIGNED = Int(I32, "a power of two", is_alignment)
_REDUCTIONS = "add mul and or xor smax smin umax umin"
_rows(" ".join(f"vector.reduce.{kind}" for kind in _REDUCTIONS.split()), "I->e", None)
_rows("vector.reduce.fadd vector.reduce.fmul", "eF->e", None, fastmath=FASTMATH)
_rows(
    "vector.reduce.fmax vector.reduce.fmin vector.reduce.fmaximum vector.reduce.fminimum",
    "F->e",
    fastmath=FASTMATH,
)
_rows("stepvector", "->I", "attr-dict `:` type($out)", base=_Steps)
_MASKED_STORE = "{operands} attr-dict `:` type($a) `,` type($c) `into` type($b)"
_rows("masked.store", "vpm", _MASKED_STORE, traits=0, alignment=_ALIGNED)
_rows("masked.scatter", "vPm", _MASKED_STORE, traits=0, alignment=_ALIGNED)
_rows("masked.expandload", "pmv->v", None, traits=0)
_rows("masked.compressstore", "vpm", None, traits=0)
_SIZES: dict[str, Any] = dict.fromkeys(["lhs_rows", "lhs_columns", "rhs_columns"], Int(I32))
_rows("matrix.multiply", "AB->C", "{operands} attr-dict `:` functional-type", base=Op, **_SIZES)
_TRANSPOSE = "$a attr-dict `:` type($a) `into` type($out)"
_rows("matrix.transpose", "A->B", _TRANSPOSE, rows=Int(I32), columns=Int(I32))


class MaskedRead(Intrinsic):
    address: Value = operand(t.POINTER, effect=READ)
    mask: Value = operand(bools_like("out"))
    pass_through: Value | None = optional_operand(same_as("out"), default=None)
    alignment: int = prop(_ALIGNED, kw_only=True)
    out: Value = result(t.VECTOR)
    syntax = "$address `,` $mask (`,` $pass_through^)? attr-dict `:` functional-type"


class MaskedLoad(MaskedRead, name="llvm.intr.masked.load"):
    """Reads the lanes that `mask` selects. The others come from `pass_through`."""

    nontemporal: bool = prop(PRESENCE, default=False, kw_only=True)


class MaskedGather(MaskedRead, name="llvm.intr.masked.gather"):
    """Like a masked load, with a pointer for each lane."""

    address: Value = operand(t.vector_of(t.POINTER), effect=READ)


class _Bundles(Piece):
    """`["align"(%p, %n : !llvm.ptr, i64)]`"""

    grammar, spaced = '("[" _list{bundle}? "]")?', False
    rules = 'bundle: STRING "(" [typed_values] ")"'
    props = ("op_bundle_sizes", "op_bundle_tags")

    def read(self, draft: Draft, *items: Any) -> None:
        groups = [values or ((), ()) for _, values in items]
        draft.props["op_bundle_tags"] = tuple(tag for tag, _ in items) or None
        draft.props["op_bundle_sizes"] = tuple(len(uses) for uses, _ in groups)
        draft.uses["bundled"] = [use for uses, _ in groups for use in uses]
        draft.types["bundled"] = [type for _, types in groups for type in types]

    def write(self, op: Assume, printer: Printer) -> str:
        texts = [
            quote(tag) + (f"({printer.values(vs)} : {printer.types_of(vs)})" if vs else "()")
            for tag, vs in op.bundles
        ]
        return f" [{listed(texts)}]" if texts else ""


class Assume(Op, name="llvm.intr.assume"):
    """Promises that a condition holds, and what each bundle says, as in `"align"(%p, %n)`."""

    condition: Value = operand(I1)
    bundled: Sequence[Value] = operands(t.VALUE, default=())
    op_bundle_sizes: tuple[int, ...] = prop(INT32_ARRAY, default=())
    op_bundle_tags: tuple[str, ...] | None = prop(ListOf(STRING), default=None)
    syntax = ("$condition", _Bundles(), "`:` type($condition) attr-dict")

    @classmethod
    def of(cls, condition: Value, **bundles: Sequence[Value]) -> Assume:
        values = [value for bundle in bundles.values() for value in bundle]
        return cls(condition, values, tuple(map(len, bundles.values())), tuple(bundles) or None)

    @property
    def bundles(self) -> list[tuple[str, list[Value]]]:
        values = iter(self.bundled)
        pairs = zip(self.op_bundle_tags or (), self.op_bundle_sizes, strict=True)
        return [(tag, [next(values) for _ in range(size)]) for tag, size in pairs]

    def verify(self) -> None:
        sizes, tags = self.op_bundle_sizes, self.op_bundle_tags or ()
        if len(sizes) != len(tags) or min((0, *sizes)) < 0 or sum(sizes) != len(self.bundled):
            raise self.error(f"cannot split its operands into {len(tags)} bundles as {list(sizes)}")


INTRINSICS |= {"masked.load": MaskedLoad, "masked.gather": MaskedGather, "assume": Assume}
