"""Stands in for `jax.jit`: traces a function for each signature, and compiles its StableHLO."""

import inspect
from collections.abc import Mapping, Sequence
from functools import partial, wraps
from operator import call
from typing import Any, cast

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun
from jax.random import key_data, wrap_key_data

from minimlir.progress import stage

from .arguments import compile_exported


def jit(function: Any, **options: Any) -> Any:
    stated = {name: options.pop(name, None) for name in ("static_argnums", "static_argnames")}
    tracer, statics = jax.jit(function, **stated), {*jax.tree.leaves(stated)}
    if statics and None in stated.values():  # Then it may be passed by position or by name.
        for at, each in enumerate(inspect.signature(function).parameters.values()):
            if each.kind is each.POSITIONAL_OR_KEYWORD and statics & {at, each.name}:
                statics |= {at, each.name}
    compiled: dict[object, Any] = {}

    @wraps(function, updated=())
    def jitted(*arguments: Any, **named: Any) -> Any:
        given, static = cast(Any, (arguments, named)), []
        if statics:
            fixed = statics | {at for at in range(len(arguments)) if at - len(arguments) in statics}
            given = dict(enumerate(arguments)), dict[Any, Any](named)
            static = [(at, type(xs[at]), xs.pop(at)) for xs in given for at in fixed & xs.keys()]
        leaves, tree = jax.tree_util.tree_flatten(given)
        types = [(x.shape, x.dtype) if type(x) is np.ndarray else jax.typeof(x) for x in leaves]
        if (key := (tree, jax.enable_x64.value, *types, *static)) not in compiled:
            compiled[key] = _compile(tracer.trace(*arguments, **named), leaves, options)
        return compiled[key](leaves)

    return jitted


def _is_key(type: Any) -> bool:
    return bool(jax.dtypes.issubdtype(type.dtype, jax.dtypes.prng_key))


def _from_bits(value: Any, type: Any) -> Any:
    """Random keys cross the boundary as their integers."""
    return wrap_key_data(value, dtype=type.dtype) if _is_key(type) else value


@stage("exporting")
def _compile(trace: Any, leaves: Sequence[Any], options: Mapping[str, Any]) -> Any:
    traced, (results, tree) = trace.jaxpr, jax.tree_util.tree_flatten(trace.out_info)
    count, types = len(traced.consts), [*map(jax.typeof, traced.consts), *traced.in_avals]

    def with_weights_as_arguments(*arrays: Any) -> list[Any]:
        values = [*map(_from_bits, arrays, types)]
        made = jaxpr_as_fun(ClosedJaxpr(traced.jaxpr, values[:count]))(*values[count:])
        return [key_data(x) if _is_key(jax.typeof(x)) else x for x in made]

    casts = [key_data if _is_key(t) else partial(np.asarray, dtype=t.dtype) for t in types]
    arrays = [*map(np.asarray, map(call, casts, [*traced.consts, *leaves]))]
    lowered = jax.jit(with_weights_as_arguments, keep_unused=True).lower(*arrays)
    weights = {at: array.tobytes() for at, array in enumerate(arrays[:count])}
    main = compile_exported(lowered.as_text(debug_info=True), weights, (), options)
    casts, has_keys = casts[count:], any(map(_is_key, results))

    def run(leaves: list[Any]) -> Any:
        made = main(*map(call, casts, leaves))
        return tree.unflatten(map(_from_bits, made, results) if has_keys else made)

    return run
