"""Rewrites a program into another of its allowed behaviours.

Machine code tracks neither error bounds nor uninitialised memory. What is nondeterministic shows
instead as a change under these perturbations, as in Monte Carlo arithmetic.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from minimlir.dialects import arith, complex, func, memref, scf, vector
from minimlir.interpreter.tolerance import APPROXIMATE, ULPS
from minimlir.interpreter.values import signed
from minimlir.ir import Builder, FloatType, Op, Value
from minimlir.ir.types import ComplexType, IntegerLike, element_type
from minimlir.lowering import pipelines
from minimlir.lowering.builders.lanes import Lanes, where
from minimlir.lowering.builders.loops import count_trips, enter_loop
from minimlir.lowering.builders.numbers import as_mixed, lift

from .choices import stable_hash
from .races import ATOMICS, commutes

POISON_FLAGS = frozenset({"nnan", "ninf"})
_INEXACT = vector.Contract, vector.MultiReduction, complex.Unary, complex.Binary


class Perturbation(NamedTuple):
    fill: int = 0
    """What uninitialised memory holds."""
    noise: int = 0
    """The seed of the rounding errors to add."""
    backwards: Literal["", "all", "unless atomic"] = ""
    """Which parallel loops run backwards."""


def is_inexact(op: Op) -> bool:
    """Whether a float that the op gives may be rounded otherwise, or be the other zero."""
    if type(op) in APPROXIMATE or (op.props.get("fastmath") or POISON_FLAGS) - POISON_FLAGS:
        return True
    return isinstance(op, _INEXACT) or op.name == "linalg.softmax"


def perturb(module: Op, how: Perturbation) -> None:
    pipelines.run("bufferize", module, optimizes=False)
    for name in "convert-linalg-to-parallel-loops", "scf-forall-to-parallel", "lower-affine":
        pipelines.run(name, module)
    if how.backwards:
        _reverse_loops(module, how.backwards == "all")
    for allocation in module.find(memref.Allocation) if how.fill else ():
        _fill(allocation, how.fill)
    if how.noise:
        places = {op.loc for op in module.walk() if is_inexact(op) and "complex." in op.name}
        pipelines.run("convert-complex-to-standard", module)
        for op in module.walk():
            if is_inexact(op) or (op.loc in places and op.name.startswith("arith.")):
                for result in (op.parent if isinstance(op.parent, vector.Mask) else op).results:
                    _add_noise(result, how.noise)


def _reverse_loops(module: Op, even_with_atomics: bool) -> None:
    ordered: list[Op] = [
        op for op in module.walk() if isinstance(op, ATOMICS) and not even_with_atomics
    ]
    ordered = [op for op in ordered if op.result.users or not commutes(op)]
    ordered += module.find(func.Call) if ordered else ()
    kept = {loop for op in ordered for loop in op.ancestors()}
    for loop in module.find(scf.Parallel):
        for index, bounds in zip(loop.inductions, loop.ranges, strict=True):
            if loop not in kept:
                b, users = Builder().move_before(loop), {*index.users}
                lower, _, step = (lift(b, each) for each in bounds)
                ends = b.index(as_mixed(lower * 2 + (count_trips(b, bounds) - 1) * step))
                b.move_to(loop.body.entry, loop.body.entry.first)
                index.replace_uses(b.emit(arith.SubI(ends, index)), users.__contains__)


def _fill(op: memref.Allocation, number: int) -> None:
    b, type = Builder().move_after(op), op.out.type.element
    scalar = element_type(type)
    if isinstance(type, ComplexType):
        value = b.emit(complex.Create(part := b.constant(number, type.part), part))
    elif isinstance(scalar, IntegerLike) and not getattr(scalar, "sign", ""):
        value = b.constant(signed(number, scalar.width), type)
    elif isinstance(scalar, FloatType):
        value = b.constant(number, type)
    else:
        return
    b.add(memref.Store(value, op.out, [enter_loop(b, 0, size).induction for size in op.sizes]))


def _add_noise(result: Value, seed: int) -> None:
    """Add a pseudo-random error of up to `ULPS`, and a bias that adds up as a sum's worst case."""
    op, real, users = result.op, element_type(result.type), {*result.users}
    if not op or not isinstance(real, FloatType) or real.width not in (16, 32, 64):
        return
    x = Lanes(Builder().move_after(op), result, real)
    scale = abs(x)
    # A sum's error is in proportion to its terms, even if they cancel.
    for term in op.operands if isinstance(op, arith.AddF | arith.SubF) else ():
        scale += abs(Lanes(x.b, term, real))
    keys = [signed(stable_hash(seed, n) | 1, real.width) for n in range(2)]
    bits = (x.bits() ^ keys[0]).apply(arith.MulI, keys[1]) >> real.width - 8
    random = bits.apply(lambda value: arith.SIToFP(value, returns=result.type))
    error = scale * ((random * (ULPS / 128) + (-1) ** seed) * 2.0**-real.format.fraction_bits)
    result.replace_uses(where(scale < float("inf"), x + error, x).value, users.__contains__)
