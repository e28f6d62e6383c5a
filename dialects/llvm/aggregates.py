"""Taking structs, arrays and vectors apart, and putting them together."""

from __future__ import annotations

from minimlir.ir import CHANGED, Folded, Invalid, Op, Type, Value, VectorType, operand, prop, result
from minimlir.ir.constraints import element_of, same_as
from minimlir.ir.kinds import INT32_ARRAY, INT64_ARRAY
from minimlir.ir.traits import PURE
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .types import AGGREGATE, INTEGER, VALUE, VECTOR, member_type


def _require_member(op: ExtractValue | InsertValue, found: Type) -> None:
    if not op.position:
        raise op.error("needs a position with at least one index")
    if found is not (wanted := member_type(op.container.type, op.position)):
        raise op.error(f"member {list(op.position)} has the type {wanted}, not {found}")


class _MemberType(Piece):
    """Gives the inserted value its type. Like MLIR, it prints as a trailing space."""

    def read(self, draft: Draft, *items: object) -> None:
        draft.types["value"] = [member_type(draft.types["container"][0], draft.props["position"])]

    def write(self, op: Op, printer: Printer) -> str:
        return ""


class InsertValue(Op, name="llvm.insertvalue", traits=PURE):
    """A struct or an array with one member replaced."""

    container: Value = operand(AGGREGATE)
    value: Value = operand(VALUE)
    position: tuple[int, ...] = prop(INT64_ARRAY)
    out: Value = result(same_as("container"))
    syntax = ("$value `,` $container `` $position attr-dict `:` type($container)", _MemberType())

    def verify(self) -> None:
        _require_member(self, self.value.type)


class ExtractValue(Op, name="llvm.extractvalue", traits=PURE):
    """One member of a struct or an array."""

    container: Value = operand(AGGREGATE)
    position: tuple[int, ...] = prop(INT64_ARRAY)
    out: Value = result(VALUE)
    syntax = "$container `` $position attr-dict `:` type($container) ` `"

    def infer(self) -> Type:
        return member_type(self.container.type, self.position)

    def verify(self) -> None:
        _require_member(self, self.out.type)

    def fold(self) -> Folded:
        """Looks through the extractions and insertions that made the container."""
        container, position = self.container, tuple(self.position)
        seen = set()  # Unreachable code can have cycles.
        while position and container not in seen:
            seen.add(container)
            inner = container.owner
            if isinstance(inner, ExtractValue):
                container, position = inner.container, (*inner.position, *position)
            elif not isinstance(inner, InsertValue):
                break
            elif position[: len(inner.position)] == tuple(inner.position):
                container, position = inner.value, position[len(inner.position) :]
            elif tuple(inner.position[: len(position)]) == position:
                break  # Only a part of the member was replaced.
            else:
                container = inner.container
        else:
            return None if position else container
        if container is self.container:
            return None
        self.container, self.position = container, position
        return CHANGED


class InsertElement(Op, name="llvm.insertelement", traits=PURE):
    """A vector with one lane replaced."""

    vector: Value[VectorType] = operand(VECTOR)
    value: Value = operand(element_of("vector"))
    position: Value = operand(INTEGER)
    out: Value[VectorType] = result(same_as("vector"))
    syntax = "$value `,` $vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)"


class ExtractElement(Op, name="llvm.extractelement", traits=PURE):
    """One lane of a vector."""

    vector: Value[VectorType] = operand(VECTOR)
    position: Value = operand(INTEGER)
    out: Value = result(element_of("vector"))
    syntax = "$vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)"


class ShuffleVector(Op, name="llvm.shufflevector", traits=PURE):
    """The lanes that `mask` names, from two vectors laid end to end. -1 gives poison."""

    first: Value[VectorType] = operand(VECTOR)
    second: Value[VectorType] = operand(same_as("first"))
    mask: tuple[int, ...] = prop(INT32_ARRAY)
    out: Value[VectorType] = result(VECTOR)
    syntax = "$first `,` $second $mask attr-dict `:` type($first) ` `"

    def infer(self) -> Type:
        if not VECTOR.accepts(self.first.type) or not self.mask:
            raise Invalid("a shuffle needs 1-D vectors, and a mask that is not empty")
        return self.first.type.with_shape([len(self.mask)])

    def verify(self) -> None:
        if self.out.type is not self.infer():
            raise self.error(f"result must be {self.infer()}, but is {self.out.type}")
        source = self.first.type
        lanes = range(1) if source.scalable else range(-1, 2 * source.size)
        for lane in self.mask:
            if lane not in lanes:
                raise self.error(f"mask has the lane {lane}, outside {lanes[0]} to {lanes[-1]}")
