// RUN: minimlir-opt %s --convert-vector-to-llvm | filecheck %s

// The tiles that fill their vectors get a loop whose mask is constant.
// CHECK: %[[FULL:.*]] = llvm.icmp "sge"
// CHECK: scf.if %[[FULL]]
// CHECK: llvm.mlir.constant(dense<true>
// CHECK: scf.for
// CHECK: else
// CHECK: scf.for
func.func @f(%a: memref<?x?xf32>, %rows: index, %n: index, %v: vector<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %mask = vector.create_mask %n : vector<8xi1>
  scf.for %i = %c0 to %rows step %c1 {
    vector.transfer_write %v, %a[%i, %c0], %mask {in_bounds = [true]} : vector<8xf32>, memref<?x?xf32>
  }
  return
}
