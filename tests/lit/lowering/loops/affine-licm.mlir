// RUN: minimlir-opt %s --affine-loop-invariant-code-motion | filecheck %s

// CHECK-LABEL: @accesses_move
// CHECK-NEXT: affine.load %arg0[0]
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: affine.store %{{.*}}, %arg0[1]
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.store
func.func @accesses_move(%m: memref<8xf32>) {
  affine.for %i = 2 to 8 {
    %v = affine.load %m[0] : memref<8xf32>
    %square = arith.mulf %v, %v : f32
    affine.store %square, %m[1] : memref<8xf32>
    affine.store %square, %m[%i] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: @the_loop_changes_it
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.load
func.func @the_loop_changes_it(%m: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    %v = affine.load %m[3] : memref<8xf32>
    %square = arith.mulf %v, %v : f32
    affine.store %square, %m[%i] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: @may_never_run
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.store
func.func @may_never_run(%m: memref<8xf32>, %x: f32, %n: index) {
  affine.for %i = 0 to %n {
    %square = arith.mulf %x, %x : f32
    affine.store %square, %m[0] : memref<8xf32>
  }
  return
}
