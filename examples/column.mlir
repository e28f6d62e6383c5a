// Every second element of one column: NumPy's matrix[::2, column][i].

!matrix = memref<6x4xf32>
!view = memref<3xf32, strided<[8], offset: ?>>

func.func @pick(%matrix: !matrix, %column: index, %i: index) -> f32 {
  %view = memref.subview %matrix[0, %column] [3, 1] [2, 1] : !matrix to !view
  %element = memref.load %view[%i] : !view
  return %element : f32
}
