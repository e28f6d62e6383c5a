// RUN: minimlir-opt %s --loop-invariant-code-motion --cse | filecheck %s

// The shape changes between the reshapes, so neither may leave the loop or stand for the other.
// CHECK-LABEL: @reshape_reads_its_shape(
// CHECK: affine.for
// CHECK-NEXT: memref.reshape
// CHECK-NEXT: memref.store
// CHECK-NEXT: memref.reshape
func.func @reshape_reads_its_shape(%m: memref<?xi8>, %shape: memref<1xindex>, %zero: index) {
  affine.for %i = 0 to 4 {
    %a = memref.reshape %m(%shape) : (memref<?xi8>, memref<1xindex>) -> memref<?xi8>
    memref.store %i, %shape[%zero] : memref<1xindex>
    %b = memref.reshape %m(%shape) : (memref<?xi8>, memref<1xindex>) -> memref<?xi8>
    "test.use"(%a, %b) : (memref<?xi8>, memref<?xi8>) -> ()
  }
  return
}
