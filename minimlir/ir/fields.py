"""The fields that an op declares. Each is also the accessor for what it names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from .arguments import REQUIRED, a, refusal
from .constraints import ANY_TYPE, TypeRule, instance_of
from .core import Block, Region, Value, checked_values, not_a_value
from .diagnostics import Invalid
from .interned import Attribute, Type
from .kinds import ATTRIBUTE, PRESENCE, Kind, TypeKind

if TYPE_CHECKING:
    from .declaration import Op

Count = Literal["one", "optional", "many"]
Rule = TypeRule | type[Type]


class Field:
    name = ""
    subject = ""
    """How a message names it, as in "AddF's 'lhs'"."""
    default: Any = REQUIRED
    kw_only = False
    count: Count = "one"
    position = 0
    """Its place among the op's fields of the same sort."""
    peers: tuple[Field, ...] = ()
    varying = varying_before = 0
    """How many of its peers vary in length: in all, and before it."""
    fixed = True
    """No field before it varies in length, so `position` is also its first item's index."""

    def span(self, total: int, segments: tuple[int, ...] = ()) -> slice:
        """Where its items are. With no `segments`, the varying fields share what is left over."""
        if segments:
            start = sum(segments[: self.position])
            return slice(start, start + segments[self.position])
        share = (total - len(self.peers) + self.varying) // (self.varying or 1)
        start = self.position + self.varying_before * (share - 1)
        return slice(start, start + (1 if self.count == "one" else share))

    def items(self, op: Op) -> Any:
        """Its items as a sequence, whatever its count."""
        raise NotImplementedError

    def __get__(self, op: Op | None, owner: type) -> Any:
        if op is None:
            return self
        items = self.items(op)
        return items if self.count == "many" else items[0] if items else None

    def as_items(self, given: Any) -> Any:
        """What a constructor or an assignment gives for it, checked, as a sequence."""
        raise NotImplementedError


class Typed(Field):
    def __init__(
        self, rule: Rule, count: Count, effect: int, default: Any = REQUIRED, kw_only: bool = False
    ) -> None:
        if isinstance(rule, type) and issubclass(rule, Type):
            rule = instance_of(rule, a(rule.__name__))
        if not isinstance(rule, TypeRule):
            wanted = "a type, a class of types, a Constraint such as FLOAT, or same_as(field)"
            raise refusal("the rule of an operand or a result", wanted, rule)
        self.rule: TypeRule = rule
        self.count, self.effect = count, effect
        self.default, self.kw_only = default, kw_only


class OperandField(Typed):
    def items(self, op: Op) -> list[Value]:
        if self.fixed and self.count == "one":
            return [op.operands[self.position]]
        if self.fixed and self is self.peers[-1]:
            return op.operands[self.position :]
        return op.operands[self.span(len(op.operands), op.segments)]

    def as_items(self, given: Any) -> Any:
        if self.count == "many":
            return checked_values(self.subject, given)
        if isinstance(given, Value):
            return (given,)
        if given is None and self.count == "optional":
            return ()
        raise not_a_value(self.subject, given)

    def __set__(self, op: Op, given: Any) -> None:
        items, operands = self.as_items(given), op.operands.copy()
        operands[self.span(len(operands), op.segments)] = items
        op.set_operands(operands)
        if sizes := op.segments:
            op.segments = (*sizes[: self.position], len(items), *sizes[self.position + 1 :])


class ResultField(Typed):
    hint = ""

    def items(self, op: Op) -> list[Value]:
        if self.fixed and self.count == "one":
            return [op.results[self.position]]
        if self.fixed and self is self.peers[-1]:
            return op.results[self.position :]
        return op.results[self.span(len(op.results))]


class RegionField(Field):
    def __init__(self, count: Count, blocks: Count, terminator: str) -> None:
        self.count, self.blocks, self.terminator = count, blocks, terminator

    def items(self, op: Op) -> tuple[Region, ...]:
        if self.fixed and self.count == "one":
            return op.regions[self.position : self.position + 1]
        return op.regions[self.span(len(op.regions))]


