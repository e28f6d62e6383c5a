"""Values, operations, blocks and regions: the SSA graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self

from .arguments import refusal
from .attributes import IntegerAttr
from .chain import Chain, Link
from .diagnostics import Invalid, LocatedError, count
from .interned import Attribute, Type
from .location import UNKNOWN, Location
from .traits import CONSTANT, TERMINATOR, UNREGISTERED

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from .declaration import Op

    T = TypeVar("T", bound=Type, default=Any, covariant=True)
else:
    from typing import TypeVar

    T = TypeVar("T")
Found = TypeVar("Found")
NO_ATTRIBUTES: Mapping[str, Attribute] = MappingProxyType({})
MANY_OPERANDS = 64


class Value(Generic[T]):
    """An op's result or a block's argument."""

    __slots__ = ("index", "name", "owner", "type", "users")

    def __init__(self, type: T, owner: Op | Block, index: int) -> None:
        self.type = type
        self.owner = owner
        self.index = index
        self.users: dict[Op, int] = {}
        """Each op that uses the value, oldest first, and how many times it does."""
        self.name = ""
        """What the source text called it, for messages."""

    @property
    def op(self) -> Op | None:
        return None if isinstance(self.owner, Block) else self.owner

    @property
    def block(self) -> Block:
        return self.owner if isinstance(self.owner, Block) else self.owner.block

    def producer(self, kind: type[Found]) -> Found | None:
        return self.owner if isinstance(self.owner, kind) else None

    @property
    def constant(self) -> Attribute | None:
        owner = self.owner
        if isinstance(owner, Block) or not owner.traits & CONSTANT:
            return None
        return owner.constant()

    @property
    def as_int(self) -> int | None:
        """The signed value of a scalar integer constant."""
        constant = self.constant
        return constant.value if isinstance(constant, IntegerAttr) else None

    @property
    def has_one_use(self) -> bool:
        return len(self.users) == 1 and sum(self.users.values()) == 1

    def replace_uses(self, new: Value, where: Callable[[Op], bool] | None = None) -> None:
        if new is self:
            return
        if not isinstance(new, Value):
            raise not_a_value("what replaces a value", new)
        for user in [*filter(where, self.users)]:
            operands = user.operands
            if len(operands) <= MANY_OPERANDS:
                user.operands = [new if operand is self else operand for operand in operands]
            else:
                user.operands = _ManyOperands.of(operands).replace(self, new)
            new.users[user] = new.users.get(user, 0) + self.users.pop(user)

    def __repr__(self) -> str:
        return f"<Value {self.name or '%?'} : {self.type}>"


def not_a_value(subject: str, given: object) -> Exception:
    advice = ""
    if isinstance(given, Operation):
        advice = "b.emit(op) adds an op and gives its result"
    elif isinstance(given, int | float):
        advice = f"b.constant({given}, type) makes one"
    return refusal(subject, "a Value", given, advice)


def checked_values(subject: str, given: Any) -> list[Value]:
    if not hasattr(given, "__iter__"):
        raise refusal(subject, "a list of Values", given)
    values = list(given)
    for value in values:
        if not isinstance(value, Value):
            raise not_a_value(f"each of {subject}", value)
    return values


def checked_types(subject: str, given: Any) -> list[Type]:
    if isinstance(given, str) or not hasattr(given, "__iter__"):
        raise refusal(subject, "a list of Types", given)
    types = list(given)
    for type in types:
        if not isinstance(type, Type):
            raise refusal(f"each of {subject}", "a Type", type)
    return types


class _ManyOperands(list[Value]):
    """Knows where each value stands, so that replacing them one by one takes linear time."""

    places: dict[Value, list[int]]

    @classmethod
    def of(cls, operands: list[Value]) -> _ManyOperands:
        if isinstance(operands, cls):
            return operands
        self = cls(operands)
        self.places = {}
        for place, value in enumerate(operands):
            self.places.setdefault(value, []).append(place)
        return self

    def replace(self, old: Value, new: Value) -> Self:
        places = self.places.pop(old)
        for place in places:
            self[place] = new
        self.places.setdefault(new, []).extend(places)
        return self


def _track(user: Any, old: Iterable[Value | Block], new: Iterable[Value | Block]) -> None:
    """Keep `users` true when an op's operands or successors change."""
    for used in new:
        used.users[user] = used.users.get(user, 0) + 1
    for used in old:
        if used.users[user] == 1:
            del used.users[user]
        else:
            used.users[user] -= 1


