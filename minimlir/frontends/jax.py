"""Stands in for `jax.jit`: traces a function for each signature, and compiles its StableHLO."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, wraps
from operator import call
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from .arguments import compile_exported, with_defaults

Numbers, Names = int | Iterable[int], str | Iterable[str]


def jit(
    function: Callable[..., Any], numbers: Numbers, names: Names, options: Mapping[str, Any]
) -> Callable[..., Any]:
    """`numbers` and `names` are those of the static arguments."""
    options, (positions, keywords) = with_defaults(options), _static(function, numbers, names)
    compiled: dict[object, Callable[[list[Any]], Any]] = {}

    @wraps(function, updated=())
    def jitted(*arguments: Any, **named: Any) -> Any:
        static: dict[Any, Any] = {}
        if positions or keywords:
            count = len(arguments)
            static = {at % count: arguments[at] for at in positions if -count <= at < count}
            static |= {name: named.pop(name) for name in keywords if name in named}
            arguments = tuple(None if at in static else x for at, x in enumerate(arguments))
        leaves, tree = jax.tree_util.tree_flatten((arguments, named))
        types = [(x.shape, x.dtype) if type(x) is np.ndarray else _type_of(x) for x in leaves]
        key = tree, jax.enable_x64.value, *types, *static.items(), *map(type, static.values())
        try:
            run = compiled.get(key)
        except TypeError as error:
            raise ValueError(f"static arguments must be hashable: {error}") from None
        if run is None:
            flat = partial(_call_flat, function, tree, static)
            run = compiled[key] = _compile(flat, leaves, options)
        return run(leaves)

    return jitted


def _static(function: Any, numbers: Numbers, names: Names) -> tuple[list[int], list[str]]:
    """Each static argument both by position and by name, since it may be passed either way."""
    positions = [numbers] if isinstance(numbers, int) else [*numbers]
    keywords = [names] if isinstance(names, str) else [*names]
    if positions or keywords:
        for at, each in enumerate(inspect.signature(function).parameters.values()):
            is_static = at in positions or each.name in keywords
            if is_static and each.kind is each.POSITIONAL_OR_KEYWORD:
                positions, keywords = [*positions, at], [*keywords, each.name]
    return positions, keywords


def _type_of(leaf: Any) -> object:
    """A Python number has only its class. A weak type promotes otherwise than its dtype does."""
    return jax.typeof(leaf) if hasattr(leaf, "dtype") else type(leaf)


def _call_flat(function: Any, tree: Any, static: Mapping[Any, Any], *leaves: Any) -> Any:
    arguments, named = tree.unflatten(leaves)
    named |= {name: value for name, value in static.items() if isinstance(name, str)}
    return function(*(static.get(at, each) for at, each in enumerate(arguments)), **named)


def _is_key(type: Any) -> bool:
    return bool(jax.dtypes.issubdtype(type.dtype, jax.dtypes.prng_key))


def _bits(value: Any, type: Any) -> Any:
    """Random keys cross the boundary as their integers."""
    return jax.random.key_data(value) if _is_key(type) else value


def _from_bits(value: Any, type: Any) -> Any:
    return jax.random.wrap_key_data(value, dtype=type.dtype) if _is_key(type) else value


def _converter(type: Any) -> Callable[[Any], Any]:
    """The function that makes a NumPy array of a leaf of this type."""
    if _is_key(type):
        return lambda key: np.asarray(_bits(key, type))
    return partial(np.asarray, dtype=type.dtype)


def _compile(
    function: Callable[..., Any], leaves: Sequence[Any], options: Mapping[str, Any]
) -> Callable[[list[Any]], Any]:
    traced, shapes = jax.make_jaxpr(function, return_shape=True)(*leaves)
    results, tree = jax.tree_util.tree_flatten(shapes)
    count, types = len(traced.consts), [*map(jax.typeof, traced.consts), *traced.in_avals]

    def with_weights_as_arguments(*arrays: Any) -> list[Any]:
        values = [*map(_from_bits, arrays, types)]
        made = jaxpr_as_fun(ClosedJaxpr(traced.jaxpr, values[:count]))(*values[count:])
        return [*map(_bits, made, results)]

    converters = [*map(_converter, types)]
    arrays = [*map(call, converters, [*traced.consts, *leaves])]
    lowered = jax.jit(with_weights_as_arguments, keep_unused=True).lower(*arrays)
    weights = dict(enumerate(arrays[:count]))
    main = compile_exported(lowered.as_text(debug_info=True), weights, options).main
    converters, has_keys = converters[count:], any(map(_is_key, results))

    def run(leaves: list[Any]) -> Any:
        made = main(*map(call, converters, leaves))
        made = [made] if len(results) == 1 else made or ()
        return tree.unflatten(map(_from_bits, made, results) if has_keys else made)

    return run
