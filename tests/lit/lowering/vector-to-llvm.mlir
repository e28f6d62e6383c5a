// RUN: minimlir-opt %s --convert-vector-to-llvm --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @hints
// CHECK: llvm.load {{.*}} {alignment = 4 : i64}
// CHECK: llvm.store {{.*}} {alignment = 32 : i64, nontemporal}
func.func @hints(%m: memref<?xf32>, %i: index) {
  %v = vector.load %m[%i] : memref<?xf32>, vector<8xf32>
  vector.store %v, %m[%i] {alignment = 32, nontemporal = true} : memref<?xf32>, vector<8xf32>
  return
}

// CHECK-LABEL: @mask
// CHECK: llvm.icmp "slt" {{.*}} : vector<16xi32>
func.func @mask(%n: index) -> vector<16xi1> {
  %mask = vector.create_mask %n : vector<16xi1>
  return %mask : vector<16xi1>
}

// CHECK-LABEL: @transpose_in_n_log_n
// CHECK-COUNT-64: llvm.shufflevector
// CHECK-NOT: llvm.shufflevector
// CHECK: return
func.func @transpose_in_n_log_n(%v: vector<16x16xf32>) -> vector<16x16xf32> {
  %t = vector.transpose %v, [1, 0] : vector<16x16xf32> to vector<16x16xf32>
  return %t : vector<16x16xf32>
}

// Only the arith ops that the pass itself made are lowered.
// CHECK-LABEL: @own_arithmetic
// CHECK: llvm.mul
// CHECK: arith.addi
func.func @own_arithmetic(%v: vector<4xi32>, %x: i32) -> vector<4xi32> {
  %p = vector.outerproduct %v, %x : vector<4xi32>, i32
  %s = arith.addi %p, %v : vector<4xi32>
  return %s : vector<4xi32>
}

// -----

func.func @scalable(%x: f32) -> vector<[4]xf32> {
  // expected-error @+1 {{scalable vectors are unsupported}}
  %v = vector.broadcast %x : f32 to vector<[4]xf32>
  return %v : vector<[4]xf32>
}

// -----

func.func @tensor(%t: tensor<4xf32>, %i: index, %pad: f32) -> vector<4xf32> {
  // expected-error @+1 {{run --one-shot-bufferize first}}
  %v = vector.transfer_read %t[%i], %pad : tensor<4xf32>, vector<4xf32>
  return %v : vector<4xf32>
}

// -----

func.func @padded_rows(%m: memref<2x3xf32>) -> memref<2xvector<3xf32>> {
  // expected-error @+1 {{memory pads or packs a vector<3xf32>}}
  %c = vector.type_cast %m : memref<2x3xf32> to memref<2xvector<3xf32>>
  return %c : memref<2xvector<3xf32>>
}

// -----

// The rows of %w are taken after the op that made them has been replaced.
// CHECK-LABEL: @defined_in_a_later_block
// CHECK-NOT: vector.
// CHECK: return
func.func @defined_in_a_later_block(%x: vector<2x2xf32>) -> vector<4x2xf32> {
  cf.br ^first
^second:
  %w = vector.broadcast %v : vector<4xf32> to vector<2x4xf32>
  cf.br ^third
^first:
  %v = vector.shape_cast %x : vector<2x2xf32> to vector<4xf32>
  cf.br ^second
^third:
  %t = vector.transpose %w, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  return %t : vector<4x2xf32>
}

// -----

// CHECK-LABEL: @elements_of_rank_0
// CHECK-COUNT-2: llvm.load
// CHECK-COUNT-2: llvm.store
func.func @elements_of_rank_0(%m: memref<4xvector<f32>>, %i: index, %pad: vector<f32>) {
  %v = vector.transfer_read %m[%i], %pad {in_bounds = [true]} : memref<4xvector<f32>>, vector<2xf32>
  vector.transfer_write %v, %m[%i] {in_bounds = [true]} : vector<2xf32>, memref<4xvector<f32>>
  return
}

// -----

func.func @huge_broadcast(%x: f32) {
  // expected-error @+1 {{the number of rows or lanes to unroll is over the limit}}
  vector.broadcast %x : f32 to vector<100000x100000x100000xf32>
  return
}

// -----

func.func @huge_mask(%n: index) {
  // expected-error @+1 {{the number of rows or lanes to unroll is over the limit}}
  vector.create_mask %n, %n, %n : vector<100000x100000x8xi1>
  return
}

// -----

func.func @huge_product(%v: vector<30000xf32>) {
  // expected-error @+1 {{the number of rows or lanes to unroll is over the limit}}
  vector.outerproduct %v, %v : vector<30000xf32>, vector<30000xf32>
  return
}

// -----

func.func @mask_of_another_shape(%v: vector<4xf32>, %m: vector<3xi1>) {
  // expected-error @+1 {{vector<3xi1> is no mask for vector<4xf32>}}
  vector.mask %m, %v { vector.yield %v : vector<4xf32> } : vector<3xi1> -> vector<4xf32>
  return
}

// -----

func.func @pointers(%v: vector<3x!llvm.ptr>) {
  // expected-error @+1 {{printing !llvm.ptr is unsupported}}
  vector.print %v : vector<3x!llvm.ptr>
  return
}
