"""Takes programs from other libraries. A framework is imported only when it is used."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any


def load(framework: str) -> Any:
    try:
        return import_module(f".{framework}", __name__)
    except ModuleNotFoundError as error:
        message = f"{error}: `pip install 'minimlir[{framework}]'` installs it"
        raise ModuleNotFoundError(message, name=error.name) from None


def torch_backend(traced: Any, inputs: Sequence[Any], *, options: Mapping[str, Any] = {}) -> Any:
    """The entry point that `torch.compile(backend="minimlir")` finds."""
    return load("torch").compile_traced(traced, inputs, **options)


def text_of(program: Any) -> Any:
    """Prints a module of JAX, xDSL or any bindings of MLIR. Anything else is given back."""
    program = program.compiler_ir() if hasattr(program, "compiler_ir") else program
    if hasattr(program, "operation"):
        return program.operation.get_asm(enable_debug_info=True)
    return str(program) if type(program).__module__.startswith("xdsl.") else program
