"""Tensor ops of a plug-in, and checks of them. test_plugin_ops.py runs each in a new process."""

import pickle
import random
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import minimlir
from minimlir.dialects import memref
from minimlir.extend import (
    F32,
    PURE,
    Bufferizable,
    TensorType,
    Update,
    Value,
    operand,
    result,
    same_as,
)

runpy.run_path(Path(__file__).parents[3] / "examples/tensor_plugin.py")
ROW = "tensor<4xf32>"
BUFFERIZE = "one-shot-bufferize{bufferize-function-boundaries by-value}"


class Reverse(Update, name="t.reverse", traits=PURE):
    source: Value = operand(TensorType((4,), F32))
    dest: Value = operand(same_as("source"))
    out: Value = result(same_as("dest"))
    syntax = "$source `into` $dest attr-dict"

    def reads_operand(self, position):
        return position == 0

    def bufferize(self, b):
        for i in range(4):
            element = b.emit(memref.Load(self.source, [b.constant(i)]))
            b.add(memref.Store(element, self.dest, [b.constant(3 - i)]))


class FalseClaim(Reverse, name="t.false_claim"):
    def is_elementwise(self, read, written):
        return True


class Last(Bufferizable, name="t.last", traits=PURE):
    source: Value = operand(TensorType((4,), F32))
    out: Value = result(F32)
    syntax = "$source attr-dict"

    def bufferize(self, b):
        return [b.emit(memref.Load(self.source, [b.constant(3)]))]


class NoDestination(Bufferizable, name="t.no_destination", traits=PURE):
    source: Value = operand(TensorType((4,), F32))
    dest: Value = operand(same_as("source"))
    out: Value = result(same_as("dest"))
    syntax = Reverse.syntax


class NoMethod(Update, name="t.no_method", traits=PURE):
    source: Value = operand(TensorType((4,), F32))
    dest: Value = operand(same_as("source"))
    out: Value = result(same_as("dest"))
    syntax = Reverse.syntax


def function(*lines, returned="%r"):
    head = f"func.func @f(%a: {ROW}, %wide: tensor<8xf32>) -> {ROW} {{"
    return "\n".join([head, *lines, f"return {returned} : {ROW}", "}"])


def after(pipeline, text):
    module = minimlir.parse(text)
    minimlir.run_passes(module, pipeline)
    return module


def twice(op):
    return function("%s = scan.sum %a into %a", f"%r = {op} %s into %s")


def in_place():
    for first in "", "lower-plugin-ops,":
        for op, buffers in ("scan.sum", 1), ("t.reverse", 2):
            module = after(first + BUFFERIZE, twice(op))
            assert len(module.find(memref.Alloc)) == buffers
            assert not module.find(memref.Copy)


def random_programs():
    a, wide = np.arange(4, dtype=np.float32), np.arange(8, dtype=np.float32) * 3
    for seed in range(12):
        rng, known = random.Random(seed), {"%a": a, "%odd": wide[1::2]}
        lines = [
            f"%odd = tensor.extract_slice %wide[1] [4] [2] : tensor<8xf32> to {ROW}",
            *(f"%c{n} = arith.constant {n} : index" for n in range(3)),
        ]
        for name in (f"%v{n}" for n in range(8)):
            x, y = rng.choices([*known][-3:], k=2)
            match rng.randrange(4):
                case 0:
                    lines.append(f"{name} = scan.sum {x} into {y}")
                    known[name] = known[x].cumsum()
                case 1:
                    lines.append(f"{name} = t.reverse {x} into {y}")
                    known[name] = known[x][::-1]
                case 2:
                    lines.append(f"{name}_last = t.last {x}")
                    lines.append(f"{name} = tensor.insert {name}_last into {y}[%c0] : {ROW}")
                    known[name] = np.array([known[x][3], *known[y][1:]])
                case 3:
                    lines.append(
                        f"{name} = scf.for %i = %c0 to %c2 step %c1 iter_args(%t = {x}) -> {ROW} {{"
                        f"\n%u = scan.sum %t into {rng.choice(['%t', y])}\nscf.yield %u : {ROW}\n}}"
                    )
                    known[name] = known[x].cumsum().cumsum()
        text = function(*lines, f"%r = arith.addf %v6, %v7 : {ROW}")
        if seed < 4:
            assert minimlir.compare(text, after(BUFFERIZE, text)), text
        found = minimlir.compile(text, checked=seed % 3 == 0).f(a, wide)
        assert found.tolist() == (known["%v6"] + known["%v7"]).tolist(), text


def a_false_claim_is_found():
    text = twice("t.false_claim")
    assert minimlir.compare(text, after(BUFFERIZE, text)).differs


def a_pickle_needs_no_plugin():
    call = "pickle.load(sys.stdin.buffer).f(np.ones(4, 'f'), np.ones(8, 'f')).tolist()"
    script = f"import pickle, sys, numpy as np; assert {call} == [1, 3, 6, 10]"
    library = minimlir.compile(twice("scan.sum"))
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(library), check=True)


def faulty_declarations():
    for op, cause in ("t.no_destination", "one destination for each"), ("t.no_method", "no method"):
        for pipeline in BUFFERIZE, "lower-plugin-ops":
            with pytest.raises(minimlir.Error, match=f":3:6: error: '{op}' op cannot be .*{cause}"):
                after(pipeline, twice(op))


globals()[sys.argv[1]]()
