// RUN: minimlir-opt %s --convert-arith-to-llvm --convert-func-to-llvm | filecheck %s

// A symbol stays one when it is computed in the llvm dialect.
// CHECK-LABEL: llvm.func @bounds
// CHECK: affine.for
// CHECK: llvm.add
// CHECK: affine.for
func.func @bounds(%n: index) {
  affine.for %i = 0 to %n {
    %c3 = arith.constant 3 : index
    %m = arith.addi %n, %c3 : index
    affine.for %j = 0 to %m {
    }
  }
  return
}
