"""Other libraries' arrays, NumPy's scalar types, and how a function presents itself."""

import array
import ctypes
import gc
import inspect
import pydoc

import numpy as np
import pytest

import minimlir


def program(element):
    view = f"memref<?x{element}, strided<[?], offset: ?>>"
    return f"""
    func.func @get(%x: {view}, %i: index) -> {element} {{
      %v = memref.load %x[%i] : {view}
      return %v : {element}
    }}
    func.func @swap(%x: {view}, %i: index, %value: {element}) -> ({element}, {view}) {{
      %old = memref.load %x[%i] : {view}
      memref.store %value, %x[%i] : {view}
      return %old, %x : {element}, {view}
    }}"""


@pytest.fixture(scope="module")
def floats():
    return minimlir.compile(program("f32"))


class Exporter:
    """Speaks DLPack and nothing else."""

    def __init__(self, of):
        self.of = of

    def __dlpack__(self, **options):
        return self.of.__dlpack__(**options)


class OldExporter(Exporter):
    def __dlpack__(self, stream=None):
        return self.of.__dlpack__()


def test_dlpack_shares_memory(floats):
    data = np.arange(6, dtype="f")
    old, view = floats.swap(Exporter(data[::-2]), 1, 9.0)
    assert (old, data[3]) == (3, 9)
    assert np.shares_memory(view, data)
    assert floats.get(OldExporter(data), 3) == 9


@pytest.mark.parametrize(
    "kind", [lambda x: array.array("f", x), lambda x: (ctypes.c_float * 2)(*x)]
)
def test_buffers_share_memory(floats, kind):
    data = kind([1, 2])
    view = floats.swap(data, 1, 5.0)[1]
    assert data[1] == 5
    del data
    gc.collect()
    assert view.tolist() == [1, 5]


@pytest.mark.parametrize("export", [Exporter, memoryview])
def test_read_only_memory_is_only_read(floats, export):
    data = np.frombuffer(np.float32([4, 5]).tobytes(), "f")
    assert floats.get(export(data), 1) == 5
    with pytest.raises(ValueError, match="read-only"):
        floats.swap(export(data), 0, 1.0)


def test_dlpack_is_asked_not_to_copy(floats):
    class Copier(Exporter):
        def __dlpack__(self, copy=None, **options):
            if copy is False:
                raise BufferError("it can only be copied")
            return self.of.copy().__dlpack__(**options)

    with pytest.raises(TypeError, match="can only be copied"):
        floats.swap(Copier(np.zeros(2, "f")), 0, 1.0)


def test_masks_are_not_ignored(floats):
    masked = np.ma.array([1, 2], "f", mask=[0, 1])
    with pytest.raises(TypeError, match=r"argument 0 .*\.filled"):
        floats.get(masked, 1)
    with pytest.raises(ValueError, match=r"argument 2 .*\.filled"):
        floats.swap(masked.data, 0, masked[1])
    assert floats.get(masked.filled(7), 1) == 7
    assert floats.get(masked.data.view(np.recarray), 1) == 2


def test_torch_tensors_that_are_lazy(floats):
    conjugate = pytest.importorskip("torch").tensor([1 + 2j]).conj()
    get = minimlir.compile(program("complex<f32>")).get
    with pytest.raises(TypeError, match="resolve_conj"):
        get(conjugate, 0)
    with pytest.raises(TypeError, match="resolve_neg"):
        floats.get(conjugate.imag, 0)
    assert get(conjugate.resolve_conj(), 0) == 1 - 2j
    assert floats.get(conjugate.imag.resolve_neg(), 0) == -2


def test_an_exporter_that_refuses(floats):
    with pytest.raises(TypeError, match=r"argument 0 .*cannot share the memory of this Exporter"):
        floats.get(Exporter(np.zeros(2, ">f4")), 0)
    with pytest.raises(TypeError, match="expected dtype float32, got uint8"):
        floats.get(b"abcd", 0)


