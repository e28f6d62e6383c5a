"""Taking checks out of loops neither hides a fault, nor moves one, nor invents one."""

import operator
import random

import numpy as np
import pytest

import minimlir

OPERATORS = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "minsi": min,
    "maxsi": max,
    "floordivsi": operator.floordiv,
    "remui": lambda x, y: x % 2**64 % y,
}


def random_nest(rng):
    """The text of a nest that counts its visits to elements, and the indices that it visits."""
    names, steps = ["i", "j", "p", "q"], []
    for number in range(rng.randint(1, 4)):
        kind = rng.choice([*OPERATORS])
        rhs = "step" if kind in ("floordivsi", "remui") else rng.choice(names)
        steps.append((f"v{number}", kind, names[-1] if number else rng.choice("ij"), rhs))
        names.append(f"v{number}")
    lower, upper = rng.choice(["p", "i"]), rng.choice(["q", "n", "i"])
    body = "\n".join(f"%{out} = arith.{kind} %{x}, %{y} : index" for out, kind, x, y in steps)
    text = f"""func.func @f(%m: memref<?xi64>, %p: index, %q: index, %n: index, %step: index) {{
      %c1 = arith.constant 1 : index
      %one = arith.constant 1 : i64
      scf.for %i = %p to %n step %step {{
        scf.for %j = %{lower} to %{upper} step %c1 {{
          {body}
          %old = memref.atomic_rmw addi %one, %m[%{names[-1]}] : (i64, memref<?xi64>) -> i64
        }}
      }}
      return
    }}"""

    def visits(**values):
        for i in range(values["p"], values["n"], values["step"]):
            values["i"] = i
            for j in range(values[lower], values[upper]):
                values["j"] = j
                for out, kind, x, y in steps:
                    values[out] = OPERATORS[kind](values[x], values[y])
                yield values[names[-1]]

    return text, visits


@pytest.mark.parametrize("seed", range(12))
def test_the_first_fault_is_reported(seed):
    rng = random.Random(seed)
    text, visits = random_nest(rng)
    function = minimlir.compile(text, opt_level=0, checked=True).f
    for _ in range(200):
        p, q, n = (rng.randint(-2, 7) for _ in range(3))
        step, size = rng.randint(1, 3), rng.randint(0, 12)
        expected, fault = [0] * size, None
        for index in visits(p=p, q=q, n=n, step=step):
            if index not in range(size):
                fault = f"index {index} is out of bounds"
                break
            expected[index] += 1
        counts = np.zeros(size, np.int64)
        if fault:
            with pytest.raises(minimlir.Error, match=fault):
                function(counts, p, q, n, step)
        else:
            function(counts, p, q, n, step)
        assert counts.tolist() == expected, text
