// RUN: minimlir-opt %s --canonicalize --cse --loop-invariant-code-motion | filecheck %s
// RUN: minimlir-opt %s --resolve-shaped-type-result-dims | filecheck %s --check-prefix=DIMS
// RUN: minimlir-opt %s --empty-tensor-to-alloc-tensor | filecheck %s --check-prefix=ALLOC

// ALLOC-NOT: tensor.empty
// ALLOC: bufferization.alloc_tensor(%c4) : tensor<?xf32>
// ALLOC-NOT: tensor.empty

// CHECK-LABEL: @casts
// CHECK-NEXT: %[[E:.*]] = tensor.empty() : tensor<4xf32>
// CHECK-NEXT: %[[R:.*]] = linalg.add ins(%arg0, %arg0 : tensor<4xf32>, tensor<4xf32>) outs(%[[E]]
// CHECK-NEXT: return %[[R]]
func.func @casts(%a: tensor<4xf32>) -> tensor<4xf32> {
  %c4 = arith.constant 4 : index
  %u = tensor.cast %a : tensor<4xf32> to tensor<*xf32>
  %d = tensor.cast %u : tensor<*xf32> to tensor<?xf32>
  %e = tensor.empty(%c4) : tensor<?xf32>
  %r = linalg.add ins(%d, %d : tensor<?xf32>, tensor<?xf32>) outs(%e : tensor<?xf32>) -> tensor<?xf32>
  %s = tensor.cast %r : tensor<?xf32> to tensor<4xf32>
  return %s : tensor<4xf32>
}

// CHECK-LABEL: @constant_operands
// CHECK: tensor.extract_slice %arg0[1] [2] [1] : tensor<8xf32> to tensor<2xf32>
// CHECK: tensor.pad %{{.*}} low[1] high[2]
// CHECK: tensor<2xf32> to tensor<5xf32>
// CHECK: tensor.insert_slice %{{.*}} into %arg0[2] [5] [1] : tensor<5xf32> into tensor<8xf32>
func.func @constant_operands(%a: tensor<8xf32>, %x: f32) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %d = tensor.cast %a : tensor<8xf32> to tensor<?xf32>
  %s = tensor.extract_slice %d[%c1] [%c2] [%c1] : tensor<?xf32> to tensor<?xf32>
  %p = tensor.pad %s low[%c1] high[%c2] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  %n = tensor.dim %p, %c0 : tensor<?xf32>
  %r = tensor.insert_slice %p into %d[%c2] [%n] [1] : tensor<?xf32> into tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @dims
// CHECK-NOT: tensor.{{pad|concat|collapse|extract}}
// CHECK: return
// DIMS-LABEL: @dims
// DIMS-NOT: tensor.{{pad|concat|collapse|extract}}
// DIMS: return
func.func @dims(%a: tensor<?x3xf32>, %x: f32) -> index {
  %c0 = arith.constant 0 : index
  %p = tensor.pad %a low[1, 0] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<?x3xf32> to tensor<?x3xf32>
  %c = tensor.concat dim(0) %p, %a : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %f = tensor.collapse_shape %c [[0, 1]] : tensor<?x3xf32> into tensor<?xf32>
  %n = tensor.dim %f, %c0 : tensor<?xf32>
  %s = tensor.extract_slice %f[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>
  %t = bufferization.alloc_tensor() copy(%s) : tensor<?xf32>
  %m = tensor.dim %t, %c0 : tensor<?xf32>
  return %m : index
}

// CHECK-LABEL: @carried
// CHECK: scf.for {{.*}} = %arg0) -> (tensor<4xindex>)
// CHECK-NEXT: tensor.insert %c4 into
func.func @carried(%a: tensor<4xindex>) -> tensor<?xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %d = tensor.cast %a : tensor<4xindex> to tensor<?xindex>
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %d) -> tensor<?xindex> {
    %n = tensor.dim %t, %c0 : tensor<?xindex>
    %u = tensor.insert %n into %t[%i] : tensor<?xindex>
    scf.yield %u : tensor<?xindex>
  }
  return %r : tensor<?xindex>
}

// CHECK-LABEL: @grows
// CHECK: %[[R:.*]] = scf.for
// CHECK: tensor.dim %[[R]]
func.func @grows(%a: tensor<4xf32>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %d = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %d) -> tensor<?xf32> {
    %u = tensor.concat dim(0) %t, %t : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %u : tensor<?xf32>
  }
  %n = tensor.dim %r, %c0 : tensor<?xf32>
  return %n : index
}

