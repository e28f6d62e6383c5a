// RUN: minimlir-opt %s --affine-loop-coalescing --verify-diagnostics

func.func @vast(%m: memref<i1>, %x: i1) {
  // expected-remark @+1 {{cannot coalesce: its trip count would overflow}}
  affine.for %i = 0 to 4611686018427387904 {
    affine.for %j = 0 to 4 {
      affine.store %x, %m[] : memref<i1>
    }
  }
  return
}
