"""Sequences, and the ops that find payload ops or apply whole passes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from minimlir.dialects.func import Function
from minimlir.ir import Attribute, Op, Region, SymbolTable, Value
from minimlir.ir.attributes import DictAttr, OpaqueAttr, spell_symbol
from minimlir.ir.diagnostics import listed
from minimlir.ir.fields import operand, operands, optional_operand, prop, region, result, results
from minimlir.ir.kinds import BOOL, INT64, STRING, SYMBOL_USE, Enum, ListOf
from minimlir.ir.strings import quote
from minimlir.ir.traits import ISOLATED, SYMBOL, TERMINATOR
from minimlir.ir.types import I32
from minimlir.ir.verifier import require_types, types_of
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .base import HANDLE, HANDLE_OR_PARAM, TYPED, InPlace, Query, Transform, flag

_FAILURES = Enum("_ propagate suppress", I32)  # MLIR counts these from 1.


class NamedSequence(Function, name="transform.named_sequence", traits=ISOLATED | SYMBOL):
    """A function of a script. The interpreter starts at `@__transform_main`."""

    def verify(self) -> None:
        if not self.body.is_empty:
            super().verify()
            if not (self.body.has_one_block and isinstance(self.body.entry.last, Yield)):
                raise self.error("must be one block that ends with 'transform.yield'")


class Yield(Op, name="transform.yield", traits=TERMINATOR):
    """Ends a sequence with its results."""

    values: Sequence[Value] = operands(HANDLE_OR_PARAM, default=())
    syntax = "($values^)? attr-dict (`:` type($values)^)?"

    def verify(self) -> None:
        if owner := self.parent:
            is_named = isinstance(owner, NamedSequence)
            wanted = owner.props["function_type"].results if is_named else owner.result_types
            require_types(self, "operands", types_of(self.values), wanted)


class Sequence_(Op, name="transform.sequence"):
    """Applies its ops in order. With `failures(suppress)`, it goes on after one that declines."""

    failure_propagation_mode: str = prop(_FAILURES)
    root: Value | None = optional_operand(HANDLE, default=None)
    extra_bindings: Sequence[Value] = operands(HANDLE_OR_PARAM, default=())
    outputs: Sequence[Value] = results(HANDLE)
    body: Region = region(terminator="transform.yield")
    syntax = (
        "($root^ `:` type($root))? (`->` type($outputs)^)?"
        " `failures` `(` $failure_propagation_mode `)` attr-dict-with-keyword $body"
    )


class Foreach(Op, name="transform.foreach"):
    """Applies its ops to each payload op in turn, and joins what they yield."""

    targets: Sequence[Value] = operands(HANDLE_OR_PARAM)
    with_zip_shortest: bool = flag()
    outputs: Sequence[Value] = results(HANDLE_OR_PARAM)
    body: Region = region(terminator="transform.yield")
    syntax = (
        "$targets (`with_zip_shortest` $with_zip_shortest^)? `:` type($targets)"
        " (`->` type($outputs)^)? $body attr-dict"
    )


class Include(Op, name="transform.include"):
    """Calls a named sequence."""

    target: str = prop(SYMBOL_USE)
    failure_propagation_mode: str = prop(_FAILURES)
    arguments: Sequence[Value] = operands(HANDLE_OR_PARAM)
    outputs: Sequence[Value] = results(HANDLE_OR_PARAM)
    syntax = f"$target `failures` `(` $failure_propagation_mode `)` `(` $arguments `)` {TYPED}"

    def verify_symbols(self, symbols: SymbolTable) -> None:
        _verify_call(self, self.target, symbols)


class CollectMatching(Query, name="transform.collect_matching"):
    """Joins what a named sequence yields for each op in the target on which it succeeds."""

    matcher: str = prop(SYMBOL_USE)
    syntax, gives = f"$matcher `in` $target {TYPED}", None

    def verify_symbols(self, symbols: SymbolTable) -> None:
        _verify_call(self, self.matcher, symbols)


def _verify_call(op: Op, name: str, symbols: SymbolTable) -> None:
    if not isinstance(callee := symbols.get(name), NamedSequence):
        raise op.error(f"refers to {spell_symbol(name)}, which is not a named sequence")
    type = callee.function_type
    if (len(op.operands), len(op.results)) != (len(type.inputs), len(type.results)):
        raise op.error(f"does not fit {spell_symbol(name)}, which has the type {type}")


class MatchName(Query, name="transform.match.operation_name"):
    """Declines unless the target is one op with one of these names."""

    op_names: tuple[str, ...] = prop(ListOf(STRING))
    syntax, gives = "$target $op_names attr-dict `:` type($target)", 0


class GetParent(Query, name="transform.get_parent_op"):
    """The nearest op around each payload op that meets the conditions."""

    isolated_from_above: bool = flag()
    allow_empty_results: bool = flag()
    deduplicate: bool = flag()
    op_name: str | None = prop(STRING, default=None)
    nth_parent: int = prop(INT64, default=1)


class GetProducer(Query, name="transform.get_producer_of_operand"):
    """The op that defines an operand of each payload op."""

    operand_number: int = prop(INT64)
    syntax = f"$target `[` $operand_number `]` {TYPED}"


class GetConsumers(Query, name="transform.get_consumers_of_result"):
    """The ops that use a result of the payload op."""

    result_number: int = prop(INT64)
    syntax = f"$target `[` $result_number `]` {TYPED}"


class SplitHandle(Query, name="transform.split_handle"):
    """A handle for each payload op."""

    target: Value = operand(HANDLE_OR_PARAM)
    pass_through_empty_handle: bool = prop(BOOL, default=True)
    fail_on_payload_too_small: bool = prop(BOOL, default=True)
    overflow_result: int | None = prop(INT64, default=None)
    gives = None


class MergeHandles(Op, name="transform.merge_handles"):
    """One handle to the payload of all."""

    handles: Sequence[Value] = operands(HANDLE_OR_PARAM)
    deduplicate: bool = flag()
    out: Value = result(HANDLE_OR_PARAM)
    syntax = "(`deduplicate` $deduplicate^)? $handles attr-dict `:` type($out)"


class Cast(Query, name="transform.cast"):
    """The same payload under another type of handle."""

    syntax = "$target attr-dict `:` type($target) `to` type($outputs)"


class Annotate(Query, name="transform.annotate"):
    """Sets an attribute on each payload op."""

    key: str = prop(STRING, key="name")
    param: Value | None = optional_operand(HANDLE_OR_PARAM, default=None)
    syntax = "$target $key attr-dict (`=` $param^)? `:` type($target) (`,` type($param)^)?"
    gives = 0


class Print(Op, name="transform.print"):
    """Prints the payload ops, or the whole program."""

    target: Value | None = optional_operand(HANDLE, default=None)
    title: str | None = prop(STRING, key="name", default=None)
    syntax = "($target^)? attr-dict (`:` type($target)^)?"


class Constant(Op, name="transform.param.constant"):
    """A parameter, such as a tile size."""

    value: Attribute = prop()
    out: Value = result(HANDLE_OR_PARAM)
    syntax = "$value attr-dict `->` type($out)"


class EmitRemark(Query, name="transform.debug.emit_remark_at"):
    """Reports a remark at each payload op."""

    message: str = prop(STRING)
    syntax, gives = "$target `,` $message attr-dict `:` type($target)", 0


class ApplyCSE(InPlace, name="transform.apply_cse"):
    """Shares the equal ops in the target."""

    syntax = "`to` $target attr-dict `:` type($target)"


class ApplyDCE(InPlace, name="transform.apply_dce"):
    """Erases the unused ops in the target."""

    syntax = ApplyCSE.syntax


class ApplyLICM(InPlace, name="transform.apply_licm"):
    """Moves unchanging work out of a loop, and out of the loops in the target."""

    syntax = ApplyCSE.syntax


def param_index(value: Attribute) -> int | None:
    """Which of a pass's `params` gives an option's value, if one does."""
    match = re.fullmatch(r"#transform\.param_operand<index = (\d+).*>", str(value))
    return int(match[1]) if match else None


class _Options(Piece):
    """`{"top-down" = false, "max-iterations" = %param}`"""

    grammar = '"{" _list{setting}? "}"'
    rules = 'setting: (STRING | WORD) "=" (VALUE | ATTRIBUTE)'
    props = ("options",)

    def read(self, draft: Draft, *items: Any) -> None:
        options, params = {}, list[Any]()
        for key, value in items:
            if not isinstance(value, Attribute):
                params.append(value)
                value = OpaqueAttr(f"transform.param_operand<index = {len(params) - 1} : i64>")
            options[key] = value
        draft.props["options"], draft.uses["params"] = DictAttr.of(options), params

    def is_present(self, op: ApplyPass) -> bool:
        return bool(op.options.entries)

    def write(self, op: ApplyPass, printer: Printer) -> str:
        def spell(value: Attribute) -> str:
            n = param_index(value)
            return printer.show(value) if n is None else printer.value(op.params[n])

        return f"{{{listed(f'{quote(key)} = {spell(x)}' for key, x in op.options.entries)}}}"


class ApplyPass(Transform, name="transform.apply_registered_pass"):
    """Runs any pass of minimlir-opt's on each payload op."""

    pass_name: str = prop(STRING)
    options: DictAttr = prop(DictAttr, default=DictAttr.of({}))
    params: Sequence[Value] = operands(HANDLE_OR_PARAM, default=())
    syntax = ("$pass_name (`with` `options` `=`", _Options(), f"^)? `to` $target {TYPED}")

    def verify(self) -> None:
        super().verify()
        numbers = [param_index(value) for _, value in self.options.entries]
        if sorted(n for n in numbers if n is not None) != [*range(len(self.params))]:
            raise self.error("needs one option for each of its parameters")