// CHECK-LABEL: @reshapes
// CHECK-DAG: arith.constant dense<{{.}}[1, 2], [3, 4]]> : tensor<2x2xi32>
// CHECK-DAG: tensor.collapse_shape %arg0 {{.}}[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32>
// CHECK-DAG: tensor.splat %arg1 : tensor<2xf32>
// CHECK-NOT: tensor.expand_shape
func.func @reshapes(%a: tensor<2x3x4xf32>, %x: f32) -> (tensor<6x4xf32>, tensor<2x2xi32>, tensor<2xf32>) {
  %f = tensor.collapse_shape %a [[0, 1, 2]] : tensor<2x3x4xf32> into tensor<24xf32>
  %g = tensor.expand_shape %f [[0, 1]] output_shape [6, 4] : tensor<24xf32> into tensor<6x4xf32>
  %k = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %l = tensor.expand_shape %k [[0, 1]] output_shape [2, 2] : tensor<4xi32> into tensor<2x2xi32>
  %s = tensor.splat %x : tensor<2x3xf32>
  %t = tensor.collapse_shape %s [[0, 1]] : tensor<2x3xf32> into tensor<6xf32>
  %u = tensor.extract_slice %t[1] [2] [2] : tensor<6xf32> to tensor<2xf32>
  return %g, %l, %u : tensor<6x4xf32>, tensor<2x2xi32>, tensor<2xf32>
}

// CHECK-LABEL: @extracts
// CHECK-NEXT: arith.constant 3 : i32
// CHECK-NEXT: return %c3_i32, %arg1, %arg0, %arg1
func.func @extracts(%x: i32, %y: i32) -> (i32, i32, i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %0 = tensor.extract %k[%c1, %c0] : tensor<2x2xi32>
  %l = tensor.from_elements %x, %y : tensor<2xi32>
  %1 = tensor.extract %l[%c1] : tensor<2xi32>
  %m = tensor.insert %x into %l[%c1] : tensor<2xi32>
  %2 = tensor.extract %m[%c1] : tensor<2xi32>
  %f = linalg.fill ins(%y : i32) outs(%l : tensor<2xi32>) -> tensor<2xi32>
  %3 = tensor.extract %f[%c0] : tensor<2xi32>
  return %0, %1, %2, %3 : i32, i32, i32, i32
}

#id = affine_map<(i) -> (i)>

// CHECK-LABEL: @generics
// CHECK-NEXT: linalg.generic {{.*}} ins(%arg1 : tensor<4xf32>) outs(%arg0 :
// CHECK-NOT: linalg.generic
func.func @generics(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %0 = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%b : tensor<4xf32>) outs(%a : tensor<4xf32>) {
  ^bb0(%x: f32, %old: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  %1 = linalg.generic {indexing_maps = [#id, #id, #id], iterator_types = ["parallel"]} ins(%a, %0 : tensor<4xf32>, tensor<4xf32>) outs(%a : tensor<4xf32>) {
  ^bb0(%unused: f32, %x: f32, %old: f32):
    %y = arith.negf %x : f32
    linalg.yield %y : f32
  } -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @round_trips
// CHECK-NEXT: memref.cast %arg1
// CHECK-NEXT: return %arg0, %cast
func.func private @round_trips(%t: tensor<4xf32>, %m: memref<4xf32>) -> (tensor<4xf32>, memref<4xf32, strided<[?]>>) {
  %0 = bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>
  %1 = bufferization.to_tensor %0 : memref<4xf32> to tensor<4xf32>
  %2 = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
  %3 = bufferization.to_buffer %2 : tensor<4xf32> to memref<4xf32, strided<[?]>>
  return %1, %3 : tensor<4xf32>, memref<4xf32, strided<[?]>>
}

// Equal linalg ops and reads are shared and hoisted, and dead writes go. Allocations stay apart.
// CHECK-LABEL: @effects
// CHECK-COUNT-2: bufferization.alloc_tensor
// CHECK-NEXT: %[[SUM:.*]] = linalg.add
// CHECK-NEXT: scf.for
// CHECK-NEXT: linalg.mul ins(%[[SUM]], %[[SUM]] :
// CHECK-NOT: vector.transfer_write
func.func @effects(%a: tensor<4xf32>, %v: vector<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %e = bufferization.alloc_tensor() copy(%a) : tensor<4xf32>
  %f = bufferization.alloc_tensor() copy(%a) : tensor<4xf32>
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %e) -> tensor<4xf32> {
    %0 = linalg.add ins(%a, %a : tensor<4xf32>, tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
    %1 = linalg.add ins(%a, %a : tensor<4xf32>, tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
    %2 = linalg.mul ins(%0, %1 : tensor<4xf32>, tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
    %dead = vector.transfer_write %v, %2[%c0] : vector<4xf32>, tensor<4xf32>
    scf.yield %2 : tensor<4xf32>
  }
  return %r, %f : tensor<4xf32>, tensor<4xf32>
}
