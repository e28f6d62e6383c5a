"""The pieces that an op's custom form is made of. Each can read itself and write itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from minimlir.ir import Attribute, FunctionType, Invalid, Op, Type
from minimlir.ir.attributes import in_name_order, spell_entries
from minimlir.ir.constraints import Constraint
from minimlir.ir.fields import OperandField, PropField, RegionField, SuccessorField, Typed
from minimlir.ir.types import spell_signature

from .draft import Draft

if TYPE_CHECKING:
    from .printer import Printer


class Piece:
    """Subclass this for syntax that a format string cannot express."""

    grammar = ""
    """A lark expression. It may use the terminals and rules of `common.lark`, and `rules`."""
    rules = ""
    props: Sequence[str] = ()
    """The properties that it spells, which `attr-dict` then leaves out."""
    spaced = True
    """Whether the format puts a space before it. If not, its own text starts with any it needs."""

    def read(self, draft: Draft, *items: Any) -> None:
        """Record what `grammar` matched. Literals are left out; raise `Invalid` to refuse."""

    def write(self, op: Any, printer: Printer) -> str:
        raise NotImplementedError

    def is_present(self, op: Any) -> bool:
        """Whether an optional group with this piece as its anchor is written."""
        return True


def _repeated(terminal: str, count: str, opens_group: bool) -> str:
    """Items may be absent, unless they are what shows that an optional group is there."""
    grammar = f'({terminal} ("," {terminal})*)' if count == "many" else terminal
    return grammar if count == "one" or opens_group else f"{grammar}?"


class Operands(Piece):
    def __init__(self, field: OperandField, opens_group: bool) -> None:
        self.field, self.grammar = field, _repeated("VALUE", field.count, opens_group)

    def read(self, draft: Draft, *items: Any) -> None:
        draft.uses[self.field.name] = items

    def write(self, op: Op, printer: Printer) -> str:
        if self.field.count == "one":
            return printer.value(getattr(op, self.field.name))
        return printer.values(self.field.items(op))

    def is_present(self, op: Op) -> bool:
        return bool(self.field.items(op))


class Types(Piece):
    def __init__(self, field: Typed, opens_group: bool) -> None:
        self.field, self.grammar = field, _repeated("TYPE", field.count, opens_group)

    def read(self, draft: Draft, *items: Any) -> None:
        rule = self.field.rule
        for type in items:
            if isinstance(rule, Constraint) and not isinstance(type, rule.family):
                problem = f"'{self.field.name}' must be {rule.description}, but is {type}"
                role = "operand" if isinstance(self.field, OperandField) else "result"
                raise Invalid(f"'{draft.kind.name}' op {role} {problem}")
        draft.types[self.field.name] = items

    def write(self, op: Op, printer: Printer) -> str:
        if self.field.count == "one":
            return printer.show(getattr(op, self.field.name).type)
        return printer.types_of(self.field.items(op))

    def is_present(self, op: Op) -> bool:
        return bool(self.field.items(op))


class Flattened(Piece):
    """The values or the types of several fields, as one list. At most one field may vary."""

    def __init__(self, fields: Sequence[Typed], terminal: str, opens_group: bool) -> None:
        self.fields, self.is_of_types = fields, terminal == "TYPE"
        self.grammar = _repeated(terminal, "many", opens_group)

    def read(self, draft: Draft, *items: Any) -> None:
        (draft.types if self.is_of_types else draft.uses).update(_shares(self.fields, items))

    def write(self, op: Op, printer: Printer) -> str:
        values = [value for field in self.fields for value in field.items(op)]
        return printer.types_of(values) if self.is_of_types else printer.values(values)

    def is_present(self, op: Op) -> bool:
        return any(field.items(op) for field in self.fields)


def _shares(fields: Sequence[Typed], items: Sequence[Any]) -> dict[str, Any]:
    """Each field's items. The last gets any extra ones, which the verifier then refuses."""
    if items and not fields:
        raise Invalid("the op is given values or types that it has no field for")
    spans = ((field, field.span(len(items))) for field in fields)
    return {f.name: items[at.start : None if f is fields[-1] else at.stop] for f, at in spans}


