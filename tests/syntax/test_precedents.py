"""A line that repeats an earlier one must be read as if it did not."""

import pytest

from minimlir.ir import LocatedError, verify
from minimlir.ir.location import Source
from minimlir.syntax.parser import parse_source
from minimlir.syntax.precedents import Precedents
from minimlir.syntax.printer import Style, print_op

LOOP = "scf.for {} = {} to %b step %b {{"
SIGNATURE = "(index, index, memref<?x?xf32>) -> ()"
BODIES = {
    "equal names": [
        "%0 = affine.load %m[%a, %a] : memref<?x?xf32>",
        "%1 = affine.load %m[%a, %b] : memref<?x?xf32>",
        "%2 = affine.load %m[%b, %b] : memref<?x?xf32>",
        "%3 = affine.load %m[%b, %a] : memref<?x?xf32>",
    ],
    "two names for a value": [
        f"%{i} = arith.subi {pair} : index" for i, pair in enumerate(["%a#0, %a", "%a, %b"] * 2)
    ],
    "a name in a string": [
        f'%{i} = arith.addi %a, %b {{note = "{name}"}} : index'
        for i, name in enumerate(["%a", "%a", "%x", "%y"])
    ],
    "a name in a string before a region": [
        f'"test.op"(%a) <"{name}"> ({{\n}}) : (index) -> ()' for name in ("%x", "%y")
    ],
    "an op that goes on": [
        "%0 = memref.alloc() : memref<f32>",
        "%1 = memref.alloc() : memref<f32>",
        "%2 = memref.alloc() : memref<f32>",
        'loc("elsewhere")',
    ],
    "an operand on the next line": [
        "vector.print",
        "%0 = arith.addi %a, %b : index",
        "vector.print",
        "%a : index",
    ],
    "a later definition": [
        "%0 = arith.addi %a, %b : index",
        "%1 = arith.addi %a, %2 : index",
        "%2 = arith.addi %a, %b : index",
        "%3 = arith.addi %a, %b : index",
    ],
    "another type": [
        f"%{i} = arith.addi %a, {x} : index" for i, x in enumerate(["%b", "%m", "%b"])
    ],
    "too many results": [f"%r{n}:{n} = arith.addi %a, %b : index" for n in (1, 2, 3)],
    "nested loops": [
        LOOP.format("%i", "%a"),
        LOOP.format("%long", "%i"),
        LOOP.format("%j", "%long"),
    ]
    + ["}"] * 3,
    "blocks": ["cf.br ^a", "^a:", "cf.br ^long", "^long:", "cf.br ^c", "^c:"],
    "a value in place of a block": ["cf.br ^a", "^a:", "cf.br %a", "^a:"],
    "a block in place of a value": [
        f"%{i} = arith.addi %a, {s}b : index" for i, s in enumerate("%^")
    ],
    "an undefined block": ["cf.br ^a", "^a:", "cf.br ^missing", "^b:"],
    "symbols": [f"func.call @{name}(%a, %b, %m) : {SIGNATURE}" for name in ("f", "f", "missing")],
    "symbols in attributes": [f"%{x} = arith.addi %a, %b {{x.s = @{x}}} : index" for x in "xyz"],
    "a name in a quoted symbol": [f'%{x} = memref.get_global @"%{x}" : memref<f32>' for x in "xyz"],
    "an undefined bound": [LOOP.format("%i", "%a"), "}", LOOP.format("%long", "%missing"), "}"],
}


def outcome(text):
    try:
        verify(module := parse_source(Source(text)))
    except LocatedError as error:
        return str(error)
    return print_op(module, Style(generic=True, debuginfo=True))


@pytest.mark.parametrize("name", BODIES)
def test_precedents_make_no_difference(name, monkeypatch):
    head = "func.func @f(%a: index, %b: index, %m: memref<?x?xf32>) {"
    text = "\n".join([head, *BODIES[name], "%end = arith.constant 0 : i8", "return", "}"])
    text += "".join(f'\nmemref.global @"%{x}" : memref<f32>' for x in "xyz")
    remembering = outcome(text)
    monkeypatch.setattr(Precedents, "_keep", lambda self, precedent: None)
    assert remembering == outcome(text)
