// RUN: minimlir-translate %s --mlir-to-llvmir | filecheck %s

// CHECK: @"a \22name\22" = private constant [2 x i8] c"%\0A"
llvm.mlir.global private constant @"a \"name\""("%\n")

// CHECK: @elsewhere = external global i32
llvm.mlir.global @elsewhere() : i32

// CHECK: @huge = global <{ [4096 x <4096 x i8>] }> <{ [4096 x <4096 x i8>] [<4096 x i8> splat (i8 1),
llvm.mlir.global @huge(dense<1> : tensor<16777216xi8>) : !llvm.array<16777216 x i8>

// CHECK: @sparse = global [3 x i8] [i8 0, i8 0, i8 7]
llvm.mlir.global @sparse(sparse<[[2]], [7]> : tensor<3xi8>) : !llvm.array<3 x i8>

// CHECK: @blob = global [2 x i16] [i16 1, i16 -1]
llvm.mlir.global @blob(dense_resource<data> : tensor<2xi16>) : !llvm.array<2 x i16>

// CHECK: @built = global { ptr, i8 } { ptr @elsewhere, i8 zeroinitializer }
llvm.mlir.global @built() : !llvm.struct<(ptr, i8)> {
  %0 = llvm.mlir.zero : !llvm.struct<(ptr, i8)>
  %1 = llvm.mlir.addressof @elsewhere : !llvm.ptr
  %2 = llvm.insertvalue %1, %0[0] : !llvm.struct<(ptr, i8)>
  llvm.return %2 : !llvm.struct<(ptr, i8)>
}

// CHECK: define void @flags(ptr align 16 noalias %arg0, float %arg1) cold "key"="value" {
llvm.func @flags(%p: !llvm.ptr {llvm.noalias, llvm.align = 16}, %x: f32)
    attributes {passthrough = ["cold", ["key", "value"]]} {
  %half = llvm.mlir.constant(0.5 : f32) : f32
  // CHECK: fmul contract nnan float %arg1, 0x3FE0000000000000
  %0 = llvm.fmul %x, %half {fastmathFlags = #llvm.fastmath<nnan, contract>} : f32
  // CHECK: store float %{{.*}}, ptr %arg0, align 4, !nontemporal
  llvm.store %0, %p {alignment = 4, nontemporal} : f32, !llvm.ptr
  llvm.return
}

// CHECK-LABEL: @two_edges_to_one_block
// CHECK: br i1 %arg0, label %bb0.0, label %bb0.1
// CHECK: phi i32 [ %arg1, %bb0.0 ], [ %arg2, %bb0.1 ]
llvm.func @two_edges_to_one_block(%c: i1, %x: i32, %y: i32) -> i32 {
  llvm.cond_br %c, ^join(%x : i32), ^join(%y : i32)
^join(%z: i32):
  llvm.return %z : i32
}

{-# dialect_resources: { builtin: { data: "0x020000000100FFFF" } } #-}
