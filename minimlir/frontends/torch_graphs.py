"""Replaces the ops of an FX graph by one call of compiled code.

PyTorch keeps only what has no meaning on values. Before the call, it computes sizes and draws
random numbers from its own generator. After it, it makes the results that are views.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from operator import attrgetter, call, getitem
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.utils._python_dispatch import _disable_current_modes

from minimlir.jit.boundary.arrays import as_array
from minimlir.progress import stage

from .arguments import compile_exported
from .torch_export import export


@stage("exporting")
@_disable_current_modes()  # type: ignore[untyped-decorator]  # Dynamo's make every tensor a fake.
def compile_graph(module: Any, frozen: Mapping[int, Any], options: Mapping[str, Any]) -> Any:
    """The module's tensors become constants, and so do the `frozen` arguments, by position."""
    graph, updates, before = deepcopy(module.graph), dict[Node, Node](), set[Node]()
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default):
        updates[node.args[0]] = node.args[1]
        node.replace_all_uses_with(node.args[0])
    *nodes, end = graph.nodes
    for node in filter(_may_run_eagerly, nodes):
        before.update([node] if before.issuperset(node.all_input_nodes) else [])
    after = _views_of_shared_memory(end, before | {*updates.values()})
    for target, value in updates.items():  # A result that is the new value is the argument itself.
        value.replace_all_uses_with(target, after.__contains__)
    results = [x for x in nodes if x not in before and x not in after and after & x.users.keys()]
    needed = {*results, *updates, *updates.values()}
    for node in reversed(nodes):
        needed.update(node.all_input_nodes if node in needed and node not in before else ())

    known = {node: attrgetter(node.target)(module) for node in nodes if node.op == "get_attr"}
    known |= {nodes[at]: value for at, value in frozen.items()}
    constants = [node for node in known if node in needed and node not in updates]
    passed = [node for node in nodes if node in needed and node in before and node not in constants]
    if results or updates:
        inner = [node for node in nodes if node in needed and node not in before]
        text = export(inner, passed + constants, [*results, *updates.values()])
        weights = {at: _to_numpy(known[x]).tobytes() for at, x in enumerate(constants, len(passed))}
        updated = [*map(passed.index, updates)]
        kernel = _on_tensors(compile_exported(text, weights, updated, options), updated, results)
        with graph.inserting_before(end):
            made = graph.call_function(kernel, (*passed,))
            for at, node in enumerate(results):
                result = graph.call_function(getitem, (made, at))
                node.replace_all_uses_with(result, after.__contains__)
    for node in filter(after.__contains__, nodes):
        end.prepend(node)
    for node in reversed(nodes):
        if not node.users and (node not in before or node.op == "get_attr"):
            graph.erase_node(node)
    return GraphModule(module, graph).forward


def _may_run_eagerly(node: Node) -> bool:
    is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
    is_tensor = isinstance(node.meta.get("val"), torch.Tensor | list | tuple)
    return node.op != "call_function" or is_random or not is_tensor


def _views_of_shared_memory(end: Node, shared: set[Node]) -> set[Node]:
    """`end`, and the view ops that lead to it from a `shared` node or from another result."""
    chains = [[node] for node in end.all_input_nodes]
    for chain in chains:
        while (node := chain[-1]) not in shared:
            if not getattr((node.args[0] if node.target is getitem else node).target, "is_view", 0):
                break
            chain.append(node.args[0])
    bases = [chain[-1] for chain in chains]
    aliased = [chain for chain in chains if chain[-1] in shared or bases.count(chain[-1]) > 1]
    return {end, *(node for chain in aliased for node in chain[:-1])}


def _on_tensors(main: Any, updated: Sequence[int], results: Sequence[Node]) -> Any:
    converters = [_converter(node.meta["val"]) for node in results]

    def kernel(*arguments: Any) -> list[Any]:
        arrays = [*map(_to_numpy, arguments)]
        strided = [(at, arrays[at]) for at in updated if not arrays[at].flags.c_contiguous]
        for at, array in strided:
            arrays[at] = array.copy()
        made = main(*arrays)
        for at, array in strided:
            array[...] = arrays[at]
        return [*map(call, converters, made)]

    return kernel


def _to_numpy(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    return as_array(value.data) if value.dtype is torch.bfloat16 else value.numpy(force=True)


def _converter(like: Any) -> Callable[[Any], Any]:
    """The function that gives a result the type and the strides that it has in eager mode."""
    if not isinstance(like, torch.Tensor):
        return lambda number: number
    dtype, order = like.dtype, None if like.is_contiguous() else like.dim_order()

    def convert(array: Any) -> Any:
        made = torch.from_numpy(array.view("i2") if dtype is torch.bfloat16 else array).view(dtype)
        return torch.empty_permuted(made.shape, order, dtype=dtype).copy_(made) if order else made

    return convert if order or dtype in (torch.bfloat16, torch.uint8) else torch.from_numpy
