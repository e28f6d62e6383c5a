// RUN: minimlir-opt %s --lower-affine --canonicalize --fuse-loops | filecheck %s

// CHECK-LABEL: @temporary_goes
// CHECK-NOT: alloc
// CHECK: scf.for %[[I:.*]] = %c0{{.*}} to %c100
// CHECK-NEXT: %[[V:.*]] = memref.load %arg0[%[[I]]]
// CHECK-NEXT: %[[SQUARE:.*]] = arith.mulf %[[V]], %[[V]]
// CHECK-NEXT: memref.store %[[SQUARE]], %arg0[%[[I]]]
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @temporary_goes(%m: memref<100xf32>) {
  %t = memref.alloc() : memref<100xf32>
  affine.for %i = 0 to 100 {
    %v = affine.load %m[%i] : memref<100xf32>
    %square = arith.mulf %v, %v : f32
    affine.store %square, %t[%i] : memref<100xf32>
  }
  affine.for %i = 0 to 100 {
    %v = affine.load %t[%i] : memref<100xf32>
    affine.store %v, %m[%i] : memref<100xf32>
  }
  memref.dealloc %t : memref<100xf32>
  return
}

// Fusion would be legal, but the fused loop could not be vectorised.
// CHECK-LABEL: @reads_behind
// CHECK-COUNT-2: scf.for
func.func @reads_behind(%t: memref<100xf32>, %out: memref<100xf32> {llvm.noalias}, %x: f32) {
  affine.for %i = 1 to 100 {
    affine.store %x, %t[%i] : memref<100xf32>
  }
  affine.for %i = 1 to 100 {
    %v = affine.load %t[%i - 1] : memref<100xf32>
    affine.store %v, %out[%i] : memref<100xf32>
  }
  return
}
