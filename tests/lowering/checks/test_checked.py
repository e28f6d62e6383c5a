"""Checked mode: each fault's message, and silence on programs that have none."""

import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from outputs import anonymous
from view_chains import Chain

import minimlir

PROGRAMS = sorted((Path(__file__).parents[2] / "programs").glob("*.mlir"))
FUNCTION = """\
!row = memref<?xf32>
!any = memref<?xf32, strided<[?], offset: ?>>
!grid = memref<?x?xf32, strided<[?, ?], offset: ?>>
memref.global @table : memref<4xf32> = dense<1.0>
func.func private @printMemrefF32(memref<*xf32>)
func.func private @drop(%m: !row) {
  memref.dealloc %m : !row // dropped
  return
}
func.func private @local(%n: index) -> !row {
  %m = memref.alloca(%n) : !row // local
  return %m : !row // returned
}
func.func @f(%a: !row, %g: !grid, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %x = arith.constant 1.0 : f32
  %v = arith.constant dense<1.0> : vector<4xf32>
  BODY
  return
}
"""
OUTSIDE = "access to bytes {} to {} is outside the buffer's memory, which has {} bytes"
NOT_ALLOC = "freeing memory that memref.alloc did not return"


def index(value, size=8, dim=0):
    return f"index {value} is out of bounds for dimension {dim} of size {size}"


