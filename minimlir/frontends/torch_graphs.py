"""Replaces the ops of an FX graph by one call of compiled code.

PyTorch keeps only what has no meaning on values. Before the call, it computes sizes and draws
random numbers from its own generator. After it, it makes the results that are views.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from operator import attrgetter, call, getitem
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch.fx import Graph, GraphModule, Node

from minimlir.progress import stage

from .arguments import compile_exported
from .torch_export import aten, export, subgraph


@stage("compiling a PyTorch graph")
def compile_graph(module: Any, frozen: Mapping[int, Any], options: Mapping[str, Any]) -> Any:
    """The module's tensors become constants, and so do the `frozen` arguments, by position."""
    graph = deepcopy(module.graph)
    end, updates = graph.output_node(), dict[Node, Node]()
    for node in graph.find_nodes(op="call_function", target=aten.copy_.default):
        updates[node.args[0]] = node.args[1]
        node.replace_all_uses_with(node.args[0])
        graph.erase_node(node)
    before = _eager_prefix(graph)
    after = _views_of_shared_memory(end, before | {*updates.values()})
    for target, value in updates.items():
        value.replace_all_uses_with(target, after.__contains__)
    inside = [node for node in graph.nodes if node not in before and node is not end]
    results = [node for node in inside if node not in after and after & node.users.keys()]
    needed = {*results, *updates.values()}
    for node in reversed(inside):
        needed.update(node.all_input_nodes if node in needed else ())
    inputs = [
        node for node in graph.nodes if node in before and (node in needed or node in updates)
    ]

    known = {node: attrgetter(node.target)(module) for node in inputs if node.op == "get_attr"}
    known |= {graph.find_nodes(op="placeholder")[at]: value for at, value in frozen.items()}
    constant = {node: known[node] for node in inputs if node in known and node not in updates}
    inputs.sort(key=constant.__contains__)
    outputs = [*results, *updates.values()]
    if outputs:
        inner = subgraph([node for node in inside if node in needed], inputs, outputs)
        weights = {inputs.index(node): value for node, value in constant.items()}
        kernel = _kernel(inner, weights, [*map(inputs.index, updates)], options)
        with graph.inserting_before(end):
            made = graph.call_function(kernel, (*inputs[: len(inputs) - len(constant)],))
            for at, node in enumerate(results):
                node.replace_all_uses_with(
                    graph.call_function(getitem, (made, at)), after.__contains__
                )
    for node in inside:
        if node in after:
            end.prepend(node)
    for node in reversed([*inside, *constant]):
        if node not in after and node.op != "placeholder" and not node.users:
            graph.erase_node(node)
    return GraphModule(module, graph).forward


def _is_tensor(node: Node) -> bool:
    return isinstance(node.meta.get("val"), torch.Tensor | list | tuple)


def _eager_prefix(graph: Graph) -> set[Node]:
    """The inputs, and the numbers and random tensors that need nothing else."""
    found: set[Node] = set()
    for node in graph.nodes:
        is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        is_eager = node.op != "call_function" or is_random or not _is_tensor(node)
        if is_eager and node.op != "output" and found.issuperset(node.all_input_nodes):
            found.add(node)
    return found


def _views_of_shared_memory(end: Node, shared: set[Node]) -> set[Node]:
    """`end`, and the view ops that lead to it from a `shared` node or from another result."""
    chains = [[node] for node in end.all_input_nodes]
    for chain in chains:
        while chain[-1] not in shared and _is_view(chain[-1]):
            chain.append(chain[-1].args[0])
    uses = Counter(chain[-1] for chain in chains)
    aliased = [chain for chain in chains if chain[-1] in shared or uses[chain[-1]] > 1]
    return {end, *(node for chain in aliased for node in chain[:-1])}


def _is_view(node: Node) -> bool:
    return (
        _is_view(node.args[0]) if node.target is getitem else getattr(node.target, "is_view", False)
    )


