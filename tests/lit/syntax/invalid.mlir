// RUN: minimlir-opt %s --allow-unregistered-dialect --split-input-file --verify-diagnostics

// expected-error @below {{256 is out of range for i8}}
#a = 256 : i8

// -----

// expected-error @below {{write 1.0}}
#a = 1 : f32

// -----

// expected-error @below {{the key 'k' is repeated}}
#a = {k = 1, k = 2}

// -----

// expected-error @below {{must be true or false}}
#a = array<i1: 1>

// -----

// expected-error @below {{the elements have the shape [2]}}
#a = dense<[1, 2]> : tensor<3xi32>

// -----

// expected-error @below {{differ in shape}}
#a = dense<[[1], [2, 3]]> : tensor<2x2xi32>

// -----

// expected-error @below {{2 bytes of elements do not fit}}
#a = dense<"0x0102"> : tensor<3xi8>

// -----

// expected-error @below {{index 2 is outside}}
#a = sparse<[[0, 2]], [1]> : tensor<2x2xi32>

// -----

// expected-error @below {{must have 2 coordinates}}
#a = sparse<[[0]], [1]> : tensor<2x2xi32>

// -----

// expected-error @below {{distinct[0] already stands for 1}}
#a = [distinct[0]<1>, distinct[0]<2>]

// -----

// expected-error @below {{not affine}}
#a = affine_map<(i) -> (i * i)>

// -----

// expected-error @below {{-1 cannot be a line}}
#a = loc("f":-1:2)

// -----

// expected-error @below {{the func dialect has no #func.thing}}
#a = #func.thing

// -----

#a = 1
// expected-error @below {{redefinition of the alias #a}}
#a = 2

// -----

// expected-error @below {{the layout has 2 dimensions, but the rank is 1}}
!a = memref<2xf32, strided<[1, 1]>>

// -----

// expected-error @below {{must be positive}}
!a = vector<0xf32>

// -----

// expected-error @below {{#nowhere is never defined}}
"x.a"() : () -> () loc(#nowhere)

// -----

// expected-error @below {{undeclared SSA value %v}}
"x.a"(%v) : (i32) -> ()

// -----

// expected-note @below {{first defined here}}
%v = "x.a"() : () -> i32
// expected-error @below {{redefinition of SSA value %v}}
%v = "x.a"() : () -> i32

// -----

// expected-note @below {{it got that type here}}
%v = "x.a"() : () -> i32
// expected-error @below {{%v is used as i64, but its type is i32}}
"x.b"(%v) : (i64) -> ()

// -----

// expected-error @below {{the op has 1 result, but 2 are named}}
%v:2 = "x.a"() : () -> i32

// -----

"x.a"() ({
// expected-error @below {{the op has 0 operands}}
}) : (i32) -> ()

// -----

func.func @f() {
  // expected-error @below {{did you mean 'func.return'?}}
  func.retrun
}

// -----

// expected-error @below {{the 'tosa' dialect, which is unsupported; mlir-opt --tosa-to-linalg-pipeline}}
tosa.max %a, %b

// -----

// expected-error @below {{unknown op 'llvm.invoke': MLIR has it, but minimlir does not}}
llvm.invoke @f()

// -----

// expected-error @below {{did you mean 'arith.constant'?}}
arit.constant 1

// -----

// expected-error @below {{a float needs a point: write 1.0e-6}}
arith.constant 1e-6 : f64

// -----

// expected-error @below {{a float needs a point: write 2.0E5}}
arith.constant dense<[1.0, 2E5]> : vector<2xf64>

// -----

// expected-error @below {{a power of two}}
{-# dialect_resources: { builtin: { a: "0x03000000" } } #-}

// -----

// The fault is named where it is, not at the use that it would spoil.
func.func @f() {
  // expected-error @below {{result 'out' must be a function, but is i32}}
  %f = func.constant @f : i32
  func.call_indirect %f() : () -> ()
  return
}