# The body, whose last line is at fault; an `%n` that is fine, if any; one that is not; the message.
# `%a` has 8 elements, and `%g` is 3 by 4, with rows 5 apart.
FAULTS = {
    "unused load": ("%y = memref.load %a[%n] : !row", 7, 8, index(8)),
    "negative": ("memref.store %x, %g[%c0, %n] : !grid", 0, -1, index(-1, 4, 1)),
    "atomic": ("%y = memref.atomic_rmw addf %x, %a[%n] : (f32, !row) -> f32", 7, 74, index(74)),
    "affine": ("affine.for %i = 0 to %n { affine.store %x, %a[%i * 3] : !row }", 3, 9, index(9)),
    "parallel": (
        "scf.parallel (%i) = (%c0) to (%n) step (%c1) { memref.store %x, %a[%i] : !row }",
        *(8, 10**6, index(8)),
    ),
    "tiled": (
        """%b = memref.alloca() : memref<3xf32, affine_map<(i) -> (i floordiv 2, i mod 2)>>
        memref.store %x, %b[%n] : memref<3xf32, affine_map<(i) -> (i floordiv 2, i mod 2)>>""",
        *(2, 3, index(3, 3)),
    ),
    "vector": ("%y = vector.load %a[%n] : !row, vector<4xf32>", 4, 5, index(8)),
    "masked": (
        """%m = vector.create_mask %n : vector<4xi1>
        %six = arith.constant 6 : index
        vector.maskedstore %a[%six], %m, %v : !row, vector<4xi1>, vector<4xf32>""",
        *(2, 3, index(8)),
    ),
    "compress": (
        """%m = arith.constant dense<[false, true, false, true]> : vector<4xi1>
        vector.compressstore %a[%n], %m, %v : !row, vector<4xi1>, vector<4xf32>""",
        *(6, 7, index(8)),
    ),
    "scatter": (
        """%m = arith.constant dense<[true, true, false, true]> : vector<4xi1>
        %o = arith.constant dense<[0, 5, 99, 1]> : vector<4xi32>
        vector.scatter %a[%n][%o], %m, %v : !row, vector<4xi32>, vector<4xi1>, vector<4xf32>""",
        *(2, 3, index(8)),
    ),
    "in_bounds": (
        "vector.transfer_write %v, %a[%n] {in_bounds = [true]} : vector<4xf32>, !row",
        *(4, 6, index(9)),
    ),
    "padded": ("%y = vector.transfer_read %a[%n], %x : !row, vector<4xf32>", 9, -1, index(-1)),
    "vector.mask": (
        """%m = vector.create_mask %n : vector<4xi1>
        %six = arith.constant 6 : index
        vector.mask %m { vector.transfer_write %v, %a[%six] {in_bounds = [true]} \
          : vector<4xf32>, !row } : vector<4xi1>""",
        *(2, 3, index(8)),
    ),
    "linalg shape": (
        """%b = memref.alloca(%n) : !row
        linalg.copy ins(%a : !row) outs(%b : !row)""",
        *(8, 9, "dimension 0 of operand #1 has size 9, but dimension 0 of operand #0 has size 8"),
    ),
    "linalg index": (
        """%w = memref.alloca(%c4) : !row
        %b = memref.alloca(%n) : !row
        linalg.conv_1d ins(%a, %w : !row, !row) outs(%b : !row)""",
        *(5, 6, index(8)),
    ),
    "reinterpret_cast": (
        """%r = memref.reinterpret_cast %a to offset: [0], sizes: [20], strides: [1] \
          : !row to memref<20xf32>
        %y = memref.load %r[%n] : memref<20xf32>""",
        *(7, 8, OUTSIDE.format(32, 35, 32)),
    ),
    "global": (
        """%t = memref.get_global @table : memref<4xf32>
        %r = memref.reinterpret_cast %t to offset: [0], sizes: [4], strides: [%n] \
          : memref<4xf32> to memref<4xf32, strided<[?]>>
        %y = memref.load %r[%c1] : memref<4xf32, strided<[?]>>""",
        *(3, -1, OUTSIDE.format(-4, -1, 16)),
    ),
    "view": (
        """%b = memref.alloca() : memref<18xi8>
        %r = memref.view %b[%c4][%n] : memref<18xi8> to !row
        linalg.fill ins(%x : f32) outs(%r : !row)""",
        *(3, 4, OUTSIDE.format(4, 19, 18)),
    ),
    "shift": (
        """%b = memref.alloca() : memref<16xi8>
        %r = memref.view %b[%n][%c0] : memref<16xi8> to !row""",
        *(16, 20, "byte shift 20 is out of bounds for a source of size 16"),
    ),
    "subview": (
        "%s = memref.subview %a[%n] [3] [2] : !row to memref<3xf32, strided<[2], offset: ?>>",
        *(3, 4, "subview last " + index(8)),
    ),
    "cast size": (
        """%b = memref.alloca(%n) : !row
        %c = memref.cast %b : !row to memref<5xf32>""",
        *(5, 6, "cannot cast to memref<5xf32>: dimension 0 has size 6, not 5"),
    ),
    "cast stride": (
        "%c = memref.cast %g : !grid to memref<?x?xf32>",
        *(None, 0, "cannot cast to memref<?x?xf32>: dimension 0 has stride 5, not 4"),
    ),
    "cast rank": (
        """%u = memref.cast %g : !grid to memref<*xf32>
        %c = memref.cast %u : memref<*xf32> to !row""",
        *(None, 0, "cannot cast to memref<?xf32>: the rank is 2, not 1"),
    ),
    "reshape": (
        """%s = memref.alloca() : memref<1xindex>
        memref.store %n, %s[%c0] : memref<1xindex>
        %r = memref.reshape %a(%s) : (!row, memref<1xindex>) -> !row""",
        *(8, 9, "cannot reshape 8 elements into 9"),
    ),
    "expand": (
        "%e = memref.expand_shape %a [[0, 1]] output_shape [%n, 2] : !row into memref<?x2xf32>",
        *(4, 5, "dimension 0 has size 8, but is split into 10 elements"),
    ),
    "collapse": (
        """%s = memref.subview %g[0, 0] [%n, %c4] [1, 1] : !grid to !grid
        %c = memref.collapse_shape %s [[0, 1]] : !grid into !any""",
        *(1, 2, "dimensions 0 and 1 are not contiguous: dimension 0 has stride 5, not 4"),
    ),
    "copy": (
        """%b = memref.alloca(%n) : !row
        memref.copy %a, %b : !row to !row""",
        *(8, 7),
        "cannot copy between different shapes: dimension 0 has size 8 in the source, "
        "and 7 in the target",
    ),
    "dim": ("%d = memref.dim %g, %n : !grid", 1, 2, "there is no dimension 2 in rank 2"),
    "size": ("%b = memref.alloca(%n) : !row", 0, -3, "size -3 of dimension 0 is negative"),
    "alignment": (
        """%b = memref.alloca() {alignment = 64} : memref<32xf32>
        %s = memref.subview %b[%n] [%c4] [%c1] : memref<32xf32> to !any
        %t = memref.assume_alignment %s, 64 : !any""",
        *(16, 3, "the buffer is not aligned to 64 bytes: its address is 12 past that"),
    ),
    "use after free": (
        """%b = memref.alloc(%c4) : !row
        scf.for %i = %c0 to %n step %c1 { memref.store %x, %b[%i] : !row }
        func.call @drop(%b) : (!row) -> ()
        %other = memref.alloc(%c4) : !row
        memref.dealloc %other : !row
        scf.for %i = %c0 to %n step %c1 { memref.store %x, %b[%i] : !row }""",
        *(0, 1, "use after free"),
    ),
    "use after realloc": (
        """%b = memref.alloc(%c4) : !row
        %r = memref.realloc %b(%n) : !row to !row
        %u = memref.cast %b : !row to memref<*xf32>
        func.call @printMemrefF32(%u) : (memref<*xf32>) -> ()""",
        *(None, 9, "use after free"),
    ),
    "double free": (
        """%b = memref.alloc(%n) : !row
        scf.for %i = %c0 to %n step %c1 { memref.dealloc %b : !row }""",
        *(1, 2, "double free"),
    ),
    "free an array": ("memref.dealloc %a : !row", None, 0, NOT_ALLOC),
    "free an alloca": (
        "%b = memref.alloca(%n) : !row\nmemref.dealloc %b : !row",
        None,
        1,
        NOT_ALLOC,
    ),
    "free a view": (
        """%b = memref.alloc(%c4) : !row
        %s = memref.subview %b[%n] [%c1] [%c1] : !row to !any
        memref.dealloc %s : !any""",
        *(0, 1, NOT_ALLOC + ": this is a view into the middle of a buffer"),
    ),
    "returned alloca": (
        """%b = func.call @local(%c4) : (index) -> !row
        %y = memref.load %b[%n] : !row""",
        *(None, 0, "use of an alloca after its scope has ended"),
    ),
    "alloca_scope": (
        """%b = memref.alloca_scope -> (!row) {
          %m = memref.alloca(%c4) : !row
          memref.store %x, %m[%n] : !row
          memref.alloca_scope.return %m : !row
        }
        %y = memref.load %b[%n] : !row""",
        *(None, 0, "use of an alloca after its scope has ended"),
    ),
    "division": ("%q = arith.remui %c4, %n : index", 1, 0, "division of 4 by zero"),
    "vector division": (
        """%d = vector.from_elements %c1, %n : vector<2xindex>
        %q = arith.divui %d, %d : vector<2xindex>""",
        *(1, 0, "division by zero"),
    ),
    "overflow": (
        """%low = arith.constant -128 : i8
        %d = arith.index_cast %n : index to i8
        %q = arith.divsi %low, %d : i8""",
        *(-2, -1, "division of -128 by -1 overflows i8"),
    ),
    "step": ("scf.for %i = %c0 to %c4 step %n {}", 1, 0, "loop step 0 is not positive"),
    "wrapping index": (
        """scf.for %i = %c0 to %c4 step %c1 { %j = arith.muli %i, %n : index
        memref.store %x, %a[%j] : !row }""",
        *(2, 0x5555555555555556, index(0x5555555555555556)),
    ),
    "narrowed index": (
        """scf.for %i = %c0 to %n step %c1 { %k = arith.index_cast %i : index to i3
        %j = arith.index_cast %k : i3 to index
        memref.store %x, %a[%j] : !row }""",
        *(4, 5, index(-4)),
    ),
    "assertion": (
        '%ok = arith.cmpi ne, %n, %c0 : index\ncf.assert %ok, "n is {0}"',
        *(1, 0, "assertion failed: n is {0}"),
    ),
}


