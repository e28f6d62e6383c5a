// RUN: minimlir-opt %s --affine-loop-fusion --affine-scalrep --verify-diagnostics | filecheck %s
// RUN: minimlir-opt %s --affine-loop-fusion=mode=producer | filecheck %s --check-prefix=PRODUCER
// RUN: minimlir-opt %s --affine-loop-fusion=mode=sibling | filecheck %s --check-prefix=SIBLING
// RUN: minimlir-opt %s --affine-loop-fusion=maximal | filecheck %s --check-prefix=MAXIMAL
// RUN: minimlir-opt %s --affine-loop-fusion="fast-mem-space=3 local-buf-threshold=1" | filecheck %s --check-prefix=FAST

// One nest is left, in the consumer's order, and no temporary.
// CHECK-LABEL: @transpose_then_square
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to 3
// CHECK-NEXT: affine.for %[[J:.*]] = 0 to 2
// CHECK-NEXT: %[[V:.*]] = affine.load %arg0[%[[J]], %[[I]]]
// CHECK-NEXT: %[[SQUARE:.*]] = arith.mulf %[[V]], %[[V]]
// CHECK-NEXT: affine.store %[[SQUARE]], %arg1[%[[I]], %[[J]]]
// CHECK-NEXT: }
// CHECK-NEXT: }
// CHECK-NEXT: return

// SIBLING-LABEL: @transpose_then_square
// SIBLING-COUNT-4: affine.for
func.func @transpose_then_square(%in: memref<2x3xf64>, %out: memref<3x2xf64> {llvm.noalias}) {
  %t = memref.alloc() : memref<3x2xf64>
  affine.for %j = 0 to 2 {
    affine.for %i = 0 to 3 {
      %v = affine.load %in[%j, %i] : memref<2x3xf64>
      affine.store %v, %t[%i, %j] : memref<3x2xf64>
    }
  }
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 2 {
      %v = affine.load %t[%i, %j] : memref<3x2xf64>
      %square = arith.mulf %v, %v : f64
      affine.store %square, %out[%i, %j] : memref<3x2xf64>
    }
  }
  memref.dealloc %t : memref<3x2xf64>
  return
}

// CHECK-LABEL: @siblings
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.load
// CHECK-NEXT: affine.store
// CHECK-NEXT: affine.store

// PRODUCER-LABEL: @siblings
// PRODUCER-COUNT-2: affine.for
func.func @siblings(%in: memref<8xf32>, %a: memref<8xf32> {llvm.noalias}, %b: memref<8xf32> {llvm.noalias}) {
  affine.for %i = 0 to 8 {
    %v = affine.load %in[%i] : memref<8xf32>
    affine.store %v, %a[%i] : memref<8xf32>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %in[%i] : memref<8xf32>
    affine.store %v, %b[%i] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: @reads_ahead
// CHECK-COUNT-2: affine.for

// MAXIMAL-LABEL: @reads_ahead
// MAXIMAL-NEXT: affine.for %{{.*}} = 0 to 9
// MAXIMAL-NOT: affine.for
// MAXIMAL: affine.if
// MAXIMAL: affine.load
func.func @reads_ahead(%t: memref<9xf32>, %out: memref<8xf32> {llvm.noalias}, %x: f32) {
  // expected-remark-re @below {{cannot fuse: the write {{.*}} must precede the read {{.*}} of %t}}
  affine.for %i = 0 to 9 {
    affine.store %x, %t[%i] : memref<9xf32>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %t[%i + 1] : memref<9xf32>
    affine.store %v, %out[%i] : memref<8xf32>
  }
  return
}

// Only the rows fuse, so the temporary shrinks to one row.
// CHECK-LABEL: @reversed_rows
// CHECK-NEXT: affine.for
// CHECK-NEXT: memref.alloc() : memref<8xf32>

// FAST-LABEL: @reversed_rows
// FAST: memref.alloc() : memref<8xf32, 3>
func.func @reversed_rows(%m: memref<4x8xf32>) {
  %t = memref.alloc() : memref<4x8xf32>
  affine.for %i = 0 to 4 {
    // expected-remark @below {{cannot fuse}}
    affine.for %j = 0 to 8 {
      %v = affine.load %m[%i, %j] : memref<4x8xf32>
      affine.store %v, %t[%i, %j] : memref<4x8xf32>
    }
  }
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 8 {
      %v = affine.load %t[%i, 7 - %j] : memref<4x8xf32>
      affine.store %v, %m[%i, %j] : memref<4x8xf32>
    }
  }
  memref.dealloc %t : memref<4x8xf32>
  return
}
