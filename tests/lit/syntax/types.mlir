// RUN: minimlir-opt %s --allow-unregistered-dialect --verify-roundtrip | filecheck %s

// CHECK: !tuple = tuple<i1, i1,
!row = memref<4xf32, strided<[2]>>
!many = tuple<i1, i1, i1, i1, i1, i1, i1, i1, i1, i1, i1, i1, i1, i1, i1, i1, i1>

// CHECK: @scalars(i0, si7, ui64, index, f8E4M3FN, none, complex<f32>)
func.func private @scalars(i0, si7, ui64, index, f8E4M3FN, none, complex<f32>)

// CHECK: @shapes(tensor<0x10xf32>, tensor<*xi1>, vector<2x[4]xf32>, vector<f32>, tensor<?xi8, "e">)
func.func private @shapes(tensor<0x10xf32>, tensor<* x i1>, vector<2 x [4] x f32>, vector<f32>, tensor<?xi8, "e">)

// The identity layout and memory space 0 are the defaults.
// CHECK: @memrefs(memref<4xf32, strided<[2]>>, memref<2xi8>, memref<*xf32, 3>)
func.func private @memrefs(!row, memref<2xi8, affine_map<(i) -> (i)>, 0>, memref<*xf32, 3>)

// CHECK: @functions((i32) -> i32, !tuple, !x.handle<a>) -> (() -> ())
func.func private @functions((i32) -> (i32), !many, !x<handle<a>>) -> (() -> ())
