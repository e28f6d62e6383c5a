// RUN: minimlir-opt %s --split-input-file --canonicalize | filecheck %s

// In an unordered region, what depends on itself stays as it is, and the rest still folds.
// CHECK:      %[[FOUR:.*]] = arith.constant 4
// CHECK:      %[[A:.*]] = arith.addi %[[B:.*]], %[[FOUR]]
// CHECK-NEXT: %[[B]] = arith.addi %[[A]], %[[FOUR]]
// CHECK-NEXT: %[[C:.*]] = arith.addi %[[A]], %[[FOUR]]
// CHECK-NEXT: "test.use"(%[[C]])
%two = arith.constant 2 : i32
%four = arith.muli %two, %two : i32
%a = arith.addi %b, %four : i32
%b = arith.addi %a, %four : i32
%c = arith.addi %a, %four : i32
"test.use"(%c) : (i32) -> ()

// -----

// A cycle that nothing needs is erased.
// CHECK-LABEL: module @dead
// CHECK-NEXT:  }
module @dead {
  %a = vector.broadcast %b : f32 to vector<1xf32>
  %b = vector.extract %a[0] : f32 from vector<1xf32>
}

// -----

// CHECK-LABEL: func @unreachable
// CHECK-NEXT:    return %arg0
// CHECK-NEXT:  }
func.func @unreachable(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  return %x : i32
^lost:
  %a = arith.addi %b, %one : i32
  %b = arith.addi %a, %one : i32
  %c = arith.addi %a, %one : i32
  return %c : i32
}
