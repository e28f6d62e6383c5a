"""Turns the ops and types of plug-ins into built-in ones, which is all that later passes know.

The patterns run first, and see each op with the types that it was written with. A cast stands
wherever a lowered value meets one that is not. Then every type changes at once, in signatures,
loops and blocks alike, which leaves the casts with nothing to do.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.dialects.builtin import UnrealizedCast
from minimlir.ir import Attribute, Invalid, Op, Type, Value, limits, verify
from minimlir.ir.arguments import refusal
from minimlir.ir.interfaces import Bufferizable
from minimlir.ir.registry import PLUGIN_ATTRIBUTES, PLUGIN_DIALECTS, is_built_in
from minimlir.ir.verifier import types_of
from minimlir.rewrite import Patterns, Replacement, Rewriter

from .split_values import Several, flattened, split_attributes, split_values

_MOST_ROUNDS = 16
lowering = Patterns()
"""Patterns for ops. For a class of types, a function from one to the types that it becomes."""
_fallback = Patterns()


@_fallback.on(Bufferizable)
def _on_buffers(op: Bufferizable, b: Rewriter) -> Replacement:
    from minimlir.lowering.bufferize.buffers import wrap_in_buffers  # It loads several dialects.

    return wrap_in_buffers(op, b)


class Lowerer(Rewriter):
    """The builder that a `lowering` pattern gets."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[Attribute, Attribute] = {}

    def lowered(self, item: Value | Type) -> Any:
        """The built-in type that a type becomes, or a value seen as being of that type.

        If the type becomes several, so does the value, and they are given as a list.
        """
        if not isinstance(item, Value | Type):
            raise refusal("what is lowered", "a Value or a Type", item)
        type = self._with_types_lowered(item.type if isinstance(item, Value) else item)
        if isinstance(item, Type):
            return [*type.parts] if isinstance(type, Several) else type
        if isinstance(type, Several):
            return self.add(UnrealizedCast([item], returns=type.parts)).results
        return self._cast(item, type)

    def replace(self, op: Op, values: Sequence[Value]) -> None:
        with self.at(op.block, op):
            if len(values) > len(op.results):
                values = self._regrouped(op, [*values])
            if len(values) == len(op.results):
                values = [*map(self._in_place_of, op.results, values)]
        super().replace(op, values)

    def _regrouped(self, op: Op, rest: list[Value]) -> list[Value]:
        """Joins the parts of each result whose type becomes several."""
        found = []
        for type in op.result_types:
            wanted = self._with_types_lowered(type)
            if isinstance(wanted, Several) and rest and rest[0].type is not type:
                parts, rest = rest[: len(wanted.parts)], rest[len(wanted.parts) :]
                if (given := self._with_types_lowered((*types_of(parts),))) != wanted.parts:
                    raise Invalid(
                        f"is lowered to {Several(given)}, but its {type} becomes {wanted}"
                    )
                found.append(self.emit(UnrealizedCast(parts, returns=type)))
            else:
                found, rest = found + rest[:1], rest[1:]
        return found + rest

    def _in_place_of(self, old: Value, new: Value) -> Value:
        if new.type is old.type or (wanted := self._with_types_lowered(old.type)) is old.type:
            return new
        if self._with_types_lowered(new.type) is not wanted:
            raise Invalid(f"is lowered to {new.type}, but its {old.type} becomes {wanted}")
        return self._cast(new, old.type)

    def _cast(self, value: Value, type: Type) -> Value:
        if value.type is type:
            return value
        return self.emit(UnrealizedCast([value], returns=type))

    def _with_types_lowered(self, item: Any, depth: int = 0) -> Any:
        """For a type, an attribute or a property, however deep in it a plug-in's type stands."""
        if isinstance(item, tuple):
            parts = flattened(self._with_types_lowered(part, depth) for part in item)
            return item if parts == item else parts
        if not isinstance(item, Attribute):
            return item
        if item not in self._known:
            new = item
            if is_built_in(type(item)):
                fields = [self._with_types_lowered(getattr(item, x), depth) for x in item._fields]
                if any(isinstance(field, Several) for field in fields):
                    raise Invalid(f"{item} holds a type that becomes several")
                new = type(item)(*fields)
            elif isinstance(item, Type):
                limits.within(depth, _MOST_ROUNDS, f"the number of steps in lowering {item}")
                new = self._with_types_lowered(_one_step(item), depth + 1)
            self._known[item] = new
        return self._known[item]

    def _lower_types(self, root: Op) -> None:
        casts = root.find(UnrealizedCast)
        bridges = [cast for cast in casts if types_of(cast.inputs) != cast.result_types]
        for op in root.walk():
            arguments = [v for region in op.regions for block in region for v in block.arguments]
            try:
                for value in op.results + arguments:
                    value.type = self._with_types_lowered(value.type)
                split_attributes(op, self._with_types_lowered)
                op.props = {key: self._with_types_lowered(v) for key, v in op.props.items()}
                op.attrs = {key: self._with_types_lowered(v) for key, v in op.attrs.items()}
            except Invalid as fault:
                raise op.error(f"cannot be lowered: {fault}") from None
        split_values(root)
        for cast in bridges:
            if types_of(cast.inputs) == cast.result_types:
                Rewriter().replace(cast, cast.inputs)


def _one_step(old: Any) -> Type:
    rules: list[Any] = lowering[type(old)]
    for rule in rules:
        if isinstance(new := rule(old), Type):
            return new
        if isinstance(new, list | tuple) and new and all(isinstance(x, Type) for x in new):
            return Several(tuple(new)) if new[1:] else new[0]
        if new is not None:
            raise refusal(f"what {old} is lowered to", "a Type, or a list of them", new)
    raise Invalid(f"its plug-in does not say what {old} becomes")


def lower_plugin_ops(root: Op, *, partial: bool = False) -> None:
    """An op that no pattern takes is an error, unless the lowering may be `partial`.

    Such an op needs its own types, so then the types stay.
    """
    if not PLUGIN_DIALECTS or not ((left := _plugin_ops(root)) or PLUGIN_ATTRIBUTES):
        return
    b = Lowerer()
    for _ in range(_MOST_ROUNDS):  # A pattern may give other ops of plug-ins.
        changed = b.apply_once(root, lowering + _fallback, where=set(left).__contains__)
        left = _plugin_ops(root)
        if not changed or not left:
            break
    else:
        raise left[0].error(f"is still there after {_MOST_ROUNDS} rounds of lowering")
    if left and not partial:
        raise left[0].error("cannot be lowered: no lowering pattern of its plug-in applies")
    if PLUGIN_ATTRIBUTES and not left:
        b._lower_types(root)
    verify(root)  # What follows trusts its input.


def _plugin_ops(root: Op) -> list[Op]:
    return [op for op in root.walk()[1:] if not is_built_in(type(op))]
