"""Bugs that show only at large sizes or on several threads, and counterexamples in files."""

import json
import subprocess

import pytest

import minimlir
from minimlir.comparison import compiled, search
from minimlir.comparison.report import saved_counterexample
from minimlir.comparison.saved import Saved


def compare(folder, before, after, *flags):
    for name, text in ("a", before), ("b", after):
        (folder / name).write_text(text)
    command = ["minimlir-compare", "a", "b", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def doubling(bounds, rank):
    """The first loop has the `bounds`."""
    at = ", ".join(f"%i{d}" for d in range(rank))
    sizes = (
        f"%c{d} = arith.constant {d} : index %n{d} = memref.dim %a, %c{d} : !m" for d in range(rank)
    )
    loops = (f"affine.for %i{d} = 0 to {f'%n{d}' if d else bounds} {{" for d in range(rank))
    return f"""!m = memref<{"?x" * rank}f32>
    func.func @f(%a: !m) {{ {" ".join(sizes)} {" ".join(loops)}
      %x = affine.load %a[{at}] : !m  %y = arith.addf %x, %x : f32  affine.store %y, %a[{at}] : !m
    {"}" * rank} return }}"""


@pytest.mark.parametrize(("tile", "rank"), [(32, 1), (256, 1), (64, 2), (256, 2), (1024, 3)])
def test_a_lost_tile_is_found(tile, rank):
    one_tile = f"min affine_map<()[n] -> (n, {tile})>()[%n0]"
    assert minimlir.compare(doubling("%n0", rank), doubling(one_tile, rank)).differs


def test_a_step_and_an_integer_argument_count_too():
    text = """func.func @f(%n: index) -> i1 {{ %no = arith.constant false
      %odd = affine.for %i = 0 to %n step {} iter_args(%x = %no) -> i1 {{
        %y = arith.cmpi eq, %x, %no : i1  affine.yield %y : i1 }}
      return %odd : i1 }}""".format
    assert "%n = 301" in str(minimlir.compare(text(300), text(301)))


def product(op="addf", flags="", k="%k", depth=64, rows="affine.for %i = 0 to 64"):
    return f"""!s = memref<64x64xf32>
    func.func @f(%a: !s, %b: !s, %c: !s {{llvm.noalias}}) {{
      {rows} {{ affine.for %j = 0 to 64 {{ affine.for %k = 0 to {depth} {{
        %x = affine.load %a[%i, {k}] : !s  %y = affine.load %b[{k}, %j] : !s
        %z = affine.load %c[%i, %j] : !s
        %p = arith.mulf %x, %y {flags} : f32  %s = arith.{op} %z, %p {flags} : f32
        affine.store %s, %c[%i, %j] : !s }} }} }}
      return }}"""


@pytest.fixture
def few_steps(monkeypatch):
    """The interpreter gives up at once, which saves seconds."""
    monkeypatch.setattr(search, "STEPS", 30)
    monkeypatch.setattr(search, "SHORT_CALL", 30)


REASSOC = "fastmath<reassoc>"


@pytest.mark.parametrize(
    ("before", "after", "report"),
    [
        (product(), product(rows="affine.parallel (%i) = (0) to (64)"), "as machine code"),
        (product(), product("subf"), "%c[0, 0] was"),
        (product(), product(k="63 - %k"), "differs"),
        (product(flags=REASSOC), product(k="63 - %k"), "no difference"),
        (product(flags=REASSOC), product(depth=63), "±"),
        (product(), product(depth=65), "index 64 is out of bounds"),
    ],
    ids=["right", "wrong", "reordered", "may be reordered", "lost term", "out of bounds"],
)
def test_long_calls_run_as_machine_code(few_steps, before, after, report):
    assert report in str(minimlir.compare(before, after))


COUNTING = """memref.global @g : memref<i32> = dense<0>
func.func private @external()
func.func @f() -> memref<2xi32> {{
  %g = memref.get_global @g : memref<i32>  %one = arith.constant 1 : i32
  affine.for %i = 0 to 100 {{
    %x = affine.load %g[] : memref<i32>  %y = arith.addi %x, %one : i32
    affine.store %y, %g[] : memref<i32> }}
  %r = memref.alloc() : memref<2xi32>  affine.store %one, %r[0] : memref<2xi32>
  {}
  return %r : memref<2xi32> }}""".format
ENDLESS = """scf.while : () -> () { %t = arith.constant true  scf.condition(%t) }
  do { memref.store %one, %g[] : memref<i32>  scf.yield }"""
CRASH = "%p = llvm.mlir.zero : !llvm.ptr  llvm.store volatile %one, %p : i32, !llvm.ptr"


@pytest.mark.parametrize(
    ("before", "after", "report"),
    [
        ("", "affine.store %one, %r[1] : memref<2xi32>", "no difference"),
        ("", "affine.store %one, %g[] : memref<i32>", "@g was 100, and is now 1"),
        ("vector.print %one : i32", "", "printed"),
        ("", CRASH, "its machine code crashes"),
        ("", ENDLESS, "it no longer ends"),
        (ENDLESS, "", "not tried: every call was too long"),
        ("func.call @external() : () -> ()", "", "@external is external"),
    ],
    ids=["uninitialised", "global", "output", "crash", "endless", "was endless", "external"],
)
def test_all_that_machine_code_does_counts(few_steps, monkeypatch, before, after, report):
    if ENDLESS in (before, after):
        monkeypatch.setattr(compiled, "_GRACE", 2)
        monkeypatch.setattr(compiled, "_SLOWDOWN", 0)
    if before == ENDLESS:
        monkeypatch.setattr(search, "_FIRST_SECONDS", 2)
    assert report in str(minimlir.compare(COUNTING(before), COUNTING(after)))


def looping(loop, body):
    return f"""!m = memref<8xi32>
    func.func @f(%x: !m {{llvm.noalias}}, %y: !m {{llvm.noalias}}, %total: memref<i32>) {{
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c7 = arith.constant 7 : index
      {loop} {{ %v = memref.load %x[%i] : !m  {body} }}
      return }}"""


SERIAL = "scf.for %i = %c0 to %c7 step %c1"
PARALLEL = "scf.parallel (%i) = (%c0) to (%c7) step (%c1)"
ATOMIC = "%old = memref.atomic_rmw {} %v, %total[] : (i32, memref<i32>) -> i32\n".format
KEEP_OLD = "memref.store %old, %y[%i] : !m\n"
SHIFT = "%j = arith.addi %i, %c1 : index  memref.store %v, %x[%j] : !m\n"
PLAIN_SUM = """%old = memref.load %total[] : memref<i32>  %new = arith.addi %old, %v : i32
  memref.store %new, %total[] : memref<i32>"""


@pytest.mark.parametrize("atomic", [ATOMIC("addi"), ATOMIC("assign"), ATOMIC("addi") + KEEP_OLD])
def test_an_atomic_op_excuses_only_what_depends_on_it(atomic):
    assert minimlir.compare(looping(SERIAL, atomic), looping(PARALLEL, atomic))
    shift = SHIFT + atomic.replace("%v", "%one").replace(
        "%old =", "%one = arith.constant 1 : i32 %old ="
    )
    assert "%x[" in str(minimlir.compare(looping(SERIAL, shift), looping(PARALLEL, shift)))


def test_a_lost_update_is_a_race_although_no_order_shows_it():
    racy = looping(PARALLEL, PLAIN_SUM)
    assert "data race" in str(minimlir.compare(looping(PARALLEL, ATOMIC("addi")), racy))
    assert minimlir.compare(racy, racy)


def test_a_race_in_the_first_program_excuses_no_other_buffer():
    before = looping(PARALLEL, ATOMIC("assign") + "memref.store %v, %y[%i] : !m")
    after = before.replace("%y[%i]", "%y[%c0]").replace(PARALLEL, SERIAL)
    ordered = before.replace("assign %v", "assign %w").replace(
        "%old", "%w = arith.index_cast %i : index to i32 %old"
    )
    assert minimlir.compare(ordered, after).differs


def test_nothing_compared_is_no_success(tmp_path):
    before, after = (f"func.func @f(%x: {type}) {{ return }}" for type in ("i32", "f32"))
    assert compare(tmp_path, before, after).returncode == 4


ORDER = """!m = memref<?x2xf32, strided<[?, ?], offset: ?>>
memref.global @g : memref<i8>
func.func @f(%a: !m, %b: !m, %t: tensor<2xi7>, %x: f32) -> (f32, i8) {{
  %p = memref.get_global @g : memref<i8>  %g = affine.load %p[] : memref<i8>
  {} {} return %r, %g : f32, i8 }}""".format
LOAD, STORE = "%r = affine.load %a[1, 1] : !m", "affine.store %x, %b[1, 0] : !m"
NAN = """func.func @f(%x: f32) -> i1 {{ %b = arith.bitcast %x : f32 to i32
  %nan = arith.cmpf uno, %x, %x : f32  %odd = arith.trunci %b : i32 to i1
  %r = arith.andi %nan, %odd : i1  %no = arith.constant false  return {} : i1 }}""".format


@pytest.mark.parametrize(
    ("before", "after"),
    [(ORDER(LOAD, STORE), ORDER(STORE, LOAD)), (NAN("%no"), NAN("%r"))],
    ids=["overlap", "bits of a NaN"],
)
def test_a_counterexample_is_saved_and_replayed(tmp_path, before, after):
    found = compare(tmp_path, before, after, "--save", "saved", "--calls=2000")
    again = compare(tmp_path, before, after, "--replay", "saved")
    assert (found.returncode, again.returncode, again.stdout) == (3, 3, found.stdout)
    fixed = compare(tmp_path, before, before, "--replay", "saved")
    assert (fixed.returncode, fixed.stdout) == (0, "@f: no difference in 1 call\n")


def test_a_counterexample_of_machine_code_is_replayed(few_steps):
    modules = [*map(minimlir.parse, (product(), product("subf")))]
    found = search.compare_modules(*modules)
    saved = Saved(saved_counterexample(found).encode(), "saved")
    assert str(search.compare_modules(*modules, replay=saved)) == str(found)


def test_a_damaged_or_foreign_file_is_refused(tmp_path):
    before, after = NAN("%odd"), NAN("%no")
    compare(tmp_path, before, after, "--save", "saved")
    other = compare(tmp_path, *["func.func @f(%x: i8) { return }"] * 2, "--replay", "saved")
    assert (other.returncode, "argument 0 was not saved as i8" in other.stderr) == (1, True)
    text = (tmp_path / "saved").read_text()
    changed = text.replace(json.loads(text)["arguments"][0]["bytes"], "00000000")
    for damaged in text[:40], "[]", changed:
        (tmp_path / "saved").write_text(damaged)
        done = compare(tmp_path, before, after, "--replay", "saved")
        assert (done.returncode, "saved is damaged" in done.stderr) == (1, True), done.stderr


def test_arguments_that_fit_are_sought():
    text = """!t = tensor<?x?x?xf32>
    func.func @f(%part: !t, %whole: !t, %n: index) -> !t {{
      %a = arith.constant 4 : index  %b = arith.constant 1 : index
      %r = tensor.insert_slice %part into %whole[0, {}, 1] [%a, %b, %n] [1, 1, 1] : !t into !t
      return %r : !t }}""".format
    assert minimlir.compare(text(1), text(1))
    assert minimlir.compare(text(1), text(0)).differs
