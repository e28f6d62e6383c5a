"""Loops whose iterations may run in any order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minimlir.ir import INDEX, Block, Extent, Mixed, Op, Region, Type, Value, mixed
from minimlir.ir.attributes import ArrayAttr
from minimlir.ir.constraints import TENSOR
from minimlir.ir.diagnostics import count
from minimlir.ir.fields import operand, operands, prop, region, regions, results
from minimlir.ir.interfaces import Update
from minimlir.ir.kinds import EXTENTS, Kind
from minimlir.ir.traits import ALLOCATION_SCOPE, GRAPH, LOOP, NESTED_EFFECTS, PURE, TERMINATOR
from minimlir.ir.types import spell_results
from minimlir.ir.verifier import require_types, types_of
from minimlir.syntax.directives import read_carried, read_mixed, write_assignments, write_mixed
from minimlir.syntax.draft import RESULTS, Argument, Draft
from minimlir.syntax.pieces import Piece
from minimlir.syntax.printer import Printer

_BOUNDS = ("lower", "upper", "step")
Range = tuple[Mixed, Mixed, Mixed]
"""One dimension's lower bound, upper bound and step."""


class _Body(Piece):
    """`{ ... }`, whose arguments the header has named."""

    grammar = "REGION"

    def read(self, draft: Draft, *items: Any) -> None:
        draft.regions["body"] = items

    def write(self, op: Parallel | Forall, printer: Printer) -> str:
        return printer.region(op.body, False, "" if op.results else InParallel.name)


class _ParallelHeader(Piece):
    """`(%i, %j) = (%a, %b) to (%c, %d) step (%e, %f) init (%zero) -> f32`"""

    grammar = 'group "=" group "to" group "step" group ["init" group] ["->" result_types]'
    rules = 'group: "(" _list{VALUE}? ")"'

    def read(self, draft: Draft, *items: Any) -> None:
        inductions, *bounds, inits, types = items
        draft.arguments = [Argument(name, INDEX) for name in inductions]
        draft.uses.update(zip(_BOUNDS, bounds, strict=True), inits=inits or ())
        draft.types["inits"] = draft.types[RESULTS] = types or ()

    def write(self, op: Parallel, printer: Printer) -> str:
        groups = map(printer.values, (op.inductions, op.lower, op.upper, op.step))
        text = "({}) = ({}) to ({}) step ({})".format(*groups)
        if op.inits:
            types = spell_results(op.result_types, printer.show)
            text += f" init ({printer.values(op.inits)}) -> {types}"
        return text


class Parallel(Op, name="scf.parallel", traits=LOOP | NESTED_EFFECTS | ALLOCATION_SCOPE):
    """A nest of independent iterations. Each result reduces one value from every iteration."""

    lower: Sequence[Value] = operands(INDEX)
    upper: Sequence[Value] = operands(INDEX)
    step: Sequence[Value] = operands(INDEX)
    inits: Sequence[Value] = operands(default=())
    outputs: Sequence[Value] = results()
    body: Region = region(terminator="scf.reduce")
    syntax = (_ParallelHeader(), _Body(), "attr-dict")

    @property
    def inductions(self) -> list[Value]:
        return self.body.entry.arguments

    @property
    def ranges(self) -> list[Range]:
        return list(zip(self.lower, self.upper, self.step, strict=True))

    def set_ranges(self, ranges: Sequence[Range]) -> None:
        """Every item must be a value."""
        for part, name in enumerate(_BOUNDS):
            setattr(self, name, [each[part] for each in ranges])

    def infer(self) -> list[Type]:
        return types_of(self.inits)

    def verify(self) -> None:
        if not 0 < len(self.lower) == len(self.upper) == len(self.step):
            found = "{} lower bounds, {} upper bounds and {} steps".format(*self.segments)
            raise self.error(f"needs bounds and a step for each of 1 or more loops, not {found}")
        for step in self.step:
            if step.as_int is not None and step.as_int <= 0:
                raise self.error(f"needs a positive step, but has {step.as_int}")
        require_types(self, "body's arguments", types_of(self.inductions), types_of(self.step))
        reduce = self.body.entry.terminator
        if len(reduce.operands) != len(self.results):
            found = count(len(reduce.operands), "reduction")
            raise self.error(f"has {count(len(self.results), 'result')} but {found}")
        require_types(self, "results", self.result_types, types_of(self.inits))
        require_types(reduce, "operands", types_of(reduce.operands), self.result_types)


class Reduce(Op, name="scf.reduce", traits=TERMINATOR | NESTED_EFFECTS):
    """Ends an iteration. Each region combines one of the values with the result so far."""

    values: Sequence[Value] = operands(default=())
    combiners: Sequence[Region] = regions()
    syntax = "(`(` $values^ `:` type($values) `)`)? $combiners attr-dict"
    parents = ("scf.parallel",)

    def verify(self) -> None:
        if len(self.combiners) != len(self.values):
            found = count(len(self.combiners), "region")
            raise self.error(f"has {found} for {count(len(self.values), 'value')}")
        for value, combiner in zip(self.values, self.combiners, strict=True):
            block = combiner.entry
            require_types(self, "region's arguments", block.argument_types, [value.type] * 2)
            if not isinstance(block.last, ReduceReturn):
                raise self.error(f"regions must end with '{ReduceReturn.name}'")


