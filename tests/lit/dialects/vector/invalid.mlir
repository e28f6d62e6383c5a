// RUN: minimlir-opt %s --split-input-file --verify-diagnostics

func.func @broadcast(%w: vector<2xf32>) {
  // expected-error @+1 {{cannot stretch vector<2xf32> to vector<4xf32>: each dimension must be 1, or match one of the result's last}}
  vector.broadcast %w : vector<2xf32> to vector<4xf32>
  return
}

// -----

func.func @broadcast(%n: i32) {
  // expected-error @+1 {{needs i32 and vector<4xf32> to have the same element type}}
  vector.broadcast %n : i32 to vector<4xf32>
  return
}

// -----

func.func @step() {
  // expected-error @+1 {{result 'out' must be a vector of index of rank 1, but is vector<4xi32>}}
  vector.step : vector<4xi32>
  return
}

// -----

func.func @extract(%v: vector<4xf32>) {
  // expected-error @+1 {{position 4 is outside dimension 0 of vector<4xf32>}}
  vector.extract %v[4] : f32 from vector<4xf32>
  return
}

// -----

func.func @extract(%v: vector<4xf32>) {
  // expected-error @+1 {{has 2 positions, too many for vector<4xf32>}}
  vector.extract %v[0, 0] : f32 from vector<4xf32>
  return
}

// -----

func.func @extract(%m: vector<2x4xf32>) {
  // expected-error @+1 {{result must be vector<4xf32>, but is vector<2xf32>}}
  vector.extract %m[0] : vector<2xf32> from vector<2x4xf32>
  return
}

// -----

func.func @insert(%w: vector<2xf32>, %m: vector<2x4xf32>) {
  // expected-error @+1 {{inserted value must be vector<4xf32>, but is vector<2xf32>}}
  vector.insert %w, %m[0] : vector<2xf32> into vector<2x4xf32>
  return
}

// -----

func.func @from_elements(%f: f32) {
  // expected-error @+1 {{needs 2 elements for vector<2xf32>, but has 1}}
  vector.from_elements %f : vector<2xf32>
  return
}

// -----

func.func @to_elements(%big: vector<100000x100000xf32>) {
  // expected-error @+1 {{the number of elements of vector<100000x100000xf32> is over the limit of 65536}}
  vector.to_elements %big : vector<100000x100000xf32>
  return
}

// -----

