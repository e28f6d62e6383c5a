// RUN: minimlir-opt %s --canonicalize --compare-each | filecheck %s

// The inner condition is poison where the outer one fails, so the two must not be joined.
// CHECK-COUNT-2: scf.if
func.func @f(%x: i32, %n: i32, %m: memref<i32>) {
  %c32 = arith.constant 32 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %s = arith.shli %x, %n : i32
  %b = arith.cmpi ugt, %s, %c32 : i32
  scf.if %ok { scf.if %b { memref.store %s, %m[] : memref<i32> } }
  return
}
