"""Cards as HTML: a fragment for a notebook, or a whole page that needs no other file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files

from minimlir.ir.diagnostics import listed
from minimlir.ir.location import Position, Source

from .cards import Card, printable
from .picture import Cell, Picture
from .stages import MOST_LINES, Stage

_LONGEST_LINE = 400
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_NO_VIEWS = "<p>The program makes no views.</p>"


def _text(text: str) -> str:
    return escape(printable(text))


def _line(text: str) -> str:
    return _text(text[:_LONGEST_LINE]) + "…" * (len(text) > _LONGEST_LINE)


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def fragment(cards: Sequence[Card]) -> str:
    body = "".join(map(_card, cards)) or _NO_VIEWS
    # A name may hold `$`, which a notebook's MathJax would take for the start of a formula.
    classes = "minimlir tex2jax_ignore mathjax_ignore"
    return f'<style>{_asset("cards.css")}</style><div class="{classes}">{body}</div>'


def page(
    source: Source, bindings: Mapping[str, int], cards: Sequence[Card], stages: Sequence[Stage]
) -> str:
    bound = listed(f"{name} = {number}" for name, number in bindings.items())
    panels = (f'<div id="view{k}" role="tabpanel">{_card(c)}</div>' for k, c in enumerate(cards))
    tabs = (_tab(f"stage{k}", _text(stage.name)) for k, stage in enumerate(stages))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{_text(source.name)}</title>
<style>{_asset("cards.css")}{_asset("page.css")}</style>
</head>
<body class="minimlir">
<header><h1>{_text(source.name)}</h1><code>{_text(bound)}</code></header>
<main>
<h2>Views <small>Click an op, or use the arrow keys, to see its elements.</small></h2>
<section class="views">
<div class="listing" role="tablist" aria-label="Views" aria-orientation="vertical">
<div>{"".join(_listing(source, cards))}</div></div>
<div class="panels">{"".join(panels) or _NO_VIEWS}</div>
</section>
<h2>Lowering <small>The IR after each step, with its changes.</small></h2>
<div class="steps" role="tablist" aria-label="Steps of the lowering">{"".join(tabs)}</div>
{"".join(_stage(k, stage) for k, stage in enumerate(stages))}
</main>
<script>{_asset("page.js")}</script>
</body>
</html>
"""


def _tab(panel: str, content: str, kind: str = "") -> str:
    return f'<button role="tab" class="{kind}" aria-controls="{panel}">{content}</button>'


def _listing(source: Source, cards: Sequence[Card]) -> Iterator[str]:
    """The source, in which each view's line is a button. Of a long one, only those lines."""
    on_line: dict[int, list[int]] = defaultdict(list)  # A written `loc` leaves no line: 0.
    for k, card in enumerate(cards):
        on_line[card.op.loc.place.line if isinstance(card.op.loc, Position) else 0].append(k)
    length = source.text.rstrip().count("\n") + 1
    numbers: Iterable[int] = range(length + 1) if length <= MOST_LINES else sorted(on_line)
    for number in numbers:
        margin, here = f"<i>{number or ''}</i>", on_line[number]
        if number and len(here) != 1:
            yield f"<div>{margin}{_line(source.line(number))}</div>"
        for k in here:
            text = source.line(number) if number and len(here) == 1 else cards[k].title
            yield _tab(f"view{k}", margin + _line(text), "" if cards[k].view.is_sound else "fails")


def _stage(number: int, stage: Stage) -> str:
    tags = {"kept": "div", "added": "ins", "removed": "del"}
    lines = (f"<{tags[change]}>{_line(line)}</{tags[change]}>" for change, line in stage.lines)
    changes = [change for change, _ in stage.lines]
    added, removed = changes.count("added"), changes.count("removed")
    tally = f"Lines added: {added}. Removed: {removed}." if added or removed else ""
    return (
        f'<div id="stage{number}" role="tabpanel"><p class="note">{tally} {stage.remark}</p>'
        f'<div class="listing diff" tabindex="0"><div>{"".join(lines)}</div></div></div>'
    )


def _card(card: Card) -> str:
    facts = "".join(
        f'<div class="{label.split()[0].lower()}"><dt>{label}</dt><dd>{_text(text)}</dd></div>'
        for label, text in card.facts
    )
    return (
        f"<article><h3>{_text(card.title)} <small>in {_text(card.function)}</small></h3>"
        f"<figure>{_grid(card.picture) if card.picture else ''}"
        f"<figcaption>{_text(card.caption)}</figcaption></figure><dl>{facts}</dl></article>"
    )


def _grid(picture: Picture) -> str:
    head = "".join(f'<th scope="col">{column}</th>' for column in picture.columns)
    rows = "".join(
        f'<tr><th scope="row">{label}</th>{"".join(map(_cell, cells))}</tr>'
        for label, cells in picture.rows
    )
    legend = "".join(f'<p class="note">{text}</p>' for text in picture.legend)
    table = f"<table><tr><th></th>{head}</tr>{rows}</table>"
    return f'<div class="grid" tabindex="0">{table}</div>{legend}'


def _cell(cell: Cell) -> str:
    if cell.kind in ("chosen", "shared", "stray"):
        tip = f"element [{listed(cell.indices)}] is at position {cell.position}"
        return f'<td class="{cell.kind}" title="{tip}">{cell.text}</td>'
    return f'<td class="{cell.kind}">{cell.text.strip(".")}</td>'
