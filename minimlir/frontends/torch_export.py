"""Turns a functional FX graph into linalg, by way of torch-mlir."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache
from operator import getitem
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch.fx import Graph, Node
from torch_mlir.dialects.torch import register_dialect
from torch_mlir.extras.fx_decomp_util import get_decomposition_table
from torch_mlir.extras.fx_importer import FxImporter
from torch_mlir.ir import Context
from torch_mlir.passmanager import PassManager

from minimlir.ir import Error

aten = torch.ops.aten
_PASSES = (
    "torchdynamo-export-to-torch-backend-pipeline,"
    "torch-backend-to-linalg-on-tensors-backend-pipeline"
)
_DECOMPOSED = """native_dropout"""
"""What torch-mlir lacks or gets wrong, and PyTorch can write in simpler ops."""


@cache
def decompositions() -> dict[Any, Any]:
    ops = [getattr(aten, name) for name in _DECOMPOSED.split()]
    return {**get_decomposition_table(), **get_decompositions(ops)}


def subgraph(nodes: Sequence[Node], inputs: Collection[Node], outputs: Sequence[Node]) -> Graph:
    """A graph that computes `outputs` from `inputs` by a copy of `nodes`."""
    graph = Graph()
    copies = {node: graph.placeholder(node.name) for node in inputs}
    for node, copy in copies.items():
        copy.meta["val"] = node.meta["val"]
    for node in nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
        copies[node].meta.pop("tensor_meta", None)
    graph.output([copies[node] for node in outputs])
    return graph


def export(graph: Graph) -> str:
    """The text of `@main`. If there is none, the error names the first op that fails alone."""
    try:
        return _lower(graph)
    except Exception as error:  # The importer raises many kinds.
        failure = error
    tried = set()
    for node in graph.nodes:
        if node.op == "call_function" and node.target is not getitem:
            parts = [user for user in node.users if user.target is getitem]
            if (kind := (node.target, str(node.meta.get("val")))) not in tried:
                tried.add(kind)
                try:
                    _lower(subgraph([node, *parts], node.all_input_nodes, parts or [node]))
                except Exception as error:
                    message = f"torch-mlir cannot export this graph, because of {node.target}"
                    raise Error(f"{message}\n{node.stack_trace or ''}".rstrip()) from error
    raise Error(f"torch-mlir cannot export this graph: {failure}")


def _lower(graph: Graph) -> str:
    register_dialect(context := Context())
    context.enable_multithreading(False)  # There is only one function.
    importer = FxImporter(context=context)
    importer.import_stateless_graph(graph)
    module = importer.module.operation
    PassManager.parse(f"builtin.module({_PASSES})", context).run(module)
    return str(module.get_asm(enable_debug_info=True))
