// RUN: minimlir-opt %s --memref-expand --expand-realloc | filecheck %s
// RUN: minimlir-opt %s --expand-realloc=emit-deallocs=false | filecheck %s --check-prefix=KEEP

// CHECK-LABEL: @reshape(
// CHECK: %[[LOADED:.*]] = memref.load %arg1
// CHECK: %[[COLUMNS:.*]] = arith.index_cast %[[LOADED]] : i16 to index
// CHECK: %[[STRIDE:.*]] = arith.muli %{{.*}}, %[[COLUMNS]]
// CHECK: memref.reinterpret_cast %arg0 to offset: [0], sizes: [3, %[[COLUMNS]]], strides: [%[[STRIDE]], 1]
func.func @reshape(%m: memref<?xf32>, %shape: memref<2xi16>) -> memref<3x?xf32> {
  %r = memref.reshape %m(%shape) : (memref<?xf32>, memref<2xi16>) -> memref<3x?xf32>
  return %r : memref<3x?xf32>
}

// CHECK-LABEL: @resize(
// CHECK: %[[GROWS:.*]] = arith.cmpi ult, %c6, %arg1
// CHECK: scf.if %[[GROWS]]
// CHECK: memref.alloc(%arg1)
// CHECK: memref.copy %arg0
// CHECK: memref.dealloc %arg0
// CHECK: } else {
// CHECK: memref.reinterpret_cast %arg0 to offset: [0], sizes: [%arg1], strides: [1]
// KEEP: memref.copy
// KEEP-NOT: memref.dealloc
func.func @resize(%m: memref<6xf32>, %n: index) -> memref<?xf32> {
  %r = memref.realloc %m(%n) : memref<6xf32> to memref<?xf32>
  return %r : memref<?xf32>
}

// CHECK-LABEL: @other_space(
// CHECK-NEXT: memref.reshape
func.func @other_space(%m: memref<4xi8>, %shape: memref<2xindex>) -> memref<2x2xi8, 1> {
  %r = memref.reshape %m(%shape) : (memref<4xi8>, memref<2xindex>) -> memref<2x2xi8, 1>
  return %r : memref<2x2xi8, 1>
}
