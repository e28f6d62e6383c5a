// RUN: minimlir-opt %s --transform-interpreter --split-input-file --verify-diagnostics | FileCheck %s

// The products of the padding are -0.0, which changes no sum.
// CHECK-DAG: arith.constant -0.0
// CHECK: tensor.pad %arg0 low
// CHECK: tensor.pad %arg1 nofold
// CHECK: linalg.matmul ins({{.*}} : tensor<4x?xf32>, tensor<?x8xf32>) outs({{.*}} : tensor<4x8xf32>)
// CHECK: tensor.extract_slice
// CHECK: bufferization.materialize_in_destination %{{.*}} in %arg2
func.func @f(%a: tensor<4x?xf32>, %b: tensor<?x5xf32>, %c: tensor<4x5xf32>) -> tensor<4x5xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<4x?xf32>, tensor<?x5xf32>) outs(%c : tensor<4x5xf32>) -> tensor<4x5xf32>
  return %0 : tensor<4x5xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %r:3 = transform.structured.pad %op pad_to_multiple_of [4, 2] use_prescribed_tensor_shapes
      {padding_dimensions = [1, 2], nofold_flags = [0, 1]} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

func.func @f(%a: tensor<4x?xf32>, %b: tensor<?x5xf32>, %c: tensor<4x5xf32>) -> tensor<4x5xf32> {
  // expected-note @below {{this is the payload op}}
  %0 = linalg.matmul ins(%a, %b : tensor<4x?xf32>, tensor<?x5xf32>) outs(%c : tensor<4x5xf32>) -> tensor<4x5xf32>
  return %0 : tensor<4x5xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{the size of d2 has no constant bound}}
    %r:3 = transform.structured.pad %op {padding_dimensions = [2]} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

func.func @f(%a: tensor<4x3xf32>, %b: tensor<3x5xf32>, %c: tensor<4x5xf32>) -> tensor<4x5xf32> {
  // expected-note @below {{this is the payload op}}
  %0 = linalg.matmul ins(%a, %b : tensor<4x3xf32>, tensor<3x5xf32>) outs(%c : tensor<4x5xf32>) -> tensor<4x5xf32>
  return %0 : tensor<4x5xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{padding with [1.0, 1.0, 0.0] might change a result}}
    %r:3 = transform.structured.pad %op pad_to_multiple_of [4] {padding_dimensions = [2], padding_values = [1.0 : f32, 1.0 : f32]} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

func.func @f(%a: tensor<4x?xf32>, %b: tensor<?x5xf32>, %c: tensor<4x5xf32>) -> tensor<4x5xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<4x?xf32>, tensor<?x5xf32>) outs(%c : tensor<4x5xf32>) -> tensor<4x5xf32>
  return %0 : tensor<4x5xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{needs a number to pad a tensor<4x?xf32> with, not 0 : i32}}
    %r:3 = transform.structured.pad %op {padding_values = [0 : i32]} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// CHECK: memref.alloc() {alignment = 32 : i64} : memref<8xf32, 3>
// CHECK-NOT: linalg.copy
// CHECK: linalg.generic
// CHECK: linalg.copy
// CHECK-NEXT: memref.dealloc
func.func @f(%a: memref<64xf32>, %b: memref<64xf32>, %i: index) {
  %n = affine.min affine_map<(i) -> (i, 8)>(%i)
  %x = memref.subview %a[0] [%n] [1] : memref<64xf32> to memref<?xf32, strided<[1]>>
  %y = memref.subview %b[1] [%n] [1] : memref<64xf32> to memref<?xf32, strided<[1], offset: 1>>
  linalg.exp ins(%x : memref<?xf32, strided<[1]>>) outs(%y : memref<?xf32, strided<[1], offset: 1>>)
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.exp"]} in %root : (!transform.any_op) -> !transform.any_op
    %p = transform.structured.promote %op {operands_to_promote = [1], alignment = 32, memory_space = 3} : (!transform.any_op) -> !transform.any_op
    %g = transform.structured.generalize %p : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @f(%a: memref<64xf32>, %b: memref<64xf32>, %i: index) {
  %n = affine.min affine_map<(i) -> (i, 8)>(%i)
  %x = memref.subview %a[0] [%n] [1] : memref<64xf32> to memref<?xf32, strided<[1]>>
  %y = memref.subview %a[1] [%n] [1] : memref<64xf32> to memref<?xf32, strided<[1], offset: 1>>
  // expected-note @below {{this is the payload op}}
  linalg.exp ins(%x : memref<?xf32, strided<[1]>>) outs(%y : memref<?xf32, strided<[1], offset: 1>>)
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.exp"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{operand #0 overlaps operand #1, which it writes}}
    %p = transform.structured.promote %op : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @f(%a: memref<64xf32>, %b: memref<64xf32>, %i: index) {
  %n = affine.min affine_map<(i) -> (i, 8)>(%i)
  %x = memref.subview %a[0] [%n] [1] : memref<64xf32> to memref<?xf32, strided<[1]>>
  %y = memref.subview %b[1] [%n] [1] : memref<64xf32> to memref<?xf32, strided<[1], offset: 1>>
  // expected-note @below {{this is the payload op}}
  linalg.exp ins(%x : memref<?xf32, strided<[1]>>) outs(%y : memref<?xf32, strided<[1], offset: 1>>)
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.exp"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{a full tile may be larger than operand #0}}
    %p = transform.structured.promote %op {use_full_tiles_by_default} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// CHECK-COUNT-4: linalg.generic
// CHECK-SAME: {last}
func.func @f(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<2x3xf32>) outs(%x : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    %g = transform.structured.decompose_interface %op : (!transform.any_op) -> !transform.any_op
    transform.annotate %g "last" : !transform.any_op
    transform.yield
  }
}

// -----

// Only the pack of a single tile is decomposed.
// CHECK: linalg.fill
// CHECK: tensor.insert_slice %arg0
// CHECK: tensor.insert_slice {{.*}} tensor<4xf32> into tensor<1x4xf32>
// CHECK: linalg.pack
func.func @f(%x: tensor<3xf32>, %v: f32, %p: tensor<1x4xf32>, %q: tensor<3x1xf32>) -> (tensor<1x4xf32>, tensor<3x1xf32>) {
  %0 = linalg.pack %x padding_value(%v : f32) inner_dims_pos = [0] inner_tiles = [4] into %p : tensor<3xf32> -> tensor<1x4xf32>
  %1 = linalg.pack %x inner_dims_pos = [0] inner_tiles = [1] into %q : tensor<3xf32> -> tensor<3x1xf32>
  return %0, %1 : tensor<1x4xf32>, tensor<3x1xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %op {
      transform.apply_patterns.linalg.decompose_pack_unpack
      transform.apply_patterns.linalg.decompose_pad
    } : !transform.any_op
    transform.yield
  }
}

// -----

// CHECK: %[[AT:.*]] = affine.apply
// CHECK-NEXT: memref.load %arg0[%[[AT]]]
func.func @f(%m: memref<8xf32>, %i: index) -> f32 {
  %s = memref.subview %m[1] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 1>>
  %0 = memref.load %s[%i] : memref<4xf32, strided<[1], offset: 1>>
  return %0 : f32
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %op {
      transform.apply_patterns.memref.fold_memref_alias_ops
    } : !transform.any_op
    transform.yield
  }
}
