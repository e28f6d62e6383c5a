"""LLVM IR and assembly for this machine. A line table carries each op's origin through LLVM."""

from __future__ import annotations

import re
from collections.abc import Iterator

from minimlir.dialects import llvm
from minimlir.ir import Op
from minimlir.ir.location import FileLocation
from minimlir.jit.c_abi import is_public
from minimlir.jit.engine import listings
from minimlir.jit.host import host
from minimlir.jit.translation import translate
from minimlir.lowering.emit import DebugInfo

from .listings import Line, Lister, field_label

_ATTACHMENT = re.compile(r",? !dbg (?:(!\d+)|!DILocation\(line: (\d+),[^)]*\))")
_NODE = re.compile(r"^(!\d+) = (?:distinct )?!DI\w+\(.*?\bline: (\d+)", re.MULTILINE)
_TAKEN = re.compile(r"%(?:arg|v|bb)?\d|.*[^\w.%$-]", re.ASCII)
"""Names that LLVM IR cannot spell bare, or may already have."""
_FIELD_ACCESS = re.compile(
    r"(?:insert|extract)value \{ ptr, ptr, i64(?:, \[(\d\d?) x i64\].*?)? \}.*?, (\d(?:, \d+)?)$"
)
_BOOKKEEPING = re.compile(r"\s*\.(?:cfi_|file\s)|\.?L(?:tmp|func_begin)\d+:")


def machine_code(lowered: Op, lister: Lister) -> Iterator[tuple[str, list[Line]]]:
    """Each listing, with its name."""
    lister.lines(lowered)  # So that each value has its name.
    origins = lister.origins
    names = {v: name for v, name in lister.given.items() if not _TAKEN.match(name)}
    functions = [op for op in lowered.children() if isinstance(op, llvm.Func)]

    def origin(op: Op) -> FileLocation:
        return FileLocation("origins", origins.get(op.loc, 0), 0)

    exports = [op.sym_name for op in functions if is_public(op)]
    debug = DebugInfo("", origin, names, "DebugDirectivesOnly")
    modules = translate(lowered, host(), exports, debug=debug)
    yield "LLVM IR", [*_llvm_lines(modules.texts[0])]
    optimized, assembly = listings(modules, opt_level=3)
    yield "LLVM IR, optimised", [*_llvm_lines(optimized)]
    yield "assembly", [*_assembly_lines(assembly)]


def _llvm_lines(text: str) -> Iterator[Line]:
    """Without the metadata."""
    nodes = dict(_NODE.findall(text))
    for line in text.split("\n"):
        if found := _ATTACHMENT.search(line):
            line = _ATTACHMENT.sub("", line)
            if field := _FIELD_ACCESS.search(line):
                line += f"  ; {field_label(int(field[1] or 0), field[2])}"
            yield Line(int(found[2] or nodes.get(found[1], 0)), line)
        elif line and not line.startswith(("!", "; ModuleID", "source_filename")):
            yield Line(0, line)


def _assembly_lines(text: str) -> Iterator[Line]:
    """A `.loc` directive speaks for the instructions after it."""
    origin = 0
    for line in text.split("\n"):
        if found := re.match(r"\s*\.loc\s+\d+\s+(\d+)", line):
            origin = int(found[1])
        elif re.match(r"\.?Lfunc_end", line):
            origin = 0
        elif line and not _BOOKKEEPING.match(line):
            yield Line(origin if re.match(r"\s+\w", line) else 0, line)
