// Prints a matrix, and then a strided view of it. Run it with `minimlir-run hello.mlir`.

memref.global "private" constant @matrix : memref<3x4xi32> =
    dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>

func.func private @printMemrefI32(memref<*xi32>)

!view = memref<3x2xi32, strided<[-4, 2], offset: 9>>

func.func @main() {
  %matrix = memref.get_global @matrix : memref<3x4xi32>
  %whole = memref.cast %matrix : memref<3x4xi32> to memref<*xi32>
  call @printMemrefI32(%whole) : (memref<*xi32>) -> ()

  // NumPy's matrix[::-1, 1::2]. No element moves: only the offset and the strides change.
  %view = memref.subview %matrix[2, 1] [3, 2] [-1, 2] : memref<3x4xi32> to !view
  %part = memref.cast %view : !view to memref<*xi32>
  call @printMemrefI32(%part) : (memref<*xi32>) -> ()
  return
}
