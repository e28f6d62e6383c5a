"""Reads the generic form, which every op has: `"name"(%a)[^b] <{props}> ({...}) {attrs} : type`."""

from __future__ import annotations

from typing import Any

from minimlir.ir import FunctionType, Invalid
from minimlir.ir.attributes import DictAttr
from minimlir.ir.declaration import Unregistered
from minimlir.ir.diagnostics import count, suggestion
from minimlir.ir.traits import UNREGISTERED

from .draft import RESULTS, Draft, InvalidEnding
from .formats import Format
from .pieces import Piece

ALL = "*"
"""In place of a field's name in a draft: the generic form does not sort its items into fields."""
SEGMENTS = "operandSegmentSizes"


class _Head(Piece):
    grammar = '"(" values ")" ["[" targets "]"] ["<" ATTRIBUTE ">"]'
    rules = "targets: _list{BLOCK}"

    def read(self, draft: Draft, *items: Any) -> None:
        draft.uses[ALL], targets, properties = items
        draft.successors[ALL] = targets or ()
        if draft.kind.traits & UNREGISTERED:
            draft.props["properties"] = properties
        elif isinstance(properties, DictAttr):
            draft.set_attributes(dict(properties.entries))
            for key in sorted(draft.attrs.keys() - {SEGMENTS}):
                hint = suggestion(key, draft.kind.declaration.props)
                raise Invalid(f"'{draft.kind.name}' op has no property '{key}'{hint}")
        elif properties:
            raise Invalid(f"expected a dictionary of properties, but found {properties}")


class _Tail(Piece):
    grammar = '["(" bodies ")"] [DICT] ":" TYPE'
    rules = "bodies: _list{REGION}"

    def read(self, draft: Draft, *items: Any) -> None:
        bodies, attrs, signature = items
        if not isinstance(signature, FunctionType):
            raise InvalidEnding(f"expected a function type, but found {signature}")
        if len(signature.inputs) != (operands := len(draft.uses[ALL])):
            raise InvalidEnding(f"the op has {count(operands, 'operand')}, unlike {signature}")
        draft.regions[ALL] = bodies or ()
        draft.types[ALL], draft.types[RESULTS] = signature.inputs, signature.results
        if draft.kind.traits & UNREGISTERED:
            draft.attrs = attrs or {}
        else:
            draft.set_attributes(attrs or {})


GENERIC = Format(Unregistered, (_Head(), _Tail()))
