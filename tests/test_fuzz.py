"""A short, seeded run of the fuzzer in tests/fuzz, and proof that its oracle can fail."""

from contextlib import closing
from random import Random

import pytest
from fuzz.compiler import Compiler
from fuzz.mutator import Mutator
from fuzz.oracle import Case, Fault, check, kind_of, reduced
from fuzz.seeds import FOLDERS, files_in, seeds_of

from minimlir.lowering.pipelines import PASSES
from minimlir.rewrite.passes import Pass, Pipeline

IDENTITY = "func.func @f(%a: i32) -> i32 { return %a : i32 }"


@pytest.fixture(scope="module")
def compiler():
    with closing(Compiler()) as compiler:
        yield compiler


def test_mutants_give_a_diagnostic_or_sound_ir(compiler):
    random = Random(0)
    files = random.sample(files_in(FOLDERS), 25)
    mutator = Mutator([seed for path in files for seed in seeds_of(path)], random)
    outcomes = set()
    for case in (mutator.case() for _ in range(300)):
        try:
            outcomes.add(check(case, compiler))
        except Exception as error:
            error.add_note(str(case))
            raise
    assert {"refused", "compiled", "executed"} <= outcomes


def test_a_pass_that_breaks_the_ir_is_noticed(compiler, monkeypatch):
    def drop_returns(module):
        next(op for op in module.walk() if op.name == "func.return").erase()

    monkeypatch.setitem(PASSES, "drop-returns", Pass(drop_returns, ""))
    assert check(Case(IDENTITY, ()), compiler) == "executed"
    with pytest.raises(Fault, match="the output of drop-returns"):
        check(Case(IDENTITY, ("drop-returns",)), compiler)


def test_an_inner_pass_that_breaks_the_ir_is_noticed(compiler, monkeypatch):
    def swap_ops(module):
        block = next(op for op in module.walk() if op.name == "func.return").block
        block.insert(block.first.next, block.first)

    monkeypatch.setitem(PASSES, "swap", Pass(swap_ops, ""))
    monkeypatch.setitem(PASSES, "there-and-back", Pass(Pipeline("swap", "swap"), ""))
    text = """func.func @f() -> i8 {
      %x = arith.constant 1 : i8  %y = arith.addi %x, %x : i8  return %y : i8 }"""
    with pytest.raises(Fault, match="the output of swap"):
        check(Case(text, ("there-and-back",)), compiler)


def test_a_pass_that_changes_a_result_is_noticed(compiler, monkeypatch):
    def return_first(module):
        end = next(op for op in module.walk() if op.name == "func.return")
        end.operands[0].replace_uses(end.block.arguments[0])

    monkeypatch.setitem(PASSES, "return-first", Pass(return_first, ""))
    second = "func.func @f(%a: i32, %b: i32) -> i32 { return %b : i32 }"
    case = Case(f"{second}\n{IDENTITY.replace('@f', '@g')}", ("return-first",))
    with pytest.raises(Fault, match="return-first changes") as fault:
        check(case, compiler)
    assert reduced(case, kind_of(fault.value), compiler).text.count("func.func") == 1


def test_a_refusal_and_an_abort_of_llvm_are_noticed(compiler):
    assert "cannot read" in compiler.complaint("define nonsense", [])
    foreign = "define i32 @f() { %id = call i32 @llvm.amdgcn.workitem.id.x() ret i32 %id }"
    assert "Abort" in compiler.complaint(foreign, ["f"])
    assert compiler.complaint("define void @f() { ret void }", ["f"]) == ""


ENCODED = "tensor<2xi32, affine_map<(i) -> (i)>>"
TURNED = "memref<?x3xf32, affine_map<(i, j) -> (j, i)>>"
OPEN = "memref<2x2xi32, strided<[?, ?], offset: ?>>"
RESHAPE = """(%m: memref<4x{0}>, %s: memref<1xi8>) -> memref<?x{0}> {{
  %y = memref.reshape %m(%s) : (memref<4x{0}>, memref<1xi8>) -> memref<?x{0}>
  return %y : memref<?x{0}> }}""".format
