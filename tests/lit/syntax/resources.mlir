// RUN: minimlir-opt %s --verify-roundtrip | filecheck %s

// CHECK:      dense_resource<used> : tensor<2xi8>
// CHECK:      dialect_resources: {
// CHECK-NEXT:   builtin: {
// CHECK-NEXT:     used: "0x01000000ABCD"
// CHECK-NEXT:   }
module attributes {x.data = dense_resource<used> : tensor<2xi8>} {}

{-# dialect_resources: { builtin: { unused: "0x0100000000", used: "0x01000000abcd" } } #-}
