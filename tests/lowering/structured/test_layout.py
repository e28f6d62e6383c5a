"""Padding, promotion and changes of rank, on random programs, with the interpreter as the judge."""

import random
import re

import pytest
from linalg_graphs import Graph

import minimlir
from minimlir.comparison import compare_modules

ANY = "!transform.any_op"
COMBINERS = {
    "f32": {"arith.addf": "0.0", "arith.mulf": "1.0", "arith.maximumf": "0xFF800000"},
    "i8": {"arith.addi": "0", "arith.andi": "-1", "arith.maxsi": "-128", "arith.divsi": "1"},
}


def shaped(shape, element="f32", kind="tensor"):
    return f"{kind}<{''.join(f'{n}x' for n in shape)}{element}>"


def script(name, step, results=1):
    return f"""
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {ANY}) {{
        %op = transform.structured.match ops{{["{name}"]}} in %root : ({ANY}) -> {ANY}
        transform.structured.{step} : ({ANY}) -> ({", ".join([ANY] * results)})
        transform.yield
      }}
    }}"""


def judged(text, passes="", schedule="", calls=8):
    """Gives the rewritten program's text, once it has been seen to give the same results."""
    after = minimlir.parse(text + schedule)
    erase = "test-transform-dialect-erase-schedule"
    minimlir.run_passes(after, passes or f"transform-interpreter,{erase}")
    outcome = compare_modules(minimlir.parse(text), minimlir.parse(str(after)), calls=calls)
    assert outcome, f"{outcome}\n{text}{schedule}"
    return str(after)


def generic(indexing, loops, values, types, body, result=""):
    dims = ", ".join(f"d{n}" for n in range(loops))
    maps = [f"affine_map<({dims}) -> ({', '.join(f'd{n}' for n in m)})>" for m in indexing]
    kinds = ['"parallel"' if n in indexing[-1] else '"reduction"' for n in range(loops)]
    return f"""linalg.generic {{indexing_maps = [{", ".join(maps)}],
        iterator_types = [{", ".join(kinds)}]}}
        ins({", ".join(values[:-1])} : {", ".join(types[:-1])}) outs({values[-1]} : {types[-1]}) {{
      {body}
    }} {result}"""


def on_slices(r, element, combiner, kind):
    """A generic on slices, some of whose sizes are dynamic and at most 3."""
    sizes = r.choices([1, 2, 3, "?"], k=r.randint(1, 3))
    loops = range(len(sizes))
    indexing = [r.sample(loops, k) for k in (len(sizes), *r.choices(range(len(sizes) + 1), k=2))]
    lines, types, arguments = ["%n = affine.min affine_map<(n) -> (n, 3)>(%size)"], [], []
    for n, dims in enumerate(indexing):
        whole, part = (
            shaped(s, element, kind) for s in ([4] * len(dims), [sizes[d] for d in dims])
        )
        lists = [[1] * len(dims), [str(sizes[d]).replace("?", "%n") for d in dims], [1] * len(dims)]
        if kind == "memref" and dims:
            strides = [4**power for power in reversed(range(len(dims)))]
            part = f"{part[:-1]}, strided<{strides}, offset: {sum(strides)}>>"
        take = "memref.subview" if kind == "memref" else "tensor.extract_slice"
        where = "".join(map(str, lists)).replace("'", "")
        lines.append(f"%s{n} = {take} %a{n}{where} : {whole} to {part}")
        types.append(part)
        arguments.append(f"%a{n}: {whole}" + " {llvm.noalias}" * (kind == "memref"))
    body = f"""^bb0(%x: {element}, %y: {element}, %old: {element}):
      %term = {combiner} %x, %y : {element}
      %new = {combiner} {r.choice(["%old, %term", "%old, %x", "%y, %x"])} : {element}
      linalg.yield %new : {element}"""
    result, end = (f"-> {types[2]}", f"%r : {types[2]}") if kind == "tensor" else ("", "")
    made = generic(indexing, len(sizes), ["%s0", "%s1", "%s2"], types, body, result)
    head = f"func.func @main(%size: index, {', '.join(arguments)}) {result} {{"
    return "\n".join([head, *lines, "%r = " * bool(end) + made, f"return {end}", "}"]), len(sizes)


