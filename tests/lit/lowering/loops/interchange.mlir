// RUN: minimlir-opt %s --optimize-loops="remarks threads=false" --verify-diagnostics -o %t

func.func @columns_first(%m: memref<30x40xf32>, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c30 = arith.constant 30 : index
  %c40 = arith.constant 40 : index
  // expected-remark @below {{interchanged loops to the order %i, %j}}
  scf.for %j = %c0 to %c40 step %c1 {
    scf.for %i = %c0 to %c30 step %c1 {
      memref.store %v, %m[%i, %j] : memref<30x40xf32>
    }
  }
  return
}

// m[i, j] needs m[i + 1, j - 1], which the other order would not yet have written.
func.func @skewed_dependence(%m: memref<31x40xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c30 = arith.constant 30 : index
  %c40 = arith.constant 40 : index
  // expected-remark @below {{a dependence forbids the better loop order %i, %j}}
  scf.for %j = %c1 to %c40 step %c1 {
    scf.for %i = %c0 to %c30 step %c1 {
      %below = arith.addi %i, %c1 : index
      %left = arith.subi %j, %c1 : index
      %v = memref.load %m[%below, %left] : memref<31x40xf32>
      memref.store %v, %m[%i, %j] : memref<31x40xf32>
    }
  }
  return
}

// Clearing the sum is split off, so that the rest can walk along rows.
func.func @column_sums(%m: memref<30x40xf32>, %sums: memref<40xf32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c30 = arith.constant 30 : index
  %c40 = arith.constant 40 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{distributed the loop over %j; interchanged loops to the order %i, %j}}
  scf.for %j = %c0 to %c40 step %c1 {
    memref.store %zero, %sums[%j] : memref<40xf32>
    scf.for %i = %c0 to %c30 step %c1 {
      %v = memref.load %m[%i, %j] : memref<30x40xf32>
      %old = memref.load %sums[%j] : memref<40xf32>
      %new = arith.addf %old, %v : f32
      memref.store %new, %sums[%j] : memref<40xf32>
    }
  }
  return
}
