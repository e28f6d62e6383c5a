"""An alias query takes a bounded number of steps, however long the chain behind a buffer is."""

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

    assert count(30) == count(300) < 100