def _memory_order(node: Node) -> list[int] | None:
    """A tensor's dimensions from the longest stride to the shortest, unless it is row-major."""
    if not isinstance(value := node.meta["val"], torch.Tensor):
        return None
    sizes, strides = (
        [n if isinstance(n, int) else n.node.hint for n in each]
        for each in (value.shape, value.stride())
    )
    steps = [stride for size, stride in zip(sizes, strides, strict=True) if size != 1]
    if not all(strides) or steps == sorted(steps, reverse=True):
        return None
    return sorted(range(value.ndim), key=lambda dim: -strides[dim])


def _permuted(node: Node, order: Sequence[int]) -> Node:
    made = node.graph.call_function(aten.permute.default, (node, [*order]))
    made.meta["val"] = node.meta["val"].permute(order)
    return made


def _inverse(order: Sequence[int]) -> list[int]:
    return [*map(order.index, range(len(order)))]


def _kernel(
    graph: Graph, weights: Mapping[int, Any], updated: Sequence[int], options: Mapping[str, Any]
) -> Callable[..., list[Any]]:
    """Compiles a graph whose last outputs are the new values of the `updated` arguments.

    Each tensor crosses with its dimensions in memory order. So a transposed argument is not
    copied, and a result has the strides that it has in eager mode.
    """
    inputs, end = graph.find_nodes(op="placeholder"), graph.output_node()
    results = end.args[0][: len(end.args[0]) - len(updated)]
    orders, result_orders = [*map(_memory_order, inputs)], [*map(_memory_order, results)]
    with graph.inserting_before(end):
        pairs = zip(end.args[0], [*result_orders, *(orders[at] for at in updated)], strict=True)
        end.args = ([_permuted(node, order) if order else node for node, order in pairs],)
    for node, order in zip(inputs, orders, strict=True):
        if order:
            node.meta["val"], users = node.meta["val"].permute(order), [*node.users]
            with graph.inserting_after(inputs[-1]):
                node.replace_all_uses_with(_permuted(node, _inverse(order)), users.__contains__)
    with stage("torch-mlir"):
        text = export(graph)
    with torch.utils._python_dispatch._disable_current_modes():  # They make every tensor a fake.
        arrays = {at: _to_numpy(value, orders[at]) for at, value in weights.items()}
    main = compile_exported(text, arrays, options, updated).main
    converters = [*map(_converter, results, result_orders)]

    def kernel(*arguments: Any) -> list[Any]:
        arrays = [*map(_to_numpy, arguments, orders)]
        strided = {at: arrays[at] for at in updated if not arrays[at].flags.c_contiguous}
        for at, array in strided.items():
            arrays[at] = array.copy()
        made = main(*arrays)
        for at, array in strided.items():
            array[...] = arrays[at]
        return [*map(call, converters, [made] if len(results) == 1 else made or ())]

    return kernel


def _to_numpy(value: Any, order: Sequence[int] | None) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    if not value.is_cpu:
        raise TypeError(f"minimlir runs on the CPU, but a tensor is on '{value.device}'")
    if value.dtype is torch.bfloat16:
        array = value.view(torch.int16).numpy(force=True).view(ml_dtypes.bfloat16)
    else:
        array = value.numpy(force=True)
    return array.transpose(order) if order else array


def _converter(node: Node, order: Sequence[int] | None) -> Callable[[Any], Any]:
    """The function that makes the node's value of a result. Integers come back signed."""
    if not isinstance(value := node.meta["val"], torch.Tensor):
        return lambda number: number
    dtype = value.dtype
    if order:
        plain, inverse = _converter(node, None), _inverse(order)
        return lambda array: plain(array.transpose(inverse))
    if dtype is torch.bfloat16:
        return lambda array: torch.from_numpy(array.view(np.int16)).view(dtype)
    if dtype.is_signed or dtype is torch.bool:
        return torch.from_numpy
    return lambda array: torch.from_numpy(array.view(f"u{array.itemsize}"))
