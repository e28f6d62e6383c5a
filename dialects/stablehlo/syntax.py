"""Reads StableHLO's custom forms. Its ops print in the generic form, so nothing here writes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from minimlir.ir import Block, Builder, FunctionType, Invalid, Op, Region, Type
from minimlir.ir.attributes import ArrayAttr, DenseArrayAttr, IntegerAttr, OpaqueAttr
from minimlir.ir.dense import DenseAttr
from minimlir.ir.diagnostics import listed
from minimlir.ir.types import I1, I64, TensorType
from minimlir.syntax.draft import Argument, Draft
from minimlir.syntax.grammar import Node
from minimlir.syntax.pieces import Piece
from minimlir.syntax.reader import Use

_WINDOW = {"stride": "window_strides", "lhs_dilate": "lhs_dilation", "rhs_dilate": "rhs_dilation"}


class Items(Piece):
    """`LT, %a, %b, dims = [0, 1]`: operands, bare words and settings, between commas.

    `keys` gives the property for each setting's key, and for each bare word's position.
    """

    grammar = "_list{_item}"
    rules = """
        _item: VALUE | WORD | setting
        setting: WORD "=" (INTEGER | WORD | items ["x" items] | "<" _list{field} ">")
        items: "[" _list{_atom}? "]"
        _atom: INTEGER | WORD
        field: WORD "=" ATTRIBUTE
    """

    def __init__(self, keys: Mapping[str, str]) -> None:
        self.keys = keys

    def read(self, draft: Draft, *items: Any) -> None:
        draft.uses["inputs"] = [item for item in items if isinstance(item, Use)]
        words = [item for item in items if isinstance(item, str)]
        settings = [item for item in items if isinstance(item, Node)]
        for key, value, *rest in [*((str(n), word) for n, word in enumerate(words)), *settings]:
            if key not in self.keys:
                raise Invalid(
                    f"'{draft.kind.name}' op does not take {key if key[0] > '9' else value}"
                )
            self._set(draft, key, value, rest[0] if rest else None)

    def _set(self, draft: Draft, key: str, value: Any, other: Any) -> None:
        name = self.keys[key]
        if name == "dot_dimension_numbers":
            role, old = key.removesuffix("_dims"), draft.props[name]
            sides = f"lhs_{role}_dimensions = {value}, rhs_{role}_dimensions = {other}"
            start = f"{old.text[:-1]}, " if isinstance(old, OpaqueAttr) else "stablehlo.dot<"
            draft.props[name] = OpaqueAttr(f"{start}{sides}>")
        elif key == "format":
            widths = str(value).removeprefix("e").split("m")
            if len(widths) != 2 or not all(map(str.isdecimal, widths)):
                raise Invalid(f"expected a format such as e5m10, but found {value}")
            draft.props["exponent_bits"], draft.props["mantissa_bits"] = map(int, widths)
        elif name:  # The others ask for less precision, which they need not get.
            try:
                value = value == "true" if value in ("true", "false") else value
                draft.props[name] = draft.kind.declaration.props[name].kind.hold(value)
            except TypeError:
                raise Invalid(f"'{draft.kind.name}' op cannot have {key} = {value}") from None


class Types(Piece):
    """`(T, U) -> V` or `T, U -> V`; or else the results' types alone, perhaps after others."""

    grammar = 'some_types ["->" result_types]'

    def __init__(self, pairwise: bool = False) -> None:
        self.pairwise = pairwise

    def read(self, draft: Draft, *items: Any) -> None:
        types, results = items
        if isinstance(signature := types[0], FunctionType):
            types, results = signature.inputs, signature.results
        elif self.pairwise:
            results = types
        elif results is None:
            types, results = [None] * len(draft.uses.get("inputs", ())), types[-1:]
        draft.types["inputs"], draft.types["outputs"] = types, results


class Constant(Piece):
    grammar = "ATTRIBUTE"

    def read(self, draft: Draft, *items: Any) -> None:
        draft.set_attributes({"value": items[0]})
        draft.types["outputs"] = [items[0].type]


class Slices(Piece):
    """`[0:4, 1:8:2]`"""

    grammar = '"[" _list{span}? "]"'
    rules = 'span: INTEGER ":" INTEGER [":" INTEGER]'

    def read(self, draft: Draft, *items: Any) -> None:
        for n, name in enumerate(("start_indices", "limit_indices", "strides")):
            draft.props[name] = tuple(1 if span[n] is None else span[n] for span in items)


