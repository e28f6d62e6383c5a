// RUN: minimlir-opt %s --canonicalize | filecheck %s

memref.global constant @table : memref<2xsi32> = dense<[1, 2]>

// CHECK: affine.load
func.func @has_no_constant_op() -> si32 {
  %table = memref.get_global @table : memref<2xsi32>
  %element = affine.load %table[1] : memref<2xsi32>
  return %element : si32
}
