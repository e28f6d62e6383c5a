"""The backend of `torch.compile`, and the compiler of exported programs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._inductor import config as inductor_config

from .arguments import with_defaults
from .torch_export import decompositions
from .torch_graphs import compile_graph

Boxed = Callable[[list[Any]], Any]
"""AOTAutograd passes the arguments in one list."""


def compile_traced(traced: Any, examples: Sequence[Any], options: Mapping[str, Any]) -> Any:
    """Compiles a graph of Dynamo's, and its backward pass if gradients are needed."""
    options = dict(options)
    freezes = options.pop("freezing", inductor_config.freezing) and not torch.is_grad_enabled()
    options = with_defaults(options)

    def compile_boxed(module: Any, examples: Sequence[Any]) -> Boxed:
        forward = partial(compile_graph, module, options=options)
        run = _frozen(forward) if freezes else lambda arguments, f=forward({}): f(*arguments)
        run._boxed_call = True  # type: ignore[union-attr]
        return run

    return aot_autograd(
        fw_compiler=compile_boxed,
        decompositions=decompositions(),
        partition_fn=min_cut_rematerialization_partition,
        keep_inference_input_mutations=True,
    )(traced, examples)


def _frozen(compile_with: Callable[[Mapping[int, Any]], Any]) -> Boxed:
    """Compiles the parameters in as constants, and again as arguments if one is seen to change."""
    metadata = torch._guards.TracingContext.get().fw_metadata
    positions = [
        at for at in metadata.static_input_indices if not metadata.input_info[at].mutates_data
    ]
    general, first = cache(lambda: compile_with({})), list[Any]()

    def run(arguments: list[Any]) -> Any:
        weights = [arguments[at] for at in positions]
        state = [(x.data_ptr(), x.is_inference() or x._version) for x in weights]
        if not first:  # The weights are kept, so that no others come to have their addresses.
            kept = {at: arguments[at].detach() for at in positions}
            first.extend((state, compile_with(kept), kept))
        return (first[1] if state == first[0] else general())(*arguments)

    return run


def compile_program(exported: Any, options: Mapping[str, Any]) -> Any:
    if not isinstance(exported, torch.export.ExportedProgram):
        got = type(exported).__name__
        raise TypeError(f"expected the result of torch.export.export(model, inputs), got {got}")
    module = exported.run_decompositions(decompositions()).module()
    compiled = compile_graph(module, {}, with_defaults(options))

    def main(*arguments: Any, **named: Any) -> Any:
        tensors = (torch.as_tensor(x) if type(x) is np.ndarray else x for x in arguments)
        return compiled(*tensors, **named)

    return SimpleNamespace(main=main)
