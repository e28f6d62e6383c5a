"""Turns a functional FX graph into linalg, by way of torch-mlir."""

from collections.abc import Sequence
from operator import getitem
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch.fx import Graph, GraphModule, Node, map_arg
from torch.fx.node import map_aggregate
from torch_mlir import fx, ir, passmanager

from minimlir.ir import Error

aten = torch.ops.aten
_PASSES = "torchdynamo-export-to-torch-backend", "torch-backend-to-linalg-on-tensors-backend"
_LACKING = aten.adaptive_max_pool2d, aten.bucketize, aten.exponential, aten.native_dropout
DECOMPOSITIONS = fx.get_decomposition_table() | get_decompositions(_LACKING)
del DECOMPOSITIONS[aten.select_scatter.default]  # It would rewrite every element.
for like, draw in (aten.rand_like.default, torch.rand), (aten.randn_like.default, torch.randn):
    DECOMPOSITIONS[like] = lambda x, f=draw, dtype=None, **_: f(x.shape, dtype=dtype or x.dtype)


def export(nodes: Sequence[Node], inputs: Sequence[Node], outputs: Sequence[Node]) -> str:
    """The text of a `@main` that runs `nodes`. An error names the first op that fails alone."""
    try:
        return _lower(nodes, inputs, outputs)
    except Exception as error:  # The importer raises many kinds.
        failure = Error(f"torch-mlir cannot export this graph: {error}")
    for node in {(x.target, str(x.meta["val"])): x for x in nodes if x.target != getitem}.values():
        parts, trace = [x for x in node.users if x.target is getitem], node.stack_trace or ""
        try:
            _lower([node, *parts], node.all_input_nodes, parts or [node])
        except Exception as why:
            raise Error(f"torch-mlir cannot export {node.target}\n{trace}") from why
    raise failure


def _lower(nodes: Sequence[Node], inputs: Sequence[Node], outputs: Sequence[Node]) -> str:
    fx.torch_d.register_dialect(context := ir.Context())
    context.enable_multithreading(False)  # There is only one function.
    importer = fx.FxImporter(context=context)
    importer.import_stateless_graph(GraphModule({}, _subgraph(nodes, inputs, outputs)).graph)
    pipeline = "builtin.module({}-pipeline,{}-pipeline)".format(*_PASSES)
    passmanager.PassManager.parse(pipeline, context).run(importer.module.operation)
    return str(importer.module.operation.get_asm(enable_debug_info=True))


def _subgraph(nodes: Sequence[Node], inputs: Sequence[Node], outputs: Sequence[Node]) -> Graph:
    """Copies the nodes. torch-mlir takes a uint8 for signed, so that is held in an int32."""
    graph, copies = Graph(), dict[Node, Node]()

    def convert(copy: Node, original: Node, dtype: torch.dtype) -> Node:
        if getattr(original.meta["val"], "dtype", None) is torch.uint8:
            copy = graph.call_function(torch.ops.prims.convert_element_type.default, (copy, dtype))
            copy.meta["val"] = original.meta["val"].to(dtype)
        return copy

    def widen(x: Any) -> Any:
        is_bytes = getattr(x, "dtype", None) is torch.uint8
        return x.int() if is_bytes else torch.int32 if x is torch.uint8 else x

    for node, copy in [(node, graph.placeholder(node.name)) for node in inputs]:
        copy.meta["val"] = node.meta["val"]
        copies[node] = convert(copy, node, torch.int32)
    for node in nodes:
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            raise Error("torch-mlir's random numbers would ignore PyTorch's seed")
        arguments = map_aggregate(map_arg((node.args, node.kwargs), copies.__getitem__), widen)
        copy = graph.call_function(node.target, *arguments)
        copy.meta.update(val=map_aggregate(node.meta["val"], widen), stack_trace=node.stack_trace)
        if str(node.target).startswith("aten.scatter"):  # It crashes on a negative dimension,
            copy.update_arg(1, copy.args[1] % max(node.meta["val"].ndim, 1))
        if node.target is aten.view.default and 0 in node.meta["val"].shape:  # and on no elements.
            copy.target = aten.new_zeros.default
            copy.update_arg(1, [0 if size == -1 else size for size in copy.args[1]])
        copies[node] = convert(convert(copy, node, torch.uint8), node, torch.int32)
    graph.output([convert(copies[node], node, torch.uint8) for node in outputs])
    return graph
