"""An alias query takes a bounded number of steps, however long the chain behind a buffer is."""

import itertools

import minimlir
from minimlir.lowering.analysis import origins


def test_steps_do_not_grow_with_a_chain_of_selects(monkeypatch):
    steps, step_back = [], origins._step_back
    monkeypatch.setattr(origins, "_step_back", lambda v: steps.append(v) or step_back(v))

    def count(length):
        links = "".join(
            f"%a{n} = memref.alloc() : !m  %v{n + 1} = arith.select %c, %a{n}, %v{n} : !m\n"
            for n in range(length)
        )
        text = f"!m = memref<4xi8> func.func @f(%c: i1, %v0: !m) {{ {links} return }}"
        entry = next(iter(minimlir.parse(text).children())).body.entry
        *_, allocation, last, end = entry
        steps.clear()
        assert origins.may_alias(last.result, entry.arguments[1], end)
        assert not origins.may_alias(allocation.result, last.operands[2], end)
        return len(steps)

    assert count(30) == count(300) < 200


def test_unaliased_buffers():
    text = """!m = memref<4xi8>
      memref.global @g : !m
      func.func @f(%c: i1, %plain: !m, %exclusive: !m {llvm.noalias}, %held: memref<!m>) {
        %global = memref.get_global @g : !m
        %own = memref.alloc() : !m
        %shared = memref.alloc() : !m
        %either = arith.select %c, %shared, %exclusive : !m
        %unknown = memref.load %held[] : memref<!m>
        return
      }"""
    entry = [*minimlir.parse(text).children()][-1].body.entry
    *ops, end = entry
    buffers = [*entry.arguments[1:3], *(op.result for op in ops)]
    for size in range(1, len(buffers) + 1):
        for some in itertools.combinations(buffers, size):
            pairs = itertools.permutations(some, 2)
            aliased = {a for a, b in pairs if origins.may_alias(a, b, end)}
            assert origins.unaliased([*some], end) == {*some} - aliased
    assert origins.unaliased(buffers[:-1], end) == {ops[1].result}
