// Every op of the dialect, as it prints. tests/test_llvm.py holds this file to upstream too.
// RUN: minimlir-opt %s > %t.custom
// RUN: minimlir-opt %s --mlir-print-op-generic | minimlir-opt | diff - %t.custom
// RUN: filecheck %s < %t.custom

// CHECK: llvm.func internal fastcc @v(%arg0: !llvm.ptr {llvm.align = 8 : i64, llvm.noalias})
// CHECK: llvm.getelementptr inbounds|nuw %arg2[%arg0, 1]
// CHECK: llvm.call %arg2(%arg0) : !llvm.ptr, (i32) -> ()
// CHECK: -2: ^bb4

llvm.mlir.global private constant @s("a\0A\00") {addr_space = 0 : i32}
llvm.mlir.global external @g(dense<1.000000e+00> : tensor<2x2xf32>) {addr_space = 0 : i32, alignment = 64 : i64} : !llvm.array<2 x array<2 x f32>>
llvm.mlir.global internal thread_local unnamed_addr @h() {addr_space = 0 : i32, dso_local, section = "x"} : i32 {
  %0 = llvm.mlir.undef : i32
  llvm.return %0 : i32
}
llvm.mlir.global external hidden @e() {addr_space = 0 : i32} : !llvm.struct<"foo", packed (i32, ptr<1>, struct<(i8)>, vector<2x!llvm.ptr>)>
llvm.func @printf(!llvm.ptr, ...) -> i32
llvm.func internal fastcc @v(%arg0: !llvm.ptr {llvm.align = 8 : i64, llvm.noalias}) attributes {foo, memory_effects = #llvm.memory_effects<other = none, argMem = none, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>, no_inline, no_unwind, passthrough = ["noinline", ["a", "b"]], sym_visibility = "private", will_return} {
  llvm.return
}
llvm.func @f(%arg0: i32, %arg1: f32, %arg2: !llvm.ptr, %arg3: vector<4xf32>, %arg4: vector<4xi1>, %arg5: i1, %arg6: i64, %arg7: vector<4x!llvm.ptr>, %arg8: vector<4xi32>) -> (i32 {llvm.noundef}) {
  %0 = llvm.mlir.constant(1 : index) : i64
  %1 = llvm.mlir.constant(true) : i1
  %2 = llvm.add %arg0, %arg0 overflow<nsw, nuw> : i32
  %3 = llvm.add %arg0, %arg0 : i32
  %4 = llvm.udiv exact %arg0, %arg0 : i32
  %5 = llvm.or disjoint %arg0, %arg0 : i32
  %6 = llvm.fadd %arg1, %arg1 {fastmathFlags = #llvm.fastmath<nnan, ninf>} : f32
  %7 = llvm.fneg %arg1 : f32
  %8 = llvm.icmp "slt" %arg0, %arg0 : i32
  %9 = llvm.fcmp "_false" %arg1, %arg1 : f32
  %10 = llvm.zext nneg %arg0 : i32 to i64
  %11 = llvm.trunc %arg0 overflow<nsw> : i32 to i8
  %12 = llvm.select %arg5, %arg0, %arg0 : i1, i32
  %13 = llvm.freeze %arg0 : i32
  %14 = llvm.alloca %arg0 x !llvm.struct<(i32)> {alignment = 8 : i64} : (i32) -> !llvm.ptr
  %15 = llvm.load volatile %arg2 atomic syncscope("a") acquire invariant {alignment = 4 : i64, nontemporal} : !llvm.ptr -> i32
  llvm.store volatile %arg0, %arg2 atomic release {alignment = 4 : i64} : i32, !llvm.ptr
  %16 = llvm.getelementptr inbounds|nuw %arg2[%arg0, 1] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<2 x f32>
  %17 = llvm.getelementptr nusw %arg2[1] : (!llvm.ptr) -> !llvm.ptr, f32
  %18 = llvm.getelementptr %arg2[1] : (!llvm.ptr) -> !llvm.ptr, f32
  %19 = llvm.mlir.poison : !llvm.struct<(i32, array<2 x f32>)>
  %20 = llvm.insertvalue %arg1, %19[1, 0] : !llvm.struct<(i32, array<2 x f32>)>
  %21 = llvm.extractvalue %19[1] : !llvm.struct<(i32, array<2 x f32>)>
  %22 = llvm.insertelement %arg1, %arg3[%arg0 : i32] : vector<4xf32>
  %23 = llvm.extractelement %arg3[%arg0 : i32] : vector<4xf32>
  %24 = llvm.shufflevector %arg3, %arg3 [0, -1] : vector<4xf32>
  %25 = llvm.call @printf(%arg2, %arg0) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i32) -> i32
  llvm.call %arg2(%arg0) : !llvm.ptr, (i32) -> ()
  llvm.call fastcc tail @v(%arg2) {no_unwind} : (!llvm.ptr {llvm.noalias}) -> ()
  %26 = llvm.atomicrmw volatile _and %arg2, %arg0 syncscope("a") acq_rel {alignment = 4 : i64} : !llvm.ptr, i32
  %27 = llvm.cmpxchg weak volatile %arg2, %arg0, %arg0 acq_rel monotonic : !llvm.ptr, i32
  llvm.fence syncscope("a") seq_cst
  %28 = llvm.call_intrinsic "llvm.sin"(%arg1) : (f32) -> f32
  %29 = llvm.intr.sin(%arg1) : (f32) -> f32
  %30 = llvm.intr.smax(%arg0, %arg0) : (i32, i32) -> i32
  %31 = "llvm.intr.ctlz"(%arg0) <{is_zero_poison = false}> : (i32) -> i32
  %32 = "llvm.intr.sadd.with.overflow"(%arg0, %arg0) : (i32, i32) -> !llvm.struct<(i32, i1)>
  "llvm.intr.memcpy"(%arg2, %arg2, %arg6) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %33 = llvm.intr.stacksave : !llvm.ptr
  llvm.intr.stackrestore %33 : !llvm.ptr
  llvm.intr.assume %1 ["align"(%arg2, %arg6 : !llvm.ptr, i64)] : i1
  llvm.intr.assume %1 : i1
  "llvm.intr.prefetch"(%arg2) <{cache = 1 : i32, hint = 3 : i32, rw = 0 : i32}> : (!llvm.ptr) -> ()
  %34 = "llvm.intr.vector.reduce.fadd"(%arg1, %arg3) <{fastmathFlags = #llvm.fastmath<none>}> : (f32, vector<4xf32>) -> f32
  %35 = llvm.intr.vector.reduce.fmax(%arg3) : (vector<4xf32>) -> f32
  %36 = llvm.intr.masked.load %arg2, %arg4, %arg3 {alignment = 4 : i32} : (!llvm.ptr, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
  llvm.intr.masked.store %arg3, %arg2, %arg4 {alignment = 4 : i32} : vector<4xf32>, vector<4xi1> into !llvm.ptr
  %37 = llvm.intr.masked.gather %arg7, %arg4, %arg3 {alignment = 4 : i32} : (vector<4x!llvm.ptr>, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
  llvm.intr.masked.scatter %arg3, %arg7, %arg4 {alignment = 4 : i32} : vector<4xf32>, vector<4xi1> into vector<4x!llvm.ptr>
  %38 = llvm.intr.stepvector : vector<4xi32>
  %39 = llvm.intr.powi(%arg1, %arg0) : (f32, i32) -> f32
  %40 = "llvm.intr.is.fpclass"(%arg1) <{bit = 3 : i32}> : (f32) -> i1
  %41 = llvm.intr.sincos(%arg1) : (f32) -> !llvm.struct<(f32, f32)>
  %42 = llvm.mlir.addressof @g : !llvm.ptr
  %43 = llvm.intr.experimental.constrained.fptrunc %arg1 tonearest ignore : f32 to f16
  %44 = "llvm.intr.masked.expandload"(%arg2, %arg4, %arg3) : (!llvm.ptr, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
  "llvm.intr.masked.compressstore"(%arg3, %arg2, %arg4) : (vector<4xf32>, !llvm.ptr, vector<4xi1>) -> ()
  llvm.intr.lifetime.start %14 : !llvm.ptr
  %45 = llvm.intr.expect %arg0, %arg0 : i32
  %46 = llvm.intr.ldexp(%arg1, %arg0) : (f32, i32) -> f32
  %47 = llvm.intr.bswap(%arg0) : (i32) -> i32
  %48 = llvm.intr.fshl(%arg0, %arg0, %arg0) : (i32, i32, i32) -> i32
  %49 = llvm.intr.sadd.sat(%arg0, %arg0) : (i32, i32) -> i32
  llvm.intr.trap
  llvm.cond_br %arg5 weights([1, 2]), ^bb1(%arg0 : i32), ^bb2
^bb1(%50: i32):  // 3 preds: ^bb0, ^bb1, ^bb3
  llvm.switch %arg0 : i32, ^bb2 [
    1: ^bb1(%arg0 : i32),
    -2: ^bb4
  ]
^bb2:  // 2 preds: ^bb0, ^bb1
  llvm.switch %arg0 : i32, ^bb3 [
  ]
^bb3:  // pred: ^bb2
  llvm.br ^bb1(%arg0 : i32)
^bb4:  // pred: ^bb1
  llvm.unreachable
}