class ReduceReturn(Op, name="scf.reduce.return", traits=PURE | TERMINATOR):
    """The combination of a reduction's two arguments."""

    value: Value = operand()
    syntax = "$value attr-dict `:` type($value)"
    parents = ("scf.reduce",)

    def verify(self) -> None:
        require_types(self, "operand", [self.value.type], self.block.argument_types[:1])


class _ForallHeader(Piece):
    """`(%i, %j) = (0, %a) to (8, %b) step (1, 2) shared_outs(%o = %t) -> (tensor<8xf32>)`.

    Loops from 0 by 1 are written `(%i, %j) in (8, %b)`.
    """

    grammar = '"(" values ")" space [shared] ["->" result_types]'
    rules = """
        space: "in" _bounds | "=" _bounds "to" _bounds "step" _bounds
        _bounds: "(" mixed ")"
        shared: "shared_outs" "(" _list{assignment}? ")"
    """
    props = tuple(f"static_{name}" for name in _BOUNDS)

    def read(self, draft: Draft, *items: Any) -> None:
        inductions, space, shared, types = items
        if len(space) == 1:
            space = [0] * len(inductions), space[0], [1] * len(inductions)
        for name, bounds in zip(_BOUNDS, space, strict=True):
            read_mixed(draft, f"static_{name}", name, bounds)
        draft.arguments = [Argument(name, INDEX) for name in inductions]
        draft.types[RESULTS] = types or ()
        read_carried(draft, shared or (), types or ())

    def write(self, op: Forall, printer: Printer) -> str:
        lower, upper, step = (write_mixed((r[i] for r in op.ranges), printer) for i in range(3))
        space = f"in ({upper})" if op.is_normalized else f"= ({lower}) to ({upper}) step ({step})"
        text = f"({printer.values(op.inductions)}) {space}"
        if op.inits:
            shared = write_assignments(op.shared, op.inits, printer)
            text += f" shared_outs({shared}) -> ({printer.types_of(op.results)})"
        return text


class Forall(Update, name="scf.forall", traits=LOOP | NESTED_EFFECTS | ALLOCATION_SCOPE):
    """A nest of independent iterations, which may fill in parts of shared tensors."""

    lower: Sequence[Value] = operands(INDEX)
    upper: Sequence[Value] = operands(INDEX)
    step: Sequence[Value] = operands(INDEX)
    static_lower: tuple[Extent, ...] = prop(EXTENTS, key="staticLowerBound")
    static_upper: tuple[Extent, ...] = prop(EXTENTS, key="staticUpperBound")
    static_step: tuple[Extent, ...] = prop(EXTENTS, key="staticStep")
    inits: Sequence[Value] = operands(TENSOR, default=())
    mapping: ArrayAttr | None = prop(Kind("a list of device mappings", ArrayAttr), default=None)
    outputs: Sequence[Value] = results()
    body: Region = region(terminator="scf.forall.in_parallel")
    syntax = (_ForallHeader(), _Body(), "attr-dict")

    @property
    def inductions(self) -> list[Value]:
        return self.body.entry.arguments[: len(self.static_upper)]

    @property
    def shared(self) -> list[Value]:
        return self.body.entry.arguments[len(self.static_upper) :]

    @property
    def ranges(self) -> list[Range]:
        lower, upper, step = (
            mixed.join(self.props[f"static_{name}"], getattr(self, name)) for name in _BOUNDS
        )
        return list(zip(lower, upper, step, strict=True))

    def set_ranges(self, ranges: Sequence[Range]) -> None:
        for part, name in enumerate(_BOUNDS):
            self.props[f"static_{name}"], values = mixed.split([each[part] for each in ranges])
            setattr(self, name, values)

    @property
    def is_normalized(self) -> bool:
        resolved = mixed.resolved
        return all((resolved(lower), resolved(step)) == (0, 1) for lower, _, step in self.ranges)

    def infer(self) -> list[Type]:
        return types_of(self.inits)

    def verify(self) -> None:
        rank = len(self.static_upper)
        for name in _BOUNDS:
            if len(static := self.props[f"static_{name}"]) != rank:
                raise self.error(f"has {count(rank, 'loop')}, but {len(static)} in its '{name}'")
            mixed.require_filled(static, getattr(self, name), f"'{name}' value")
        require_types(self, "results", self.result_types, types_of(self.inits))
        wanted = [*[INDEX] * rank, *self.result_types]
        require_types(self, "body's arguments", self.body.entry.argument_types, wanted)
        # A mask says which processors take part, and belongs to no one loop.
        items = self.mapping.items if self.mapping else ()
        mapped = [item for item in items if "mask" not in str(item)]
        if mapped and len(mapped) != rank:
            raise self.error(f"has {count(rank, 'loop')} but {count(len(mapped), 'mapping')}")


class InParallel(Op, name="scf.forall.in_parallel", traits=PURE | TERMINATOR | GRAPH):
    """Ends an iteration, and holds the ops that write its parts of the shared tensors."""

    body: Region = region()
    syntax = "$body attr-dict"
    parents = ("scf.forall",)

    def __init__(self) -> None:
        super().__init__()
        self.body.append(Block())

    def verify(self) -> None:
        for op in self.children():
            if op.name != "tensor.parallel_insert_slice":
                raise self.error(f"may hold only writes to shared tensors, not '{op.name}'")
