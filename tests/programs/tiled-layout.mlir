// A 3x5 matrix kept in 2x2 tiles, which do not divide it: filled, passed to a
// function, measured, copied to a plain buffer and freed.

#tiles = affine_map<(i, j) -> (i floordiv 2, j floordiv 2, i mod 2, j mod 2)>

func.func @fill(%m: memref<?x5xindex, #tiles>) {
  %c0 = arith.constant 0 : index
  %rows = memref.dim %m, %c0 : memref<?x5xindex, #tiles>
  vector.print %rows : index
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to 5 {
      %x = affine.apply affine_map<(i, j) -> (i * 10 + j)>(%i, %j)
      affine.store %x, %m[%i, %j] : memref<?x5xindex, #tiles>
    }
  }
  return
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %tiled = memref.alloc(%c3) : memref<?x5xindex, #tiles>
  func.call @fill(%tiled) : (memref<?x5xindex, #tiles>) -> ()
  %x = memref.load %tiled[%c1, %c3] : memref<?x5xindex, #tiles>
  memref.store %x, %tiled[%c1, %c1] : memref<?x5xindex, #tiles>
  %plain = memref.alloca() : memref<3x5xindex>
  memref.copy %tiled, %plain : memref<?x5xindex, #tiles> to memref<3x5xindex>
  memref.dealloc %tiled : memref<?x5xindex, #tiles>
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 5 {
      %y = affine.load %plain[%i, %j] : memref<3x5xindex>
      vector.print %y : index
    }
  }
  return
}
