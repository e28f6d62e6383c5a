// RUN: sed /@bad/d %s | minimlir-translate --mlir-to-llvmir | filecheck %s
// RUN: sed -n /@bad_count/p %s | not minimlir-translate --mlir-to-llvmir 2>&1 | filecheck %s --check-prefix=ARITY
// RUN: sed -n /@bad_flag/p %s | not minimlir-translate --mlir-to-llvmir 2>&1 | filecheck %s --check-prefix=FLAG

// CHECK: call i32 @llvm.ctlz(i32 %arg0, i1 1)
llvm.func @good(%x: i32) -> i32 {
  %flag = llvm.mlir.constant(true) : i1
  %n = llvm.call_intrinsic "llvm.ctlz.i32"(%x, %flag) : (i32, i1) -> i32
  llvm.return %n : i32
}

// ARITY: needs 0 operands, but has 1
llvm.func @bad_count(%x: i32) { llvm.call_intrinsic "llvm.trap"(%x) : (i32) -> () llvm.return }
// FLAG: needs a constant for the argument 'is_zero_poison'
llvm.func @bad_flag(%x: i32, %b: i1) { %n = llvm.call_intrinsic "llvm.ctlz"(%x, %b) : (i32, i1) -> i32 llvm.return }
