"""Large bodies and long rows of nests: the work of the analyses is counted, not timed."""

import numpy as np
import pytest

import minimlir
from minimlir.lowering.analysis.dependence import Dependences, carried_by

TYPE = "memref<64x64xf32>"


def function(body):
    return f"func.func @f(%a: {TYPE}) {{ {body} return }}"


def move(n, source, target):
    return f"%x{n} = affine.load %a[{source}] : {TYPE} affine.store %x{n}, %a[{target}] : {TYPE} "


@pytest.mark.parametrize(
    ("last", "is_carried"), [("%i, 3", False), ("%i - 1, 3", True), ("3, %i", True)]
)
def test_constant_subscripts_part_only_accesses_that_cannot_meet(last, is_carried):
    body = "".join(move(n, f"%i, {n}", f"%i, {n}") for n in range(8)) + move(8, last, "%i, 9")
    module = minimlir.parse(function(f"affine.for %i = 1 to 64 {{ {body} }}"))
    (loop,) = (op for op in module.walk() if op.name == "affine.for")
    assert bool(carried_by(loop)) == is_carried


@pytest.mark.parametrize("row", ["%i", "%i + 1"])
def test_fusion_compares_each_nest_with_few_others(row, monkeypatch):
    compared = []
    for name in ("_siv", "_equal"):
        test = getattr(Dependences, name)
        monkeypatch.setattr(Dependences, name, lambda *all, f=test: compared.append(0) or f(*all))

    def fused(count):
        nests = (move(n, f"{row}, {n % 2}", f"%i, {1 - n % 2}") for n in range(count))
        text = function("".join(f"affine.for %i = 0 to 63 {{ {each} }}" for each in nests))
        compared.clear()
        minimlir.run_passes(module := minimlir.parse(text), "func.func(affine-loop-fusion)")
        return len(compared), text, module

    few, text, module = fused(32)
    assert 0 < fused(96)[0] < 3.5 * few
    expected, found = (np.arange(4096, dtype=np.float32).reshape(64, 64) for _ in range(2))
    minimlir.compile(text, opt_level=0).f(expected)
    minimlir.compile(str(module), opt_level=0).f(found)
    np.testing.assert_array_equal(found, expected)
