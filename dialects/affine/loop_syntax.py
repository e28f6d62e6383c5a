"""The headers of affine loops and conditionals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from minimlir.dialects import arith
from minimlir.ir import INDEX, AffineMap, Invalid
from minimlir.ir.affine import Symbol
from minimlir.ir.diagnostics import listed
from minimlir.ir.kinds import AFFINE_MAP, INDEX_INT
from minimlir.syntax.directives import read_carried, write_assignments
from minimlir.syntax.draft import RESULTS, Argument, Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer
from minimlir.syntax.reader import Use

from .mapped import Applied
from .syntax import INLINE_RULES, INPUTS, read_inline, read_inputs, write_inline, write_inputs

if TYPE_CHECKING:
    from .control import For, Parallel

_ONE_SYMBOL = AffineMap.of(0, 1, [Symbol(0)])


class ForHeader(Piece):
    """`%i = 0 to min #map(%j)[%n] step 2 iter_args(%sum = %zero) -> (f32)`"""

    grammar = (
        'VALUE [LOCATION] "=" [greatest] bound "to" [least] bound ["step" INTEGER] '
        '["iter_args" "(" carried ")" "->" result_types]'
    )
    rules = f"""
        greatest: "max"
        least: "min"
        bound: INTEGER | VALUE | ATTRIBUTE {INPUTS}
        carried: _list{{assignment}}?
    """
    props = ("lower_map", "upper_map", "step")

    def read(self, draft: Draft, *items: Any) -> None:
        variable, location, greatest, lower, least, upper, step, carried, types = items
        for side, word, marker, bound in (
            ("lower", "max", greatest, lower),
            ("upper", "min", least, upper),
        ):
            map, draft.uses[f"{side}_inputs"] = self._read_bound(*bound)
            if len(map.results) > 1 and marker is None:
                raise Invalid(f"write '{word}' before the {side} bound, which has several results")
            draft.props[f"{side}_map"] = map
        kind = draft.kind.declaration.props["step"].kind
        draft.props["step"] = 1 if step is None else kind.read(step)
        draft.arguments = [Argument(variable, INDEX, location=location)]
        draft.types[RESULTS] = types or ()
        read_carried(draft, carried or (), types or ())

    @staticmethod
    def _read_bound(head: Any, *inputs: Any) -> tuple[AffineMap, list[Use]]:
        if isinstance(head, int):
            return AffineMap.of(0, 0, [INDEX_INT.read(head)]), []
        if isinstance(head, Use):
            return _ONE_SYMBOL, [head]
        return AFFINE_MAP.decode(head), read_inputs(head, *inputs)

    def write(self, op: For, printer: Printer) -> str:
        def bound(word: str, applied: Applied) -> str:
            map = applied.map
            if len(map.results) != 1:
                return f"{word} {write_inputs(map, applied, printer)}"
            if map is _ONE_SYMBOL:
                return printer.values(applied.operands)
            numbers = None if map.inputs else map.constants
            return str(numbers[0]) if numbers else write_inputs(map, applied, printer)

        variable, *carried = op.body.entry.arguments
        text = f"{printer.value(variable)} = {bound('max', op.lower)} to {bound('min', op.upper)}"
        if op.step != 1:
            text += f" step {op.step}"
        if carried:
            text += f" iter_args({write_assignments(carried, op.inits, printer)})"
            text += f" -> ({printer.types_of(carried)})"
        return text


class ParallelHeader(Piece):
    """`(%i, %j) = (0, max(%a, %b)) to (8, 9) step (1, 2) reduce ("addf") -> (f32)`"""

    grammar = (
        '"(" values ")" "=" "(" lowers ")" "to" "(" uppers ")" ["step" "(" sums ")"] '
        '["reduce" "(" kinds ")"] ["->" result_types]'
    )
    rules = f"""{INLINE_RULES}
        lowers: _list{{lower}}?
        uppers: _list{{upper}}?
        lower: sum | "max" "(" _list{{sum}} ")"
        upper: sum | "min" "(" _list{{sum}} ")"
        kinds: _list{{STRING}}?
    """
    props = ("lower_map", "lower_groups", "upper_map", "upper_groups", "steps", "reductions")

    def read(self, draft: Draft, *items: Any) -> None:
        variables, lowers, uppers, steps, kinds, types = items
        inputs: list[Use] = []
        for side, groups in ("lower", lowers), ("upper", uppers):
            draft.props[f"{side}_map"], uses = read_inline(groups)
            draft.props[f"{side}_groups"] = tuple(map(len, groups))
            inputs += uses
        steps = (1,) * len(variables) if steps is None else read_inline([steps])[0].constants
        if steps is None:
            raise Invalid("the steps of a parallel loop must be constants")
        draft.props.update(steps=steps, reductions=tuple(map(arith.RMW_KIND.read, kinds or ())))
        draft.uses["inputs"], draft.types[RESULTS] = inputs, types or ()
        draft.arguments = [Argument(variable, INDEX) for variable in variables]

    def write(self, op: Parallel, printer: Printer) -> str:
        def bound(word: str, applied: Applied) -> str:
            text = write_inline(applied, printer)
            return text if len(applied.map.results) == 1 else f"{word}({text})"

        ranges = op.ranges()
        text = f"({printer.values(op.body.entry.arguments)})"
        text += f" = ({listed(bound('max', lower) for lower, _ in ranges)})"
        text += f" to ({listed(bound('min', upper) for _, upper in ranges)})"
        if any(step != 1 for step in op.steps):
            text += f" step ({listed(op.steps)})"
        if op.results:
            kinds = listed(f'"{kind}"' for kind in op.reductions)
            text += f" reduce ({kinds}) -> ({printer.types_of(op.results)})"
        return text
