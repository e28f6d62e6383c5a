// RUN: minimlir-opt %s --affine-loop-tile=tile-size=2 --lower-affine --compare-each -o /dev/null 2>&1 | filecheck %s

// Once tiled it tests addresses, so the next pass is judged by the input.
// CHECK: lower-affine: @transpose: no difference
func.func @transpose(%a: memref<4x4xf32>, %b: memref<4x4xf32>) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      %v = affine.load %a[%j, %i] : memref<4x4xf32>
      affine.store %v, %b[%i, %j] : memref<4x4xf32>
    }
  }
  return
}
