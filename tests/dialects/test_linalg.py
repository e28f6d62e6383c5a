"""Every linalg op against NumPy, through each lowering, on dense arrays and on strided views."""

import math
import re
import subprocess
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from interpreted import Interpreted
from numpy.lib.stride_tricks import sliding_window_view

import minimlir
from minimlir.dialects import linalg
from minimlir.ir.registry import OPS

RANDOM = np.random.default_rng(0)
TYPES = {"float32": "f32", "float64": "f64", "int8": "i8", "int32": "i32", "bool": "i1"}
LOWERINGS = [f"convert-linalg-to-{kind}loops" for kind in ("", "affine-", "parallel-")]
PIPELINES = [*LOWERINGS, f"linalg-generalize-named-ops,{LOWERINGS[0]}"]


class Case(NamedTuple):
    text: str
    """The op, with `@` in place of its operands."""
    arrays: tuple
    """The inputs, and then the output."""
    expected: np.ndarray


def data(*shape, dtype="float32"):
    numbers = RANDOM.uniform(1, 9, shape) * RANDOM.choice([-1, 1], shape)
    return np.asarray(numbers > 0 if dtype == "bool" else numbers).astype(dtype)


def maps(loops, *terms):
    return f"indexing_maps = [{', '.join(f'affine_map<({loops}) -> ({t})>' for t in terms)}]"


