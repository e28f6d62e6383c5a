"""Map, reduce, transpose and broadcast: ops of any rank, with at most a list of dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from minimlir.ir import AffineMap, Invalid, Op, Value, operands, prop
from minimlir.ir.arguments import REQUIRED
from minimlir.ir.attributes import DictAttr
from minimlir.ir.constraints import instance_of
from minimlir.ir.diagnostics import count, listed
from minimlir.ir.kinds import INT64_ARRAY
from minimlir.ir.registry import find_op
from minimlir.ir.traits import UNREGISTERED
from minimlir.ir.types import TensorType
from minimlir.syntax.draft import RESULTS, Argument, Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

from .structured import Array, Structured, Yield, shape_of
from .syntax import InsOuts, implied_body


class _Primitive(Structured):
    """The number of operands says which are inputs. Each tensor among the outs has a result."""

    arrays: Sequence[Value] = operands(instance_of(Array, "a ranked memref or tensor"))
    out_hint = "init"
    result_hint: ClassVar[str]

    @classmethod
    def inputs_among(cls, operands: int) -> int:
        return operands - 1

    @property
    def input_count(self) -> int:
        return self.inputs_among(len(self.operands))

    def rank(self, operand: int) -> int:
        return len(shape_of(self.operands[operand].type))

    def result_hints(self) -> dict[int, str]:
        return {0: self.result_hint}

    def verify_definition(self) -> None:
        if not self.outs:
            raise self.error("needs an output")

    def without(self, dimensions: Sequence[int], rank: int) -> AffineMap:
        """The map that drops some of `rank` dimensions."""
        dropped = set(dimensions)
        if len(dropped) < len(dimensions) or not dropped <= set(range(rank)):
            raise Invalid(f"needs distinct dimensions below {rank}, but has [{listed(dimensions)}]")
        return AffineMap.selecting(rank, (dim for dim in range(rank) if dim not in dropped))


class _Operands(InsOuts):
    def read(self, draft: Draft, *items: Any) -> None:
        kind = draft.kind
        assert issubclass(kind, _Primitive)
        (ins, in_types), (outs, out_types) = self.groups(items)
        if not outs or len(ins) != kind.inputs_among(len(ins) + len(outs)):
            found = f"{count(len(ins), 'input')} and {count(len(outs), 'output')}"
            raise Invalid(f"'{kind.name}' op cannot have {found}")
        draft.uses["arrays"], draft.types["arrays"] = ins + outs, in_types + out_types
        draft.types[RESULTS] = [type for type in out_types if isinstance(type, TensorType)]


class _MovedOperands(_Operands):
    """`ins(%a : A) outs(%b : B)`. The body, which yields the input, is implied."""

    def read(self, draft: Draft, *items: Any) -> None:
        super().read(draft, *items)
        b = implied_body(draft, draft.types["arrays"])
        b.add(Yield(b.block.arguments[:1]))


class _Movement(_Primitive):
    """Each element of the output is one of the input's."""

    def verify_definition(self) -> None:
        if len(self.operands) != 2:
            raise self.error(f"needs 2 operands, but has {len(self.operands)}")
        source, target = (value.type.element for value in self.operands)
        if source is not target:
            raise self.error(f"cannot change the element type from {source} to {target}")


class Transpose(_Movement, name="linalg.transpose"):
    """Copies so that dimension `i` of the output is dimension `permutation[i]` of the input."""

    permutation: tuple[int, ...] = prop(INT64_ARRAY)
    syntax = (_MovedOperands(), "`permutation` `=` $permutation ` ` attr-dict")
    result_hint = "transposed"

    @property
    def maps(self) -> Sequence[AffineMap]:
        dims = range(rank := self.rank(0))
        if sorted(self.permutation) != [*dims]:
            found = listed(self.permutation)
            raise Invalid(f"needs a permutation of {count(rank, 'dimension')}, but has [{found}]")
        inverse = sorted(dims, key=self.permutation.__getitem__)
        return AffineMap.selecting(rank, inverse), AffineMap.identity(rank)


class Broadcast(_Movement, name="linalg.broadcast"):
    """Repeats the input along the output's `dimensions`."""

    dimensions: tuple[int, ...] = prop(INT64_ARRAY)
    syntax = (_MovedOperands(), "`dimensions` `=` $dimensions ` ` attr-dict")
    result_hint = "broadcasted"

    @property
    def maps(self) -> Sequence[AffineMap]:
        return self.without(self.dimensions, self.rank(1)), AffineMap.identity(self.rank(1))


