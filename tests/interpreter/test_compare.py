"""minimlir-compare, --compare-each and minimlir.compare, as a pass's author meets them."""

import subprocess

import pytest

import minimlir

UNARY = "func.func @f(%x: {0}) -> {0} {{\n{1}\nreturn %r : {0}\n}}\n".format
DOUBLED = UNARY("i32", "%r = arith.addi %x, %x : i32")
SQUARED = UNARY("i32", "%r = arith.muli %x, %x : i32")
PLUGIN = """\
from minimlir.dialects import arith
from minimlir.extend import register_pass


@register_pass("spoil")
def spoil(root):
    "Makes each sum forget its second term."
    for op in root.find(arith.AddI):
        op.set_operands([op.lhs, op.lhs])
"""


def tool(*command, folder, **files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_no_difference(tmp_path):
    shifted = UNARY("i32", "%one = arith.constant 1 : i32\n%r = arith.shli %x, %one : i32")
    done = tool("minimlir-compare", "a", "b", folder=tmp_path, a=DOUBLED, b=shifted)
    assert (done.returncode, done.stdout) == (0, "@f: no difference in 200 calls\n")


def test_a_counterexample_is_shrunk(tmp_path):
    done = tool("minimlir-compare", "a", "b", folder=tmp_path, a=DOUBLED, b=SQUARED)
    assert done.returncode == 3
    assert done.stdout == "@f differs on:\n  %x = 1 : i32\n  result 0 was 2, and is now 1\n"


def test_bad_input(tmp_path):
    done = tool("minimlir-compare", "a", "b", folder=tmp_path, a=DOUBLED, b="func.func @f(")
    assert done.returncode == 1
    assert done.stderr.startswith("b:1:")


def test_the_first_pass_that_differs_is_named(tmp_path):
    program = (
        "func.func @f(%x: i32, %y: i32) -> i32 {\n%r = arith.addi %x, %y : i32\nreturn %r : i32}"
    )
    command = "minimlir-opt a --load p.py --cse --spoil --canonicalize --compare-each -o out"
    done = tool(*command.split(), folder=tmp_path, a=program, out="old", **{"p.py": PLUGIN})
    assert done.returncode == 3, done.stderr
    assert "the pass 'spoil' changes what the program does" in done.stderr
    assert (tmp_path / "out").read_text() == "old"


def test_after_may_be_more_defined_but_not_less():
    promising = UNARY("i32", "%r = arith.addi %x, %x overflow<nsw> : i32")
    assert minimlir.compare(promising, DOUBLED)
    assert "is now poison, from a signed overflow" in str(minimlir.compare(DOUBLED, promising))


def test_arguments_may_overlap():
    head = "func.func @f(%a: memref<f32>, %b: memref<f32>, %x: f32) -> f32 {\n"
    load, store = "%r = memref.load %a[] : memref<f32>\n", "memref.store %x, %b[] : memref<f32>\n"
    tail = "return %r : f32\n}"
    comparison = minimlir.compare(head + load + store + tail, head + store + load + tail)
    assert "overlaps %a" in str(comparison)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("%z = arith.constant 0 : i32\n%r = arith.divui %x, %z : i32", "undefined"),
        ("%s = vector.vscale\n%r = arith.index_cast %s : index to i32", "unsupported"),
    ],
)
def test_says_why_it_could_not_try(body, reason):
    comparison = minimlir.compare(UNARY("i32", body), UNARY("i32", body))
    assert not comparison
    assert not comparison.differs
    assert f"@f: not tried: every call was {reason}" in str(comparison)


def test_fastmath_allows_rounding_and_no_more():
    def times(factor, flags):
        body = f"%c = arith.constant {factor} : f32\n%r = arith.mulf %x, %c {flags} : f32"
        return UNARY("f32", body)

    assert minimlir.compare(times(3.0, "fastmath<reassoc>"), times(3.0000003, ""))
    assert minimlir.compare(times(3.0, ""), times(3.0000003, "")).differs
    assert minimlir.compare(times(3.0, "fastmath<reassoc>"), times(3.001, "")).differs


def test_math_may_be_approximated_but_not_replaced():
    exact = UNARY("vector<1xf32>", "%r = math.exp %x : vector<1xf32>")
    approximated = minimlir.parse(exact)
    minimlir.run_passes(approximated, "approximate-math")
    assert "math.exp" not in str(approximated)
    assert minimlir.compare(exact, approximated)
    assert minimlir.compare(exact, exact.replace("exp", "expm1")).differs


