"""The syntax that linalg ops share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.ir import Block, Builder, Region, Type
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .structured import Structured, scalar_of


class InsOuts(Piece):
    """`ins(%a, %b : A, B) outs(%c : C)`. A group with no operands may be left out."""

    grammar = '["ins" group] ["outs" group]'
    rules = 'group: "(" values [":" some_types] ")"'
    spaced = False

    @staticmethod
    def groups(items: Sequence[Any]) -> list[tuple[list[Any], list[Type]]]:
        """The names and the types in each of the two groups."""
        return [(group[0], group[1] or []) if group else ([], []) for group in items]

    def read(self, draft: Draft, *items: Any) -> None:
        for field, group in zip(("inputs", "inits"), self.groups(items), strict=True):
            draft.uses[field], draft.types[field] = group

    def write(self, op: Structured, printer: Printer) -> str:
        return "".join(
            f" {keyword}({printer.values(values)} : {printer.types_of(values)})"
            for keyword, values in (("ins", op.ins), ("outs", op.outs))
            if values
        )


def implied_body(draft: Draft, types: Sequence[Type]) -> Builder:
    """Start a body that the text leaves out, for operands of these types."""
    draft.regions["body"] = [body := Region()]
    draft.implied = block = body.append(Block(map(scalar_of, types)))
    return Builder(block)
