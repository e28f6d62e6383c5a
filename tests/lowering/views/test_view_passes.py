"""The view passes leave what a program computes as it was."""

import itertools
import random

import numpy as np
import pytest
from view_chains import Chain

import minimlir
from minimlir.dialects import affine, func, memref
from minimlir.ir import I32, AffineMap, Error, FunctionType, verify
from minimlir.lowering.views.fold_aliases import fold_strided_views


def transformed(text, pipeline):
    module = minimlir.parse(text)
    if callable(pipeline):
        pipeline(module)
        verify(module)
    else:
        minimlir.run_passes(module, pipeline)
    return str(module)


def exchanging(seed):
    """A chain whose function swaps a value with one element of the view, chosen by arguments."""
    chain = Chain(seed, f"chain{seed}")
    if not chain.expected.size:
        return None
    chain.block.terminator.erase()
    chain.place = tuple(chain.random.randrange(size) for size in chain.expected.shape)
    b, view, indices = chain.b, chain.view, [chain.argument(index) for index in chain.place]
    if seed % 3:
        old = b.emit(memref.Load(view, indices))
        b.add(memref.Store(b.constant(-1, I32), view, indices))
    else:
        old = b.emit(affine.Load(view, AffineMap.identity(len(indices)), indices))
        b.add(affine.Store(b.constant(-1, I32), view, AffineMap.identity(len(indices)), indices))
    b.add(func.Return([old]))
    chain.function.function_type = FunctionType(tuple(chain.block.argument_types), (I32,))
    return chain


@pytest.mark.parametrize(
    "pipeline", ["fold-memref-alias-ops", "flatten-memref", "normalize-memrefs", fold_strided_views]
)
def test_accesses_through_chains(pipeline):
    chains = [*filter(None, map(exchanging, range(120)))]
    text = "\n".join(str(chain.function) for chain in chains)
    library = minimlir.compile(transformed(text, pipeline), opt_level=0)
    for chain in chains:
        element = chain.expected[chain.place]  # Each one holds its own position.
        wanted = np.where(chain.base == element, -1, chain.base)
        assert library[chain.function.sym_name](chain.base, *chain.numbers) == element
        np.testing.assert_array_equal(chain.base, wanted, str(chain.function))


GRID = np.arange(48, dtype=np.int32).reshape(2, 4, 6)
VIEWS = [
    ("subview %m[0, 1, 1] [2, 3, 4] [1, 1, 1]", GRID[:, 1:, 1:5], 7),
    ("subview %m[0, 0, 0] [2, 2, 6] [1, 2, 1]", GRID[:, ::2], 0),
    ("subview %m[0, 1, 0] [2, 1, 6] [1, 1, 1]", GRID[:, 1], 6),
    ("subview %m[0, 0, 2] [2, 4, 1] [1, 1, 1]", GRID[:, :, 2], 2),
    ("transpose %m (i, j, k) -> (j, i, k)", GRID.transpose(1, 0, 2), 0),
    ("transpose %m (i, j, k) -> (i, k, j)", GRID.transpose(0, 2, 1), 0),
    ("collapse_shape %m [[0, 1], [2]]", GRID.reshape(8, 6), None),
    ("collapse_shape %m [[0], [1, 2]]", GRID.reshape(2, 24), None),
    (
        "expand_shape %m [[0], [1], [2, 3]] output_shape [2, 4, 2, 3]",
        GRID.reshape(2, 4, 2, 3),
        None,
    ),
]


def vector_reads(view, type):
    """Ways to read two rows from near the end of the view, each with what it must give."""
    *outer, rows, columns = view.shape
    corner = view[(-1,) * len(outer)][-2:]
    start = ", ".join(f"%c{n}" for n in [*(size - 1 for size in outer), rows - 2, columns - 2])
    transfer, inside = f"vector.transfer_read %v[{start}], %pad", "{in_bounds = [true, true]}"
    yield f"{transfer} {inside} : {type}, ", corner[:, -2:]
    yield f"{transfer} : {type}, ", np.pad(corner[:, -2:], [(0, 0), (0, 1)], constant_values=-1)
    masked = np.where([[True, True], [False, True]], corner[:, -2:], -1)
    yield f"{transfer}, %mask {inside} : {type}, ", masked
    if view.strides[-1] == view.itemsize:
        yield f"vector.load %v[{start}] : {type}, ", corner[:, -2:]


