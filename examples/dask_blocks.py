"""Maps a compiled kernel over the blocks of a Dask array. Each worker compiles it for its CPU."""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import minimlir

library = minimlir.compile(
    """
!block = memref<?x?xf64, strided<[?, ?], offset: ?>>

func.func @soft_threshold(%x: !block, %limit: f64) -> memref<?x?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %x, %c0 : !block
  %columns = memref.dim %x, %c1 : !block
  %out = memref.alloc(%rows, %columns) : memref<?x?xf64>
  %floor = arith.negf %limit : f64
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %element = affine.load %x[%i, %j] : !block
      %below = arith.minimumf %element, %limit : f64
      %clipped = arith.maximumf %below, %floor : f64
      %shrunk = arith.subf %element, %clipped : f64
      affine.store %shrunk, %out[%i, %j] : memref<?x?xf64>
    }
  }
  return %out : memref<?x?xf64>
}
""",
    threads=1,
)  # Dask already gives each CPU a task.


def shrink(array, limit):
    return array.map_blocks(library.soft_threshold, limit, meta=np.empty((0, 0)))


if __name__ == "__main__":
    cluster = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        x = da.arange(-32.0, 32.0).reshape(8, 8).rechunk(4)
        print(abs(shrink(x, 30.0)).sum().compute())
