// RUN: minimlir-opt %s --verify-roundtrip --mlir-print-op-generic | filecheck %s

// CHECK: "memref.alloc"(%{{.*}}) <{operandSegmentSizes = array<i32: 1, 0>}> : (index)
func.func @the_syntax_decides(%n: index) {
  %m = memref.alloc(%n) {operandSegmentSizes = array<i32: 0, 1>} : memref<?xi8>
  return
}
