// RUN: minimlir-opt %s --canonicalize --verify-roundtrip | FileCheck %s
// RUN: minimlir-opt %s --lower-to-llvm | minimlir-translate --mlir-to-llvmir | FileCheck %s --check-prefix=LLVM

// CHECK: complex.constant [true, false] : complex<i1>
// LLVM: define { i1, i1 } @bits()
func.func @bits() -> complex<i1> {
  %z = complex.constant [1 : i1, 0 : i1] : complex<i1>
  return %z : complex<i1>
}