class SuccessorField(Field):
    def __init__(self, count: Count, passes: str) -> None:
        self.count, self.passes = count, passes

    def items(self, op: Op) -> tuple[Block, ...]:
        return op.successors[self.span(len(op.successors))]

    def as_items(self, given: Any) -> Any:
        is_many = self.count == "many"
        blocks = [*given] if is_many and hasattr(given, "__iter__") else [given]
        if not all(isinstance(block, Block) for block in blocks):
            raise refusal(self.subject, "a list of Blocks" if is_many else "a Block", given)
        return blocks


class PropField(Field):
    def __init__(self, kind: Kind, key: str, default: Any, kw_only: bool) -> None:
        self.kind, self.key, self.kw_only = kind, key, kw_only
        self.subject = "the default of a property"
        self.default = default if default is None else self.hold(default)

    def hold(self, given: Any) -> Any:
        if given is self.default:
            return given
        try:
            return self.kind.hold(given)
        except (TypeError, ValueError, OverflowError, Invalid):
            is_raw = type(self.kind) is Kind and not isinstance(given, Attribute | str)
            advice = "Attribute.parse(text) makes one" if is_raw else ""
            raise refusal(self.subject, self.kind.form, given, advice) from None

    def __get__(self, op: Op | None, owner: type) -> Any:
        return self if op is None else op.props[self.name]

    def __set__(self, op: Op, value: Any) -> None:
        op.props[self.name] = self.hold(value)


def operand(rule: Rule = ANY_TYPE, *, effect: int = 0, kw_only: bool = False) -> Any:
    """One operand. `effect` is what the op does to the buffer: READ, WRITE or FREE."""
    return OperandField(rule, "one", effect, REQUIRED, kw_only)


def optional_operand(rule: Rule = ANY_TYPE, *, default: None, kw_only: bool = False) -> Any:
    return OperandField(rule, "optional", 0, default, kw_only)


def operands(
    rule: Rule = ANY_TYPE, *, effect: int = 0, default: Any = REQUIRED, kw_only: bool = False
) -> Any:
    return OperandField(rule, "many", effect, default, kw_only)


def result(
    rule: Rule = ANY_TYPE, *, hint: str = "", effect: int = 0, init: Literal[False] = False
) -> Any:
    """One result. `hint` is its printed name, as in `%alloc`."""
    field = ResultField(rule, "one", effect)
    field.hint = hint
    return field


def results(rule: Rule = ANY_TYPE, *, hint: str = "", init: Literal[False] = False) -> Any:
    field = ResultField(rule, "many", 0)
    field.hint = hint
    return field


def prop(
    kind: Kind | type[Attribute] = ATTRIBUTE,
    *,
    key: str = "",
    default: Any = REQUIRED,
    kw_only: bool = False,
) -> Any:
    """A property. `key` is its name in MLIR text, where that is not the field's name."""
    if isinstance(kind, type) and issubclass(kind, Attribute):
        kind = (TypeKind if issubclass(kind, Type) else Kind)(a(kind.__name__), kind)
    if not isinstance(kind, Kind):
        wanted = "one such as INT64, FLOAT64, FLAG or STRING, or a class of attributes"
        raise refusal("the kind of a property", wanted, kind)
    if kind is PRESENCE and default is not False:
        raise Invalid("a flag is off unless it is given: declare it as prop(FLAG, default=False)")
    return PropField(kind, key, default, kw_only)


def region(*, blocks: Count = "one", terminator: str = "", init: Literal[False] = False) -> Any:
    """A region, empty at first. The custom form leaves out a `terminator` with no operands."""
    return RegionField("one", blocks, terminator)


def regions(*, blocks: Count = "one", terminator: str = "", init: Literal[False] = False) -> Any:
    return RegionField("many", blocks, terminator)


def successor(*, passes: str = "", kw_only: bool = False) -> Any:
    """A block to branch to. `passes` names the operands that become its arguments."""
    field = SuccessorField("one", passes)
    field.kw_only = kw_only
    return field


def successors(*, kw_only: bool = False) -> Any:
    field = SuccessorField("many", "")
    field.kw_only = kw_only
    return field


def option(*, default: Any, kw_only: Literal[True]) -> Any:
    """A constructor keyword that every op takes."""
    return default
