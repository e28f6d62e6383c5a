"""Building IR from nothing, and what is said of each likely mistake."""

import inspect
import pydoc
import re
from types import SimpleNamespace

import numpy as np
import pytest

import minimlir
from minimlir import extend
from minimlir.dialects import affine, arith, builtin, func, linalg, memref, scf, tensor
from minimlir.extend import DYNAMIC, F32, INDEX, AffineMap, Block, Builder, MemRefType, Type
from minimlir.ir.fields import PropField
from minimlir.ir.interned import Attribute
from minimlir.ir.registry import all_ops, is_built_in

ROW = MemRefType((DYNAMIC,), F32)


def function(types, body):
    module = builtin.Module()
    b = Builder(module.body.append(Block()))
    func.build_func(b, "f", types, lambda *arguments: body(b, *arguments))
    extend.verify(module)
    return module


def test_a_triangular_nest_and_a_reduction_run():
    def body(b, m, n, total):
        def add_to(i, j):
            here = AffineMap.identity(1)
            old = b.emit(affine.Load(m, here, [j]))
            return affine.Store(b.emit(arith.AddF(old, b.constant(1, F32))), m, here, [j])

        def row(i):
            return affine.build_for(b, i, n, 1, [], lambda j: add_to(i, j))

        affine.build_for(b, 0, n, 1, [], row)
        maps = [AffineMap.parse("(i) -> (i)"), AffineMap.parse("affine_map<(i) -> ()>")]
        linalg.build_generic(b, [m], [total], arith.AddF, maps, ["reduction"])

    row, total = np.zeros(4, np.float32), np.zeros((), np.float32)
    minimlir.compile(function([ROW, INDEX, Type.parse("memref<f32>")], body)).f(row, 4, total)
    assert (row.tolist(), total) == ([1, 2, 3, 4], 10)


def test_a_body_may_add_its_own_terminator():
    module = function([F32], lambda b, x: b.add(func.Return([x])))
    assert str(module.find(func.Func)[0].function_type) == "(f32) -> f32"


@pytest.fixture
def names():
    block = Block([F32, ROW, INDEX])
    own = dict(zip("xmi", block.arguments, strict=True), b=Builder(block))
    dialects = {"scf": scf, "memref": memref, "tensor": tensor}
    return vars(extend) | globals() | dialects | own


MISTAKES = """
arith.AddF(x, x, fastmath="fast") | AddF's 'fastmath' must be a set of words, such as {'fast'}
arith.AddF(x, x, fastmath={"quick"}) | from fast, reassoc
arith.TruncF(x, fastmath="fast") | must be a set of words
setattr(arith.AddF(x, x), "fastmath", "fast") | must be a set of words
setattr(arith.AddF(x, x), "lhs", None) | AddF's 'lhs' must be a Value, not None
arith.AddF(x, 1.0) | b.constant(1.0, type) makes one
arith.AddF(x, arith.AddF(x, x)) | b.emit(op) adds an op
arith.AddF(x, x, returns="f32") | Type.parse('f32') reads a type
arith.AddF(x) | needs its 'rhs'; it is called as AddF(lhs, rhs, *, fastmath=
arith.AddF(x, x, fast=True) | takes no 'fast'
arith.AddF(x, x, lhs=x) | is given its 'lhs' twice
arith.CmpF("lt", x, x) | must be one of 'false', 'oeq'
arith.Constant(1.0) | Attribute.parse(text) makes one
memref.Alloc(alignment=3, returns=ROW) | and is a power of two, not 3
affine.Load(m, "(i) -> (i)", [i]) | AffineMap.parse('(i) -> (i)') reads a map
affine.Load(m, AffineMap.identity(1), i) | Load's 'inputs' must be a list of Values
affine.Load(m, AffineMap.identity(1), [0]) | each of Load's 'inputs' must be a Value
affine.build_for(b, 0, 4.5, 1, [], print) | bound must be an int or a Value
scf.build_for(b, 0, 4, 1, [], print) | b.constant(0, type) makes one
linalg.build_generic(b, m, m, print) | `ins` must be a list of Values
linalg.build_generic(b, [m], [], print) | needs `outs`
linalg.build_generic(b, [m], [m], print, iterators="parallel") | 'reduction', not 'parallel'
memref.SubView.of(m, [0, 0], [1, 1]) | for each dimension of memref<?xf32>
memref.SubView.of(x, [0], [1]) | needs a strided memref, not f32
tensor.Empty.of([2, "?"], F32) | must be an int or a Value, not '?'
Op.named("linalg.matmull") | did you mean 'linalg.matmul'?
MemRefType((-1,), F32) | an unknown size is DYNAMIC
MemRefType((2**63,), F32) | cannot have the size
MemRefType([4, 6], F32) | not [4, 6]; write (4, 6)
MemRefType((None,), F32) | each item is an int or DYNAMIC
MemRefType((4,), "f32") | Type.parse('f32') reads a type
MemRefType((4,)) | needs its 'element'; it is called as MemRefType(shape, element, layout=None
MemRefType((4,), F32, AffineMap.identity(2)) | the layout has 2 dimensions, but the rank is 1
TensorType((4,), ROW) | a tensor cannot have elements of type
VectorType((DYNAMIC,), F32) | sizes must be positive
FunctionType([F32], ()) | write (f32,)
FloatType("float") | must be one of f16
IntegerType(-1) | must be at least 0
IntegerType(8, "unsigned") | must be '' or 's' or 'u'
Type.parse("f33") | 1:1: error: expected a Type, but found 'f33'
Type.parse("") | expected a Type, but found the end
Type.parse("f32 f32") | expected nothing more
MemRefType.parse("f32") | expected a MemRefType, but found f32
AffineMap.parse("(i) -> (j)") | 'j' is not one of the declared
AffineMap.selecting(1, [2]) | a map of 1 dimension cannot give d2
DenseAttr(TensorType((2,), F32), (1.0, 2.0)) | use DenseAttr.of_numbers
DenseAttr.of_numbers(TensorType((2,), F32), [1, 1, 1]) | needs 2 elements, not 3
func.Func("f", FunctionType((), ())).body.entry | add one with region.append(Block(types))
builtin.Module().body.append(arith.AddF(x, x)) | must be a Block, which holds the ops
Builder(builtin.Module().body) | must be a Block, such as op.body.entry, not <Region>
Builder().move_before(arith.AddF(x, x)).constant(1) | beside an op that is in no block
Block(F32) | must be a list of Types
Block().add_argument("f32") | Type.parse('f32')
Block().terminator | the block is empty
b.add(x) | must be an op
b.emit(memref.Store(x, m, [i])) | has no result for `emit` to give; use `add`
b.constant(1.5) | must be a whole number
b.constant("1", F32) | must be a number
b.constant(1, TensorType((DYNAMIC,), F32)) | needs a type of static shape
x.replace_uses(arith.AddF(x, x)) | b.emit(op)
memref.Store(x, m, [i]).result | has 0 results
verify(b) | must be an op
function([F32], lambda b, x: arith.AddF(x, x).result) | erased, or never added to a block
prop(int) | must be one such as INT64, FLOAT64
prop(FLOAT) | not <the Constraint that a type is a float>
prop(FLAG) | prop(FLAG, default=False)
prop(INT64, default="3") | the default of a property must be an int
operand(INT64) | must be a type, a class of types
one_of("up down") | one_of('up', 'down')
lowering.on(F32) | takes subclasses of Op or DialectType
type("T", (Op,), {})() | needs a name='dialect.op'
type("T", (Op,), {"x": result(same_as("y"))}, name="t.t") | 'y', which is no operand
type("T", (Op,), {"name": prop(STRING)}, name="t.t") | cannot have a field named 'name'
type("T", (Op,), {"block": prop(STRING)}, name="t.t") | cannot have a field named 'block'
type("T", (Type,), {}, name="t.t") | derive from DialectType
type("T", (DialectType,), {})() | needs a name='dialect.name'
type("T", (DialectType,), {}, name="t") | must be 'dialect.type'
type("T", (DialectType,), {}, name="llvm.t") | the llvm dialect is built in
declare(__annotations__={"n": int}) | T's 'n' must be declared by prop(kind)
declare(verify=prop(INT64)) | cannot have a parameter named 'verify'
declare(n=prop(INT64), syntax="$n") | must start with `<`
declare(n=prop(INT64), syntax="`<` `>`") | leaves out $n
declare(n=prop(INT64), syntax="`<` $n attr-dict `>`") | only an op can have
declare(n=prop(INT64, default=None)) | in a group such as (`,` $n^)?
declare(n=prop(FLAG, default=False)) | as in (`n` $n^)?
"""


