// RUN: minimlir-opt %s --split-input-file --verify-diagnostics

func.func @right_type_is_given_rank_reduced(%m: memref<6x10xf32>) {
  // expected-error @below {{result type must be memref<3xf32, strided<[2], offset: 21>>, not memref<3xf32>}}
  %v = memref.subview %m[2, 1] [1, 3] [1, 2] : memref<6x10xf32> to memref<3xf32>
  return
}

// -----
func.func @slice_runs_off_the_end(%m: memref<10xf32>) {
  // expected-error @below {{subview last index 10 is out of bounds for dimension 0 of size 10}}
  %v = memref.subview %m[4] [3] [3] : memref<10xf32> to memref<3xf32, strided<[3], offset: 4>>
  return
}

// -----
func.func @empty_slice_at_the_end_is_fine(%m: memref<10xf32>) {
  %v = memref.subview %m[10] [0] [1] : memref<10xf32> to memref<0xf32, strided<[1], offset: 10>>
  return
}

// -----
func.func @metadata_needs_strides(%m: memref<8xf32, affine_map<(i) -> (i mod 3)>>) {
  // expected-error @below {{operand 'source' must be a strided memref}}
  %b, %o, %n, %s = memref.extract_strided_metadata %m : memref<8xf32, affine_map<(i) -> (i mod 3)>> -> memref<f32>, index, index, index
  return
}

// -----
func.func @collapse_over_a_gap(%m: memref<3x4xf32, strided<[5, 1]>>) {
  // expected-error @below {{dimensions 0 and 1 are not contiguous: dimension 0 has stride 5, not 4}}
  %v = memref.collapse_shape %m [[0, 1]] : memref<3x4xf32, strided<[5, 1]>> into memref<12xf32, strided<[1]>>
  return
}

// -----
func.func @expand_to_too_many(%m: memref<12xf32>) {
  // expected-error @below {{group 0 has sizes 3x5, so it makes a size of 15, not 12}}
  %v = memref.expand_shape %m [[0, 1]] output_shape [3, 5] : memref<12xf32> into memref<3x5xf32>
  return
}

// -----
func.func @cast_changes_offset(%m: memref<4xf32, strided<[1], offset: 2>>) {
  // expected-error @below {{the offset is 2, not 0}}
  %v = memref.cast %m : memref<4xf32, strided<[1], offset: 2>> to memref<4xf32>
  return
}

// -----
func.func @reinterpret_claims_too_much(%m: memref<?xf32>, %n: index) {
  // expected-error @below {{result type must be memref<?xf32, strided<[2]>> or say less}}
  %v = memref.reinterpret_cast %m to offset: [0], sizes: [%n], strides: [2] : memref<?xf32> to memref<4xf32, strided<[2]>>
  return
}

// -----
func.func @reshape_of_unknown_length(%m: memref<?xf32>, %shape: memref<?xi32>) {
  // expected-error @below {{has a shape of length ? for a result of rank 1}}
  %v = memref.reshape %m(%shape) : (memref<?xf32>, memref<?xi32>) -> memref<?xf32>
  return
}

// -----
func.func @alloc_lacks_a_size(%n: index) {
  // expected-error @below {{needs 2 dynamic sizes, but has 1}}
  %m = memref.alloc(%n) : memref<?x?xf32>
  return
}

// -----
func.func @load_lacks_an_index(%m: memref<2x2xf32>, %i: index) {
  // expected-error @below {{needs 2 indices for memref<2x2xf32>, but has 1}}
  %v = memref.load %m[%i] : memref<2x2xf32>
  return
}

// -----
memref.global @g : memref<2xi8> = dense<[1, 2]>
func.func @global_of_another_type() {
  // expected-error @below {{result type must be memref<2xi8>, as @g is, not memref<3xi8>}}
  %v = memref.get_global @g : memref<3xi8>
  return
}

// -----

// expected-error @+1 {{initial value of type tensor<2xi8, "packed"> does not fit memref<2xi8>}}
"memref.global"() <{sym_name = "g", type = memref<2xi8>, initial_value = dense<1> : tensor<2xi8, "packed">}> : () -> ()

// -----

// expected-error @+1 {{initial value of type vector<2xi8> does not fit memref<2xi8>}}
"memref.global"() <{sym_name = "g", type = memref<2xi8>, initial_value = dense<1> : vector<2xi8>}> : () -> ()
