"""Pieces of custom syntax that several dialects share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from minimlir.ir import DYNAMIC, FunctionType, Invalid, Mixed, Op, Type, Value, mixed
from minimlir.ir.affine import fits_index
from minimlir.ir.attributes import DictAttr
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.kinds import LOCALITY
from minimlir.ir.types import spell_results

from .draft import RESULTS, Argument, Draft, InvalidEnding
from .pieces import Piece

if TYPE_CHECKING:
    from .printer import Printer


def read_mixed(draft: Draft, static: str, dynamic: str, items: Sequence[Any]) -> None:
    """Store what the rule `mixed` matched in a property and an operand field."""
    if huge := [item for item in items if isinstance(item, int) and not fits_index(abs(item))]:
        raise Invalid(f"the integer {huge[0]} does not fit in 64 bits")
    draft.props[static] = tuple(item if isinstance(item, int) else DYNAMIC for item in items)
    draft.uses[dynamic] = [item for item in items if not isinstance(item, int)]


def write_mixed(items: Iterable[Mixed], printer: Printer) -> str:
    return listed(item if isinstance(item, int) else printer.value(item) for item in items)


class MixedList(Piece):
    """`[%a, 4]`: constants in the property `static`, and values in the operands `dynamic`."""

    def __init__(self, static: str, dynamic: str, brackets: str = "[]") -> None:
        self.static, self.dynamic, self.brackets = static, dynamic, brackets
        self.props = (static,)
        self.grammar = f'"{brackets[0]}" mixed "{brackets[1]}"'

    def read(self, draft: Draft, *items: Any) -> None:
        read_mixed(draft, self.static, self.dynamic, items[0])

    def write(self, op: Op, printer: Printer) -> str:
        items = mixed.join(getattr(op, self.static), getattr(op, self.dynamic))
        return self.brackets[0] + write_mixed(items, printer) + self.brackets[1]


def write_assignments(targets: Iterable[Value], sources: Iterable[Value], printer: Printer) -> str:
    """`%arg = %initial, ...`"""
    pairs = zip(targets, sources, strict=True)
    return listed(f"{printer.value(target)} = {printer.value(source)}" for target, source in pairs)


class Results(Piece):
    """`-> (f32, i32)`, or nothing. With `bare`, a single type has no brackets."""

    grammar = '("->" result_types)?'
    spaced = False

    def __init__(self, bare: bool = False) -> None:
        self.bare = bare

    def read(self, draft: Draft, *items: Any) -> None:
        draft.types[RESULTS] = items[0] if items else ()

    def write(self, op: Op, printer: Printer) -> str:
        if self.bare and op.results:
            return f" -> {spell_results(op.result_types, printer.show)}"
        return f" -> ({printer.types_of(op.results)})" if op.results else ""


def read_carried(draft: Draft, assignments: Sequence[Any], types: Sequence[Type]) -> None:
    """Take `%argument = %initial, ...`: more arguments for the body, and the operands `inits`."""
    if len(assignments) != len(types):
        found = count(len(assignments), "initial value")
        raise Invalid(f"the loop has {found} but {count(len(types), 'type')} for them")
    names = [name for name, _ in assignments]
    draft.arguments = [*draft.arguments, *map(Argument, names, types)]
    draft.uses["inits"], draft.types["inits"] = [initial for _, initial in assignments], types


class PrefetchHints(Piece):
    """`read, locality<3>, data`"""

    grammar = 'direction "," "locality" "<" INTEGER ">" "," cache'
    rules = '!direction: "read" | "write"\n!cache: "data" | "instr"'
    props = ("is_write", "locality", "is_data")

    def read(self, draft: Draft, *items: Any) -> None:
        direction, locality, cache = items
        draft.props["locality"] = LOCALITY.read(locality)
        draft.props.update(is_write=direction == ["write"], is_data=cache == ["data"])

    def write(self, op: Any, printer: Printer) -> str:
        direction, cache = "write" if op.is_write else "read", "data" if op.is_data else "instr"
        return f"{direction}, locality<{op.locality}>, {cache}"


class FunctionSignature(Piece):
    """`(%x: T {attrs}, ...) -> (U {attrs})`, for an op with `function_type`, `arg_attrs`,
    `res_attrs` and a `body`. A dialect with its own function type overrides the two conversions."""

    grammar = '"(" parameters ")" ["->" outcomes]'
    rules = """
        parameters: _list{_parameter}?
        !_parameter: argument | attributed | "..."
        attributed: TYPE [DICT] [LOCATION]
        outcomes: TYPE | "(" _list{attributed}? ")"
    """
    props = ("function_type", "arg_attrs", "res_attrs")
    spaced = False

    def make_type(
        self, inputs: tuple[Type, ...], results: tuple[Type, ...], variadic: bool
    ) -> Type:
        if variadic:
            raise Invalid("this function cannot be variadic")
        return FunctionType(inputs, results)

    def split_type(self, type: Any) -> tuple[Sequence[Type], Sequence[Type], bool]:
        return type.inputs, type.results, False

    def read(self, draft: Draft, *items: Any) -> None:
        parameters, outcomes = items
        variadic = parameters[-1:] == ["..."]
        parameters = parameters[: len(parameters) - variadic]
        if "..." in parameters or len({node.rule for node in parameters}) > 1:
            raise InvalidEnding("name every argument or none, and put '...' last")
        draft.arguments = [Argument(*node) for node in parameters if node.rule == "argument"]
        inputs = [node[-3:] for node in parameters]
        results: list[Any] = [
            [node, None] if isinstance(node, Type) else node for node in outcomes or ()
        ]
        types = (tuple(node[0] for node in side) for side in (inputs, results))
        draft.props["function_type"] = self.make_type(next(types), next(types), variadic)
        for name, side in ("arg_attrs", inputs), ("res_attrs", results):
            if any(node[1] for node in side):
                draft.props[name] = tuple(DictAttr.of(node[1] or {}) for node in side)

    def write(self, op: Any, printer: Printer) -> str:
        inputs, results, variadic = self.split_type(op.function_type)

        def attrs(dictionaries: Sequence[DictAttr] | None, index: int) -> str:
            is_in_body = dictionaries is op.arg_attrs and not op.body.is_empty
            show = printer.show_in_passing if is_in_body else printer.show
            entry = dictionaries[index] if dictionaries else None
            return f" {show(entry)}" if entry and entry.entries else ""

        if op.body.is_empty:
            texts = [printer.show(type) + attrs(op.arg_attrs, i) for i, type in enumerate(inputs)]
        else:
            arguments = op.body.entry.arguments
            texts = [
                printer.argument(value, attrs(op.arg_attrs, value.index)) for value in arguments
            ]
        text = f"({listed(texts + ['...'] * variadic)})"
        if any(entry.entries for entry in op.res_attrs or ()):
            outcomes = (
                printer.show(type) + attrs(op.res_attrs, i) for i, type in enumerate(results)
            )
            return f"{text} -> ({listed(outcomes)})"
        return f"{text} -> {spell_results(results, printer.show)}" if results else text
