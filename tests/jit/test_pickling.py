"""Libraries and functions in other processes."""

import multiprocessing
import pickle
import runpy
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import minimlir

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask_blocks.py"
TEXT = """
func.func private @size(i64) -> i64
func.func @pick(%values: memref<?xi64>, %at: index) -> i64 {
  %value = memref.load %values[%at] : memref<?xi64>
  %size = call @size(%value) : (i64) -> i64
  return %size : i64
}
"""


def pick_last(library):
    return library.pick(np.array([1, -9]), 1)


def test_spawned_workers_get_the_options_the_names_and_the_places():
    library = minimlir.compile(TEXT, checked=True, externals={"size": abs})
    values = np.array([-4, -5])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(pick_last, library).result() == 9
        assert pool.submit(library.pick, at=1, values=values).result() == 5
        with pytest.raises(minimlir.Error, match=r"(?s)4:12: error: .*%values\[%at\]"):
            pool.submit(library.pick, values, 2).result()


def test_a_library_lands_once_in_a_process():
    library = minimlir.compile(minimlir.parse(TEXT), externals={"size": abs})
    landed = pickle.loads(pickle.dumps(library))
    assert landed is not library
    assert pickle.loads(pickle.dumps(library.pick)) is landed.pick
    assert pickle.loads(pickle.dumps(landed)) is landed
    assert pick_last(landed) == 9


def test_dask_tells_functions_apart():
    tokenize = pytest.importorskip("dask.base").tokenize
    one, other = (minimlir.compile(TEXT, externals={"size": f}).pick for f in (abs, int))
    assert tokenize(one) != tokenize(other)


def test_the_dask_example_on_a_cluster():
    distributed = pytest.importorskip("distributed")
    example = runpy.run_path(str(EXAMPLE))
    data = np.random.default_rng(0).normal(size=(40, 30))
    shrunk = example["shrink"](example["da"].from_array(data, chunks=16).T, 0.5)
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Its health checks' own server.
    )
    with cluster, distributed.Client(cluster) as client:
        result = client.compute(shrunk).result()
    np.testing.assert_array_equal(result, (data - data.clip(-0.5, 0.5)).T)


def test_dask_knows_a_function_by_its_name_and_its_library():
    tokenize, funcname = (
        pytest.importorskip("dask.base").tokenize,
        pytest.importorskip("dask.utils").funcname,
    )
    first, second = (minimlir.compile("func.func @f() { return }").f for _ in range(2))
    assert tokenize(first) == tokenize(first) != tokenize(second)
    assert funcname(first) == "f"
