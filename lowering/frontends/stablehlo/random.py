"""The counter-based generators Threefry-2x32 and Philox-4x32, in XLA's arrangement of the bits."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from minimlir.ir import IntegerType, Value
from minimlir.ir.types import bit_width
from minimlir.rewrite import Patterns

from ..arrays import Arrays, dims, replaced, require
from ..scalars import Scalar
from .elementwise import kinds

rules = Patterns()
_U32, _U64 = IntegerType(32, "u"), IntegerType(64, "u")
_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)


def _halves(x: Scalar) -> list[Scalar]:
    return [x.to(_U32), (x >> 32).to(_U32)]


def _threefry(key: Scalar, counter: Scalar) -> list[Scalar]:
    keys, (x, y) = _halves(key), _halves(counter)
    keys.append(keys[0] ^ keys[1] ^ 0x1BD11BDA)
    x, y = x + keys[0], y + keys[1]
    for n in range(1, 6):
        for rotation in _ROTATIONS[(n - 1) % 2]:
            x += y
            y = (y << rotation | y >> 32 - rotation) ^ x
        x, y = x + keys[n % 3], y + keys[(n + 1) % 3] + n
    return [x, y]


def _philox(key: Scalar, low: Scalar, high: Scalar) -> list[Scalar]:
    (k0, k1), x = _halves(key), _halves(low) + _halves(high)
    for _ in range(10):
        first, second = _halves(x[0].to(_U64) * 0xD2511F53), _halves(x[2].to(_U64) * 0xCD9E8D57)
        x = [second[1] ^ x[1] ^ k0, second[0], first[1] ^ x[3] ^ k1, first[0]]
        k0, k1 = k0 + 0x9E3779B9, k1 + 0xBB67AE85
    return x


def _generate(
    b: Arrays, shape: list[int], dim: int, words: int, element: Any, block: Callable[[Scalar], Any]
) -> tuple[Value, int]:
    """Each counter's block of 32-bit words gives neighbours along `dim`. Also gives their count."""
    is_wide = bit_width(element) == 64
    count = words // 2 if is_wide else words
    blocks = replaced(shape, dim, -(-shape[dim] // count))

    def elements(*_: Scalar) -> list[Scalar]:
        number = b.scalar(0)
        for index, size in zip(b.position(len(blocks)), blocks, strict=True):
            number = number * size + b.scalar(index)
        made = block(number.to(_U64))
        if is_wide:
            made = [
                x.to(_U64) | y.to(_U64) << 32 for x, y in zip(made[::2], made[1::2], strict=True)
            ]
        return [x.to(IntegerType(bit_width(element), "u")).bitcast(element) for x in made]

    parts = b.generic(
        [], [(b.empty(blocks, element), dims(len(blocks))) for _ in range(count)], elements
    )
    columns = [b.reshape(part, replaced(blocks, dim, blocks[dim], 1)) for part in parts]
    whole = b.reshape(b.concat(columns, dim + 1), replaced(blocks, dim, blocks[dim] * count))
    return b.slice(whole, [0] * len(shape), shape), math.prod(blocks)


@rules.on(*kinds("rng_bit_generator"))
def rng_bit_generator(op: Any, b: Arrays) -> list[Value]:
    (state,), type = op.inputs, op.results[1].type
    is_valid = state.type.element is _U64 and state.type.shape in ((2,), (3,))
    require(is_valid, "needs two or three ui64 as its state")
    key, counter, last = (b.get(state, [n]) for n in (0, 1, 2 * (state.type.size == 3)))

    def advanced(by: Scalar) -> list[Scalar]:
        return [low := counter + by, last + (low < counter).to(_U64)]

    if op.rng_algorithm == "THREE_FRY":
        shape = [*type.shape] or [1]
        dim = next((n for n, size in enumerate(shape) if size % 2 == 0), shape.index(max(shape)))
        bits, used = _generate(
            b, shape, dim, 2, type.element, lambda n: _threefry(key, counter + n)
        )
    else:
        bits, used = _generate(
            b, [type.size], 0, 4, type.element, lambda n: _philox(key, *advanced(n))
        )
    after = advanced(counter.like(used))[
        : 1 if op.rng_algorithm == "THREE_FRY" else state.type.size - 1
    ]
    for n, word in enumerate(after, 1):
        state = b.put(state, [n], word)
    return [state, b.reshape(bits, type.shape)]
