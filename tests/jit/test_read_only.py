"""A read-only array is accepted only by a function that never writes to it."""

import numpy as np
import pytest

import minimlir

HELPERS = """
!m = memref<4xi64>
func.func private @printMemrefI64(memref<*xi64>)
func.func private @labs(i64) -> i64
func.func private @same(%m: !m) -> !m { return %m : !m }
func.func private @clear(%m: !m) {
  %zero = arith.constant 0 : i64
  affine.store %zero, %m[0] : !m
  return
}
func.func private @swap_and_clear(%x: !m, %y: !m, %again: i1) {
  scf.if %again {
    %no = arith.constant false
    func.call @swap_and_clear(%y, %x, %no) : (!m, !m, i1) -> ()
  } else {
    func.call @clear(%x) : (!m) -> ()
  }
  return
}
"""
# Each body sets %w, which is then written to. %a is the read-only array.
MAY_WRITE = {
    "view": "%w = memref.reinterpret_cast %a to offset: [0], sizes: [4], strides: [1] : !m to !m",
    "call result": "%w = call @same(%a) : (!m) -> !m",
    "recursion": """call @swap_and_clear(%b, %a, %c) : (!m, !m, i1) -> ()
      %w = memref.alloca() : !m""",
    "select": "%w = arith.select %c, %b, %a : !m",
    "if": "%w = scf.if %c -> !m { scf.yield %b : !m } else { scf.yield %a : !m }",
    "swapping loop": """%w, %r = affine.for %i = 0 to 3 iter_args(%x = %b, %y = %a) -> (!m, !m) {
        affine.yield %y, %x : !m, !m }""",
    "block argument": "cf.cond_br %c, ^next(%b : !m), ^next(%a : !m) ^next(%w: !m):",
    "stored": """%box = memref.alloca() : memref<!m>
      memref.store %a, %box[] : memref<!m>
      %w = memref.load %box[] : memref<!m>""",
    "indirect call": """%f = func.constant @clear : (!m) -> ()
      func.call_indirect %f(%a) : (!m) -> ()
      %w = memref.alloca() : !m""",
    "pointer": """%p = memref.extract_aligned_pointer_as_index %a : !m -> index
      %n = arith.index_cast %p : index to i64
      %q = llvm.inttoptr %n : i64 to !llvm.ptr
      llvm.store %n, %q : i64, !llvm.ptr
      %w = memref.alloca() : !m""",
    "pointer to external code": """%p = memref.extract_aligned_pointer_as_index %a : !m -> index
      %n = arith.index_cast %p : index to i64
      %r = call @labs(%n) : (i64) -> i64
      %w = memref.alloca() : !m""",
    "copy": "memref.copy %b, %a : !m to !m  %w = memref.alloca() : !m",
}
ONLY_READS = {
    "copy": "memref.copy %a, %b : !m to !m  %w = memref.cast %b : !m to !m",
    "shared helper": "%r = call @same(%a) : (!m) -> !m  %w = call @same(%b) : (!m) -> !m",
    "loop": """%w, %r = affine.for %i = 0 to 3 iter_args(%x = %b, %y = %a) -> (!m, !m) {
        affine.yield %x, %y : !m, !m }""",
    "block argument": "cf.br ^next(%a, %b : !m, !m) ^next(%r: !m, %w: !m):",
    "print": """%u = memref.cast %a : !m to memref<*xi64>
      call @printMemrefI64(%u) : (memref<*xi64>) -> ()
      %p = memref.extract_aligned_pointer_as_index %a : !m -> index
      vector.print %p : index
      %w = memref.cast %b : !m to !m""",
    "prefetch": """%i = arith.constant 0 : index
      memref.prefetch %a[%i], read, locality<3>, data : !m
      %w = memref.cast %b : !m to !m""",
}


def call(body):
    f = minimlir.compile(
        f"""{HELPERS} func.func @f(%a: !m, %b: !m, %c: i1) {{
          {body}
          call @clear(%w) : (!m) -> ()
          return
        }}""",
        opt_level=0,
    ).f
    frozen, writable = np.ones(4, np.int64), np.ones(4, np.int64)
    frozen.flags.writeable = False
    f(frozen, writable, True)
    return writable


@pytest.mark.parametrize("way", MAY_WRITE)
def test_refused(way):
    with pytest.raises(ValueError, match=r"argument 0 \(%a: .*read-only"):
        call(MAY_WRITE[way])


@pytest.mark.parametrize("way", ONLY_READS)
def test_accepted(way):
    assert call(ONLY_READS[way]).tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("is_written_later", [False, True])
def test_an_array_that_a_global_keeps_is_refused_if_a_later_call_could_write_it(is_written_later):
    later = "affine.store %v, %kept[0] : !row" if is_written_later else ""
    library = minimlir.compile(f"""!row = memref<?xf32>
    memref.global "private" @slot : memref<!row> = uninitialized
    func.func @keep(%x: !row) {{
      %slot = memref.get_global @slot : memref<!row>
      memref.store %x, %slot[] : memref<!row>
      return
    }}
    func.func @use(%v: f32) -> f32 {{
      %slot = memref.get_global @slot : memref<!row>
      %kept = memref.load %slot[] : memref<!row>
      {later}
      %first = affine.load %kept[0] : !row
      return %first : f32
    }}""")
    frozen = np.frombuffer(np.float32(3).tobytes(), np.float32)
    if is_written_later:
        with pytest.raises(ValueError, match="read-only"):
            library.keep(frozen)
    else:
        library.keep(frozen)
        assert library.use(0.0) == 3