@pytest.mark.parametrize("pipeline", ["fold-memref-alias-ops", "flatten-memref"])
def test_vectors_through_views(pipeline):
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(24))
    functions, expected = [], []
    for op, view, offset in VIEWS:
        strides = [stride // view.itemsize for stride in view.strides]
        layout = "" if offset is None else f", strided<{strides}, offset: {offset}>"
        type = f"memref<{'x'.join(map(str, view.shape))}xi32{layout}>"
        for read, lanes in vector_reads(view, type):
            shape = f"2x{lanes.shape[1]}xi32"
            functions.append(f"""
            func.func @f{len(functions)}(%m: memref<2x4x6xi32>, %out: memref<{shape}>) {{
              {constants}
              %pad = arith.constant -1 : i32
              %mask = arith.constant dense<[[true, true], [false, true]]> : vector<2x2xi1>
              %v = memref.{op} : memref<2x4x6xi32> {"to" if layout else "into"} {type}
              %lanes = {read} vector<{shape}>
              vector.store %lanes, %out[%c0, %c0] : memref<{shape}>, vector<{shape}>
              return
            }}""")
            expected.append(lanes)
    library = minimlir.compile(transformed("\n".join(functions), pipeline), opt_level=0)
    for number, lanes in enumerate(expected):
        out = np.zeros(lanes.shape, np.int32)
        library[f"f{number}"](GRID, out)
        np.testing.assert_array_equal(out, lanes, functions[number])


def round_trip(shape, layout):
    """Copies an array into a buffer with the layout, doubles it in a callee, and copies it back."""
    type = f"memref<{'x'.join(map(str, shape))}xi32, {layout}>"
    sizes = ", ".join(name for name, size in zip(["%r", "%c"], shape, strict=True) if size == "?")
    measure = """
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = memref.dim %m, %c0 : {0}
      %c = memref.dim %m, %c1 : {0}"""
    return f"""
    func.func private @double(%m: {type}) -> {type} {{ {measure.format(type)}
      affine.for %i = 0 to %r {{
        affine.for %j = 0 to %c {{
          %x = affine.load %m[%i, %j] : {type}
          %y = arith.addi %x, %x : i32
          memref.store %y, %m[%i, %j] : {type}
        }}
      }}
      return %m : {type}
    }}
    func.func @f(%m: memref<?x?xi32>, %dim: index) -> index {{ {measure.format("memref<?x?xi32>")}
      %fresh = memref.alloc({sizes}) : {type}
      %exact = memref.cast %fresh : {type} to memref<5x7xi32, {layout}>
      %buffer = memref.cast %exact : memref<5x7xi32, {layout}> to {type}
      memref.copy %m, %buffer : memref<?x?xi32> to {type}
      %same = call @double(%buffer) : ({type}) -> {type}
      memref.copy %same, %m : {type} to memref<?x?xi32>
      %size = memref.dim %same, %dim : {type}
      memref.dealloc %same : {type}
      return %size : index
    }}"""


LAYOUTS = [
    "(i floordiv 2, j floordiv 4, i mod 2, j mod 4)",
    "(j, i)",
    "(i + j, j * 3 + 1)",
    "((j floordiv 2) * 10 + i * 2 + j mod 2)",
]


@pytest.mark.parametrize("shape", [(5, 7), ("?", 7), ("?", "?")], ids=str)
@pytest.mark.parametrize("results", LAYOUTS)
def test_affine_layouts_run(results, shape):
    f = minimlir.compile(round_trip(shape, f"affine_map<(i, j) -> {results}>"), opt_level=0).f
    array = np.arange(35, dtype=np.int32).reshape(5, 7)
    assert [f(array, 0), f(array, 1)] == [5, 7]
    np.testing.assert_array_equal(array, 4 * np.arange(35).reshape(5, 7))


def test_python_cannot_pass_a_tiled_buffer():
    text = """
    func.func @f(%m: memref<8xi32, affine_map<(i) -> (i floordiv 4, i mod 4)>>) { return }"""
    with pytest.raises(Error, match="cannot be called from Python"):
        minimlir.compile(text).f(np.zeros((2, 4), np.int32))


@pytest.mark.parametrize(
    ("shape", "layout"),
    [((5, 7), "strided<[1, 9], offset: 3>"), (("?", "?"), "strided<[16, 2]>"), (("?", 7), "")],
)
def test_flattened_allocations(shape, layout):
    text = transformed(round_trip(shape, layout or "0"), "flatten-memref")
    assert "memref.reinterpret_cast %alloc" in text
    array = np.arange(35, dtype=np.int32).reshape(5, 7)
    assert minimlir.compile(text, opt_level=0).f(array, 1) == 7
    np.testing.assert_array_equal(array, 2 * np.arange(35).reshape(5, 7))


@pytest.mark.parametrize("strides", ["?, ?", "?, 1", "-7, 2", "3, -1", "2, 3"])
def test_flattening_allows_negative_and_interleaved_strides(strides):
    before = minimlir.parse(f"""!m = memref<?x3xi32, strided<[{strides}], offset: ?>>
    func.func @f(%m: !m, %i: index, %j: index) {{
      %x = memref.load %m[%i, %j] : !m
      memref.store %x, %m[%j, %i] : !m
      return }}""")
    minimlir.run_passes(after := before.clone(), "flatten-memref")
    assert str(after).count("memref.reinterpret_cast") == 2
    assert minimlir.compare(before, after)


def random_graph(seed):
    """A function of random branches over three slots and a countdown, and what it returns."""
    rng, names = random.Random(seed), (f"%v{n}" for n in itertools.count())
    count = rng.randint(1, 8)
    blocks = [
        (
            [[rng.randrange(3) for _ in range(3)] for _ in range(rng.randrange(3))],
            [rng.randrange(count) for _ in range(2)],
        )
        for _ in range(count)
    ]
    lines = [f"func.func @f{seed}() -> (i64, i64, i64) {{", "%one = arith.constant 1 : i64"]

    def define(text):
        lines.append(f"{(name := next(names))} = {text}")
        return name

    def load(slot):
        return define(f"memref.load %s{slot}[] : memref<i64>")

    def store(value, slot):
        lines.append(f"memref.store {value}, %s{slot}[] : memref<i64>")

    slots = [2, 3, 5, 12]
    for slot, number in enumerate(slots):
        lines.append(f"%s{slot} = memref.alloca() : memref<i64>")
        store(define(f"arith.constant {number} : i64"), slot)
    lines.append("cf.br ^b0")
    for number, (sums, (odd, even)) in enumerate(blocks):
        lines.append(f"^b{number}:")
        for target, x, y in sums:
            store(load(x) if x == y else define(f"arith.addi {load(x)}, {load(y)} : i64"), target)
        store(fuel := define(f"arith.subi {load(3)}, %one : i64"), 3)
        lines.append(f"cf.switch {fuel} : i64, [default: ^go{number}, 0: ^end]\n^go{number}:")
        lines.append(
            f"cf.cond_br {define(f'arith.trunci {load(0)} : i64 to i1')}, ^b{odd}, ^b{even}"
        )
    lines.append("^end:")
    lines.append(f"return {load(0)}, {load(1)}, {load(2)} : i64, i64, i64 }}")

    sums, targets = blocks[0]
    for _ in range(slots.pop()):
        for target, x, y in sums:
            slots[target] = slots[x] if x == y else slots[x] + slots[y]
        sums, targets = blocks[targets[1 - slots[0] % 2]]
    return "\n".join(lines), tuple(slots)


def test_mem2reg_on_random_graphs():
    texts, expected = zip(*map(random_graph, range(60)), strict=True)
    promoted = transformed("\n".join(texts), "mem2reg")
    assert "memref" not in promoted
    library = minimlir.compile(promoted, opt_level=0)
    assert tuple(library[f"f{seed}"]() for seed in range(60)) == expected


def test_mem2reg_on_a_long_chain_of_blocks():
    length = 1500
    blocks = "".join(f"cf.br ^b{n}\n^b{n}:\n" for n in range(length))
    text = f"""func.func @f(%x: i32) -> i32 {{
      %slot = memref.alloca() : memref<i32>
      memref.store %x, %slot[] : memref<i32>
      {blocks}
      %y = memref.load %slot[] : memref<i32>
      return %y : i32
    }}"""
    assert "return %arg0" in transformed(text, "mem2reg")


@pytest.mark.parametrize(
    ("culprit", "attributes", "body"),
    [
        ("func.func", "attributes {llvm.emit_c_interface}", ""),
        ("memref.cast", "", "%any = memref.cast %m : !tiled to memref<*xi32>"),
    ],
)
def test_tiles_that_others_would_see_are_refused(culprit, attributes, body):
    text = f"""
    !tiled = memref<8xi32, affine_map<(i) -> (i floordiv 4, i mod 4)>>
    func.func @f(%m: !tiled) {attributes} {{
      {body}
      return
    }}"""
    with pytest.raises(Error, match=f"'{culprit}' op cannot be lowered to LLVM: the layout"):
        transformed(text, "lower-to-llvm")
