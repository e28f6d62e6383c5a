"""The ways to make a program smaller. Each lists its candidates, and then applies some of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from minimlir.dialects import cf, func
from minimlir.dialects.cf.canonicalize import merge_blocks
from minimlir.dialects.scf.canonicalize.channels import drop_unused_lanes
from minimlir.ir import Block, DenseAttr, FloatAttr, Op, Type, Value
from minimlir.ir.builder import number_attr
from minimlir.ir.dense import ResourceAttr
from minimlir.ir.interfaces import Carrier, Loop
from minimlir.ir.symbols import symbol_name
from minimlir.ir.traits import CONSTANT, SYMBOL_TABLE, TERMINATOR
from minimlir.ir.types import ScalarType, element_type
from minimlir.lowering.cleanup.inline import inline_call
from minimlir.rewrite import Rewriter
from minimlir.rewrite.regions import erase_unreachable_blocks

from .editor import Editor


class Reduction(NamedTuple):
    candidates: Callable[[Op], Sequence[Any]]
    apply: Callable[[Editor, Sequence[Any]], None]
    widens_signatures: bool = True


def _each(edit: Callable[..., None]) -> Callable[[Editor, Sequence[Any]], None]:
    """Applies `edit(editor, op, ...)` for each candidate, and erases what then goes unused."""

    def apply(editor: Editor, candidates: Sequence[Any]) -> None:
        for op, *details in candidates:
            if op.chain:  # An earlier edit may have erased it.
                edit(editor, op, *details)
        editor.erase_orphans()

    return apply


def _ops(module: Op) -> list[Op]:
    return [op for op in module.walk_inside_out()[:-1] if not op.traits & TERMINATOR]


def _drop_ops(editor: Editor, ops: Sequence[Op]) -> None:
    """An op with regions goes only with all that it holds, and a symbol only once it is unused."""
    chosen: dict[Op, None] = {}
    for op in ops:
        is_empty = all(inner in chosen or inner.traits & TERMINATOR for inner in op.children())
        if is_empty and symbol_name(op) not in editor.referenced:
            chosen[op] = None
    editor.erase([op for op in chosen if op.parent not in chosen])
    editor.return_orphans()


def _unused_symbols(module: Op) -> list[Op]:
    referenced = Editor(module, False).referenced
    return [op for op in _ops(module) if (name := symbol_name(op)) and name not in referenced]


def _drop_symbols(editor: Editor, ops: Sequence[Op]) -> None:
    editor.erase(ops)
    editor.return_orphans()


def _functions(module: Op) -> Iterator[func.Func]:
    return (op for op in module.find(func.Func) if not op.body.is_empty)


def _results(module: Op) -> list[tuple[func.Func, int]]:
    """Last first, so that the positions stay true."""
    return [(f, n) for f in _functions(module) for n in range(len(f.function_type.results))][::-1]


def _drop_result(editor: Editor, function: func.Func, position: int) -> None:
    for end in function.find(func.Return):
        end.set_operands(_without(end.operands, position))
    for call in editor.callers(function):
        if (result := call.results[position]).users:
            result.replace_uses(editor.stand_in(result.type, call))
        call.results = _without(call.results, position)
        for index, kept in enumerate(call.results):
            kept.index = index


def _without(values: Sequence[Value], position: int) -> list[Value]:
    return [*values[:position], *values[position + 1 :]]


def _arguments(module: Op) -> list[tuple[Op, Value]]:
    """Of functions, and of the blocks that branches go to."""
    blocks = ((op, block) for op in module.walk() for body in op.regions for block in body)
    free = ((op, block) for op, block in blocks if block.users or isinstance(op, func.Func))
    return [(op, argument) for op, block in free for argument in block.arguments]


def _unused_arguments(module: Op) -> list[tuple[Op, Value]]:
    return [(op, x) for op, x in _arguments(module) if not x.users]


def _drop_argument(editor: Editor, op: Op, argument: Value) -> None:
    """Its users get an earlier argument of its type, or else a constant."""
    block, position = argument.block, argument.index
    if argument.users:
        twins = [x for x in block.arguments[:position] if x.type is argument.type]
        argument.replace_uses(
            twins[0] if twins else editor.stand_in(argument.type, block.terminator)
        )
    for call in editor.callers(op) if isinstance(op, func.Func) and not block.prev else ():
        call.arguments = _without(call.arguments, position)
    for branch in block.users:
        for edge, target in enumerate(branch.successors):
            if target is block and (passed := branch.passed(edge)):
                branch.set_passed(edge, _without(passed, position))
    block.set_arguments(_without(block.arguments, position))


def _bodies(module: Op) -> list[tuple[Op, Block]]:
    holders = (op for op in _ops(module) if not symbol_name(op) and not op.traits & SYMBOL_TABLE)
    return [(op, block) for op in holders for body in op.regions for block in body]


def _inline_body(editor: Editor, op: Op, block: Block) -> None:
    """Replaces a loop, a conditional or any other op by one run of one of its blocks."""
    if block.last and block.last.traits & TERMINATOR:
        known = dict(zip(op.carried, op.inits, strict=True)) if isinstance(op, Loop) else {}
        arguments = [known.get(x) or editor.stand_in(x.type, op) for x in block.arguments]
        yielded = Rewriter().move_before(op).inline(block, arguments)
        for result, value in zip(op.results[::-1], yielded[::-1], strict=False):
            if result.type is value.type:
                result.replace_uses(value)
        editor.erase([op])
        editor.return_orphans()


def _edges(module: Op) -> list[tuple[Op, int]]:
    return [(op, edge) for op in module.walk() for edge in range(len(op.successors))]


def _take_edge(editor: Editor, branch: Op, edge: int) -> None:
    b, region = Rewriter().move_before(branch), branch.block.region
    if (passed := branch.passed(edge)) is not None:
        jump = b.add(cf.Br(branch.successors[edge], passed))
        branch.erase()
        erase_unreachable_blocks(region)
        if jump.chain:
            merge_blocks(jump, b)


def _calls(module: Op) -> list[tuple[Op, Op]]:
    functions = {function.sym_name: function for function in _functions(module)}
    return [(op, functions[op.callee]) for op in module.find(func.Call) if op.callee in functions]


def _inline_only_call(editor: Editor, call: func.Call, callee: func.Func) -> None:
    is_only = editor.callers(callee) == [call] and not callee.contains(call)
    if is_only and inline_call(call, callee, False):
        callee.erase()


def _received(module: Op) -> list[tuple[Op, tuple[Value, ...], tuple[Value, ...]]]:
    channels = ((op, each) for op in module.find(Carrier) for each in op.channels())
    return [(op, *lane) for op, channel in channels for lane in channel.lanes()]


def _drop_lane(
    editor: Editor, op: Carrier, sent: Sequence[Value], received: Sequence[Value]
) -> None:
    """Of a carried value or a conditional's result."""
    outer = next((x for x in op.operands if x in sent), None)
    for value in received:
        if value.users:
            value.replace_uses(outer or editor.stand_in(value.type, op))
    drop_unused_lanes(op, Rewriter())


