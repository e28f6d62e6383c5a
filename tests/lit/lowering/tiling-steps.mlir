// RUN: minimlir-opt %s --split-input-file --transform-interpreter --verify-diagnostics | FileCheck %s

// A tile is static where its size divides the loop, and the fill is fused into the destination.
// CHECK-LABEL: func @fused
// CHECK-NOT: linalg.fill
// CHECK: scf.for
// CHECK: scf.for
// CHECK: affine.min
// CHECK: linalg.fill {{.*}} -> tensor<4x?xf32>
// CHECK: linalg.matmul {{.*}} -> tensor<4x?xf32>
module attributes {transform.with_named_sequence} {
  func.func @fused(%a: tensor<8x8xf32>, %c: tensor<8x8xf32>, %x: f32) -> tensor<8x8xf32> {
    %0 = linalg.fill ins(%x : f32) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
    %1 = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%0 : tensor<8x8xf32>) -> tensor<8x8xf32>
    return %1 : tensor<8x8xf32>
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %new:3 = transform.structured.fuse %op tile_sizes [4, 3] : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  func.func @race(%a: memref<8xf32>, %c: memref<f32>) {
    // expected-note @below {{this is the payload op}}
    linalg.dot ins(%a, %a : memref<8xf32>, memref<8xf32>) outs(%c : memref<f32>)
    return
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.dot"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{threads would race on the reduction along d0}}
    %new:2 = transform.structured.tile_using_forall %op num_threads [2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  func.func @overlap(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
    // expected-note @below {{this is the payload op}}
    linalg.matmul ins(%a, %c : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
    return
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{operand #1 overlaps operand #2, which it writes}}
    %new:2 = transform.structured.tile_using_for %op tile_sizes [0, 0, 2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
