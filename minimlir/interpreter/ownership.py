"""The ops of the bufferization dialect that copy and free buffers."""

from __future__ import annotations

from minimlir.dialects import bufferization
from minimlir.ir import MemRefType

from .machine import Machine, rules
from .memory import MemRef, allocate
from .memref import free


@rules.on(bufferization.Clone)
def clone(op: bufferization.Clone, m: Machine) -> MemRef:
    """The copy is dense, unless its type may ask for the source's layout."""
    old, type = m.known(op.source), op.out.type
    layout = (old.offset, old.strides) if isinstance(type, MemRefType) and type.layout else ()
    new = allocate(old.element, old.sizes, "heap", op, *(() if old.remap else layout))
    m.tabulate(old.sizes, lambda point: new.store(point, old.load(point)))
    return new


@rules.on(bufferization.Dealloc)
def dealloc(op: bufferization.Dealloc, m: Machine) -> list[int]:
    pairs = zip(op.buffers, op.conditions, strict=True)
    owned = {m.known(each).buffer: m[each] for each, condition in pairs if m.known(condition)}
    retained = [m.known(each).buffer for each in op.retained]
    for buffer, memref in owned.items():
        if buffer not in retained:
            free(memref)
    return [-int(buffer in owned) for buffer in retained]
