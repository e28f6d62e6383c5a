"""LLVM's metadata for a DWARF line table, which debuggers and profilers read."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from minimlir.dialects import llvm
from minimlir.ir import Op, Value
from minimlir.ir.location import FileLocation
from minimlir.ir.strings import quote

_UNIT = 1_000_000
"""The number of the first node of the table, well past those of the program's own metadata."""
_NOWHERE = FileLocation("<unknown>", 0, 0)
_LAST_LINE, _LAST_COLUMN = 2**32 - 1, 2**16 - 1


class DebugInfo:
    """Places the ops of a module in the llvm dialect, by default at their own locations."""

    def __init__(
        self,
        folder: str,
        place_of: Callable[[Op], FileLocation | None] = lambda op: op.loc.place,
        names: Mapping[Value, str] = {},
        kind: str = "FullDebug",
    ) -> None:
        """File names are relative to `folder`. `names` may not be `%arg0`, `%v0` or the like."""
        self.names, self._folder, self._place_of, self._kind = names, folder, place_of, kind
        self._nodes: dict[str, str] = {}
        self._functions: dict[Op, str] = {}
        self._first_file = ""

    def _node(self, text: str) -> str:
        return self._nodes.setdefault(text, f"!{_UNIT + 2 + len(self._nodes)}")

    def _place(self, op: Op) -> tuple[str, int, int]:
        at = self._place_of(op) or _NOWHERE
        file = self._node(f"!DIFile(filename: {quote(at.file)}, directory: {quote(self._folder)})")
        self._first_file = self._first_file or file
        return file, min(at.line, _LAST_LINE), min(at.column, _LAST_COLUMN)

    def node(self, op: Op) -> str:
        """Gives the `!dbg` metadata of a function or an instruction."""
        file, line, column = self._place(op)
        if isinstance(op, llvm.Func):
            return self._node(
                f"distinct !DISubprogram(name: {quote(op.sym_name)}, file: {file}, line: {line}, "
                f"scopeLine: {line}, unit: !{_UNIT}, type: !DISubroutineType(types: !{{}}), "
                "spFlags: DISPFlagDefinition | DISPFlagOptimized)"
            )
        assert op.parent
        if op.parent not in self._functions:
            self._functions[op.parent] = self.node(op.parent)
        function = self._functions[op.parent]
        scope = self._node(
            f"!DILexicalBlockFile(scope: {function}, file: {file}, discriminator: 0)"
        )
        return f"!DILocation(line: {line}, column: {column}, scope: {scope})"

    def definitions(self) -> str:
        """Those of all the nodes that have been given."""
        if not self._nodes:
            return ""
        lines = [
            f"!llvm.dbg.cu = !{{!{_UNIT}}}",
            f"!llvm.module.flags = !{{!{_UNIT + 1}}}",
            f"!{_UNIT} = distinct !DICompileUnit(language: DW_LANG_C, file: {self._first_file}, "
            f'producer: "minimlir", isOptimized: true, emissionKind: {self._kind})',
            f'!{_UNIT + 1} = !{{i32 2, !"Debug Info Version", i32 3}}',
            *(f"{number} = {text}" for text, number in self._nodes.items()),
        ]
        return "\n".join(lines) + "\n"
