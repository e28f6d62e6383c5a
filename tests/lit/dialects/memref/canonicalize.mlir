// RUN: minimlir-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @constants_move_into_types(
// CHECK: %[[M:.*]] = memref.alloc() : memref<6xi8>
// CHECK: %[[V:.*]] = memref.subview %[[M]][2] [2] [-2] : memref<6xi8> to memref<2xi8, strided<[-2], offset: 2>>
// CHECK: memref.cast %[[V]]
func.func @constants_move_into_types() -> memref<?xi8, strided<[?], offset: ?>> {
  %two = arith.constant 2 : index
  %back = arith.constant -2 : index
  %six = arith.constant 6 : index
  %m = memref.alloc(%six) : memref<?xi8>
  %v = memref.subview %m[%two] [%two] [%back] : memref<?xi8> to memref<?xi8, strided<[?], offset: ?>>
  return %v : memref<?xi8, strided<[?], offset: ?>>
}

// Folding would make IR that does not verify, out of code that may never run.
// CHECK-LABEL: @faulty_constant_stays_an_operand(
// CHECK: memref.subview %arg0[%c9]
func.func @faulty_constant_stays_an_operand(%m: memref<4xi8>) -> memref<1xi8, strided<[1], offset: ?>> {
  %nine = arith.constant 9 : index
  %v = memref.subview %m[%nine] [1] [1] : memref<4xi8> to memref<1xi8, strided<[1], offset: ?>>
  return %v : memref<1xi8, strided<[1], offset: ?>>
}

// CHECK-LABEL: @reshapes_compose(
// CHECK-NEXT: memref.expand_shape %arg0 {{\[\[}}0, 1]] output_shape [6, 4]
// CHECK-NEXT: return
func.func @reshapes_compose(%m: memref<24xi8>) -> memref<6x4xi8> {
  %wide = memref.expand_shape %m [[0, 1, 2]] output_shape [2, 3, 4] : memref<24xi8> into memref<2x3x4xi8>
  %v = memref.collapse_shape %wide [[0, 1], [2]] : memref<2x3x4xi8> into memref<6x4xi8>
  return %v : memref<6x4xi8>
}

// CHECK-LABEL: @equal_types_are_not_equal_shapes(
// CHECK: memref.collapse_shape
// CHECK: memref.expand_shape
func.func @equal_types_are_not_equal_shapes(%m: memref<?x?xi8>, %a: index, %b: index) -> memref<?x?xi8> {
  %flat = memref.collapse_shape %m [[0, 1]] : memref<?x?xi8> into memref<?xi8>
  %v = memref.expand_shape %flat [[0, 1]] output_shape [%a, %b] : memref<?xi8> into memref<?x?xi8>
  return %v : memref<?x?xi8>
}

// CHECK-LABEL: @metadata_put_back_together(
// CHECK-NEXT: return %arg0
func.func @metadata_put_back_together(%m: memref<?xi8, strided<[3], offset: ?>>) -> memref<?xi8, strided<[3], offset: ?>> {
  %base, %offset, %size, %stride = memref.extract_strided_metadata %m : memref<?xi8, strided<[3], offset: ?>> -> memref<i8>, index, index, index
  %v = memref.reinterpret_cast %base to offset: [%offset], sizes: [%size], strides: [3] : memref<i8> to memref<?xi8, strided<[3], offset: ?>>
  return %v : memref<?xi8, strided<[3], offset: ?>>
}

// CHECK-LABEL: @dim_of_rank_reduced_subview(
// CHECK-NEXT: return %arg1
func.func @dim_of_rank_reduced_subview(%m: memref<4x8xi8>, %n: index) -> index {
  %zero = arith.constant 0 : index
  %v = memref.subview %m[0, 0] [1, %n] [1, 1] : memref<4x8xi8> to memref<?xi8, strided<[1]>>
  %size = memref.dim %v, %zero : memref<?xi8, strided<[1]>>
  return %size : index
}

// CHECK-LABEL: @unread_buffer(
// CHECK-NEXT: return
func.func @unread_buffer(%v: i8) {
  memref.alloca_scope {
    %m = memref.alloca() : memref<i8>
    memref.store %v, %m[] : memref<i8>
  }
  return
}

// The scope ends just before the function does, so the function's stack serves.
// CHECK-LABEL: @alloca_leaves_a_last_scope(
// CHECK-NEXT: memref.alloca(%arg0)
// CHECK-NEXT: "test.wrap"
func.func @alloca_leaves_a_last_scope(%n: index) {
  "test.wrap"() ({
    memref.alloca_scope {
      %m = memref.alloca(%n) : memref<?xi8>
      "test.use"(%m) : (memref<?xi8>) -> ()
    }
    "test.end"() : () -> ()
  }) : () -> ()
  return
}

// Without these scopes, the loops would pile up stack once they are branches.
// CHECK-LABEL: @scopes_stay_in_loops(
// CHECK:      affine.for
// CHECK-NEXT: memref.alloca_scope
// CHECK-NEXT: memref.alloca()
// CHECK:      affine.for
// CHECK-NEXT: scf.if
// CHECK-NEXT: memref.alloca_scope
// CHECK-NEXT: memref.alloca()
func.func @scopes_stay_in_loops(%n: index, %c: i1) {
  affine.for %i = 0 to %n {
    memref.alloca_scope {
      %m = memref.alloca() : memref<8xi8>
      "test.use"(%m) : (memref<8xi8>) -> ()
    }
  }
  affine.for %i = 0 to %n {
    scf.if %c {
      memref.alloca_scope {
        %m = memref.alloca() : memref<8xi8>
        "test.use"(%m) : (memref<8xi8>) -> ()
      }
    }
  }
  return
}
