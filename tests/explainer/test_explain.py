"""What the explainer says of views is what NumPy finds."""

import itertools
import random

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from view_chains import Chain

import minimlir
from minimlir.explainer.equations import Equation, Term, is_solvable
from minimlir.explainer.places import is_contiguous, overlap, overlaps_itself


def explain(text, **bindings):
    return minimlir.explain(text, **bindings)


def evaluate(explanation, **names):
    """Run the printed NumPy lines, and give each view's array."""
    scope = {"np": np, "as_strided": as_strided, **names}
    for card in explanation._cards:
        exec(dict(card.facts)["numpy"], scope)
    return [scope[card.view.array] for card in explanation._cards]


def marked(card):
    cells = (cell for _, row in card.picture.rows for cell in row) if card.picture else ()
    return [cell for cell in cells if cell.kind not in ("free", "void", "gap")]


def check_claims(cards, arrays, is_exact):
    """Each array holds its elements' positions. "May" is allowed only if something is unknown."""
    unsure = set() if is_exact else {None}
    for card, array in zip(cards, arrays, strict=True):
        assert card.view.is_sound
        assert is_contiguous(card.view.layout) in {array.flags.c_contiguous, *unsure}
        assert overlaps_itself(card.view) in {len(np.unique(array)) < array.size, *unsure}
    for (a, ours), (b, theirs) in itertools.combinations(zip(cards, arrays, strict=True), 2):
        assert overlap(a.view, b.view) in {np.intersect1d(ours, theirs).size > 0, *unsure}


@pytest.mark.parametrize("first_seed", range(0, 300, 100))
def test_chains_match_numpy(first_seed):
    for seed in range(first_seed, first_seed + 100):
        chain = Chain(seed)
        numbers = {f"arg{k}": number for k, number in enumerate(chain.numbers, 1)}
        bound = explain(str(chain.function), arg0=chain.base.shape, **numbers)
        if not bound._cards:
            continue
        arrays = evaluate(bound, arg0=chain.base)
        np.testing.assert_array_equal(arrays[-1], chain.expected, str(bound), strict=True)
        check_claims(bound._cards, arrays, is_exact=True)
        for card, array in zip(bound._cards, arrays, strict=True):
            offset, sizes, strides = card.view.layout
            positions = offset + np.tensordot(strides, np.indices(sizes), 1)
            np.testing.assert_array_equal(positions, array)
            assert not array.size or np.shares_memory(array, chain.base)
            for cell in marked(card):
                assert {array[tuple(index)] for index in cell.elements} == {cell.position}
                assert array.flat[int(cell.text.rstrip("+"))] == cell.position
                assert (cell.kind == "shared") == ((array == cell.position).sum() > 1)
            if card.picture and all(cell.kind != "gap" for cell, _ in card.picture.key):
                assert {cell.position for cell in marked(card)} == set(array.flat)

        formal = explain(str(chain.function))
        unbound = evaluate(formal, arg0=chain.base, **numbers)
        for ours, theirs in zip(unbound, arrays, strict=True):
            np.testing.assert_array_equal(ours, theirs, str(formal), strict=True)
        check_claims(formal._cards, arrays, is_exact=False)
        if seed % 5 == 0:  # Binding the examples gives the picture that they gave.
            card = formal._cards[-1]
            again = explain(str(chain.function), **card.examples)._cards[-1]
            assert (again.picture, again.examples) == (card.picture, {})
            assert card.picture or "selects nothing" in card.caption


def test_equations_match_brute_force():
    rng = random.Random(0)
    for _ in range(500):
        lows = [rng.randint(-2, 2) for _ in range(rng.randint(0, 4))]
        terms = [Term(rng.randint(-9, 9), low, low + rng.randint(0, 3)) for low in lows]
        target = rng.randint(-15, 15)
        every = itertools.product(*(range(low, high + 1) for _, low, high in terms))
        wanted = [[*x] for x in every if np.dot(x, [term.stride for term in terms]) == target]
        assert sorted(Equation(terms).solutions(target, steps=10_000)) == wanted
        assert is_solvable(terms, target) == bool(wanted)


