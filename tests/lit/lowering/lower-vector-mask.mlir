// RUN: minimlir-opt %s --lower-vector-mask | filecheck %s

// CHECK: %[[READ:.*]] = vector.transfer_read %{{.*}}[%{{.*}}], %{{.*}}, %[[MASK:.*]] : tensor<?xf32>, vector<4xf32>
// CHECK: arith.select %[[MASK]], %[[READ]]
// CHECK: vector.mask %[[MASK]] { vector.reduction
func.func @f(%a: tensor<?xf32>, %i: index, %pad: f32, %mask: vector<4xi1>, %others: vector<4xf32>) -> f32 {
  %v = vector.mask %mask, %others { vector.transfer_read %a[%i], %pad : tensor<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  %r = vector.mask %mask { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  return %r : f32
}