class Operation(Link):
    """What every op stores. `Op`, its only subclass, adds what an op declares."""

    __slots__ = (
        "attrs",
        "chain",
        "loc",
        "next",
        "operands",
        "prev",
        "props",
        "regions",
        "results",
        "segments",
        "successors",
    )
    name: ClassVar[str]
    traits: ClassVar[int] = 0
    operands: list[Value]
    """Change these through `set_operands` or a declared field, never in place."""
    segments: tuple[int, ...]
    """How many operands each declared field has, if more than one field can vary."""
    results: list[Value]
    props: dict[str, Any]
    attrs: Mapping[str, Attribute]
    """Attributes that the op does not declare. Replace the mapping to change them."""
    regions: tuple[Region, ...]
    successors: tuple[Block, ...]
    loc: Location

    def assemble(
        self: Any,
        operands: list[Value],
        types: Iterable[Type],
        props: dict[str, Any],
        segments: tuple[int, ...] = (),
        regions: tuple[Region, ...] = (),
        successors: tuple[Block, ...] = (),
        loc: Location = UNKNOWN,
    ) -> None:
        self.chain = self.prev = self.next = None
        self.operands, self.segments, self.props, self.loc = operands, segments, props, loc
        self.attrs, self.regions, self.successors = NO_ATTRIBUTES, regions, successors
        self.results = []
        for type in types:
            self.results.append(Value(type, self, len(self.results)))
        for operand in operands:
            users = operand.users
            users[self] = users.get(self, 0) + 1
        for region in regions:
            region.op = self
        if successors:
            _track(self, (), successors)

    @property
    def block(self) -> Block:
        block: Block = self.chain
        return block

    @property
    def parent(self) -> Op | None:
        region = self.chain and self.chain.chain
        return region.op if region else None

    @property
    def result(self) -> Value:
        if len(self.results) != 1:
            raise self.error(f"has {count(len(self.results), 'result')}, so use `results`")
        return self.results[0]

    @property
    def result_types(self) -> list[Type]:
        return [result.type for result in self.results]

    def ancestors(self) -> Iterator[Op]:
        op = self.parent
        while op is not None:
            yield op
            op = op.parent

    def enclosing(self, kind: type[Found]) -> Found | None:
        return next((op for op in self.ancestors() if isinstance(op, kind)), None)

    def contains(self, inner: Operation | Value) -> bool:
        """Whether the op or value is defined somewhere inside this op's regions."""
        op = inner.block.parent if isinstance(inner, Value) else inner.parent
        while op is not None and op is not self:
            op = op.parent
        return op is not None

    def set_operands(self, operands: Iterable[Value]) -> None:
        old, self.operands = self.operands, list(operands)
        _track(self, old, self.operands)

    def set_operand(self, position: int, value: Value) -> None:
        self.set_operands([*self.operands[:position], value, *self.operands[position + 1 :]])

    def set_successors(self, successors: Iterable[Block]) -> None:
        old, self.successors = self.successors, tuple(successors)
        _track(self, old, self.successors)

    def add_region(self: Any) -> Region:
        region = Region()
        region.op = self
        self.regions += (region,)
        return region

    def walk(self: Any) -> list[Op]:
        """This op and all inside it, parents first. It is a copy, so the IR may change."""
        if not self.regions:
            return [self]
        found: list[Op] = []
        stack = [self]
        while stack:  # It follows the links itself, as this is the compiler's busiest loop.
            op = stack.pop()
            while op is not None:
                found.append(op)
                following = None if op is self else op.next
                if op.regions:
                    stack.append(following)
                    stack += [block.first for region in op.regions for block in region][::-1]
                    break
                op = following
        return found

    def walk_inside_out(self: Any) -> list[Op]:
        """This op and all inside it, in order, but each after the ops that it holds."""
        found, stack = [], [self]
        while stack:
            found.append(op := stack.pop())
            if op.regions:
                stack += op.children()
        return found[::-1]

    def find(self, kind: type[Found]) -> list[Found]:
        return [op for op in self.walk() if isinstance(op, kind)]

    def children(self) -> Iterator[Op]:
        return (op for region in self.regions for block in region for op in block)

    def erase(self) -> None:
        """Remove the op and all inside it. Afterwards their `chain` is None."""
        for op in self.walk():
            _track(op, op.operands, ())
            op.operands = []
            if op.successors:
                op.set_successors(())
            op.detach()

    def clone(self, mapping: dict[Any, Any] | None = None) -> Self:
        """A detached deep copy. `mapping` substitutes values and blocks, and gains the copies."""
        mapping = {} if mapping is None else mapping
        originals = self.walk()
        copies = []
        for op in originals:
            copy = object.__new__(type(op))
            copy.assemble([], op.result_types, op.props.copy(), op.segments, loc=op.loc)
            copy.attrs = op.attrs
            _pair(mapping, op.results, copy.results)
            if op is not originals[0]:
                mapping[op.block].append(copy)
            for region in op.regions:
                copied = copy.add_region()
                for block in region:
                    mapping[block] = copied.append(Block(block.argument_types))
                    _pair(mapping, block.arguments, mapping[block].arguments)
            copies.append(copy)
        # Only now is every value known: a use may come before its definition.
        for op, copy in zip(originals, copies, strict=True):
            copy.set_operands([mapping.get(operand, operand) for operand in op.operands])
            if op.successors:
                copy.set_successors([mapping.get(block, block) for block in op.successors])
        assert isinstance(copies[0], type(self))
        return copies[0]

    def error(self, message: str) -> LocatedError:
        return LocatedError(self.loc, f"'{self.name}' op {message}")

    def __repr__(self) -> str:
        return f"<{self.name}>"


