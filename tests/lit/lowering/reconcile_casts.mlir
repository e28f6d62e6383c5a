// RUN: minimlir-opt %s --reconcile-unrealized-casts | filecheck %s

// CHECK-LABEL: @round_trip
// CHECK-NEXT: return %arg0
func.func @round_trip(%x: i64) -> i64 {
  %a:2 = builtin.unrealized_conversion_cast %x : i64 to i32, i32
  %b = builtin.unrealized_conversion_cast %a#0, %a#1 : i32, i32 to index
  %c = builtin.unrealized_conversion_cast %b : index to i64
  return %c : i64
}

// CHECK-LABEL: @still_needed
// CHECK-NEXT: %[[A:.*]] = builtin.unrealized_conversion_cast %arg0 : i64 to index
// CHECK-NEXT: return %[[A]], %arg0
func.func @still_needed(%x: i64) -> (index, i64) {
  %a = builtin.unrealized_conversion_cast %x : i64 to index
  %b = builtin.unrealized_conversion_cast %a : index to i64
  return %a, %b : index, i64
}

// CHECK-LABEL: module @unused_cycle
// CHECK-NEXT: }
module @unused_cycle {
  %0 = builtin.unrealized_conversion_cast %1 : i32 to i64
  %1 = builtin.unrealized_conversion_cast %0 : i64 to i32
}
