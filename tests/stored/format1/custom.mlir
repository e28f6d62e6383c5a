#map = affine_map<(d0) -> (d0)>
module {
  memref.global "private" @calls : memref<i64> = dense<0>
  memref.global "private" constant @weights : memref<3xf32> = dense<[1.000000e+00, 2.000000e+00, 5.000000e-01]>
  func.func private @size(i64) -> i64
  func.func @pick(%arg0: memref<?xi64, strided<[?], offset: ?>>, %arg1: index) -> i64 {
    %0 = memref.load %arg0[%arg1] : memref<?xi64, strided<[?], offset: ?>>
    return %0 : i64
  }
  func.func @count(%arg0: i64) -> i64 {
    %0 = memref.get_global @calls : memref<i64>
    %1 = affine.load %0[] : memref<i64>
    %2 = call @size(%arg0) : (i64) -> i64
    %3 = arith.addi %1, %2 : i64
    affine.store %3, %0[] : memref<i64>
    return %3 : i64
  }
  func.func @weigh(%arg0: memref<?x3xf32>, %arg1: index) -> memref<3xf32> {
    %0 = memref.get_global @weights : memref<3xf32>
    %subview = memref.subview %arg0[%arg1, 0] [1, 3] [1, 1] : memref<?x3xf32> to memref<3xf32, strided<[1], offset: ?>>
    %alloc = memref.alloc() : memref<3xf32>
    linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%subview, %0 : memref<3xf32, strided<[1], offset: ?>>, memref<3xf32>) outs(%alloc : memref<3xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %1 = arith.mulf %in, %in_0 : f32
      linalg.yield %1 : f32
    }
    return %alloc : memref<3xf32>
  }
}

