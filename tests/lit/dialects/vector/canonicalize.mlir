// RUN: minimlir-opt %s --canonicalize --cse | filecheck %s

// CHECK-LABEL: @round_trips
// CHECK-NEXT: return %arg0, %arg0, %arg0, %arg0, %arg0, %arg0 :
!m = vector<2x2xf32>
func.func @round_trips(%m: !m, %other: !m, %i: index) -> (!m, !m, !m, !m, !m, !m) {
  %flat = vector.shape_cast %m : !m to vector<4xf32>
  %0 = vector.shape_cast %flat : vector<4xf32> to !m
  %bits = vector.bitcast %m : !m to vector<2x1xi64>
  %1 = vector.bitcast %bits : vector<2x1xi64> to !m
  %turned = vector.transpose %m, [1, 0] : !m to !m
  %2 = vector.transpose %turned, [1, 0] : !m to !m
  %3 = vector.shuffle %other, %m [2, 3] : !m, !m
  %e:4 = vector.to_elements %m : !m
  %4 = vector.from_elements %e#0, %e#1, %e#2, %e#3 : !m
  %row = vector.extract %m[%i] : vector<2xf32> from !m
  %5 = vector.insert %row, %m[%i] : vector<2xf32> into !m
  return %0, %1, %2, %3, %4, %5 : !m, !m, !m, !m, !m, !m
}

// CHECK-LABEL: @transposes
// CHECK-NEXT: vector.transpose %arg0, [1, 2, 0]
// CHECK-NEXT: return
func.func @transposes(%v: vector<2x2x2xf32>) -> vector<2x2x2xf32> {
  %0 = vector.transpose %v, [1, 0, 2] : vector<2x2x2xf32> to vector<2x2x2xf32>
  %1 = vector.transpose %0, [0, 2, 1] : vector<2x2x2xf32> to vector<2x2x2xf32>
  return %1 : vector<2x2x2xf32>
}

// CHECK-LABEL: @extract_inserted
// CHECK-NEXT: %[[A:.*]] = vector.extract %arg1[1]
// CHECK-NEXT: %[[B:.*]] = vector.extract %arg0[1, 0]
// CHECK-NEXT: return %arg2, %[[A]], %[[B]]
func.func @extract_inserted(%m: !m, %row: vector<2xf32>, %x: f32) -> (f32, f32, f32) {
  %c1 = arith.constant 1 : index
  %0 = vector.insert %row, %m[0] : vector<2xf32> into !m
  %1 = vector.insert %x, %0[%c1, 1] : f32 into !m
  %a = vector.extract %1[1, %c1] : f32 from !m
  %b = vector.extract %1[0, 1] : f32 from !m
  %last = vector.extract %1[1] : vector<2xf32> from !m
  %c = vector.extract %last[0] : f32 from vector<2xf32>
  return %a, %b, %c : f32, f32, f32
}

// An insert at an unknown position may be the one that is read.
// CHECK-LABEL: @extract_past_dynamic_insert
// CHECK-NEXT: %[[NEW:.*]] = vector.insert
// CHECK-NEXT: vector.extract %[[NEW]][0, 0]
func.func @extract_past_dynamic_insert(%m: !m, %x: f32, %i: index) -> f32 {
  %0 = vector.insert %x, %m[%i, 0] : f32 into !m
  %1 = vector.extract %0[0, 0] : f32 from !m
  return %1 : f32
}

// CHECK-LABEL: @known_lanes
// CHECK-NEXT: %[[POISON:.*]] = ub.poison : f32
// CHECK-NEXT: return %arg0, %arg1, %arg2, %[[POISON]]
func.func @known_lanes(%x: f32, %y: f32, %i: index) -> (f32, f32, index, f32) {
  %same = vector.from_elements %x, %x : vector<2xf32>
  %square = vector.broadcast %same : vector<2xf32> to !m
  %0 = vector.extract %square[%i, 1] : f32 from !m
  %built = vector.from_elements %x, %x, %y, %x : !m
  %1 = vector.extract %built[1, 0] : f32 from !m
  %step = vector.step : vector<4xindex>
  %2 = vector.extract %step[%i] : index from vector<4xindex>
  %3 = vector.extract %built[-1, 0] : f32 from !m
  return %0, %1, %2, %3 : f32, f32, index, f32
}

// CHECK-LABEL: @huge_splat
// CHECK: dense<1> : vector<100000x100000xi8>
// CHECK: vector.insert
func.func @huge_splat() -> vector<100000x100000xi8> {
  %one = arith.constant 1 : i8
  %two = arith.constant 2 : i8
  %0 = vector.broadcast %one : i8 to vector<100000x100000xi8>
  %1 = vector.insert %two, %0[0, 0] : i8 into vector<100000x100000xi8>
  return %1 : vector<100000x100000xi8>
}

// CHECK-LABEL: @masks
// CHECK-DAG: %[[NONE:.*]] = arith.constant dense<false>
// CHECK-DAG: %[[SOME:.*]] = vector.constant_mask [2, 3]
// CHECK-DAG: %[[SCALED:.*]] = vector.create_mask
// CHECK: return %[[SOME]], %[[NONE]], %[[SCALED]]
func.func @masks(%n: index) -> (vector<2x4xi1>, vector<2x4xi1>, vector<[2]xi1>) {
  %c3 = arith.constant 3 : index
  %negative = arith.constant -1 : index
  %0 = vector.create_mask %c3, %c3 : vector<2x4xi1>
  %1 = vector.create_mask %n, %negative : vector<2x4xi1>
  %2 = vector.create_mask %c3 : vector<[2]xi1>
  return %0, %1, %2 : vector<2x4xi1>, vector<2x4xi1>, vector<[2]xi1>
}