@pytest.mark.parametrize(("element", "name"), [("f32", "float32"), ("bf16", "bfloat16")])
def test_torch(element, name):
    torch = pytest.importorskip("torch")
    library = minimlir.compile(program(element))
    tensor = torch.arange(6, dtype=getattr(torch, name))
    assert library.swap(tensor[1::2], 1, 0.5)[0] == 3
    assert tensor[3] == 0.5
    with pytest.raises(TypeError, match="gradient"):
        library.get(tensor.requires_grad_(), 0)


@pytest.mark.parametrize(("element", "name"), [("f32", "float32"), ("bf16", "bfloat16")])
def test_jax(element, name):
    values = pytest.importorskip("jax.numpy").arange(6, dtype=name)
    library = minimlir.compile(program(element))
    assert library.get(values, 4) == 4
    with pytest.raises(ValueError, match="read-only"):
        library.swap(values, 0, 1.0)


LONG = {63: "f80", 112: "f128", 52: "f64"}[np.finfo(np.longdouble).nmant]
TYPES = {
    "i1": "bool",
    **{f"{s}i{n}": f"{'u' * (s == 'u')}int{n}" for s in ("", "u") for n in (8, 16, 32, 64)},
    **{f"f{n}": f"float{n}" for n in (16, 32, 64)},
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
    LONG: "longdouble",
    f"complex<{LONG}>": "clongdouble",
    "bf16": "bfloat16",
}


@pytest.mark.parametrize("element", TYPES)
def test_every_scalar_type_keeps_its_digits(element):
    dtype = np.dtype(
        pytest.importorskip("ml_dtypes").bfloat16 if element == "bf16" else TYPES[element]
    )
    if dtype.kind in "biu":
        data = np.array([0, 1 if dtype.kind == "b" else np.iinfo(dtype).max], dtype)
    else:
        data = (np.array([1, -2 - 1j if dtype.kind == "c" else -2], dtype) / 3).astype(dtype)
    first, second = data
    old, view = minimlir.compile(program(element), 0).swap(data, 1, first)
    assert old == second
    assert view.dtype == dtype
    assert [*data] == [first, first]


def test_a_float_that_numpy_lacks_is_refused():
    other = "f128" if LONG == "f80" else "f80"
    with pytest.raises(minimlir.Error, match=f"has no value for {other}"):
        minimlir.compile(f"func.func @f(%x: {other}) {{ return }}")["f"]


def test_unranked_arguments_and_results():
    f = minimlir.compile("""func.func @f(%x: memref<*xf32>) -> (index, memref<*xf32>) {
      %rank = memref.rank %x : memref<*xf32>
      return %rank, %x : index, memref<*xf32>
    }""").f
    data = np.arange(24, dtype="f").reshape(2, 3, 4).T
    rank, same = f(Exporter(data))
    assert (rank, same.strides, same.ctypes.data) == (3, data.strides, data.ctypes.data)


def test_signatures(floats):
    shown = "get(x: memref<?xf32, strided<[?], offset: ?>>, i: index) -> f32"
    assert repr(floats.get) == f"<compiled function {shown}>"
    assert shown in pydoc.render_doc(floats.get)
    assert shown in pydoc.render_doc(floats)
    assert [*inspect.signature(floats.swap).parameters] == ["x", "i", "value"]


def test_arguments_by_name():
    f = minimlir.compile("""
    func.func @f(%0: i32, %lambda: i32, %arg0: i32, %self: i32) -> (i32, i32, i32, i32) {
      return %0, %lambda, %arg0, %self : i32, i32, i32, i32
    }""").f
    assert f(self=4, arg0=3, arg1=2, arg0_=1) == f(1, 2, 3, self=4) == (1, 2, 3, 4)
    with pytest.raises(TypeError, match="multiple values for argument 'arg1'"):
        f(1, 2, 3, 4, arg1=2)
