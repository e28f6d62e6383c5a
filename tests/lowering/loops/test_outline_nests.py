"""A function of many nests does the same once each nest is a function of its own."""

import random

import numpy as np
import pytest
from interpreted import Interpreted

import minimlir

SIZE = 12
ROW = f"memref<{SIZE}xi32>"


def nest(choose, n, buffers):
    """Source and target may be one buffer, and the loop may read what it has just written."""
    source, target = choose(buffers), choose(buffers)
    loop = "scf.for %i = %c0 to %last step %c1"
    return choose(
        [
            f"memref.copy %x, %new : {ROW} to {ROW}",
            f"linalg.add ins({source}, %y : {ROW}, {ROW}) outs({target} : {ROW})",
            f"""{loop} {{
              %j = arith.addi %i, {choose(["%c0", "%c1"])} : index
              %old = memref.load {source}[%i] : {ROW}
              %value = arith.addi %old, {choose(["%three", "%k"])} : i32
              memref.store %value, {target}[%j] : {ROW}
            }}""",
            f"""%sum{n} = {loop} iter_args(%total = %k) -> i32 {{
              %term = memref.load {source}[%i] : {ROW}
              %more = arith.addi %total, %term : i32
              scf.yield %more : i32
            }}
            memref.store %sum{n}, {target}[%c1] : {ROW}""",
        ]
    )


def program(seed):
    choose = random.Random(seed).choice
    buffers = ["%x", "%y", "%new", "%either"]
    outside = "\n".join(nest(choose, n, buffers) for n in range(6))
    inside = "\n".join(nest(choose, n, [*buffers, "%a", "%b"]) for n in range(6, 32))
    return f"""
    func.func @f(%x: {ROW}, %y: {ROW}, %k: i32) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %last = arith.constant {SIZE - 1} : index
      %three = arith.constant 3 : i32
      %new = memref.alloc() : {ROW}
      linalg.fill ins(%k : i32) outs(%new : {ROW})
      %is_small = arith.cmpi slt, %k, %three : i32
      %either = arith.select %is_small, %new, %y : {ROW}
      {outside}
      scf.for %step = %c0 to %c2 step %c1 iter_args(%a = %x, %b = %new) -> ({ROW}, {ROW}) {{
        {inside}
        scf.yield %b, %a : {ROW}, {ROW}
      }}
      linalg.add ins(%new, %y : {ROW}, {ROW}) outs(%y : {ROW})
      memref.dealloc %new : {ROW}
      return
    }}"""


@pytest.mark.parametrize("seed", range(4))
def test_compiled_nests_equal_interpreted(seed):
    module = minimlir.parse(program(seed))
    compiled = minimlir.compile(module, checked=seed == 3).f
    for k, shift in (1, SIZE), (5, SIZE), (5, 0):
        got, expected = (np.arange(2 * SIZE, dtype=np.int32) for _ in range(2))
        # The interpreter copies its arguments, so it cannot see one array twice.
        judge = Interpreted(module)["f"] if shift else minimlir.compile(module, opt_level=0).f
        for function, array in (compiled, got), (judge, expected):
            function(array[:SIZE], array[shift:][:SIZE], np.int32(k))
        np.testing.assert_array_equal(got, expected)
    minimlir.run_passes(module, "optimize")
    assert str(module).count("call @f.fast.nest") > str(module).count("private @f.fast.nest") > 1


def many(line):
    return f"""func.func @f(%x: memref<?xi32>, %c0: index, %c1: index, %n: index) {{
    {chr(10).join(map(line, range(30)))}
    return
    }}"""


def test_each_nest_has_remarks_at_its_own_line():
    unfusable = "affine.for %i = 0 to %n { %v = affine.load %x[symbol(%n) - %i] : !t"
    text = many(lambda _: unfusable + " affine.store %v, %x[%i] : !t }")
    f = minimlir.compile(text.replace("!t", "memref<?xi32>")).f
    inspection = f.inspect(np.ones(9, np.int32), 0, 1, 1)
    assert "@f.nest" in inspection.mlir
    assert all(any(f":{n}:" in each for each in inspection.remarks) for n in range(2, 32))


def test_an_assertion_fails_at_its_own_line():
    def line(n):
        return (
            f"%limit{n} = arith.subi %n, %c{int(n == 20)} : index "
            f"scf.for %i = %c0 to %n step %c1 {{ %ok = arith.cmpi slt, %i, %limit{n} : index "
            'cf.assert %ok, "too far" }'
        )

    with pytest.raises(Exception, match=r":22:.*too far"):
        minimlir.compile(many(line)).f(np.ones(9, np.int32), 0, 1, 3)
