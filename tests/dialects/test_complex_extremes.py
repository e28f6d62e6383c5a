"""Complex functions are exact where they can be, and overflow only where their results do."""

import numpy as np
import pytest

import minimlir
from minimlir.interpreter import Machine
from minimlir.interpreter.values import Complex

HUGE, TINY, INF, NAN = 1.7e308, 5e-324, np.inf, np.nan
EXACT = [
    ("pow", (3, 2), 9),
    ("pow", (1j, 2), -1),
    ("pow", (1j, 99), -1j),
    ("pow", (1 + 1j, -2), -0.5j),
    ("pow", (1 + 1e200j, 2), complex(-INF, 2e200)),
    ("pow", (INF, 1), INF),
    ("sqrt", (2j,), 1 + 1j),
    ("sqrt", (-5 + 12j,), 2 + 3j),
    ("abs", (20 + 99j,), 101),
    ("abs", (3 * TINY + 4j * TINY,), 5 * TINY),
    ("div", (HUGE + HUGE * 1j, HUGE + HUGE * 1j), 1),
    ("div", (1e200 + 1e-200j, 1), 1e200 + 1e-200j),
    ("div", (TINY + HUGE * 1j, 0), complex(INF, INF)),
    ("exp", (complex(INF, INF),), complex(INF, NAN)),
]
with np.errstate(all="ignore"):
    CLOSE = [
        (name, (z,), getattr(np, name)(z))
        for name in ("cos", "sin", "exp", "sqrt")
        for z in (1 + 711j, 1e-310 - 1420j, 1420 + 1e-310j, complex(-HUGE, HUGE), TINY + TINY * 1j)
    ]
CLOSE += [
    ("pow", (1e155, -2), 1e-310),
    ("sign", (HUGE + HUGE * 1j,), (1 + 1j) / 2**0.5),
    ("sign", (TINY + TINY * 1j,), (1 + 1j) / 2**0.5),
    ("atan2", (1e200, 1e200), np.pi / 4),
    ("atan2", (1e-200, 1e-200), np.pi / 4),
]


@pytest.mark.parametrize("name", sorted({name for name, _, _ in EXACT + CLOSE}))
def test_compiled_and_interpreted(name):
    cases = [(*case, 0) for case in EXACT] + [(*case, 1e-12) for case in CLOSE]
    cases = [case[1:] for case in cases if case[0] == name]
    operands, out = ["%a", "%b"][: len(cases[0][0])], "f64" if name == "abs" else "!z"
    module = minimlir.parse(f"""!z = complex<f64>
      func.func @f({", ".join(f"{each}: !z" for each in operands)}) -> {out} {{
        %r = complex.{name} {", ".join(operands)} : !z
        return %r : {out}
      }}""")
    compiled = minimlir.compile(module).f
    for arguments, want, tolerance in cases:
        numbers = [*map(complex, arguments)]
        (interpreted,) = Machine(module).call("f", [Complex(z.real, z.imag) for z in numbers])
        for found in compiled(*numbers), interpreted:
            floor = tolerance * (name == "atan2")
            np.testing.assert_allclose(
                [found.real, found.imag], [want.real, want.imag], tolerance, floor, True, arguments
            )
