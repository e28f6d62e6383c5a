"""`Op`: an op is declared once, and its constructor, accessors, syntax and checks follow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import lru_cache, reduce
from operator import or_
from typing import TYPE_CHECKING, Any, ClassVar, Final, Literal, TypeVar, dataclass_transform

from minimlir import hooks
from minimlir.ir import fields as f

from .arguments import REQUIRED, LazySignature, Parameter, misuse
from .constraints import Derived
from .core import Block, Operation, Region, Value, checked_types
from .diagnostics import Invalid, suggestion
from .interned import Attribute, Type
from .registry import OPS, find_op, register
from .traits import NO_EFFECTS, SPECULATABLE, UNREGISTERED

if TYPE_CHECKING:
    from .symbols import SymbolTable

F = TypeVar("F", bound=f.Field)
CHANGED: Final = True
"""What a fold or a pattern returns after it has changed its op in place."""
Folded = Value | Attribute | Sequence[Value | Attribute] | Literal[True] | None


class Declaration:
    """An op class's fields, sorted by what they are."""

    def __init__(self, cls: type) -> None:
        declared = {
            name: field
            for base in reversed(cls.__mro__)
            for name, field in vars(base).get("_declared", {}).items()
        }
        # Each class has its own copies, since a field's position depends on the class.
        self.fields: dict[str, f.Field] = {name: copy(field) for name, field in declared.items()}
        for name, field in self.fields.items():
            field.name, field.subject = name, f"{cls.__name__}'s '{name}'"
        self.operands = self._numbered(f.OperandField)
        self.results = self._numbered(f.ResultField)
        self.regions = self._numbered(f.RegionField)
        self.successors = self._numbered(f.SuccessorField)
        self.props = {field.key or field.name: field for field in self._numbered(f.PropField)}
        """By their names in MLIR text."""
        self.defaults = {p.name: p.default for p in self.props.values()}
        self.required = [key for key, p in self.props.items() if p.default is REQUIRED]
        self.has_segments = sum(field.count != "one" for field in self.operands) > 1
        self.effectful = [field for field in (*self.operands, *self.results) if field.effect]
        self.parameters = {
            name: field
            for name, field in self.fields.items()
            if not isinstance(field, f.ResultField | f.RegionField)
        }
        """The fields that the constructor takes."""
        self.positional = [name for name, field in self.parameters.items() if not field.kw_only]

    def _numbered(self, sort: type[F]) -> tuple[F, ...]:
        peers = tuple(field for field in self.fields.values() if isinstance(field, sort))
        varies = [field.count != "one" for field in peers]
        for position, field in enumerate(peers):
            field.position, field.peers = position, peers
            field.varying, field.varying_before = sum(varies), sum(varies[:position])
            field.fixed = not field.varying_before
        return peers


def _accessor(field: f.Field) -> Any:
    """The field itself, or a quicker equivalent for the commonest sorts."""
    if field.fixed and field.count == "one":
        position = field.position
        if isinstance(field, f.OperandField):
            return property(lambda op: op.operands[position], field.__set__)
        if isinstance(field, f.ResultField):
            return property(lambda op: op.results[position])
        if isinstance(field, f.RegionField):
            return property(lambda op: op.regions[position])
    if isinstance(field, f.OperandField) and field.count == "many":
        return property(field.items, field.__set__)
    return field


@dataclass_transform(
    eq_default=False,
    field_specifiers=(
        f.operand,
        f.optional_operand,
        f.operands,
        f.result,
        f.results,
        f.prop,
        f.region,
        f.regions,
        f.successor,
        f.successors,
        f.option,
    ),
)
class _Declared(Operation):
    __slots__ = ()


