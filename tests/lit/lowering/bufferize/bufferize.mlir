// RUN: minimlir-opt %s --one-shot-bufferize=bufferize-function-boundaries | FileCheck %s
// RUN: minimlir-opt %s --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" --compare-each | FileCheck %s --check-prefix=IDENTITY
// RUN: minimlir-opt %s --one-shot-bufferize="bufferize-function-boundaries by-value buffer-alignment=16" | FileCheck %s --check-prefix=COPY
// RUN: minimlir-opt %s --one-shot-bufferize="copy-before-write buffer-alignment=16" | FileCheck %s --check-prefixes=COPY,INSIDE
// RUN: not minimlir-opt %s --one-shot-bufferize=buffer-alignment=3 2>&1 | FileCheck %s --check-prefix=ALIGNMENT
// RUN: not minimlir-opt %s --one-shot-bufferize=unknown-type-conversion=flat 2>&1 | FileCheck %s --check-prefix=LAYOUT

// ALIGNMENT: error: {{.*}}buffer-alignment must be a power of two, not 3
// LAYOUT: error: {{.*}}must be one of {{.*}}, not 'flat'

!row = tensor<4xi32>
!pair = tensor<2xi32>

// CHECK-LABEL: @insert(%arg0: memref<4xi32, strided<[?], offset: ?>>,
// CHECK-NEXT: memref.store %arg1, %arg0[%arg2]
// CHECK-NEXT: return %arg0
// IDENTITY-LABEL: @insert(%arg0: memref<4xi32>, %arg1: i32, %arg2: index) -> memref<4xi32>
// COPY-LABEL: @insert(
// INSIDE-SAME: %arg0: tensor<4xi32>
// INSIDE-NEXT: bufferization.to_buffer %arg0
// COPY-NEXT: %alloc = memref.alloc() {alignment = 16 : i64}
// COPY-NEXT: memref.copy
// COPY-NEXT: memref.store %arg1, %alloc[%arg2]
// INSIDE-NEXT: bufferization.to_tensor %alloc
func.func @insert(%t: !row, %x: i32, %i: index) -> !row {
  %new = tensor.insert %x into %t[%i] : !row
  return %new : !row
}

// CHECK-LABEL: @tiles(
// CHECK-NOT: memref.alloc
// CHECK: scf.for
// CHECK-NEXT: %subview = memref.subview
// CHECK-NEXT: linalg.fill {{.*}} outs(%subview
// CHECK-NEXT: scf.yield
func.func @tiles(%t: !row, %x: i32) -> !row {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c2 iter_args(%a = %t) -> !row {
    %tile = tensor.extract_slice %a[%i] [2] [1] : !row to !pair
    %full = linalg.fill ins(%x : i32) outs(%tile : !pair) -> !pair
    %new = tensor.insert_slice %full into %a[%i] [2] [1] : !pair into !row
    scf.yield %new : !row
  }
  return %r : !row
}

// CHECK-LABEL: @swap(
// CHECK-NOT: memref.alloc
// CHECK: linalg.add
// CHECK-NOT: memref.alloc
func.func @swap(%t: !row, %u: !row, %n: index) -> (!row, !row) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t, %b = %u) -> (!row, !row) {
    %sum = linalg.add ins(%a, %b : !row, !row) outs(%a : !row) -> !row
    scf.yield %b, %sum : !row, !row
  }
  return %r#0, %r#1 : !row, !row
}

func.func private @double(%t: !pair) -> !pair {
  %sum = linalg.add ins(%t, %t : !pair, !pair) outs(%t : !pair) -> !pair
  return %sum : !pair
}

// A callee that needs the identity layout works on a copy of the slice, which must go back.
// CHECK-LABEL: @call_on_a_slice(
// CHECK-NOT: memref.copy
// CHECK: call @double(
// CHECK-NEXT: return
// IDENTITY-LABEL: @call_on_a_slice(
// IDENTITY: memref.copy %subview, %alloc
// IDENTITY-NEXT: call @double(%alloc)
// IDENTITY-NEXT: memref.copy %alloc, %subview
func.func @call_on_a_slice(%t: !row) -> !row {
  %part = tensor.extract_slice %t[0] [2] [2] : !row to !pair
  %twice = call @double(%part) : (!pair) -> !pair
  %new = tensor.insert_slice %twice into %t[0] [2] [2] : !pair into !row
  return %new : !row
}
