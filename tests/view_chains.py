"""Random chains of view ops, each built in MLIR and in NumPy side by side."""

import math
import random

import numpy as np

from minimlir.dialects import func, memref
from minimlir.ir import (
    DYNAMIC,
    I32,
    INDEX,
    AffineMap,
    Block,
    Builder,
    FunctionType,
    Layout,
    MemRefType,
)


class Chain:
    """`function(base, *numbers)` returns the view that `expected` is."""

    def __init__(self, seed, name="chain"):
        self.random = random.Random(seed)
        shape = [self.random.choice([1, 2, 3, 4, 6]) for _ in range(self.random.randint(1, 4))]
        self.base = self.expected = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
        self.numbers = []
        self.block = Block([MemRefType(self.blurred(shape), I32)])
        self.b = Builder(self.block)
        self.view = self.block.arguments[0]
        steps = [self.slice, self.slice, self.transpose, self.expand, self.collapse, self.collapse]
        for _ in range(self.random.randint(1, 6)):
            self.random.choice([*steps, self.forget, self.broadcast])()
        self.b.add(func.Return([self.view]))
        signature = FunctionType(tuple(self.block.argument_types), (self.view.type,))
        self.function = func.Func(name, signature)
        self.function.body.append(self.block)

    def blurred(self, numbers):
        return tuple(DYNAMIC if self.random.random() < 0.4 else n for n in numbers)

    def argument(self, number):
        self.numbers.append(number)
        return self.block.add_argument(INDEX)

    def operand(self, number):
        """The number as a literal, as a constant op, or as an argument of the function."""
        return self.random.choice([int, int, self.b.constant, self.argument])(number)

    def slice(self):
        starts, sizes, steps, index = [], [], [], []
        for extent in self.expected.shape:
            step = self.random.choice([1, 1, 1, 2, 3, -1, -2])
            start = self.random.randrange(extent) if extent else 0
            room = len(range(start, extent if step > 0 else -1, step)) if extent else 0
            size = self.random.choice([room] * 12 + [min(room, 1)] * 5 + [room // 2])
            stop = start + size * step
            index.append(slice(start, stop if stop >= 0 else None, step) if size else slice(0, 0))
            starts.append(self.operand(start))
            sizes.append(self.operand(size) if size else 0)
            steps.append(self.operand(step))
        dropping = [d for d, size in enumerate(sizes) if size == 1 and self.random.random() < 0.5]
        self.view = self.b.emit(memref.SubView.of(self.view, starts, sizes, steps, dropping))
        self.expected = self.expected[(*index, ...)].squeeze(tuple(dropping))

    def transpose(self):
        rank = self.expected.ndim
        order = self.random.sample(range(rank), rank)
        self.view = self.b.emit(memref.Transpose(self.view, AffineMap.selecting(rank, order)))
        self.expected = self.expected.transpose(order)

    def expand(self):
        groups, shape, sizes = [], [], []
        for extent, typed in zip(self.expected.shape, self.view.type.shape, strict=True):
            factor = self.random.choice([f for f in range(1, 7) if extent % f == 0])
            parts = self.random.choice(
                [[extent], [factor, extent // factor], [extent // factor, factor]]
            )
            given = list(parts)
            if typed is DYNAMIC:
                given = [self.operand(part) for part in parts]
                if all(isinstance(part, int) for part in given):
                    given[0] = self.argument(parts[0])
            groups.append(range(len(shape), len(shape) + len(parts)))
            shape += parts
            sizes += given
        self.view = self.b.emit(memref.ExpandShape.of(self.view, groups, sizes))
        self.expected = self.expected.reshape(shape)

    def collapse(self):
        array, groups = self.expected, []
        for dim in range(array.ndim):
            if groups and self.random.random() < 0.6:
                groups[-1].append(dim)
            else:
                groups.append([dim])
        merged = array.reshape([math.prod(array.shape[d] for d in group) for group in groups])
        if np.shares_memory(merged, array):  # NumPy copies where no view can do.
            op = memref.CollapseShape(self.view, tuple(map(tuple, groups)))
            if op.static_fault():  # A dynamic size of 1 can excuse strides that the type rules out.
                op.erase()
            else:
                self.view, self.expected = self.b.emit(op), merged

    def forget(self):
        offset, sizes, strides = self.view.type.known
        vaguer = Layout(*self.blurred([offset]), self.blurred(sizes), self.blurred(strides))
        self.view = self.b.emit(memref.Cast(self.view, returns=self.view.type.with_layout(vaguer)))

    def broadcast(self):
        meta = self.b.add(memref.ExtractStridedMetadata(self.view))
        layout = Layout(
            meta.offset, (self.operand(2), *meta.sizes), (self.operand(0), *meta.strides)
        )
        self.view = self.b.emit(memref.ReinterpretCast.of(meta.base, layout))
        self.expected = np.broadcast_to(self.expected, (2, *self.expected.shape))
