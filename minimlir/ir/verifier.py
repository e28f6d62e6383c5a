"""Checks that IR is well formed: each op against its declaration, then dominance."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from .arguments import refusal
from .constraints import Constraint, Derived
from .core import Block, Region, Value
from .declaration import Op
from .diagnostics import Invalid, LocatedError, count, listed
from .dominance import DominatorTree
from .fields import Field, Typed
from .interned import Type
from .memo import remembering
from .symbols import SymbolTable
from .traits import GRAPH, ISOLATED, SYMBOL, SYMBOL_TABLE, TERMINATOR, UNREGISTERED

_VISIBILITIES = (None, "public", "private", "nested")
_type_of = attrgetter("type")


@remembering()
def verify(root: Op, excuse: Callable[[Op, LocatedError], bool] | None = None) -> None:
    """Raise a `LocatedError` for the first fault in `root`, unless `excuse` accepts it of an op."""
    if not isinstance(root, Op):
        raise refusal("what is verified", "an op, such as a module", root)
    checked: set[tuple[object, ...]] = set()
    symbol_users: list[list[Op]] = [[]]
    stack: list[tuple[Op | None, Iterator[Op]]] = [(None, iter([root]))]
    while stack:
        parent, children = stack[-1]
        for op in children:
            try:
                _verify_op(op, checked)
            except LocatedError as error:
                if not (excuse and excuse(op, error)):
                    raise
            if type(op).verify_symbols is not Op.verify_symbols:
                symbol_users[-1].append(op)
            if op.regions:
                if op.traits & SYMBOL_TABLE:
                    symbol_users.append([])
                stack.append((op, op.children()))
                break
        else:
            stack.pop()
            if parent is None:
                continue
            try:
                parent.verify_regions()
            except Invalid as fault:
                raise parent.error(str(fault)) from None
            if parent.traits & SYMBOL_TABLE:
                symbols = SymbolTable(parent)
                for user in symbol_users.pop():
                    user.verify_symbols(symbols)
    _verify_dominance(root)


def require_types(op: Op, what: str, found: Sequence[Type], wanted: Sequence[Type]) -> None:
    """`what` completes the sentence "... must have the types"."""
    if tuple(found) != tuple(wanted):
        raise op.error(f"{what} must have the types ({listed(wanted)}), not ({listed(found)})")


def types_of(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


def _verify_op(op: Op, checked: set[tuple[object, ...]]) -> None:
    # The declared rules look only at counts and types, so one op answers for all that match it.
    signature = (
        type(op),
        op.segments,
        len(op.regions),
        len(op.successors),
        len(op.operands),
        *map(_type_of, op.operands + op.results),
    )
    if signature not in checked:
        _verify_fields(op)
        checked.add(signature)
    if op.next is not None and (op.successors or op.traits & TERMINATOR):
        raise op.error("must be the last operation in its block")
    if op.parents and (op.parent is None or op.parent.name not in op.parents):
        raise op.error(f"must be directly inside {' or '.join(map(repr, op.parents))}")
    if op.traits & SYMBOL and op.props.get("sym_name") is not None:
        _verify_symbol(op)
    if op.regions:
        _verify_blocks(op)
    try:
        op.verify()
    except Invalid as fault:
        raise op.error(str(fault)) from None
    if op.successors:
        _verify_edges(op)


def _verify_count(op: Op, fields: Sequence[Field], found: int, noun: str) -> None:
    fewest = sum(field.count == "one" for field in fields)
    if any(field.count == "many" for field in fields):
        if found < fewest:
            raise op.error(f"needs at least {count(fewest, noun)}, but has {found}")
    elif not fewest <= found <= len(fields):
        raise op.error(
            f"needs {count(max(fewest, min(found, len(fields))), noun)}, but has {found}"
        )


def _verify_fields(op: Op) -> None:
    declared = op.declaration
    _verify_count(op, declared.operands, len(op.operands), "operand")
    _verify_count(op, declared.results, len(op.results), "result")
    _verify_count(op, declared.regions, len(op.regions), "region")
    _verify_count(op, declared.successors, len(op.successors), "successor")
    if declared.has_segments:
        sizes = op.segments
        if len(sizes) != len(declared.operands) or sum(sizes) != len(op.operands):
            raise op.error(
                f"needs 'operandSegmentSizes' to split its {count(len(op.operands), 'operand')} "
                f"into {len(declared.operands)} groups, but has [{listed(sizes)}]"
            )
        for field, size in zip(declared.operands, sizes, strict=True):
            if size < (field.count == "one") or (size > 1 and field.count != "many"):
                raise op.error(f"cannot have {count(size, 'operand')} for '{field.name}'")
    # A derived type is worked out only from one that has passed its own check.
    typed: list[Typed] = [*declared.operands, *declared.results]
    for each in sorted(typed, key=lambda field: isinstance(field.rule, Derived)):
        for value in each.items(op):
            if wanted := _unmet(op, each, value.type):
                role = "operand" if each in declared.operands else "result"
                raise op.error(f"{role} '{each.name}' must be {wanted}, but is {value.type}")


def _unmet(op: Op, field: Typed, type: Type) -> str:
    rule = field.rule
    if isinstance(rule, Constraint):
        return "" if rule.accepts(type) else rule.description
    if isinstance(rule, Derived):
        wanted = rule.derive(getattr(op, rule.source).type)
        return "" if type is wanted else f"{wanted} to match '{rule.source}'"
    return "" if type is rule else str(rule)


def _verify_symbol(op: Op) -> None:
    if (visibility := op.props.get("sym_visibility")) not in _VISIBILITIES:
        raise op.error(f"visibility must be public, private or nested, not '{visibility}'")
    if op.parent and not op.parent.traits & (SYMBOL_TABLE | UNREGISTERED):
        raise op.error(f"is a symbol, so it cannot be inside '{op.parent.name}'")


def _verify_blocks(op: Op) -> None:
    for field in op.declaration.regions:
        for region in field.items(op):
            if field.blocks != "many" and region.first is not region.last:
                raise op.error(f"region '{field.name}' cannot have more than one block")
            if region.first is None:
                if field.blocks == "one":
                    raise op.error(f"region '{field.name}' needs a block")
                continue
            if region.entry.users:
                raise op.error("has a branch to the entry block of its region")
            if op.traits & (GRAPH | UNREGISTERED) and region.has_one_block:
                continue
            for block in region:
                if block.last is None:
                    raise op.error("has an empty block: a block needs at least a terminator")
                if not block.last.traits & (TERMINATOR | UNREGISTERED):
                    raise block.last.error("ends its block, but is not a terminator")
                if field.terminator and block.last.name != field.terminator:
                    wanted, found = field.terminator, block.last.name
                    raise op.error(f"region must end with '{wanted}', not '{found}'")


def _verify_edges(op: Op) -> None:
    for edge, block in enumerate(op.successors):
        if block.region is not op.block.region:
            raise op.error("branches to a block of another region")
        if (passed := op.passed(edge)) is not None:
            what = f"values passed to successor {edge}"
            require_types(op, what, types_of(passed), block.argument_types)


def _verify_dominance(root: Op) -> None:
    """One walk in order, which knows at each op the block that it is in at every depth."""
    inside: dict[Region, tuple[Block, int]] = {}  # The current block, and the region's depth.
    trees: dict[Region, DominatorTree] = {}
    finished: set[Op] = set()

    def ops_of(op: Op, depth: int) -> Iterator[Op]:
        for region in op.regions:
            if region.first is not region.last:
                trees[region] = DominatorTree(region)
            for block in region:
                inside[region] = block, depth
                yield from block
            inside.pop(region, None)
        finished.add(op)

    def check(op: Op, number: int, value: Value, isolated: Op, floor: int) -> None:
        owner = value.owner
        home = owner if isinstance(owner, Block) else owner.chain
        region = home and home.chain
        if region not in inside:
            if home is None or root.contains(value):
                raise _undominated(op, number, value)
            return
        block, depth = inside[region]
        if depth < floor:
            error = op.error(f"uses {value.name or 'a value'} from outside its '{isolated.name}'")
            raise error.note(isolated.loc, "this op's regions are isolated from above")
        if block is not home:
            if not trees[region].dominates(home, block):
                raise _undominated(op, number, value)
        elif owner is not home and owner not in finished:
            if region in trees:
                if trees[region].is_reachable(block):
                    raise _undominated(op, number, value)
            elif not region.op.traits & (GRAPH | UNREGISTERED):
                raise _undominated(op, number, value)

    stack = [(ops_of(root, 0), root, 0)]
    while stack:
        ops, isolated, floor = stack[-1]
        for op in ops:
            for number, value in enumerate(op.operands):
                owner = value.owner
                if owner not in finished or owner.chain is not op.chain:
                    check(op, number, value, isolated, floor)
            if op.regions:
                depth = len(stack)
                scope = (op, depth) if op.traits & ISOLATED else (isolated, floor)
                stack.append((ops_of(op, depth), *scope))
                break
            finished.add(op)
        else:
            stack.pop()


def _undominated(op: Op, number: int, value: Value) -> LocatedError:
    name = f" ({value.name})" if value.name else ""
    if value.op and value.op.chain is None:
        fate = "which was erased, or never added to a block"
        return op.error(f"has as operand #{number}{name} a result of '{value.op.name}', {fate}")
    error = LocatedError(op.loc, f"operand #{number}{name} does not dominate this use")
    return error.note(value.op.loc, "it is defined here") if value.op else error
