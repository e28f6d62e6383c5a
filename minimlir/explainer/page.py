"""A whole page that needs no other file. `page.js` shows the data that it holds."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count

from minimlir.dialects import func
from minimlir.ir import Op, Value
from minimlir.ir.effects import is_removable
from minimlir.ir.location import NameLocation, Position, Source, as_attribute
from minimlir.ir.symbols import Resolver
from minimlir.ir.traits import SYMBOL_TABLE

from .bindings import spell_values
from .cards import Card, printable
from .listings import Line, source_lines
from .markup import asset, text
from .stages import stages

_LONGEST_LINE = 1000
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def page(
    source: Source, module: Op, bindings: Mapping[str, int], cards: Sequence[tuple[Card, str]]
) -> str:
    """Each card comes with its HTML."""
    copy = module.clone()
    is_in_place = all(isinstance(op.loc, Position) for op in module.walk()[1:])
    for number, op in enumerate(copy.walk()):
        if not isinstance(op.loc, Position):  # Several ops may have the same written `loc`.
            op.loc = NameLocation(str(number), as_attribute(op.loc))
    locations = [op.loc for op in copy.walk()]
    origins = {at: number for number, at in enumerate(dict.fromkeys(locations[1:]), 1)}
    numbers = {op: origins.get(at, 0) for op, at in zip(module.walk(), locations, strict=True)}
    found = stages(copy, origins)
    table = defaultdict[Line, int](count().__next__)  # Most lines outlast many steps.
    data = {
        # An op with a written `loc` has lost its place in the text, so the printed form stands in.
        "source": _runs(
            map(table.__getitem__, source_lines(source, origins) if is_in_place else found[0].lines)
        ),
        "ops": dict(_ops(numbers, {card.op for card, _ in cards})),
        "stages": [
            {
                **stage._asdict(),
                "lines": _runs(map(table.__getitem__, stage.lines)),
                "remarks": [(origins.get(r.location, 0), r.message) for r in stage.remarks],
            }
            for stage in found
        ],
        "lines": [(origin, _shortened(line)) for origin, line in table],
    }
    panels = "".join(
        f'<div data-op="{numbers[card.op]}" hidden>{html}</div>' for card, html in cards
    )
    script = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{text(source.name)}</title>
<style>{asset("cards.css")}{asset("page.css")}</style>
</head>
<body class="minimlir">
<header><h1>{text(source.name)}</h1><code>{text(spell_values(bindings))}</code>
<small>Click any line. ↑ ↓ choose a view, or with Shift any op. ← → choose a step.
N and P go to the next and previous marked lines.</small></header>
<noscript>This page needs JavaScript.</noscript>
<main>
<div id="source" class="listing" tabindex="0" role="group" aria-label="The program"></div>
<div id="cards">{panels}<p id="no-card" class="note">This op is no view or slice, so it has no
picture.</p></div>
<section id="descent">
<h2 id="followed"></h2>
<nav id="steps" aria-label="Steps of the compiler"></nav>
<div><div id="report" aria-live="polite"></div>
<p id="jumps"><small id="place"></small> <button id="previous">Previous</button>
<button id="next">Next</button></p></div>
<div id="step" class="listing" tabindex="0" role="group" aria-label="After the step"></div>
</section>
</main>
<script id="data" type="application/json">{script}</script>
<script>{asset("page.js")}</script>
</body>
</html>
"""


def _shortened(line: str) -> str:
    return printable(line[:_LONGEST_LINE]) + "…" * (len(line) > _LONGEST_LINE)


def _runs(numbers: Iterable[int]) -> list[list[int]]:
    """Consecutive numbers as their first and their last."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs


def _ops(numbers: Mapping[Op, int], views: set[Op]) -> Iterator[tuple[int, dict[str, object]]]:
    """Backwards, so that users come first, and an implied terminator yields to its parent."""
    unused, summaries, resolver = set[Op](), dict[Op, int](), Resolver()
    for op, number in reversed([*numbers.items()]):
        users = [user for result in op.results for user in result.users]
        if unused.issuperset(users) and is_removable(op, summaries):
            unused.add(op)
        name = op.results[0].name.partition("#")[0] if op.results else ""
        used_by = (
            [numbers[user] for user in _through_calls(op.results, resolver)] if op in views else []
        )
        yield number, {"name": name or op.name, "unused": op in unused, "users": used_by}


def _through_calls(values: Sequence[Value], resolver: Resolver) -> Iterator[Op]:
    """Gives the users, also in the functions that they are passed to, which may be inlined."""
    reached = [*values]
    for value in reached:
        for user in value.users:
            yield user
            if isinstance(user, func.Call):
                table = next(op for op in user.ancestors() if op.traits & SYMBOL_TABLE)
                entry = next(resolver.along(table, (user.callee,))).regions[0].first
                pairs = zip(user.operands, entry.arguments if entry else (), strict=False)
                reached += [new for old, new in pairs if old is value and new not in reached]
