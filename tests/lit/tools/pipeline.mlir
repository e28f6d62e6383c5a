// RUN: minimlir-opt %s --pass-pipeline='builtin.module(func.func(canonicalize{top-down=0}))' | FileCheck %s --check-prefix=OUTER
// RUN: minimlir-opt %s -pass-pipeline 'builtin.module(builtin.module(any(canonicalize)))' | FileCheck %s --check-prefix=INNER
// RUN: minimlir-opt -canonicalize="top-down=0 max-iterations=3" %s -o /dev/null -mlir-print-ir-before=canonicalize -mlir-print-ir-after-all -mlir-timing 2>&1 | FileCheck %s --check-prefix=DUMP

// OUTER:      @outer
// OUTER-NEXT: return
// OUTER:      @inner
// OUTER-NEXT: ub.poison

// INNER:      @outer
// INNER-NEXT: ub.poison
// INNER:      @inner
// INNER-NEXT: return

// DUMP:     IR Dump Before Canonicalizer (canonicalize)
// DUMP:     ub.poison
// DUMP:     IR Dump After Canonicalizer (canonicalize)
// DUMP-NOT: ub.poison
// DUMP:     Execution time report
// DUMP:     %)  Canonicalizer
func.func @outer() {
  %unused = ub.poison : i32
  return
}
module {
  func.func @inner() {
    %unused = ub.poison : i32
    return
  }
}