@pytest.mark.parametrize("first_seed", [0])
def test_padding_changes_no_result_or_is_refused(first_seed):
    padded = refused = 0
    for seed in range(first_seed, first_seed + 60):
        r = random.Random(seed)
        combiner, neutral = r.choice([*COMBINERS[element := r.choice([*COMBINERS])].items()])
        text, loops = on_slices(r, element, combiner, "tensor")
        others = [*COMBINERS[element].values()]
        values = ", ".join(f"{r.choice([neutral] * 9 + others)} : {element}" for _ in range(3))
        dims = r.sample(range(loops), r.randint(1, loops))
        step = f"""pad %op pad_to_multiple_of {r.choices([1, 2, 4], k=len(dims))}
            {r.choice(["", "", "use_prescribed_tensor_shapes"])}
            {{padding_values = [{values}], padding_dimensions = {dims},
              nofold_flags = {r.choices([0, 0, 1], k=3)},
              copy_back_op = "{r.choice(["none", "linalg.copy"])}"}}"""
        try:
            padded += "tensor.pad" in judged(text, schedule=script("linalg.generic", step, 3))
        except minimlir.Error as error:
            assert "might change a result" in str(error)
            refused += 1
    assert padded >= 20 and refused >= 5


@pytest.mark.parametrize("seed", range(12))
def test_promotion_and_loops_change_no_result(seed):
    r = random.Random(seed)
    text, loops = on_slices(r, "i8", "arith.addi", "memref")
    flags = r.sample(["use_alloca", "use_original_subview_size", "alignment = 32"], r.randrange(3))
    step = f"promote %op {{{', '.join([f'operands_to_promote = {[0, 2][: seed % 3]}', *flags])}}}"
    assert "linalg.copy" in judged(text, schedule=script("linalg.generic", step))
    nest = judged(text, schedule=script("linalg.generic", "convert_to_loops %op"))
    assert nest.count("scf.for") == loops


