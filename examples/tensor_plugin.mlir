// Sums a row twice. The first sum needs a buffer, and the second works in place.

func.func @main() -> f32 {
  %row = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %once = scan.sum %row into %row
  %twice = scan.sum %once into %once
  %three = arith.constant 3 : index
  %last = tensor.extract %twice[%three] : tensor<4xf32>
  return %last : f32
}
