"""Transformations that visit the points of a perfect nest in another order."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from minimlir.ir import Builder, Op
from minimlir.ir.effects import is_dead
from minimlir.ir.interfaces import Loop
from minimlir.lowering.analysis.constraints import eliminate
from minimlir.lowering.analysis.domains import Bounds, bounds_in, context
from minimlir.lowering.analysis.linear import Linear
from minimlir.lowering.analysis.nests import at_most, effectful_ops
from minimlir.lowering.builders.indices import enter_like, guarded, set_bounds
from minimlir.lowering.builders.loops import AnyLoop

from .legality import Forbidden, require_bounds, require_factor, require_order_kept
from .ranges import without_redundant

_VAST = 1 << 16


def perfect_nest(top: AnyLoop) -> list[AnyLoop]:
    """The loop, and those inside that each stand alone but for arithmetic, and carry nothing."""
    loops = [top]
    while len(inner := effectful_ops(loops[-1])) == 1 and isinstance(inner[0], type(top)):
        if inner[0].results:
            break
        loops.append(inner[0])
    return loops


def _require_band(loops: Sequence[AnyLoop], action: str) -> dict[AnyLoop, Bounds]:
    """Each loop must hold only the next, and arithmetic. Its bounds may use the outer indices."""
    if isinstance(loops, Op) or not loops:
        raise ValueError(f"expected a list of loops to {action}, from the outside in")
    found = {loop: require_bounds(loop, action) for loop in loops}
    indices = {loop.induction for loop in loops}
    for outer, inner in pairwise(loops):
        if effectful_ops(outer) != [inner] or type(outer) is not type(inner):
            raise Forbidden(outer, action, "the loops are not perfectly nested")
    for loop, bounds in found.items():
        if loop.results:
            raise Forbidden(loop, action, "it carries values from one iteration to the next")
        is_linear = all(
            form.is_linear_in(i) for form in bounds.lowers + bounds.uppers for i in indices
        )
        if not is_linear or any(map(loops[0].contains, bounds.values - indices)):
            raise Forbidden(loop, action, "its bounds are not linear in the outer indices")
    return found


def _rows(band: dict[AnyLoop, Bounds]) -> list[Linear]:
    return [row for loop, bounds in band.items() for row in bounds.rows(Linear.of(loop.induction))]


def _rebuild(loops: Sequence[Loop], order: Sequence[Loop], bounds: Sequence[Bounds]) -> None:
    """Nest the loops in a new order. Arithmetic sinks to the middle, where every index is known."""
    body = [op for loop in loops for op in loop.body.entry.body if op not in loops]
    in_use = [op for op in body if any(result.users for result in op.results)]
    for op in body:
        op.detach()
    b = Builder().move_after(loops[0])
    for loop in loops:
        loop.detach()
    for loop, new, loc in zip(order, bounds, [loop.loc for loop in loops], strict=True):
        loop.loc = loc  # So a nest is still known by its first line.
        b.add(loop)
        set_bounds(loop, without_redundant(new, context(loop)))
        b.move_before(loop.body.entry.terminator)
    for op in body:
        b.add(op)
    for op in reversed(in_use):  # Such as what computed the old bounds.
        if not op.regions and is_dead(op):
            op.erase()


def permute(
    loops: Sequence[AnyLoop], order: Sequence[AnyLoop], guard: bool = True
) -> list[AnyLoop]:
    """Nest the loops, which are given from the outside in, in another order.

    for i in (0, n): for j in (0, i): S   ->   for j in (0, n - 1): for i in (j + 1, n): S

    With `guard`, the new nest runs only if the old outer loops have an iteration.
    """
    band = _require_band(loops, "permute")
    if len(order) != len(band) or {*order} != {*loops}:
        raise ValueError("the new order must have each of the loops once")
    rows, own_rows, bounds = _rows(band), _rows(band), list[Bounds]()
    for loop in reversed(order):
        new = bounds_in(rows, loop.induction, band[loop].step)
        if new.step > 1:  # It must start where it did, to take the same steps.
            if {*bounds_in(own_rows, loop.induction, 1).lowers} != {*band[loop].lowers}:
                raise Forbidden(loop, "permute", "it takes long steps, and its start would move")
            new = new._replace(lowers=band[loop].lowers)
        bounds.insert(0, new)
        rows = eliminate(rows, loop.induction)
        own_rows = [row for row in own_rows if not row[loop.induction]]
    indices = [Linear.of(loop.induction) for loop in order]
    require_order_kept(loops[:1], "permute", lambda _, vector: indices + vector[2 * len(loops) :])
    if guard:
        _skip_if_empty(band, order)
    _rebuild(loops, order, bounds)
    return [*order]


def _skip_if_empty(band: dict[AnyLoop, Bounds], order: Sequence[AnyLoop]) -> None:
    """Guard the band, lest a vast loop that moves out of an empty one spin with nothing to do."""
    outer = [*band]
    vast = [loop for loop in outer if (at_most(loop) or _VAST) >= _VAST]
    top: Loop = outer[0]
    while outer and all(x in outer for x in order[: order.index(outer[-1])] if x in vast):
        outer.pop()  # No vast loop passes it.
    rows = _rows({loop: band[loop] for loop in outer})
    for loop in reversed(outer):
        rows = eliminate(rows, loop.induction)
    rows = [row for row in rows if not context(top).implies(row)]
    # Outside of the whole perfect nest, the guard is in no later step's way.
    while isinstance(around := top.parent, type(top)) and effectful_ops(around) == [top]:
        if around.results or any(around.contains(value) for row in rows for value in row.values):
            break
        top = around
    if rows:
        b = Builder().move_before(top)
        guarded(b, top, rows, lambda: b.add(top).results)


def tile(loops: Sequence[AnyLoop], sizes: Sequence[int]) -> tuple[list[AnyLoop], list[AnyLoop]]:
    """Gives the new loops over tiles, and then the old ones, which now stay within a tile.

    for i in (0, n): S   ->   for t in (0, n, size): for i in (t, min(t + size, n)): S
    """
    band = _require_band(loops, "tile")
    if not isinstance(sizes, Sequence) or len(sizes) != len(loops):
        raise ValueError(f"expected a list with a size for each loop, got {sizes!r}")
    boxes, tile_numbers = [], []
    for n, ((loop, own), size) in enumerate(zip(band.items(), sizes, strict=True)):
        require_factor(loop, "tile", size, "a tile's size")
        size = min(size, at_most(loop) or size)
        rows = _rows(dict([*band.items()][: n + 1]))
        for outer in reversed(loops[:n]):
            rows = eliminate(rows, outer.induction)
        box = bounds_in(rows, loop.induction, own.step * size)
        if own.step > 1 and {*box.lowers} != {*own.lowers}:
            raise Forbidden(loop, "tile", "it takes long steps from a start that moves")
        boxes.append(box)
        start = box.lowers[0] if len(box.lowers) == 1 else Linear({object(): 1})
        tile_numbers.append((Linear.of(loop.induction) - start) // box.step)
    if len(loops) > 1:
        require_order_kept(loops[:1], "tile", lambda _, vector: tile_numbers + vector)
    b, tiles, bounds = Builder().move_before(loops[0]), list[AnyLoop](), []
    for (loop, own), box in zip(band.items(), boxes, strict=True):
        tiles.append(enter_like(b, loop, without_redundant(box, context(loops[0]))))
        start = Linear.of(tiles[-1].induction)
        # A tile's own ends come first, so that they are the ones kept.
        bounds.append(Bounds([start, *own.lowers], [start + box.step, *own.uppers], own.step))
    b.add(loops[0])
    _rebuild(loops, loops, bounds)
    return tiles, [*loops]


def tile_wavefront(outer: AnyLoop, inner: AnyLoop, height: int, width: int) -> AnyLoop:
    """Tile two loops, and run the tiles by antidiagonals. In a tile the loops are interchanged.

    for i: for j: S   ->   for front: for row: for j in tile (front - row): for i in tile row: S

    Gives the loop over `row`, whose iterations are independent.
    """
    band, order = _require_band([outer, inner], "tile"), [inner, outer]
    if any(bounds.step > 1 for bounds in band.values()):
        raise Forbidden(outer, "tile", "each loop must count by one")
    i, j = Linear.of(outer.induction), Linear.of(inner.induction)
    # If both orders keep every dependence, then none runs backwards in either loop.
    require_order_kept([outer], "tile", lambda _, vector: [j, i, *vector[4:]])
    _skip_if_empty(band, order)
    b, once = Builder().move_before(outer), Bounds([Linear.of(0)], [Linear.of(1)])
    tiles = [enter_like(b, outer, once), enter_like(b, outer, once)]
    b.add(outer)
    front, row = (Linear.of(loop.induction) for loop in tiles)
    rows, bounds = list[Linear](), list[Bounds]()
    for index, number, size in (i, row, height), (j, front - row, width):
        rows += Bounds([number * size], [number * size + size]).rows(index)
    rows += _rows(band)
    for loop in reversed(tiles + order):
        bounds.insert(0, bounds_in(rows, loop.induction))
        rows = eliminate(rows, loop.induction)
    _rebuild([*tiles, outer, inner], tiles + order, bounds)
    return tiles[1]
