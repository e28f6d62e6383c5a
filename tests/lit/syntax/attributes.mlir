// RUN: minimlir-opt %s --allow-unregistered-dialect --verify-roundtrip | filecheck %s

// CHECK: #distinct = distinct[0]<7 : i32>
// CHECK-NEXT: #map = affine_map<(d0)[s0] -> (d0 * 2 + s0)>
// CHECK-NEXT: #set = affine_set<(d0) : (-d0 + 4 >= 0, d0 - 1 == 0)>
#twice = affine_map<(i)[n] -> (2 * i + n)>

// CHECK: {a = -1 : i8, b = 255 : ui8, c = true, d = 16 : i64, e = [1, 2.000000e+00, 3 : i32]}
"x.numbers"() {a = 255 : i8, b = 255 : ui8, c = 1 : i1, d = 0x10, e = [1, 2.0, 3 : i32]} : () -> ()

// CHECK: {a = 1.000000e-01 : f64, b = 0x7FC00000 : f32, c = 1.101560e+00 : bf16}
"x.floats"() {a = 0.1, b = 0x7FC00000 : f32, c = 1.1 : bf16} : () -> ()

// CHECK: {"a b" = "\22\0A\C3\A9", flag, ref = @a::@"b c"}
"x.text"() {ref = @a::@"b c", flag = unit, "a b" = "\"\né"} : () -> ()

// CHECK: {a = dense<3> : tensor<2xi32>, b = dense<[1, 2]> : tensor<2xi16>, c = dense<> : tensor<0xf32>}
"x.dense"() {
  a = dense<[3, 3]> : tensor<2xi32>,
  b = dense<"0x01000200"> : tensor<2xi16>,
  c = dense<[]> : tensor<0xf32>
} : () -> ()

// Upstream loses the second part of each of these.
// CHECK: dense<[(true,true), (false,true)]>
"x.complex"() {a = dense<[(true, true), (false, true)]> : tensor<2xcomplex<i1>>} : () -> ()

// CHECK: dense<1.000000e+00> : tensor<1000000000x1000000000xf32>
"x.splat"() {a = dense<1.0> : tensor<1000000000x1000000000xf32>} : () -> ()

// CHECK: {a = sparse<[2, 2], [4, 5]> : tensor<3xi8>}
"x.repeated"() {a = sparse<[2, 2], [4, 5]> : tensor<3xi8>} : () -> ()

// CHECK: {a = sparse<[0, 2], [4, 5]> : tensor<3xi8>, b = array<i1: true, false>, c = array<f32>}
"x.lists"() {a = sparse<[0, 2], [4, 5]> : tensor<3xi8>, b = array<i1: true, false>, c = array<f32>} : () -> ()

// CHECK: {a = #map, b = #set, c = strided<[1]>, d = strided<[?, -1], offset: ?>}
"x.affine"() {
  a = #twice, b = affine_set<(i) : (i <= 4, i == 1)>,
  c = strided<[1], offset: 0>, d = strided<[?, -1], offset: ?>
} : () -> ()

// CHECK: [#distinct, distinct[1]<>, #distinct]
"x.distinct"() {a = [distinct[9]<7 : i32>, distinct[4]<>, distinct[9]<7 : i32>]} : () -> ()

// CHECK: {a = #x.pair<a -> b, ">">, b = #x.word : i32}
"x.opaque"() {a = #x.pair<a -> b, ">">, b = #x<word> : i32} : () -> ()