def program(body):
    return FUNCTION.replace("BODY", body)


def arrays():
    return np.zeros(8, np.float32), np.zeros((3, 5), np.float32)[:, :4]


def fault(function, *arguments):
    with pytest.raises(minimlir.Error) as caught:
        function(*arguments)
    return str(caught.value).splitlines()


@pytest.mark.parametrize("name", FAULTS)
def test_fault(name, capfd):
    body, fine, faulty, message = FAULTS[name]
    text = program(body)
    function = minimlir.compile(text, checked=True).f
    first, source, *_ = fault(function, *arrays(), faulty)
    line = len(text.splitlines()) - 2
    assert first.startswith(f"<input>:{line}:")
    assert first.partition(": error: ")[2] == message
    assert source == text.splitlines()[line - 1]
    if fine is not None:
        function(*arrays(), fine)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "notes"),
    [
        (
            "use after free",
            [("was allocated here", "%b = memref.alloc"), ("freed here", "dropped")],
        ),
        ("returned alloca", [("on the stack", "// local"), ("scope ended here", "// returned")]),
        ("reinterpret_cast", [("Python passed to this function", "@f(")]),
        ("global", [("this global", "get_global")]),
    ],
)
def test_notes(name, notes):
    body, _, faulty, _ = FAULTS[name]
    lines = fault(minimlir.compile(program(body), checked=True).f, *arrays(), faulty)
    for (ending, source), note, quoted in zip(notes, lines[3::3], lines[4::3], strict=True):
        assert ": note: " in note
        assert note.endswith(ending)
        assert source in quoted


