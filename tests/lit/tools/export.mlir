// RUN: minimlir-opt %s --strip-debuginfo --mlir-print-debuginfo | FileCheck %s --check-prefix=STRIP
// STRIP: #loc = loc(unknown)
// STRIP-NOT: export.mlir
// STRIP-NOT: "named"

// RUN: minimlir-opt %s --mlir-elide-elementsattrs-if-larger=2 --mlir-elide-resource-strings-if-larger=14 | FileCheck %s --check-prefix=ELIDE
// ELIDE: @three : memref<3xi8> = dense_resource<__elided__>
// ELIDE: @two : memref<2xi8> = dense<[1, 2]>
// ELIDE: @splat : memref<9xi8> = dense<1>
// ELIDE: builtin: {
// ELIDE-NEXT: short: "0x0100000007"
// ELIDE-NEXT: }
memref.global @three : memref<3xi8> = dense<[1, 2, 3]>
memref.global @two : memref<2xi8> = dense<[1, 2]>
memref.global @splat : memref<9xi8> = dense<1>
memref.global @long : memref<2xi8> = dense_resource<long>
memref.global @short : memref<1xi8> = dense_resource<short>

// RUN: minimlir-opt %s --llvm-legalize-for-export | FileCheck %s --check-prefix=EDGES
// EDGES: llvm.cond_br %arg0, ^bb1(%arg1 : i32), ^bb2(%arg2 : i32)
// EDGES: ^bb2(%[[Y:.*]]: i32):
// EDGES-NEXT: llvm.br ^bb1(%[[Y]] : i32)
llvm.func @choose(%c: i1 loc("named"), %x: i32, %y: i32) -> i32 {
  llvm.cond_br %c, ^end(%x : i32), ^end(%y : i32)
^end(%z: i32):
  llvm.return %z : i32
}

// RUN: not minimlir-opt %s --cse --math-expand-ops --mlir-print-ir-after-all --mlir-print-ir-after-failure 2>&1 | FileCheck %s --check-prefix=FAILED
// FAILED-NOT: After CSE
// FAILED: IR Dump After MathExpandOpsPass Failed (math-expand-ops)
// FAILED: math.tan %arg0 : f80
// FAILED: error: 'math.tan' op
func.func @wide(%x: f80) -> f80 {
  %0 = math.tan %x : f80
  return %0 : f80
}

{-# dialect_resources: { builtin: { long: "0x010000000708", short: "0x0100000007" } } #-}
