"""The C header for a module's `_mlir_ciface_` functions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from minimlir.dialects import func, llvm
from minimlir.ir import (
    F16,
    F32,
    F64,
    I1,
    INDEX,
    IntegerType,
    Invalid,
    MemRefType,
    Op,
    SymbolTable,
    Type,
)
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.diagnostics import Diagnostic, listed, report
from minimlir.ir.types import AnyMemRefType, ComplexType
from minimlir.lowering.to_llvm.convention import Convention

from .c_abi import C_INTERFACE, OTHER_CONVENTIONS, WANTS_C_INTERFACE, bufferized, is_public

_NOT_IN_C_NAMES = re.compile(r"\W", re.ASCII)
_SCALARS: dict[Type, str] = {
    I1: "bool",
    INDEX: "int64_t",
    F16: "_Float16",
    F32: "float",
    F64: "double",
    llvm.PTR: "void *",
} | {
    IntegerType(width, sign): f"{'u' * (sign == 'u')}int{width}_t"
    for width in (8, 16, 32, 64)
    for sign in ("", "s", "u")
}
_TENSORS = """\
/* {}
   A tensor is row-major, with offset 0. Arguments are only read; the caller frees each result. */
"""
_FRAME = """\
/* Made by minimlir-translate. Element [i, j] of a memref is
   aligned[offset + i * strides[0] + j * strides[1]]. Only `allocated` is ever freed. */
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

{}

#ifdef __cplusplus
}}
#endif
"""


def entry_points(module: Op) -> list[func.Func]:
    """The functions that get a wrapper for C to call."""
    symbols = SymbolTable(module)
    return [
        op
        for op in module.children()
        if isinstance(op, func.Func) and not op.body.is_empty and is_public(op)
        if not op.attrs.keys() & OTHER_CONVENTIONS and C_INTERFACE + op.sym_name not in symbols
        if Convention(bufferized(op.function_type)).is_possible
    ]


def c_names(module: Op) -> dict[str, str]:
    """The name of each entry point's wrapper. What C cannot spell becomes `_`."""
    taken = {each for name, _ in SymbolTable(module).items() for each in (name, C_INTERFACE + name)}
    names: dict[str, str] = {}
    for op in entry_points(module):
        name = C_INTERFACE + _NOT_IN_C_NAMES.sub("_", op.sym_name)
        while name in taken and name != C_INTERFACE + op.sym_name:
            name += "_"
        taken.add(names.setdefault(op.sym_name, name))
    return names


def c_header(module: Op) -> str:
    """The text of the header. A function with a type that C lacks gets a warning instead."""
    header = _Header()
    for op, name in _interfaces(module):
        try:
            header.declare(op, name)
        except Invalid as fault:
            message = f"{spell_symbol(op.sym_name)} is left out of the header: {fault}"
            report(Diagnostic("warning", op.loc, message))
    return _FRAME.format("\n\n".join([*header.structs.values(), *header.functions]))


def _interfaces(module: Op) -> Iterator[tuple[func.Func | llvm.Func, str]]:
    """Entry points, what C must implement, and the wrappers of an already lowered program."""
    names = c_names(module)
    for op in module.children():
        if isinstance(op, func.Func) and op.sym_name in names:
            yield op, names[op.sym_name]
        elif isinstance(op, func.Func) and op.body.is_empty and WANTS_C_INTERFACE in op.attrs:
            yield op, C_INTERFACE + op.sym_name
        elif isinstance(op, llvm.Func) and op.sym_name.startswith(C_INTERFACE):
            yield op, op.sym_name


class _Header:
    def __init__(self) -> None:
        self.structs: dict[str, str] = {}
        self.functions: list[str] = []

    def declare(self, op: func.Func | llvm.Func, name: str) -> None:
        if _NOT_IN_C_NAMES.search(name):
            raise Invalid("C cannot spell its name")
        signature = bufferized(op.function_type)
        inputs, results = signature.inputs, signature.results
        returned, parameters = "void", []
        if results[1:]:
            fields = [f"{self._type(type)} result{i}" for i, type in enumerate(results)]
            struct = self._struct(f"results_of_{name.removeprefix(C_INTERFACE)}", fields)
            parameters.append(f"{struct} * /* results */")
        elif results and isinstance(results[0], AnyMemRefType | ComplexType):
            parameters.append(f"{self._type(results[0])} * /* result */")
        elif results:
            returned = self._type(results[0])
        for position, type in enumerate(inputs):
            label = "" if op.body.is_empty else op.body.entry.arguments[position].name
            # In a comment, a name is safe from C's keywords and macros.
            comment = label and f" /* {_NOT_IN_C_NAMES.sub('_', label.lstrip('%'))} */"
            parameters += (each + comment for each in self._parameters(type))
        has_tensors = isinstance(op, func.Func) and signature is not op.function_type
        note = _TENSORS.format(str(op.function_type).replace("*/", "* /")) if has_tensors else ""
        self.functions.append(f"{note}{returned} {name}({listed(parameters) or 'void'});")

    def _parameters(self, type: Type) -> list[str]:
        if isinstance(type, ComplexType):  # LLVM passes the two parts separately.
            return [self._type(type.part)] * 2
        return [self._type(type) + " *" * isinstance(type, AnyMemRefType)]

    def _type(self, type: Type) -> str:
        if type in _SCALARS:
            return _SCALARS[type]
        if isinstance(type, ComplexType):
            return self._struct(f"complex_{type.part}", [f"{self._type(type.part)} real, imag"])
        if isinstance(type, MemRefType):
            return self._descriptor(type)
        if isinstance(type, AnyMemRefType):
            return self._struct("memref_unranked", ["int64_t rank", "void *descriptor"])
        raise Invalid(f"C has no type for {type}")

    def _descriptor(self, type: MemRefType) -> str:
        try:
            element, label = self._type(type.element), str(type.element)
        except Invalid:
            element = label = "void"
        if isinstance(type.element, AnyMemRefType):
            label = element.removeprefix("minimlir_")
        label = _NOT_IN_C_NAMES.sub("_", label).strip("_")
        fields = [f"{element} *allocated", f"{element} *aligned", "int64_t offset"]
        fields += [f"int64_t {each}[{type.rank}]" for each in ("sizes", "strides") if type.rank]
        return self._struct(f"memref_{type.rank}d_{label}", fields)

    def _struct(self, name: str, fields: Sequence[str]) -> str:
        """Each has its own guard, so that the headers of several modules go together."""
        name, body = f"minimlir_{name}", "".join(f"  {field};\n" for field in fields)
        definition = f"typedef struct {{\n{body}}} {name};"
        guard = f"{name}_DEFINED"
        self.structs.setdefault(name, f"#ifndef {guard}\n#define {guard}\n{definition}\n#endif")
        return name
