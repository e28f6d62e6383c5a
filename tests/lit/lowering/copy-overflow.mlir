// RUN: minimlir-opt %s --lower-to-llvm --verify-diagnostics
// RUN: minimlir-opt %s --optimize-copies --verify-diagnostics

!huge = memref<8589934592x2147483648xi8>

func.func @too_many(%from: !huge, %to: !huge {llvm.noalias}) {
  // expected-error @below {{copies more elements than 64 bits can count}}
  memref.copy %from, %to : !huge to !huge
  return
}
