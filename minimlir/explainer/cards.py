"""All that is said of one view, in words. The terminal and the page only lay it out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from minimlir.ir import Op
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.layout import Condition, product

from .picture import Picture, draw
from .places import (
    Place,
    Verdict,
    holds,
    is_contiguous,
    is_empty,
    is_stricter,
    overlap,
    overlaps_itself,
)
from .polynomial import Polynomial, Quantity, names_in

MOST_COMPARED = 50
"""Views of one buffer, since each pair is a question."""
MOST_DRAWN = 200


class Card(NamedTuple):
    view: Place
    op: Op
    function: str
    facts: list[tuple[str, str]]
    """A label may come more than once."""
    picture: Picture | None
    caption: str

    @property
    def title(self) -> str:
        source = self.view.source
        return f"{self.view.value.name} = {self.op.name} {source.value.name if source else ''}"


def printable(text: str) -> str:
    """A user's text, with nothing in it that a terminal would obey or UTF-8 would refuse."""
    return "".join(c if c.isprintable() else "?" for c in text.expandtabs())


def describe(
    function: str, formal: Sequence[Place], actual: Sequence[Place], drawings: int
) -> Iterator[Card]:
    """`formal` and `actual` are one function's views, without the bindings and with them."""
    families: dict[Place, list[Place]] = {}
    for view in actual:
        families.setdefault(view.root, []).append(view)
    for number, (general, view) in enumerate(zip(formal, actual, strict=True)):
        old, new = general.layout, view.layout
        facts = [
            ("offset", _both(str(old.offset), str(new.offset))),
            ("sizes", _both(_row(old.sizes), _row(new.sizes))),
            ("strides", _both(_row(old.strides), _row(new.strides))),
        ]
        if view.base is not view.root:
            facts.append(("base", f"byte {_both(str(general.shift), str(view.shift))}"))
        facts.append(("layout", _character(view)))
        facts += _neighbours(view, families[view.root])
        facts += _conditions(general, view)
        if view.numpy and view.is_sound:
            facts.append(("numpy", f"{view.array} = {view.numpy}"))
        picture = draw(view) if number < drawings else None
        assert view.value.op
        yield Card(view, view.value.op, function, facts, picture, _caption(view, picture))


def _row(numbers: Sequence[Quantity]) -> str:
    return f"[{listed(numbers)}]"


def _both(formula: str, value: str) -> str:
    return formula if formula == value else f"{formula} = {value}"


def _character(view: Place) -> str:
    layout = view.layout
    if is_empty(layout):
        return "empty"
    if is_contiguous(layout):
        return "contiguous"
    if is_contiguous(layout.permute(range(len(layout.sizes))[::-1])):
        return "contiguous in column-major order"
    order = "not contiguous" if is_contiguous(layout) is False else "may not be contiguous"
    words = {True: "overlaps itself", False: "does not overlap itself", None: "may overlap itself"}
    return f"{order}; {words[overlaps_itself(view)]}"


def _neighbours(view: Place, family: list[Place]) -> Iterator[tuple[str, str]]:
    compared = family[:MOST_COMPARED]
    if view not in compared:
        yield "may overlap", f"any: only the first {MOST_COMPARED} views of a buffer are compared"
        return
    labels = "same as", "overlaps", "may overlap", "apart from"
    groups: dict[str, list[str]] = {label: [] for label in labels}
    at = compared.index(view)
    for k, other in enumerate(compared):
        if k != at:
            verdict = overlap(other, view) if k < at else overlap(view, other)
            label = {True: "overlaps", None: "may overlap", False: "apart from"}[verdict]
            is_same = other.footprint == view.footprint and verdict is not False
            groups["same as" if is_same else label].append(other.value.name)
    if len(family) > len(compared):
        groups["may overlap"].append(count(len(family) - len(compared), "later view"))
    yield from ((label, listed(names)) for label, names in groups.items() if names)


def _conditions(general: Place, view: Place) -> Iterator[tuple[str, str]]:
    """Those that the program's text alone does not prove."""
    groups: dict[Verdict, dict[str, None]] = {False: {}, None: {}, True: {}}
    for formula, condition in zip(general.conditions, view.conditions, strict=True):
        verdict = holds(condition)
        if verdict is False:
            groups[False][f"{_spell(formula)}: {condition.explain()}"] = None
        elif not holds(formula) and not any(is_stricter(c, formula) for c in general.conditions):
            groups[verdict][_spell(formula if verdict else condition)] = None
    for label, texts in zip(("FAILS", "needs", "holds"), groups.values(), strict=True):
        yield from ((label, text) for text in texts)


def _spell(condition: Condition[Polynomial]) -> str:
    excuses = {f"{n} == {moot}": None for n, moot in condition.unless if not isinstance(n, int)}
    unless = f", unless {' or '.join(excuses)}" if excuses else ""
    return f"{condition.lhs} {condition.relation} {condition.rhs}{unless}"


def _caption(view: Place, picture: Picture | None) -> str:
    buffer = f"{view.root.value.name} : {view.root.value.type}"
    if is_empty(view.layout):
        return f"It selects nothing of {buffer}"
    if picture:
        total = product(view.layout.sizes)
        assert isinstance(total, int)
        each = "" if view.width == 1 else f" of {view.width} bytes"
        return f"{count(total, 'element')}{each} in {buffer}"
    if names := dict.fromkeys(name for name, _ in names_in(view.footprint.numbers)):
        return f"Bind {listed(names)} to see it in {buffer}"
    return f"Only the first {MOST_DRAWN} views are drawn"
