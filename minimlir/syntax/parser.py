"""Parses a file: aliases, blocks and regions here, and each op by the grammar of its format."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from minimlir.ir import Block, Invalid, Op, Region, Type, Value, limits
from minimlir.ir.arguments import REQUIRED
from minimlir.ir.constraints import Derived
from minimlir.ir.declaration import unregistered
from minimlir.ir.dense import Blob
from minimlir.ir.diagnostics import LocatedError, count, suggestion
from minimlir.ir.fields import Typed
from minimlir.ir.interned import Show
from minimlir.ir.kinds import INT32_ARRAY
from minimlir.ir.location import FileLocation, LocationAttr, Position, Source
from minimlir.ir.registry import DIALECTS, OPS, all_ops, find_op, load_dialect
from minimlir.ir.tasks import Task, run_task
from minimlir.ir.traits import GRAPH, TERMINATOR
from minimlir.ir.upstream import explanation, unsupported

from . import resources, scanner
from .draft import RESULTS, Argument, Draft, InvalidEnding
from .expansion import Expansion
from .formats import Format, format_of
from .generic import ALL, GENERIC, SEGMENTS
from .grammar import Grammar
from .reader import Reader, Use
from .scanner import SUFFIX
from .scopes import Scopes

_LABEL = Grammar('start: BLOCK ("(" _list{argument}? ")")? ":"')
_RESULTS = Grammar('start: _list{group} "="\ngroup: VALUE [":" INTEGER]')
_LOCATION_ALIAS = re.compile(rf"loc\s*\(\s*(#{SUFFIX})\s*\)")
_ONE_RESULT = re.compile(rf"%{SUFFIX} *=")
# How other files begin. A byte that is not UTF-8 has been read as a lone surrogate.
_NOT_TEXT: dict[str | tuple[str, ...], str] = {
    "ML\udcefR": "MLIR bytecode, which is unsupported; mlir-opt turns it into text",
    "BC\udcc0\udcde": "LLVM bitcode, not MLIR text",
    ("\udcff\udcfe", "\udcfe\udcff"): "UTF-16 text; save it as UTF-8",
}


def parse_source(
    source: Source, span: tuple[int, int] | None = None, allow_unregistered: bool = False
) -> Op:
    """The module in `source`, or in a span of it. It is not verified."""
    for mark, what in _NOT_TEXT.items():
        if source.text.startswith(mark):
            raise LocatedError(FileLocation(source.name, 1, 1), f"the file is {what}")
    module = _Parser(source, *(span or (0, len(source.text))), allow_unregistered).module()
    source.decoded.clear()
    return module


class _LaterAlias(LocationAttr):
    """`loc(#name)`, where the alias is defined further down the file."""

    use: Use

    def body(self, show: Show) -> str:
        return self.use.name


_Names = tuple[Use, int]
"""A name for some results, and how many they are."""


class _Parser(Reader):
    def module(self) -> Op:
        self.scopes = Scopes(self.source)
        self.expansion = Expansion(self.data, self.origin, self.limit)
        self.has_later_aliases = False
        self.resources: dict[str, Blob] = {}
        module_kind: Any = find_op("builtin.module")
        module = module_kind()
        whole_file = FileLocation(self.source.name, 0, 0)
        module.loc = Position(self.source, self.origin) if self.origin else whole_file
        top = module.regions[0].append(Block())
        run_task(self._top_level(top))
        if top.first is top.last and isinstance(top.first, module_kind):
            module = top.terminator
            module.detach()
        if self.has_later_aliases:
            self._resolve_locations(module)
        module.resources = self.resources
        return cast(Op, module)

    def _top_level(self, block: Block) -> Task:
        self.scopes.enter()
        while self.kind != scanner.END:
            if self.kind in (scanner.HASH, scanner.BANG):
                self._define_alias()
            elif self.text == "{-#":
                self.resources |= self.phrase(resources.GRAMMAR, partial(resources.build, self))
            elif task := self._op(block, "builtin"):
                yield task
        self.scopes.leave()

    def _define_alias(self) -> None:
        name, start = self.text, self.start
        if name in self.aliases:
            raise self.error(f"redefinition of the alias {name}")
        if "." in name:
            raise self.error("an alias cannot have a '.' in its name: that names a dialect")
        self.advance()
        self.expect("=")
        read, wanted = (self.type, "a type") if name[0] == "!" else (self.attribute, "an attribute")
        self.aliases[name] = self.require(read(), wanted)
        try:
            self.expansion.define(name, self.aliases[name])
        except Invalid as fault:
            raise self._located(fault, start) from None

    def location(self) -> LocationAttr | None:
        match = self.match(_LOCATION_ALIAS) if self.text == "loc" else None
        if match and match[1] not in self.aliases and self.scopes.open and self.depth <= 1:
            self.has_later_aliases = True
            self.seek(match.end())
            return _LaterAlias(Use(match[1], match.start(1)))
        return super().location()

    def _resolve_locations(self, module: Op) -> None:
        def resolved(location: Any) -> Any:
            if not isinstance(location, _LaterAlias):
                return location
            name, offset = location.use
            if not isinstance(self.aliases.get(name), LocationAttr):
                raise self.error(f"{name} is never defined as a location", offset)
            return self.aliases[name]

        for op in module.walk():
            op.loc = resolved(op.loc)
            for block in (block for region in op.regions for block in region):
                block.argument_locs = {v: resolved(at) for v, at in block.argument_locs.items()}

    def _region(self, region: Region, arguments: Sequence[Argument], dialect: str) -> Task:
        """Everything after the `{`."""
        self.scopes.enter()
        if len(self.scopes.open) > limits.REGION_DEPTH + 1:
            raise self.error(f"the nesting of regions is over the limit of {limits.REGION_DEPTH}")
        if arguments and self.kind == scanner.BLOCK:
            raise self.error("the entry block cannot have a label: its arguments are already named")
        if arguments or not (self.kind == scanner.BLOCK or self.text == "}"):
            self._add_arguments(region.append(Block()), arguments)
        while self.text != "}":
            if self.kind == scanner.BLOCK:
                label, *declared = self.phrase(_LABEL, list)
                block = self.scopes.define_block(label, region)
                self._add_arguments(block, [Argument(*node) for node in declared])
            elif region.last and (task := self._op(region.last, dialect)):
                yield task
        self.advance()
        self.scopes.leave()

    def _add_arguments(self, block: Block, arguments: Sequence[Argument]) -> None:
        for use, type, _, location in arguments:
            value = block.add_argument(type)
            block.argument_locs[value] = location or Position(self.source, use.offset)
            self.scopes.define(use, [value])

    def _result_names(self) -> Sequence[_Names]:
        if self.kind != scanner.VALUE:
            return ()
        if match := self.match(_ONE_RESULT):
            return ((self.use(match.end()), 1),)
        groups = [(u, 1 if n is None else n) for u, n in self.phrase(_RESULTS, list)]
        for use, size in groups:
            if not 0 < size <= limits.RESULTS:
                raise self.error(
                    f"a result count must be from 1 to the limit of {limits.RESULTS}", use.offset
                )
        return groups

    def _op_name(self, dialect: str) -> tuple[type[Op], Format]:
        start = self.start
        if self.kind == scanner.STRING:
            name = self.string()
            return find_op(name) or self._unregistered(name, start), GENERIC
        if self.kind != scanner.WORD:
            raise self.unexpected("the name of an op")
        name = self.text
        kind = OPS.get(name) or find_op(name if "." in name else f"{dialect}.{name}")
        if kind is None:
            raise self.error(_unknown(name))
        if (format := format_of(kind)) is None:
            raise self.error(f"'{name}' has no custom form: write it as \"{name}\"(...)")
        self.advance()
        return kind, format

    def _unregistered(self, name: str, start: int) -> type[Op]:
        dialect = name.partition(".")[0]
        if not name or "\0" in name:
            raise self.error("the name of an op cannot be empty or hold a null character", start)
        # mlir-opt takes any op of its `test` dialect, and lit tests lean on that.
        if load_dialect(dialect) or not (self.allow_unregistered or dialect == "test"):
            raise self.error(_unknown(name), start)
        return unregistered(name)

    def _op(self, block: Block, dialect: str) -> Task | None:
        """Parse an op into `block`. If it may have regions, return the task that finishes it."""
        names, start = self._result_names(), self.start
        try:
            kind, format = self._op_name(dialect)
            parser = format.grammar.begin("head")
            format.head.read(draft := Draft(kind), self.feed(parser, format.grammar))
            if format.tail.elements:
                inner = dialect if format is GENERIC else kind.default_dialect
                return self._tail(block, names, start, format, draft, inner)
            self._add(self._build(draft, start), block, names)
        except Invalid as fault:
            raise self._located(fault, start) from None
        return None

    def _tail(
        self,
        block: Block,
        names: Sequence[_Names],
        start: int,
        format: Format,
        draft: Draft,
        dialect: str,
    ) -> Task:
        try:
            parser = format.grammar.begin("tail")
            arguments = draft.arguments
            while isinstance(found := self.feed(parser, format.grammar), Region):
                yield self._region(found, arguments, dialect)
                arguments = arguments if draft.kind.shares_arguments else ()
            format.tail.read(draft, found)
            self._add(self._build(draft, start), block, names)
        except Invalid as fault:
            raise self._located(fault, start) from None

    def _located(self, fault: Invalid, start: int) -> LocatedError:
        offset = self.previous_end if isinstance(fault, InvalidEnding) else start
        return self.error(str(fault), offset)

    def _build(self, draft: Draft, start: int) -> Op:
        declared = draft.kind.declaration
        for key in declared.required:
            if draft.props[declared.props[key].name] is REQUIRED:
                raise Invalid(f"'{draft.kind.name}' op needs the attribute '{key}'")
        op = object.__new__(draft.kind)
        location = (self.text == "loc" and self.location()) or Position(self.source, start)
        if ALL in draft.uses:
            self._assemble_generic(op, draft)
        else:
            self._assemble(op, draft, location)
        op.loc = location
        if draft.attrs:
            op.attrs = draft.attrs
        return op

    def _add(self, op: Op, block: Block, names: Sequence[_Names]) -> None:
        block.append(op)
        if len(names) == 1 and names[0][1] == len(op.results):
            self.scopes.define(names[0][0], op.results)
        elif names:
            if (named := sum(size for _, size in names)) != len(op.results):
                message = f"the op has {count(len(op.results), 'result')}, but {named} are named"
                raise self.error(message, names[0][0].offset)
            first = 0
            for use, size in names:
                self.scopes.define(use, op.results[first : first + size])
                first += size

    def _operands(self, uses: Sequence[Use], types: Sequence[Type | None]) -> list[Value]:
        if len(uses) != len(types):
            raise Invalid(
                f"the op has {count(len(uses), 'operand')} but {count(len(types), 'type')}"
            )
        return list(map(self.scopes.resolve, uses, types))

    def _assemble_generic(self, op: Op, draft: Draft) -> None:
        segments = ()
        if draft.kind.declaration.has_segments and SEGMENTS in draft.attrs:
            segments = INT32_ARRAY.decode(draft.attrs.pop(SEGMENTS))
        op.assemble(
            self._operands(draft.uses[ALL], draft.types[ALL]),
            draft.types[RESULTS],
            draft.props,
            segments,
            tuple(draft.regions[ALL]),
            tuple(map(self.scopes.block, draft.successors[ALL])),
        )

    def _assemble(self, op: Op, draft: Draft, location: Any) -> None:
        declared = op.declaration
        if declared.has_segments:
            draft.attrs.pop(SEGMENTS, None)  # A custom form shows the groups by its syntax.
        operands: list[Value] = []
        segments = []
        for field in declared.operands:
            uses = draft.uses.get(field.name, ())
            types = draft.types.get(field.name)
            if types is not None:
                operands += self._operands(uses, types)
            elif uses:
                type = _implied_type(field, draft)
                for use in uses:
                    operands.append(self.scopes.resolve(use, type))
            segments.append(len(uses))
        for implied in draft.implied:
            implied.loc = location
        op.assemble(
            operands,
            (),
            draft.props,
            tuple(segments) if declared.has_segments else (),
            _regions(draft, location) if declared.regions else (),
            self._successors(draft) if declared.successors else (),
        )
        for index, type in enumerate(_result_types(op, draft)):
            op.results.append(Value(type, op, index))

    def _successors(self, draft: Draft) -> tuple[Block, ...]:
        groups = (draft.successors.get(each.name, ()) for each in draft.kind.declaration.successors)
        return tuple(self.scopes.block(use) for uses in groups for use in uses)


def _regions(draft: Draft, location: Any) -> tuple[Region, ...]:
    regions: list[Region] = []
    for part in draft.kind.declaration.regions:
        for region in draft.regions.get(part.name, ()):
            _complete(region, part.terminator, bool(draft.kind.traits & GRAPH), location)
        regions += draft.regions.get(part.name, [Region()] * (part.count == "one"))
    return tuple(regions)


def _implied_type(field: Typed, draft: Draft) -> Any:
    """The type that the field's rule gives, if it gives one."""
    rule = field.rule
    if not isinstance(rule, Derived):
        return rule if isinstance(rule, Type) else None
    source: Any = draft.kind.declaration.fields[rule.source]
    types = draft.types.get(rule.source) or [_implied_type(source, draft)]
    return types[0] and rule.derive(types[0])