class Op(_Declared):
    """The base of every op.

    A subclass lists its fields, which are also its constructor's parameters. Result types come
    from the fields' rules, from `infer`, or from the keyword `returns`.
    """

    returns: Type | Iterable[Type] | None = f.option(default=None, kw_only=True)

    declaration: ClassVar[Declaration]
    syntax: ClassVar[Any] = None
    """The custom form: see `minimlir.syntax.formats`. With none, the op has only the generic."""
    prints_generic: ClassVar[bool] = False
    """Whether its custom form is only read."""
    shares_arguments: ClassVar[bool] = False
    """Whether the arguments that its syntax names are for all its regions, and not just one."""
    default_dialect: ClassVar[str] = ""
    """The dialect whose name may be left off the ops directly inside this one."""
    parents: ClassVar[tuple[str, ...]] = ()
    """The ops that it must be directly inside, if it matters."""
    _declared: ClassVar[dict[str, f.Field]]
    __signature__ = LazySignature()

    def __init_subclass__(cls, name: str = "", traits: int = 0) -> None:
        cls._declared = {k: v for k, v in vars(cls).items() if isinstance(v, f.Field)}
        cls.traits = reduce(or_, (getattr(base, "traits", 0) for base in cls.__bases__), traits)
        cls.declaration = Declaration(cls)
        for field in cls.declaration.fields.values():
            setattr(cls, field.name, _accessor(field))
        if name:
            cls.name = name
            register(cls)

    if not TYPE_CHECKING:  # Type checkers derive each subclass's signature from its fields.

        def __init__(self, *values, returns=None, **given):
            declared = self.declaration
            if not hasattr(self, "name"):
                raise TypeError(
                    f"{type(self).__name__} needs a name='dialect.op' in its class statement"
                )
            if given or len(values) > len(declared.positional):
                _check_call(type(self), len(values), given)
            given.update(zip(declared.positional, values, strict=False))
            operands, segments = _flatten(self, declared.operands, given)
            props = declared.defaults.copy()
            for field in declared.props.values():
                if field.name in given:
                    props[field.name] = field.hold(given[field.name])
                elif field.default is REQUIRED:
                    raise misuse(type(self), f"needs its '{field.name}'")
            self.assemble(operands, (), props, segments if declared.has_segments else ())
            if declared.successors:
                self.set_successors(_flatten(self, declared.successors, given)[0])
            for field in declared.regions:
                if field.count == "one":
                    self.add_region()
            types = self.infer() if returns is None else returns
            if isinstance(types, Type):
                self.results = [Value(types, self, 0)]
            elif types:
                types = checked_types("the types in `returns`", types)
                self.results = [Value(each, self, index) for index, each in enumerate(types)]

    @staticmethod
    def named(name: str) -> Any:
        """The class of the op with this name, such as "linalg.matmul"."""
        if (kind := find_op(name)) is None:
            raise Invalid(f"unknown op '{name}'{suggestion(name, OPS)}")
        return kind

    @classmethod
    def _parameters(cls) -> list[Parameter]:
        fields = cls.declaration.parameters.values()
        own = [Parameter(field.name, field.default, field.kw_only) for field in fields]
        return own + [Parameter("returns", None, True)] * bool(cls.declaration.results)

    def infer(self) -> Type | Iterable[Type]:
        """The result types, from the operands and properties."""
        types = []
        for field in self.declaration.results:
            if field.count == "many":
                continue
            if isinstance(field.rule, Derived):
                types.append(field.rule.derive(getattr(self, field.rule.source).type))
            elif isinstance(field.rule, Type):
                types.append(field.rule)
            else:
                raise TypeError(f"{type(self).__name__} needs its result type as `returns=`")
        return types

    def verify(self) -> None:
        """Raise `self.error(...)` for what the fields' own rules cannot catch."""

    def verify_regions(self) -> None:
        """Like `verify`, but runs once the ops inside have been verified."""

    def verify_symbols(self, symbols: SymbolTable) -> None:
        """Check the symbols that the op refers to."""

    def fold(self) -> Folded:
        """The results as existing values or constants, or `CHANGED`. It adds no op."""
        return None

    def constant(self) -> Attribute:
        """The value of an op with the CONSTANT trait."""
        attribute: Attribute = self.props["value"]
        return attribute

    def effects(self) -> Sequence[tuple[int, Value]] | None:
        """What the op itself does to which buffers; None if it may do anything."""
        effectful = self.declaration.effectful
        if not effectful:
            return () if self.traits & NO_EFFECTS else None
        return [(field.effect, value) for field in effectful for value in field.items(self)]

    def is_speculatable(self) -> bool:
        return bool(self.traits & SPECULATABLE)

    def result_hints(self) -> Mapping[int, str]:
        """The printed name of the group of results that starts at each index."""
        hints = {}
        for field in self.declaration.results:
            if field.hint and (items := field.items(self)):
                hints[items[0].index] = field.hint
        return hints

    def argument_hints(self, block: Block) -> Sequence[str]:
        """The printed names of the arguments of one of its regions' entry blocks."""
        return ()

    def passed(self, edge: int) -> list[Value] | None:
        """The operands that a branch passes to a successor; None if that is not known."""
        declared = self.declaration.successors
        if edge < len(declared) and declared[edge].passes:
            return list(getattr(self, declared[edge].passes))
        return None

    def set_passed(self, edge: int, values: Sequence[Value]) -> None:
        setattr(self, self.declaration.successors[edge].passes, values)

    def update_passed(self, changes: Mapping[int, Sequence[Value]]) -> None:
        """`set_passed` for several edges, which a switch does in the time of one."""
        for edge, values in changes.items():
            self.set_passed(edge, values)

    def encoded_props(self) -> dict[str, Attribute]:
        """The properties as the generic form writes them."""
        encoded = {
            key: field.kind.encode(value)
            for key, field in self.declaration.props.items()
            if (value := self.props[field.name]) is not None
        }
        return {key: attribute for key, attribute in encoded.items() if attribute is not None}

    @classmethod
    def decode_prop(cls, key: str, attribute: Attribute) -> Any:
        try:
            return cls.declaration.props[key].kind.decode(attribute)
        except Invalid as fault:
            raise Invalid(f"'{cls.name}' op has a bad attribute '{key}': {fault}") from None

    def __str__(self) -> str:
        return hooks.print_op(self)


