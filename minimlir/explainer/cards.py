"""All that is said of one view, in words. The terminal and the page only lay it out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from minimlir.dialects import tensor
from minimlir.ir import LocatedError, Op, Value
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.layout import Condition, product

from .examples import Example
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
from .tracing import is_tensor

MOST_COMPARED = 50
"""Views of one buffer, since each pair is a question."""
MOST_DRAWN = 200


class Card(NamedTuple):
    view: Place
    op: Op
    function: str
    warnings: list[str]
    facts: list[tuple[str, str]]
    """A label may come more than once."""
    picture: Picture | None
    caption: str
    examples: Mapping[str, int]
    """The values that the picture assumes, beyond the bindings. The facts do not."""

    @property
    def title(self) -> str:
        op, view = self.op, self.view
        assert view.source
        inserted = f"{op.part.name} into " if isinstance(op, tensor.Insertion) else ""
        return (
            f"{view.value.name} = " * bool(op.results)
            + f"{op.name} {inserted}{view.source.value.name}"
        )


def printable(text: str) -> str:
    """A user's text, with nothing in it that a terminal would obey or UTF-8 would refuse."""
    text = text.expandtabs()
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def describe(
    function: str,
    formal: Sequence[Place],
    actual: Sequence[Place],
    examples: Sequence[Example],
    errors: Mapping[Op, LocatedError],
) -> Iterator[Card]:
    """One function's views: without the bindings, with them, and those to draw."""
    families: dict[Place, list[Place]] = {}
    for view in actual:
        families.setdefault(view.root, []).append(view)
    generals = {view.value: view for view in formal if view.op and view.op.results}
    for general, view, example in zip_longest(formal, actual, examples):
        assert view.op
        drawn, values = example or (view, {})
        warnings = [*_warnings(view, general, generals)] or [
            f"with the example values, {text}" for text in _warnings(drawn, general, generals)
        ]
        if view.op in errors:
            warnings.append(f"the verifier: error: {errors[view.op].diagnostic.message}")
        picture = draw(drawn) if example else None
        caption = (
            _caption(drawn, picture) if example else f"Only the first {MOST_DRAWN} views are drawn"
        )
        found = facts(general, view, families[view.root])
        yield Card(view, view.op, function, warnings, found, picture, caption, values)


def facts(general: Place, view: Place, family: Sequence[Place] = ()) -> list[tuple[str, str]]:
    """Of a view without the bindings and with them. `family` has all the views of its buffer."""
    old, new = general.layout, view.layout
    found = [
        ("offset", _both(str(old.offset), str(new.offset))),
        ("sizes", _both(_row(old.sizes), _row(new.sizes))),
        ("strides", _both(_row(old.strides), _row(new.strides))),
    ]
    if view.base is not view.root:
        found.append(("base", f"byte {_both(str(general.shift), str(view.shift))}"))
    found.append(("layout", _character(view)))
    found += _neighbours(view, family) if family else ()
    found += _conditions(general, view)
    leaves = not view.is_part and False in map(holds, view.containment)
    if leaves and not view.root.is_allocation:
        found.append(("needs", f"more memory than {view.root.value.name} itself has"))
    if view.numpy and not view.fault:
        is_statement = isinstance(view.op, tensor.Insertion)
        found.append(("numpy", view.numpy if is_statement else f"{view.array} = {view.numpy}"))
    return found


def _warnings(view: Place, general: Place, generals: Mapping[Value, Place]) -> Iterator[str]:
    yield from _failures(general, view)
    if culprit := view.culprit:
        failure = next(_failures(generals[culprit.value], culprit))
        yield f"because it is made from {culprit.value.name}, which fails {failure}"


def _failures(general: Place, view: Place) -> Iterator[str]:
    pairs = zip(general.conditions, view.conditions, strict=True)
    yield from {f"{_spell(f)}: {c.explain()}": None for f, c in pairs if holds(c) is False}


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


def _neighbours(view: Place, family: Sequence[Place]) -> Iterator[tuple[str, str]]:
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
    """Those that the program's text alone does not prove, and that do not fail."""
    groups: dict[Verdict, dict[str, None]] = {None: {}, True: {}}
    for formula, condition in zip(general.conditions, view.conditions, strict=True):
        verdict = holds(condition)
        if verdict is False or holds(formula):
            continue
        if not any(is_stricter(c, formula) for c in general.conditions):
            groups[verdict][_spell(formula if verdict else condition)] = None
    for label, texts in zip(("needs", "holds"), groups.values(), strict=True):
        yield from ((label, text) for text in texts)


def _spell(condition: Condition[Polynomial]) -> str:
    excuses = {f"{n} == {moot}": None for n, moot in condition.unless if not isinstance(n, int)}
    unless = f", unless {' or '.join(excuses)}" if excuses else ""
    return f"{condition.lhs} {condition.relation} {condition.rhs}{unless}"


def _caption(view: Place, picture: Picture | None) -> str:
    root = view.root.value
    buffer = f"{root.name} : {root.type}"
    if is_empty(view.layout):
        return f"It selects nothing of {buffer}"
    if not picture:
        names = dict.fromkeys(name for name, _ in names_in(view.footprint.numbers))
        return f"It cannot be drawn without a value for {listed(names)}"
    total = product(view.layout.sizes)
    assert isinstance(total, int)
    each = "" if view.width == 1 else f" of {view.width} bytes"
    order = "row-major" if is_tensor(root) else "memory"
    return f"{count(total, 'element')}{each} in {buffer}, drawn in {order} order"