def _result_types(op: Op, draft: Draft) -> Sequence[Type]:
    if RESULTS in draft.types:
        return draft.types[RESULTS]
    found: list[Type] = []
    for field in op.declaration.results:
        if field.name in draft.types:
            found += draft.types[field.name]
        elif implied := field.count == "one" and _implied_type(field, draft):
            found.append(implied)
        else:
            inferred = op.infer()
            return [inferred] if isinstance(inferred, Type) else list(inferred)
    return found


def _complete(region: Region, terminator: str, needs_block: bool, location: Any) -> None:
    """Add the block and the terminator that the custom form leaves out."""
    if region.is_empty and (terminator or needs_block):
        region.append(Block())
    block = region.last
    if terminator and block and not (block.last and block.last.traits & TERMINATOR):
        kind: Any = find_op(terminator)
        needed = [each for each in kind.declaration.parameters.values() if each.default is REQUIRED]
        # One that needs a value cannot be left out, and the verifier says that it is missing.
        if all(each.count == "many" for each in needed):
            block.append(kind(**{each.name: () for each in needed})).loc = location


def _unknown(name: str) -> str:
    dialect, dot, _ = name.partition(".")
    if dot and not load_dialect(dialect):
        # Only a slip in the dialect's name is worth a guess, as in `arit.addi`.
        from difflib import get_close_matches

        meant = get_close_matches(dialect, DIALECTS, n=1, cutoff=0.75)
        near = [op for known in meant if find_op(op := known + name.removeprefix(dialect))]
        return unsupported(f"'{name}'", dialect) + suggestion(name, near)
    beyond = explanation("transform", name, ()) if dialect == "transform" else ""
    return f"unknown op '{name}'{beyond}{explanation('ops', name, all_ops())}"
