// RUN: minimlir-opt %s --unswitch-loops | filecheck %s

func.func private @use(index)

// CHECK-LABEL: @implied
// CHECK-NOT: scf.if
// CHECK: scf.for
// CHECK-NEXT: scf.for
// CHECK-NEXT: func.call
func.func @implied(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %has_rows = arith.cmpi sgt, %n, %c0 : index
  scf.for %i = %c0 to %n step %c1 {
    %has_columns = arith.cmpi ne, %i, %c0 : index
    scf.if %has_columns {
      scf.for %j = %c0 to %i step %c1 {
        scf.if %has_rows { func.call @use(%j) : (index) -> () }
      }
    }
  }
  return
}

// For the lowest index, `n - 1` is the highest.
// CHECK-LABEL: @guards_against_wrapping
// CHECK: scf.if
func.func @guards_against_wrapping(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.subi %n, %c1 : index
  %is_positive = arith.cmpi sgt, %n, %c0 : index
  scf.if %is_positive {
    scf.for %i = %c0 to %last step %c1 { func.call @use(%i) : (index) -> () }
  }
  return
}

// CHECK-LABEL: @invariant
// CHECK: scf.if %arg1 {
// CHECK-NEXT: scf.for %[[I:.*]] = %c0
// CHECK-NEXT: func.call @use(%[[I]])
// CHECK: } else {
// CHECK-NEXT: scf.for
// CHECK-NEXT: func.call @use(%arg0)
func.func @invariant(%n: index, %flag: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.if %flag { func.call @use(%i) : (index) -> () } else { func.call @use(%n) : (index) -> () }
  }
  return
}

// If the loop is empty, nothing branches on the condition.
// CHECK-LABEL: @may_be_poison
// CHECK: scf.for
// CHECK-NEXT: scf.if
func.func @may_be_poison(%n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %flag = arith.fptoui %x : f32 to i1
  scf.for %i = %c0 to %n step %c1 {
    scf.if %flag { func.call @use(%i) : (index) -> () }
  }
  return
}
