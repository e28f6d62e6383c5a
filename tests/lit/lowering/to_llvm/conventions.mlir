// RUN: minimlir-opt %s --convert-func-to-llvm | filecheck %s
// RUN: minimlir-opt %s --pass-pipeline='builtin.module(func.func(convert-to-llvm))' | minimlir-opt | filecheck %s --check-prefix=ALONE

// CHECK: llvm.func fastcc @fast(
// CHECK: llvm.call fastcc @fast(
// CHECK: llvm.func @_mlir_ciface_fast(
// CHECK: llvm.call fastcc @fast(
// ALONE: func.func @fast(
// ALONE: {{^ *}}call @fast(
func.func @fast(%x: i32) attributes {CConv = #llvm.cconv<fastcc>, llvm.emit_c_interface} {
  call @fast(%x) : (i32) -> ()
  return
}
