"""Values that go to C and come from it. Clang, unlike GCC, relies on the caller to extend."""

import ctypes
import platform
import subprocess

import pytest

import minimlir
from minimlir.ir.diagnostics import reporting_to
from minimlir.jit.ahead import compile_ahead
from minimlir.jit.targets import Target

SMALL = {  # A type in MLIR, its attribute, the type in C, and what 0x1C3C2 is once cut to it.
    "bool": ("i1", "", "_Bool", 0),
    "char": ("i8", "", "signed char", -62),
    "short": ("i16", "", "short", -15422),
    "stated": ("i8", "{llvm.zeroext}", "unsigned char", 0xC2),
    "uchar": ("ui8", "", "unsigned char", 0xC2),
    "ushort": ("ui16", "", "unsigned short", 0xC3C2),
}
CALLEES = "".join(
    f"int widen_{name}({c} x) {{ return x; }}\n" for name, (*_, c, _) in SMALL.items()
)
CALLEES += """
struct pair { long long a, b; };
struct pair two(long long x) { return (struct pair){x, -x}; }
double _Complex turn(double _Complex z) { return z * 1.0i; }
__int128 square(int shift, __int128 x) { return x * x << shift; }
typedef float four __attribute__((vector_size(16)));
four twice(four x) { return x + x; }
_Float16 second(_Float16 x, _Float16 y) { return y; }
void _mlir_ciface_flip(float *out, float real, float imag) { out[0] = imag; out[1] = real; }
"""


