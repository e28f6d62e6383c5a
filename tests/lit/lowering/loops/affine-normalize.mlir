// RUN: minimlir-opt %s --affine-loop-normalize --verify-diagnostics | filecheck %s
// RUN: minimlir-opt %s --affine-loop-normalize=promote-single-iter | filecheck %s --check-prefix=PROMOTE

// CHECK: #[[OLD:.*]] = affine_map<(d0) -> (d0 * 3 + 2)>
// CHECK-LABEL: @strided
// CHECK-NEXT: affine.for %[[TRIP:.*]] = 0 to 4 {
// CHECK-NEXT: %[[I:.*]] = affine.apply #[[OLD]](%[[TRIP]])
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]]]
// CHECK: affine.parallel (%[[TRIP:.*]]) = (0) to (4) {
// CHECK-NEXT: affine.apply #[[OLD]](%[[TRIP]])
func.func @strided(%m: memref<12xf32>, %x: f32) {
  affine.for %i = 2 to 12 step 3 {
    affine.store %x, %m[%i] : memref<12xf32>
  }
  affine.parallel (%i) = (2) to (12) step (3) {
    affine.store %x, %m[%i] : memref<12xf32>
  }
  return
}

// CHECK-LABEL: @once
// CHECK-NEXT: affine.for %{{.*}} = 0 to 1 {
// PROMOTE-LABEL: @once
// PROMOTE-NOT: affine.for
// PROMOTE: affine.store
func.func @once(%m: memref<12xf32>, %x: f32) {
  affine.for %i = 5 to 6 {
    affine.store %x, %m[%i] : memref<12xf32>
  }
  return
}

func.func @two_starts(%m: memref<12xf32>, %x: f32, %n: index) {
  // expected-remark @below {{cannot normalize: it starts at the greatest of several bounds}}
  affine.for %i = max affine_map<()[s0] -> (s0, 1)>()[%n] to 12 {
    affine.store %x, %m[%i] : memref<12xf32>
  }
  return
}
