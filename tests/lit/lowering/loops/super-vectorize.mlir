// RUN: minimlir-opt %s --affine-super-vectorize='virtual-vector-size=8 test-fastest-varying=0' | filecheck %s

// CHECK-LABEL: @rows
// CHECK: affine.for
// CHECK: scf.for
// CHECK: arith.mulf {{.*}} : vector<8xf32>
func.func @rows(%a: memref<4x20xf32>) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 20 {
      %x = affine.load %a[%i, %j] : memref<4x20xf32>
      %y = arith.mulf %x, %x : f32
      affine.store %y, %a[%i, %j] : memref<4x20xf32>
    }
  }
  return
}
