"""What the llvm dialect allows, but LLVM's verifier refuses or its code generator aborts on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from minimlir.dialects import llvm
from minimlir.dialects.llvm.types import INTEGER, POINTER, VALUE, least_bits, member_type
from minimlir.ir import I32, Attribute, Invalid, Op, Type, VectorType, limits
from minimlir.ir.attributes import DictAttr
from minimlir.ir.constraints import Constraint
from minimlir.ir.diagnostics import listed
from minimlir.ir.strings import quote
from minimlir.ir.types import bit_width
from minimlir.ir.verifier import types_of
from minimlir.rewrite import Patterns

from .attributes import known_attributes
from .values import is_zero

_refusals = Patterns()
"""Each rule is given an op and its result's type, and raises `Invalid`."""
_RETURNED_BITS = 128
_PLACING = {"byref", "byval", "inreg", "sret"}
_ONLY_ON_ARGUMENTS = "byref byval nest nocapture nofree readnone readonly returned sret writeonly"
_BUNDLES: dict[str, list[tuple[Constraint, ...]]] = {
    "align": [(POINTER, INTEGER), (POINTER, INTEGER, INTEGER)],
    "cold": [()],
    "dereferenceable": [(POINTER, INTEGER)],
    "nonnull": [(POINTER,)],
    "noundef": [(VALUE,)],
    "separate_storage": [(POINTER, POINTER)],
}


def _intrinsics(names: str) -> list[type[Op]]:
    return [llvm.INTRINSICS[name] for name in names.split()]


@lru_cache(maxsize=4096)
def _parts(type: Type) -> int:
    if isinstance(type, llvm.ArrayType):
        return type.size * max(1, _parts(type.element))
    return sum(map(_parts, type.members)) if isinstance(type, llvm.StructType) else 1


def require_few_parts(type: Type) -> None:
    """The code generator holds a value's scalars and vectors one by one."""
    limits.within(_parts(type), limits.PARTS, f"has a value of {_parts(type)} parts, which")


@_refusals.on(*_intrinsics("matrix.multiply matrix.transpose"))
def matrix(op: Op, result: Type) -> None:
    raise Invalid("needs a pass that LLVM leaves off; use vector.contract or vector.transpose")


@_refusals.on(*_intrinsics("powi"))
def wide_exponent(op: Op, result: Type) -> None:
    if (found := op.operands[1].type) is not I32:
        raise Invalid(f"needs an exponent of type i32 for LLVM to compile it, not {found}")


def _require_width(type: Type, most: int) -> None:
    if bit_width(type) > most:
        raise Invalid(f"cannot be compiled by LLVM for the type {type}")


@_refusals.on(*_intrinsics("maximum minimum vector.reduce.fmaximum vector.reduce.fminimum"))
def wide_extremum(op: Op, result: Type) -> None:
    _require_width(result, 64)


@_refusals.on(llvm.AtomicRMW)
def wide_atomic_extremum(op: llvm.AtomicRMW, result: Type) -> None:
    if op.kind in ("fmaximum", "fminimum"):
        _require_width(result, 64)


@_refusals.on(*_intrinsics("fshl fshr"))
def wide_funnel_shift(op: Op, result: Type) -> None:
    _require_width(result, 128)


@_refusals.on(llvm.Alloca, llvm.Assume, *_intrinsics("memcpy memmove memset"))
def wide_size(op: Op, result: Type) -> None:
    for type in filter(INTEGER.accepts, types_of(op.operands)):
        _require_width(type, 64)


@_refusals.on(*_intrinsics("masked.expandload masked.compressstore"))
def far_packing(op: Op, result: Type) -> None:
    if llvm.PTR not in types_of(op.operands):
        raise Invalid("can be compiled by LLVM only for the default address space")


@_refusals.on(llvm.GetElementPtr)
def packed_lanes(op: llvm.GetElementPtr, result: Type) -> None:
    type = op.element
    for index in op.indices[1:]:
        if isinstance(type, VectorType) and least_bits(type.element) % 8:
            raise Invalid(f"cannot index {type}, whose lanes are not whole bytes")
        if isinstance(type, llvm.ArrayType | VectorType):
            type = type.element
        elif isinstance(index, int):
            type = member_type(type, [index])


