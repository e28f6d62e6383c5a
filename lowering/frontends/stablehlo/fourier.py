"""The FFT in n log n: Stockham's, with a matrix product for each factor, and Bluestein's.

A tensor of complex numbers is held as `[2, outer, n, inner]`, real parts first, so that the
products are real ones.
"""

from __future__ import annotations

import cmath
import math
from array import array
from collections.abc import Iterable
from typing import Any

from minimlir.ir import F32, F64, DenseAttr, Value
from minimlir.ir.types import ComplexType, TensorType
from minimlir.rewrite import Patterns

from ..arrays import Arrays, dims, replaced, require
from ..scalars import Scalar
from .elementwise import kinds

rules = Patterns()
_LARGEST_RADIX, _LARGEST_PRIME = 16, 64


def _table(b: Arrays, shape: list[int], like: Value, numbers: Iterable[float]) -> Value:
    element = like.type.element
    data = array("d" if element is F64 else "f", numbers).tobytes()
    return b.constant(DenseAttr.from_bytes(TensorType(tuple(shape), element), data))


def _root(k: int, n: int) -> complex:
    """The k-th power of the n-th root of unity, exact where a part is 0."""
    return (
        (1, 1j, -1, -1j)[4 * k // n % 4]
        if 4 * k % n == 0
        else cmath.rect(1, math.tau * (k % n) / n)
    )


def _factors(b: Arrays, shape: list[int], like: Value, numbers: list[complex]) -> Value:
    """Each as the 2x2 matrix that multiplies by it, in the leading dimensions."""
    real, imaginary = [z.real for z in numbers], [z.imag for z in numbers]
    return _table(b, [2, 2, *shape], like, [*real, *(-y for y in imaginary), *imaginary, *real])


def _scaled(b: Arrays, x: Value, factors: list[complex]) -> Value:
    part, outer, k, inner, old = dims(5)
    table = _factors(b, [len(factors)], x, factors), [part, old, k]
    return b.contract(table, (x, [old, outer, k, inner]), x.type.shape, x.type.element)


def _transform(b: Arrays, x: Value, sign: int) -> Value:
    _, outer, length, inner = shape = x.type.shape
    n, element = length, x.type.element
    while n > 1:
        radices = (*range(_LARGEST_RADIX, 1, -1), *range(_LARGEST_RADIX, _LARGEST_PRIME))
        if not (radix := next((r for r in radices if n % r == 0), 0)):
            return b.reshape(
                _bluestein(b, b.reshape(x, [2, outer, n, length // n * inner]), sign), shape
            )
        rest, done = n // radix, length // n * inner
        part, o, q, i, old, p = dims(6)
        roots = [_root(sign * j * k, radix) for j in range(radix) for k in range(radix)]
        matrix, sizes = _factors(b, [radix, radix], x, roots), [2, outer, radix, rest * done]
        x = b.contract(
            (matrix, [part, old, q, p]), (b.reshape(x, sizes), [old, o, p, i]), sizes, element
        )
        if rest > 1:
            part, o, m, q, i, old = dims(6)
            roots = [_root(sign * j * k, n) for j in range(rest) for k in range(radix)]
            twiddles = _factors(b, [rest, radix], x, roots), [part, old, m, q]
            mixed = b.reshape(x, [2, outer, radix, rest, done]), [old, o, q, m, i]
            x = b.contract(twiddles, mixed, [2, outer, rest, radix, done], element)
        n = rest
    return b.reshape(x, shape)


def _bluestein(b: Arrays, x: Value, sign: int) -> Value:
    """A transform of any length is a convolution with a chirp, which may have a handier length."""
    shape, element = x.type.shape, x.type.element
    n, size = shape[2], 1 << (2 * shape[2] - 2).bit_length()
    chirp = [_root(sign * k * k, 2 * n) for k in range(n)]
    wrapped = [z.conjugate() / size for z in (*chirp, *[0j] * (size - 2 * n + 1), *chirp[:0:-1])]
    kernel = b.reshape(_factors(b, [size], x, wrapped), [2, 1, 2, size])
    kernel = _transform(b, b.transpose(kernel, [0, 1, 3, 2]), -1)
    padded = b.pad(
        _scaled(b, x, chirp), b.number(0, element), [(0, 0), (0, 0), (0, size - n), (0, 0)]
    )
    part, outer, k, inner, old = dims(5)
    spectrum = _transform(b, padded, -1), [old, outer, k, inner]
    product = b.contract((kernel, [part, 0, k, old]), spectrum, padded.type.shape, element)
    return _scaled(b, b.slice(_transform(b, product, 1), [0] * 4, shape), chirp)


def _mirrored(b: Arrays, x: Value, n: int) -> Value:
    """The whole spectrum of a real signal, from its first half in the last dimension."""

    def element() -> Scalar:
        *at, k = map(b.scalar, b.position(x.type.rank))
        is_mirrored = k > n // 2
        found = b.get(x, map(b.as_index, [*at, is_mirrored.select(n - k, k)]))
        return (is_mirrored & at[0].equals(1)).select(-found, found)

    return b.tabulate([*x.type.shape[:-1], n], x.type.element, element)


@rules.on(*kinds("fft"))
def fft(op: Any, b: Arrays) -> Value:
    (source,), type, lengths = op.inputs, op.result.type, op.fft_length
    sign, rank, half = 1 if op.fft_type[0] == "I" else -1, type.rank, lengths[-1] // 2 + 1
    real = type.element.part if isinstance(type.element, ComplexType) else type.element
    given = (*lengths[:-1], half) if op.fft_type == "IRFFT" else lengths
    if 0 in type.shape:
        return b.empty(type.shape, type.element)
    require(real in (F32, F64), "needs f32 or f64")
    require(source.type.shape[-len(lengths) :] == given, "has lengths that are not its operand's")

    def part(z: Scalar) -> Scalar:
        return b.scalar(b.position(1)[0] > 0).select(z.im, z.re)

    def join(re: Scalar, im: Scalar) -> Scalar:
        if sign > 0:
            re, im = re / math.prod(lengths), im / math.prod(lengths)
        return re if type.element is real else re.plus_i(im)

    x = b.tabulate([2, *source.type.shape], real, part, (source, dims(rank, 1)))
    axes = range(rank + 1 - len(lengths), rank + 1)
    for axis in axes if sign > 0 else reversed(axes):
        if op.fft_type == "IRFFT" and axis == rank:
            x = _mirrored(b, x, lengths[-1])
        shape = x.type.shape
        flat = [2, math.prod(shape[1:axis]), shape[axis], math.prod(shape[axis + 1 :])]
        x = b.reshape(_transform(b, b.reshape(x, flat), sign), shape)
        if op.fft_type == "RFFT" and axis == rank:
            x = b.slice(x, [0] * len(shape), replaced(shape, rank, half))
    return b.tabulate(
        x.type.shape[1:], type.element, join, (x, [0, *dims(rank)]), (x, [1, *dims(rank)])
    )
