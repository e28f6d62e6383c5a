"""Large constants stay bytes, and machine code finds them by address."""

import pickle

import numpy as np
import pytest

import minimlir
from minimlir.dialects import arith
from minimlir.ir import DenseAttr
from minimlir.ir.dense import bytes_of
from minimlir.jit.ahead import compile_ahead
from minimlir.jit.targets import Target

WEIGHTS = np.random.default_rng(0).standard_normal(5000).astype(np.float32)
FORMS = ["blob", "hex"]


def program(form, data=WEIGHTS, element="f32", digits=None):
    type, digits = f"tensor<{data.size}x{element}>", digits or data.tobytes().hex().upper()
    value = "dense_resource<w>" if form == "blob" else f'dense<"0x{digits}">'
    blobs = f'{{-# dialect_resources: {{ builtin: {{\nw: "0x04000000{digits}"\n}} }} #-}}'
    return f"""func.func @get(%i: index) -> {element} {{
      %w = arith.constant {value} : {type}
      %v = tensor.extract %w[%i] : {type}
      return %v : {element}
    }}\n{blobs if form == "blob" else ""}"""


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("element", "dtype"), [("f32", "f4"), ("f16", "f2"), ("i8", "i1"), ("index", "i8")]
)
def test_llvm_never_sees_them(form, element, dtype):
    data = (WEIGHTS * 20).astype(dtype)
    get = minimlir.compile(program(form, data, element)).get
    assert [get(0), get(4999)] == [data[0], data[4999]]
    assert len(get.inspect(0).llvm) < data.size


@pytest.mark.parametrize("form", FORMS)
def test_stored_code_and_pickles_find_their_own_weights(form):
    for data in WEIGHTS, WEIGHTS, -WEIGHTS:
        library = minimlir.compile(program(form, data))
        assert library.get(7) == pickle.loads(pickle.dumps(library)).get(7) == data[7]


def test_a_pickle_holds_a_blob_once():
    assert len(pickle.dumps(minimlir.compile(program("blob")))) < 1.2 * WEIGHTS.nbytes


@pytest.mark.parametrize("checked", [False, True])
def test_a_global_is_aligned_and_outlives_its_library(checked):
    text = f"""memref.global constant @w : memref<5000xf32> = dense<"0x{WEIGHTS.tobytes().hex()}">
    func.func @all() -> memref<5000xf32> {{
      %w = memref.get_global @w : memref<5000xf32>
      return %w : memref<5000xf32>
    }}"""
    view = minimlir.compile(text, checked=checked).all()
    assert (view == WEIGHTS).all() and view.ctypes.data % 64 == 0 and not view.flags.writeable


@pytest.mark.parametrize("form", FORMS)
def test_an_object_file_holds_them(form):
    assert WEIGHTS.tobytes() in compile_ahead(
        minimlir.parse(program(form)), Target(None, None), "obj"
    )


@pytest.mark.parametrize("form", FORMS)
def test_passes_and_the_printer_see_the_same_bytes(form):
    module = minimlir.parse(program(form))
    (constant,) = module.find(arith.Constant)
    assert bytes_of(constant.value, module) == WEIGHTS.tobytes()
    assert WEIGHTS.tobytes().hex().upper() in str(module)
    bits, type = tuple(WEIGHTS.view("u4").tolist()), constant.value.type
    dense = DenseAttr.from_bytes(type, WEIGHTS.tobytes())
    assert dense is DenseAttr.of(type, bits)
    assert (dense.values, dense.values[-1], dense.values[3:9:2]) == (bits, bits[-1], bits[3:9:2])


@pytest.mark.parametrize(
    ("form", "digits", "message"),
    [
        (
            "blob",
            "0000803F",
            r":2:12: error: .*w, which has 4 bytes, but tensor<5000xf32> needs 20000",
        ),
        ("blob", "00G0", r":7:17: error: the resource 'w' must be hex.* but has 'G'"),
        ("blob", "000", r":7:18: error: .* but has half a byte"),
        ("hex", "00 0", r":2:27: error: .* but has ' '"),
        ("hex", "0000", r":2:27: error: 2 bytes of elements do not fit"),
    ],
)
def test_bad_weights_get_a_located_error(form, digits, message):
    with pytest.raises(minimlir.Error, match=message):
        minimlir.compile(program(form, digits=digits))


@pytest.mark.parametrize(("size", "is_folded"), [(200, True), (70_000, False)])
def test_only_small_constants_are_folded(size, is_folded):
    data, type = np.arange(size, dtype=np.int32), f"tensor<{size}xi32>"
    module = minimlir.parse(f"""func.func @f() -> {type} {{
      %w = arith.constant dense<"0x{data.tobytes().hex()}"> : {type}
      %three = arith.constant dense<3> : {type}
      %v = arith.muli %w, %three : {type}
      return %v : {type}
    }}""")
    minimlir.run_passes(module, "canonicalize")
    assert ("arith.muli" not in str(module)) == is_folded
    assert (minimlir.compile(module).f() == data * 3).all()


LARGE = np.random.default_rng(1).integers(-(2**31), 2**31, 150_001).astype("i4")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_locations_do_not_keep_the_digits_of_a_large_input(form, case, tmp_path):
    text = program(form, LARGE, "i32", case(LARGE.tobytes().hex()))
    (path := tmp_path / "model.mlir").write_text(text)
    for module in map(minimlir.parse, (text, path)):
        (constant,) = module.find(arith.Constant)
        assert bytes_of(constant.value, module) == LARGE.tobytes()
        assert len(constant.loc.source.text) < 1000 and not constant.loc.source.decoded
        assert pickle.loads(pickle.dumps(minimlir.compile(module), 4)).get(150_000) == LARGE[-1]


@pytest.mark.parametrize("wrong", "/:@G`g \x10")
def test_a_wrong_digit_in_a_large_input_is_found(wrong):
    digits = LARGE.tobytes().hex()
    with pytest.raises(minimlir.Error, match=r":7:1000015: error: the resource 'w' must be hex"):
        minimlir.parse(program("blob", LARGE, "i32", digits[: 10**6] + wrong + digits[10**6 + 1 :]))