@_refusals.on(llvm.Assume)
def unknown_bundle(op: llvm.Assume, result: Type) -> None:
    for tag, values in op.bundles:
        if tag not in _BUNDLES:
            raise Invalid(f"has the bundle {quote(tag)}, which is not one of {listed(_BUNDLES)}")
        types = types_of(values)
        forms = (zip(form, types, strict=True) for form in _BUNDLES[tag] if len(form) == len(types))
        if not any(all(rule.accepts(type) for rule, type in form) for form in forms):
            raise Invalid(f"cannot give the bundle {quote(tag)} the types ({listed(types)})")


def _check_interface(op: llvm.Func | llvm.Call, signature: llvm.FuncType) -> None:
    if signature.variadic and op.convention in ("fastcc", "coldcc", "tailcc"):
        raise Invalid(f"is variadic, so it cannot be {op.convention}")
    for word in known_attributes(op.res_attrs[0]) if op.res_attrs else ():
        if word in _ONLY_ON_ARGUMENTS.split():
            raise Invalid(f"cannot have 'llvm.{word}' on its result")
    _check_arguments(op.arg_attrs or (), signature)


def _check_arguments(dictionaries: Sequence[DictAttr], signature: llvm.FuncType) -> None:
    seen: set[str] = set()
    for index, known in enumerate(map(known_attributes, dictionaries)):
        if repeated := sorted(seen & known.keys() & {"nest", "returned", "sret"}):
            raise Invalid(f"can have 'llvm.{repeated[0]}' on only one argument")
        seen |= known.keys()
        declared = signature.inputs[index] if index < len(signature.inputs) else None
        if "sret" in known and (index > 1 or not declared or signature.results):
            raise Invalid("can have 'llvm.sret' only on one of two first arguments, with no result")
        if "returned" in known and declared is not signature.result:
            raise Invalid("can have 'llvm.returned' only on an argument of its result's type")
        if isinstance(copied := known.get("byval"), Type) and least_bits(copied) >= 8 * 2**32:
            raise Invalid(f"cannot pass {copied} by value: it takes 4 GiB or more")


@_refusals.on(llvm.Func)
def bad_function(op: llvm.Func, result: Type) -> None:
    _check_interface(op, op.function_type)
    for type in () if op.body.is_empty else op.function_type.inputs:
        require_few_parts(type)


@_refusals.on(llvm.Call)
def bad_call(op: llvm.Call, result: Type) -> None:
    signature = op.variadic_type or llvm.FuncType(result, tuple(types_of(op.inputs)))
    _check_interface(op, signature)
    if op.tail != "musttail":
        return
    caller, end = op.parent, op.next
    assert isinstance(caller, llvm.Func)
    if caller.function_type is not signature or _passing(caller) != _passing(op):
        raise Invalid("is musttail, so it needs its caller's type, convention and attributes")
    if not isinstance(end, llvm.Return) or end.operands != op.results:
        raise Invalid("is musttail, so the next op must return its result")
    if least_bits(result) > _RETURNED_BITS:
        raise Invalid(f"is musttail, so its result must fit in registers, which {result} may not")


def _passing(op: llvm.Func | llvm.Call) -> tuple[str, set[tuple[int, str, Attribute]]]:
    """What, beside their types, decides where the arguments go."""
    arguments = enumerate(map(known_attributes, op.arg_attrs or ()))
    found = {(i, word, each[word]) for i, each in arguments for word in each.keys() & _PLACING}
    return op.convention, found


@_refusals.on(llvm.Global)
def bad_linkage(op: llvm.Global, result: Type) -> None:
    if op.linkage == "appending":
        raise Invalid("has appending linkage, which only LLVM's own globals may have")
    if op.linkage == "extern_weak" and not op.is_declaration:
        raise Invalid("has extern_weak linkage, so it cannot have a value")
    if op.linkage == "common" and (op.is_constant or not _starts_as_zero(op)):
        raise Invalid("has common linkage, so it must be a variable that starts as zero")


@_refusals.on(llvm.Func, llvm.Global)
def contents_in_zero_section(op: llvm.Func | llvm.Global, result: Type) -> None:
    is_zeros = (op.section or "").split(".")[:2] in (["", "bss"], ["", "tbss"])
    if is_zeros and (isinstance(op, llvm.Func) or not _starts_as_zero(op)):
        raise Invalid(f"is in the section {op.section}, which can hold only zeros")


def _starts_as_zero(op: llvm.Global) -> bool:
    returned = (value for end in op.find(llvm.Return) for value in end.values)
    return is_zero(next((each.constant for each in returned), op.value))


def check(op: Op) -> None:
    """Raise `Invalid` if LLVM would not take the op."""
    for refusal in _refusals[type(op)]:
        refusal(op, op.results[0].type if op.results else llvm.VOID)
