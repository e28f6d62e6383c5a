"""Kernels of the same kinds as those in kernels/, written in other ways.

They vary the element type, the rank, the loop order, which operands are transposed, and where a
sum accumulates. Their peers are upstream and NumPy.
"""

import numpy as np

NAMES = {np.float32: "f32", np.float64: "f64", np.int32: "i32", np.int8: "i8", np.int16: "i16"}


def rand(dtype, *shape):
    return (np.random.default_rng(shape).random(shape) * 9 + 1).astype(dtype)


def memref(array):
    strides = ", ".join("?" * array.ndim)
    return f"memref<{'?x' * array.ndim}{NAMES[array.dtype.type]}, strided<[{strides}], offset: ?>>"


def function(arrays, body):
    """`@kernel` over `%m0`, `%m1`, ..., whose types are `!m0`, `!m1`, ..., with elements `!t`."""
    aliases = "".join(f"!m{n} = {memref(array)}\n" for n, array in enumerate(arrays))
    arguments = ", ".join(f"%m{n}: !m{n}" for n in range(len(arrays)))
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(4))
    head = f"func.func @kernel({arguments}) attributes {{llvm.emit_c_interface}}"
    return f"!t = {NAMES[arrays[-1].dtype.type]}\n{aliases}{head} {{\n{constants}{body}\nreturn\n}}"


def einsum(spec, order, *arrays, in_register=False):
    """Loops in `order` that add to the last array, or assign it if nothing is summed."""
    *inputs, output = terms = spec.replace("->", ",").split(",")
    kind, last = "f" if arrays[-1].dtype.kind == "f" else "i", len(inputs)
    at = [f"%m{n}[{', '.join('%' + i for i in term)}] : !m{n}" for n, term in enumerate(terms)]
    owners = {index: (n, dim) for n, term in enumerate(terms) for dim, index in enumerate(term)}
    lines = [f"%n{i} = memref.dim %m{n}, %c{dim} : !m{n}" for i, (n, dim) in owners.items()]
    loops = [f"scf.for %{index} = %c0 to %n{index} step %c1" for index in order]
    term = [f"%x{n} = memref.load {at[n]}" for n in range(last)]
    term.append(f"%term = arith.mul{kind} %x0, %x{last - 1} : !t")
    load, add = f"%old = memref.load {at[last]}", f"%new = arith.add{kind} %old, %term : !t"
    if len(order) == len(output):
        inner = [*term, f"memref.store %term, {at[last]}"]
    elif in_register:
        header = f"%sum = {loops.pop()} iter_args(%old = %first) -> !t {{"
        inner = [load.replace("old", "first"), header, *term, add, "scf.yield %new : !t }"]
        inner.append(f"memref.store %sum, {at[last]}")
    else:
        inner = [*term, load, add, f"memref.store %new, {at[last]}"]
    body = [*lines, *(loop + " {" for loop in loops), *inner, "}" * len(loops)]

    def reference(*given):
        operands = (inputs[0], inputs[-1])
        factors = given[0], given[last - 1]
        np.einsum(f"{','.join(operands)}->{output}", *factors, out=given[-1], optimize=last > 1)

    return function(arrays, "\n".join(body)), arrays, reference


def operation(body, reference, *arrays):
    return function(arrays, body), arrays, reference


def matmul(dtype, order, spec="ik,kj->ij", size=(301, 257, 283), **options):
    extents = dict(zip("ijk", size, strict=True))
    shapes = ([extents[index] for index in term] for term in spec.replace("->", ",").split(","))
    return einsum(spec, order, *(rand(dtype, *shape) for shape in shapes), **options)


def copy(dtype, shape, order):
    source = rand(dtype, *shape).transpose(order)
    body = "memref.copy %m0, %m1 : !m0 to !m1"
    return operation(body, lambda x, out: np.copyto(out, x), source, np.empty(source.shape, dtype))


def unary(name, dtype):
    body = f"linalg.{name} ins(%m0 : !m0) outs(%m1 : !m1)"
    reference = getattr(np, name)
    return operation(body, reference, rand(dtype, 1001, 1003), rand(dtype, 1001, 1003))


def convolution(x, weights, out):
    windows = np.lib.stride_tricks.sliding_window_view(x, weights.shape[1:3], (1, 2))
    np.einsum("nhwcpq,fpqc->nhwf", windows, weights, out=out, optimize=True)


F32, F64 = np.float32, np.float64
VARIATIONS = {
    "matmul_f64_ikj": lambda: matmul(F64, "ikj"),
    "matmul_i32_kji": lambda: matmul(np.int32, "kji"),
    "matmul_iter_args": lambda: matmul(F32, "ijk", in_register=True),
    "matmul_by_transpose": lambda: matmul(F32, "ijk", "ik,jk->ij", in_register=True),
    "matmul_column_major": lambda: matmul(F32, "ijk", "ki,jk->ji"),
    "matmul_1024": lambda: matmul(F32, "ikj", size=(1024, 1024, 1024)),
    "batch_matmul": lambda: operation(
        "linalg.batch_matmul ins(%m0, %m1 : !m0, !m1) outs(%m2 : !m2)",
        np.matmul,
        rand(F32, 20, 70, 90),
        rand(F32, 20, 90, 110),
        rand(F32, 20, 70, 110),
    ),
    "conv_nhwc": lambda: operation(
        "linalg.conv_2d_nhwc_fhwc ins(%m0, %m1 : !m0, !m1) outs(%m2 : !m2)",
        convolution,
        rand(F32, 2, 30, 30, 32),
        rand(F32, 64, 3, 3, 32),
        rand(F32, 2, 28, 28, 64),
    ),
    "matvec_f64": lambda: einsum(
        "ij,j->i", "ij", rand(F64, 1501, 1499), rand(F64, 1499), rand(F64, 1501)
    ),
    "column_sums": lambda: einsum(
        "ij->j", "ji", rand(F32, 2001, 1999), rand(F32, 1999), in_register=True
    ),
    "ordered_row_sums": lambda: einsum(
        "ij->i", "ij", rand(F32, 2001, 1999), rand(F32, 2001), in_register=True
    ),
    "rank_3_reversed_loops": lambda: einsum(
        "ijk->ijk", "kji", rand(F64, 99, 130, 170), rand(F64, 99, 130, 170)
    ),
    "times_transpose": lambda: einsum(
        "ij,ji->ij", "ij", rand(F32, 1500, 1700), rand(F32, 1700, 1500), rand(F32, 1500, 1700)
    ),
    "transpose_i8": lambda: copy(np.int8, (3001, 2999), (1, 0)),
    "transpose_f64": lambda: copy(F64, (1501, 1499), (1, 0)),
    "permute_i16": lambda: copy(np.int16, (150, 170, 190), (2, 0, 1)),
    "log_f64": lambda: unary("log", F64),
    "tanh_f32": lambda: unary("tanh", F32),
}