class _Computation(_Primitive):
    """Its body is written out, or, if it is one op, named in the short form `{ arith.addf }`."""

    @staticmethod
    def payload_operands(arguments: list[Value]) -> list[Value]:
        raise NotImplementedError

    @property
    def payload(self) -> Op | None:
        """The body's one op, if the short form can stand for the body."""
        block = self.body.entry
        op, end = block.first, block.terminator
        if not op or op.next is not end or end.attrs or not self.ins:
            return None
        is_plain = not (op.regions or op.segments or op.traits & UNREGISTERED)
        takes_arguments = op.operands == self.payload_operands(block.arguments)
        is_yielded = len(op.results) == 1 and end.operands == op.results
        return op if is_plain and takes_arguments and is_yielded else None


class _ShortForm(_Operands):
    """`{ arith.addf } ins(%a : A) outs(%b : B)`. The op is there only in place of a body."""

    grammar = f"[payload] {InsOuts.grammar}"
    rules = f'payload: "{{" WORD [DICT] "}}"\n{InsOuts.rules}'

    def read(self, draft: Draft, *items: Any) -> None:
        payload, *groups = items
        super().read(draft, *groups)
        if not payload:
            return
        name, attributes = payload
        if not (kind := find_op(name)):
            raise Invalid(f"unknown op '{name}' as the body of '{draft.kind.name}'")
        inner = Draft(kind)
        inner.set_attributes(attributes or {})
        for key, field in kind.declaration.props.items():
            if inner.props[field.name] is REQUIRED:
                raise Invalid(f"'{name}' op needs the attribute '{key}'")
        assert issubclass(draft.kind, _Computation)
        b = implied_body(draft, draft.types["arrays"])
        arguments = b.block.arguments
        op = object.__new__(kind)
        op.assemble(draft.kind.payload_operands(arguments), [arguments[-1].type], inner.props)
        op.attrs = inner.attrs
        b.add(Yield([b.emit(op)]))

    def write(self, op: Any, printer: Printer) -> str:
        if not (payload := op.payload):
            return super().write(op, printer)
        entries = payload.encoded_props() | dict(payload.attrs)
        if not payload.props.get("fastmath", True):
            entries.pop("fastmath", None)  # An llvm op has another key for it.
        attributes = f" {printer.show(DictAttr.of(entries))}" if entries else ""
        return f" {{ {payload.name}{attributes} }}{super().write(op, printer)}"


class _Arguments(Piece):
    """`(%in: T, %init: T)`: the arguments of a body that is written out."""

    grammar = '("(" _list{argument}? ")")?'
    spaced = False

    def read(self, draft: Draft, *items: Any) -> None:
        draft.arguments = [Argument(*node) for node in items]

    def write(self, op: _Computation, printer: Printer) -> str:
        if op.payload:
            return ""
        printer.newline += "  "  # The body is indented too. The next op starts afresh.
        return f"{printer.newline}({listed(map(printer.argument, op.body.entry.arguments))}) "


class _LongForm(Piece):
    """`{ body }`, unless the short form names its one op."""

    grammar = "REGION?"
    spaced = False

    def read(self, draft: Draft, *items: Any) -> None:
        if bool(items) == ("body" in draft.regions):
            raise Invalid(f"'{draft.kind.name}' op needs either a body or the name of an op")
        draft.regions.setdefault("body", items)

    def write(self, op: _Computation, printer: Printer) -> str:
        return "" if op.payload else printer.region(op.body, shows_arguments=False)


class Map(_Computation, name="linalg.map"):
    """Computes each element of the output from the same element of each input."""

    syntax = (_ShortForm(), "attr-dict", _Arguments(), _LongForm())
    result_hint = "mapped"

    @staticmethod
    def payload_operands(arguments: list[Value]) -> list[Value]:
        return arguments[:-1]

    @property
    def maps(self) -> Sequence[AffineMap]:
        return [AffineMap.identity(self.rank(-1))] * len(self.operands)


class Reduce(_Computation, name="linalg.reduce"):
    """Combines the elements along `dimensions` of each input into the matching output."""

    dimensions: tuple[int, ...] = prop(INT64_ARRAY)
    syntax = (_ShortForm(), "`dimensions` `=` $dimensions ` ` attr-dict", _Arguments(), _LongForm())
    result_hint = "reduced"

    @classmethod
    def inputs_among(cls, operands: int) -> int:
        return operands // 2

    @staticmethod
    def payload_operands(arguments: list[Value]) -> list[Value]:
        return [arguments[-1], *arguments[:-1]]

    @property
    def maps(self) -> Sequence[AffineMap]:
        whole, kept = AffineMap.identity(self.rank(0)), self.without(self.dimensions, self.rank(0))
        return [whole] * len(self.ins) + [kept] * len(self.outs)

    def verify_definition(self) -> None:
        super().verify_definition()
        if len(self.ins) != len(self.outs):
            raise self.error(f"needs an output for each input, not {len(self.operands)} operands")
        if [*self.dimensions] != sorted(self.dimensions):
            raise self.error(f"needs increasing dimensions, but has [{listed(self.dimensions)}]")
