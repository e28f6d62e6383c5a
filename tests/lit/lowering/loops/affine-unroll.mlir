// RUN: minimlir-opt %s --affine-loop-unroll --verify-diagnostics | filecheck %s
// RUN: minimlir-opt %s --affine-loop-unroll=cleanup-unroll | filecheck %s --check-prefix=CLEANUP
// RUN: minimlir-opt %s --affine-loop-unroll=unroll-up-to-factor | filecheck %s --check-prefix=INNER
// RUN: minimlir-opt %s --affine-loop-unroll="unroll-factor=-1" | filecheck %s --check-prefix=INNER
// RUN: minimlir-opt %s --affine-loop-unroll="unroll-factor=-1 unroll-full-threshold=2" | filecheck %s --check-prefix=INNER
// RUN: minimlir-opt %s --affine-loop-unroll="unroll-factor=-1 unroll-num-reps=2" | filecheck %s --check-prefix=BOTH
// RUN: not minimlir-opt %s --affine-loop-unroll="unroll-factor=0" 2>&1 | filecheck %s --check-prefix=BAD

// BAD: 'unroll-factor' must be at least 1, not 0

// If %n is negative, the second loop must not run either.
// CHECK-LABEL: @any_length
// CHECK-NEXT: affine.for %{{.*}} = 0 to #{{.*}}()[%arg2] step 4
// CHECK-COUNT-4: affine.store
// CHECK: affine.for %{{.*}} = max #{{.*}}()[%arg2] to %arg2
func.func @any_length(%m: memref<?xf32>, %x: f32, %n: index) {
  affine.for %i = 0 to %n {
    affine.store %x, %m[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @sum
// CHECK-NEXT: %[[PART:.*]] = affine.for %{{.*}} = 0 to 8 step 4
// CHECK-COUNT-4: arith.addf
// CHECK: %[[TOTAL:.*]] = affine.for %{{.*}} = 8 to 10 iter_args(%{{.*}} = %[[PART]])
// CHECK: return %[[TOTAL]]

// CLEANUP-LABEL: @sum
// CLEANUP: affine.yield
// CLEANUP-NOT: affine.for
// CLEANUP-COUNT-2: arith.addf
// CLEANUP-NEXT: return
func.func @sum(%m: memref<10xf32>, %start: f32) -> f32 {
  %total = affine.for %i = 0 to 10 iter_args(%sum = %start) -> f32 {
    %v = affine.load %m[%i] : memref<10xf32>
    %new = arith.addf %sum, %v : f32
    affine.yield %new : f32
  }
  return %total : f32
}

// INNER-LABEL: @short
// INNER: affine.for %{{.*}} = 0 to 3
// INNER-NOT: affine.for
// INNER-COUNT-2: affine.store

// BOTH-LABEL: @short
// BOTH-NOT: affine.for
// BOTH-COUNT-6: affine.store
func.func @short(%m: memref<3x2xf32>, %x: f32) {
  affine.for %i = 0 to 3 {
    // expected-remark @below {{cannot unroll: it has fewer than 4 iterations}}
    affine.for %j = 0 to 2 {
      affine.store %x, %m[%i, %j] : memref<3x2xf32>
    }
  }
  return
}
