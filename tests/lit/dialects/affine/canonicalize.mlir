// RUN: minimlir-opt %s --canonicalize --mlir-print-local-scope | filecheck %s

// CHECK-LABEL: @chain
// CHECK-NEXT: affine.apply affine_map<()[s0] -> (s0 * 3 + 6)>()[%arg0]
// CHECK-NEXT: return
func.func @chain(%x: index) -> index {
  %a = affine.apply affine_map<(d0) -> (d0 + 2)>(%x)
  %b = affine.apply affine_map<(d0) -> (d0 * 3)>(%a)
  return %b : index
}

// CHECK-LABEL: @tiles
// CHECK: affine.for %arg3 = 0 to 8 {
// CHECK-NEXT: affine.store %arg1, %arg0[%arg2 floordiv 8, %arg3]
func.func @tiles(%m: memref<8x8xf32>, %x: f32) {
  affine.for %t = 0 to 64 step 8 {
    affine.for %i = 0 to min affine_map<(d0) -> (8, 64 - d0)>(%t) {
      affine.if affine_set<() : (1 >= 0)>() {
        affine.store %x, %m[(%t + %i) floordiv 8, (%t + %i) mod 8] : memref<8x8xf32>
      }
    }
  }
  return
}

// CHECK-LABEL: @round_trip
// CHECK-NEXT: return %arg0, %arg0
func.func @round_trip(%x: index) -> (index, index) {
  %d:2 = affine.delinearize_index %x into (5) : index, index
  %a = affine.linearize_index [%d#0, %d#1] by (5) : index
  %b = affine.apply affine_map<(d0, d1) -> (d0 * 5 + d1)>(%d#0, %d#1)
  return %a, %b : index, index
}

memref.global constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 4]]>

// CHECK-LABEL: @constant_element
// CHECK-NEXT: arith.constant 3 : i32
// CHECK-NEXT: return
func.func @constant_element() -> i32 {
  %m = memref.get_global @table : memref<2x2xi32>
  %x = affine.load %m[1, 0] : memref<2x2xi32>
  return %x : i32
}

// CHECK-LABEL: @digit_as_bound
// CHECK: %[[LOW:.*]]:2 = affine.delinearize_index %[[HIGH:.*]]#0 into
// CHECK: affine.linearize_index [%[[HIGH]]#0, %arg1] by (%[[LOW]]#0)
func.func @digit_as_bound(%i: index, %j: index) -> index {
  %d:3 = affine.delinearize_index %i into (4, 5) : index, index, index
  %l = affine.linearize_index [%d#0, %d#1, %j] by (4, %d#0) : index
  return %l : index
}

// CHECK-LABEL: @outer_bound_that_is_no_size
// CHECK: affine.delinearize_index %arg0 into (5) : index, index
func.func @outer_bound_that_is_no_size(%x: index, %y: index) -> index {
  %d:3 = affine.delinearize_index %x into (3, 4, 5) : index, index, index
  %l = affine.linearize_index [%d#0, %d#1, %y] by (0, 4, 7) : index
  return %l : index
}
