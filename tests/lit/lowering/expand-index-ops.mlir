// RUN: minimlir-opt %s --affine-expand-index-ops | filecheck %s

// The affine access needs an affine index. The other one does not.
// CHECK-LABEL: func @f
// CHECK:      %[[AT:.*]] = affine.linearize_index
// CHECK-NEXT: affine.load %arg0[%[[AT]]]
// CHECK-NEXT: %[[ROW:.*]] = arith.muli
// CHECK-NEXT: %[[OTHER:.*]] = arith.addi
// CHECK-NEXT: memref.store %{{.*}}, %arg0[%[[OTHER]]]
func.func @f(%m: memref<?xf32>, %n: index) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %at = affine.linearize_index [%i, %j] by (%n) : index
      %x = affine.load %m[%at] : memref<?xf32>
      %other = affine.linearize_index [%j, %i] by (%n) : index
      memref.store %x, %m[%other] : memref<?xf32>
    }
  }
  return
}