def elementwise_cases():
    x, y, i, j = data(3, 4), data(3, 4), data(3, 4, dtype="int32"), data(3, 4, dtype="int32")
    p, q = data(3, 4, dtype="bool"), data(3, 4, dtype="bool")
    ui, uj = i.view("uint32"), j.view("uint32")
    for kind, inputs, expected in [
        *[(name, [x], getattr(np, name)(x)) for name in ("exp", "abs", "ceil", "floor", "round")],
        *[(name, [x], getattr(np, name)(x)) for name in ("reciprocal", "square", "tanh")],
        ("log", [abs(x)], np.log(abs(x))),
        ("sqrt", [abs(x)], np.sqrt(abs(x))),
        ("rsqrt", [abs(x)], abs(x) ** -0.5),
        ("negf", [x], -x),
        ("erf", [x / 9], np.vectorize(math.erf)(x / 9).astype("float32")),
        *[("add", [a, b], a + b) for a, b in ((x, y), (i, j), (p, q))],
        *[("mul", [a, b], a * b) for a, b in ((x, y), (i, j), (p, q))],
        *[("sub", [a, b], a - b) for a, b in ((x, y), (i, j))],
        *[("div", [a, b], (a / b).astype(a.dtype)) for a, b in ((x, y), (i, j))],
        *[("max_signed", [a, b], np.maximum(a, b)) for a, b in ((x, y), (i, j))],
        *[("min_signed", [a, b], np.minimum(a, b)) for a, b in ((x, y), (i, j))],
        ("div_unsigned", [i, j], (ui // uj).view("int32")),
        ("max_unsigned", [i, j], np.maximum(ui, uj).view("int32")),
        ("min_unsigned", [i, j], np.minimum(ui, uj).view("int32")),
        ("powf", [abs(x), y], abs(x) ** y),
        ("select", [p, x, y], np.where(p, x, y)),
    ]:
        arrays = (*inputs, np.zeros_like(expected))
        if kind in ("max_unsigned", "min_unsigned", "select", "exp"):
            yield Case(f"elementwise kind=#linalg.elementwise_kind<{kind}> @", arrays, expected)
        if kind not in ("max_unsigned", "min_unsigned"):
            yield Case(f"{kind.removesuffix('_signed')} @", arrays, expected)
    remapped = f"kind=#linalg.elementwise_kind<sub> {maps('a, b', 'b, a', 'b', 'a, b')}"
    yield Case(f"elementwise {remapped} @", (x, y[:, 0], data(4, 3)), x.T - y[:, 0])
    yield Case("fill @", (np.float32(2.5), x), np.full_like(x, 2.5))
    for source, target in ("int8", "int32"), ("int32", "int8"), ("int8", "float32"):
        a = data(5, dtype=source)
        yield Case("copy @", (a, data(5, dtype=target)), a.astype(target))
        unsigned = a.view(f"u{source}").astype(target)
        text = "copy {cast = #linalg.type_fn<cast_unsigned>} @"
        yield Case(text, (a, data(5, dtype=target)), unsigned)
    for source, target in ("float32", "float64"), ("float64", "float32"), ("float32", "int32"):
        a = data(5, dtype=source)
        yield Case("copy @", (a, data(5, dtype=target)), a.astype(target))


def primitive_cases():
    x, y, row, plane = data(2, 3, 4), data(2, 3, 4), data(3), data(2, 4)
    yield Case("transpose @ permutation = [1, 2, 0]", (x, data(3, 4, 2)), x.transpose(1, 2, 0))
    yield Case("broadcast @ dimensions = [0, 2]", (row, x), np.broadcast_to(row[:, None], x.shape))
    yield Case("map { arith.subf } @", (x, y, data(2, 3, 4)), x - y)
    body = "(%a: f32, %b: f32) { %r = arith.subf %b, %a : f32  linalg.yield %r : f32 }"
    yield Case(f"map @ {body}", (x, y), y - x)
    yield Case("reduce { arith.subf } @ dimensions = [1]", (x, plane), plane - x.sum(1))
    body = "(%a: f32, %b: f32) { %r = arith.maximumf %a, %b : f32  linalg.yield %r : f32 }"
    yield Case(f"reduce @ dimensions = [0, 2] {body}", (x, row), np.maximum(row, x.max((0, 2))))
    text = f"""generic {{{maps("i, j", "1, 2 - i, j", "j", "i")},
        iterator_types = ["parallel", "reduction"]}} @ {{
      ^bb0(%a: f32, %b: f32, %sum: f32):
        %j = linalg.index 1 : index
        %n = arith.index_cast %j : index to i32
        %weight = arith.sitofp %n : i32 to f32
        %term = arith.mulf %a, %weight : f32
        %r = arith.addf %sum, %term : f32
        linalg.yield %r : f32
    }}"""
    yield Case(text, (x, plane[0], row), row + x[1, ::-1] @ np.arange(4))


def product_cases():
    sizes = dict(zip("bmnkijl", (2, 3, 4, 5, 2, 3, 2), strict=True))
    for text, formula in {
        "dot": "k,k->",
        "matvec": "mk,k->m",
        "vecmat": "k,kn->n",
        "matmul": "mk,kn->mn",
        "batch_matvec": "bmk,bk->bm",
        "batch_vecmat": "bk,bkn->bn",
        "batch_matmul": "bmk,bkn->bmn",
        "batch_reduce_matmul": "bmk,bkn->mn",
        "mmt4d": "mkil,nkjl->mnij",
        "batch_mmt4d": "bmkil,bnkjl->bmnij",
        "quantized_matmul": "mk,kn->mn",
        "quantized_batch_matmul": "bmk,bkn->bmn",
        f"matmul {maps('m, n, k', 'k, m', 'n, k', 'm, n')}": "km,nk->mn",
        f"batch_matmul {maps('b, m, n, k', 'b, k, m', 'k, n', 'b, m, n')}": "bkm,kn->bmn",
        f"contract {maps('i, j, k, l', 'l, i, k', 'k, j, l', 'j, i')}": "lik,kjl->ji",
    }.items():
        shapes = [[sizes[letter] for letter in term] for term in re.split(",|->", formula)]
        a, b, out = data(*shapes[0], dtype="int8"), data(*shapes[1]), data(*shapes[2])
        zeros = (np.int32(3), np.int32(-2)) if "quantized" in text else ()
        total = np.einsum(formula, a - 3, b + 2) if zeros else np.einsum(formula, a, b)
        yield Case(f"{text} @", (a, b, *zeros, out), out + total)
    a, b, out = data(3, 4, dtype="int8"), data(4, 2, dtype="int8"), data(3, 2, dtype="int32")
    total = a.view("uint8").astype("int32") @ b.view("uint8")
    yield Case("matmul {cast = #linalg.type_fn<cast_unsigned>} @", (a, b, out), out + total)


def window_case(name):
    """The reference reads the layouts off the op's name."""
    pattern = r"(\w+?)(?:_(\d)d)?(?:_(n[a-z]+)_([a-z]+)(_q|_unsigned)?)?"
    family, rank, image, kernel, suffix = re.fullmatch(pattern, name).groups()
    has_steps = image is not None
    image, kernel = image or "dhw"[-int(rank) :], kernel or "dhw"[-int(rank) :]
    space = [letter for letter in image if letter in "dhw"]
    strides, dilations = (s[: len(space)] if has_steps else [1] * 3 for s in ([2, 1, 3], [3, 2, 1]))
    sizes = dict(zip("ngcfmdhwDHW", (2, 2, 3, 2, 2, 2, 3, 2, 2, 2, 3), strict=True))
    window = "".join(space).upper()
    spans = [(sizes[w] - 1) * dilation + 1 for w, dilation in zip(window, dilations, strict=False)]
    extents = sizes | {s: (sizes[s] - 1) * strides[i] + spans[i] for i, s in enumerate(space)}
    x = data(*map(extents.get, image), dtype="int32")
    windows = sliding_window_view(x, spans, [*map(image.index, space)])
    steps = [strides[space.index(s)] if s in space else 1 for s in image] + dilations[: len(space)]
    windows = windows[tuple(slice(None, None, step) for step in steps)]
    text = f"{name} @"
    if has_steps:
        type = f"tensor<{len(space)}xi64>"
        text = f"{name} {{strides = dense<{strides}> : {type}, "
        text += f"dilations = dense<{dilations}> : {type}}} @"
    if family == "pooling":
        out, view = data(*map(sizes.get, image), dtype="int32"), "uint32" if suffix else "int32"
        combine = {"sum": np.add, "max": np.maximum, "min": np.minimum}[kernel]
        pooled = combine.reduce(windows.view(view), tuple(range(-len(space), 0)))
        expected = combine(out.view(view), pooled).astype("int32")
        return Case(text, (x, data(*map(sizes.get, window)), out), expected)
    kernel = kernel.replace(window.lower(), window)
    result = image.replace("c", "f") if family == "conv" else image + "m" * ("m" in kernel)
    k, out = (data(*map(sizes.get, term), dtype="int32") for term in (kernel, result))
    zeros = (np.int32(3), np.int32(-2)) if suffix else ()
    factors = (windows - 3, k + 2) if zeros else (windows, k)
    total = np.einsum(f"{image}{window},{kernel}->{result}", *factors)
    return Case(text, (x, k, *zeros, out), out + total)


NAMES = {name[7:] for name, kind in OPS.items() if issubclass(kind, linalg.Structured)}
WINDOWED = sorted(name for name in NAMES if "conv" in name or "pooling" in name)
CASES = [*elementwise_cases(), *primitive_cases(), *product_cases(), *map(window_case, WINDOWED)]


def type_of(array, strided):
    element = TYPES[array.dtype.name]
    if np.isscalar(array):
        return element
    if not strided:
        return f"memref<{''.join(f'{size}x' for size in array.shape)}{element}>"
    layout = f"strided<[{', '.join('?' * array.ndim)}], offset: ?>"
    return f"memref<{'?x' * array.ndim}{element}, {layout}>"


def function(number, case, strided):
    types = [type_of(array, strided) for array in case.arrays]
    names = [f"%x{i}" for i in range(len(types))]
    ins = f"ins({', '.join(names[:-1])} : {', '.join(types[:-1])})"
    op = case.text.replace("@", f"{ins} outs({names[-1]} : {types[-1]})")
    signature = ", ".join(map("{}: {}".format, names, types))
    return f"func.func @f{number}({signature}) {{\n  linalg.{op}\n  return\n}}\n"


@cache
def program(strided):
    return "".join(function(number, case, strided) for number, case in enumerate(CASES))


def scattered(array):
    """The same elements, in column-major order with gaps and an offset."""
    whole = np.zeros([2 * size + 1 for size in array.shape], array.dtype, order="F")
    view = whole[(*[slice(1, None, 2)] * array.ndim, ...)]
    view[...] = array
    return view


def test_every_op_has_a_case():
    assert {case.text.split()[0] for case in CASES} == NAMES


@pytest.mark.parametrize("strided", [False, True])
@pytest.mark.parametrize("pipeline", [*PIPELINES, "interpreted"])
def test_ops_match_numpy(pipeline, strided):
    module = minimlir.parse(program(strided))
    if pipeline == "interpreted":
        library = Interpreted(module)
    else:
        minimlir.run_passes(module, pipeline)
        assert not module.find(linalg.Structured)
        library = minimlir.compile(module, opt_level=0)
    for number, case in enumerate(CASES):
        place = scattered if strided else np.copy
        *ins, out = [a if np.isscalar(a) else place(a) for a in case.arrays]
        for array in ins:
            if not np.isscalar(array):
                array.flags.writeable = False
        library[f"f{number}"](*ins, out)
        if out.dtype.kind == "f":
            np.testing.assert_allclose(out, case.expected, 1e-5, 1e-4, err_msg=case.text)
        else:
            np.testing.assert_array_equal(out, case.expected, err_msg=case.text)


@pytest.mark.parametrize("flag", ["mlir-print-op-generic", PIPELINES[3].split(",")[0], *LOWERINGS])
def test_output_is_upstreams(upstream, flag):
    ours, theirs = (
        subprocess.check_output([tool, f"--{flag}"], input=program(False), text=True)
        for tool in ("minimlir-opt", upstream("mlir-opt"))
    )
    assert ours.splitlines() == theirs.splitlines()


def test_only_outs_must_be_writable():
    x = data(3)
    module = minimlir.parse(function(0, Case("copy @", (x, x), x), strided=False))
    copy = minimlir.compile(module).f0
    x.flags.writeable = False
    copy(x, out := np.zeros_like(x))
    np.testing.assert_array_equal(out, x)
    with pytest.raises((TypeError, ValueError), match="read-only"):
        copy(out, x)
