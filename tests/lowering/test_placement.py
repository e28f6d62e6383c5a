"""Moving allocations and sinking ops leave random programs' results as they were."""

import os
import random

import pytest
from loop_programs import Program

import minimlir
from minimlir.comparison import compare_modules

SEEDS = int(os.environ.get("SCHEDULE_SEEDS", "12"))
T = "memref<2xi32>"


def buffers(r):
    """A loop whose buffer may be freed, carried on, chosen in a branch, or come from a call."""
    make = r.choice(
        [
            f"memref.alloc() : {T}",
            f"func.call @make(%x) : (i32) -> {T}",
            f"""scf.if %flag -> {T} {{
              %inner = memref.alloc() : {T}
              scf.yield %inner : {T}
            }} else {{
              scf.yield %old : {T}
            }}""",
        ]
    )
    is_carried = r.random() < 0.3
    is_freed = not is_carried and "scf.if" not in make and r.random() < 0.5
    return f"""
    func.func private @make(%x: i32) -> {T} {{
      %new = memref.alloc() : {T}
      linalg.fill ins(%x : i32) outs(%new : {T})
      return %new : {T}
    }}
    func.func @f(%x: i32, %n: index, %flag: i1) -> i32 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %m = arith.andi %n, %c3 : index
      %first = func.call @make(%x) : (i32) -> {T}
      %r:2 = scf.for %i = %c0 to %m step %c1 iter_args(%sum = %x, %old = %first) -> (i32, {T}) {{
        %new = {make}
        memref.store %sum, %new[%c0] : {T}
        %a = memref.load %old[%c0] : {T}
        %b = memref.load %new[%c0] : {T}
        %c = arith.muli %a, %b : i32
        %d = arith.addi %c, %sum : i32
        {f"memref.dealloc %new : {T}" * is_freed}
        scf.yield %d, {"%new" if is_carried else "%old"} : i32, {T}
      }}
      return %r#0 : i32
    }}"""


@pytest.mark.parametrize(
    "name",
    [
        "buffer-hoisting",
        "buffer-loop-hoisting",
        "promote-buffers-to-stack",
        "buffer-results-to-out-params",
        "buffer-results-to-out-params{hoist-static-allocs},buffer-loop-hoisting",
        "control-flow-sink",
    ],
)
def test_a_pass_keeps_the_results(name):
    fired = 0
    for seed in range(SEEDS):
        r = random.Random(seed)
        text = Program(r, length=8).text if "sink" in name else buffers(r)
        before, after = minimlir.parse(text), minimlir.parse(text)
        minimlir.run_passes(after, name)
        if str(before) != str(after):
            fired += 1
            comparison = compare_modules(before, after, calls=6)
            assert comparison, f"{comparison}\n{before}\n{after}"
    assert fired >= SEEDS / 8
