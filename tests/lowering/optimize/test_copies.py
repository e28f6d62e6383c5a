"""`--optimize-copies` moves the same bits as NumPy does, and touches nothing else."""

import ml_dtypes
import numpy as np
import pytest

import minimlir

ELEMENTS = {
    "i8": np.int8,
    "i16": np.int16,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "i32": np.int32,
    "f64": np.float64,
    "index": np.int64,
}
WIDTHS = ("i8", "i16", "f32", "f64")


class Side:
    """Dimensions in memory `order`, each taken with its step. A step of 0 repeats an element."""

    def __init__(self, order, steps=None, padding=0, stated=True):
        self.order, self.steps = list(order), steps or [1] * len(order)
        self.padding, self.stated = padding, stated

    def strides(self, shape):
        strides, reach = [0] * len(shape), 1
        for dim in reversed(self.order):
            strides[dim] = reach * self.steps[dim]
            reach = reach * max(1, abs(self.steps[dim]) * shape[dim]) + self.padding
        return strides, reach

    def type(self, sizes, element):
        strides = [
            step if self.stated and (dim == self.order[-1] or not step) else "?"
            for dim, step in enumerate(self.steps)
        ]
        shape = "".join(f"{size}x" for size in sizes)
        return f"memref<{shape}{element}, strided<[{', '.join(map(str, strides))}], offset: ?>>"

    def facts(self):
        order = f"order({', '.join(map(str, self.order))})" if self.order else ""
        return f"{order} noalias {'distinct' if all(self.steps) else ''}"

    def array(self, shape, dtype, rng):
        """Random bits with a margin around them, and a function that views such memory."""
        (strides, reach), size = self.strides(shape), np.dtype(dtype).itemsize
        memory = np.frombuffer(rng.bytes((reach + 256) * size), f"u{size}").copy()
        back = sum(max(0, -step) * max(0, n - 1) for n, step in zip(shape, strides, strict=True))
        start = (int(rng.integers(64, 128)) + back) * size
        steps = [stride * size for stride in strides]
        return memory, lambda memory: np.ndarray(shape, memory.dtype, memory, start, steps)


def check(source, target, element, shapes, bits=512, sizes=None):
    types = [side.type(sizes or "?" * len(side.order), element) for side in (source, target)]
    module = minimlir.parse(f"""
        func.func @f(%x: {types[0]}, %y: {types[1]}) {{
          memref.copy %x, %y : {types[0]} to {types[1]}
          return
        }}""")
    facts = f'facts="0: {source.facts()}; 1: {target.facts()}"'
    passes = f"specialize{{function=f {facts}}},optimize-copies{{vector-bits={bits}}}"
    minimlir.run_passes(module, passes)
    copy, dtype = minimlir.compile(module, opt_level=1).f, ELEMENTS[element]
    rng = np.random.default_rng(0)
    for shape in shapes:
        (read, x), (written, y) = (side.array(shape, dtype, rng) for side in (source, target))
        expected = written.copy()
        y(expected)[...] = x(read)
        copy(x(read).view(dtype), y(written).view(dtype))
        assert np.array_equal(written, expected), (shape, types)


@pytest.mark.parametrize("seed", range(50))
def test_random_layouts(seed):
    rng = np.random.default_rng(seed)
    rank = (0, 1, 2, 2, 3, 3, 4, 2, 3, 4)[seed % 10]
    source, target = (
        Side(
            rng.permutation(rank).tolist(),
            rng.choice([1, 1, 1, 1, 1, -1, -1, 2, *extra], rank).tolist(),
            padding=int(rng.choice([0, 0, 3])),
            stated=rng.random() < 0.7,
        )
        for extra in ([0], [])
    )
    choices = [0, 1, 2, 3, 8, 15, 16, 17, 33, 64, 70, 131, 290]
    fixed = [int(rng.choice(choices[:9])) if rng.random() < 0.25 else "?" for _ in range(rank)]
    shapes = [[int(rng.choice(choices)) if n == "?" else n for n in fixed] for _ in range(40)]
    shapes = [shape for shape in shapes if np.prod(np.maximum(shape, 1)) < 200_000]
    assert shapes
    element, bits = str(rng.choice([*ELEMENTS])), int(rng.choice([128, 256, 512]))
    check(source, target, element, shapes, bits, fixed)


@pytest.mark.parametrize("bits", [256, 512])
@pytest.mark.parametrize("element", WIDTHS)
def test_streamed_transposes(element, bits):
    """Rows that are aligned alike, rows that are not, rows that make one run, and thin shapes."""
    count = 1_200_000 // np.dtype(ELEMENTS[element]).itemsize
    shapes = [(count // n, n) for n in (1024, 1001, 64, 95, 96, 255, 256, 3, count // 17)]
    check(Side([1, 0]), Side([0, 1]), element, shapes, bits)


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("element", WIDTHS)
def test_streamed_rows(element, padding):
    count = 8_500_000 // np.dtype(ELEMENTS[element]).itemsize
    shapes = [(count // n, n) for n in (1031, count // 3)]
    check(Side([0, 1]), Side([0, 1], padding=padding), element, shapes)


def test_the_last_piece_of_a_streamed_row_may_be_short():
    check(Side([0]), Side([0]), "f32", [(2**21 + rest,) for rest in range(8, 17)], bits=256)


@pytest.mark.parametrize("step", [0, -1])
def test_long_repeated_and_reversed_rows(step):
    check(Side([0], [step]), Side([0]), "f32", [(n,) for n in (65_537, 65_552, 200_001)])


@pytest.mark.parametrize("element", ELEMENTS)
def test_small_panels(element):
    """Signalling NaNs are among the random bits."""
    check(Side([1, 0]), Side([0, 1], padding=1), element, [(70, 45)], sizes=(70, 45))


@pytest.mark.parametrize("stated", [False, True])
def test_a_repeated_bf16_keeps_its_bits(stated):
    check(Side([0, 1], [1, 0], stated=stated), Side([0, 1]), "bf16", [(2000, 5), (2000, 40)])


OVERLAPS = [
    lambda x: (x.T, x),
    lambda x: (x[:-1, :-1], x[1:, 1:]),
    lambda x: (x[1:, 1:], x[:-1, :-1]),
    lambda x: (x[::-1, ::-1], x),
    lambda x: (x[:1, :20], x[:1, ::2]),
    lambda x: (x[:1, :3], x[:1, 2:7:2]),  # They share one element.
    lambda x: (x[:20], x[20:]),
    lambda x: (x[:0], x[:0]),
]


@pytest.mark.parametrize("options", [{"opt_level": 0}, {}, {"checked": True}], ids=str)
@pytest.mark.parametrize(
    ("type", "dtype"),
    [
        ("memref<?x?xi32, strided<[?, ?], offset: ?>>", np.int32),
        ("memref<?x?xcomplex<f32>, strided<[?, ?], offset: ?>>", np.complex64),
        ("memref<*xi32>", np.int32),
    ],
)
def test_an_overlapping_copy_reads_before_it_writes(type, dtype, options):
    text = f"""
        func.func @f(%x: {type}, %y: {type}) {{
          memref.copy %x, %y : {type} to {type}
          return
        }}"""
    f = minimlir.compile(text, **options).f
    for views in OVERLAPS:
        actual, expected = (np.arange(1600).astype(dtype).reshape(40, 40) for _ in range(2))
        f(*views(actual))
        source, target = views(expected)
        target[...] = source.copy()
        np.testing.assert_array_equal(actual, expected)
