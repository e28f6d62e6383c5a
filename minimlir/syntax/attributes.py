"""Builds attributes from what `attributes.lark` matches."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minimlir.ir import DYNAMIC, AffineExpr, AffineMap, Attribute, Extent, IntegerSet, Invalid, Type
from minimlir.ir import attributes as a
from minimlir.ir.affine import fits_index
from minimlir.ir.dense import ResourceAttr
from minimlir.ir.types import F64, I1, I64, FloatType, IntegerType, NoneType, StridedLayout

from .affine import build_expression
from .elements import ElementsLiteral, require_static, scalar_reader
from .grammar import Grammar, Node, grammar_file

GRAMMAR = Grammar(grammar_file("attributes.lark"))
DIALECT_ATTRIBUTES: dict[str, tuple[Grammar, Callable[[Node], Attribute]]] = {}
"""For each `#dialect.name` that is not kept as text: its grammar from `name` on, and builder."""
_KEYWORDS = {"true": a.TRUE, "false": a.FALSE, "unit": a.UNIT}
_OPENERS = "- [ { loc dense sparse dense_resource array distinct strided affine_map affine_set"
STARTS = frozenset([*_KEYWORDS, *_OPENERS.split()])


def _number(literal: str, type: Type | None) -> Attribute:
    type = type or (F64 if "." in literal else I64)
    return a.scalar_attr(scalar_reader(type)(literal), type)


def _dense_array(element: Type, *literals: str) -> Attribute:
    if not isinstance(element, IntegerType | FloatType) or (
        element.width % 8 and element is not I1
    ):
        raise Invalid(
            f"an array's elements must be i1, or whole bytes of integer or float: {element}"
        )
    if element is I1 and not {"true", "false"}.issuperset(literals):
        raise Invalid("the elements of an array<i1> must be true or false")
    return a.DenseArrayAttr(element, tuple(map(scalar_reader(element), literals)))


def _distinct(number: int, wrapped: Attribute | None) -> Attribute:
    if not 0 <= number < 2**64:
        raise Invalid(f"the number of a distinct attribute must fit in 64 unsigned bits: {number}")
    return a.DistinctAttr(number, wrapped or a.UNIT)


def _extent(item: int | str) -> Extent:
    if isinstance(item, int) and not fits_index(abs(item)):
        raise Invalid(f"the stride or offset {item} does not fit in 64 bits")
    return item if isinstance(item, int) else DYNAMIC


def _map(dims: list[str], symbols: list[str] | None, sums: list[Any]) -> AffineMap:
    names = [*dims, *(symbols or ())]
    empty = AffineMap(len(dims), len(names) - len(dims), ())
    variables = dict(zip(names, empty.inputs, strict=True))
    if len(variables) < len(names):
        raise Invalid(f"the name '{max(names, key=names.count)}' is declared twice")

    def variable(name: str) -> AffineExpr:
        if name not in variables:
            raise Invalid(f"'{name}' is not one of the declared dimensions or symbols")
        return variables[name]

    return empty.with_results(build_expression(node, variable) for node in sums)


def _set(dims: list[str], symbols: list[str] | None, *constraints: Node) -> Attribute:
    sides = _map(dims, symbols, [side for each in constraints for side in (each[0], each[3])])
    relations = [each[1] for each in constraints]
    triples = zip(sides.results[::2], relations, sides.results[1::2], strict=True)
    results = [rhs - lhs if relation == "<" else lhs - rhs for lhs, relation, rhs in triples]
    # With no constraint, the set is everything: `0 == 0`.
    equalities = tuple(relation == "=" for relation in relations) or (True,)
    return IntegerSet(sides.with_results(results or [0]), equalities)


_BUILDERS: dict[str, Callable[..., Attribute]] = {
    "number": _number,
    "string": lambda text, type: a.StringAttr(text, None if type is NoneType() else type),
    "keyword": _KEYWORDS.__getitem__,
    "type": lambda type: type,
    "location": lambda location: location,
    "symbol": lambda *path: a.SymbolRefAttr(path),
    "array": lambda *items: a.ArrayAttr(items),
    "dictionary": a.DictAttr.of,
    "dense": ElementsLiteral.dense,
    "sparse": ElementsLiteral.sparse,
    "resource": lambda key, type: ResourceAttr(require_static(type), key),
    "dense_array": _dense_array,
    "distinct": _distinct,
    "strided": lambda strides, at: StridedLayout(tuple(map(_extent, strides)), _extent(at or 0)),
    "map": _map,
    "set": _set,
}


def build(node: Node) -> Attribute:
    return _BUILDERS[node.rule](*node)
