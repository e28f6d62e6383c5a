// RUN: minimlir-opt %s --mlir-print-local-scope | filecheck %s
// RUN: minimlir-opt %s | minimlir-opt --mlir-print-local-scope | filecheck %s
// RUN: minimlir-opt %s --canonicalize | minimlir-opt --mlir-print-local-scope | filecheck %s --check-prefix=FOLDED
// RUN: minimlir-opt %s --expand-strided-metadata | minimlir-opt --mlir-print-local-scope | filecheck %s --check-prefix=EXPANDED

// CHECK-LABEL: @dimension_that_is_a_symbol_too
// CHECK-NEXT: affine.store %arg1, %arg0[symbol(%arg2), %arg3 floordiv symbol(%arg2)]
func.func @dimension_that_is_a_symbol_too(%m: memref<8x8xf32>, %x: f32, %i: index, %j: index) {
  "affine.store"(%x, %m, %i, %j, %i) <{map = affine_map<(a, b)[s] -> (a, b floordiv s)>}>
    : (f32, memref<8x8xf32>, index, index, index) -> ()
  return
}

// CHECK-LABEL: @bound_with_no_value
// CHECK-NEXT: affine.for %{{.*}} = affine_map<() -> (1 floordiv 0)>() to 4
func.func @bound_with_no_value() {
  affine.for %i = affine_map<() -> (1 floordiv 0)>() to 4 {
    "test.use"(%i) : (index) -> ()
  }
  return
}

// FOLDED-LABEL: @loop_variable_stays_a_symbol
// FOLDED: affine.min affine_map<(d0)[s0] -> (d0 floordiv s0)>
// FOLDED: affine.min affine_map<(d0)[s0] -> (d0 * s0, 7)>
func.func @loop_variable_stays_a_symbol() {
  affine.for %i = 1 to 9 {
    %a = affine.min affine_map<(d0)[s0] -> (d0 floordiv s0)>(%i)[%i]
    %b = affine.min affine_map<(d0)[s0] -> (d0 * s0, 7)>(%i)[%i]
    "test.use"(%a, %b) : (index, index) -> ()
  }
  return
}

// EXPANDED-LABEL: @product_of_loop_variables
// EXPANDED: affine.apply affine_map<(d0) -> (d0 * 2)>
// EXPANDED: affine.min affine_map<(d0)[s0] -> (d0 * s0)>
func.func @product_of_loop_variables(%m: memref<?xf32>) {
  affine.for %i = 1 to 4 {
    affine.for %j = 1 to 9 {
      %a = memref.subview %m[0] [4] [%i] : memref<?xf32> to memref<4xf32, strided<[?]>>
      %c = memref.subview %a[0] [2] [2] : memref<4xf32, strided<[?]>> to memref<2xf32, strided<[?]>>
      "test.use"(%c) : (memref<2xf32, strided<[?]>>) -> ()
      %b = memref.subview %a[0] [2] [%j] : memref<4xf32, strided<[?]>> to memref<2xf32, strided<[?]>>
      "test.use"(%b) : (memref<2xf32, strided<[?]>>) -> ()
    }
  }
  return
}