@pytest.mark.parametrize("seed", range(20))
def test_lowered_packs_and_unpacks(seed):
    r = random.Random(seed)
    shape = r.choices([1, 2, 3, 5], k=r.randint(1, 3))
    dims = range(len(shape))
    tiled, order = r.sample(dims, r.randint(1, len(dims))), r.sample(dims, len(dims))
    tiles = {dim: r.choice([1, 2, 5]) for dim in (dims if seed % 3 else tiled)}
    packed = [*(-(-shape[d] // tiles.get(d, 1)) for d in order), *tiles.values()]
    plain, tiled_type = shaped(r.choice([n, n, "?"]) for n in shape), shaped(packed)
    how = f"outer_dims_perm = {order} inner_dims_pos = {[*tiles]} inner_tiles = {[*tiles.values()]}"
    text = f"""
    func.func @main(%x: {shaped(shape)}, %p: {tiled_type}, %v: f32) -> ({tiled_type}, {plain}) {{
      %c = tensor.cast %x : {shaped(shape)} to {plain}
      %0 = linalg.pack %c padding_value(%v : f32) {how} into %p : {plain} -> {tiled_type}
      %1 = linalg.unpack %p {how} into %c : {tiled_type} -> {plain}
      return %0, %1 : {tiled_type}, {plain}
    }}"""
    for name, results in ("pack", 3), ("unpack", 4):
        schedule = script(f"linalg.{name}", f"lower_{name} %op", results)
        assert f"linalg.{name}" not in judged(text, schedule=schedule, calls=2)


@pytest.mark.parametrize("option", ["", "{use-rank-reducing-slices}"])
@pytest.mark.parametrize("seed", range(8))
def test_no_generic_keeps_a_size_of_one(seed, option):
    text = Graph(seed, sizes=(1, 1, 2, 3)).text(length=5)
    passes = f"linalg-generalize-named-ops,linalg-fold-unit-extent-dims{option}"
    for line in judged(text, passes, calls=2).splitlines():
        assert not re.search(r"linalg\.generic.*[<x]1x", line)


@pytest.mark.parametrize("width", [5, 7, "?"])
@pytest.mark.parametrize("option", ["", "{use-rank-reducing-slices}"])
def test_a_window_of_one_need_not_reach_the_end_of_its_input(width, option):
    x, w, y = (shaped([1, n, 1], "i8") for n in (width, 1, 5))
    text = f"""func.func @main(%x: {x}, %w: {w}, %y: {y}) -> {y} {{
      %0 = linalg.conv_1d_nwc_wcf ins(%x, %w : {x}, {w}) outs(%y : {y}) -> {y}
      return %0 : {y}
    }}"""
    passes = f"linalg-generalize-named-ops,linalg-fold-unit-extent-dims{option}"
    assert f"outs(%{'extracted_slice' if option else 'collapsed'}" in judged(text, passes, calls=40)


@pytest.mark.parametrize("seed", range(40))
def test_specialized_generics(seed):
    """Near misses of named ops, among ones that are named ops with their loops in any order."""
    r = random.Random(seed)
    loops = r.sample(range(3), 3)
    m, n, k = loops
    total = "%t = arith.mulf %y, %x : f32\n%new = arith.addf %t, %old : f32"
    name, indexing, lines = r.choice(
        [
            ("matmul", [[m, k], [k, n], [m, n]], total),
            ("batch_matvec", [[n, m, k], [n, k], [n, m]], total),
            ("sub", [loops] * 3, "%new = arith.subf %x, %y : f32"),
            ("max", [loops] * 3, "%new = arith.maximumf %y, %x : f32"),
        ]
    )
    if is_changed := seed % 2:
        r.choice(indexing).reverse() if r.random() < 0.6 else None
        lines = lines.replace(*r.choice([("%x", "%old"), ("%y", "%x"), ("%x, %y", "%y, %x")]))
    types = [shaped([2] * len(dims)) for dims in indexing]
    body = f"^bb0(%x: f32, %y: f32, %old: f32):\n{lines}\nlinalg.yield %new : f32"
    text = f"""func.func @main(%a: {types[0]}, %b: {types[1]}, %c: {types[2]}) -> {types[2]} {{
      %r = {generic(indexing, 3, ["%a", "%b", "%c"], types, body, f"-> {types[2]}")}
      return %r : {types[2]}
    }}"""
    assert f"linalg.{name} " in judged(text, "linalg-specialize-generic-ops", calls=3) or is_changed


@pytest.mark.parametrize("first_seed", [0])
def test_slices_fold_into_transfers(first_seed):
    reads = writes = 0
    for seed in range(first_seed, first_seed + 30):
        r = random.Random(seed)
        sizes = [r.choice([1, 2]), r.choice([1, 2, 3]), r.choice([2, 3])]
        where = f"[%i, {r.randrange(2)}, 0] {sizes} {r.choices([1, 1, 1, 2], k=3)}"
        shape = [n for n in sizes if n > 1 or r.random() < 0.4]
        lanes = [n + (r.random() < 0.15) for n in shape]
        whole, part, vector = shaped([4, 6, 5]), shaped(shape), shaped(lanes, kind="vector")
        at = ", ".join(r.choice(["%c0"] * 7 + ["%i"]) for _ in shape)
        text = f"""
        func.func @main(%t: {whole}, %u: {part}, %v: {vector}, %p: f32, %b: i1)
            -> ({vector}, {whole}) {{
          %c0 = arith.constant 0 : index
          %i = arith.index_castui %b : i1 to index
          %s = tensor.extract_slice %t{where} : {whole} to {part}
          %0 = vector.transfer_read %s[{at}], %p : {part}, {vector}
          %w = vector.transfer_write %v, %u[{at}] : {vector}, {part}
          %1 = tensor.insert_slice %w into %t{where} : {part} into {whole}
          return %0, %1 : {vector}, {whole}
        }}"""
        after = judged(text, "fold-tensor-subset-ops", calls=4)
        reads += "extract_slice" not in after
        writes += "insert_slice" not in after
    assert 5 <= reads < 30 and 5 <= writes < 30
