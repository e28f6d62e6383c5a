"""`--symbol-dce`: erases the symbols that nothing visible from outside can reach."""

from __future__ import annotations

from minimlir.ir import Op, StringAttr
from minimlir.ir.symbols import Resolver, symbol_name
from minimlir.ir.traits import SYMBOL, SYMBOL_TABLE


def visibility(op: Op) -> str:
    attribute = op.attrs.get("sym_visibility")
    stated = attribute.value if isinstance(attribute, StringAttr) else None
    return op.props.get("sym_visibility") or stated or "public"


def is_symbol(op: Op) -> bool:
    return bool(op.traits & SYMBOL) and symbol_name(op) is not None


def _is_hidden(table: Op, root: Op) -> bool:
    """Whether nothing outside `root` can name a symbol in `table`, whatever its visibility."""
    if table is root:
        return root.parent is not None and not is_symbol(root)
    return not is_symbol(table) or visibility(table) == "private"


def symbol_dce(root: Op) -> None:
    if not root.traits & SYMBOL_TABLE:
        raise root.error("has no symbol table, so --symbol-dce cannot run on it")
    resolver = Resolver()
    live, pending = {root}, [root]
    hidden: dict[Op | None, bool] = {}  # For each live table.
    while pending:
        op = pending.pop()
        found = [] if op is root else [*resolver.used_by(op)]
        if op.traits & SYMBOL_TABLE:
            hidden[op] = hidden.get(op.parent, False) or _is_hidden(op, root)
            found += (
                inner
                for inner in op.children()
                if not is_symbol(inner) or not (hidden[op] or visibility(inner) == "private")
            )
        for reached in found:
            if reached not in live:
                live.add(reached)
                pending.append(reached)
    for table in filter(None, hidden):
        for op in table.children():
            if op not in live:
                op.erase()