def _check_call(kind: type[Op], positional: int, keywords: Iterable[str]) -> None:
    declared = kind.declaration
    if positional > len(declared.positional):
        raise misuse(kind, "has too many arguments")
    for name in keywords:
        if name not in declared.parameters:
            raise misuse(kind, f"takes no '{name}'")
        if name in declared.positional[:positional]:
            raise misuse(kind, f"is given its '{name}' twice")


def _flatten(
    op: Op, fields: Sequence[f.Field], given: dict[str, Any]
) -> tuple[list[Any], tuple[int, ...]]:
    items: list[Any] = []
    segments = []
    for field in fields:
        if (value := given.get(field.name, field.default)) is REQUIRED:
            raise misuse(type(op), f"needs its '{field.name}'")
        items += (own := field.as_items(value))
        segments.append(len(own))
    return items, tuple(segments)


class Unregistered(Op, traits=UNREGISTERED):
    """An op that minimlir does not know. Nothing is assumed about what it does."""

    inputs: Sequence[Value] = f.operands()
    properties: Attribute | None = f.prop(default=None)
    targets: Sequence[Block] = f.successors(kw_only=True)
    outputs: Sequence[Value] = f.results()
    bodies: Sequence[Region] = f.regions(blocks="many")


@lru_cache(maxsize=4096)
def unregistered(name: str) -> type[Op]:
    return type("Unregistered", (Unregistered,), {"name": name})


def define(name: str, base: type[Op], doc: str, traits: int = 0, **members: Any) -> Any:
    """Declare an op that differs from `base` in little but its name: a row of a table."""
    title = "".join(word.title() for word in name.partition(".")[2].replace(".", "_").split("_"))
    members |= {"__doc__": doc, "__module__": base.__module__}
    return type(title, (base,), members, name=name, traits=traits)
