"""The memref ops that read and write elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minimlir.dialects import llvm, memref
from minimlir.ir import I1, I8, Block, FloatType, IntegerType, Type, Value, VectorType
from minimlir.ir.layout import product
from minimlir.ir.types import bit_width, with_element
from minimlir.lowering.convert.expand_copy import is_one_run
from minimlir.rewrite import Patterns

from .context import Lowered, Lowering
from .descriptors import Descriptor, Unranked
from .sizes import element_alignment, size_of, stated_alignment

rules = Patterns()
_ATOMIC_WIDTHS = (8, 16, 32, 64, 128)
_ATOMIC_KINDS = {
    "addf": "fadd",
    "addi": "add",
    "andi": "_and",
    "assign": "xchg",
    "maximumf": "fmaximum",
    "maxnumf": "fmax",
    "maxs": "max",
    "maxu": "umax",
    "minimumf": "fminimum",
    "minnumf": "fmin",
    "mins": "min",
    "minu": "umin",
    "ori": "_or",
    "xori": "_xor",
}


def _address(op: memref.Access, c: Lowering) -> Value:
    return c.ranked(op.memref).address(c, [*map(c.lift, op.indices)])


def _hints(op: memref.Load | memref.Store) -> dict[str, Any]:
    """The attributes of a load or store. A vector from a cast need not be aligned to its size."""
    element, alignment = op.memref.type.element, stated_alignment(op)
    if isinstance(element, VectorType):
        alignment = alignment or element_alignment(element)
    return op.props | {"alignment": alignment}


def is_nonzero(byte: Value, c: Lowering) -> Value:
    """Read a stored byte as an `i1`. As in NumPy, it is true unless it is 0."""
    return c.emit(llvm.ICmp("ne", byte, c.constant(0, byte.type)))


def as_byte(flag: Value, c: Lowering) -> Value:
    """Extend an `i1` for a store, since LLVM leaves the other seven bits unspecified."""
    return c.resize(flag, with_element(flag.type, I8), signed=False)


@rules.on(memref.Load)
def lower_load(op: memref.Load, c: Lowering) -> Lowered:
    type = c.type(op.out.type)
    if type is I1:
        return is_nonzero(c.emit(llvm.Load(_address(op, c), returns=I8, **_hints(op))), c)
    return llvm.Load(_address(op, c), returns=type, **_hints(op))


@rules.on(memref.Store)
def lower_store(op: memref.Store, c: Lowering) -> Lowered:
    value = c.escaping(op.value)
    if value.type is I1:
        value = as_byte(value, c)
    return llvm.Store(value, _address(op, c), **_hints(op))


@rules.on(memref.Prefetch)
def lower_prefetch(op: memref.Prefetch, c: Lowering) -> Lowered:
    address = c.ranked(op.memref).place(c, [*map(c.lift, op.indices)])
    c.intrinsic("prefetch", address, int(op.is_write), op.locality, int(op.is_data))
    return []


@rules.on(memref.Copy)
def lower_copy(op: memref.Copy, c: Lowering) -> Lowered:
    """One `memmove` if that will do. `expand_copies` makes loops of the other ranked ones."""
    source, target = both = c.memref(op.source), c.memref(op.target)
    size = size_of(source.type.element, c)
    if isinstance(source, Descriptor) and isinstance(target, Descriptor) and is_one_run(op):
        sizes = source.layout.refined(target.type.known).sizes
        c.move_bytes(target.start(c), source.start(c), product(sizes) * size)
    else:
        unranked = [
            each if isinstance(each, Unranked) else Unranked.from_ranked(c, each) for each in both
        ]
        c.call("memrefCopy", c.i64(size), *(c.spill(each.pack(c)) for each in unranked))
    return []


@rules.on(memref.AtomicRMW)
def lower_atomic(op: memref.AtomicRMW, c: Lowering) -> Lowered:
    type, value = op.out.type, c[op.value]
    if bit_width(type) not in _ATOMIC_WIDTHS or (op.kind != "assign" and value.type is not type):
        return None
    if op.kind in _ATOMIC_KINDS:
        return llvm.AtomicRMW(_ATOMIC_KINDS[op.kind], _address(op, c), value, "acq_rel")
    multiply = llvm.FMul if isinstance(type, FloatType) else llvm.Mul
    return _compare_exchange_loop(op, type, lambda old: c.emit(multiply(old, value)), c)


@rules.on(memref.GenericAtomicRMW)
def lower_generic_atomic(op: memref.GenericAtomicRMW, c: Lowering) -> Lowered:
    def run_body(old: Value) -> Value:
        """The body moves into the loop as it is. The walk comes to its ops next."""
        blocks, place = [*op.body], c.block
        end = next(block.last for block in blocks if isinstance(block.last, memref.AtomicYield))
        blocks[0].arguments[0].replace_uses(old)
        blocks[0].set_arguments(())
        place.region.take(op.body, place.next)
        c.add(llvm.Br(blocks[0]))
        c.move_to(end.block)
        new = end.value
        end.erase()
        return new

    type = op.out.type
    if bit_width(type) not in _ATOMIC_WIDTHS or c.type(type) is not type:
        return None
    return _compare_exchange_loop(op, type, run_body, c)


def _compare_exchange_loop(
    op: memref.Access, type: Type, update: Callable[[Value], Value], c: Lowering
) -> Value | None:
    """Compare and swap, by bits so that a NaN equals itself. Gives the old element."""
    if not c.can_branch:
        return None
    address, bits = _address(op, c), IntegerType(bit_width(type))
    first = llvm.Load(address, ordering="monotonic", alignment=bits.width // 8, returns=bits)
    c.add(first)
    rest = c.split()
    attempt = rest.region.insert(Block([bits]), rest)
    c.add(llvm.Br(attempt, first.results))
    (expected,) = attempt.arguments
    old = c.move_to(attempt).bitcast(expected, type)
    new = c.bitcast(update(old), bits)
    outcome = c.emit(llvm.CmpXchg(address, expected, new, "acq_rel", "monotonic"))
    c.add(llvm.CondBr(c.extract(outcome, 1), rest, (), attempt, [c.extract(outcome, 0)]))
    return old
