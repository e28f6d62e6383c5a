"""One-to-many type conversion: a value whose type becomes several is split wherever it passes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from minimlir.dialects import arith
from minimlir.ir import Builder, Op, Type, Value
from minimlir.ir.diagnostics import listed
from minimlir.ir.interned import Show


class Several(Type):
    """The type of a value that is yet to be split."""

    parts: tuple[Type, ...]

    def spell(self, show: Show) -> str:
        return f"({listed(map(show, self.parts))})"


def flattened(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(x for item in items for x in (item.parts if isinstance(item, Several) else [item]))


def split_attributes(op: Op, lower: Callable[[Type], Type]) -> None:
    """Gives each part of a function's argument or result the attributes of the whole."""
    signature = op.props.get("function_type")
    for key, side in ("arg_attrs", "inputs"), ("res_attrs", "results"):
        if signature and op.props.get(key):
            pairs = zip(op.props[key], getattr(signature, side), strict=True)
            op.props[key] = tuple(x for x, type in pairs for _ in flattened([lower(type)]))


def split_values(root: Op) -> None:
    parts: dict[Value, list[Value]] = {}

    def split(values: Sequence[Value]) -> list[Value]:
        for value in values:
            if isinstance(value.type, Several) and value not in parts:
                parts[value] = [Value(type, value.owner, 0) for type in value.type.parts]
        return [part for value in values for part in parts.get(value, [value])]

    for op in root.walk():
        for block in (block for region in op.regions for block in region):
            block.set_arguments(split(block.arguments))
        op.results, old = split(op.results), op.operands
        for index, result in enumerate(op.results):
            result.index = index
        if split(old) == old:
            continue
        if op.successors:
            op.update_passed({n: split(op.passed(n) or ()) for n in range(len(op.successors))})
        elif isinstance(op, arith.Select):
            b = Builder().move_before(op)
            for result, *choices in zip(op.results, parts[old[1]], parts[old[2]], strict=True):
                new = b.add(arith.Select(old[0], *choices))
                new.results, result.owner, result.index = [result], new, 0
            op.erase()
        else:
            ends = pairwise(accumulate(op.segments, initial=0))
            op.segments = tuple(len(split(old[start:end])) for start, end in ends)
            op.set_operands(split(old))
