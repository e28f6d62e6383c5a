// RUN: minimlir-opt %s --delinearize-subscripts | filecheck %s

// CHECK-LABEL: @three_subscripts
// CHECK-NOT: scf.if
// CHECK: %[[VIEW:.*]] = memref.expand_shape {{.*}} into memref<?x?x16xf32>
// CHECK-NEXT: scf.for %[[I:.*]] = %c0
// CHECK-NEXT: scf.for %[[J:.*]] = %c0
// CHECK-NEXT: scf.for %[[K:.*]] = %c0
// CHECK-NEXT: memref.store %arg2, %[[VIEW]][%[[I]], %[[J]], %[[K]]]
func.func @three_subscripts(%n: index, %a: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      scf.for %k = %c0 to %c16 step %c1 {
        %plane = arith.muli %i, %n : index
        %row = arith.addi %plane, %j : index
        %start = arith.shli %row, %c4 : index
        %at = arith.addi %start, %k : index
        memref.store %x, %a[%at] : memref<?xf32>
      }
    }
  }
  return
}

// The neighbour above is a row back, and the offset goes into the view.
// CHECK-LABEL: @leading_dimension
// CHECK: scf.if
// CHECK: memref.reinterpret_cast %arg3 to offset: [%arg2]
// CHECK: scf.for %[[I:.*]] = %c1
// CHECK-NEXT: %[[ABOVE:.*]] = arith.addi %[[I]], %c-1
// CHECK-NEXT: scf.for %[[J:.*]] = %c0
// CHECK-NEXT: memref.load %[[VIEW:.*]][%[[ABOVE]], %[[J]]]
// CHECK-NEXT: memref.store %{{.*}}, %[[VIEW]][%[[I]], %[[J]]]
// CHECK: } else {
// CHECK: memref.load %arg3[
func.func @leading_dimension(%n: index, %lda: index, %offset: index, %a: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %row = arith.muli %i, %lda : index
      %start = arith.addi %row, %offset : index
      %at = arith.addi %start, %j : index
      %above = arith.subi %at, %lda : index
      %x = memref.load %a[%above] : memref<?xf32>
      memref.store %x, %a[%at] : memref<?xf32>
    }
  }
  return
}

// The last column is the first of the next row, so no test could pass.
// CHECK-LABEL: @runs_into_the_next_row
// CHECK-NOT: memref.expand_shape
func.func @runs_into_the_next_row(%n: index, %a: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.addi %n, %c1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %end step %c1 {
      %row = arith.muli %i, %n : index
      %at = arith.addi %row, %j : index
      memref.store %x, %a[%at] : memref<?xf32>
    }
  }
  return
}
