"""Verified llvm ops either get a diagnostic, or become LLVM IR that LLVM compiles."""

import subprocess
import sys

import pytest

import minimlir
from minimlir.ir import LocatedError
from minimlir.lowering.emit import emit_llvm_ir

P = "!llvm.ptr"


def function(arguments, body="", tail=""):
    return f"llvm.func @f({arguments}) {tail} {{ {body} llvm.return }}"


def giving(arguments, op, type):
    return f"llvm.func @f({arguments}) -> {type} {{ %out = {op} llvm.return %out : {type} }}"


def assuming(bundle):
    return function(f"%c: i1, %p: {P}, %wide: i65", f"llvm.intr.assume %c [{bundle}] : i1")


REFUSED = {
    "exclude each other": function(f"%p: {P} {{llvm.readonly, llvm.writeonly}}"),
    "'noinline' too": function("", tail='attributes {passthrough = ["optnone"]}'),
    "on its result": f"llvm.func @f() -> ({P} {{llvm.readonly}})",
    "on only one argument": f"llvm.func @f({P} {{llvm.nest}}, {P} {{llvm.nest}})",
    "with no result": f"llvm.func @f({P} {{llvm.sret = i8}}) -> i8",
    "of its result's type": "llvm.func @f(i8 {llvm.returned})",
    "4 GiB or more": f"llvm.func @f({P} {{llvm.byval = !llvm.array<4294967296 x i8>}})",
    "cannot be tailcc": "llvm.func tailcc @f(...)",
    "its caller's type": function(f"%p: {P}", f"llvm.call musttail %p() : {P}, () -> ()"),
    "must return its result": function("", "llvm.call musttail @f() : () -> () llvm.intr.trap"),
    "must fit in registers": giving("", "llvm.call musttail @f() : () -> i256", "i256"),
    "starts as zero": "llvm.mlir.global common @g(1) : i64",
    "appending linkage": 'llvm.mlir.global appending @g("a")',
    "name of a section": 'llvm.mlir.global @g(1) {section = "g"} : i64',
    "cannot hold": 'llvm.func @"\\01"()',
    "can only call": "llvm.func @llvm.trap() "
    + giving("", f"llvm.mlir.addressof @llvm.trap : {P}", P),
    "not a supported intrinsic": function("", 'llvm.call_intrinsic "llvm.trap.x"() : () -> ()'),
    "is not one of align": assuming('"x"()'),
    "cannot give the bundle": assuming(f'"align"(%p : {P})'),
    "for the type i65": assuming(f'"align"(%p, %wide : {P}, i65)'),
    "for the type f128": function(
        f"%p: {P}, %x: f128", f"%0 = llvm.atomicrmw fmaximum %p, %x monotonic : {P}, f128"
    ),
    "not whole bytes": giving(
        f"%p: {P}", f"llvm.getelementptr %p[0, 1] : ({P}) -> {P}, vector<3xi3>", P
    ),
    "only for the default address space": function(
        "%v: vector<2xi8>, %p: !llvm.ptr<1>, %m: vector<2xi1>",
        '"llvm.intr.masked.compressstore"(%v, %p, %m)'
        " : (vector<2xi8>, !llvm.ptr<1>, vector<2xi1>) -> ()",
    ),
    "only zeros": 'llvm.mlir.global @g(1) {section = ".bss.g"} : i64',
}
COMPILED = [
    "llvm.mlir.global common @g(0.0) : f64",
    "llvm.mlir.global @g(sparse<> : tensor<0x4000000000xi8>) : !llvm.array<0 x i8>",
    'llvm.mlir.global @g(0) {section = ".bss"} : i64',
    function(f"%p: {P}", f"%0 = llvm.load %p : {P} -> !llvm.array<65535 x i8>"),
    assuming(f'"nonnull"(%p : {P})'),
    giving("", "llvm.call musttail @f() : () -> i8", "i8"),
    giving("%x: vector<1xi128>", "llvm.add %x, %x : vector<1xi128>", "vector<1xi128>"),
    """llvm.func @f(%x: bf16) -> i16 {
      %bits = llvm.bitcast %x : bf16 to i16
      %top = llvm.mlir.constant(15) : i16
      %sign = llvm.lshr %bits, %top : i16
      llvm.return %sign : i16
    }""",
    giving(
        "%x: vector<3xbf16>", "llvm.fpext %x : vector<3xbf16> to vector<3xf128>", "vector<3xf128>"
    ),
    giving(
        "%v: vector<1xi1>, %x: i1, %i: i32",
        "llvm.insertelement %x, %v[%i : i32] : vector<1xi1>",
        "vector<1xi1>",
    ),
    giving(
        f"%p: {P}, %m: vector<2xi1>",
        f'llvm.call_intrinsic "llvm.masked.load"(%p, %m) : ({P}, vector<2xi1>) -> vector<2xi8>',
        "vector<2xi8>",
    ),
]


@pytest.mark.parametrize("message", REFUSED)
def test_refused(message):
    module = minimlir.parse(REFUSED[message])
    with pytest.raises(LocatedError, match=message):
        emit_llvm_ir(module)


def test_compiled():
    """In another process, since a failure is an abort."""
    script = """
import sys
from minimlir.jit.engine import LLVMModules, compile_object
for text in sys.argv[1:]:
    compile_object(LLVMModules([text], ["f" if "@f" in text else "g"]), 3)
"""
    texts = [emit_llvm_ir(minimlir.parse(text)) for text in COMPILED]
    subprocess.run([sys.executable, "-c", script, *texts], check=True)