def test_all_before_the_fault_has_happened(capfd):
    body = """scf.for %i = %c0 to %n step %c4 {
      vector.print %i : index
      memref.store %x, %a[%i] : !row
    }"""
    a, g = arrays()
    assert index(8) in fault(minimlir.compile(program(body), checked=True).f, a, g, 99)[0]
    assert capfd.readouterr().out == "0\n4\n8\n"
    assert a.tolist() == [1, 0, 0, 0] * 2


def test_loops_that_are_known_to_be_safe_lose_their_checks():
    text = """func.func @f(%a: memref<4x64xf32>, %x: f32) {
      affine.for %i = 0 to 64 { affine.store %x, %a[3, %i] : memref<4x64xf32> }
      return
    }"""
    function = minimlir.compile(text, checked=True).f
    assert (
        "call @minimlir.check.record_fault"
        not in function.inspect(np.zeros((4, 64), "f"), 1.0).mlir
    )


def test_a_loop_with_checks_is_still_vectorised():
    body = "scf.for %i = %c0 to %n step %c1 { memref.store %x, %a[%i] : !row }"
    inspected = minimlir.compile(program(body), threads=1, checked=True).f.inspect(*arrays(), 8)
    assert "vector.store" in inspected.mlir.partition("func.func @f(")[2]


def test_leaks_are_warnings_but_results_are_not_leaks(capfd):
    text = """func.func @f(%n: index, %free: i1) -> memref<?xi8> {
      affine.for %i = 0 to 3 { %lost = memref.alloc(%n) : memref<?xi16> }
      %kept = memref.alloc(%n) : memref<?xi8>
      scf.if %free { memref.dealloc %kept : memref<?xi8> }
      return %kept : memref<?xi8>
    }"""
    function = minimlir.compile(text, checked=True).f
    assert function(5, False).shape == (5,)
    first, *rest = capfd.readouterr().err.splitlines()
    assert first.startswith("<input>:2:")
    assert first.endswith(
        "warning: memory leak: 30 bytes in 3 buffers allocated here and never freed"
    )
    assert len(rest) == 2
    assert "returning a buffer that has been freed" in fault(function, 5, True)[0]


