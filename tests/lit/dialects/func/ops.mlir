// RUN: minimlir-opt %s --verify-roundtrip | filecheck %s
// RUN: minimlir-opt %s --canonicalize | filecheck %s --check-prefix=FOLDED

// CHECK: func.func private @g(i32 {x.a}) -> (i32 {x.b = 1 : i64}) attributes {no_inline}
func.func private @g(i32 {x.a}) -> (i32 {x.b = 1}) attributes {no_inline}

// CHECK:      %f = constant @g : (i32) -> i32
// CHECK-NEXT: %0 = call_indirect %f(%arg0) : (i32) -> i32
// FOLDED-LABEL: @indirect
// FOLDED-NEXT:  call @g(%arg0)
func.func @indirect(%x: i32) -> i32 {
  %g = func.constant @g : (i32) -> i32
  %y = func.call_indirect %g(%x) : (i32) -> i32
  return %y : i32
}