def _bypasses(module: Op) -> list[tuple[Op, Value, int]]:
    results = ((op, x) for op in _ops(module) for x in op.results if x.users)
    return [(op, x, n) for op, x in results for n, y in enumerate(op.operands) if x.type is y.type]


def _bypass(editor: Editor, op: Op, result: Value, position: int) -> None:
    """Replaces a result by an operand."""
    result.replace_uses(op.operands[position])


def _twins(module: Op) -> list[tuple[Op, Op]]:
    """Each constant, with an earlier one of its type."""
    firsts: dict[tuple[Block, Type], Op] = {}
    constants = (op for op in module.walk() if op.traits & CONSTANT)
    pairs = ((op, firsts.setdefault((op.block, op.result.type), op)) for op in constants)
    return [(op, first) for op, first in pairs if op is not first]


def _merge(editor: Editor, op: Op, first: Op) -> None:
    op.result.replace_uses(first.result)


def _attributes(module: Op) -> list[tuple[Op, str]]:
    return [(op, name) for op in module.walk() for name in op.attrs]


def _drop_attributes(editor: Editor, attributes: Sequence[tuple[Op, str]]) -> None:
    for op, name in attributes:
        op.attrs = {key: value for key, value in op.attrs.items() if key != name}


def _literals(module: Op) -> list[tuple[Op, str]]:
    """Floats and arrays of numbers. Integers shrink in the text, along with the shapes."""
    holders = (op for op in module.walk() if op.traits & CONSTANT or symbol_name(op))
    return [
        (op, key)
        for op in holders
        for key, value in op.props.items()
        if isinstance(value, DenseAttr | ResourceAttr | FloatAttr)
        if isinstance(element_type(value.type), ScalarType)
    ]


def _fill_with_ones(editor: Editor, op: Op, key: str) -> None:
    op.props[key] = number_attr(1, op.props[key].type)


REDUCTIONS = (
    Reduction(_unused_symbols, _drop_symbols),
    Reduction(_results, _each(_drop_result)),
    Reduction(_ops, _drop_ops),
    Reduction(_unused_arguments, _each(_drop_argument)),
    Reduction(_bodies, _each(_inline_body)),
    Reduction(_edges, _each(_take_edge)),
    Reduction(_calls, _each(_inline_only_call)),
    Reduction(_received, _each(_drop_lane)),
    Reduction(_bypasses, _each(_bypass)),
    Reduction(_twins, _each(_merge)),
    # For a test that runs `@main`, or a pass that needs constants.
    Reduction(_ops, _drop_ops, widens_signatures=False),
    Reduction(_bodies, _each(_inline_body), widens_signatures=False),
)
"""Those that remove ops, the most promising first."""
SIMPLIFICATIONS = (
    Reduction(_arguments, _each(_drop_argument), widens_signatures=False),
    Reduction(_attributes, _drop_attributes),
    Reduction(_literals, _each(_fill_with_ones)),
)

_INTEGER = re.compile(r"(?<![\w%#^@.\"])[1-9]\d{0,29}(?![\d.])|(?<=[\d?]x)[1-9]\d{0,29}(?=x)")


def integers_in(text: str) -> list[int]:
    return sorted({*map(int, _INTEGER.findall(text))}, reverse=True)


def with_integer(text: str, old: int, new: int) -> str:
    """Replaces it everywhere, so that shapes, bounds and a plug-in's types still agree."""
    return _INTEGER.sub(lambda match: str(new) if int(match[0]) == old else match[0], text)
