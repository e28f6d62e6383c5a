"""A buffer as a grid of cells, with a view's elements numbered in their row-major order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from minimlir.ir.diagnostics import listed

from .equations import Equation, Term, Undecided, is_solvable
from .places import Formulas, Place, is_contiguous, is_empty, reach, terms_of

_MOST_ROWS, _MOST_COLUMNS = 24, 16
_STEPS_PER_CELL = 100
Kind = Literal["free", "chosen", "shared", "stray", "unsure", "void", "gap"]
LEGEND: dict[Kind, str] = {
    "shared": "+ more than one element is here",
    "stray": "! outside the buffer",
    "unsure": "? too costly to work out",
    "gap": "~ rows or columns are left out",
}


class Cell(NamedTuple):
    kind: Kind
    text: str = ""
    position: int = 0
    indices: Sequence[int] = ()
    """Of an element of the view that is here."""


class Picture(NamedTuple):
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]

    @property
    def legend(self) -> list[str]:
        kinds = {cell.kind for _, cells in self.rows for cell in cells}
        return [text for kind, text in LEGEND.items() if kind in kinds]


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
    equation = Equation(terms)

    def cell(row: int | None, column: int | None) -> Cell:
        if row is None or column is None:
            return Cell("gap", "~")
        position = row * pitch + column
        is_inside = buffer.has(position)
        try:
            found = [*islice(equation.solutions(position - offset, _STEPS_PER_CELL), 2)]
        except Undecided:
            return Cell("unsure", "?", position)
        if not found:
            return Cell("free", ".", position) if is_inside else Cell("void", "", position)
        index, number = min(found)[:-1], 0
        for i, term in zip(index, terms, strict=False):
            number = number * (term.high + 1) + i
        if not is_inside:
            return Cell("stray", f"{number}!", position, index)
        if len(found) > 1:
            return Cell("shared", f"{number}+", position, index)
        return Cell("chosen", str(number), position, index)

    return Picture(
        ["" if column is None else str(column) for column in columns],
        [
            ("" if row is None else buffer.label(row, pitch), [cell(row, c) for c in columns])
            for row in rows
        ],
    )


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