func.func @extract_strided_slice(%v: vector<4xf32>) {
  // expected-error @+1 {{cannot fit 2 at offset 3 in dimension 0 of vector<4xf32>}}
  vector.extract_strided_slice %v {offsets = [3], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
  return
}

// -----

func.func @extract_strided_slice(%v: vector<4xf32>) {
  // expected-error @+1 {{needs strides of 1, but has [2]}}
  vector.extract_strided_slice %v {offsets = [0], sizes = [2], strides = [2]} : vector<4xf32> to vector<2xf32>
  return
}

// -----

func.func @extract_strided_slice(%s: vector<[4]xf32>) {
  // expected-error @+1 {{must take scalable dimension 0 whole, but takes [2] of [4]}}
  vector.extract_strided_slice %s {offsets = [0], sizes = [2], strides = [1]} : vector<[4]xf32> to vector<[2]xf32>
  return
}

// -----

func.func @insert_strided_slice(%w: vector<2xf32>, %m: vector<2x4xf32>) {
  // expected-error @+1 {{needs 2 offsets and 1 stride, but has 1 and 1}}
  vector.insert_strided_slice %w, %m {offsets = [0], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  return
}

// -----

func.func @shuffle(%v: vector<4xf32>, %w: vector<2xf32>) {
  // expected-error @+1 {{mask index 6 is outside the 6 rows of the operands}}
  vector.shuffle %v, %w [6] : vector<4xf32>, vector<2xf32>
  return
}

// -----

func.func @shuffle(%v: vector<4xf32>, %m: vector<2x4xf32>) {
  // expected-error @+1 {{needs vector<4xf32> and vector<2x4xf32> to differ only in their first dimension}}
  vector.shuffle %v, %m [0] : vector<4xf32>, vector<2x4xf32>
  return
}

// -----

func.func @interleave(%v: vector<4xf32>) {
  // expected-error @+1 {{result must be vector<8xf32>, but is vector<4xf32>}}
  vector.interleave %v, %v : vector<4xf32> -> vector<4xf32>
  return
}

// -----

func.func @deinterleave(%k3: vector<3xi1>) {
  // expected-error @+1 {{needs an even last dimension, but has vector<3xi1>}}
  vector.deinterleave %k3 : vector<3xi1> -> vector<1xi1>
  return
}

// -----

func.func @transpose(%m: vector<2x4xf32>) {
  // expected-error @+1 {{needs a permutation of the dimensions of vector<2x4xf32>, but has [1, 1]}}
  vector.transpose %m, [1, 1] : vector<2x4xf32> to vector<4x4xf32>
  return
}

// -----

func.func @shape_cast(%m: vector<2x4xf32>) {
  // expected-error @+1 {{cannot make the 8 lanes of vector<2x4xf32> the 4 of vector<4xf32>}}
  vector.shape_cast %m : vector<2x4xf32> to vector<4xf32>
  return
}

// -----

func.func @bitcast(%v: vector<4xf32>) {
  // expected-error @+1 {{cannot make the 128 bits in a row of vector<4xf32> the 256 in a row of vector<4xi64>}}
  vector.bitcast %v : vector<4xf32> to vector<4xi64>
  return
}

// -----

func.func @type_cast(%gaps: memref<8xf32, strided<[2]>>) {
  // expected-error @+1 {{needs static, row-major memrefs, but has memref<8xf32, strided<[2]>>}}
  vector.type_cast %gaps : memref<8xf32, strided<[2]>> to memref<vector<8xf32>>
  return
}

// -----

func.func @create_mask(%i: index) {
  // expected-error @+1 {{needs 2 sizes for vector<2x4xi1>, but has 1}}
  vector.create_mask %i : vector<2x4xi1>
  return
}

// -----

func.func @constant_mask() {
  // expected-error @+1 {{cannot set 5 lanes of a dimension of 4}}
  vector.constant_mask [5] : vector<4xi1>
  return
}

// -----

func.func @constant_mask() {
  // expected-error @+1 {{sets no lane, so all its sizes must be 0, not [0, 2]}}
  vector.constant_mask [0, 2] : vector<2x4xi1>
  return
}

// -----

func.func @mask(%v: vector<4xf32>, %k3: vector<3xi1>) {
  // expected-error @+1 {{needs a vector<4xi1> for 'vector.reduction', but has a vector<3xi1>}}
  vector.mask %k3 { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<3xi1> -> f32
  return
}

// -----

func.func @mask(%v: vector<4xf32>, %k: vector<4xi1>) {
  // expected-error @+1 {{cannot mask 'arith.addf'}}
  vector.mask %k { arith.addf %v, %v : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  return
}

// -----

func.func @mask(%f: f32, %v: vector<4xf32>, %k: vector<4xi1>) {
  // expected-error @+1 {{cannot give 'vector.reduction' a pass-through value}}
  vector.mask %k, %f { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  return
}

// -----

func.func @reduction(%v: vector<4xf32>) {
  // expected-error @+1 {{cannot combine values of type f32 with <xor>}}
  vector.reduction <xor>, %v : vector<4xf32> into f32
  return
}

// -----

func.func @reduction(%v: vector<4xf32>) {
  // expected-error @+1 {{expected one of add, mul, minui, minsi, maxui, maxsi, and, or, xor, minnumf, maxnumf, minimumf, maximumf, but got 'sum'}}
  vector.reduction <sum>, %v : vector<4xf32> into f32
  return
}

// -----

func.func @reduction(%m: vector<2x4xf32>) {
  // expected-error @+1 {{needs a vector of rank 0 or 1, but has vector<2x4xf32>}}
  vector.reduction <add>, %m : vector<2x4xf32> into f32
  return
}

// -----

func.func @multi_reduction(%v: vector<4xf32>, %m: vector<2x4xf32>) {
  // expected-error @+1 {{result must be vector<2xf32>, but is vector<4xf32>}}
  vector.multi_reduction <add>, %m, %v [1] : vector<2x4xf32> to vector<4xf32>
  return
}

// -----

func.func @multi_reduction(%m: vector<2x4xf32>) {
  // expected-error @+1 {{needs distinct dimensions of vector<2x4xf32> to reduce, but has [2]}}
  vector.multi_reduction <add>, %m, %m [2] : vector<2x4xf32> to vector<2x4xf32>
  return
}

// -----

func.func @scan(%w: vector<2xf32>, %m: vector<2x4xf32>) {
  // expected-error @+1 {{initial value must be vector<4xf32>, but is vector<2xf32>}}
  vector.scan <add>, %m, %w {inclusive = true, reduction_dim = 0} : vector<2x4xf32>, vector<2xf32>
  return
}

// -----

func.func @fma(%o: vector<4xi32>) {
  // expected-error @+1 {{operand 'lhs' must be a vector of floats, but is vector<4xi32>}}
  vector.fma %o, %o, %o : vector<4xi32>
  return
}

// -----

func.func @outerproduct(%v: vector<4xf32>, %m: vector<2x4xf32>) {
  // expected-error @+1 {{multiplies vectors of rank 1, but has vector<2x4xf32>}}
  vector.outerproduct %m, %v : vector<2x4xf32>, vector<4xf32>
  return
}

// -----

func.func @outerproduct(%v: vector<4xf32>, %m: vector<2x4xf32>) {
  // expected-error @+1 {{accumulator must be vector<4x4xf32>, but is vector<2x4xf32>}}
  vector.outerproduct %v, %v, %m : vector<4xf32>, vector<4xf32>
  return
}

// -----

func.func @contract(%f: f32, %v: vector<4xf32>, %w: vector<2xf32>) {
  // expected-error @+1 {{gives loop d0 two sizes, 4 and 2}}
  vector.contract {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"]} %v, %w, %f : vector<4xf32>, vector<2xf32> into f32
  return
}

// -----

func.func @contract(%f: f32, %v: vector<4xf32>) {
  // expected-error @+1 {{needs a reduction loop that indexes both of its factors}}
  vector.contract {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["parallel"]} %v, %v, %f : vector<4xf32>, vector<4xf32> into f32
  return
}

// -----

func.func @contract(%f: f32, %v: vector<4xf32>, %m: vector<2x4xf32>) {
  // expected-error @+1 {{needs a map that picks 2 of 1 loop for vector<2x4xf32>, but has (d0) -> (d0)}}
  vector.contract {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"]} %m, %v, %f : vector<2x4xf32>, vector<4xf32> into f32
  return
}

// -----

func.func @load(%i: index, %grid: memref<4x8xf32>) {
  // expected-error @+1 {{needs 2 indices for memref<4x8xf32>, but has 1}}
  vector.load %grid[%i] : memref<4x8xf32>, vector<4xf32>
  return
}

// -----

func.func @load(%i: index, %gaps: memref<8xf32, strided<[2]>>) {
  // expected-error @+1 {{needs a last stride of 1, but has memref<8xf32, strided<[2]>>}}
  vector.load %gaps[%i] : memref<8xf32, strided<[2]>>, vector<4xf32>
  return
}

// -----

func.func @load(%i: index, %row: memref<?xf32>) {
  // expected-error @+1 {{needs the same elements in vector<4xi32> and memref<?xf32>}}
  vector.load %row[%i] : memref<?xf32>, vector<4xi32>
  return
}

// -----

func.func @load(%i: index, %row: memref<?xf32>) {
  // expected-error @+1 {{has a bad attribute 'alignment': expected a power of two of type i64, but got 3}}
  vector.load %row[%i] {alignment = 3} : memref<?xf32>, vector<4xf32>
  return
}

// -----

func.func @store(%i: index, %m: vector<2x4xf32>, %row: memref<?xf32>) {
  // expected-error @+1 {{needs as many dimensions in memref<?xf32> as in vector<2x4xf32>, or more}}
  vector.store %m, %row[%i] : memref<?xf32>, vector<2x4xf32>
  return
}

// -----

func.func @maskedload(%i: index, %v: vector<4xf32>, %k3: vector<3xi1>, %row: memref<?xf32>) {
  // expected-error @+1 {{mask vector<3xi1> must have the shape of vector<4xf32>}}
  vector.maskedload %row[%i], %k3, %v : memref<?xf32>, vector<3xi1>, vector<4xf32> into vector<4xf32>
  return
}

// -----

func.func @scatter(%i: index, %m: vector<2x4xf32>, %o: vector<4xi32>, %k2: vector<2x4xi1>, %row: memref<?xf32>) {
  // expected-error @+1 {{offsets vector<4xi32> must have the shape of vector<2x4xf32>}}
  vector.scatter %row[%i] [%o], %k2, %m : memref<?xf32>, vector<4xi32>, vector<2x4xi1>, vector<2x4xf32>
  return
}

// -----

func.func @transfer_read(%f: f32, %i: index, %row: memref<?xf32>) {
  // expected-error @+1 {{a transfer between memref<?xf32> and vector<2x4xf32> needs a 'permutation_map'}}
  vector.transfer_read %row[%i], %f : memref<?xf32>, vector<2x4xf32>
  return
}

// -----

func.func @transfer_read(%f: f32, %i: index, %row: memref<?xf32>) {
  // expected-error @+1 {{needs 1 in 'in_bounds', but has 2}}
  vector.transfer_read %row[%i], %f {in_bounds = [true, true]} : memref<?xf32>, vector<4xf32>
  return
}

// -----

func.func @transfer_read(%f: f32, %i: index, %grid: memref<4x8xf32>) {
  // expected-error @+1 {{needs each result of (d0, d1) -> (d0, d0) to be 0 or a different dimension}}
  vector.transfer_read %grid[%i, %i], %f {permutation_map = affine_map<(d0, d1) -> (d0, d0)>} : memref<4x8xf32>, vector<2x4xf32>
  return
}

// -----

func.func @transfer_write(%i: index, %v: vector<4xf32>, %row: memref<?xf32>) {
  // expected-error @+1 {{cannot repeat a dimension, as (d0) -> (0) does}}
  vector.transfer_write %v, %row[%i] {permutation_map = affine_map<(d0) -> (0)>} : vector<4xf32>, memref<?xf32>
  return
}

// -----

func.func @print(%row: memref<?xf32>) {
  // expected-error @+1 {{operand 'source' must be an integer, a float or a vector, but is memref<?xf32>}}
  vector.print %row : memref<?xf32>
  return
}

// -----

#all = affine_map<(i) -> (i)>
#dot = {indexing_maps = [#all, #all, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
func.func @pointers(%v: vector<3x!llvm.ptr>, %acc: i32) {
  // expected-error @+1 {{cannot combine values of type !llvm.ptr with <mul>}}
  vector.contract #dot %v, %v, %acc : vector<3x!llvm.ptr>, vector<3x!llvm.ptr> into i32
  return
}