def test_a_hard_equation_is_left_undecided():
    rng = random.Random(0)
    terms = [Term(rng.randrange(2**50), 0, 1) for _ in range(40)]
    assert is_solvable(terms, sum(term.stride for term in terms) // 2) is None


def test_views_of_bytes_match_numpy():
    explanation = explain(
        """func.func @f(%bytes: memref<32xi8>, %shift: index, %n: index) {
          %words = memref.view %bytes[%shift][%n] : memref<32xi8> to memref<?x2xi16>
          %back = memref.reinterpret_cast %words to offset: [4], sizes: [3], strides: [-2]
              : memref<?x2xi16> to memref<3xi16, strided<[-2], offset: 4>>
          return
        }""",
        shift=6,
        n=3,
    )
    data = np.arange(32, dtype=np.int8)
    words, back = evaluate(explanation, bytes=data)
    np.testing.assert_array_equal(words, data[6:18].view(np.int16).reshape(3, 2), strict=True)
    np.testing.assert_array_equal(back, words[::-1, 0], strict=True)
    cells = {cell.position: cell.text for cell in marked(explanation._cards[1])}
    assert cells == {6: "2", 7: "2", 10: "1", 11: "1", 14: "0", 15: "0"}


def test_bound_values_fold_through_arithmetic():
    text = """func.func @f(%A: memref<?xf32>) {
      %0 = arith.constant 0 : index
      %2 = arith.constant 2 : index
      %n = memref.dim %A, %0 : memref<?xf32>
      %half = arith.divsi %n, %2 : index
      %few = affine.min affine_map<()[s] -> (s, 3)>()[%half]
      %v = memref.subview %A[%half] [%few] [1]
          : memref<?xf32> to memref<?xf32, strided<[1], offset: ?>>
      return
    }"""
    assert "v = A[4:7]" in str(explain(text, A=(9,)))


def test_examples_meet_the_conditions_and_stay_in_a_loops_range():
    text = """func.func @f(%A: memref<?xf32>, %n: index) {
      %0 = arith.constant 0 : index
      %5 = arith.constant 5 : index
      %size = memref.dim %A, %0 : memref<?xf32>
      %rows = arith.divui %size, %5 : index
      %v = memref.expand_shape %A [[0, 1]] output_shape [%rows, 5]
          : memref<?xf32> into memref<?x5xf32>
      affine.for %k = 10 to 40 step 5 {
        %w = memref.subview %A[%k] [%n] [-1]
            : memref<?xf32> to memref<?xf32, strided<[-1], offset: ?>>
      }
      return
    }"""
    cards = explain(text)._cards
    assert [card.warnings for card in cards] == [[], []]
    assert cards[0].examples["%A.size0"] % 5 == 0
    assert cards[1].examples["%k"] in range(10, 40, 5)


@pytest.mark.parametrize(
    ("stated", "implied"),
    [("?, ?", "6, 1"), ("?, 2", "12, 2"), ("1, ?", "1, 4"), ("8, ?", "8, 1"), ("?, -1", "6, -1")],
)
def test_a_shape_alone_implies_strides(stated, implied):
    type = f"memref<?x?xf32, strided<[{stated}], offset: ?>>"
    text = f"func.func @f(%A: {type}) {{ %v = memref.cast %A : {type} to {type}\n return }}"
    (card,) = explain(text, A=(4, 6))._cards
    assert dict(card.facts)["strides"].endswith(f"[{implied}]")
    assert not card.examples


def test_tensor_slices_match_numpy():
    explanation = explain(
        """func.func @f(%t: tensor<?x6xi64>, %i: index) {
          %row = tensor.extract_slice %t[%i, 0] [1, 3] [1, 2] : tensor<?x6xi64> to tensor<3xi64>
          %new = tensor.insert_slice %row into %t[0, 5] [3, 1] [1, 1]
              : tensor<3xi64> into tensor<?x6xi64>
          %end = tensor.extract_slice %new[1, 5] [2, 1] [1, 1] : tensor<?x6xi64> to tensor<2xi64>
          return
        }""",
        t=(4, 6),
        i=3,
    )
    t = np.arange(24).reshape(4, 6)
    assert evaluate(explanation, t=t)[-1].tolist() == [20, 22]
    assert t[1, 5] == 11
    positions = [[cell.position for cell in marked(card)] for card in explanation._cards]
    assert positions == [[18, 20, 22], [5, 11, 17], [11, 17]]


def test_only_faults_of_bounds_are_drawn():
    def sliced(offsets, result):
        return f"""func.func @f(%t: tensor<4xf32>, %A: memref<4xf32>) {{
          %s = tensor.extract_slice %t[3] [2] [1] : tensor<4xf32> to tensor<2xf32>
          %v = memref.subview %A[{offsets} : memref<4xf32> to memref<{result}xf32>
          return
        }}"""

    cards = explain(sliced("-1] [2] [1]", "2"))._cards
    assert [[cell.text for cell in marked(card)] for card in cards] == [["0", "1!"], ["0!", "1"]]
    for wrong in (
        sliced("-1] [2, 2] [1]", "2"),
        sliced("3] [2] [1]", "2x2"),
        sliced("0] [2] [1]", 3),
    ):
        with pytest.raises(minimlir.Error, match=r"3:\d+: error: 'memref.subview'"):
            explain(wrong)


def test_a_constant_global_gives_a_reshape_its_sizes():
    text = """memref.global constant @shape : memref<2xi32> = dense<[2, 3]>
    func.func @f(%A: memref<6xf32>) {
      %shape = memref.get_global @shape : memref<2xi32>
      %v = memref.reshape %A(%shape) : (memref<6xf32>, memref<2xi32>) -> memref<?x?xf32>
      return
    }"""
    assert "v = A.reshape(2, 3)" in str(explain(text))


def test_a_long_chain_of_formulas_stays_short():
    type = "memref<?xf32, strided<[?], offset: ?>>"
    views = "".join(
        f"%v{k + 1} = memref.subview %v{k}[%i] [%i] [%i] : {type} to {type}\n" for k in range(300)
    )
    text = f"func.func @f(%v0: {type}, %i: index) {{\n{views}return\n}}"
    assert max(map(len, str(explain(text)).splitlines())) < 500


def test_a_notebook_gets_the_picture_of_a_module():
    module = minimlir.parse(
        """func.func @f(%A: memref<8xf32>, %i: index) {
          %v = memref.subview %A[%i] [3] [2]
              : memref<8xf32> to memref<3xf32, strided<[2], offset: ?>>
          return
        }"""
    )
    html = minimlir.explain(module, arg1=1)._repr_html_()
    assert html.count('<td class="chosen"') == 3
    assert 'title="position 5 holds [2]">2<' in html
    assert "<script" not in html


def test_a_product_of_many_sums_is_not_multiplied_out():
    dims = range(20)
    parameters = ", ".join(f"%a{d}: index" for d in dims)
    sums = "\n".join(f"%s{d} = arith.addi %a{d}, %one : index" for d in dims)
    sizes = ", ".join(f"%s{d}" for d in dims)
    text = f"""func.func @f(%A: memref<?xf32>, {parameters}) {{
      %one = arith.constant 1 : index
      {sums}
      %v = memref.expand_shape %A [{[*dims]}] output_shape [{sizes}]
          : memref<?xf32> into memref<{"?x" * len(dims)}f32>
      return
    }}"""
    assert "(%a19 + 1)" in str(explain(text))


def test_a_rank_beyond_numpy_is_refused():
    explain(f"func.func @f(%A: memref<{'?x' * 64}f32>) {{ return }}")
    with pytest.raises(minimlir.Error, match="%A has rank 65, which is over the limit of 64"):
        explain(f"func.func @f(%A: memref<{'?x' * 65}f32>) {{ return }}")


@pytest.mark.parametrize(
    ("store", "sizes"),
    [
        ("memref.store %shape, %box[] : memref<memref<1xi128>>", "[%v.size0]"),
        ("memref.store %wide, %shape[%zero] : memref<1xi128>", "[6]"),
    ],
)
def test_a_stored_shape_is_unknown_once_it_escapes_and_wraps_as_an_index(store, sizes):
    text = f"""func.func @f(%A: memref<6xf32>, %box: memref<memref<1xi128>>) {{
      %zero = arith.constant 0 : index
      %wide = arith.constant {2**100 + 6} : i128
      %shape = memref.alloca() : memref<1xi128>
      {store}
      %v = memref.reshape %A(%shape) : (memref<6xf32>, memref<1xi128>) -> memref<?xf32>
      return
    }}"""
    (card,) = explain(text)._cards
    assert dict(card.facts)["sizes"] == sizes
