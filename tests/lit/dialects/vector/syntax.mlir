// RUN: minimlir-opt %s --mlir-print-local-scope | filecheck %s
// RUN: minimlir-opt %s --mlir-print-op-generic | minimlir-opt --mlir-print-local-scope | filecheck %s

// CHECK-LABEL: @elements
func.func @elements(%f: f32, %i: index, %z: vector<f32>, %v: vector<4xf32>, %w: vector<2xf32>, %m: vector<2x4xf32>, %s: vector<[4]xf32>) {
  // CHECK-NEXT: vector.vscale
  vector.vscale
  // CHECK-NEXT: vector.step : vector<4xindex>
  vector.step : vector<4xindex>
  // CHECK-NEXT: vector.broadcast %arg0 : f32 to vector<f32>
  vector.broadcast %f : f32 to vector<f32>
  // CHECK-NEXT: vector.broadcast %arg6 : vector<[4]xf32> to vector<2x[4]xf32>
  vector.broadcast %s : vector<[4]xf32> to vector<2x[4]xf32>
  // CHECK-NEXT: vector.extract %arg5[%arg1, 3] : f32 from vector<2x4xf32>
  vector.extract %m[%i, 3] : f32 from vector<2x4xf32>
  // CHECK-NEXT: vector.extract %arg2[] : f32 from vector<f32>
  vector.extract %z[] : f32 from vector<f32>
  // CHECK-NEXT: vector.insert %arg3, %arg5 [1] : vector<4xf32> into vector<2x4xf32>
  vector.insert %v, %m [1] : vector<4xf32> into vector<2x4xf32>
  // CHECK-NEXT: vector.from_elements %arg0, %arg0 : vector<2xf32>
  vector.from_elements %f, %f : vector<2xf32>
  // CHECK-NEXT: vector.to_elements %arg4 : vector<2xf32>
  vector.to_elements %w : vector<2xf32>
  // CHECK-NEXT: vector.extract_strided_slice %arg5 {offsets = [1], sizes = [1], strides = [1]} : vector<2x4xf32> to vector<1x4xf32>
  vector.extract_strided_slice %m {offsets = [1], sizes = [1], strides = [1]} : vector<2x4xf32> to vector<1x4xf32>
  // CHECK-NEXT: vector.insert_strided_slice %arg4, %arg5 {offsets = [1, 2], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  vector.insert_strided_slice %w, %m {offsets = [1, 2], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  return
}

// CHECK-LABEL: @rearranging
func.func @rearranging(%z: vector<f32>, %v: vector<4xf32>, %w: vector<2xf32>, %m: vector<2x4xf32>, %s: vector<[4]xf32>, %grid: memref<4x8xf32>) {
  // CHECK-NEXT: vector.shuffle %arg1, %arg2 [5, -1, 0] : vector<4xf32>, vector<2xf32>
  vector.shuffle %v, %w [5, -1, 0] : vector<4xf32>, vector<2xf32>
  // CHECK-NEXT: vector.shuffle %arg0, %arg0 [1, 0] : vector<f32>, vector<f32>
  vector.shuffle %z, %z [1, 0] : vector<f32>, vector<f32>
  // CHECK-NEXT: vector.interleave %arg4, %arg4 : vector<[4]xf32> -> vector<[8]xf32>
  vector.interleave %s, %s : vector<[4]xf32> -> vector<[8]xf32>
  // CHECK-NEXT: vector.deinterleave %arg3 : vector<2x4xf32> -> vector<2x2xf32>
  vector.deinterleave %m : vector<2x4xf32> -> vector<2x2xf32>
  // CHECK-NEXT: vector.transpose %arg3, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  vector.transpose %m, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  // CHECK-NEXT: vector.shape_cast %arg3 : vector<2x4xf32> to vector<8xf32>
  vector.shape_cast %m : vector<2x4xf32> to vector<8xf32>
  // CHECK-NEXT: vector.bitcast %arg3 : vector<2x4xf32> to vector<2x2xi64>
  vector.bitcast %m : vector<2x4xf32> to vector<2x2xi64>
  // CHECK-NEXT: vector.type_cast %arg5 : memref<4x8xf32> to memref<4xvector<8xf32>>
  vector.type_cast %grid : memref<4x8xf32> to memref<4xvector<8xf32>>
  return
}

