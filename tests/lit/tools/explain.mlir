// RUN: minimlir-explain %s | filecheck %s
// RUN: minimlir-explain --bind=i=0 %s --allow-unregistered-dialect -bind n=1 | filecheck %s --check-prefix=AGAIN
// RUN: minimlir-explain %s --bind A=4x6 --bind i=1 --bind %%n=2 | filecheck %s --check-prefix=BOUND
// RUN: minimlir-explain %s --bind A=4x6 --bind i=3 --bind n=2 | filecheck %s --check-prefix=FAULT
// RUN: not minimlir-explain %s --bind A.size=1 2>&1 | filecheck %s --check-prefix=UNKNOWN
// RUN: not minimlir-explain %s --bind i=two 2>&1 | filecheck %s --check-prefix=SYNTAX
// RUN: not minimlir-explain %s --bind A.size0=-1 2>&1 | filecheck %s --check-prefix=NEGATIVE
// RUN: not minimlir-explain %s --bind big=3x3 2>&1 | filecheck %s --check-prefix=STATIC

// AGAIN: minimlir-explain {{.*}}explain.mlir{{.?}} --allow-unregistered-dialect --bind A=6x8 --bind i=0 --bind n=1
// UNKNOWN: error: cannot bind %A.size: the program has no such unknown; did you mean '%A.size
// SYNTAX: error: --bind takes NAME=NUMBER or NAME=SHAPE, as in i=2 or A=4x6, not 'i=two'
// NEGATIVE: error: cannot bind %A.size0 to -1: a size is never negative
// STATIC: error: cannot bind %big.size0 to 3: its type says 1000000

// CHECK: %rows = memref.subview %A, in @formulas
// CHECK-NEXT: offset %A.size1*%i + 1
// CHECK-NEXT: sizes [%n, 2]
// CHECK-NEXT: strides [%A.size1, 2]
// CHECK-NEXT: layout may not be contiguous; does not overlap itself
// CHECK: needs %i + %n - 1 < %A.size0, unless %n == 0
// CHECK-NEXT: needs 3 < %A.size1
// CHECK: numpy rows = A[i:i + n, 1:5:2]
// CHECK-NEXT: example drawn with %A = 6x8, %i = 1, %n = 3. To change that:
// CHECK-NEXT: minimlir-explain {{.*}}explain.mlir{{'?}} --bind A=6x8 --bind i=1 --bind n=3
// CHECK: 6 elements in %A : memref<?x?xf32>, drawn in memory order
// CHECK: [1] . 0 . 1 . . . .
// CHECK: 1 element [0, 1] of the view: numbers count in row-major order

// BOUND: offset %A.size1*%i + 1 = 7
// BOUND: holds %i + %n - 1 < %A.size0
// BOUND: numpy rows = A[1:3, 1:5:2]
// BOUND: [0] . . . . . .
// BOUND-NEXT: [1] . 0 . 1 . .
// BOUND-NEXT: [2] . 2 . 3 . .
// BOUND-NEXT: [3] . . . . . .

// FAULT: %rows = memref.subview
// FAULT-NEXT: FAILS {{.*}}: subview last index 4 is out of bounds for dimension 0 of size 4
// FAULT: [3] . 0 . 1 . .
// FAULT-NEXT: +24 2! 3!
// FAULT: ! out of bounds
func.func @formulas(%A: memref<?x?xf32>, %i: index, %n: index) {
  %rows = memref.subview %A[%i, 1] [%n, 2] [1, 2]
      : memref<?x?xf32> to memref<?x2xf32, strided<[?, 2], offset: ?>>
  return
}

// The two loops' variables have one name, but are two unknowns.
// CHECK: %here = memref.subview %row, in @loops
// CHECK: may overlap %other
// CHECK-NEXT: apart from %next
// CHECK: %next = memref.subview
// CHECK-NEXT: offset %k + 4
func.func @loops(%row: memref<64xf32>) {
  affine.for %k = 0 to 56 {
    %after = affine.apply affine_map<(k) -> (k + 4)>(%k)
    %here = memref.subview %row[%k] [4] [1] : memref<64xf32> to memref<4xf32, strided<[1], offset: ?>>
    %next = memref.subview %row[%after] [4] [1] : memref<64xf32> to memref<4xf32, strided<[1], offset: ?>>
  }
  affine.for %k = 0 to 56 {
    %other = memref.subview %row[%k] [4] [1] : memref<64xf32> to memref<4xf32, strided<[1], offset: ?>>
  }
  return
}

// CHECK: %words = memref.view %bytes, in @bytes
// CHECK: base byte 4
// CHECK: numpy words = bytes[4:12].view(np.int32).reshape(2)
// CHECK: +0 . . . . 0 0 0 0 1 1 1 1 . . . .
// CHECK: %beyond = memref.reinterpret_cast %words
// CHECK: FAILS 19 < 16: it reaches position 19 of a buffer of 16
func.func @bytes() {
  %four = arith.constant 4 : index
  %bytes = memref.alloc() : memref<16xi8>
  %words = memref.view %bytes[%four][] : memref<16xi8> to memref<2xi32>
  %beyond = memref.reinterpret_cast %words to offset: [0], sizes: [4], strides: [1]
      : memref<2xi32> to memref<4xi32>
  return
}

// CHECK: %matrix = memref.reshape %flat, in @reshape
// CHECK: sizes [%n, 3]
// CHECK: needs 3*%n == 12
// CHECK: %claimed = memref.cast %any
// CHECK: FAILS 2 == 1: the rank is 2, not 1
// BOUND: FAILS 3*%n == 12: it has 6 elements, but its source has 12
func.func @reshape(%flat: memref<12xf32>, %n: index) {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %3 = arith.constant 3 : index
  %shape = memref.alloca() : memref<2xindex>
  memref.store %n, %shape[%0] : memref<2xindex>
  memref.store %3, %shape[%1] : memref<2xindex>
  %matrix = memref.reshape %flat(%shape) : (memref<12xf32>, memref<2xindex>) -> memref<?x?xf32>
  %any = memref.cast %matrix : memref<?x?xf32> to memref<*xf32>
  %claimed = memref.cast %any : memref<*xf32> to memref<?xf32>
  return
}

// A million by a million is summarised, and its overlaps are still exact.
// CHECK: %left = memref.subview %big, in @large
// CHECK: apart from %right
// CHECK: 500000000000 elements in %big
// CHECK: ~ rows or columns are left out
func.func @large(%big: memref<1000000x1000000xf32>) {
  %left = memref.subview %big[0, 0] [1000000, 500000] [1, 1]
      : memref<1000000x1000000xf32> to memref<1000000x500000xf32, strided<[1000000, 1]>>
  %right = memref.subview %big[0, 500000] [1000000, 500000] [1, 1]
      : memref<1000000x1000000xf32>
      to memref<1000000x500000xf32, strided<[1000000, 1], offset: 500000>>
  return
}
