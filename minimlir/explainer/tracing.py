"""Follows a function's memrefs and tensors through each view or slice, by the layout algebra."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from minimlir.dialects import affine, memref, scf, tensor
from minimlir.ir import INDEX, Layout, MemRefType, Op, SymbolTable, Value, mixed
from minimlir.ir.dense import DenseAttr
from minimlir.ir.interfaces import Update
from minimlir.ir.layout import Condition, equal, from_numbers, product, row_major, unit_layouts
from minimlir.ir.traits import SYMBOL_TABLE
from minimlir.ir.types import FloatType, TensorType

from . import numpy_text
from .places import Formulas, Place, is_contiguous
from .polynomial import Polynomial, Quantity
from .scalars import Scalars, is_integer

_HIGHEST_RANK = 64
"""As in NumPy. Beyond it, products of sizes have too many digits to print."""


class Trace:
    """The `views` among `ops`, which are all those of one function, in order."""

    def __init__(
        self,
        ops: Sequence[Op],
        bindings: Mapping[str, int],
        symbols_of: Callable[[Op], SymbolTable],
    ) -> None:
        self.lift = Scalars(bindings)
        self.views: list[Place] = []
        self._symbols_of = symbols_of
        self._places: dict[Value, Place] = {}
        self._globals: dict[str, Place] = {}
        self._position = {op: position for position, op in enumerate(ops)}
        for op in self._definitions_first(ops):
            self._visit(op)
            for result in filter(is_tensor, op.results):  # In order: one gives the next its sizes.
                self._place(result)
        blocks = dict.fromkeys(op.block for op in ops)
        values = [argument for block in blocks for argument in block.arguments]
        values += [result for op in ops for result in op.results]
        for value in values:  # So that it is no error to bind what no view happens to use.
            if is_integer(value):
                self.lift(value)
            elif isinstance(value.type, MemRefType | TensorType):
                self._place(value)

    def _definitions_first(self, ops: Sequence[Op]) -> Iterator[Op]:
        """A block may be written before one that dominates it."""
        unseen = set(ops)
        stack = [(op, False) for op in reversed(ops)]
        while stack:
            op, is_ready = stack.pop()
            if is_ready:
                yield op
            elif op in unseen:
                unseen.remove(op)
                stack += [(op, True), *((v.op, False) for v in op.operands if v.op)]

    def _visit(self, op: Op) -> None:
        if isinstance(op, memref.ExtractStridedMetadata):
            source = self._place(op.source)
            self.lift.known.update(zip(op.results[1:], source.layout.numbers, strict=True))
            layout: Formulas = Layout(0, (), ())
            base = self._places[op.base] = self._derived(op.base, source, layout, is_part=False)
            base.array = numpy_text.restrided(base.base, layout, op.base.type.element) or base.array
        elif isinstance(op, memref.Alias):
            self._add(self._view(op, self._place(op.source)))
        elif isinstance(op, memref.DistinctObjects):
            for value, output in zip(op.sources, op.outputs, strict=True):
                self._add(self._cast(output, self._place(value)))
        elif isinstance(op, memref.GetGlobal):
            self._places[op.out] = self._globals.setdefault(op.symbol, self._root(op.out))
        elif isinstance(op, tensor.Slice):
            self._tensor_slice(op)
        elif isinstance(op, scf.For | affine.For):
            start, step = (
                (op.start, op.step)
                if isinstance(op, affine.For)
                else (op.lower.as_int, op.step.as_int)
            )
            if start is not None and step:
                values = range(start, start + step * (op.trip_count or 1), step)
                self.lift.ranges.setdefault(op.induction.name, values)
        elif isinstance(op, memref.Dim | tensor.Dim):
            source, dim = self._place(op.source), self.lift(op.index)
            sizes = () if source.is_opaque else source.layout.sizes
            if isinstance(dim, int) and 0 <= dim < len(sizes):
                self.lift.known[op.out] = sizes[dim]
        else:
            self.lift.evaluate(op)

    def _add(self, view: Place) -> None:
        self._places[view.value] = view
        if not view.is_opaque:
            self.views.append(view)

    def _place(self, value: Value) -> Place:
        if value not in self._places:
            self._places[value] = self._root(value)
        return self._places[value]

    def _root(self, value: Value) -> Place:
        op, sizes = value.op, None
        if isinstance(op, memref.Allocation):
            sizes = [*map(self.lift, op.sizes)]
        elif isinstance(op, memref.Realloc) and op.size:
            sizes = [self.lift(op.size)]
        elif isinstance(op, tensor.Empty):
            sizes = [*map(self.lift, mixed.join(value.type.shape, op.dynamic_sizes))]
        elif isinstance(op, Update) and isinstance(value.type, TensorType):
            destination = op.destination_of(value)
            if destination in self._places or not destination.op:
                sizes = [*self._place(destination).layout.sizes]
        layout, is_opaque = self._described(value, sizes), _is_opaque(value)
        is_new = isinstance(op, memref.Allocation | memref.Realloc | memref.GetGlobal)
        array, is_injective = self.lift.identifier(value.name), bool(is_contiguous(layout))
        return Place(value, layout, array, is_opaque, is_new, is_injective=is_injective)

    def _labels(self, value: Value, rank: int) -> list[tuple[str, str]]:
        """What formulas and Python call each number of a layout."""
        if rank > _HIGHEST_RANK:
            owner = value.op or value.block.parent
            assert owner
            raise owner.error(
                f"cannot be explained: {value.name} has rank {rank}, "
                f"which is over the limit of {_HIGHEST_RANK}"
            )
        name, array = value.name, self.lift.identifier(value.name)
        dims = range(rank)
        sizes = [(f"{name}.size{d}", f"{array}.shape[{d}]") for d in dims]
        strides = [(f"{name}.stride{d}", f"({array}.strides[{d}]//{array}.itemsize)") for d in dims]
        return [(f"{name}.offset", ""), *sizes, *strides]

    def _described(self, value: Value, sizes: Sequence[Quantity] | None = None) -> Formulas:
        """What the type says, with an unknown for each `?`."""
        if _is_opaque(value):
            return row_major([self.lift.unknown(f"{value.name}.extent", is_natural=True)])
        type = MemRefType(value.type.shape, INDEX) if is_tensor(value) else value.type
        labels, stated = self._labels(value, type.rank), type.known.numbers

        def number(k: int, is_size: bool = False) -> Quantity:
            fact = stated[k]
            if not isinstance(fact, int):
                return self.lift.unknown(*labels[k], is_size)
            return self.lift.stated(labels[k][0], fact)

        dims = range(1, type.rank + 1)
        sizes = sizes or [number(k, is_size=True) for k in dims]
        if type.layout is None:
            return row_major(sizes)
        layout = Layout(number(0), tuple(sizes), tuple(number(k + type.rank) for k in dims))
        shape = {labels[k][0] for k in dims}
        known = [size for size in sizes if isinstance(size, int)]
        if shape & self.lift.bindings.keys() and len(known) == type.rank:
            return _packed(layout, known)
        for unknown in layout.offset, *layout.strides:
            self.lift.following(unknown, shape)
        return layout

    def _derived(
        self, value: Value, source: Place, layout: Formulas, is_part: bool = True
    ) -> Place:
        labels = self._labels(value, len(layout.sizes))
        numbers = zip(layout.numbers, labels, strict=True)
        return replace(
            source,
            value=value,
            layout=from_numbers([self.lift.tamed(number, *label) for number, label in numbers]),
            array=self.lift.identifier(value.name),
            source=source,
            is_allocation=False,
            is_opaque=False,
            is_part=is_part,
            is_injective=is_part and source.is_injective and source.is_sound,
            conditions=[],
            numpy="",
            op=value.op,
            coordinates=(),
        )

    def _view(self, op: memref.Alias, source: Place) -> Place:
        match op:
            case memref.SubView():
                view = self._sliced(op, op.out, source)
                view.numpy = view.numpy or _restrided(view)
                return view
            case memref.View():
                return self._applied(op, source)
            case memref.ReinterpretCast():
                return self._reinterpreted(op, source)
            case memref.ByteView():
                return self._retyped(op, source)
            case memref.Reshape():
                return self._reshaped(op, source)
        return self._cast(op.result, source)

    def _sliced(self, op: memref.SubView | tensor.Slice, value: Value, source: Place) -> Place:
        lists = [[*map(self.lift, items)] for items in (op.offsets, op.sizes, op.strides)]
        view = self._derived(value, source, source.layout.subview(*lists).drop(op.dropped))
        view.conditions += source.layout.subview_conditions(*lists)
        view.conditions += view.layout.size_conditions()
        view.is_injective &= all(isinstance(step, int) and step for step in lists[-1])
        view.numpy = numpy_text.sliced(source, op, self.lift)
        axes = unit_layouts(len(op.sizes))
        view.coordinates = [axis.subview(*lists).drop(op.dropped) for axis in axes]
        return view

    def _tensor_slice(self, op: tensor.Slice) -> None:
        view = self._sliced(op, op.result if op.results else op.part, self._place(op.whole))
        view.op = op
        view.conditions = [
            c._replace(message=c.message.replace("subview", "slice")) for c in view.conditions
        ]
        self.views.append(view)
        if isinstance(op, tensor.ExtractSlice):
            self._places[op.out] = view
        elif view.numpy:
            view.numpy += f" = {self.lift.identifier(op.part.name)}"
            if op.results:  # A tensor never changes, so the result starts as a copy.
                whole = self._place(op.whole).array
                view.numpy = (
                    f"{view.array} = {whole}.copy(); {view.array}{view.numpy.removeprefix(whole)}"
                )

    def _applied(self, op: memref.View, source: Place) -> Place:
        view = self._derived(op.out, source, op.apply(source.layout, self.lift))
        view.conditions += op.conditions(source.layout, self.lift)
        if isinstance(op, memref.Transpose):
            view.numpy = numpy_text.transposed(source.array, op.order)
        else:
            view.numpy = numpy_text.reshaped(source.array, view.layout.sizes)
        return view

    def _cast(self, value: Value, source: Place) -> Place:
        """The same elements, under a type that may claim more about them."""
        layout, type = source.layout, value.type
        conditions: list[Condition[Polynomial]] = []
        if not _is_opaque(value):
            if not source.is_opaque:
                conditions.append(equal(len(layout.sizes), type.rank, "the rank is {0}, not {1}"))
            if source.is_opaque or len(layout.sizes) != type.rank:
                layout = self._described(value)
            else:
                layout = layout.refined(type.known)
                layout = layout if type.layout else row_major(layout.sizes)
                conditions += source.layout.match_conditions(layout)
        view = self._derived(value, source, layout, is_part=not source.is_opaque)
        view.conditions, view.numpy = conditions, source.array
        view.is_opaque = source.is_opaque and _is_opaque(value)
        return view

    def _reinterpreted(self, op: memref.ReinterpretCast, source: Place) -> Place:
        view = self._derived(op.out, source, op.layout.map(self.lift), is_part=False)
        view.conditions += view.layout.size_conditions()
        if view.root.is_allocation:
            view.conditions += view.containment
        view.numpy = _restrided(view)
        return view

    def _retyped(self, op: memref.ByteView, source: Place) -> Place:
        shift, sizes = self.lift(op.byte_shift), [*map(self.lift, op.sizes)]
        view, element = self._derived(op.out, source, row_major(sizes)), op.out.type.element
        if str(element) in numpy_text.DTYPES:
            view.width = numpy_text.DTYPES[str(element)][1]
        elif isinstance(element, FloatType) and element.width in (8, 16):
            view.width = element.width // 8
        else:  # The target decides.
            view.width = self.lift.unknown(f"{op.out.name}.itemsize", is_natural=True)
        view.base, view.shift = view, source.footprint.offset + shift
        end, (length,) = shift + product(sizes) * view.width, source.layout.sizes
        view.conditions += [
            *view.layout.size_conditions(),
            Condition(0, "<=", shift, "the shift {0} is negative", (shift,)),
            Condition(end, "<=", length, "it needs {0} bytes, but there are {1}", (end, length)),
        ]
        view.numpy = numpy_text.retyped(source.array, shift, sizes, element)
        return view

    def _reshaped(self, op: memref.Reshape, source: Place) -> Place:
        if _is_opaque(op.out):
            view = self._derived(op.out, source, row_major([product(source.layout.sizes)]))
            view.is_opaque = True
            return view
        name, shape = op.out.name, op.out.type.shape
        stored = {
            d: self.lift.tamed(size, f"{name}.size{d}")
            for d, size in self._stored_shape(op).items()
        }
        sizes = [n if isinstance(n, int) else stored.get(d) for d, n in enumerate(shape)]
        filled = [
            self.lift.unknown(f"{name}.size{d}", is_natural=True) if size is None else size
            for d, size in enumerate(sizes)
        ]
        view = self._derived(op.out, source, row_major(filled))
        given = row_major([stored.get(d, size) for d, size in enumerate(filled)])
        message = "it has {0} elements, but its source has {1}"
        view.conditions += [
            *view.layout.size_conditions(),
            *given.shape_conditions(filled),
            equal(product(filled), product(source.layout.sizes), message),
        ]
        view.numpy = numpy_text.reshaped(source.array, filled)
        return view

    def _stored_shape(self, op: memref.Reshape) -> dict[int, Quantity]:
        """The entries of the shape that a constant, or stores just before the op, settle."""
        if getter := op.shape.producer(memref.GetGlobal):
            module = next(outer for outer in op.ancestors() if outer.traits & SYMBOL_TABLE)
            table = self._symbols_of(module)[getter.symbol]
            assert isinstance(table, memref.Global)
            if table.is_constant and isinstance(table.initial_value, DenseAttr):
                return dict(enumerate(table.initial_value.expanded()))
        if not op.shape.producer(memref.Allocation):
            return {}
        stored: dict[int, Quantity] = {}
        for user in sorted(op.shape.users, key=self._position.__getitem__):
            is_reader = isinstance(user, memref.Reshape) and user.source is not op.shape
            if is_reader or isinstance(user, memref.Load | memref.Dealloc):
                continue
            if not isinstance(user, memref.Store) or user.block is not op.block:
                return {}
            if user.memref is not op.shape or (dim := user.indices[0].as_int) is None:
                return {}
            if self._position[user] < self._position[op]:
                stored[dim] = self.lift(user.value)
        return stored


def _is_opaque(value: Value) -> bool:
    if isinstance(value.type, MemRefType):
        return value.type.strided is None
    return not is_tensor(value)


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType)


def _packed(layout: Formulas, sizes: Sequence[int]) -> Formulas:
    """What a shape alone implies: each unknown stride steps over the dimensions after it."""
    dims = [*zip(sizes, layout.strides, strict=True)]
    stated = {stride: stride * size for size, stride in dims if isinstance(stride, int)}
    strides, span = list[int](), 1
    for size, stride in reversed(dims):
        # It also steps over a dimension that has taken its stride, as the first has in [1, ?].
        strides.insert(0, stride if isinstance(stride, int) else stated.get(span, span))
        span = abs(strides[0]) * size or span
    offset = layout.offset if isinstance(layout.offset, int) else 0
    return Layout(offset, layout.sizes, tuple(strides))


def _restrided(view: Place) -> str:
    return numpy_text.restrided(view.base, view.layout, view.value.type.element)
