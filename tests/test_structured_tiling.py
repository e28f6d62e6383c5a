"""Tiling, fusion and interchange leave the results of random linalg ops as they were."""

import random
from contextlib import suppress

import pytest
from linalg_graphs import Graph

import minimlir
from minimlir.dialects import linalg, tensor
from minimlir.interpreter import Machine
from minimlir.interpreter.values import tabulate
from minimlir.lowering.loops.transforms.legality import Forbidden
from minimlir.lowering.structured import tile, tile_fusion
from minimlir.lowering.structured.tiles import result_maps


def change(op, rng):
    rank = result_maps(op)[0].dims
    sizes, order = rng.choices([0, 1, 2, 3, 4], k=rank), rng.sample(range(rank), rank)
    kind = rng.randrange(6)
    if kind == 0:
        tile.tile_using_for(op, sizes, order)
    elif kind == 1 and isinstance(op, linalg.Generic):
        tile.interchange_generic(op, order)
    elif kind <= 2 and tile.reduced_loops(op):
        tile.tile_reduction(op, sizes)
    elif kind <= 3:
        producers = [x.op for x in op.operands if isinstance(x.op, linalg.Structured | tensor.Pad)]
        for loop in tile.tile_using_forall(op, sizes, order, rng.random() < 0.5)[1:]:
            tile_fusion.fuse_into(producers, loop)
    else:
        tile_fusion.tile_and_fuse(op, sizes, order, rng.random() < 0.3, True)


def run(module, graph):
    """Small integers keep the sums exact in any order."""
    rng, shapes = random.Random(0), [graph.shapes[x] for x in graph.arguments]
    tensors = [tabulate(shape, lambda *_: float(rng.randint(-4, 4))) for shape in shapes]
    return [result.tolist() for result in Machine(module).call("main", tensors)]


@pytest.mark.parametrize("seed", range(40))
def test_random_schedules_keep_results(seed):
    graph, rng = Graph(seed), random.Random(seed)
    before, after = map(minimlir.parse, [graph.text(4)] * 2)
    for _ in range(3):
        ops = after.find(linalg.Structured) + after.find(tensor.Pad)
        with suppress(Forbidden):
            for op in rng.sample(ops[-3:], min(len(ops), 1)):
                change(op, rng)
    assert run(minimlir.parse(str(after)), graph) == run(before, graph)
