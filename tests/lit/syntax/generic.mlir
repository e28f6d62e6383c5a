// RUN: minimlir-opt %s --allow-unregistered-dialect --verify-roundtrip | filecheck %s
// RUN: minimlir-opt %s --allow-unregistered-dialect --mlir-print-op-generic | filecheck %s --check-prefix=GENERIC

// GENERIC: "func.func"() <{function_type = (i32) -> (), sym_name = "blocks"}> ({
// CHECK-LABEL: func.func @blocks(%arg0: i32) {
// CHECK-NEXT:    %2:3 = "x.make"(%arg0) <{p = 1 : i64}> {a} : (i32) -> (i1, i2, i3)
// CHECK-NEXT:    "x.jump"(%2#2)[^bb1, ^bb1] : (i3) -> ()
// CHECK-NEXT:  ^bb1(%3: i3):  // 2 preds: ^bb0, ^bb0
// CHECK-NEXT:    return
// CHECK-NEXT:  ^bb2:  // no predecessors
"func.func"() ({
^entry(%x: i32):
  %a, %b:2 = "x.make"(%x) <{p = 1}> {a} : (i32) -> (i1, i2, i3)
  "x.jump"(%b#1)[^next, ^next] : (i3) -> ()
^next(%y: i3):
  func.return
^lost:
  func.return
}) {sym_name = "blocks", function_type = (i32) -> ()} : () -> ()

// A module is a graph: a use may come before its definition.
// CHECK:      %0 = "x.a"(%1)
// CHECK-NEXT: %1 = "x.b"(%0)
%first = "x.a"(%second) : (i32) -> i32
%second = "x.b"(%first) : (i32) -> i32
