// RUN: minimlir-opt %s --lower-affine --optimize-loops=threads=false | filecheck %s

// Four steps go down the rows together, and each does both sweeps on a few rows.
// CHECK-LABEL: @smooth
// CHECK: scf.for %{{.*}} = %c0{{.*}} to %c40{{.*}} step %c4
// CHECK: scf.for
// CHECK: scf.for
// CHECK: scf.if
// CHECK: vector.store
// CHECK: scf.if
// CHECK: vector.store
func.func @smooth(%a: memref<500x500xf32>, %b: memref<500x500xf32> {llvm.noalias}) {
  affine.for %t = 0 to 40 {
    affine.for %i = 1 to 499 {
      affine.for %j = 0 to 500 {
        %above = affine.load %a[%i - 1, %j] : memref<500x500xf32>
        %below = affine.load %a[%i + 1, %j] : memref<500x500xf32>
        %sum = arith.addf %above, %below : f32
        affine.store %sum, %b[%i, %j] : memref<500x500xf32>
      }
    }
    affine.for %i = 1 to 499 {
      affine.for %j = 0 to 500 {
        %v = affine.load %b[%i, %j] : memref<500x500xf32>
        affine.store %v, %a[%i, %j] : memref<500x500xf32>
      }
    }
  }
  return
}

// The second sweep starts with the row that the first ends with.
// CHECK-LABEL: @upside_down
// CHECK: scf.for %{{.*}} = %c0{{.*}} to %c40{{.*}} step %c1
func.func @upside_down(%a: memref<500x500xf32>, %b: memref<500x500xf32> {llvm.noalias}) {
  affine.for %t = 0 to 40 {
    affine.for %i = 0 to 500 {
      affine.for %j = 0 to 500 {
        %v = affine.load %a[%i, %j] : memref<500x500xf32>
        affine.store %v, %b[%i, %j] : memref<500x500xf32>
      }
    }
    affine.for %i = 0 to 500 {
      affine.for %j = 0 to 500 {
        %v = affine.load %b[499 - %i, %j] : memref<500x500xf32>
        affine.store %v, %a[%i, %j] : memref<500x500xf32>
      }
    }
  }
  return
}
