// RUN: minimlir-opt %s --lower-affine --optimize-loops="remarks threads=false" --verify-diagnostics | filecheck %s

// CHECK-LABEL: @conditional_store
// CHECK-NOT: vector.store
// CHECK: vector.maskedstore
func.func @conditional_store(%x: memref<99xf32>, %limit: f32) {
  // expected-remark @below {{vectorised the loop over %i by 8}}
  affine.for %i = 0 to 99 {
    %v = affine.load %x[%i] : memref<99xf32>
    %above = arith.cmpf ogt, %v, %limit : f32
    scf.if %above {
      affine.store %limit, %x[%i] : memref<99xf32>
    }
  }
  return
}

// CHECK-LABEL: @both_arms
// CHECK-NOT: vector.maskedstore
// CHECK: vector.store
func.func @both_arms_store_so_no_mask_is_needed(%x: memref<99xf32>, %a: f32, %b: f32) {
  // expected-remark @below {{vectorised the loop over %i by 8}}
  affine.for %i = 0 to 99 {
    %v = affine.load %x[%i] : memref<99xf32>
    %above = arith.cmpf ogt, %v, %a : f32
    scf.if %above {
      affine.store %a, %x[%i] : memref<99xf32>
    } else {
      affine.store %b, %x[%i] : memref<99xf32>
    }
  }
  return
}

func.func @square_until_large(%x: memref<99xf32>, %limit: f32) {
  // expected-remark @below {{vectorised the loop over %i by 16}}
  affine.for %i = 0 to 99 {
    %v = affine.load %x[%i] : memref<99xf32>
    %large = scf.while (%w = %v) : (f32) -> f32 {
      %small = arith.cmpf olt, %w, %limit : f32
      scf.condition(%small) %w : f32
    } do {
    ^body(%w: f32):
      %square = arith.mulf %w, %w : f32
      scf.yield %square : f32
    }
    affine.store %large, %x[%i] : memref<99xf32>
  }
  return
}

func.func @argmax(%x: memref<999xf32>, %least: f32, %none: index) -> index {
  // expected-remark @below {{vectorised the loop over %i by 16}}
  %found:2 = affine.for %i = 0 to 999 iter_args(%best = %least, %at = %none) -> (f32, index) {
    %v = affine.load %x[%i] : memref<999xf32>
    %better = arith.cmpf ogt, %v, %best : f32
    %new_best = arith.select %better, %v, %best : f32
    %new_at = arith.select %better, %i, %at : index
    affine.yield %new_best, %new_at : f32, index
  }
  return %found#1 : index
}

func.func @assertion_before_the_store(%x: memref<99xi32>, %limit: i32) {
  // expected-remark @below {{vectorised the loop over %i by 8}}
  affine.for %i = 0 to 99 {
    %v = affine.load %x[%i] : memref<99xi32>
    %below = arith.cmpi slt, %v, %limit : i32
    cf.assert %below, "too large"
    affine.store %limit, %x[%i] : memref<99xi32>
  }
  return
}

func.func @assertion_after_the_store(%x: memref<99xi32>, %limit: i32) {
  // expected-remark @below {{left the loop over %i to LLVM: it holds a 'cf.assert'}}
  affine.for %i = 0 to 99 {
    %v = affine.load %x[%i] : memref<99xi32>
    affine.store %limit, %x[%i] : memref<99xi32>
    %below = arith.cmpi slt, %v, %limit : i32
    cf.assert %below, "too large"
  }
  return
}

func.func @one_row_of_a_table(%ids: memref<index>, %table: memref<9x99xf32>, %y: memref<99xf32> {llvm.noalias}) {
  %c9 = arith.constant 9 : index
  // expected-remark @below {{moved assertions out of %i; vectorised the loop over %i by 8}}
  affine.for %i = 0 to 99 {
    %row = affine.load %ids[] : memref<index>
    %exists = arith.cmpi ult, %row, %c9 : index
    cf.assert %exists, "no such row"
    %v = memref.load %table[%row, %i] : memref<9x99xf32>
    affine.store %v, %y[%i] : memref<99xf32>
  }
  return
}
