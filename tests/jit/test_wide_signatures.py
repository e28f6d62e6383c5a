"""A function of very many arrays: its nests are optimised on their own, and the rest is not."""

import numpy as np
import pytest

import minimlir

COUNT = 40


def test_results_guards_and_vectors():
    names, types = range(COUNT), ", ".join(["!t"] * COUNT)
    sums = (f"%r{n} = linalg.add ins(%a{n}, %w : !t, !t) outs(%w : !t) -> !t" for n in names)
    f = minimlir.compile(f"""!t = tensor<?xf32>
      func.func @f(%w: !t, {", ".join(f"%a{n}: !t" for n in names)}) -> ({types}) {{
        {" ".join(sums)}
        return {", ".join(f"%r{n}" for n in names)} : {types}
      }}""").f
    arrays = np.random.default_rng(0).random((COUNT + 1, 37), np.float32)
    np.testing.assert_array_equal(f(*arrays), arrays[1:] + arrays[0])
    with pytest.raises(minimlir.Error, match="36"):
        f(*arrays[:-1], arrays[-1, 1:])
    llvm = f.inspect(*arrays).llvm
    assert "optnone" in llvm
    assert "fadd <" in llvm
