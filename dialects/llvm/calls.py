"""Calls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.ir import Invalid, Op, SymbolTable, Value, operands, prop, results
from minimlir.ir.attributes import DictAttr, spell_symbol
from minimlir.ir.diagnostics import listed
from minimlir.ir.kinds import DICTIONARIES, INT32_ARRAY, PRESENCE, STRING, SYMBOL_USE, Enum, Kind
from minimlir.ir.verifier import require_types, types_of
from minimlir.syntax.draft import Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .parameters import verify_parameters
from .properties import CONVENTION, Keyword, WithFastMath
from .symbols import Func
from .types import PTR, VALUE, FuncType

_TAIL = Enum("none tail musttail notail", "llvm.tailcallkind")


class _Arguments(Piece):
    """`(%a, %b)`, after the pointer to the function if the call is indirect."""

    grammar, spaced = '[VALUE] "(" values ")"', False

    def read(self, draft: Draft, *items: Any) -> None:
        pointer, values = items
        if (pointer is None) == (draft.props.get("callee", "") is None):
            raise Invalid("a call needs either a @function or a %pointer")
        draft.uses["arguments"] = [pointer, *values] if pointer else values

    def write(self, op: AnyCall, printer: Printer) -> str:
        pointer = f" {printer.value(op.pointer)}" if op.pointer else ""
        return f"{pointer}({printer.values(op.inputs)})"


class _Types(Piece):
    """`!llvm.ptr, (i32 {attrs}) -> i32`, with the pointer only if the call is indirect."""

    grammar = '[TYPE ","] "(" parameters ")" "->" (bare | "(" parameters ")")'
    rules = """
        parameters: _list{parameter}?
        parameter: TYPE [DICT]
        bare: TYPE
    """
    props = ("arg_attrs", "res_attrs")

    def read(self, draft: Draft, *items: Any) -> None:
        pointer, inputs, outputs = items
        outputs = [(outputs[0], None)] if outputs.rule == "bare" else outputs
        draft.types["arguments"] = [pointer] * bool(pointer) + [type for type, _ in inputs]
        draft.types["outputs"] = [type for type, _ in outputs]
        for name, side in ("arg_attrs", inputs), ("res_attrs", outputs):
            if any(attrs for _, attrs in side):
                draft.props[name] = tuple(DictAttr.of(attrs or {}) for _, attrs in side)

    def write(self, op: AnyCall, printer: Printer) -> str:
        def spell(values: Sequence[Value], attrs: Sequence[DictAttr] | None) -> str:
            return listed(
                printer.show(value.type)
                + (f" {printer.show(attrs[i])}" if attrs and attrs[i].entries else "")
                for i, value in enumerate(values)
            )

        pointer = f"{printer.show(op.pointer.type)}, " if op.pointer else ""
        outputs = spell(op.outputs, op.res_attrs)
        if not op.outputs or (op.res_attrs and op.res_attrs[0].entries):
            outputs = f"({outputs})"
        return f"{pointer}({spell(op.inputs, op.arg_attrs)}) -> {outputs}"


class AnyCall(WithFastMath):
    arguments: Sequence[Value] = operands(VALUE, default=())
    bundled: Sequence[Value] = operands(default=(), kw_only=True)
    op_bundle_sizes: tuple[int, ...] = prop(INT32_ARRAY, default=(), kw_only=True)
    arg_attrs: tuple[DictAttr, ...] | None = prop(DICTIONARIES, default=None, kw_only=True)
    res_attrs: tuple[DictAttr, ...] | None = prop(DICTIONARIES, default=None, kw_only=True)
    outputs: Sequence[Value] = results(VALUE)

    @property
    def pointer(self) -> Value | None:
        """What an indirect call calls. It is the first of `arguments`."""
        return None

    @property
    def inputs(self) -> Sequence[Value]:
        return self.arguments[1:] if self.pointer else self.arguments

    def verify(self) -> None:
        if self.bundled or self.op_bundle_sizes:
            raise self.error("has operand bundles, which only 'llvm.intr.assume' supports")
        if len(self.outputs) > 1:
            raise self.error(f"can have at most one result, but has {len(self.outputs)}")
        verify_parameters(self.arg_attrs, types_of(self.inputs))
        verify_parameters(self.res_attrs, self.result_types)


class _Callee(Op):
    """A base of its own, so that the callee comes before the arguments."""

    callee: str | None = prop(SYMBOL_USE, default=None)


class Call(AnyCall, _Callee, name="llvm.call"):
    """Calls a function by name or, with no `callee`, through its first argument."""

    variadic_type: FuncType | None = prop(
        Kind("an !llvm.func type", FuncType), key="var_callee_type", default=None
    )
    convention: str = prop(CONVENTION, key="CConv", default="ccc")
    tail: str = prop(_TAIL, key="TailCallKind", default="none")
    no_inline: bool = prop(PRESENCE, default=False)
    always_inline: bool = prop(PRESENCE, default=False)
    no_unwind: bool = prop(PRESENCE, default=False)
    will_return: bool = prop(PRESENCE, default=False)
    syntax = (
        Keyword("convention", CONVENTION),
        Keyword("tail", _TAIL),
        "($callee^)?",
        _Arguments(),
        "(`vararg` `(` $variadic_type^ `)`)? attr-dict `:`",
        _Types(),
    )

    @property
    def pointer(self) -> Value | None:
        return self.operands[0] if self.callee is None and self.operands else None

    def verify(self) -> None:
        super().verify()
        if self.callee is None and not (self.pointer and self.pointer.type is PTR):
            raise self.error("has no callee, so its first operand must be an !llvm.ptr")
        if self.variadic_type:
            if not self.variadic_type.variadic:
                raise self.error(f"has the vararg type {self.variadic_type}, which is not variadic")
            self._require_signature(self.variadic_type)

    def _require_signature(self, signature: FuncType) -> None:
        fixed = self.inputs[: len(signature.inputs)] if signature.variadic else self.inputs
        require_types(self, "arguments", types_of(fixed), signature.inputs)
        require_types(self, "result", self.result_types, signature.results)

    def verify_symbols(self, symbols: SymbolTable) -> None:
        if self.callee is None:
            return
        if not isinstance(function := symbols.get(self.callee), Func):
            raise self.error(f"refers to {spell_symbol(self.callee)}, which is not an llvm.func")
        signature = function.function_type
        if signature.variadic and self.variadic_type is None:
            raise self.error(f"calls a variadic function, so it needs vararg({signature})")
        self._require_signature(signature)


class _IntrinsicName(Op):
    intrinsic: str = prop(STRING, key="intrin")


class CallIntrinsic(AnyCall, _IntrinsicName, name="llvm.call_intrinsic"):
    """Calls one of LLVM's intrinsics by name."""

    syntax = ("$intrinsic", _Arguments(), "attr-dict `:`", _Types())

    def verify(self) -> None:
        super().verify()
        if not self.intrinsic.startswith("llvm."):
            raise self.error(f"needs a name that starts with 'llvm.', not '{self.intrinsic}'")
