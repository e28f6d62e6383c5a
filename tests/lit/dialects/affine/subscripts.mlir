// RUN: minimlir-opt %s | filecheck %s
// RUN: minimlir-opt %s | minimlir-opt | filecheck %s --check-prefix=AGAIN

// As in MLIR, terms print in the map's order, and the reader then sorts and merges them.
// CHECK:      affine.store %arg1, %arg0[%arg2, %arg2 + %arg2]
// CHECK-NEXT: affine.store %arg1, %arg0[%arg3, %arg2 + %arg3]
// AGAIN:      affine.store %arg1, %arg0[%arg2, %arg2 * 2]
// AGAIN-NEXT: affine.store %arg1, %arg0[%arg3, %arg3 + %arg2]
#sum = affine_map<(a, b) -> (b, a + b)>
func.func @f(%m: memref<8x8xf32>, %x: f32, %i: index, %j: index) {
  "affine.store"(%x, %m, %i, %i) <{map = #sum}> : (f32, memref<8x8xf32>, index, index) -> ()
  "affine.store"(%x, %m, %i, %j) <{map = #sum}> : (f32, memref<8x8xf32>, index, index) -> ()
  return
}
