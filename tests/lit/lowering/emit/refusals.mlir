// RUN: not minimlir-translate %s --mlir-to-llvmir 2>&1 | filecheck %s --check-prefix=FOREIGN
// RUN: sed /arith/d %s | not minimlir-translate --mlir-to-llvmir 2>&1 | filecheck %s --check-prefix=NAME
// RUN: sed -e /arith/d -e /sqrtt/d %s | not minimlir-translate --mlir-to-llvmir 2>&1 | filecheck %s --check-prefix=POWER
// RUN: not minimlir-translate %s 2>&1 | filecheck %s --check-prefix=USAGE

// FOREIGN: refusals.mlir:12:8: error: '{{.*}}.addf' op is not in the llvm dialect
// NAME: which is not a supported intrinsic; did you mean 'llvm.sqrt'?
// POWER: needs an exponent of type i32 for LLVM to compile it, not i64
// USAGE: error: name the translation to make: --mlir-to-llvmir

llvm.func @f(%x: f32, %n: i64) {
  %0 = arith.addf %x, %x : f32
  %1 = llvm.call_intrinsic "llvm.sqrtt"(%x) : (f32) -> f32
  %2 = llvm.intr.powi(%x, %n) : (f32, i64) -> f32
  llvm.return
}