def test_an_external_function_is_a_fixed_function_of_its_arguments():
    def calling(argument):
        body = f"%y = arith.addi %x, %x : i32\n%r = call @g({argument}) : (i32) -> i32"
        return "func.func private @g(i32) -> i32\n" + UNARY("i32", body)

    assert minimlir.compare(calling("%x"), calling("%x"))
    assert minimlir.compare(calling("%x"), calling("%y")).differs


@pytest.mark.parametrize("access", ["read", "write", "read-write"])
def test_an_external_function_is_the_same_on_tensors_and_on_their_buffers(access):
    before = minimlir.parse(f"""!t = tensor<?x2xf32>
    func.func private @g(!t {{bufferization.access = "{access}"}}) -> !t
    func.func @f(%t: !t) -> (!t, !t) {{ %y = call @g(%t) : (!t) -> !t  return %t, %y : !t, !t }}""")
    minimlir.run_passes(
        after := before.clone(), "one-shot-bufferize{bufferize-function-boundaries}"
    )
    assert minimlir.compare(before, after)


def test_a_promise_of_alignment_must_hold():
    text = """func.func @f(%v: f32) {{
      %m = memref.alloc() {{alignment = 64}} : memref<16xf32>
      %i = arith.constant {} : index
      memref.store %v, %m[%i] {{alignment = 16}} : memref<16xf32>
      return
    }}"""
    assert minimlir.compare(text.format(4), text.format(8))
    assert "byte 8 of a buffer is not aligned to 16" in str(
        minimlir.compare(text.format(4), text.format(2))
    )


def test_an_empty_shape_may_have_a_vast_side():
    text = """!m = memref<0x2147483648xi8>
    func.func @f(%a: !m, %b: !m) { memref.copy %a, %b : !m to !m  return }"""
    assert minimlir.compare(text, text)


def test_a_race_in_the_first_program_is_no_difference():
    text = """func.func @f(%m: memref<index>) {{
      {} {{ %x = affine.apply affine_map<(i) -> ({})>(%i) memref.store %x, %m[] : memref<index> }}
      return }}""".format
    in_order = "affine.for %i = 0 to 2"
    backwards = text(in_order, "1 - i")
    assert minimlir.compare(text(in_order, "i"), backwards).differs
    racy = minimlir.compare(text("affine.parallel (%i) = (0) to (2)", "i"), backwards)
    assert not racy.differs
    assert "order of a parallel loop" in str(racy)


def test_libm_passes_poison_on():
    before = """func.func @f() -> f32 {
      %x = ub.poison : f32  %y = math.exp %x : f32  return %y : f32 }"""
    minimlir.run_passes(after := minimlir.parse(before), "convert-math-to-libm")
    assert "@expf" in str(after)
    assert not minimlir.compare(before, after).differs


def test_a_bad_view_may_be_measured_but_not_read():
    text = """func.func @f(%m: memref<?xf32>, %n: index) {{
      %v = memref.subview %m[0] [%n] [1] : memref<?xf32> to memref<?xf32, strided<[1]>>
      %zero = arith.constant 0 : index
      {} : memref<?xf32, strided<[1]>>
      return }}""".format
    before = text("// It is not used")
    assert not minimlir.compare(before, text("%size = memref.dim %v, %zero")).differs
    assert minimlir.compare(before, text("%x = memref.load %v[%zero]")).differs


def test_a_vast_vector_is_not_tried():
    text = """func.func @f(%m: memref<4xf32>, %i: index) {
      %v = vector.load %m[%i] : memref<4xf32>, vector<4000000000xf32>  return }"""
    assert "not tried" in str(minimlir.compare(text, text))


@pytest.mark.parametrize("basis", ["4, 5", "1, 5"])
def test_the_first_disjoint_digit_may_be_negative(basis):
    text = f"""func.func @f(%b: index) -> index {{ %a = arith.constant -1 : index
      %r = affine.linearize_index disjoint [%a, %b] by ({basis}) : index  return %r : index }}"""
    wrong = "func.func @f(%b: index) -> index { return %b : index }"
    assert "was -5, and is now 0" in str(minimlir.compare(text, wrong))
    minimlir.run_passes(after := minimlir.parse(text), "canonicalize,lower-affine")
    assert minimlir.compare(text, after)


@pytest.mark.parametrize(("flag", "status"), [("--canonicalize", 4), ("--symbol-dce", 0)])
def test_compare_each_says_when_it_compared_nothing(tmp_path, flag, status):
    program = UNARY("index", "%unused = arith.constant 0 : i8\n%r = vector.vscale")
    done = tool("minimlir-opt", "a", flag, "--compare-each", "-o", "b", folder=tmp_path, a=program)
    assert done.returncode == status, done.stderr
    assert "vector.vscale" in (tmp_path / "b").read_text()
