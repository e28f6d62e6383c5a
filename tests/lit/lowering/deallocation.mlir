// RUN: minimlir-opt %s --split-input-file --verify-diagnostics --buffer-deallocation-pipeline | FileCheck %s

!T = memref<4xf32>

// A buffer ends right after its last use, and a second result gets a buffer of its own.
// CHECK-LABEL: @chain
//       CHECK: %[[A:.*]] = memref.alloc
//       CHECK: memref.copy %[[A]], %[[B:.*]] :
//  CHECK-NEXT: memref.dealloc %[[A]]
//  CHECK-NEXT: memref.copy
//  CHECK-NEXT: %[[C:.*]] = bufferization.clone %[[B]]
//  CHECK-NEXT: %[[D:.*]] = bufferization.clone %arg0
//  CHECK-NEXT: return %[[B]], %[[C]], %[[D]]
func.func @chain(%x: !T) -> (!T, !T, !T) {
  %a = memref.alloc() : !T
  %b = memref.alloc() : !T
  memref.copy %a, %b : !T to !T
  memref.copy %b, %x : !T to !T
  return %b, %b, %x : !T, !T, !T
}

// Each iteration frees the oldest buffer, with no flag.
// CHECK-LABEL: @rotate
//       CHECK: %[[R:.*]]:2 = scf.for {{.*}} iter_args(%[[OLD:[^ ]*]] = {{.*}} -> (memref<4xf32>, memref<4xf32>) {
//  CHECK-NEXT:   memref.alloc
//  CHECK-NEXT:   memref.copy
//  CHECK-NEXT:   memref.dealloc %[[OLD]]
//  CHECK-NEXT:   scf.yield
//  CHECK-NEXT: }
//  CHECK-NEXT: memref.dealloc %[[R]]#0
//  CHECK-NEXT: return %[[R]]#1
func.func @rotate(%n: index) -> !T {
  %a = memref.alloc() : !T
  %b = memref.alloc() : !T
  %r:2 = scf.for %i = %n to %n step %n iter_args(%old = %a, %last = %b) -> (!T, !T) {
    %new = memref.alloc() : !T
    memref.copy %old, %new : !T to !T
    scf.yield %last, %new : !T, !T
  }
  return %r#1 : !T
}

// The first iteration only borrows.
// CHECK-LABEL: @from_argument
//       CHECK: iter_args(%[[OLD:[^ ]*]] = %arg0, %[[OWNS:[^ ]*]] = %false)
//       CHECK:   scf.if %[[OWNS]]
//  CHECK-NEXT:     memref.dealloc %[[OLD]]
//       CHECK: else
//  CHECK-NEXT:   bufferization.clone
func.func @from_argument(%x: !T) -> !T {
  %r = affine.for %i = 0 to 4 iter_args(%old = %x) -> !T {
    %new = memref.alloc() : !T
    memref.copy %old, %new : !T to !T
    affine.yield %new : !T
  }
  return %r : !T
}

// CHECK-LABEL: @by_hand
//       CHECK: memref.dealloc %arg0
//  CHECK-NEXT: memref.alloc
//  CHECK-NEXT: call @by_hand
//  CHECK-NEXT: memref.alloc
//  CHECK-NEXT: memref.store
//  CHECK-NEXT: return
func.func @by_hand(%x: !T, %slot: memref<!T>) {
  memref.dealloc %x : !T
  %a = memref.alloc() : !T
  call @by_hand(%a, %slot) : (!T, memref<!T>) -> ()
  %b = memref.alloc() : !T
  memref.store %b, %slot[] : memref<!T>
  return
}

// A buffer lasts for as long as its address is in use.
// CHECK-LABEL: @address
//       CHECK: extract_aligned_pointer
//       CHECK: vector.print
//  CHECK-NEXT: memref.dealloc
func.func @address() {
  %a = memref.alloc() : !T
  %p = memref.extract_aligned_pointer_as_index %a : !T -> index
  %q = arith.index_cast %p : index to i64
  vector.print %q : i64
  return
}

// -----

// expected-error @+1 {{gives away a buffer that it may also free}}
func.func @freed_or_returned(%c: i1, %x: memref<f32>) -> memref<f32> {
  %a = memref.alloc() : memref<f32>
  %r = scf.if %c -> memref<f32> {
    memref.dealloc %a : memref<f32>
    scf.yield %x : memref<f32>
  } else {
    scf.yield %a : memref<f32>
  }
  return %r : memref<f32>
}

// -----

// expected-error @+1 {{chooses among 'memref.view's}}
func.func @views(%c: i1, %at: index, %x: memref<f32>) -> memref<f32> {
  %a = memref.alloc() : memref<8xi8>
  %v = memref.view %a[%at][] : memref<8xi8> to memref<f32>
  %r = arith.select %c, %v, %x : memref<f32>
  return %r : memref<f32>
}
