"""Long chains and wide branches, at sizes that quadratic or exponential work would not finish."""

from test_hard_input import STORE, function, processed

from minimlir.lowering.cleanup.canonicalize import canonicalize
from minimlir.lowering.cleanup.licm import hoist_invariants


def chain(length, link):
    links = "".join(f"%{i + 1} = {link.replace('%p', f'%{i}')}\n" for i in range(length))
    use = f"memref.store %{length}, %m[%x] : memref<?xindex>"
    loop = "%y = arith.muli %x, %x : index\nscf.for %0 = %x to %y step %x"
    return function(f"{loop} {{\n{links}{use}\n}}")


def test_a_map_that_doubles_with_each_link():
    text = chain(100, "affine.apply affine_map<(d0) -> (d0 + d0 floordiv 2)>(%p)")
    assert len(processed(text, canonicalize)) < len(text)


def test_a_chain_of_values_that_are_not_symbols():
    text = chain(10_000, "affine.apply affine_map<()[s0] -> (s0 + 1)>()[%p]")
    assert processed(text).count("affine.apply") == 10_000


def test_a_switch_into_a_chain_of_empty_blocks():
    cases = ", ".join(f"{i}: ^b{i}(%x : index)" for i in range(3_000))
    blocks = "".join(f"^b{i}(%a{i}: index): cf.br ^b{i + 1}(%a{i} : index)\n" for i in range(3_000))
    switch = f"cf.switch %n : i32, [default: ^end, {cases}]"
    body = f"%n = arith.index_cast %x : index to i32\n{switch}\n{blocks}"
    text = function(f"{body}^b3000(%unused: index): {STORE} cf.br ^end\n^end:")
    assert processed(text, canonicalize).count(": ^bb1") == 3_000


def test_work_leaves_a_thousand_loops():
    nest = "".join(
        f"affine.for %i{i} = 0 to 2 {{ %{i} = arith.addi %x, %x : index\n" for i in range(1_000)
    )
    hoisted = processed(function(nest + STORE + "}" * 1_000), hoist_invariants)
    assert hoisted.rindex("arith.addi") < hoisted.index("affine.for")
