// RUN: minimlir-opt %s --split-input-file --transform-interpreter --cse --verify-diagnostics | filecheck %s

// A size that is known to fit its lanes needs a mask and no loop.
// CHECK-LABEL: func @masked
// CHECK-NOT: scf.while
// CHECK: vector.create_mask {{.*}} : vector<4x8xi1>
// CHECK: vector.mask {{.*}} { vector.multi_reduction <maximumf>, {{.*}} [1] : vector<4x8xf32> to vector<4xf32> }
// CHECK: vector.transfer_write
func.func @masked(%a: memref<4x?xf32>, %out: memref<4xf32>, %n: index) {
  %size = affine.min affine_map<(n) -> (n, 8)>(%n)
  %part = memref.subview %a[0, 0] [4, %size] [1, 1] : memref<4x?xf32> to memref<4x?xf32, strided<[?, 1]>>
  linalg.reduce { arith.maximumf } ins(%part : memref<4x?xf32, strided<[?, 1]>>) outs(%out : memref<4xf32>) dimensions = [1]
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.reduce"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize %op vector_sizes [4, 8] : !transform.any_op
    transform.yield
  }
}

// -----

// The children that cannot be vectorized stay.
// CHECK-LABEL: func @children
// CHECK: vector.contract {{.*}} : vector<2x3xf16>, vector<{{3x4|4x3}}xf16> into vector<2x4xf32>
// CHECK: linalg.copy
func.func @children(%a: memref<2x3xf16>, %b: memref<3x4xf16>, %c: memref<2x4xf32>, %x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.matmul ins(%a, %b : memref<2x3xf16>, memref<3x4xf16>) outs(%c : memref<2x4xf32>)
  linalg.copy ins(%x : memref<?xf32>) outs(%y : memref<?xf32>)
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize_children_and_apply_patterns %f {fold_type_extensions_into_contract} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// CHECK-LABEL: func @patterns
// CHECK: %[[ROW:.*]] = vector.transfer_read {{.*}} : memref<4x4xf32>, vector<4xf32>
// CHECK: vector.broadcast %[[ROW]] : vector<4xf32> to vector<2x4xf32>
// CHECK-NOT: vector.mask
// CHECK: vector.transfer_write {{.*}}], %{{.*}} : vector<2x4xf32>, memref<4x4xf32>
// CHECK: arith.negf {{.*}} : vector<4xf32>
func.func @patterns(%a: memref<4x4xf32>, %i: index, %pad: f32, %mask: vector<2x4xi1>, %one: vector<1x4xf32>) -> vector<1x4xf32> {
  %v = vector.transfer_read %a[%i, %i], %pad {permutation_map = affine_map<(i, j) -> (0, j)>, in_bounds = [true, false]} : memref<4x4xf32>, vector<2x4xf32>
  vector.mask %mask { vector.transfer_write %v, %a[%i, %i] : vector<2x4xf32>, memref<4x4xf32> } : vector<2x4xi1>
  %r = arith.negf %one : vector<1x4xf32>
  return %r : vector<1x4xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    transform.apply_patterns to %root {
      transform.apply_patterns.vector.transfer_permutation_patterns
      transform.apply_patterns.vector.lower_masked_transfers
      transform.apply_patterns.vector.cast_away_vector_leading_one_dim
    } : !transform.any_op
    transform.yield
  }
}

// -----

func.func @in_place(%a: memref<4x4xf32>, %b: memref<4x4xf32>) {
  // expected-note @+1 {{this is the payload op}}
  linalg.matmul ins(%a, %b : memref<4x4xf32>, memref<4x4xf32>) outs(%a : memref<4x4xf32>)
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @+1 {{cannot vectorize: operand #0 overlaps operand #2}}
    transform.structured.vectorize %op : !transform.any_op
    transform.yield
  }
}

// -----

func.func @ordered(%a: memref<4xf32>, %out: memref<f32>) {
  // expected-note @+1 {{this is the payload op}}
  linalg.reduce { arith.subf } ins(%a : memref<4xf32>) outs(%out : memref<f32>) dimensions = [0]
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.reduce"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @+1 {{operand #1 is not updated by one associative combiner}}
    transform.structured.vectorize %op : !transform.any_op
    transform.yield
  }
}
