// RUN: minimlir-opt %s --convert-linalg-to-loops --lower-affine --optimize-loops="remarks vector-bits=512 registers=32" --verify-diagnostics -o %t

func.func @product(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32> {llvm.noalias}) {
  // expected-remark-re @below {{{{.*}}tiled d1 by 64{{.*}}packed %b{{.*}}interleaved 6 iterations over d0}}
  linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x?xf32>) outs(%c : memref<?x?xf32>)
  return
}

func.func @unknown_overlap(%x: memref<99xf32>, %y: memref<99xf32>) {
  // expected-remark @below {{%x and %y may overlap}}
  affine.for %i = 0 to 99 {
    %v = affine.load %x[%i] : memref<99xf32>
    affine.store %v, %y[%i] : memref<99xf32>
  }
  return
}

func.func @shift(%x: memref<101xf32>) {
  // expected-remark @below {{the write on line 22 must precede the read on line 21, on one element of %x}}
  affine.for %i = 0 to 99 {
    %v = affine.load %x[%i] : memref<101xf32>
    affine.store %v, %x[%i + 2] : memref<101xf32>
  }
  return
}

func.func @rows_of_a_flat_buffer_do_not_meet(%x: memref<9000xi8>, %v: i8) {
  // expected-remark @below {{vectorised the loop over %j by 64; runs %i on several threads}}
  affine.for %i = 0 to 90 {
    affine.for %j = 0 to 100 {
      affine.store %v, %x[%i * 100 + %j] : memref<9000xi8>
    }
  }
  return
}

func.func @ordered_sums(%x: memref<99x99xf32>, %y: memref<99xf32> {llvm.noalias}, %zero: f32) {
  // expected-remark @below {{its floating-point reduction must keep its order; interleaved 8 iterations over %i}}
  affine.for %i = 0 to 99 {
    %sum = affine.for %j = 0 to 99 iter_args(%old = %zero) -> f32 {
      %v = affine.load %x[%i, %j] : memref<99x99xf32>
      %new = arith.addf %old, %v : f32
      affine.yield %new : f32
    }
    affine.store %sum, %y[%i] : memref<99xf32>
  }
  return
}

func.func @scratch_is_private(%x: memref<99xf32>) {
  // expected-remark @below {{runs %i on several threads}}
  affine.for %i = 0 to 99 {
    %scratch = memref.alloc() : memref<f32>
    %v = affine.load %x[%i] : memref<99xf32>
    affine.store %v, %scratch[] : memref<f32>
    %w = affine.load %scratch[] : memref<f32>
    %sum = arith.addf %v, %w : f32
    affine.store %sum, %x[%i] : memref<99xf32>
    memref.dealloc %scratch : memref<f32>
  }
  return
}
