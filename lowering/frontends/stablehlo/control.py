"""Loops, conditionals and calls."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from minimlir.dialects import func, scf, tensor
from minimlir.ir import DYNAMIC, Block, FunctionType, Op, Region, SymbolTable, Value
from minimlir.ir.attributes import spell_symbol
from minimlir.ir.location import Location
from minimlir.lowering.analysis.flow import closure
from minimlir.rewrite import Patterns

from .. import primitives
from ..arrays import Arrays, require
from ..scalars import Scalar
from .elementwise import kinds
from .indexing import precedes
from .indexing import rules as scalar_rules

rules = Patterns()
_NEED_LAPACK = {
    "potrf": "jax.numpy.linalg.cholesky",
    "getrf|lu_pivots": "jax.numpy.linalg.solve, inv, det or lu",
    "trsm": "jax.scipy.linalg.solve_triangular or jax.numpy.linalg.solve",
    "syevd|heevd": "jax.numpy.linalg.eigh",
    "geev": "jax.numpy.linalg.eig",
    "gesdd|gesvd": "jax.numpy.linalg.svd, pinv or lstsq",
    "geqrf|geqp3|orgqr|ungqr": "jax.numpy.linalg.qr",
    "": "jax.numpy.linalg or jax.scipy.linalg",
}
_IDENTITIES = "Sharding", "LayoutConstraint", "annotate_device_placement"


def refuse_custom_calls(root: Op, supplied: Collection[str]) -> None:
    for op in root.walk():
        if (name := op.props.get("call_target_name", "")) in supplied:
            continue
        if name.startswith("lapack_"):
            source = next(text for key, text in _NEED_LAPACK.items() if re.search(key, name))
            problem = f"needs LAPACK, which minimlir does not use; it comes from {source}"
        elif "python_cpu_callback" in name:
            problem = (
                "calls back into JAX; it comes from jax.pure_callback, io_callback or jax.debug"
            )
        else:
            continue
        op.loc = _nearest_place(op, root)
        raise op.error(f"{problem}. A callable in externals['{name}'] may stand in for it")


def _nearest_place(op: Op, root: Op) -> Location:
    """JAX gives no line to the ops of its own functions, but does to the calls of them."""

    def callers(inner: Op) -> list[Op]:
        function = inner.enclosing(func.Func)
        name = function and function.sym_name
        return [call for call in root.find(func.Call) if call.callee == name]

    return next((each.loc for each in closure([op], callers) if each.loc.place), op.loc)


def _packed(b: Arrays, values: Sequence[Value]) -> list[Value]:
    """Loops carry tensors of rank 0 as scalars, so that their counters can be seen to count."""
    return [each if each.type.rank else b.get(each).value for each in values]


def _unpacked(b: Arrays, values: Sequence[Value], types: Sequence[Any]) -> list[Value]:
    pairs = zip(values, types, strict=True)
    return [x if type.rank else b.full((), Scalar(b, x, type.element)) for x, type in pairs]


def _inlined(b: Arrays, region: Region, *values: Value) -> list[Value]:
    return _packed(b, b.inline(region.entry, _unpacked(b, values, region.entry.argument_types)))


@rules.on(*kinds("while"))
def while_loop(op: Any, b: Arrays) -> list[Value]:
    test, body = op.bodies
    loop = scf.build_while(
        b, _packed(b, op.inputs), lambda *xs: _inlined(b, test, *xs)[0], partial(_inlined, b, body)
    )
    return _unpacked(b, loop.results, op.result_types)


@rules.on(*kinds("case if"))
def case(op: Any, b: Arrays) -> list[Value]:
    chooser = b.get(op.inputs[0])

    def branch(n: int) -> list[Value]:
        if n == len(op.bodies) - 1:
            return _inlined(b, op.bodies[n])
        test = chooser if op.name == "stablehlo.if" else chooser.equals(n)
        return scf.build_if(
            b, test.value, partial(_inlined, b, op.bodies[n]), partial(branch, n + 1)
        ).results

    return _unpacked(b, branch(0), op.result_types)


@rules.on(*kinds("return"))
def return_from_function(op: Op, b: Arrays) -> Op:
    return func.Return(op.operands)


@rules.on(*kinds("optimization_barrier sdy.mesh sdy.sharding_constraint"))
def barrier(op: Op, b: Arrays) -> list[Value]:
    return op.operands


@rules.on(*kinds("composite"))
def composite(op: Any, b: Arrays) -> Op:
    return func.Call(op.decomposition, op.inputs, returns=op.result_types)


@scalar_rules.on(*kinds("custom_call"))
def approximate_top_k(op: Any, b: Arrays) -> list[Value] | None:
    """It is exact, as XLA's is on a CPU."""
    if op.call_target_name != "ApproxTopK":
        return None
    dim = dict(op.attrs["mhlo.backend_config"].entries)["reduction_dim"].value
    body: Block = SymbolTable.around(op)[op.called_computations.items[0].path[0]].regions[0].entry
    arrays, keep = op.inputs[: len(op.results)], op.results[0].type.shape[dim]
    require(keep <= arrays[0].type.shape[dim], "keeps more elements than it has")
    return primitives.sort(b, arrays, dim, partial(precedes, b, body), keep)


@rules.on(*kinds("custom_call"))
def custom_call(op: Any, b: Arrays) -> list[Value]:
    """Calls a declaration that takes any sizes, since one target may be called with several."""
    if (name := op.call_target_name) in _IDENTITIES:
        return [*op.operands]
    inputs, outputs = (
        tuple(each.type.with_shape([DYNAMIC] * each.type.rank) for each in side)
        for side in (op.inputs, op.results)
    )
    symbols, type = SymbolTable.around(op), FunctionType(inputs, outputs)
    if name not in symbols:
        symbols.add(func.Func(name, type, "private"))
        symbols[name].loc = op.loc
    require(
        symbols[name].props.get("function_type") is type,
        f"gives {spell_symbol(name)} a second type",
    )
    arguments = [b.fold(tensor.Cast(x, returns=t)) for x, t in zip(op.inputs, inputs, strict=True)]
    return b.add(func.Call(name, arguments, returns=outputs)).results
