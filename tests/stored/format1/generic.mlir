#map = affine_map<() -> ()>
#map1 = affine_map<(d0) -> (d0)>
"builtin.module"() ({
  "memref.global"() <{initial_value = dense<0> : tensor<i64>, sym_name = "calls", sym_visibility = "private", type = memref<i64>}> : () -> ()
  "memref.global"() <{constant, initial_value = dense<[1.000000e+00, 2.000000e+00, 5.000000e-01]> : tensor<3xf32>, sym_name = "weights", sym_visibility = "private", type = memref<3xf32>}> : () -> ()
  "func.func"() <{function_type = (i64) -> i64, sym_name = "size", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{function_type = (memref<?xi64, strided<[?], offset: ?>>, index) -> i64, sym_name = "pick"}> ({
  ^bb0(%arg6: memref<?xi64, strided<[?], offset: ?>>, %arg7: index):
    %8 = "memref.load"(%arg6, %arg7) : (memref<?xi64, strided<[?], offset: ?>>, index) -> i64
    "func.return"(%8) : (i64) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (i64) -> i64, sym_name = "count"}> ({
  ^bb0(%arg5: i64):
    %4 = "memref.get_global"() <{name = @calls}> : () -> memref<i64>
    %5 = "affine.load"(%4) <{map = #map}> : (memref<i64>) -> i64
    %6 = "func.call"(%arg5) <{callee = @size}> : (i64) -> i64
    %7 = "arith.addi"(%5, %6) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
    "affine.store"(%7, %4) <{map = #map}> : (i64, memref<i64>) -> ()
    "func.return"(%7) : (i64) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<?x3xf32>, index) -> memref<3xf32>, sym_name = "weigh"}> ({
  ^bb0(%arg0: memref<?x3xf32>, %arg1: index):
    %0 = "memref.get_global"() <{name = @weights}> : () -> memref<3xf32>
    %1 = "memref.subview"(%arg0, %arg1) <{operandSegmentSizes = array<i32: 1, 1, 0, 0>, static_offsets = array<i64: -9223372036854775808, 0>, static_sizes = array<i64: 1, 3>, static_strides = array<i64: 1, 1>}> : (memref<?x3xf32>, index) -> memref<3xf32, strided<[1], offset: ?>>
    %2 = "memref.alloc"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<3xf32>
    "linalg.generic"(%1, %0, %2) <{indexing_maps = [#map1, #map1, #map1], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg2: f32, %arg3: f32, %arg4: f32):
      %3 = "arith.mulf"(%arg2, %arg3) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%3) : (f32) -> ()
    }) : (memref<3xf32, strided<[1], offset: ?>>, memref<3xf32>, memref<3xf32>) -> ()
    "func.return"(%2) : (memref<3xf32>) -> ()
  }) : () -> ()
}) : () -> ()

