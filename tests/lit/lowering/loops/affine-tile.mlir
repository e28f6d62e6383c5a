// RUN: minimlir-opt %s --affine-loop-tile="tile-sizes=4,8" --verify-diagnostics | filecheck %s
// RUN: minimlir-opt %s --affine-loop-tile="tile-size=8 separate" | filecheck %s --check-prefix=SEPARATE
// RUN: minimlir-opt %s --affine-loop-tile="cache-size=1" | filecheck %s --check-prefix=CACHE
// RUN: not minimlir-opt %s --affine-loop-tile="tile-sizes=4,0" 2>&1 | filecheck %s --check-prefix=BAD

// BAD: 'tile-sizes' must list positive integers, not '4,0'

// Only the columns have a partial tile.
// CHECK-DAG: #[[FOUR:.*]] = affine_map<(d0) -> (d0 + 4)>
// CHECK-DAG: #[[EIGHT:.*]] = affine_map<(d0) -> (d0 + 8, 100)>
// CHECK-LABEL: @fill
// CHECK-NEXT: affine.for %[[ROWS:.*]] = 0 to 64 step 4
// CHECK-NEXT: affine.for %[[COLUMNS:.*]] = 0 to 100 step 8
// CHECK-NEXT: affine.for %[[I:.*]] = #{{.*}}(%[[ROWS]]) to #[[FOUR]](%[[ROWS]])
// CHECK-NEXT: affine.for %[[J:.*]] = #{{.*}}(%[[COLUMNS]]) to min #[[EIGHT]](%[[COLUMNS]])
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]], %[[J]]]

// SEPARATE-LABEL: @fill
// SEPARATE: affine.if
// SEPARATE-NOT: min
// SEPARATE: } else {
// SEPARATE: to min

// 16 x 16 floats are 1 KiB.
// CACHE-LABEL: @fill
// CACHE-NEXT: 0 to 64 step 16
// CACHE-NEXT: 0 to 100 step 16
func.func @fill(%m: memref<64x100xf32>, %x: f32) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 100 {
      affine.store %x, %m[%i, %j] : memref<64x100xf32>
    }
  }
  return
}

// CHECK-LABEL: @needs_the_next_tile
// CHECK-NOT: step
func.func @needs_the_next_tile(%m: memref<64x64xf32>) {
  // expected-remark-re @below {{cannot tile: the write {{.*}} must precede the read {{.*}} of %m}}
  affine.for %i = 1 to 64 {
    affine.for %j = 0 to 63 {
      %v = affine.load %m[%i - 1, %j + 1] : memref<64x64xf32>
      affine.store %v, %m[%i, %j] : memref<64x64xf32>
    }
  }
  return
}

// CHECK-LABEL: @may_be_one_array
// CHECK:     cf.cond_br %{{.*}}, ^bb2, ^bb1
// CHECK:     memref.distinct_objects %arg0, %arg1
// CHECK:     step
// CHECK:     ^bb2:
// CHECK-NOT: step
// expected-remark @below {{a test now chooses between two bodies}}
func.func @may_be_one_array(%a: memref<64x64xf32>, %b: memref<64x64xf32>) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      %v = affine.load %a[%j, %i] : memref<64x64xf32>
      affine.store %v, %b[%i, %j] : memref<64x64xf32>
    }
  }
  return
}

// CHECK-LABEL: @triangle_of_another_array
// CHECK-NEXT: step 4
// CHECK-NEXT: step 8
func.func @triangle_of_another_array(%a: memref<64x64xf32>, %b: memref<64x64xf32> {llvm.noalias}) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to affine_map<(d0) -> (d0)>(%i) {
      %v = affine.load %a[%j, %i] : memref<64x64xf32>
      affine.store %v, %b[%i, %j] : memref<64x64xf32>
    }
  }
  return
}
