// RUN: minimlir-opt %s --verify-roundtrip | FileCheck %s
// RUN: minimlir-opt %s --sccp | FileCheck %s --check-prefix=SCCP
// RUN: minimlir-opt %s --scf-forall-to-for | FileCheck %s --check-prefix=FOR
// RUN: minimlir-opt %s --scf-forall-to-parallel --llvm-request-c-wrappers | FileCheck %s --check-prefix=PARALLEL
// RUN: minimlir-opt %s --convert-complex-to-llvm --convert-index-to-llvm | FileCheck %s --check-prefix=LLVM
// RUN: minimlir-opt %s --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts | minimlir-translate --mlir-to-llvmir
// RUN: minimlir-opt %s --convert-vector-to-scf=target-rank=2 | FileCheck %s --check-prefix=RANK
// RUN: not minimlir-opt %s --tosa-to-linalg 2>&1 | FileCheck %s --check-prefix=LACKING
// RUN: not minimlir-opt %s -p 'builtin.module(func-bufferize)' 2>&1 | FileCheck %s --check-prefix=GONE
// RUN: not minimlir-run %s --cse 2>&1 | FileCheck %s --check-prefix=ELSEWHERE
// RUN: echo '"my.op"() : () -> ()' | minimlir-explain --allow-unregistered-dialect
// LACKING: '--tosa-to-linalg': MLIR has it, but minimlir does not
// GONE: 'func-bufferize': MLIR has replaced it with --one-shot-bufferize
// ELSEWHERE: it is a pass, which minimlir-opt runs

// CHECK: #dlti.dl_spec<i32 = dense<32> : vector<2xi32>, "dlti.endianness" = "little">
// CHECK-SAME: #dlti.target_system_spec<"CPU" = #dlti.target_device_spec<"L1" = 64 : i64>>
module attributes {
  dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<i32, dense<32> : vector<2xi32>>, "dlti.endianness" = "little">,
  dlti.target_system_spec = #dlti.target_system_spec<"CPU" : #dlti.target_device_spec<#dlti.dl_entry<"L1", 64>>>
} {
  // SCCP-LABEL: @round_a_loop
  // SCCP: %[[ONE:.*]] = arith.constant 1 : i32
  // SCCP: return %[[ONE]]
  func.func @round_a_loop(%again: i1, %other: i32) -> i32 {
    %one = arith.constant 1 : i32
    cf.br ^head(%one : i32)
  ^head(%x: i32):
    %square = arith.muli %x, %x : i32
    %same = arith.cmpi eq, %square, %one : i32
    cf.cond_br %same, ^latch, ^head(%other : i32)
  ^latch:
    cf.cond_br %again, ^head(%square : i32), ^end
  ^end:
    return %square : i32
  }

  // FOR: scf.for
  // FOR-NEXT: scf.for
  // PARALLEL: @each({{.*}}llvm.emit_c_interface
  // PARALLEL: scf.parallel (%{{.*}}, %{{.*}}) =
  // CHECK: index.cmp ult(
  // LLVM-NOT: {{index\.c}}
  // LLVM: llvm.icmp "ult"
  // LLVM-NOT: {{complex\.[a-z]}}
  // LLVM: llvm.intr.sqrt
  func.func @each(%m: memref<?x4xcomplex<f32>>, %n: index) {
    scf.forall (%i, %j) in (%n, 4) {
      %z = memref.load %m[%i, %j] : memref<?x4xcomplex<f32>>
      %k = index.ceildivs %i, %n
      %below = index.cmp ult(%k, %j)
      %root = complex.sqrt %z : complex<f32>
      %w = arith.select %below, %root, %z : complex<f32>
      memref.store %w, %m[%i, %j] : memref<?x4xcomplex<f32>>
    }
    return
  }

  // RANK: vector.transfer_write {{.*}} vector<2x2xf32>
  func.func @tile(%v: vector<2x2xf32>, %m: memref<4x4xf32>, %i: index) {
    vector.transfer_write %v, %m[%i, %i] : vector<2x2xf32>, memref<4x4xf32>
    return
  }
}
