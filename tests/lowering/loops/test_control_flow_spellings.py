"""Branches, slots and counted `scf.while`s become `scf.for` and `scf.if`, and compute the same."""

import random

import loop_programs
import pytest
from control_flow_programs import counted_loop, graph, slots_in_regions

import minimlir
from minimlir.comparison import compare_modules
from minimlir.ir import verify

UPLIFT = "test-scf-uplift-while-to-for"


def checked(text, *passes, calls=6):
    """The names of the ops after the passes, which must not change what the interpreter gives."""
    module = minimlir.parse(text)
    original = module.clone()
    for name in passes:
        minimlir.run_passes(module, name)
        verify(module)
    comparison = compare_modules(original, module, calls=calls, steps=4000)
    assert not comparison.differs, f"{comparison}\n{original}\n{module}"
    return [op.name for op in module.walk()]


@pytest.mark.parametrize("seed", range(25))
def test_any_graph_is_lifted(seed):
    names = checked(graph(random.Random(seed)), "mem2reg", "lift-cf-to-scf")
    assert not any(name.startswith("cf.") for name in names)


@pytest.mark.parametrize("seed", range(25, 40))
def test_lifting_for_speed_needs_no_switch(seed):
    text = graph(random.Random(seed))
    names = checked(text, "mem2reg", "lift-cf-to-scf{optimizes}")
    assert names.count("scf.index_switch") <= text.count("switch")


@pytest.mark.parametrize("seed", range(20))
def test_slots_go_and_their_loops_count(seed):
    names = checked(slots_in_regions(random.Random(seed)), "mem2reg", UPLIFT)
    assert not {"memref.alloca", "llvm.alloca", "scf.while"} & {*names}


@pytest.mark.parametrize("seed", range(5))
def test_structured_programs_come_back_from_branches(seed):
    text = loop_programs.Program(random.Random(seed), length=8).text
    names = checked(text, "convert-scf-to-cf", "lift-cf-to-scf", UPLIFT)
    assert not any(name.startswith("cf.") for name in names)


def test_counted_loops():
    texts = [counted_loop(random.Random(seed)) for seed in range(40)]
    assert sum("scf.for" in checked(text, UPLIFT) for text in texts) > 25


def test_a_nest_is_optimised_alike_as_branches():
    text = """func.func @f(%n: index, %a: memref<?x?xf32>) {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      scf.for %j = %zero to %n step %one {
        scf.for %i = %zero to %n step %one {
          %x = memref.load %a[%i, %j] : memref<?x?xf32>
          %y = arith.addf %x, %x : f32
          memref.store %y, %a[%i, %j] : memref<?x?xf32>
        }
      }
      return
    }"""
    plain, branches = minimlir.parse(text), minimlir.parse(text)
    minimlir.run_passes(plain, "optimize")
    minimlir.run_passes(branches, "convert-scf-to-cf,optimize")
    assert "vector." in str(plain) and str(branches) == str(plain)
