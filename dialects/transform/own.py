"""`transform.minimlir`: the optimiser's decisions, for which MLIR has no ops."""

from __future__ import annotations

import re
from collections.abc import Sequence

from minimlir.ir import Block, Op, Region, Value
from minimlir.ir.declaration import define
from minimlir.ir.fields import operands, prop, region, result, results
from minimlir.ir.kinds import INT64, STRING, SYMBOL_NAME
from minimlir.ir.traits import GRAPH, ISOLATED

from .base import ANY_OP, InPlace

PREFIX = "transform.minimlir."


class Optimize(InPlace, name=PREFIX + "optimize", traits=GRAPH | ISOLATED):
    """Runs `--optimize` with these options, but transforms loops only as its body says."""

    options: str = prop(STRING, default="")
    body: Region = region()
    syntax = "$target (`with` $options^)? $body attr-dict `:` type($target)"
    consumes = True

    def verify_regions(self) -> None:
        for op in self.children():
            if not isinstance(op, Scope):
                raise op.error(f"must be inside a '{Scope.name}'")


class Scope(Op, name=PREFIX + "in"):
    """Holds the steps for one loop nest of a function, or for the function before its nests."""

    function: str = prop(SYMBOL_NAME)
    nest: int | None = prop(INT64, default=None)
    body: Region = region(terminator="transform.yield")
    syntax = "$function (`nest` $nest^)? attr-dict-with-keyword $body"
    parents = (Optimize.name,)

    def argument_hints(self, block: Block) -> list[str]:
        return ["function" if self.nest is None else "nest"][: len(block.arguments)]


class _InScope(Op):
    def result_hints(self) -> dict[int, str]:
        names = (re.sub(r"[^\w.]+", "_", value.name.lstrip("%")) for value in self.results)
        return {n: name for n, name in enumerate(names) if name[:1].isalpha() and name.isascii()}

    def verify(self) -> None:
        if not self.enclosing(Scope):
            raise self.error(f"must be inside a '{Scope.name}'")


class Find(_InScope, name=PREFIX + "find"):
    """An op of the nest or function as it now is, by its place among those of its name."""

    kind: str = prop(STRING)
    position: int = prop(INT64)
    out: Value = result(ANY_OP)
    syntax = "$kind `[` $position `]` attr-dict"


class LoopStep(_InScope):
    """A loop transformation. Its attributes are its options, and handles stay valid after it."""

    targets: Sequence[Value] = operands(ANY_OP)
    outputs: Sequence[Value] = results(ANY_OP)
    syntax = "$targets attr-dict (`->` type($outputs)^)?"


STEPS = {
    "fuse": "Joins two neighbouring loops.",
    "shrink": "Shrinks an allocation to the elements that are in use at one time.",
    "compute_at": "Has a loop fill an allocation for each tile of `rows` of its reader.",
    "coalesce": "Makes one loop of two that walk memory as one.",
    "untile": "Makes one loop of a loop over tiles and the loop in a tile.",
    "normalize": "Makes a loop count from 0 by 1.",
    "if_convert": "Replaces the conditionals in a loop with selects.",
    "unroll": "Unrolls a loop whole.",
    "distribute": "Splits a loop between two ops of its body.",
    "permute": "Puts the loops of a perfect nest in this order.",
    "isolate": "Splits a loop around the one iteration that others depend on.",
    "tile_time": "Runs `steps` steps of a stencil on each `row`. Threads take `width` rows each.",
    "wavefront": "Skews a sweep, so that `rows` rows are in flight.",
    "hoist_assertions": "Moves unchanging assertions out of a loop.",
    "promote": "Keeps the elements that a loop updates in registers.",
    "tile": "Tiles loops by `sizes`, and gives the loops over the tiles.",
    "block": "Cuts the sums of panels, rows, columns and sums into blocks of `depth` terms.",
    "block_solve": "Tiles a loop by `size`, and first sums the terms that precede the tile.",
    "pack": "Puts what an op gives in a dense buffer, before a loop, for the loops after it.",
    "jam": "Unrolls a loop by `factor` and joins its inner loops. Gives the new loop.",
    "forward": "Erases a loop's loads whose values are at hand, and stores that it overwrites.",
    "vectorize": "Runs `lanes` iterations as one. See the manual for `tail`, `stream` and `slide`.",
    "interleave": "Interleaves `copies` iterations, whose chains of arithmetic then overlap.",
    "prefetch": "Fetches what follows the panel that a load reads again and again in some columns.",
    "parallelize": "Shares the iterations of one loop, or of a perfect nest, among threads.",
}
for _name, _doc in STEPS.items():
    define(PREFIX + _name, LoopStep, _doc)