class Window(Piece):
    """`[b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], pad = [[1, 1]]}`"""

    grammar = 'axes "x" axes "->" axes "," "window" "=" DICT'
    rules = 'axes: "[" _list{_axis} "]"\n_axis: INTEGER | WORD'

    def read(self, draft: Draft, *items: Any) -> None:
        *axes, window = items
        text = "stablehlo.conv<[{}]x[{}]->[{}]>".format(*map(listed, axes))
        draft.props["dimension_numbers"] = OpaqueAttr(text)
        for key, numbers in ((key, _numbers(value)) for key, value in window.items()):
            if key == "pad":
                type = TensorType((len(numbers) // 2, 2), I64)
                draft.props["padding"] = DenseAttr.of(type, numbers)
            elif key == "reverse":
                draft.props["window_reversal"] = DenseArrayAttr(I1, tuple(numbers))
            elif key in _WINDOW:
                draft.props[_WINDOW[key]] = tuple(numbers)
            else:
                raise Invalid(f"a window has no '{key}'")


def _numbers(attribute: object) -> list[int]:
    if isinstance(attribute, ArrayAttr):
        return [number for item in attribute.items for number in _numbers(item)]
    if not isinstance(attribute, IntegerAttr):
        raise Invalid(f"expected integers in a window, but found {attribute}")
    return [attribute.value]


class Reduction(Piece):
    """`(%x init: %zero) applies stablehlo.add across dimensions = [1] : type`, or with the
    arguments of a body: `... : type reducer(%a: T, %b: T)`."""

    grammar = (
        'seeds ["applies" WORD] "across" "dimensions" "=" numbers [DICT] ":" TYPE'
        ' ("reducer" pair+)?'
    )
    rules = """
        seeds: _list{seed}
        seed: "(" VALUE "init" ":" VALUE ")"
        numbers: "[" _list{INTEGER}? "]"
        pair: "(" argument "," argument ")"
    """

    def read(self, draft: Draft, *items: Any) -> None:
        seeds, applied, dimensions, attributes, type, *pairs = items
        draft.uses["inputs"] = [seed[side] for side in (0, 1) for seed in seeds]
        draft.arguments = [Argument(*pair[side]) for side in (0, 1) for pair in pairs]
        draft.props["dimensions"] = tuple(dimensions)
        draft.set_attributes(attributes or {})
        Types().read(draft, [type], None)
        if applied and isinstance(scalar := draft.types["inputs"][-1], Type):
            kind = Op.named(applied)
            if getattr(kind, "takes", None) != 2 or kind.declaration.required:
                raise Invalid(f"a reduction cannot apply '{applied}'")
            block = (body := Region()).append(Block([scalar, scalar]))
            b = Builder(block)
            combined = b.add(kind(block.arguments, returns=scalar))
            b.add(Op.named("stablehlo.return")(combined.results))
            draft.regions["bodies"], draft.implied = [body], body.walk()


class Carried(Piece):
    """`(%x = %first, ...) : types`, which both regions of a loop take."""

    grammar = '"(" assignments ")" [":" some_types]'
    rules = "assignments: _list{assignment}?"

    def read(self, draft: Draft, *items: Any) -> None:
        pairs, types = items[0], items[1] or ()
        draft.uses["inputs"] = [initial for _, initial in pairs]
        draft.types["inputs"] = draft.types["outputs"] = types
        draft.arguments = [*map(Argument, (name for name, _ in pairs), types)]


class Bodies(Piece):
    def __init__(self, grammar: str) -> None:
        self.grammar = grammar

    def read(self, draft: Draft, *items: Any) -> None:
        draft.regions.setdefault("bodies", items)


class Callee(Piece):
    grammar = "SYMBOL"

    def read(self, draft: Draft, *items: Any) -> None:
        draft.props["call_target_name"] = items[0]


class Sharding(Piece):
    """`<@mesh, [{"x"}, {?}]>`, which means nothing on one device."""

    grammar = (
        '"<" (SYMBOL | STRING | WORD | INTEGER | "[" | "]" | "{" | "}" | "?" | "," | "=")* ">"'
    )
