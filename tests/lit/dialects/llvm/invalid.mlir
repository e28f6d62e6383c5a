// RUN: minimlir-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{cannot have the type index, which no LLVM value has}}
llvm.func @f(index)

// -----

// expected-error @below {{'...' must come last}}
func.func private @f(!llvm.func<void (..., i32)>)

// -----

// expected-error @below {{has no body, so it cannot have internal linkage}}
llvm.func internal @f()

// -----

// expected-error @below {{has 'llvm.noalias' on i32, but it needs a pointer}}
llvm.func @f(i32 {llvm.noalias})

// -----

// expected-error @below {{cannot give the type !llvm.array<3 x i32> to the value dense<[1, 2]>}}
llvm.mlir.global @g(dense<[1, 2]> : tensor<2xi32>) : !llvm.array<3 x i32>

// -----

llvm.func @f(%x: i32) {
  // expected-error @below {{result must be wider than i32, but is i16}}
  %0 = llvm.sext %x : i32 to i16
  llvm.return
}

// -----

llvm.func @f(%x: vector<3xi8>) {
  // expected-error @below {{which has another size}}
  %0 = llvm.bitcast %x : vector<3xi8> to i32
  llvm.return
}

// -----

llvm.func @f(%s: !llvm.struct<(i32)>) {
  // expected-error @below {{the type !llvm.struct<(i32)> has no member 1}}
  %0 = llvm.extractvalue %s[1] : !llvm.struct<(i32)>
  llvm.return
}

// -----

llvm.func @f(%p: !llvm.ptr, %i: i32) {
  // expected-error @below {{cannot index !llvm.struct<(i32)> by a value}}
  %0 = llvm.getelementptr %p[0, %i] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i32)>
  llvm.return
}

// -----

llvm.func @f(%p: !llvm.ptr, %x: i7) {
  // expected-error @below {{cannot work atomically on i7}}
  %0 = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr, i7
  llvm.return
}

// -----

llvm.func @f(%p: !llvm.ptr) {
  // expected-error @below {{ordering must be one of unordered, monotonic, acquire, seq_cst, not release}}
  %0 = llvm.load %p atomic release {alignment = 4} : !llvm.ptr -> i32
  llvm.return
}

// -----

llvm.func @f(%v: vector<2xi8>) {
  // expected-error @below {{mask has the lane 4, outside -1 to 3}}
  %0 = llvm.shufflevector %v, %v [4] : vector<2xi8>
  llvm.return
}

// -----

llvm.func @printf(!llvm.ptr, ...)
llvm.func @f(%p: !llvm.ptr) {
  // expected-error @below {{needs vararg(!llvm.func<void (ptr, ...)>)}}
  llvm.call @printf(%p) : (!llvm.ptr) -> ()
  llvm.return
}

// -----

llvm.func @f(%x: f32, %y: f64) {
  // expected-error @below {{must be f32 to match 'a', but is f64}}
  %0 = llvm.intr.pow(%x, %y) : (f32, f64) -> f32
  llvm.return
}

// -----

llvm.func @f() {
  // expected-error @below {{refers to @g, which is not an llvm.func or llvm.mlir.global}}
  %0 = llvm.mlir.addressof @g : !llvm.ptr
  llvm.return
}
