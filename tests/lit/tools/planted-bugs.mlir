// Each planted bug is caught, and the passes that they were planted in are clean.
// RUN: minimlir-opt %s --compare-each --expand-strided-metadata --optimize-loops -o %t
// RUN: not minimlir-opt %s --load %S/Inputs/planted_bugs.py --compare-each --wrong-stride 2>&1 | filecheck %s --check-prefix=STRIDE
// RUN: not minimlir-opt %s --load %S/Inputs/planted_bugs.py --compare-each --dropped-guard 2>&1 | filecheck %s --check-prefix=GUARD
// RUN: not minimlir-opt %s --load %S/Inputs/planted_bugs.py --compare-each --illegal-interchange 2>&1 | filecheck %s --check-prefix=ORDER

// STRIDE: the pass 'wrong-stride' changes what the program does
// STRIDE: @every_nth differs
func.func @every_nth(%m: memref<12xi32>, %step: index) -> i32 {
  %c1 = arith.constant 1 : index
  %some = memref.subview %m[1] [3] [%step] : memref<12xi32> to memref<3xi32, strided<[?], offset: 1>>
  %x = memref.load %some[%c1] : memref<3xi32, strided<[?], offset: 1>>
  return %x : i32
}

// GUARD: the pass 'dropped-guard' changes what the program does
// GUARD: @count differs
// GUARD: out of bounds
func.func @count(%m: memref<?xindex>, %at: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %old = memref.load %m[%at] : memref<?xindex>
    %new = arith.addi %old, %i : index
    memref.store %new, %m[%at] : memref<?xindex>
  }
  return
}

// ORDER: the pass 'illegal-interchange' changes what the program does
// ORDER: @skewed differs
func.func @skewed(%m: memref<9x9xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    scf.for %i = %c0 to %n step %c1 {
      %below = arith.addi %i, %c1 : index
      %right = arith.addi %j, %c1 : index
      %x = memref.load %m[%below, %j] : memref<9x9xf32>
      memref.store %x, %m[%i, %right] : memref<9x9xf32>
    }
  }
  return
}
