// RUN: minimlir-opt %s --widen-counters | filecheck %s

// CHECK-LABEL: @promised
// CHECK: %[[N:.*]] = arith.index_cast %arg0 : i32 to index
// CHECK-NOT: scf.if
// CHECK: scf.for %[[I:.*]] = %c0 to %[[N]] step %c1 {
// CHECK-NEXT: %[[AT:.*]] = arith.muli %[[I]], %[[N]] : index
// CHECK-NEXT: memref.store %arg2, %arg1[%[[AT]]]
func.func @promised(%n: i32, %a: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    %p = arith.muli %i, %n overflow<nsw> : i32
    %long = arith.extsi %p : i32 to i64
    %at = arith.index_cast %long : i64 to index
    memref.store %x, %a[%at] : memref<?xf32>
  }
  return
}

// A counter is below its bound, so one more cannot wrap.
// CHECK-LABEL: @proven
// CHECK-NOT: scf.if
// CHECK: scf.for %[[I:.*]] = %c0 to
// CHECK-NEXT: arith.addi %[[I]], %c1 : index
func.func @proven(%n: i8, %a: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  scf.for unsigned %i = %c0 to %n step %c1 : i8 {
    %p = arith.addi %i, %c1 : i8
    %at = arith.index_castui %p : i8 to index
    memref.store %x, %a[%at] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @tested
// CHECK: arith.cmpi sle, %{{.*}}, %c127 : index
// CHECK: scf.if
// CHECK: arith.muli %{{.*}} : index
// CHECK: } else {
// CHECK: arith.muli %{{.*}} : i8
func.func @tested(%n: i8, %a: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  scf.for %i = %c0 to %n step %c1 : i8 {
    %p = arith.muli %i, %n : i8
    %at = arith.index_cast %p : i8 to index
    memref.store %x, %a[%at] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @wraps
// CHECK-NOT: scf.if
// CHECK: arith.muli %{{.*}} : i8
func.func @wraps(%a: memref<256xf32>, %x: f32) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c37 = arith.constant 37 : i8
  scf.for %i = %c0 to %c37 step %c1 : i8 {
    %p = arith.muli %i, %c37 : i8
    %at = arith.index_castui %p : i8 to index
    memref.store %x, %a[%at] : memref<256xf32>
  }
  return
}

// CHECK-LABEL: @running_offset
// CHECK-NOT: iter_args
// CHECK: scf.for %[[I:.*]] = %c0 to
// CHECK-NEXT: %[[ROW:.*]] = arith.muli %[[I]], %{{.*}} : index
// CHECK-NEXT: scf.for %[[J:.*]] = %c0 to %arg0 step %c1 {
// CHECK-NEXT: arith.addi %[[ROW]], %[[J]] : index
func.func @running_offset(%n: index, %a: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 iter_args(%p = %c0) -> index {
    %end = scf.for %j = %c0 to %n step %c1 iter_args(%q = %p) -> index {
      memref.store %x, %a[%q] : memref<?xf32>
      %next = arith.addi %q, %c1 : index
      scf.yield %next : index
    }
    scf.yield %end : index
  }
  return
}

// The bound is poison if `n` is 0, when nothing uses it. So the test computes it anew.
// CHECK-LABEL: @poison_bound
// CHECK: %[[N:.*]] = arith.index_cast %arg0
// CHECK: arith.subi %[[N]], %c1 : index
// CHECK: scf.if
func.func @poison_bound(%n: i32, %a: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %last = arith.subi %n, %c1 overflow<nuw> : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    scf.for %j = %c0 to %last step %c1 : i32 {
      %p = arith.muli %i, %j : i32
      %at = arith.index_cast %p : i32 to index
      memref.store %x, %a[%at] : memref<?xf32>
    }
  }
  return
}
