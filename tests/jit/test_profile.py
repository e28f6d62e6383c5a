"""The profiler counts each nest's work and names its line. Its times are never judged here."""

import subprocess

import numpy as np

import minimlir

TEXT = """!m = memref<?x?xf32>
func.func @f(%a: !m, %b: !m, %c: !m, %d: !m) {
  linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
  memref.copy %c, %d : !m to !m
  return
}"""


def test_each_nest_has_its_line_its_work_and_its_schedule():
    a, b, c, d = (np.ones(shape, "f4") for shape in ((30, 40), (40, 50), (30, 50), (30, 50)))
    profile = minimlir.compile(TEXT).f.profile(a, b, c, d)
    product, copy = sorted(profile, key=lambda nest: nest.place)
    assert (product.place, product.runs, product.flops) == ("<input>:3:3", 1, 2 * 30 * 40 * 50)
    assert product.bytes == a.nbytes + b.nbytes + c.nbytes
    assert "vectorize(" in product.schedule
    assert (copy.place, copy.flops, copy.bytes) == ("<input>:4:3", 0, 2 * c.nbytes)
    assert profile[0].seconds >= profile[1].seconds > 0
    assert (d == 41).all()  # A function that writes is called once.
    assert len(str(profile).splitlines()) == 3


def test_equal_nests_are_counted_together():
    layer = "%x{} = linalg.matmul ins(%x{}, %w : !t, !t) outs(%zeros : !t) -> !t"
    layers = "\n".join(layer.format(n + 1, n) for n in range(30))
    text = f"""!t = tensor<16x16xf32>
    func.func @f(%x0: !t, %w: !t, %zeros: !t) -> !t {{\n{layers}\nreturn %x30 : !t }}"""
    profile = minimlir.compile(text).f.profile(*np.zeros((3, 16, 16), "f4"))
    assert sum(nest.flops for nest in profile) == 30 * 2 * 16**3
    assert max(nest.runs for nest in profile) > 20


def test_the_runner_prints_it_apart_from_the_output():
    text = """func.func @main() -> f32 {
      %zero = arith.constant 0.0 : f32
      %one = arith.constant 1.0 : f32
      %total = affine.for %i = 0 to 1000 iter_args(%sum = %zero) -> f32 {
        %next = arith.addf %sum, %one : f32
        affine.yield %next : f32
      }
      return %total : f32
    }"""
    done = subprocess.run(["minimlir-run", "--profile"], input=text, text=True, capture_output=True)
    assert done.stdout == "1.000000e+03\n"
    assert "100.0%" in done.stderr
    assert "<stdin>:5:17" in done.stderr
