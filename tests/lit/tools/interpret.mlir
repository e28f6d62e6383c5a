// DEFINE: %{run} = minimlir-run --interpret %s -e
// RUN: not %{run} outside 2>&1 | filecheck %s --check-prefix=OUTSIDE
// RUN: not %{run} freed 2>&1 | filecheck %s --check-prefix=FREED
// RUN: not %{run} unset 2>&1 | filecheck %s --check-prefix=UNSET
// RUN: not %{run} overflow 2>&1 | filecheck %s --check-prefix=OVERFLOW
// RUN: not %{run} divide 2>&1 | filecheck %s --check-prefix=DIVIDE
// RUN: not %{run} lanes 2>&1 | filecheck %s --check-prefix=LANES
// RUN: not %{run} masked 2>&1 | filecheck %s --check-prefix=MASKED
// RUN: not %{run} externals --shared-libs=libm.so.6 2>&1 | filecheck %s --check-prefix=EXTERNAL
// RUN: minimlir-run --interpret --load %S/../../../examples/plugin.py %S/../../../examples/plugin.mlir | filecheck %s --check-prefix=PLUGIN

// PLUGIN: 1,   20]

func.func @outside() -> f32 {
  %m = memref.alloc() : memref<2x3xf32>
  %zero = arith.constant 0 : index
  %three = arith.constant 3 : index
  // OUTSIDE: interpret.mlir:[[# @LINE + 1]]:{{.*}}index 3 is out of bounds for dimension 1 of size 3
  %x = memref.load %m[%zero, %three] : memref<2x3xf32>
  return %x : f32
}

func.func @freed() {
  %m = memref.alloc() : memref<f32>
  memref.dealloc %m : memref<f32>
  // FREED: interpret.mlir:[[# @LINE + 2]]:{{.*}}it uses a buffer after it was freed
  // FREED: note: it was allocated here
  memref.dealloc %m : memref<f32>
  return
}

func.func @unset() {
  %m = memref.alloca() : memref<f32>
  %x = memref.load %m[] : memref<f32>
  // UNSET: interpret.mlir:[[# @LINE + 1]]:{{.*}}it uses poison, from uninitialised memory
  vector.print %x : f32
  return
}

func.func @overflow() -> i8 {
  %a = arith.constant 100 : i8
  // OVERFLOW: it uses poison, from a signed overflow to 200
  // OVERFLOW: interpret.mlir:[[# @LINE + 1]]:{{.*}}note: the poison comes from here
  %b = arith.addi %a, %a overflow<nsw> : i8
  return %b : i8
}

func.func @quotient(%a: i32) -> i32 {
  // DIVIDE: interpret.mlir:[[# @LINE + 1]]:{{.*}}it divides by zero
  %q = arith.divsi %a, %a : i32
  return %q : i32
}

func.func @divide() -> i32 {
  %zero = arith.constant 0 : i32
  // DIVIDE: interpret.mlir:[[# @LINE + 1]]:{{.*}}note: it is reached from this call
  %q = call @quotient(%zero) : (i32) -> i32
  return %q : i32
}

// Poison keeps to its lane.
// LANES: {{^}}7
// LANES: it uses poison, from a shuffle's index of -1
func.func @lanes() {
  %v = arith.constant dense<7> : vector<2xi32>
  %s = vector.shuffle %v, %v [0, -1] : vector<2xi32>, vector<2xi32>
  %a, %b = vector.to_elements %s : vector<2xi32>
  vector.print %a : i32
  vector.print %b : i32
  return
}

// Lanes that are off touch nothing, and a load may pass the end of a row but not of the buffer.
// MASKED: ( 1, 2, 3 )
// MASKED-NEXT: ( 3, 4, 9 )
// MASKED-NEXT: it reaches element 4 of a buffer of 4
memref.global "private" @square : memref<2x2xi32> = dense<[[1, 2], [3, 4]]>
func.func @masked() {
  %m = memref.get_global @square : memref<2x2xi32>
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %nines = arith.constant dense<9> : vector<3xi32>
  %two = vector.constant_mask [2] : vector<3xi1>
  %a = vector.load %m[%zero, %zero] : memref<2x2xi32>, vector<3xi32>
  vector.print %a : vector<3xi32>
  %b = vector.maskedload %m[%one, %zero], %two, %nines : memref<2x2xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  vector.print %b : vector<3xi32>
  %c = vector.load %m[%one, %zero] : memref<2x2xi32>, vector<3xi32>
  return
}

func.func private @sqrtf(f32) -> f32
func.func private @printF32(f32)
func.func private @printNewline()
func.func private @verifyMemRefI32(memref<*xi32>, memref<*xi32>) -> i64 attributes {llvm.emit_c_interface}
func.func private @rand() -> i32

// EXTERNAL: {{^}}1.5
// EXTERNAL-NEXT: {{^}}0
// EXTERNAL-NEXT: is not supported by the interpreter for the external function @rand
func.func @externals() {
  %x = arith.constant 2.25 : f32
  %root = call @sqrtf(%x) : (f32) -> f32
  call @printF32(%root) : (f32) -> ()
  call @printNewline() : () -> ()
  %m = memref.get_global @square : memref<2x2xi32>
  %any = memref.cast %m : memref<2x2xi32> to memref<*xi32>
  %wrong = call @verifyMemRefI32(%any, %any) : (memref<*xi32>, memref<*xi32>) -> i64
  vector.print %wrong : i64
  %r = call @rand() : () -> i32
  return
}
