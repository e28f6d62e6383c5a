"""An MLIR compiler for buffers and tensors.

Each function imports what it needs when it is called, so that the tools start quickly.
"""

from __future__ import annotations

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING

from . import hooks
from .guard import compiling
from .progress import stage

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any

    from .comparison import Comparison
    from .explainer import Explanation
    from .ir import Error, Op
    from .jit.library import Library

    __version__: str

__all__ = ["Error", "__version__", "compare", "compile", "explain", "parse", "run_passes"]
__all__ += ["from_jax", "from_torch", "load", "save"]


def _lazy(module: str, function: str) -> Callable[..., Any]:
    return lambda *arguments: getattr(import_module(module, __name__), function)(*arguments)


hooks.print_op = _lazy(".syntax.printer", "print_op")
hooks.parse_attribute = _lazy(".syntax.reader", "read_alone")
hooks.check_plugin_op = _lazy(".syntax.vetting", "vet_op")
hooks.load_installed_plugins = _lazy(".plugins", "load_installed")


@compiling
def parse(program: str | PathLike[str]) -> Op:
    """The verified module in some text or in a file. `str(module)` prints it.

    A string is text, unless it is one line that ends in `.mlir`.
    """
    from .ir import verify

    verify(module := _unverified(program))
    return module


def _unverified(program: str | PathLike[str]) -> Op:
    from .syntax.parser import parse_source
    from .syntax.weights import read_source

    return parse_source(read_source(program))


@compiling
def run_passes(module: Op, pipeline: str) -> None:
    """Transform `module` in place, by a pipeline such as `"canonicalize,func.func(cse)"`."""
    from .ir import Op, verify
    from .lowering.pipelines import PASSES, STEPS
    from .rewrite.passes import Runner, parse_pipeline, schedule

    if not isinstance(module, Op):
        raise TypeError(f"expected a module from minimlir.parse, got {type(module).__name__}")
    if not isinstance(pipeline, str):
        raise TypeError(f"expected a pipeline such as 'canonicalize,cse', got {pipeline!r}")
    for step, op in schedule(parse_pipeline(pipeline, PASSES), module):
        Runner(STEPS).run(step, op)
    verify(module)


@compiling
@stage("reading the program")
def compile(
    program: str | PathLike[str] | Op,
    opt_level: int = 3,
    *,
    threads: int | None = None,
    checked: bool = False,
    fastmath: bool = False,
    schedule: str | PathLike[str] | Op | None = None,
    externals: Mapping[str, Callable[..., Any]] | None = None,
    libraries: Iterable[str | PathLike[str]] = (),
) -> Library:
    """Compile text, a file, or a module of any MLIR library, which is left as it was.

    Each public function is `library.name` or `library["name"]`. It takes arrays, and Python or
    NumPy scalars. A memref is never copied, and a tensor is never written. Machine code is made at
    the first call that needs it.
    `threads` is the most that a call may use: by default MINIMLIR_THREADS, or one for each CPU.
    With `checked`, a fault such as an access out of bounds raises an `Error` that says where it is.
    With `fastmath`, sums over loops may be reordered and fused, and math functions approximated.
    `schedule` is "auto", "none" or a transform script; by default the program's own, else "auto".
    A function with no body is a callable in `externals`, or is in one of the shared `libraries`.
    """
    from numbers import Integral
    from pathlib import Path

    from minimlir.lowering import pipelines
    from minimlir.lowering.schedule.placement import set_schedule

    from .ir import Op, verify
    from .jit.program import Options
    from .jit.recipe import Recipe
    from .jit.runtime.symbols import library_name

    if opt_level not in range(4):
        raise ValueError(f"opt_level must be 0, 1, 2 or 3, not {opt_level!r}")
    if threads is not None and not (isinstance(threads, Integral) and int(threads) >= 1):
        raise ValueError(f"threads must be None or an integer of at least 1, not {threads!r}")
    if isinstance(schedule, str) and schedule.isidentifier() and schedule not in ("auto", "none"):
        raise ValueError(f"schedule must be 'auto', 'none' or a script, not {schedule!r}")
    if isinstance(libraries, str | PathLike):
        raise TypeError(f"libraries must be a list of paths, not the one path {libraries!r}")
    if isinstance(program, str | PathLike):
        module = parse(program)
    elif not isinstance(program, Op):
        module = parse(import_module(".frontends", __name__).text_of(program))
    elif program.name == "builtin.module":
        verify(program)
        module = program.clone()
    else:
        raise TypeError(f"expected a module, got a '{program.name}' op")
    set_schedule(module, schedule)
    # Now, so that a process where the library is unpickled needs no plug-in.
    pipelines.run("lower-foreign-ops", module, externals=externals or ())
    options = Options(int(opt_level), threads and int(threads), bool(checked), bool(fastmath))
    names = [library_name(Path(path)) for path in libraries]
    return Recipe(module, options, dict(externals or {}), names).build()


def save(library: Library, path: str | PathLike[str]) -> None:
    """Write the program, the machine code made so far and the packed weights to one file."""
    from .jit import recipe

    recipe.save(library, path)


def load(path: str | PathLike[str]) -> Library:
    """The library that `save` wrote. On another CPU or release it is compiled again.

    The file is code, like a shared library, so load only one that you trust.
    """
    from .jit import recipe

    return recipe.load(path)


def from_jax(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a JAX function. The result is called as `jax.jit`'s is, and gives NumPy arrays.

    It takes `static_argnums`, `static_argnames` and the options of `compile`. `fastmath` is on.
    """
    return import_module(".frontends", __name__).load("jax").jit(function, **options)


def from_torch(exported: Any, **options: Any) -> Any:
    """Compile a `torch.export.ExportedProgram`. The result's `main` is called as the model is.

    It takes the options of `compile`. `fastmath` is on, and the weights are frozen as they are.
    """
    return import_module(".frontends", __name__).load("torch").compile_program(exported, **options)


def compare(
    before: str | PathLike[str] | Op, after: str | PathLike[str] | Op, *, seed: int = 0
) -> Comparison:
    """Call each public function of both programs on the same generated arguments.

    The result is true if some calls could be compared and none showed a difference, so a test can
    assert it. Printed, it gives the number of calls or a small counterexample.
    """
    from .comparison import compare_modules
    from .ir import Op, verify

    modules = [each if isinstance(each, Op) else parse(each) for each in (before, after)]
    for module in modules:
        if module.name != "builtin.module":
            raise TypeError(f"expected a module, got a '{module.name}' op")
        verify(module)
    return compare_modules(modules[0], modules[1], seed)


@compiling
def explain(program: str | PathLike[str] | Op, /, **bindings: int | Sequence[int]) -> Explanation:
    """Which elements each view selects. Print the result, or let Jupyter draw it.

    A keyword gives a number to a value, as in `i=2`, or a shape to a memref, as in `A=(4, 6)`.
    """
    from .explainer import Explanation
    from .ir import Op

    return Explanation(
        _unverified(f"{program}\n" if isinstance(program, Op) else program), bindings
    )


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name == "Error":
        from .ir import Error

        return Error
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