class Signature(Piece):
    """`(operand types) -> result types`, for the given fields."""

    grammar = "TYPE"

    def __init__(self, inputs: Sequence[Typed], outputs: Sequence[Typed]) -> None:
        self.inputs, self.outputs = inputs, outputs

    def read(self, draft: Draft, *items: Type) -> None:
        (signature,) = items
        if not isinstance(signature, FunctionType):
            raise Invalid(f"expected a function type, but found {signature}")
        rest = signature.inputs
        for field in self.inputs:
            size = len(rest if field is self.inputs[-1] else draft.uses.get(field.name, ()))
            draft.types[field.name], rest = rest[:size], rest[size:]
        if rest or (signature.results and not self.outputs):
            raise Invalid(f"the type {signature} has too many inputs or results for this op")
        draft.types.update(_shares(self.outputs, signature.results))

    def write(self, op: Op, printer: Printer) -> str:
        inputs, outputs = (
            [value.type for field in fields for value in field.items(op)]
            for fields in (self.inputs, self.outputs)
        )
        return spell_signature(inputs, outputs, printer.show)


class Property(Piece):
    def __init__(self, field: PropField) -> None:
        self.field, self.grammar, self.props = field, field.kind.grammar, (field.name,)
        self.spaced = not self.grammar.startswith('"<"')

    def read(self, draft: Draft, *items: Any) -> None:
        draft.props[self.field.name] = self.field.kind.read(*items)

    def write(self, op: Op, printer: Printer) -> str:
        return self.field.kind.write(op.props[self.field.name], printer.show)

    def is_present(self, op: Op) -> bool:
        return bool(op.props[self.field.name] != self.field.default)


class Presence(Property):
    """A unit property as an anchor: it is true when its group's keyword is written."""

    def __init__(self, field: PropField) -> None:
        super().__init__(field)
        self.grammar, self.spaced = "", False

    def read(self, draft: Draft, *items: Any) -> None:
        draft.props[self.field.name] = True

    def write(self, op: Op, printer: Printer) -> str:
        return ""


class Regions(Piece):
    def __init__(self, field: RegionField, shows_arguments: bool) -> None:
        self.field, self.shows_arguments = field, shows_arguments
        self.grammar = _repeated("REGION", field.count, False)

    def read(self, draft: Draft, *items: Any) -> None:
        draft.regions[self.field.name] = items

    def write(self, op: Op, printer: Printer) -> str:
        implied = self.field.terminator
        return ", ".join(
            printer.region(r, self.shows_arguments, implied) for r in self.field.items(op)
        )

    def is_present(self, op: Op) -> bool:
        return any(not region.is_empty for region in self.field.items(op))


class Successors(Piece):
    def __init__(self, field: SuccessorField) -> None:
        self.field, self.grammar = field, _repeated("BLOCK", field.count, False)

    def read(self, draft: Draft, *items: Any) -> None:
        draft.successors[self.field.name] = items

    def write(self, op: Op, printer: Printer) -> str:
        return ", ".join(map(printer.label, self.field.items(op)))


class AttrDict(Piece):
    """The op's attributes, with each property that no other piece spells and is not its default."""

    spaced = False

    def __init__(self, keyword: bool = False) -> None:
        self.grammar = '("attributes" DICT)?' if keyword else "DICT?"
        self.prefix = " attributes " if keyword else " "
        self.unspelled: dict[str, PropField] = {}  # The format fills this in.

    def read(self, draft: Draft, *items: Any) -> None:
        if items:
            draft.set_attributes(items[0])

    def entries(self, op: Op) -> dict[str, Attribute]:
        entries = dict(op.attrs)
        for key, field in self.unspelled.items():
            value = op.props[field.name]
            if value != field.default and (attribute := field.kind.encode(value)):
                entries[key] = attribute
        return entries

    def write(self, op: Op, printer: Printer) -> str:
        if not (op.attrs or self.unspelled) or not (entries := self.entries(op)):
            return ""
        return self.prefix + spell_entries(in_name_order(entries), printer.show)
