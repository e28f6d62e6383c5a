"""Random loops over slices and vectors compute the same once their subsets are hoisted."""

import os
import random

import pytest

import minimlir
from minimlir.comparison import compare_modules

SEEDS = int(os.environ.get("SCHEDULE_SEEDS", "16"))
SCRIPT = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %f = transform.structured.match ops{["func.func"]} in %root
      : (!transform.any_op) -> !transform.any_op
    transform.structured.hoist_redundant_vector_transfers %f
      : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}"""
V = "vector<4xi32>"


def update(r, n, whole, type):
    """Lines that read a vector, change it and write it, most often to the same place."""
    at = r.choice(["%c0", "%c0", "%c4", "%c8", "%c8", "%c2", "%j"])
    to = at if r.random() < 0.9 else "%c2"
    mask = r.choice(["", "", ", %mask"])
    change = r.choice(
        [f"arith.addi %r{n}, %k : {V}"] * 3 + [f"vector.shuffle %r{n}, %k [3, 2, 1, 4] : {V}, {V}"]
    )
    result = f"%t{n} = " * type.startswith("tensor")
    read = f"vector.transfer_read {whole}[{at}], %pad{{}} : {type}, {V}"
    write = f"vector.transfer_write %v{n}, {whole}[{to}]{{}} : {V}, {type}"
    if mask and r.random() < 0.5:
        read = f"vector.mask %mask {{{{ {read} }}}} : vector<4xi1> -> {V}"
        write = f"vector.mask %mask {{{{ {write} }}}} : vector<4xi1>" + f" -> {type}" * bool(result)
        mask = ""
    return f"%r{n} = {read.format(mask)}\n%v{n} = {change}\n{result}{write.format(mask)}\n"


def program(r, kind):
    type, body, whole = f"{kind}<10xi32>", "", "%b"
    for n in range(r.randint(1, 2)):
        if kind == "memref":
            body += update(r, n, r.choice(["%x", "%x", "%y"]), type)
        elif r.random() < 0.5:
            body += update(r, n, whole, type)
        else:
            where = f"[{r.choice([0, 0, 1, 5, '%j'])}] [5] [1]"
            body += f"%s{n} = tensor.extract_slice {whole}{where} : {type} to tensor<5xi32>\n"
            body += update(r, n + 2, f"%s{n}", "tensor<5xi32>")
            body += f"%t{n} = tensor.insert_slice %t{n + 2} into {whole}{where}"
            body += f" : tensor<5xi32> into {type}\n"
        whole = f"%t{n}"
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(9))
    return f"""func.func @f(%x: {type}, %y: {type}, %k: {V}, %pad: i32, %n: index) -> {type} {{
      {constants}
      %m = arith.andi %n, %c3 : index
      %p = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %x) -> {type} {{
        %q = scf.for %j = %c0 to {r.choice(["%c3", "%m"])} step %c1 iter_args(%b = %a) -> {type} {{
          %mask = vector.create_mask %c3 : vector<4xi1>
          {body} scf.yield {whole if kind == "tensor" else "%b"} : {type}
        }}
        scf.yield %q : {type}
      }}
      return %p : {type}
    }}"""


@pytest.mark.parametrize("kind", ["tensor", "memref"])
def test_hoisting_keeps_results(kind):
    fired = 0
    for seed in range(SEEDS):
        text = program(random.Random(seed), kind)
        before, after = minimlir.parse(text), minimlir.parse(text + SCRIPT)
        passes = "loop-invariant-subset-hoisting" if kind == "tensor" else "transform-interpreter"
        minimlir.run_passes(after, f"{passes},test-transform-dialect-erase-schedule")
        fired += any(
            "scf.for" in x and ("vector" in x or "<5x" in x) for x in str(after).split("\n")
        )
        report = compare_modules(before, after, calls=5)
        assert report, f"{report}\n{text}\n{after}"
    assert fired >= SEEDS / 4
