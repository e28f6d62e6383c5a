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
  // expected-error @+1 {{tensors are unsupported}}
  %v = vector.transfer_read %t[%i], %pad : tensor<4xf32>, vector<4xf32>
  return %v : vector<4xf32>
}

// -----

func.func @padded_rows(%m: memref<2x3xf32>) -> memref<2xvector<3xf32>> {
  // expected-error @+1 {{memory pads or packs a vector<3xf32>}}
  %c = vector.type_cast %m : memref<2x3xf32> to memref<2xvector<3xf32>>
  return %c : memref<2xvector<3xf32>>
}
