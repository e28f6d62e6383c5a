// RUN: minimlir-opt %s --mlir-print-debuginfo | filecheck %s
// RUN: minimlir-opt %s --mlir-print-debuginfo --mlir-print-local-scope | filecheck %s --check-prefix=LOCAL

// An argument's location is defined before the module, and an op's after it.
// CHECK:      #loc2 = loc("arg")
// CHECK-NEXT: module {
// CHECK-NEXT:   func.func @f(%arg0: i32 loc("arg")) {
// CHECK-NEXT:     return loc(#loc4)
// CHECK-NEXT:   } loc(#loc1)
// CHECK-NEXT: } loc(#loc)
// CHECK-NEXT: #loc = loc("{{.*}}locations.mlir":0:0)
// CHECK-NEXT: #loc1 = loc("a.py":1:2 to :9)
// CHECK-NEXT: #loc3 = loc("b.py":3:4)
// CHECK-NEXT: #loc4 = loc(callsite(#loc3 at #loc1))

// LOCAL: return loc(callsite("b.py":3:4 at "a.py":1:2 to :9))
func.func @f(%x: i32 loc("arg")) {
  return loc(callsite("b.py":3:4 at "a.py":1:2 to :9))
} loc(#later)
#later = loc(fused[unknown, "a.py":1:2 to :9])
