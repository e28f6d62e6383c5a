// RUN: minimlir-opt %s --verify-roundtrip --test-lower-to-llvm | FileCheck %s
// RUN: not minimlir-translate %s --mlir-to-llvmir 2>&1 | FileCheck %s --check-prefix=REFUSED

// CHECK: llvm.intr.matrix.transpose %arg0 {columns = 3 : i32, rows = 2 : i32} : vector<6xf64> into vector<6xf64>
// CHECK: llvm.intr.matrix.multiply %arg0, %0 {lhs_columns = 3 : i32, lhs_rows = 2 : i32, rhs_columns = 2 : i32} : (vector<6xf64>, vector<6xf64>) -> vector<4xf64>
// REFUSED: error: 'llvm.intr.matrix.transpose' op {{.*}} use vector.contract or vector.transpose
llvm.func @gram(%a: vector<6xf64>) -> vector<4xf64> {
  %t = llvm.intr.matrix.transpose %a {rows = 2 : i32, columns = 3 : i32} : vector<6xf64> into vector<6xf64>
  %p = llvm.intr.matrix.multiply %a, %t {lhs_rows = 2 : i32, lhs_columns = 3 : i32, rhs_columns = 2 : i32}
    : (vector<6xf64>, vector<6xf64>) -> vector<4xf64>
  llvm.return %p : vector<4xf64>
}