@pytest.fixture(scope="module")
def callees(upstream, tmp_path_factory):
    path = tmp_path_factory.mktemp("c") / "callees.so"
    command = [upstream("clang"), "-O2", "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=CALLEES, text=True, check=True)
    return path


def narrowing(name, indirect):
    type, attribute, *_ = SMALL[name]
    signless = type.removeprefix("u")
    call = f"call @widen_{name}(%small)"
    if indirect:
        call = "call_indirect %callee(%small)" + f" {{arg_attrs = [{attribute}]}}" * bool(attribute)
    return f"""
    func.func private @widen_{name}({type} {attribute}) -> i32
    func.func @through_{name}(%x: i32, %callee: ({type}) -> i32) -> i32 attributes {{no_inline}} {{
      %cut = arith.trunci %x : i32 to {signless}
      %small = builtin.unrealized_conversion_cast %cut : {signless} to {type}
      %wide = {call} : ({type}) -> i32
      return %wide : i32
    }}
    func.func @f_{name}(%x: i32) -> i32 {{
      %callee = constant @widen_{name} : ({type}) -> i32
      %wide = call @through_{name}(%x, %callee) : (i32, ({type}) -> i32) -> i32
      return %wide : i32
    }}
    func.func @cut_{name}(%x: i32) -> ({type} {attribute}) {{
      %cut = arith.trunci %x : i32 to {signless}
      %small = builtin.unrealized_conversion_cast %cut : {signless} to {type}
      return %small : {type}
    }}"""


@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize("indirect", [False, True])
def test_c_gets_small_integers_extended(callees, indirect, level):
    text = "".join(narrowing(name, indirect) for name in SMALL)
    library = minimlir.compile(text, level, libraries=[callees])
    for name, (*_, expected) in SMALL.items():
        assert library[f"f_{name}"](0x1C3C2) == expected, name


def test_an_object_extends_them_too(callees, upstream, tmp_path):
    module = minimlir.parse("".join(narrowing(name, indirect=True) for name in SMALL))
    (tmp_path / "p.o").write_bytes(compile_ahead(module, Target(), "obj"))
    subprocess.run(
        [upstream("clang"), "-shared", "p.o", callees, "-o", "p.so"], cwd=tmp_path, check=True
    )
    library = ctypes.CDLL(tmp_path / "p.so")
    for name, (*_, expected) in SMALL.items():
        assert library[f"_mlir_ciface_f_{name}"](0x1C3C2) == expected, name


def test_results_are_extended_where_the_caller_relies_on_it():
    module = minimlir.parse(narrowing("char", False) + narrowing("stated", False))
    code = compile_ahead(module, Target("arm64-apple-macos"), "llvm").decode()
    assert "signext i8 @_mlir_ciface_cut_char" in code
    assert "zeroext i8 @_mlir_ciface_cut_stated" in code


def forwarding(name, inputs, results, attributes=""):
    arguments = ", ".join(f"%a{i}" for i in range(len(inputs)))
    parameters = ", ".join(f"%a{i}: {type}" for i, type in enumerate(inputs))
    outputs = ", ".join(f"%r{i}" for i in range(len(results)))
    type = f"({', '.join(inputs)}) -> ({', '.join(results)})"
    return f"""func.func private @{name}{type} {attributes}
    func.func @f({parameters}) -> ({", ".join(results)}) {{
      {outputs} = call @{name}({arguments}) : {type}
      return {outputs} : {", ".join(results)}
    }}"""


C32, C64, TWIN = "complex<f32>", "complex<f64>", "attributes {llvm.emit_c_interface}"


@pytest.mark.parametrize(
    ("declaration", "arguments", "expected"),
    [
        (("two", ["i64"], ["i64", "i64"]), [3], (3, -3)),
        (("turn", [C64], [C64]), [1 + 2j], -2 + 1j),
        (("square", ["i32", "i128"], ["i128"]), [1, 1 << 40], 1 << 81),
        (("second", ["f16", "f16"], ["f16"]), [1, 2.5], 2.5),
        (("flip", [C32], [C32], TWIN), [1 + 2j], 2 + 1j),
    ],
)
def test_what_c_passes_as_llvm_does(callees, declaration, arguments, expected):
    assert minimlir.compile(forwarding(*declaration), libraries=[callees]).f(*arguments) == expected


def test_a_vector_that_fills_a_register(callees):
    text = """func.func private @twice(vector<4xf32>) -> vector<4xf32>
    func.func @f(%x: f32) -> f32 {
      %all = vector.broadcast %x : f32 to vector<4xf32>
      %twice = call @twice(%all) : (vector<4xf32>) -> vector<4xf32>
      %sum = vector.reduction <add>, %twice : vector<4xf32> into f32
      return %sum : f32
    }"""
    assert minimlir.compile(text, libraries=[callees]).f(1.5) == 12


def test_a_complex_of_floats_is_right_or_refused():
    text = forwarding("cabsf", [C32], ["f32"])
    if platform.machine() in ("x86_64", "AMD64"):
        with pytest.raises(minimlir.Error, match=r":1:1: .*its complex<f32>.*emit_c_interface"):
            minimlir.compile(text)
    else:
        assert minimlir.compile(text).f(3 + 4j) == 5
    assert minimlir.compile(text, externals={"cabsf": abs}).f(3 + 4j) == 5


@pytest.mark.parametrize(
    ("inputs", "results", "differs_on"),
    [
        ([C32], ["f32"], "x86_64"),
        (["f32"], ["f32", "f32"], "x86_64"),
        (["f32"], ["f64", "f64", "f64"], "x86_64"),
        (["f32"], ["i64", "f64"], "aarch64"),
        (["f32"], ["memref<?xf32>"], "aarch64"),
        (["f32"], ["i32", "i32"], "x86_64 aarch64"),
        (["f32"], ["memref<f32>"], "x86_64 aarch64"),
        (["f64"] * 7 + [C64], ["f32"], "x86_64 aarch64"),
        (["complex<i32>"], ["f32"], "x86_64 aarch64"),
        (["vector<8xf32>"], ["f32"], "x86_64 aarch64"),
        (["vector<4xi8>"], ["f32"], "x86_64 aarch64"),
        (["i256"], ["f32"], "x86_64 aarch64"),
        (["f64"] * 8 + [C64, "vector<4xf32>", "memref<?xf32>"], ["i64", "i8"], ""),
    ],
)
@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_warnings_follow_the_target(monkeypatch, architecture, inputs, results, differs_on):
    monkeypatch.setattr(Target, "generate", lambda *_: b"code")
    module, target = minimlir.parse(forwarding("g", inputs, results)), Target(architecture)
    warnings = []
    with reporting_to(warnings.append):
        assert compile_ahead(module, target, "obj") == b"code"
    assert len(warnings) == (architecture in differs_on)
    assert all(f"C on {architecture} passes" in str(each) for each in warnings)


def test_two_objects_made_from_mlir_pass_several_results(upstream, tmp_path):
    caller = forwarding("twice", ["i32"], ["i32", "i32"])
    callee = "func.func @twice(%x: i32) -> (i32, i32) { return %x, %x : i32, i32 }"
    for name, text in ("caller.o", caller), ("callee.o", callee):
        (tmp_path / name).write_bytes(compile_ahead(minimlir.parse(text), Target(), "obj"))
    command = [upstream("clang"), "-shared", "caller.o", "callee.o", "-o", "p.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    ctypes.CDLL(tmp_path / "p.so")["_mlir_ciface_f"](results := (ctypes.c_int32 * 2)(), 7)
    assert [*results] == [7, 7]


def test_a_library_made_from_mlir_takes_any_type(upstream, tmp_path):
    module = minimlir.parse(f"func.func @same(%z: {C32}) -> {C32} {{ return %z : {C32} }}")
    (tmp_path / "p.o").write_bytes(compile_ahead(module, Target(), "obj"))
    subprocess.run([upstream("clang"), "-shared", "p.o", "-o", "p.so"], cwd=tmp_path, check=True)
    library = minimlir.compile(forwarding("same", [C32], [C32]), libraries=[tmp_path / "p.so"])
    assert library.f(1 + 2j) == 1 + 2j


def test_the_attributes_of_an_indirect_call_are_counted():
    with pytest.raises(minimlir.Error, match="one dictionary"):
        minimlir.parse("""func.func @f(%g: () -> ()) {
          call_indirect %g() {arg_attrs = [{llvm.signext}]} : () -> ()
          return
        }""")
