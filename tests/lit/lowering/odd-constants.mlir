// A number that no type or list can hold becomes an operand, so the output reads back.
// RUN: minimlir-opt %s --expand-realloc --memref-expand --optimize-copies --flatten-memref --expand-strided-metadata | minimlir-opt | filecheck %s

!far = memref<?xf32, strided<[4611686018427387904]>>
!any = memref<2xf32, strided<[?], offset: ?>>
!huge = memref<4611686018427387904x4611686018427387904x4xf32>

// CHECK-LABEL: @stride_overflows(
// CHECK: memref.reinterpret_cast {{.*}} strides: [%
func.func @stride_overflows(%m: !far) -> !any {
  %r = memref.subview %m[8] [2] [8] : !far to !any
  return %r : !any
}

// CHECK-LABEL: @offset_overflows(
// CHECK: memref.reinterpret_cast {{.*}} offset: [%
func.func @offset_overflows(%m: memref<?x?xf32, strided<[4611686018427387904, ?]>>) -> !any {
  %r = memref.subview %m[7, 1] [1, 2] [1, 1] : memref<?x?xf32, strided<[4611686018427387904, ?]>> to !any
  return %r : !any
}

// CHECK-LABEL: @reshape_overflows(
// CHECK: memref.reinterpret_cast {{.*}} strides: [%
func.func @reshape_overflows(%m: memref<?xf32>, %shape: memref<3xindex>) -> (!huge, !huge) {
  %r = memref.reshape %m(%shape) : (memref<?xf32>, memref<3xindex>) -> !huge
  %fresh = memref.alloc() : !huge
  return %r, %fresh : !huge, !huge
}

// CHECK-LABEL: @negative_size(
// CHECK-NOT: memref.copy
// CHECK: return
func.func @negative_size(%m: memref<?xf32, strided<[?]>>) {
  %size = arith.constant -1 : index
  %fresh = memref.alloc() : memref<9xf32>
  %part = memref.subview %fresh[0] [%size] [2] : memref<9xf32> to memref<?xf32, strided<[2]>>
  memref.copy %m, %part : memref<?xf32, strided<[?]>> to memref<?xf32, strided<[2]>>
  return
}

// CHECK-LABEL: @shrinks(
// CHECK: memref.reinterpret_cast {{.*}} sizes: [2], strides: [1]
func.func @shrinks(%m: memref<4xf32>) -> memref<2xf32> {
  %r = memref.realloc %m : memref<4xf32> to memref<2xf32>
  return %r : memref<2xf32>
}
