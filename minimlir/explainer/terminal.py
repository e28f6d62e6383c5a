"""Cards as text. Colour only repeats what the characters say."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .bindings import Command, spell_values
from .cards import Card, printable
from .picture import Picture

_STYLES = {
    "title": "1",
    "FAILS": "1;31",
    "chosen": "1;36",
    "shared": "1;33",
    "stray": "1;31",
    "free": "2",
    "axis": "2",
}


def render(cards: Sequence[Card], command: Command, colour: bool) -> str:
    def paint(style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour and style in _STYLES else text

    def grid(picture: Picture) -> Iterator[str]:
        margin = max(len(label) for label, _ in picture.rows)
        texts = [picture.columns, *([cell.text for cell in cells] for _, cells in picture.rows)]
        widths = [max(2, *map(len, column)) + 2 for column in zip(*texts, strict=True)]
        yield paint("axis", " " * margin + "".join(map(str.rjust, picture.columns, widths)))
        for label, cells in picture.rows:
            row = "".join(
                paint(c.kind, c.text.rjust(n)) for c, n in zip(cells, widths, strict=True)
            )
            yield paint("axis", label.rjust(margin)) + row
        yield ""
        yield from (f"{paint(cell.kind, cell.text.ljust(3))} {text}" for cell, text in picture.key)

    lines = []
    for card in cards:
        place = card.op.loc.place
        where = printable(f"{place.file}:{place.line}:{place.column}: ") if place else ""
        lines.append(f"{where}{paint('title', card.title)}, in {card.function}")
        facts = [*(("FAILS", text) for text in card.warnings), *card.facts]
        if card.examples:
            facts.append(("example", f"drawn with {spell_values(card.examples)}. To change that:"))
            facts.append(("", printable(command(card.examples))))
        lines += (f"  {paint(label, label.ljust(12))} {text}" for label, text in facts)
        lines += ["", f"  {printable(card.caption)}"]
        lines += (f"    {line}".rstrip() for line in (grid(card.picture) if card.picture else ()))
        lines.append("")
    return "\n".join(lines) or "The program makes no views.\n"
