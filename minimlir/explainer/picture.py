"""A buffer as a grid of cells, with a view's elements numbered in their row-major order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from minimlir.ir.diagnostics import listed

from .equations import Equation, Term, Undecided, is_solvable
from .places import Formulas, Place, is_contiguous, is_empty, reach, terms_of

_MOST_ROWS, _MOST_COLUMNS = 24, 16
_STEPS_PER_CELL = 200
_MOST_SHARERS = 4
"""Of the elements in one cell, so many are named."""
_MOST_SHARED_IN_KEY = 8
Kind = Literal["free", "chosen", "shared", "stray", "unsure", "void", "gap"]
_MARKS: dict[Kind, tuple[str, str]] = {
    "stray": ("!", "out of bounds"),
    "unsure": ("?", "too costly to work out"),
    "gap": ("~", "rows or columns are left out"),
}


class Cell(NamedTuple):
    kind: Kind
    text: str = ""
    position: int = 0
    elements: Sequence[list[int]] = ()
    """The indices of the view's elements that are here, or of the first few."""

    @property
    def contents(self) -> str:
        named = listed(f"[{listed(index)}]" for index in self.elements[:_MOST_SHARERS])
        return f"{named} and more" if self.elements[_MOST_SHARERS:] else named


class Picture(NamedTuple):
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]

    @property
    def key(self) -> Iterator[tuple[Cell, str]]:
        """Sample cells, each with what it means."""
        cells = [cell for _, row in self.rows for cell in row]
        used = sorted((cell for cell in cells if cell.elements), key=lambda cell: cell.elements[0])
        for cell in used[:2][-1:]:
            sample = Cell("chosen", cell.text.rstrip("+!"))
            index = listed(cell.elements[0])
            yield sample, f"element [{index}] of the view: numbers count in row-major order"
        shared = [cell for cell in used if cell.elements[1:]]
        for cell in shared[:_MOST_SHARED_IN_KEY]:
            yield Cell(cell.kind, cell.text), f"shared by {cell.contents}"
        if shared[_MOST_SHARED_IN_KEY:]:
            yield Cell("shared", "+"), "and so on"
        kinds = {cell.kind for cell in cells}
        yield from ((Cell(k, mark), text) for k, (mark, text) in _MARKS.items() if k in kinds)


def draw(view: Place) -> Picture | None:
    """None if the view is empty, or where it lies is unknown."""
    offset, terms = view.footprint.offset, terms_of(view.footprint)
    if not isinstance(offset, int) or terms is None or is_empty(view.footprint):
        return None
    buffer = _Buffer(view.root.layout)
    reached = [offset + sum(end(0, t.stride * t.high) for t in terms) for end in (min, max)]
    ends = [*reached, *buffer.ends]
    # A summary keeps what is near the first and last elements, and each dimension's second.
    last = offset + sum(term.stride * term.high for term in terms)
    landmarks = [offset, last, *ends, *(offset + t.stride for t in terms if t.high)]
    low, high = min(ends), max(ends)
    pitch = buffer.pitch or (_MOST_COLUMNS if low < 0 else min(_MOST_COLUMNS, high + 1))
    rows = _shown(low // pitch, high // pitch, [p // pitch for p in landmarks], _MOST_ROWS)
    columns = _shown(0, pitch - 1, [p % pitch for p in landmarks], _MOST_COLUMNS)
    elements_at, overruns = _locator(view), [(v, _locator(v)) for v in _failing_slices(view)]

    def cell(row: int | None, column: int | None) -> Cell:
        if row is None or column is None:
            return Cell("gap", "~")
        position = row * pitch + column
        is_inside = buffer.has(position)
        try:
            found = elements_at(position)
            is_stray = any(v.overruns(i) for v, at in overruns if found for i in at(position))
        except Undecided:
            return Cell("unsure", "?", position)
        if not found:
            return Cell("free", ".", position) if is_inside else Cell("void", "", position)
        number = 0
        for i, term in zip(found[0], terms, strict=False):
            number = number * (term.high + 1) + i
        if is_stray or not is_inside:
            return Cell("stray", f"{number}!", position, found)
        if len(found) > 1:
            return Cell("shared", f"{number}+", position, found)
        return Cell("chosen", str(number), position, found)

    return Picture(
        ["" if column is None else str(column) for column in columns],
        [
            ("" if row is None else buffer.label(row, pitch), [cell(row, c) for c in columns])
            for row in rows
        ],
    )


def _locator(view: Place) -> Callable[[int], list[list[int]]]:
    """Gives the indices of the view's first few elements at a position."""
    offset, terms = view.footprint.offset, terms_of(view.footprint)
    if not isinstance(offset, int) or terms is None:
        return lambda position: []
    equation = Equation(terms)

    def elements_at(position: int) -> list[list[int]]:
        solutions = equation.solutions(position - offset, _STEPS_PER_CELL)
        return sorted(index[:-1] for index in islice(solutions, _MOST_SHARERS + 1))

    return elements_at


def _failing_slices(view: Place) -> Iterator[Place]:
    """Among the view and those it is a part of. One may overrun a row, yet stay in the buffer."""
    while view.source and view.is_part and view.fault:
        if view.coordinates and not view.is_sound:
            yield view
        view = view.source


class _Buffer:
    """As much of a root as is known."""

    def __init__(self, layout: Formulas) -> None:
        self.offset, self.terms = layout.offset, terms_of(layout)
        self.is_empty = is_empty(layout)
        self.ends = [] if self.is_empty else [n for n in reach(layout) if isinstance(n, int)]
        self.is_plain = layout.offset == 0 and bool(is_contiguous(layout))
        strides = [abs(stride) for stride in layout.strides if isinstance(stride, int)]
        # Rows are as long as the second shortest stride. With no such stride, they just wrap.
        self.pitch = sorted(strides)[1] if len(strides) > 1 else 0

    def has(self, position: int) -> bool:
        if self.terms is None or not isinstance(self.offset, int):
            return True
        return not self.is_empty and is_solvable(self.terms, position - self.offset) is not False

    def label(self, row: int, pitch: int) -> str:
        """The indices that a row has in the buffer, or else the position where it starts."""
        terms: list[Term] = self.terms or []
        is_row = self.is_plain and len(terms) > 1 and terms[-1].high + 1 == pitch
        if not is_row or not self.has(row * pitch):
            return f"{row * pitch:+}"
        index = (row * pitch // t.stride % (t.high + 1) if t.high else 0 for t in terms[:-1])
        return f"[{listed(index)}]"


def _shown(first: int, last: int, landmarks: Iterable[int], most: int) -> list[int | None]:
    """All from `first` to `last`, or a few around each landmark, with None for each gap."""
    if last - first < most:
        return [*range(first, last + 1)]
    near = [p + step for step in (0, 1, -1, 2, -2, 3, -3) for p in landmarks]
    kept = dict.fromkeys(n for n in (first, last, *near) if first <= n <= last)
    return [*_with_gaps(sorted(islice(kept, most * 2 // 3)))]


def _with_gaps(numbers: Sequence[int]) -> Iterator[int | None]:
    yield numbers[0]
    for before, number in pairwise(numbers):
        if number > before + 1:
            yield before + 1 if number == before + 2 else None
        yield number
