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
    %1 = memref.load %0[] : memref<i64>
    %2 = call @size(%arg0) : (i64) -> i64
    %3 = arith.addi %1, %2 : i64
    memref.store %3, %0[] : memref<i64>
    return %3 : i64
  }
  func.func @weigh(%arg0: memref<?x3xf32>, %arg1: index) -> memref<3xf32> {
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %0 = memref.get_global @weights : memref<3xf32>
    %alloc = memref.alloc() : memref<3xf32>
    %1 = memref.load %arg0[%arg1, %c0] : memref<?x3xf32>
    %2 = memref.load %0[%c0] : memref<3xf32>
    %3 = arith.mulf %1, %2 : f32
    memref.store %3, %alloc[%c0] : memref<3xf32>
    %4 = memref.load %arg0[%arg1, %c1] : memref<?x3xf32>
    %5 = memref.load %0[%c1] : memref<3xf32>
    %6 = arith.mulf %4, %5 : f32
    memref.store %6, %alloc[%c1] : memref<3xf32>
    %7 = memref.load %arg0[%arg1, %c2] : memref<?x3xf32>
    %8 = memref.load %0[%c2] : memref<3xf32>
    %9 = arith.mulf %7, %8 : f32
    memref.store %9, %alloc[%c2] : memref<3xf32>
    return %alloc : memref<3xf32>
  }
}

