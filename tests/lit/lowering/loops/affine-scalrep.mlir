// RUN: minimlir-opt %s --affine-scalrep | filecheck %s

// CHECK-LABEL: @temporary_goes
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to 8
// CHECK-NEXT: %[[V:.*]] = affine.load %arg0[%[[I]]]
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %[[V]], %[[V]]
// CHECK-NEXT: affine.store %[[SUM]], %arg0[%[[I]]]
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @temporary_goes(%m: memref<8xf32>) {
  %t = memref.alloc() : memref<9xf32>
  affine.for %i = 0 to 8 {
    %v = affine.load %m[%i] : memref<8xf32>
    affine.store %v, %t[%i + 1] : memref<9xf32>
    %stored = affine.load %t[%i + 1] : memref<9xf32>
    %again = affine.load %m[%i] : memref<8xf32>
    %sum = arith.addf %stored, %again : f32
    affine.store %v, %m[%i] : memref<8xf32>
    affine.store %sum, %m[%i] : memref<8xf32>
  }
  memref.dealloc %t : memref<9xf32>
  return
}

// The first loop stays clear of element 0. The second changes it after its first iteration.
// CHECK-LABEL: @through_loops
// CHECK-NEXT: affine.store
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.store %arg1
// CHECK: affine.for
// CHECK-NEXT: affine.load
func.func @through_loops(%m: memref<8xf32>, %x: f32) {
  affine.store %x, %m[0] : memref<8xf32>
  affine.for %i = 1 to 8 {
    %v = affine.load %m[0] : memref<8xf32>
    affine.store %v, %m[%i] : memref<8xf32>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %m[0] : memref<8xf32>
    %twice = arith.addf %v, %v : f32
    affine.store %twice, %m[%i] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: @may_overlap
// CHECK: %[[V:.*]] = affine.load
// CHECK-NEXT: return %[[V]]
func.func @may_overlap(%a: memref<8xf32>, %b: memref<8xf32>, %x: f32, %y: f32) -> f32 {
  affine.store %x, %a[0] : memref<8xf32>
  affine.store %y, %b[1] : memref<8xf32>
  %v = affine.load %a[0] : memref<8xf32>
  return %v : f32
}
