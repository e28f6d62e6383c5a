// RUN: minimlir-opt %s --affine-loop-unroll --verify-diagnostics -o /dev/null

func.func @f(%n: index, %m: memref<?xf32>, %x: f32) {
  // expected-remark @below {{cannot unroll: its step would overflow}}
  affine.for %i = 0 to %n step 4611686018427387904 {
    affine.store %x, %m[%i] : memref<?xf32>
  }
  return
}
