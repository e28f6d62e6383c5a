// RUN: minimlir-opt %s --lower-to-llvm | minimlir-opt | filecheck %s

// CHECK: llvm.func @rows(!llvm.array<9223372036854775807 x vector<2xi8>>)
func.func private @rows(vector<9223372036854775807x2xi8>)
