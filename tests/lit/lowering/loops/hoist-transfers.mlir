// RUN: minimlir-opt %s --transform-interpreter | filecheck %s

// The accumulator leaves the loop if that runs, in the body for arguments that are apart.
// CHECK: memref.distinct_objects
// CHECK: scf.if
// CHECK: vector.mask {{.*}} vector.transfer_read
// CHECK-NEXT: scf.for {{.*}} -> (vector<4x8xf32>)
// CHECK: scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: vector.mask {{.*}} vector.transfer_write
func.func @f(%A: memref<?x?xf32>, %B: memref<?x?xf32>, %C: memref<?x?xf32>, %K: index, %M: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %z = arith.constant 0.0 : f32
  scf.for %k = %c0 to %K step %c1 {
    %s = memref.subview %C[%M, 0] [4, 8] [1, 1] : memref<?x?xf32> to memref<4x8xf32, strided<[?, 1], offset: ?>>
    %m = vector.create_mask %M, %K : vector<4x8xi1>
    %a = vector.transfer_read %A[%k, %c0], %z : memref<?x?xf32>, vector<4xf32>
    %b = vector.transfer_read %B[%k, %c0], %z : memref<?x?xf32>, vector<8xf32>
    %c = vector.mask %m { vector.transfer_read %s[%c0, %c0], %z : memref<4x8xf32, strided<[?, 1], offset: ?>>, vector<4x8xf32> } : vector<4x8xi1> -> vector<4x8xf32>
    %d = vector.mask %m { vector.outerproduct %a, %b, %c : vector<4xf32>, vector<8xf32> } : vector<4x8xi1> -> vector<4x8xf32>
    vector.mask %m { vector.transfer_write %d, %s[%c0, %c0] : vector<4x8xf32>, memref<4x8xf32, strided<[?, 1], offset: ?>> } : vector<4x8xi1>
  }
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.hoist_redundant_vector_transfers %f : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
