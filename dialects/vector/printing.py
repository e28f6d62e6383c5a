"""`vector.print`."""

from __future__ import annotations

from minimlir.ir import Op, Value, VectorType, optional_operand, prop
from minimlir.ir.constraints import instance_of
from minimlir.ir.kinds import STRING
from minimlir.ir.types import ScalarType
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .combining import BracketedEnum

PUNCTUATION = BracketedEnum("no_punctuation newline comma open close", "vector.punctuation")
_PRINTABLE = instance_of(ScalarType | VectorType, "an integer, a float or a vector")


class _ExplicitNewline(Piece):
    """Spells the default punctuation where MLIR would take the next op's result for an operand."""

    spaced = False

    def write(self, op: Print, printer: Printer) -> str:
        is_bare = not op.source and op.text is None and op.punctuation == "newline"
        return " punctuation <newline>" if is_bare and op.next and op.next.results else ""


class Print(Op, name="vector.print"):
    """Writes a value and then a punctuation mark, or else a string as it is, to standard output."""

    source: Value | None = optional_operand(_PRINTABLE, default=None)
    punctuation: str = prop(PUNCTUATION, default="newline")
    text: str | None = prop(STRING, key="stringLiteral", default=None)
    syntax = (
        "($source^ `:` type($source))? (`str` $text^)?",
        "(`punctuation` ` ` $punctuation^)?",
        _ExplicitNewline(),
        "attr-dict",
    )

    def verify(self) -> None:
        if self.text is not None and (self.source or self.punctuation != "newline"):
            raise self.error("prints a string, so it takes neither a value nor punctuation")
