"""Ops that run at most one of their regions, once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from minimlir.ir import I1, INDEX, Region, Value, operand, prop, region, regions, results
from minimlir.ir.diagnostics import count
from minimlir.ir.interfaces import Carrier
from minimlir.ir.kinds import INT64_ARRAY, PRESENCE
from minimlir.ir.traits import SPECULATABLE
from minimlir.syntax.directives import Results
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .yields import verify_yields


class _Alternatives(Carrier):
    """Each region takes nothing, and yields the op's results."""

    def verify_regions(self) -> None:
        for each in self.regions:
            if each.first and each.first.arguments:
                raise self.error("cannot have arguments on its regions")
            verify_yields(self, each, self.result_types)


class If(_Alternatives, name="scf.if", traits=SPECULATABLE):
    """Runs `then` or `otherwise`. With no results, `otherwise` may be empty."""

    condition: Value = operand(I1)
    outputs: Sequence[Value] = results()
    then: Region = region(terminator="scf.yield")
    otherwise: Region = region(blocks="optional", terminator="scf.yield")
    syntax = ("$condition", Results(), "$then (`else` $otherwise^)? attr-dict")

    def verify(self) -> None:
        if self.results and self.otherwise.is_empty:
            raise self.error("has results, so it needs an else region")


class _Cases(Piece):
    """`case 2 {...} case 5 {...} default`, each on a line of its own."""

    grammar = '("case" INTEGER REGION)* "default"'
    props = ("cases",)

    def read(self, draft: Draft, *items: Any) -> None:
        draft.props["cases"] = INT64_ARRAY.read(*items[::2])
        draft.regions["bodies"] = items[1::2]

    def write(self, op: IndexSwitch, printer: Printer) -> str:
        cases = zip(op.cases, op.bodies, strict=True)
        lines = [f"case {number} {printer.region(body)}" for number, body in cases]
        return printer.newline.join(["", *lines, "default"])


class IndexSwitch(_Alternatives, name="scf.index_switch"):
    """Runs the region of the case that equals `flag`, or else the default."""

    flag: Value = operand(INDEX)
    cases: tuple[int, ...] = prop(INT64_ARRAY)
    outputs: Sequence[Value] = results()
    default: Region = region(terminator="scf.yield")
    bodies: Sequence[Region] = regions(terminator="scf.yield")
    syntax = ("$flag attr-dict (`->` type($outputs)^)?", _Cases(), "$default")

    def verify(self) -> None:
        if len(self.cases) != len(self.bodies):
            found = count(len(self.bodies), "case region")
            raise self.error(f"has {found} for {count(len(self.cases), 'case value')}")
        for number, times in Counter(self.cases).items():
            if times > 1:
                raise self.error(f"has the case {number} more than once")


class ExecuteRegion(_Alternatives, name="scf.execute_region"):
    """Runs its region once. That may have many blocks, where the op around it allows only one."""

    no_inline: bool = prop(PRESENCE, default=False)
    outputs: Sequence[Value] = results()
    body: Region = region(blocks="many")
    syntax = (Results(bare=True), "(`no_inline` $no_inline^)? $body attr-dict")

    def verify(self) -> None:
        if self.body.is_empty:
            raise self.error("needs at least one block")
