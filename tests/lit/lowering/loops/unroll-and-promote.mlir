// RUN: minimlir-opt %s --optimize-loops | filecheck %s

// CHECK-LABEL: @tiny_loop_unrolls(
// CHECK-NOT: scf.for
// CHECK: memref.store %arg1, %arg0[%c1]
// CHECK-NEXT: memref.store %arg1, %arg0[%c4]
// CHECK-NEXT: return
func.func @tiny_loop_unrolls(%m: memref<6xi8>, %v: i8) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c6 = arith.constant 6 : index
  scf.for %i = %c1 to %c6 step %c3 {
    memref.store %v, %m[%i] : memref<6xi8>
  }
  return
}

// The total is touched only if the loop runs.
// CHECK-LABEL: @total(
// CHECK: %[[RUNS:.*]] = arith.cmpi sgt, %arg2, %c0
// CHECK: %[[FIRST:.*]] = scf.if %[[RUNS]]
// CHECK: scf.for
// CHECK-NOT: %arg1
// CHECK: %[[LAST:.*]] = vector.reduction <add>, %{{.*}}, %[[FIRST]]
// CHECK: scf.if %[[RUNS]]
// CHECK-NEXT: memref.store %[[LAST]], %arg1[]
func.func @total(%m: memref<?xi32>, %total: memref<i32> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %m[%i] : memref<?xi32>
    %old = memref.load %total[] : memref<i32>
    %new = arith.addi %old, %v : i32
    memref.store %new, %total[] : memref<i32>
  }
  return
}

// CHECK-LABEL: @total_may_be_an_element(
// CHECK-NOT: iter_args
// CHECK: return
func.func @total_may_be_an_element(%m: memref<?xi32>, %total: memref<i32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %m[%i] : memref<?xi32>
    %old = memref.load %total[] : memref<i32>
    %new = arith.addi %old, %v : i32
    memref.store %new, %total[] : memref<i32>
  }
  return
}
