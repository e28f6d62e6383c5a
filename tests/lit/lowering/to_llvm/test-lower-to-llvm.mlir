// RUN: minimlir-opt %s --test-lower-to-llvm | FileCheck %s --check-prefixes=CHECK,ORDERED
// RUN: minimlir-opt %s --test-lower-to-llvm=reassociate-fp-reductions | FileCheck %s --check-prefixes=CHECK,FREE

// CHECK-LABEL: llvm.func @sum
// CHECK: llvm.intr.vector.reduce.fadd
// ORDERED-NOT: reassoc
// FREE-SAME: reassoc
func.func @sum(%m: memref<8xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %v = vector.load %m[%c0] : memref<8xf32>, vector<8xf32>
  %sum = vector.reduction <add>, %v : vector<8xf32> into f32
  return %sum : f32
}
