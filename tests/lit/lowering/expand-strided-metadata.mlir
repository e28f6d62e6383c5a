// RUN: minimlir-opt %s --expand-strided-metadata --mlir-print-local-scope | filecheck %s

// CHECK-LABEL: @window(
// CHECK: %[[BASE:.*]], %{{.*}}, %{{.*}}:2, %{{.*}}:2 = memref.extract_strided_metadata %arg0
// CHECK: %[[AT:.*]] = affine.apply affine_map<()[s0] -> (s0 * 10 + 3)>()[%arg1]
// CHECK: memref.reinterpret_cast %[[BASE]] to offset: [%[[AT]]], sizes: [3], strides: [2]
func.func @window(%m: memref<6x10xf64>, %row: index) -> memref<3xf64, strided<[2], offset: ?>> {
  %v = memref.subview %m[%row, 3] [1, 3] [1, 2] : memref<6x10xf64> to memref<3xf64, strided<[2], offset: ?>>
  return %v : memref<3xf64, strided<[2], offset: ?>>
}

// A chain through every view op leaves only arithmetic on the allocation's sizes.
// CHECK-LABEL: @chain(
// CHECK-NOT: memref.
// CHECK: %[[STRIDE:.*]] = affine.apply affine_map<()[s0] -> (s0 * 6)>()[%arg0]
// CHECK-NEXT: return %[[STRIDE]]
func.func @chain(%n: index) -> index {
  %m = memref.alloc(%n) : memref<4x3x?xi8>
  %flat = memref.collapse_shape %m [[0, 1], [2]] : memref<4x3x?xi8> into memref<12x?xi8>
  %split = memref.expand_shape %flat [[0, 1], [2]] output_shape [2, 6, %n] : memref<12x?xi8> into memref<2x6x?xi8>
  %turned = memref.transpose %split (a, b, c) -> (c, b, a) : memref<2x6x?xi8> to memref<?x6x2xi8, strided<[1, ?, ?]>>
  %base, %offset, %sizes:3, %strides:3 = memref.extract_strided_metadata %turned
      : memref<?x6x2xi8, strided<[1, ?, ?]>> -> memref<i8>, index, index, index, index, index, index, index
  return %strides#2 : index
}

// The stride of a dimension that turns out to have size 1 must not be used.
// CHECK-LABEL: @collapse_unknown_inner_size(
// CHECK: %[[ONE:.*]] = arith.cmpi eq, %sizes#1, %c1
// CHECK: %[[STRIDE:.*]] = arith.select %[[ONE]], %strides#0, %strides#1
// CHECK: strides: [%[[STRIDE]]]
func.func @collapse_unknown_inner_size(%m: memref<?x?xi8, strided<[?, ?]>>) -> memref<?xi8, strided<[?]>> {
  %flat = memref.collapse_shape %m [[0, 1]] : memref<?x?xi8, strided<[?, ?]>> into memref<?xi8, strided<[?]>>
  return %flat : memref<?xi8, strided<[?]>>
}

memref.global "private" @table : memref<5x7xi16> = uninitialized

// CHECK-LABEL: @global(
// CHECK: %[[TABLE:.*]] = memref.get_global @table
// CHECK: %[[BASE:.*]] = memref.reinterpret_cast %[[TABLE]] to offset: [0], sizes: [], strides: []
// CHECK: return %[[BASE]], %c7
func.func @global() -> (memref<i16>, index) {
  %m = memref.get_global @table : memref<5x7xi16>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m
      : memref<5x7xi16> -> memref<i16>, index, index, index, index, index
  return %base, %strides#0 : memref<i16>, index
}

// The source knows the first size, and the result the second.
// CHECK-LABEL: @cast_joins_what_both_types_know(
// CHECK-NOT: memref.cast
// CHECK: memref.extract_strided_metadata %arg0
// CHECK: return %c5, %c9, %strides#0
func.func @cast_joins_what_both_types_know(%m: memref<5x?xi8, strided<[?, 1]>>) -> (index, index, index) {
  %c = memref.cast %m : memref<5x?xi8, strided<[?, 1]>> to memref<?x9xi8, strided<[?, ?]>>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %c
      : memref<?x9xi8, strided<[?, ?]>> -> memref<i8>, index, index, index, index, index
  return %sizes#0, %sizes#1, %strides#0 : index, index, index
}

// CHECK-LABEL: @cast_from_unranked_stays(
// CHECK: %[[CAST:.*]] = memref.cast %arg0
// CHECK: memref.extract_strided_metadata %[[CAST]]
func.func @cast_from_unranked_stays(%m: memref<*xi8>) -> index {
  %c = memref.cast %m : memref<*xi8> to memref<?xi8>
  %base, %offset, %size, %stride = memref.extract_strided_metadata %c : memref<?xi8> -> memref<i8>, index, index, index
  return %size : index
}
