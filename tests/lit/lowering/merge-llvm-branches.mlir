// RUN: minimlir-opt %s --canonicalize=region-simplify=aggressive | filecheck %s

// CHECK-LABEL: @integers
// CHECK: llvm.cond_br %arg0, ^bb1(%arg1 : i64), ^bb1(%arg2 : i64)
func.func @integers(%c: i1, %x: i64, %y: i64) -> i64 {
  llvm.cond_br %c, ^x, ^y
^x:
  return %x : i64
^y:
  return %y : i64
}

// These branches cannot pass an index, so the blocks stay apart.
// CHECK-LABEL: @indices
// CHECK: llvm.cond_br %arg0, ^bb1, ^bb2
func.func @indices(%c: i1, %x: index, %y: index) -> index {
  llvm.cond_br %c, ^x, ^y
^x:
  return %x : index
^y:
  return %y : index
}