def _pair(mapping: dict[Any, Any], originals: list[Value], copies: list[Value]) -> None:
    for original, copy in zip(originals, copies, strict=True):
        mapping[original], copy.name = copy, original.name


class Block(Chain["Op"], Link):
    __slots__ = ("argument_locs", "arguments", "chain", "next", "prev", "users")

    def __init__(self, types: Iterable[Type] = ()) -> None:
        self.first = self.last = None
        self.chain = self.prev = self.next = None
        self.arguments: list[Value] = []
        if types:
            types = checked_types("a block's arguments", types)
            self.arguments = [Value(type, self, i) for i, type in enumerate(types)]
        self.argument_locs: dict[Value, Location] = {}
        self.users: dict[Op, int] = {}
        """Each op that branches here, and by how many edges."""

    @property
    def region(self) -> Region:
        region: Region = self.chain
        return region

    @property
    def parent(self) -> Op | None:
        return self.region.op if self.chain else None

    @property
    def argument_types(self) -> list[Type]:
        return [argument.type for argument in self.arguments]

    @property
    def terminator(self) -> Op:
        if self.last is None:
            raise Invalid("the block is empty, so it has no terminator yet")
        return self.last

    @property
    def body(self) -> list[Op]:
        """Its ops, without the terminator."""
        return [op for op in self if not op.traits & TERMINATOR]

    @property
    def successors(self) -> Sequence[Block]:
        return self.last.successors if self.last else ()

    @property
    def predecessors(self) -> list[Block]:
        """One entry for each edge."""
        return [op.block for op, edges in self.users.items() for _ in range(edges)]

    def add_argument(self, type: Type) -> Value:
        if not isinstance(type, Type):
            raise refusal("a block's argument", "given by its Type", type)
        self.arguments.append(Value(type, self, len(self.arguments)))
        return self.arguments[-1]

    def set_arguments(self, arguments: Iterable[Value]) -> None:
        """Keep these arguments, in this order."""
        self.arguments = list(arguments)
        for index, argument in enumerate(self.arguments):
            argument.owner, argument.index = self, index

    def split(self, before: Op | None) -> Block:
        """Move `before` and the ops after it to a new block that follows this one."""
        tail = self.region.insert(Block(), self.next)
        while before is not None:
            following = before.next
            tail.append(before)
            before = following
        return tail

    def erase(self) -> None:
        for op in self:
            op.erase()
        self.detach()


class Region(Chain[Block]):
    __slots__ = ("op",)

    def __init__(self) -> None:
        self.first = self.last = None
        self.op: Op | None = None

    def append(self, item: Block) -> Block:
        if not isinstance(item, Block):
            raise refusal("what a region holds", "a Block, which holds the ops", item)
        return self.insert(item, None)

    @property
    def entry(self) -> Block:
        if self.first is None:
            message = "has a region with no block yet; add one with region.append(Block(types))"
            raise self.op.error(message) if self.op else Invalid(f"an op {message}")
        return self.first

    @property
    def is_empty(self) -> bool:
        return self.first is None

    @property
    def has_one_block(self) -> bool:
        return self.first is not None and self.first is self.last

    @property
    def takes_branches(self) -> bool:
        """Whether it may have more blocks. The body of an `scf.for` may not."""
        op = self.op
        if op is None or (op.traits & UNREGISTERED and self.has_one_block):
            return False  # That block may be unordered, and have no terminator.
        return all(field.blocks == "many" for field in op.declaration.regions)

    def __repr__(self) -> str:
        return "<Region>"

    def walk(self) -> list[Op]:
        return [inner for block in self for op in block for inner in op.walk()]