SHIFTED = "memref<2xi32, affine_map<(d0)[s0] -> (d0 + s0)>>"
BITS, VAST = "memref<?x?xi1>", "memref<8xvector<4294967295xi32>>"
HOLLOW, REPEATED = f"{2**62}x{2**62}x0xi8", "memref<4xf32, strided<[0]>>"
ONCE_FAULTS = {  # Each key starts with the pass to run.
    "convert-func-to-llvm": "(%x: i32) attributes {CConv = #llvm.cconv<fastcc>} { return }",
    "optimize": f"""(%a: {BITS}, %b: {BITS}, %c: {BITS} {{llvm.noalias}}) {{
      linalg.matmul ins(%a, %b : {BITS}, {BITS}) outs(%c : {BITS}) return }}""",
    "linalg-fuse-elementwise-ops": """(%n: i32) -> f8E8M0FNU {
      %x = arith.sitofp %n : i32 to f64 %y = arith.truncf %x : f64 to f8E8M0FNU
      return %y : f8E8M0FNU }""",
    "buffer-deallocation-pipeline beyond its buffer": """(%m: memref<1xf32>) -> memref<2xf32> {
      %y = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [1]
        : memref<1xf32> to memref<2xf32>
      return %y : memref<2xf32> }""",
    "cse of far memory": """(%m: memref<4xf32, 1>, %i: index, %k: vector<4xi1>, %v: vector<4xf32>) {
      %y = vector.expandload %m[%i], %k, %v
        : memref<4xf32, 1>, vector<4xi1>, vector<4xf32> into vector<4xf32>
      vector.compressstore %m[%i], %k, %y : memref<4xf32, 1>, vector<4xi1>, vector<4xf32>
      return }""",
    "mem2reg": """(%c: i1, %x: index) -> index {
      %slot = memref.alloca() : memref<index> llvm.cond_br %c, ^write, ^join
      ^write: memref.store %x, %slot[] : memref<index> llvm.br ^join
      ^join: %y = memref.load %slot[] : memref<index> return %y : index }""",
    "canonicalize of an unsigned element": """(%i: index) -> ui8 {
      %t = arith.constant dense<3> : tensor<2xui8> %y = tensor.extract %t[%i] : tensor<2xui8>
      return %y : ui8 }""",
    "canonicalize of a vast result": """() -> tensor<1000000x1000000xi8> {
      %unused = arith.constant 0 : i8 %y = arith.constant dense<2> : tensor<1000000x1000000xi8>
      return %y : tensor<1000000x1000000xi8> }""",
    "canonicalize of a vast empty buffer": f"""() -> memref<{HOLLOW}> {{
      %unused = arith.constant 0 : i8 %y = memref.alloc() : memref<{HOLLOW}>
      return %y : memref<{HOLLOW}> }}""",
    "canonicalize of a vast empty tensor": f"""() -> tensor<{HOLLOW}> {{
      %unused = arith.constant 0 : i8 %y = arith.constant dense<> : tensor<{HOLLOW}>
      return %y : tensor<{HOLLOW}> }}""",
    "generate-runtime-verification": """(%m: memref<8xi8>) {
      %shift = arith.constant 11 : index %y = memref.view %m[%shift][] : memref<8xi8> to memref<i8>
      return }""",
    "one-shot-bufferize of a concat": """(%t: tensor<?x?xi8>, %u: tensor<?x?xi8>) {
      %y = tensor.concat dim(0) %t, %u : (tensor<?x?xi8>, tensor<?x?xi8>) -> tensor<?x?xi8>
      %m = bufferization.to_buffer %y : tensor<?x?xi8> to memref<?x?xi8> return }""",
    "one-shot-bufferize of a false cast": """(%t: tensor<?xi8>) -> tensor<3xi8> {
      %y = tensor.cast %t : tensor<?xi8> to tensor<3xi8> return %y : tensor<3xi8> }""",
    "convert-linalg-to-loops of a softmax": f"""(%m: {REPEATED}) {{
      linalg.softmax dimension(0) ins(%m : {REPEATED}) outs(%m : {REPEATED}) return }}""",
    "convert-linalg-to-loops": f"""(%x: {VAST}) {{
      linalg.add ins(%x, %x : {VAST}, {VAST}) outs(%x : {VAST}) return }}""",
    "convert-elementwise-to-linalg": """(%x: tensor<?xf32>) -> tensor<?xi1> {
      %p = ub.poison : tensor<?xf32> %y = arith.cmpf olt, %p, %x : tensor<?xf32>
      return %y : tensor<?xi1> }""",
    "convert-math-to-libm of fma": """(%x: f32, %y: f32) -> f32 {
      %z = math.fma %x, %y, %x : f32 return %z : f32 }""",
    "symbol-dce": f"""() {{ %t = memref.get_global @t : {SHIFTED} return }}
      memref.global constant @t : {SHIFTED} = dense<[1, 2]>""",
    "approximate-math": """() -> vector<2x2xf64> {
      %x = ub.poison : vector<2x2xf64> %y = math.sin %x : vector<2x2xf64>
      return %y : vector<2x2xf64> }""",
    "buffer-deallocation-pipeline": RESHAPE("f32"),
    "ownership-based-buffer-deallocation": RESHAPE("!llvm.ptr"),
    "sccp": f"""() -> i32 {{
      %t = memref.get_global @t : {OPEN} %y = affine.load %t[1, 0] : {OPEN} return %y : i32 }}
      memref.global constant @t : {OPEN} = dense<[[1, 2], [3, 4]]>""",
    "convert-math-to-libm": "(%x: f64) -> f64 { %y = math.erf %x : f64 return %y : f64 }",
    "one-shot-bufferize": f"""() -> {ENCODED} {{
      %y = arith.constant dense<[1, 2]> : {ENCODED} return %y : {ENCODED} }}""",
    "cse": f"(%n: index) -> {TURNED} {{ %y = memref.alloc(%n) : {TURNED} return %y : {TURNED} }}",
    "canonicalize": """(%x: f32) {
      %y = vector.broadcast %x : f32 to vector<99999x4611686018427387903xf32> return }""",
}


@pytest.mark.parametrize("name", ONCE_FAULTS)
def test_what_it_once_found(compiler, name):
    case = Case(f"func.func @f{ONCE_FAULTS[name]}", (name.split()[0],))
    assert check(case, compiler) != "refused"
