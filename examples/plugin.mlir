// Scales one column of a matrix. Run it with `minimlir-run --load plugin.py plugin.mlir`.

memref.global "private" @matrix : memref<3x2xf32> = dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]>

func.func private @printMemrefF32(memref<*xf32>)

!column = memref<3xf32, strided<[2], offset: 1>>
!any = memref<?xf32, strided<[?], offset: ?>>

func.func @main() {
  %matrix = memref.get_global @matrix : memref<3x2xf32>
  %column = memref.subview %matrix[0, 1] [3, 1] [1, 1] : memref<3x2xf32> to !column
  %any = memref.cast %column : !column to !any
  %ten = arith.constant 10.0 : f32
  toy.scale %any by %ten : !any

  %whole = memref.cast %matrix : memref<3x2xf32> to memref<*xf32>
  call @printMemrefF32(%whole) : (memref<*xf32>) -> ()
  return
}
