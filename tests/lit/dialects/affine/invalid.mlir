// RUN: minimlir-opt %s --split-input-file --verify-diagnostics

func.func @loop_variable_as_symbol(%m: memref<4xf32>) {
  affine.for %i = 0 to 4 {
    // expected-error @+1 {{cannot use %i as a symbol}}
    %x = affine.load %m[symbol(%i)] : memref<4xf32>
  }
  return
}

// -----

func.func @loaded_index(%m: memref<4xindex>) {
  affine.for %i = 0 to 4 {
    %j = affine.load %m[%i] : memref<4xindex>
    // expected-error @+1 {{cannot use %j as a dimension}}
    affine.for %k = 0 to affine_map<(d0) -> (d0)>(%j) {}
  }
  return
}

// -----

func.func @rank(%m: memref<4xf32>) {
  // expected-error @+1 {{needs 1 index for memref<4xf32>, but has 2}}
  %x = affine.load %m[0, 0] : memref<4xf32>
  return
}

// -----

func.func @several_bounds() {
  // expected-error @+1 {{write 'min' before the upper bound, which has several results}}
  affine.for %i = 0 to affine_map<() -> (1, 2)>() {}
  return
}

// -----

func.func @reduction(%x: i32) {
  // expected-error @+1 {{cannot reduce i32 with 'addf'}}
  %r = affine.parallel (%i) = (0) to (4) reduce ("addf") -> i32 { affine.yield %x : i32 }
  return
}

// -----

func.func @digits(%x: index) {
  // expected-error @+1 {{needs 2 or 3 indices for a basis of 2 elements, but has 1}}
  %r = affine.delinearize_index %x into (2, 3) : index
  return
}

// -----

func.func @tag_rank(%tag: memref<1x1xi32>, %n: index) {
  // expected-error @+1 {{needs 2 indices for memref<1x1xi32>, but has 1}}
  affine.dma_wait %tag[0], %n : memref<1x1xi32>
  return
}

// -----

func.func @symbol_from_a_later_malformed_op(%m: memref<?xf32>) {
  affine.for %i = 0 to 4 {
    // expected-error @+1 {{cannot use %d as a symbol}}
    %x = affine.load %m[symbol(%d)] : memref<?xf32>
    %d = "arith.divsi"() : () -> index
  }
  return
}

// -----

func.func @size_of_a_cycle_of_casts(%c0: index) {
  affine.for %i = 0 to 4 {
    %m = memref.cast %m : memref<?xf32> to memref<?xf32>
    %d = memref.dim %m, %c0 : memref<?xf32>
    // expected-error @+1 {{cannot use %d as a symbol}}
    %x = affine.load %m[symbol(%d)] : memref<?xf32>
  }
  return
}
