// Views to explain. Try `minimlir-explain views.mlir --bind i=1 --bind j=2 --html views.html`.

!tile = memref<2x4xf32, strided<[8, 1], offset: ?>>

func.func @views(%A: memref<6x8xf32>, %i: index, %j: index) -> !tile {
  %tile = memref.subview %A[%i, %j] [2, 4] [1, 1] : memref<6x8xf32> to !tile
  %turned = memref.transpose %tile (r, c) -> (c, r)
      : !tile to memref<4x2xf32, strided<[1, 8], offset: ?>>

  // Their ranges interleave, but they share no element.
  %even = memref.subview %A[0, 0] [6, 4] [1, 2]
      : memref<6x8xf32> to memref<6x4xf32, strided<[8, 2]>>
  %odd = memref.subview %A[0, 1] [6, 4] [1, 2]
      : memref<6x8xf32> to memref<6x4xf32, strided<[8, 2], offset: 1>>

  // A window that slides along the last row holds most elements more than once.
  %windows = memref.reinterpret_cast %A to offset: [40], sizes: [6, 3], strides: [1, 1]
      : memref<6x8xf32> to memref<6x3xf32, strided<[1, 1], offset: 40>>
  return %tile : !tile
}