// CHECK-LABEL: @arithmetic
func.func @arithmetic(%f: f32, %v: vector<4xf32>, %w: vector<2xf32>, %m: vector<2x4xf32>, %o: vector<4xi32>) {
  // CHECK-NEXT: vector.fma %arg1, %arg1, %arg1 : vector<4xf32>
  vector.fma %v, %v, %v : vector<4xf32>
  // CHECK-NEXT: vector.outerproduct %arg1, %arg0 : vector<4xf32>, f32
  vector.outerproduct %v, %f : vector<4xf32>, f32
  // CHECK-NEXT: vector.outerproduct %arg2, %arg1, %arg3 {kind = #vector.kind<maxnumf>} : vector<2xf32>, vector<4xf32>
  vector.outerproduct %w, %v, %m {kind = #vector.kind<maxnumf>} : vector<2xf32>, vector<4xf32>
  // CHECK-NEXT: vector.contract {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"], kind = #vector.kind<add>} %arg3, %arg1, %arg2 : vector<2x4xf32>, vector<4xf32> into vector<2xf32>
  vector.contract {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"], kind = #vector.kind<add>} %m, %v, %w : vector<2x4xf32>, vector<4xf32> into vector<2xf32>
  // CHECK-NEXT: vector.reduction <xor>, %arg4 : vector<4xi32> into i32
  vector.reduction <xor>, %o : vector<4xi32> into i32
  // CHECK-NEXT: vector.reduction <add>, %arg1, %arg0 fastmath<reassoc> : vector<4xf32> into f32
  vector.reduction <add>, %v, %f fastmath<reassoc> : vector<4xf32> into f32
  // CHECK-NEXT: vector.multi_reduction <mul>, %arg3, %arg2 [1] : vector<2x4xf32> to vector<2xf32>
  vector.multi_reduction <mul>, %m, %w [1] : vector<2x4xf32> to vector<2xf32>
  // CHECK-NEXT: vector.scan <add>, %arg3, %arg1 {inclusive = false, reduction_dim = 0 : i64} : vector<2x4xf32>, vector<4xf32>
  vector.scan <add>, %m, %v {inclusive = false, reduction_dim = 0 : i64} : vector<2x4xf32>, vector<4xf32>
  return
}

// CHECK-LABEL: @memory
func.func @memory(%f: f32, %i: index, %v: vector<4xf32>, %o: vector<4xi32>, %k: vector<4xi1>, %row: memref<?xf32>, %grid: memref<4x8xf32>, %gaps: memref<8xf32, strided<[2]>>, %rows: memref<?xvector<4xf32>>, %t: tensor<?xf32>) {
  // CHECK-NEXT: vector.load %arg6[%arg1, %arg1] {alignment = 16 : i64, nontemporal = true} : memref<4x8xf32>, vector<2x4xf32>
  vector.load %grid[%i, %i] {alignment = 16 : i64, nontemporal = true} : memref<4x8xf32>, vector<2x4xf32>
  // CHECK-NEXT: vector.store %arg2, %arg8[%arg1] : memref<?xvector<4xf32>>, vector<4xf32>
  vector.store %v, %rows[%i] : memref<?xvector<4xf32>>, vector<4xf32>
  // CHECK-NEXT: vector.maskedload %arg5[%arg1], %arg4, %arg2 : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedload %row[%i], %k, %v : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  // CHECK-NEXT: vector.maskedstore %arg5[%arg1], %arg4, %arg2 : memref<?xf32>, vector<4xi1>, vector<4xf32>
  vector.maskedstore %row[%i], %k, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>
  // CHECK-NEXT: vector.expandload %arg5[%arg1], %arg4, %arg2 : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.expandload %row[%i], %k, %v : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  // CHECK-NEXT: vector.compressstore %arg5[%arg1], %arg4, %arg2 : memref<?xf32>, vector<4xi1>, vector<4xf32>
  vector.compressstore %row[%i], %k, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>
  // CHECK-NEXT: vector.gather %arg9[%arg1] [%arg3], %arg4, %arg2 : tensor<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.gather %t[%i] [%o], %k, %v : tensor<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  // CHECK-NEXT: vector.scatter %arg5[%arg1] [%arg3], %arg4, %arg2 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  vector.scatter %row[%i] [%o], %k, %v : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  // CHECK-NEXT: vector.transfer_read %arg7[%arg1], %arg0, %arg4 : memref<8xf32, strided<[2]>>, vector<4xf32>
  vector.transfer_read %gaps[%i], %f, %k : memref<8xf32, strided<[2]>>, vector<4xf32>
  // CHECK-NEXT: vector.transfer_read %arg6[%arg1, %arg1], %arg0, %arg4 {in_bounds = [true, false], permutation_map = affine_map<(d0, d1) -> (0, d0)>} : memref<4x8xf32>, vector<2x4xf32>
  vector.transfer_read %grid[%i, %i], %f, %k {in_bounds = [true, false], permutation_map = affine_map<(d0, d1) -> (0, d0)>} : memref<4x8xf32>, vector<2x4xf32>
  // CHECK-NEXT: vector.transfer_write %arg2, %arg9[%arg1] : vector<4xf32>, tensor<?xf32>
  vector.transfer_write %v, %t[%i] : vector<4xf32>, tensor<?xf32>
  return
}

// CHECK-LABEL: @masks
func.func @masks(%f: f32, %i: index, %v: vector<4xf32>, %k: vector<4xi1>, %row: memref<?xf32>) {
  // CHECK-NEXT: vector.create_mask %arg1, %arg1 : vector<2x4xi1>
  vector.create_mask %i, %i : vector<2x4xi1>
  // CHECK-NEXT: vector.constant_mask [1] : vector<i1>
  vector.constant_mask [1] : vector<i1>
  // CHECK-NEXT: vector.mask %arg3 { vector.reduction <add>, %arg2 : vector<4xf32> into f32 } : vector<4xi1> -> f32
  vector.mask %k { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  // CHECK-NEXT: vector.mask %arg3, %arg2 { vector.transfer_read %arg4[%arg1], %arg0 : memref<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  vector.mask %k, %v { vector.transfer_read %row[%i], %f : memref<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  // CHECK-NEXT: vector.mask %arg3 { vector.transfer_write %arg2, %arg4[%arg1] : vector<4xf32>, memref<?xf32> } : vector<4xi1>
  vector.mask %k { vector.transfer_write %v, %row[%i] : vector<4xf32>, memref<?xf32> } : vector<4xi1>
  // CHECK-NEXT: vector.mask %arg3 { vector.yield } : vector<4xi1>
  vector.mask %k { vector.yield } : vector<4xi1>
  return
}

// CHECK-LABEL: @lenient
func.func @lenient(%v: vector<4xf32>, %rows: vector<[4]x4xf32>) {
  // CHECK-NEXT: vector.extract %arg0[3] : vector<1xf32> from vector<4xf32>
  vector.extract %v[3] : vector<1xf32> from vector<4xf32>
  // CHECK-NEXT: vector.insert_strided_slice {{.*}} into vector<[4]x4xf32>
  vector.insert_strided_slice %v, %rows {offsets = [1, 0], strides = [1]} : vector<4xf32> into vector<[4]x4xf32>
  // CHECK-NEXT: vector.print punctuation <comma>
  vector.print punctuation #vector.punctuation<comma>
  return
}
