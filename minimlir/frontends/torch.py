"""The backend of `torch.compile`, and the compiler of exported programs."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from functorch.compile import min_cut_rematerialization_partition
from numpy import ndarray
from torch._dynamo.backends.common import aot_autograd
from torch._inductor import config
from torch.nn.attention import SDPBackend, sdpa_kernel

from .torch_export import DECOMPOSITIONS
from .torch_graphs import compile_graph


def compile_traced(traced: Any, inputs: Sequence[Any], **options: Any) -> Any:
    """Compiles a graph of Dynamo's, and its backward pass if gradients are needed."""
    freezes = options.pop("freezing", config.freezing) and not torch.is_grad_enabled()

    def compile_pass(module: Any, inputs: Sequence[Any]) -> Callable[[list[Any]], Any]:
        facts: Any = freezes and torch._guards.TracingContext.get().fw_metadata
        static = facts.static_input_indices if facts else []
        frozen = [at for at in static if not facts.input_info[at].mutates_data]
        latest: Any = [None] if frozen else [[], compile_graph(module, {}, options)]

        def run(arguments: list[Any]) -> Any:
            weights = {at: arguments[at] for at in frozen}
            state = [(x.data_ptr(), x.is_inference() or x._version) for x in weights.values()]
            if state != latest[0]:  # The weights are kept, so that no others get their addresses.
                latest[:] = state, compile_graph(module, weights, options), weights
            return latest[1](*arguments)

        run._boxed_call = True  # type: ignore[attr-defined]
        return run

    with sdpa_kernel(SDPBackend.MATH):  # The fused kernel's gradient has no decomposition.
        return aot_autograd(
            fw_compiler=compile_pass,
            decompositions=DECOMPOSITIONS,
            partition_fn=min_cut_rematerialization_partition,
            keep_inference_input_mutations=True,
        )(traced, inputs)


def compile_program(exported: Any, **options: Any) -> Any:
    if not isinstance(exported, torch.export.ExportedProgram):
        raise TypeError(f"expected what torch.export.export gives, got {type(exported).__name__}")
    forward = compile_graph(exported.run_decompositions(DECOMPOSITIONS).module(), {}, options)

    def main(*given: Any, **named: Any) -> Any:
        return forward(*(torch.as_tensor(x) if type(x) is ndarray else x for x in given), **named)

    return SimpleNamespace(main=main)
