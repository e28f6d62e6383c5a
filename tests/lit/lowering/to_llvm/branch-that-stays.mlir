// RUN: minimlir-opt %s --convert-cf-to-llvm | filecheck %s

// CHECK: %[[I:.*]] = builtin.unrealized_conversion_cast %arg1 : index to i64
// CHECK: cf.cond_br %arg0, ^bb1(%[[I]] : i64), ^bb2(%arg2 : tensor<f32>)
// CHECK: llvm.br ^bb1
func.func @f(%c: i1, %i: index, %t: tensor<f32>) {
  cf.cond_br %c, ^loop(%i : index), ^end(%t : tensor<f32>)
^loop(%j: index):
  cf.br ^loop(%j : index)
^end(%u: tensor<f32>):
  return
}