def declare(**members):
    return type("T", (extend.DialectType,), members, name="t.t")


@pytest.mark.parametrize("line", MISTAKES.strip().splitlines())
def test_a_mistake_is_told_with_the_right_form(names, line):
    code, message = line.split(" | ")
    with pytest.raises((minimlir.Error, TypeError), match=re.escape(message)):
        eval(code, names)


def test_every_property_refuses_what_is_of_no_kind():
    fields = [f for kind in all_ops().values() for f in kind.declaration.fields.values()]
    props = [field for field in fields if isinstance(field, PropField)]
    assert len(props) > 300
    for field in props:
        for wrong in object(), [object()]:
            with pytest.raises(minimlir.Error, match=re.escape(f"{field.subject} must be")):
                field.__set__(SimpleNamespace(props={}), wrong)


def test_every_type_and_attribute_refuses_what_is_of_no_kind():
    all_ops()
    classes = [Attribute]
    for each in classes:
        classes += filter(is_built_in, each.__subclasses__())
    classes = [each for each in classes if each._fields]
    assert len(classes) > 30
    for each in classes:
        with pytest.raises(minimlir.Error, match=f"{each.__name__}'s '{each._fields[0]}' must be"):
            each(*[object()] * len(each._fields))


def test_values_are_held_in_one_form(names):
    x, m = names["x"], names["m"]
    assert "fastmath<fast>" in str(arith.AddF(x, x, fastmath=["fast"]))
    assert memref.SubView.of(m, [np.int64(1)], [2]).static_offsets == (1,)
    assert str(MemRefType((np.int64(71), True), F32)) == "memref<71x1xf32>"
    assert MemRefType((DYNAMIC,), F32, AffineMap.identity(1)) is ROW
    dense = extend.DenseAttr.of_numbers(Type.parse("tensor<2xf32>"), np.float32([1.5, 2]))
    assert dense is Attribute.parse("dense<[1.5, 2.0]> : tensor<2xf32>")
    assert dense.numbers() == [1.5, 2]


def test_constructors_show_their_parameters():
    assert [*inspect.signature(affine.Load).parameters] == ["memref", "map", "inputs", "returns"]
    assert [*inspect.signature(MemRefType).parameters] == ["shape", "element", "layout", "space"]
    shown = re.sub(r"[\s|']", "", pydoc.plaintext.document(arith.AddF))  # Pythons differ in those.
    assert "AddF(lhs:Value,rhs:Value,*,fastmath" in shown
    for kind in all_ops().values():
        assert inspect.signature(kind).parameters.keys() >= set(kind.declaration.positional)
