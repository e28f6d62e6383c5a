// RUN: minimlir-opt %s --optimize-loops=remarks --compare-each -o /dev/null 2>&1 | filecheck %s

// Rows that lie end to end are one loop. Rows with a gap between them are not.
// CHECK:     coalesce.mlir:[[# @LINE + 9]]:3: remark: coalesced %i and %j
// CHECK-NOT: coalesced
func.func @double(%dense: memref<9x7xf32>, %gapped: memref<9x7xf32, strided<[8, 1]>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c9 = arith.constant 9 : index
  %two = arith.constant 2.0 : f32

  scf.for %i = %c0 to %c9 step %c1 {
    scf.for %j = %c0 to %c7 step %c1 {
      memref.store %two, %dense[%i, %j] : memref<9x7xf32>
    }
  }
  scf.for %i = %c0 to %c9 step %c1 {
    scf.for %j = %c0 to %c7 step %c1 {
      memref.store %two, %gapped[%i, %j] : memref<9x7xf32, strided<[8, 1]>>
    }
  }
  return
}
