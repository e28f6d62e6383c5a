// RUN: minimlir-opt %s --convert-func-to-llvm --convert-cf-to-llvm | filecheck %s

// An argument's cast goes before the terminator, also where that is the block's only op.
// CHECK-LABEL: llvm.func @returns
// CHECK:       unrealized_conversion_cast %arg0 : i64 to index
// CHECK-NEXT:  llvm.return
func.func @returns(%x: index) {
  return
^unreachable:
  "test.use"(%x) : (index) -> ()
  return
}

// CHECK-LABEL: llvm.func @branches
// CHECK:       ^bb1(%[[Y:.*]]: i64):
// CHECK-NEXT:  unrealized_conversion_cast %[[Y]] : i64 to index
// CHECK-NEXT:  llvm.br ^bb2
func.func @branches(%x: index) {
  cf.br ^first(%x : index)
^first(%y: index):
  cf.br ^second
^second:
  "test.use"(%y) : (index) -> ()
  return
}
