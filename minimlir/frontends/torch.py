"""The backend of `torch.compile`, and the compiler of exported programs."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from functorch.compile import min_cut_rematerialization_partition
from torch._dynamo.backends.common import aot_autograd
from torch._inductor import config as inductor_config
from torch.nn.attention import SDPBackend, sdpa_kernel

from .torch_export import DECOMPOSITIONS
from .torch_graphs import compile_graph


def compile_traced(traced: Any, inputs: Sequence[Any], **options: Any) -> Any:
    """Compiles a graph of Dynamo's, and its backward pass if gradients are needed."""
    freezes = options.pop("freezing", inductor_config.freezing) and not torch.is_grad_enabled()

    def compile_pass(module: Any, inputs: Sequence[Any]) -> Callable[[list[Any]], Any]:
        parameters = torch._guards.TracingContext.get().fw_metadata if freezes else None
        frozen, seen = parameters.static_input_indices if parameters else [], list[Any]()
        forward: Any = None if frozen else compile_graph(module, {}, options)

        def run(arguments: list[Any]) -> Any:
            nonlocal frozen, seen, forward
            if frozen:
                weights = {at: arguments[at] for at in frozen}
                state = [
                    (id(x), x.data_ptr(), x.is_inference() or x._version) for x in weights.values()
                ]
                if state != seen:  # Once a weight has changed, all are passed as arguments.
                    forward = compile_graph(module, {} if seen else weights, options)
                    frozen, seen = [] if seen else frozen, state
            return forward(*arguments)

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
        raise TypeError(
            f"expected the result of torch.export.export, got {type(exported).__name__}"
        )
    module = exported.run_decompositions(DECOMPOSITIONS).module()
    return SimpleNamespace(main=compile_graph(module, {}, options))
