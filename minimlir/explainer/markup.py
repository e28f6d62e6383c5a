"""Cards as HTML, for the page and for a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from .bindings import Command, spell_values
from .cards import Card, printable
from .picture import Cell, Picture


def text(plain: str) -> str:
    return escape(printable(plain))


def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def fragment(cards: Sequence[Card], command: Command) -> str:
    body = "".join(card(each, command) for each in cards) or "<p>The program makes no views.</p>"
    # A name may hold `$`, which a notebook's MathJax would take for the start of a formula.
    classes = "minimlir tex2jax_ignore mathjax_ignore"
    return f'<style>{asset("cards.css")}</style><div class="{classes}">{body}</div>'


def card(card: Card, command: Command) -> str:
    warnings = "".join(f'<p class="warning"><b>Fails</b> {text(w)}</p>' for w in card.warnings)
    label = example = ""
    if card.examples:
        label = f'<p class="example"><b>Example</b> {text(spell_values(card.examples))}</p>'
        words = text(command(card.examples)).replace(" ", "</span> <span>")  # `--bind` stays whole.
        code = f"<code><span>{words}</span></code>"
        example = f'<p class="command">To change the example values: {code}</p>'
    first = _facts(each for each in card.facts if each[0] == "numpy")  # Always in sight.
    rest = _facts(each for each in card.facts if each[0] != "numpy")
    return (
        f"<article><h3>{text(card.title)} <small>in {text(card.function)}</small></h3>"
        f"{warnings}{first}{label}<figure><figcaption>{text(card.caption)}</figcaption>"
        f"{_grid(card.picture) if card.picture else ''}</figure>{example}{rest}</article>"
    )


def _facts(facts: Iterable[tuple[str, str]]) -> str:
    rows = (f'<div class="{k.split()[0]}"><dt>{k}</dt><dd>{text(v)}</dd></div>' for k, v in facts)
    return f"<dl>{''.join(rows)}</dl>"


def _grid(picture: Picture) -> str:
    head = "".join(f'<th scope="col">{column}</th>' for column in picture.columns)
    rows = "".join(
        f'<tr><th scope="row">{label}</th>{"".join(map(_cell, cells))}</tr>'
        for label, cells in picture.rows
    )
    key = "".join(
        f'<li><span class="{cell.kind}">{cell.text}</span>{meaning}</li>'
        for cell, meaning in picture.key
    )
    table = f"<table><tr><th></th>{head}</tr>{rows}</table>"
    return f'<div class="grid" tabindex="0">{table}</div><ul class="key">{key}</ul>'


def _cell(cell: Cell) -> str:
    tip = f' title="position {cell.position} holds {cell.contents}"' if cell.elements else ""
    return f'<td class="{cell.kind}"{tip}>{cell.text.strip(".")}</td>'
