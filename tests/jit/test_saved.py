"""A library in one file, and the tensor passes' results in the cache."""

import gc
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import minimlir
from minimlir.jit import archive, compiler, recipe

WEIGHTS = np.random.default_rng(0).integers(-4, 4, (512, 640)).astype("f")
X = np.arange(8 * 512, dtype="f").reshape(8, 512) % 5
MODEL = f"""
memref.global @calls : memref<i64> = dense<10>
func.func @layer(%x: tensor<8x512xf32>) -> tensor<8x640xf32> {{
  %w = arith.constant dense_resource<w> : tensor<512x640xf32>
  %zeros = arith.constant dense<0.0> : tensor<8x640xf32>
  %y = linalg.matmul ins(%x, %w : tensor<8x512xf32>, tensor<512x640xf32>)
                     outs(%zeros : tensor<8x640xf32>) -> tensor<8x640xf32>
  return %y : tensor<8x640xf32>
}}
func.func @count(%ok: i1) -> i64 {{
  cf.assert %ok, "not ok"
  %calls = memref.get_global @calls : memref<i64>
  %old = memref.load %calls[] : memref<i64>
  %one = arith.constant 1 : i64
  %new = arith.addi %old, %one : i64
  memref.store %new, %calls[] : memref<i64>
  return %new : i64
}}
func.func @twice(%v: vector<4xf32>) -> vector<4xf32> {{ return %v : vector<4xf32> }}
{{-# dialect_resources: {{ builtin: {{
w: "0x04000000{WEIGHTS.tobytes().hex()}"
}} }} #-}}
"""
SMALL = "func.func @f(%x: i32) -> i32 { return %x : i32 }"


def check(library):
    assert (library.layer(x=X) == X @ WEIGHTS).all()
    assert [library.count(True), library.count(True)] == [11, 12]
    with pytest.raises(minimlir.Error, match=r'(?s):11:3: error: .*cf.assert %ok, "not ok"'):
        library.count(False)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    check(library := minimlir.compile(MODEL))
    minimlir.save(library, path := tmp_path_factory.mktemp("saved") / "model")
    return path


@pytest.fixture
def small(tmp_path):
    minimlir.save(minimlir.compile(SMALL), path := tmp_path / "small")
    return path


def test_a_fresh_process_needs_no_parser_no_pass_and_no_cache(file, tmp_path):
    script = f"""if True:
        import sys, minimlir, numpy as np
        library = minimlir.load({str(file)!r})
        print(library.layer(np.ones((8, 512), "f")).sum(), library.count(True))
        assert not {{"lark", "minimlir.dialects", "minimlir.jit.compiler"}} & {{*sys.modules}}"""
    environment = os.environ | {"MINIMLIR_CACHE": str(tmp_path / "cache")}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.split() == [str(8 * WEIGHTS.sum()), "11"] and not [*tmp_path.iterdir()]


def test_each_load_starts_with_fresh_variables(file):
    check(minimlir.load(file))
    check(minimlir.load(str(file)))


def test_another_cpu_or_release_compiles_again(file, monkeypatch, tmp_path):
    monkeypatch.setattr(recipe, "toolchain", lambda: b"another")
    monkeypatch.setenv("MINIMLIR_CACHE", str(tmp_path))
    check(minimlir.load(file))
    assert [*(tmp_path / "code").iterdir()]


def test_a_loaded_library_is_like_any_other(file, tmp_path):
    library = minimlir.load(file)
    assert [*library] == ["layer", "count", "twice"] and "layer(x: tensor" in library.__doc__
    assert "scf.for" in library.layer.inspect(X).mlir
    with pytest.raises(minimlir.Error, match="cannot be called from Python"):
        library["twice"]
    for protocol in 4, 5:
        assert (pickle.loads(pickle.dumps(library, protocol)).layer(X) == X @ WEIGHTS).all()


@pytest.mark.posix("way to replace a file that is mapped")
def test_a_loaded_library_outlasts_its_file(file, tmp_path):
    minimlir.save(minimlir.load(file), copy := tmp_path / "copy")
    minimlir.save(mapped := minimlir.load(copy), copy)  # Over the file that it has mapped.
    check(minimlir.load(copy))
    copy.unlink()
    check(mapped)