!v = vector<4xf32>
!k = vector<4xi1>
!gaps = memref<8xf32, strided<[?]>>

// CHECK-LABEL: @true_mask
// CHECK: %[[V:.*]] = vector.load %arg0[%arg2] {alignment = 8 : i64}
// CHECK-NEXT: vector.store %[[V]], %arg0[%arg2]
// CHECK-NEXT: vector.maskedstore %arg1
// CHECK-NEXT: vector.transfer_write %[[V]], %arg1[%arg2] :
// CHECK-NEXT: = vector.reduction <add>, %[[V]]
func.func @true_mask(%row: memref<?xf32>, %gaps: !gaps, %i: index, %v: !v) -> f32 {
  %k = vector.constant_mask [4] : !k
  %0 = vector.maskedload %row[%i], %k, %v {alignment = 8} : memref<?xf32>, !k, !v into !v
  vector.compressstore %row[%i], %k, %0 : memref<?xf32>, !k, !v
  vector.maskedstore %gaps[%i], %k, %0 : !gaps, !k, !v
  vector.transfer_write %0, %gaps[%i], %k : !v, !gaps
  %1 = vector.mask %k { vector.reduction <add>, %0 : !v into f32 } : !k -> f32
  return %1 : f32
}

// CHECK-LABEL: @false_mask
// CHECK-NEXT: %[[PADDING:.*]] = vector.broadcast %arg3
// CHECK-NEXT: return %arg2, %[[PADDING]]
func.func @false_mask(%row: memref<?xf32>, %i: index, %v: !v, %x: f32, %o: vector<4xi32>) -> (!v, !v) {
  %k = vector.constant_mask [0] : !k
  %0 = vector.gather %row[%i] [%o], %k, %v : memref<?xf32>, vector<4xi32>, !k, !v into !v
  %1 = vector.transfer_read %row[%i], %x, %k : memref<?xf32>, !v
  vector.maskedstore %row[%i], %k, %v : memref<?xf32>, !k, !v
  vector.transfer_write %v, %row[%i], %k : !v, memref<?xf32>
  return %0, %1 : !v, !v
}

// CHECK-LABEL: @masked_twin
// CHECK-NEXT: vector.reduction
// CHECK-NEXT: vector.mask %arg1 { vector.reduction
// CHECK-NEXT: return
func.func @masked_twin(%v: !v, %k: !k) -> (f32, f32) {
  %0 = vector.reduction <add>, %v : !v into f32
  %1 = vector.mask %k { vector.reduction <add>, %v : !v into f32 } : !k -> f32
  %unused = vector.mask %k { vector.reduction <mul>, %v : !v into f32 } : !k -> f32
  return %0, %1 : f32, f32
}

// CHECK-LABEL: @in_bounds
// CHECK: vector.transfer_write %arg1, %arg0[%c4] {in_bounds = [true]} : vector<4xf32>, memref<8xf32>
// CHECK-NEXT: vector.transfer_write %arg1, %arg0[%c5] :
// CHECK-NEXT: vector.transfer_write %arg1, %arg0[%c-1] :
// CHECK-NEXT: vector.transfer_write %arg2, %arg0[%c4] :
func.func @in_bounds(%row: memref<8xf32>, %v: !v, %wide: vector<4xf64>) {
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %negative = arith.constant -1 : index
  %cast = memref.cast %row : memref<8xf32> to memref<?xf32>
  vector.transfer_write %v, %cast[%c4] : !v, memref<?xf32>
  vector.transfer_write %v, %row[%c5] : !v, memref<8xf32>
  vector.transfer_write %v, %row[%negative] : !v, memref<8xf32>
  vector.transfer_write %wide, %row[%c4] : vector<4xf64>, memref<8xf32>
  return
}

// Only the cast shows that the row is contiguous.
// CHECK-LABEL: @needed_cast
// CHECK: vector.load %cast
func.func @needed_cast(%gaps: !gaps, %i: index) -> !v {
  %cast = memref.cast %gaps : !gaps to memref<8xf32>
  %0 = vector.load %cast[%i] : memref<8xf32>, !v
  return %0 : !v
}

// One lane may stand for a scalar, and a scalar for one lane.
// CHECK-LABEL: @one_lane
// CHECK-DAG: %[[A:.*]] = vector.extract %arg0[3] : f32 from vector<4xf32>
// CHECK-DAG: %[[B:.*]] = vector.extract %arg1[2, 0] : f32 from vector<4x1xf32>
// CHECK: return %[[A]], %[[B]]
func.func @one_lane(%v: vector<4xf32>, %column: vector<4x1xf32>) -> (f32, f32) {
  %lane = vector.extract %v[3] : vector<1xf32> from vector<4xf32>
  %0 = vector.extract %lane[0] : f32 from vector<1xf32>
  %1 = vector.extract %column[2] : f32 from vector<4x1xf32>
  return %0, %1 : f32, f32
}

// CHECK-LABEL: @cycles
// CHECK: vector.print
// CHECK: vector.print
module @cycles {
  %a = vector.broadcast %b : f32 to vector<4xf32>
  %b = vector.extract %a[0] : f32 from vector<4xf32>
  vector.print %b : f32
  %parts:2 = vector.to_elements %whole : vector<2xf32>
  %whole = vector.from_elements %parts#1, %parts#0 : vector<2xf32>
  vector.print %parts#0 : f32
}

// No constant op gives a lone ui8.
// CHECK-LABEL: @unsigned_lane
// CHECK: vector.extract
func.func @unsigned_lane() -> ui8 {
  %v = arith.constant dense<[1, 2]> : vector<2xui8>
  %0 = vector.extract %v[1] : ui8 from vector<2xui8>
  return %0 : ui8
}
