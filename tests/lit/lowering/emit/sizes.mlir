// RUN: sed -n /@longest/p %s | minimlir-translate --mlir-to-llvmir | filecheck %s --check-prefix=LONGEST
// RUN: sed -n /@longer/p %s | not minimlir-translate --mlir-to-llvmir 2>&1 | filecheck %s --check-prefix=LONGER
// RUN: sed -n /@splat/p %s | not minimlir-translate --mlir-to-llvmir 2>&1 | filecheck %s --check-prefix=LIST
// RUN: sed -n /@sparse/p %s | not minimlir-translate --mlir-to-llvmir 2>&1 | filecheck %s --check-prefix=LIST

// LONGEST: (<32768 x i8>)
llvm.func @longest(vector<32768xi8>)
// LONGER: length is over LLVM's limit of 32768
llvm.func @longer(vector<32769xi8>)

// LIST: needs a list of 4000000000 members, over the limit of 16777216
llvm.mlir.global @splat(dense<1> : tensor<4000000000xi7>) : !llvm.array<4000000000 x i7>
llvm.mlir.global @sparse(sparse<[[1]], [1]> : tensor<4000000000xi8>) : !llvm.array<4000000000 x i8>