def test_code_that_was_not_made_yet_is_made_after_loading(small):
    assert minimlir.load(small).f(3) == 3


@pytest.mark.parametrize("checked", [False, True])
def test_options_and_externals_are_kept(checked, tmp_path):
    text = """func.func private @size(i32) -> i32
    func.func @f(%x: i32) -> i32 { %y = call @size(%x) : (i32) -> i32  return %y : i32 }"""
    library = minimlir.compile(text, checked=checked, externals={"size": abs})
    assert library.f(-1) == 1
    minimlir.save(library, tmp_path / "f")
    f = minimlir.load(tmp_path / "f").f
    assert f(-3) == 3 and f._caller._variants.program.options.checked == checked


def test_weights_keep_their_alignment_and_outlive_the_library(tmp_path):
    library = minimlir.compile(f"""
    memref.global constant @w : memref<640xf32> = dense<"0x{WEIGHTS[0].tobytes().hex()}">
      {{alignment = 16384}}
    func.func @all() -> memref<640xf32> {{
      %w = memref.get_global @w : memref<640xf32>
      return %w : memref<640xf32>
    }}""")
    library.all()
    minimlir.save(library, tmp_path / "w")
    view = minimlir.load(tmp_path / "w").all()
    gc.collect()
    assert view.ctypes.data % 16384 == 0 and (view == WEIGHTS[0]).all()


def test_any_damage_is_found(file, tmp_path):
    data, path = file.read_bytes(), tmp_path / "damaged"
    places = [*range(0, 64, 3), 4095, *range(4096, len(data), len(data) // 20), len(data) - 1]
    flipped = (data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :] for at in places)
    cut = [data[:size] for size in (0, 10, 100, 4096, 8192, len(data) - 4096, len(data) - 1)]
    for damaged in (*flipped, *cut, data + b"\0", data + bytes(4096)):
        path.write_bytes(damaged)
        with pytest.raises(minimlir.Error, match=r"cannot load '.*': .*(damaged|not made by)"):
            minimlir.load(path)


def test_other_files_and_objects_are_refused(small, tmp_path, monkeypatch):
    with pytest.raises(minimlir.Error, match=r"not made by minimlir\.save"):
        minimlir.load(__file__)
    with pytest.raises(minimlir.Error, match=r"cannot load .*No such file"):
        minimlir.load(tmp_path / "absent")
    with pytest.raises(minimlir.Error, match=r"cannot write .*No such file"):
        minimlir.save(minimlir.load(small), tmp_path / "absent" / "file")
    with pytest.raises(TypeError, match="expected a library"):
        minimlir.save(minimlir.load(small).f, small)
    monkeypatch.setattr(archive, "_VERSION", 0)
    with pytest.raises(minimlir.Error, match="format 1, which needs a later release"):
        minimlir.load(small)


def test_a_save_that_fails_leaves_the_old_file(small):
    before, text = small.read_bytes(), SMALL + "\nfunc.func private @g()"
    with pytest.raises((AttributeError, pickle.PicklingError), match="lambda"):
        minimlir.save(minimlir.compile(text, externals={"g": lambda: None}), small)
    assert small.read_bytes() == before and [*small.parent.iterdir()] == [small]


def test_a_warm_cache_skips_the_tensor_passes_unless_it_is_damaged(monkeypatch, tmp_path):
    monkeypatch.setenv("MINIMLIR_CACHE", str(tmp_path))
    check(minimlir.compile(MODEL))
    with monkeypatch.context() as patch:
        patch.setattr(compiler, "Compiler", None)
        assert (minimlir.compile(MODEL).layer(X) == X @ WEIGHTS).all()
    (entry,) = (tmp_path / "models").iterdir()
    entry.write_bytes(entry.read_bytes().replace(WEIGHTS[0, :8].tobytes(), bytes(32)))
    check(minimlir.compile(MODEL))
