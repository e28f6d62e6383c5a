"""NumPy expressions for views. Each is empty where NumPy has no such view."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from minimlir.dialects import memref, tensor
from minimlir.ir import Type
from minimlir.ir.diagnostics import listed
from minimlir.ir.layout import product

from .places import Formulas, Place, is_contiguous
from .polynomial import Quantity, is_natural, python
from .scalars import Scalars

DTYPES = {
    "i1": ("bool_", 1),
    "index": ("int64", 8),
    **{
        f"{s}i{n}": (f"{s.strip('s')}int{n}", n // 8)
        for s in ("", "s", "u")
        for n in (8, 16, 32, 64)
    },
    **{f"f{n}": (f"float{n}", n // 8) for n in (16, 32, 64)},
    **{f"complex<f{n}>": (f"complex{2 * n}", n // 4) for n in (32, 64)},
}
"""NumPy's name for an element type, and its size in bytes."""


def _tuple(numbers: Iterable[Quantity]) -> str:
    items = [*map(python, numbers)]
    return f"({listed(items)}{',' * (len(items) == 1)})"


def reshaped(array: str, sizes: Sequence[Quantity]) -> str:
    return f"{array}.reshape({listed(map(python, sizes)) or '()'})"


def transposed(array: str, order: Sequence[int]) -> str:
    is_reversal = [*order] == sorted(order, reverse=True)
    return f"{array}.T" if is_reversal else f"{array}.transpose({listed(order)})"


def sliced(source: Place, op: memref.SubView | tensor.Slice, lift: Scalars) -> str:
    index: list[str] = []
    trims: list[str] = []  # A second subscript, for where a stop might be negative.
    dropped = op.dropped
    for dim, items in enumerate(zip(op.offsets, op.sizes, op.strides, strict=True)):
        start, size, step = map(lift, items)
        if dim in dropped:
            index.append(python(start))
            continue
        step = 1 if size in (0, 1) else step
        if step == 0:
            return ""
        stop, bound, trim = start + size * step, source.layout.sizes[dim], ""
        if isinstance(step, int) and step > 0:
            excess = stop - bound
            first, is_open = 0, isinstance(excess, int) and excess >= 0
        elif isinstance(step, int) and isinstance(stop, int):
            first, is_open = bound - 1 if isinstance(bound, int) else -1, stop < 0
        else:
            first, is_open, trim = -1, True, python(size)
        ends = "" if start == first else python(start), "" if is_open else python(stop)
        text = ":".join([*ends, python(step)] if step != 1 else ends)
        index.append(text if size != 0 else "0:0")
        trims.append(f":{trim}")
    text = f"{source.array}[{listed(index if trims else [*index, '...'])}]"
    return f"{text}[{listed(trims)}]" if set(trims) - {":"} else text


def restrided(base: Place, layout: Formulas, element: Type) -> str:
    """Any layout over the memory of `base`."""
    if str(element) not in DTYPES or base.is_opaque:
        return ""
    if layout.offset == base.layout.offset:
        start = base.array
    elif is_natural(-1 - layout.offset) or is_natural(layout.offset - product(base.layout.sizes)):
        return ""  # A slice cannot start outside its array.
    elif base.layout.offset == 0 and is_contiguous(base.layout):
        start = f"{base.array}.ravel()[{python(layout.offset)}:]"
    else:
        return ""
    strides = (stride * DTYPES[str(element)][1] for stride in layout.strides)
    return f"as_strided({start}, {_tuple(layout.sizes)}, {_tuple(strides)})"


def retyped(array: str, shift: Quantity, sizes: Sequence[Quantity], element: Type) -> str:
    if str(element) not in DTYPES:
        return ""
    dtype, width = DTYPES[str(element)]
    stop = shift + product(sizes) * width
    return reshaped(f"{array}[{python(shift)}:{python(stop)}].view(np.{dtype})", sizes)