def test_threads_each_get_their_own_fault():
    body = """%b = memref.alloc(%c4) : !row
    memref.store %x, %b[%c1] : !row
    func.call @drop(%b) : (!row) -> ()
    %y = memref.load %a[%n] : !row"""
    function, found = minimlir.compile(program(body), checked=True).f, {}

    def work(n):
        found[n] = {fault(function, *arrays(), n)[0].partition("error: ")[2] for _ in range(50)}

    threads = [threading.Thread(target=work, args=[n]) for n in range(10, 14)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {n: {index(n)} for n in range(10, 14)}


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_no_false_alarm_in_programs(path, capfd):
    minimlir.compile(path, checked=True).main()
    assert anonymous(capfd.readouterr().out) == path.with_suffix(".expected").read_text()


def test_no_false_alarm_in_view_chains():
    chains = {f"chain{seed}": Chain(seed, f"chain{seed}") for seed in range(40)}
    text = "\n".join(str(chain.function) for chain in chains.values())
    library = minimlir.compile(text, opt_level=0, checked=True)
    for name, chain in chains.items():
        np.testing.assert_array_equal(library[name](chain.base, *chain.numbers), chain.expected)


def run(body, *flags):
    start = "func.func @main() {\n%c1 = arith.constant 1 : index\nvector.print %c1 : index"
    text = f"{start}\n{body}\nreturn\n}}"
    return subprocess.run(["minimlir-run", "-", *flags], input=text, capture_output=True, text=True)


# No farther, since AArch64 ignores the top byte of an address.
WILD = """%m = memref.alloc() : memref<4xindex>
%far = arith.constant 0x4000000000000 : index
%y = memref.load %m[%far] : memref<4xindex>
vector.print %y : index"""


def test_the_command_exits_with_1_after_earlier_output():
    done = run(WILD, "--check")
    assert (done.returncode, done.stdout) == (1, "1\n")
    assert done.stderr.splitlines()[0] == f"<stdin>:6:6: error: {index(2**50, 4)}"


def test_a_leak_leaves_the_status_alone():
    done = run("%m = memref.alloc() : memref<4xi8>", "--check")
    assert done.returncode == 0
    assert "warning: memory leak: 4 bytes in 1 buffer" in done.stderr


def test_a_crash_suggests_checking():
    done = run(WILD, "-O0")
    assert done.returncode > 128
    assert done.stdout.startswith("1\n")
    assert "the program crashed" in done.stderr
    assert "--check" in done.stderr


@pytest.mark.parametrize("n", [3, 4])
def test_runtime_verification_runs_in_upstreams_runner(n, upstream_runner):
    module = minimlir.parse(f"""func.func @main() {{
      %n = arith.constant {n} : index
      %m = memref.alloca(%n) : memref<?xf32>
      %c = memref.cast %m : memref<?xf32> to memref<3xf32>
      return
    }}""")
    minimlir.run_passes(module, "generate-runtime-verification,lower-to-llvm")
    done = subprocess.run(upstream_runner, input=str(module), capture_output=True, text=True)
    assert (done.returncode != 0) == ("dimension 0 has size 4, not 3" in done.stdout) == (n == 4)


def test_the_overflow_of_a_wide_division_is_spelled_as_a_power():
    divide = minimlir.compile(
        """func.func @f(%divisor: i64) {
          %lowest = arith.constant 0x8000000000000000000000000000000000 : i136
          %wide = arith.extsi %divisor : i64 to i136
          %quotient = arith.divsi %lowest, %wide : i136
          return
        }""",
        checked=True,
    ).f
    divide(2)
    with pytest.raises(minimlir.Error, match=r"division of -2\^135 by -1 overflows i136"):
        divide(-1)
