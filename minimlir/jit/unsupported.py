"""What LLVM compiles for some machines, but aborts on, gets wrong or cannot link for others."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from minimlir.dialects import llvm
from minimlir.dialects.dlti import require_usual_layout
from minimlir.dialects.llvm.casts import Cast
from minimlir.dialects.llvm.types import least_bits
from minimlir.ir import BF16, F16, FloatType, IntegerType, Invalid, Op, Type, VectorType
from minimlir.ir.types import bit_width, element_type
from minimlir.rewrite import Patterns

from .host import Machine

_F80, _F128 = FloatType("f80"), FloatType("f128")
_WIDEST_ATOMIC = 128  # In bits.
HasSymbol = Callable[[str], object]

_off_x86, _on_arm, _on_macos, _short_long_double, _in_process = (Patterns() for _ in range(5))
"""Each rule raises `Invalid`. It is given an op and the triple, or `HasSymbol` in this process."""


def check_for_machine(lowered: Op, machine: Machine) -> None:
    """Raise a located error for the first op that `machine` cannot have."""
    require_usual_layout(lowered)
    rules = Patterns() if machine.is_x86 else _off_x86
    if machine.triple.startswith(("aarch64", "arm64")):
        rules += _on_arm
        if any(system in machine.triple for system in ("apple", "darwin", "macos", "windows")):
            rules += _short_long_double
    if any(system in machine.triple for system in ("apple", "darwin", "macos")):
        rules += _on_macos
    _apply(rules, lowered, machine.triple)


def check_for_process(lowered: Op, has_symbol: HasSymbol) -> None:
    """The same for what a system's linker would supply, but the JIT's does not."""
    _apply(_in_process, lowered, has_symbol)


def _apply(rules: Patterns, lowered: Op, context: str | HasSymbol) -> None:
    for op in lowered.walk():
        try:
            for rule in rules[type(op)]:
                rule(op, context)
        except Invalid as fault:
            raise op.error(str(fault)) from None


@lru_cache(maxsize=4096)
def _holds(type: Type, scalar: Type) -> bool:
    if isinstance(type, llvm.ArrayType | VectorType):
        return _holds(type.element, scalar)
    if isinstance(type, llvm.StructType):
        return any(_holds(member, scalar) for member in type.members)
    return type is scalar


@_off_x86.on(Op)
def x87_value(op: Op, triple: str) -> None:
    arguments = [value for body in op.regions for block in body for value in block.arguments]
    if any(_holds(value.type, _F80) for value in (*op.results, *arguments)):
        raise Invalid(f"uses f80, which only x86 has, and not {triple}")


def _cannot_convert(op: Cast, reason: str) -> Invalid:
    return Invalid(f"cannot convert {op.source.type} to {op.out.type} {reason}")


@_on_arm.on(llvm.SIToFP, llvm.UIToFP, llvm.FPToSI, llvm.FPToUI)
def wide_integer(op: Cast, triple: str) -> None:
    if max(bit_width(op.source.type), bit_width(op.out.type)) > 128:
        raise _cannot_convert(op, f"on {triple}, where LLVM converts at most 128 bits")


@_on_arm.on(llvm.SIToFP, llvm.UIToFP, llvm.FPTrunc)
def wide_to_bf16(op: Cast, triple: str) -> None:
    if _holds(op.out.type, BF16) and bit_width(op.source.type) > 64:
        raise _cannot_convert(op, f"on {triple}; convert to f64 first")


@_on_arm.on(llvm.FPExt)
def bf16_to_f128(op: Cast, triple: str) -> None:
    if op.source.type is BF16 and op.out.type is _F128:
        raise _cannot_convert(op, f"on {triple}")


def _needs_no_call(op: Op) -> bool:
    return op.name in ("llvm.intr.fabs", "llvm.intr.copysign") or "masked" in op.name


@_short_long_double.on(llvm.FRem, *llvm.INTRINSICS.values())
def f128_function(op: Op, triple: str) -> None:
    """LLVM would call the C function for `long double`, which is f64 there."""
    if not _needs_no_call(op) and any(_holds(value.type, _F128) for value in op.operands):
        raise Invalid(f"needs a C library with functions for f128, which {triple} lacks")


_FLOAT_CASTS = llvm.SIToFP, llvm.UIToFP, llvm.FPToSI, llvm.FPToUI
_WITH_ROUTINES = (
    *(llvm.FAdd, llvm.FSub, llvm.FMul, llvm.FDiv, llvm.FRem, llvm.FCmp, llvm.FPExt, llvm.FPTrunc),
    *(llvm.SDiv, llvm.UDiv, llvm.SRem, llvm.URem, *_FLOAT_CASTS, *llvm.INTRINSICS.values()),
)


def _routine(op: Op) -> tuple[str, str] | None:
    """One of the support routines that LLVM calls for the op, and what that family is for."""
    types = [value.type for value in (*op.operands, *op.results)]
    is_intrinsic = op.name.startswith("llvm.intr.")
    if is_intrinsic and _needs_no_call(op):
        return None
    if any(_holds(type, _F128) for type in types):
        return "__addtf3", "f128 arithmetic"
    if is_intrinsic or isinstance(op, llvm.FRem):
        return ("sinl", "f80 functions") if any(_holds(type, _F80) for type in types) else None
    elements = map(element_type, types)
    if not any(isinstance(x, IntegerType) and 64 < x.width <= 128 for x in elements):
        return None
    if _holds(types[0], F16):
        return "__fixhfti", "converting f16 to 128-bit integers"
    return "__divti3", "dividing and converting 128-bit integers"


@_on_macos.on(*_WITH_ROUTINES)
def routine_on_macos(op: Op, triple: str) -> None:
    if (found := _routine(op)) and found[0] in ("__addtf3", "__fixhfti"):
        raise Invalid(f"needs library routines for {found[1]}, which {triple} lacks")


@_in_process.on(*_WITH_ROUTINES)
def routine_in_process(op: Op, has_symbol: HasSymbol) -> None:
    if (found := _routine(op)) and not has_symbol(found[0]):
        raise Invalid(f"needs library routines for {found[1]}, which this system lacks")


@_in_process.on(llvm.Global)
def thread_local(op: llvm.Global, has_symbol: HasSymbol) -> None:
    if op.thread_local:
        raise Invalid("is thread_local, which the JIT cannot link; minimlir-translate --emit can")


def _require_symbol(name: str, library: str, has_symbol: HasSymbol) -> None:
    if not has_symbol(name):
        raise Invalid(f"needs {name} from {library}, which this process has not loaded")


@_in_process.on(llvm.FPTrunc)
def rounding_to_bf16(op: Cast, has_symbol: HasSymbol) -> None:
    for type, name in (_F80, "__truncxfbf2"), (_F128, "__trunctfbf2"):
        if _holds(op.source.type, type) and _holds(op.out.type, BF16):
            _require_symbol(name, "libgcc 13 or later", has_symbol)


@_in_process.on(llvm.Load, llvm.Store, llvm.AtomicRMW, llvm.CmpXchg)
def atomic_with_lock(
    op: llvm.Load | llvm.Store | llvm.AtomicRMW | llvm.CmpXchg, has_symbol: HasSymbol
) -> None:
    """No instruction does a very wide or a misaligned access in one step."""
    if isinstance(op, llvm.Load | llvm.Store) and op.ordering == "not_atomic":
        return
    bits = least_bits((op.out if isinstance(op, llvm.Load) else op.value).type)
    if bits > _WIDEST_ATOMIC or (op.alignment and 8 * op.alignment < bits):
        _require_symbol("__atomic_compare_exchange", "libatomic", has_symbol)
