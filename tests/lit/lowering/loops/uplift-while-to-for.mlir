// RUN: minimlir-opt %s --test-scf-uplift-while-to-for | filecheck %s

// CHECK-LABEL: @final_value
// CHECK: %[[END:.*]] = arith.maxsi %arg0, %c0_i32
// CHECK-NEXT: scf.for %[[I:.*]] = %c0_i32 to %arg0 step %c1_i32
// CHECK-NEXT: memref.store %[[I]]
// CHECK-NEXT: }
// CHECK-NEXT: return %[[END]]
func.func @final_value(%n: i32, %out: memref<i32>) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = scf.while (%i = %zero) : (i32) -> i32 {
    %more = arith.cmpi sgt, %n, %i : i32
    scf.condition(%more) %i : i32
  } do {
  ^body(%i: i32):
    memref.store %i, %out[] : memref<i32>
    %next = arith.addi %i, %one : i32
    scf.yield %next : i32
  }
  return %end : i32
}

// The conditional shows that the first iteration is due, and the second counter is the first plus 1.
// CHECK-LABEL: @rotated
// CHECK: scf.if
// CHECK-NEXT: scf.for %[[I:.*]] = %c0 to %arg0 step %c1 {
// CHECK-NEXT: %[[J:.*]] = arith.addi %[[I]], %c1
// CHECK-NEXT: memref.store %[[J]], %arg1[%[[I]]]
// CHECK-NEXT: }
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @rotated(%n: index, %out: memref<?xindex>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %any = arith.cmpi sgt, %n, %zero : index
  scf.if %any {
    %ends:2 = scf.while (%i = %zero, %j = %one) : (index, index) -> (index, index) {
      memref.store %j, %out[%i] : memref<?xindex>
      %next_i = arith.addi %i, %one : index
      %next_j = arith.addi %j, %one : index
      %more = arith.cmpi ne, %next_i, %n : index
      scf.condition(%more) %next_i, %next_j : index, index
    } do {
    ^body(%i: index, %j: index):
      scf.yield %i, %j : index, index
    }
  }
  return
}

// CHECK-LABEL: @may_wrap
// CHECK: %[[FITS:.*]] = arith.cmpi sle, %arg0, %c125_i8
// CHECK: scf.if %[[FITS]]
// CHECK: scf.for
// CHECK: } else {
// CHECK-NEXT: scf.while
func.func @may_wrap(%n: i8, %out: memref<i8>) {
  %zero = arith.constant 0 : i8
  %three = arith.constant 3 : i8
  %end = scf.while (%i = %zero) : (i8) -> i8 {
    %more = arith.cmpi slt, %i, %n : i8
    scf.condition(%more) %i : i8
  } do {
  ^body(%i: i8):
    memref.store %i, %out[] : memref<i8>
    %next = arith.addi %i, %three : i8
    scf.yield %next : i8
  }
  return
}

// CHECK-LABEL: @bound_changes
// CHECK-NOT: scf.for
func.func @bound_changes(%bound: memref<i32>) {
  %one = arith.constant 1 : i32
  %end = scf.while (%i = %one) : (i32) -> i32 {
    %n = memref.load %bound[] : memref<i32>
    %more = arith.cmpi slt, %i, %n : i32
    scf.condition(%more) %i : i32
  } do {
  ^body(%i: i32):
    memref.store %i, %bound[] : memref<i32>
    %next = arith.addi %i, %one : i32
    scf.yield %next : i32
  }
  return
}
