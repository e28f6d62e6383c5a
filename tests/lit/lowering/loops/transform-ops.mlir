// RUN: minimlir-opt %s --split-input-file --transform-interpreter --test-transform-dialect-erase-schedule --canonicalize --verify-diagnostics | filecheck %s

// CHECK-LABEL: @peeled_tiles_are_static
// CHECK: scf.for
// CHECK-NEXT: tensor.extract_slice {{.*}} to tensor<4xf32>
// CHECK: scf.for
// CHECK-NOT: affine.min
// CHECK: tensor.extract_slice {{.*}} to tensor<?xf32>
func.func @peeled_tiles_are_static(%x: tensor<?xf32>, %y: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %n step %c4 iter_args(%t = %y) -> tensor<?xf32> {
    %m = affine.min affine_map<(i)[n] -> (4, n - i)>(%i)[%n]
    %s = tensor.extract_slice %x[%i] [%m] [1] : tensor<?xf32> to tensor<?xf32>
    %u = tensor.insert_slice %s into %t[%i] [%m] [1] : tensor<?xf32> into tensor<?xf32>
    scf.yield %u : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %l = transform.structured.match ops{["scf.for"]} in %root : (!transform.any_op) -> !transform.op<"scf.for">
    %main, %rest = transform.loop.peel %l : (!transform.op<"scf.for">) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// CHECK-LABEL: @an_accumulator_is_carried
// CHECK: arith.muli
// CHECK: vector.transfer_read
// CHECK-NEXT: scf.for {{.*}} -> (vector<4xi32>)
// CHECK-NEXT: arith.addi
// CHECK-NEXT: scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: vector.transfer_write
func.func @an_accumulator_is_carried(%x: tensor<8xi32>, %v: vector<4xi32>, %pad: i32) -> tensor<8xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%t = %x) -> tensor<8xi32> {
    %a = vector.transfer_read %t[%c4], %pad : tensor<8xi32>, vector<4xi32>
    %w = arith.muli %v, %v : vector<4xi32>
    %b = arith.addi %a, %w : vector<4xi32>
    %u = vector.transfer_write %b, %t[%c4] : vector<4xi32>, tensor<8xi32>
    scf.yield %u : tensor<8xi32>
  }
  return %r : tensor<8xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %l = transform.structured.match ops{["scf.for"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.loop.hoist_loop_invariant_subsets %l : !transform.any_op
    transform.yield
  }
}

// -----

// CHECK-LABEL: @narrow_loops_become_one
// CHECK: arith.muli %arg1, %arg1
// CHECK: scf.for
// CHECK-NOT: scf.for
// CHECK-COUNT-2: arith.xori
// CHECK: scf.for
// CHECK-NOT: scf.for
func.func @narrow_loops_become_one(%n: i32, %step: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %r = scf.for %i = %c0 to %n step %step iter_args(%a = %n) -> i32 : i32 {
    %q = scf.for %j = %c0 to %n step %step iter_args(%b = %a) -> i32 : i32 {
      %k = arith.muli %step, %step : i32
      %c = arith.addi %b, %k : i32
      %d = arith.xori %c, %j : i32
      scf.yield %d : i32
    }
    scf.yield %q : i32
  } {top}
  return %r : i32
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %l = transform.structured.match attributes {top} in %root : (!transform.any_op) -> !transform.any_op
    %one = transform.loop.coalesce %l : (!transform.any_op) -> !transform.any_op
    transform.apply_licm to %one : !transform.any_op
    transform.loop.unroll %one {factor = 2} : !transform.any_op
    transform.yield
  }
}

// -----

// CHECK-LABEL: @only_the_target_gets_buffers
// CHECK: memref.alloca
// CHECK-NOT: memref.dealloc
// CHECK: memref.alloc()
// CHECK-NEXT: scf.for
// CHECK-LABEL: @other
// CHECK-NEXT: tensor.insert
func.func @only_the_target_gets_buffers(%x: f32, %n: index, %out: memref<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %small = memref.alloc() : memref<f32>
  memref.copy %out, %small : memref<f32> to memref<f32>
  memref.dealloc %small : memref<f32>
  scf.for %i = %c0 to %n step %c1 {
    %e = tensor.empty() : tensor<64xf32>
    %t = tensor.insert %x into %e[%i] : tensor<64xf32>
    %y = tensor.extract %t[%n] : tensor<64xf32>
    memref.store %y, %out[] : memref<f32>
  }
  return
}
func.func @other(%x: f32, %t: tensor<f32>) -> tensor<f32> {
  %u = tensor.insert %x into %t[] : tensor<f32>
  return %u : tensor<f32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %all = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %f, %other = transform.split_handle %all : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.bufferization.eliminate_empty_tensors %f : !transform.any_op
    %g = transform.bufferization.one_shot_bufferize %f : (!transform.any_op) -> !transform.any_op
    transform.bufferization.buffer_loop_hoisting %g : !transform.any_op
    transform.apply_patterns to %g {
      transform.apply_patterns.memref.alloc_to_alloca size_limit(32)
    } : !transform.any_op
    transform.yield
  }
}

// -----

// CHECK-LABEL: @rows_share_a_loop
// CHECK: affine.for {{.*}} step 2
// CHECK: affine.for
// CHECK-COUNT-2: affine.store
func.func @rows_share_a_loop(%a: memref<4x4xf32>, %x: f32) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      affine.store %x, %a[%i, %j] : memref<4x4xf32>
    }
  } {top}
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %l = transform.structured.match attributes {top} in %root : (!transform.any_op) -> !transform.any_op
    transform.loop.unroll_and_jam %l {factor = 2} : !transform.any_op
    %m = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @shared(%t: tensor<4xf32>) -> tensor<4xf32> {
  // expected-note @+1 {{this is the payload op}}
  %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<4xf32> {
    scf.forall.in_parallel {}
  }
  return %r : tensor<4xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %l = transform.structured.match ops{["scf.forall"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @+1 {{it has shared tensors, so bufferize it first}}
    transform.loop.forall_to_for %l : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
