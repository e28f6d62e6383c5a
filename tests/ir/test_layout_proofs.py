"""Proofs, over all integers, that each view selects the elements that its definition names.

A definition pairs an index of the view with an index of the source. Both must be in bounds, and
have the same address. Ranks go up to 3.
"""

import itertools
import math
import operator

import pytest
import z3
from proofs import Refuted, example, prove

import minimlir
from minimlir.dialects.memref.views import CollapseShape, ExpandShape, SubView, View
from minimlir.ir.layout import Layout, row_major

RANKS = range(4)
RELATIONS = {"==": operator.eq, "<": operator.lt, "<=": operator.le}


class Unknown(z3.ArithRef):
    def if_one(self, then, otherwise):
        return z3.If(self == 1, then, otherwise)


def unknown(name):
    variable = z3.Int(name)  # The name keeps it alive until `Unknown` has its own reference.
    return Unknown(variable.as_ast())


def unknowns(name, count):
    return tuple(unknown(f"{name}{n}") for n in range(count))


def lift(item):
    return item if isinstance(item, int) else unknown(f"operand{item.index}")


def any_layout(shape, name=""):
    """The algebra treats a size that it knows differently, so `shape` can fix some."""
    sizes = (unknown(f"{name}size{d}") if size == "?" else size for d, size in enumerate(shape))
    return Layout(unknown(f"{name}offset"), tuple(sizes), unknowns(f"{name}stride", len(shape)))


def holding(conditions):
    return [
        z3.Or(RELATIONS[each.relation](each.lhs, each.rhs), *(a == b for a, b in each.unless))
        for each in conditions
    ]


def inside(indices, sizes):
    return [z3.And(i >= 0, i < size) for i, size in zip(indices, sizes, strict=True)]


def same(lhs, rhs):
    return [a == b for a, b in zip(lhs, rhs, strict=True)]


def address(layout, indices):
    return layout.offset + sum(i * step for i, step in zip(indices, layout.strides, strict=True))


def merged(indices, sizes, group):
    """The place of some indices in row-major order. Going this way needs no division."""
    place = 0
    for dim in group:
        place = place * sizes[dim] + indices[dim]
    return place


def prove_of_some(hypotheses, *claims):
    """Anything follows from a contradiction, so first see that there is none."""
    assert example(*hypotheses) is not None
    prove(hypotheses, *claims)


def groupings(rank):
    """Every way to cut the dimensions into runs. No groups at all make rank 0."""
    yield []
    for cuts in subsets(range(1, rank)) if rank else ():
        yield [[*range(start, stop)] for start, stop in itertools.pairwise([0, *cuts, rank])]


def subsets(items):
    return [each for n in range(len(items) + 1) for each in itertools.combinations(items, n)]


def regroupings(sizes):
    """Each wide shape that is made of `sizes`, with each of its groupings."""
    return [
        pytest.param(shape, groups, id=f"{'x'.join(map(str, shape))}-{groups}")
        for rank in RANKS
        for groups in groupings(rank)
        for shape in itertools.product(sizes if groups else [1], repeat=rank)
    ]


def memref(shape, is_strided=True):
    layout = f", strided<[{', '.join('?' * len(shape))}], offset: ?>" if is_strided else ""
    return f"memref<{''.join(f'{size}x' for size in shape)}f32{layout}>"


def arguments(type):
    """A memref, and nine index values."""
    indices = "".join(f", %n{n}: index" for n in range(9))
    module = minimlir.parse(f"func.func @f(%m: {type}{indices}) {{ return }}")
    end = next(op for op in module.walk() if op.name == "func.return")
    return end.block.arguments


def check_subview(rank, dropped):
    memory, *values = arguments(memref("?" * rank))
    starts, steps = values[:rank], values[3 : 3 + rank]
    sizes = [1 if dim in dropped else values[6 + dim] for dim in range(rank)]
    op = SubView.of(memory, starts, sizes, steps, dropped)
    source = any_layout("?" * rank)
    view = op.apply(source, lift)
    kept = [dim for dim in range(rank) if dim not in dropped]
    index = unknowns("i", len(kept))
    named = [lift(start) for start in starts]
    for i, dim in zip(index, kept, strict=True):
        named[dim] += i * lift(steps[dim])
    prove_of_some(
        [*holding(op.conditions(source, lift)), *inside(index, view.sizes)],
        *same(view.sizes, [lift(sizes[dim]) for dim in kept]),
        address(view, index) == address(source, named),
        *inside(named, source.sizes),
    )


def check_transpose(order):
    rank = len(order)
    type = memref("?" * rank)
    before, after = (", ".join(f"d{dim}" for dim in dims) for dims in (range(rank), order))
    module = minimlir.parse(f"""func.func @f(%m: {type}) {{
      %view = memref.transpose %m ({before}) -> ({after}) : {type} to {type}
      return
    }}""")
    op = next(op for op in module.walk() if isinstance(op, View))
    source = any_layout("?" * rank)
    view = op.apply(source, lift)
    index = unknowns("i", rank)
    named = [index[order.index(dim)] for dim in range(rank)]
    prove_of_some(
        [*holding(op.conditions(source, lift)), *inside(index, view.sizes)],
        *same(view.sizes, [source.sizes[dim] for dim in order]),
        address(view, index) == address(source, named),
        *inside(named, source.sizes),
    )


def check_expand(shape, groups):
    memory, *values = arguments(memref("?" * len(groups)))
    given = [values[dim] if size == "?" else size for dim, size in enumerate(shape)]
    op = ExpandShape.of(memory, groups, given)
    source = any_layout("?" * len(groups))
    view = op.apply(source, lift)
    sizes, index = [*map(lift, given)], unknowns("i", len(shape))
    named = [merged(index, sizes, group) for group in groups]
    prove_of_some(
        [*holding(op.conditions(source, lift)), *inside(index, view.sizes)],
        *same(view.sizes, sizes),
        address(view, index) == address(source, named),
        *inside(named, source.sizes),
    )


def check_collapse(shape, groups, is_strided=True):
    memory, *_ = arguments(memref(shape, is_strided))
    op = CollapseShape(memory, tuple(map(tuple, groups)))
    source = any_layout(shape)
    source = source if is_strided else row_major(source.sizes)
    view = op.apply(source, lift)
    named = unknowns("i", len(shape))
    index = [merged(named, source.sizes, group) for group in groups]
    prove_of_some(
        [*holding(op.conditions(source, lift)), *inside(named, source.sizes)],
        *same(view.sizes, [math.prod(source.sizes[dim] for dim in group) for group in groups]),
        address(view, index) == address(source, named),
    )


def check_row_major(rank):
    sizes, index = unknowns("size", rank), unknowns("i", rank)
    layout = row_major(sizes)
    place = layout.linearize(index)
    prove_of_some(
        inside(index, sizes),
        *same(layout.sizes, sizes),
        place == address(layout, index),
        place == merged(index, sizes, range(rank)),
        *inside([place], [math.prod(sizes)]),
    )


def check_cast(rank):
    source, claimed = any_layout("?" * rank), any_layout("?" * rank, "claimed_")
    conditions, index = holding(source.match_conditions(claimed)), unknowns("i", rank)
    prove(conditions, *same(claimed.sizes, source.sizes))
    prove_of_some(
        [*conditions, *inside(index, claimed.sizes)],
        address(claimed, index) == address(source, index),
    )


@pytest.mark.parametrize("rank", RANKS)
def test_subview(rank):
    for dropped in subsets(range(rank)):
        check_subview(rank, dropped)


@pytest.mark.parametrize("rank", RANKS)
def test_transpose(rank):
    for order in itertools.permutations(range(rank)):
        check_transpose(order)


@pytest.mark.parametrize(("shape", "groups"), regroupings(["?"]))
def test_expand(shape, groups):
    check_expand(shape, groups)


@pytest.mark.parametrize("is_strided", [True, False])
@pytest.mark.parametrize(("shape", "groups"), regroupings(["?", 1, 3]))
def test_collapse(shape, groups, is_strided):
    check_collapse(shape, groups, is_strided)


@pytest.mark.parametrize("rank", RANKS[1:])
def test_a_merged_dimension_has_the_elements_of_its_group_and_no_more(rank):
    """Division gives any index inner parts that are in bounds, so the outermost one decides."""
    source, named = any_layout("?" * rank), unknowns("i", rank)
    view = source.collapse([range(rank)])
    valid = holding(source.size_conditions())
    prove_of_some([*valid, view.sizes[0] > 0], *(size > 0 for size in source.sizes))
    (in_view,) = inside([merged(named, source.sizes, range(rank))], view.sizes)
    outermost, *inner = inside(named, source.sizes)
    prove_of_some([*valid, *inner], z3.Implies(in_view, outermost), z3.Implies(outermost, in_view))


@pytest.mark.parametrize("rank", RANKS)
def test_row_major(rank):
    check_row_major(rank)


@pytest.mark.parametrize("rank", RANKS)
def test_cast(rank):
    check_cast(rank)


CHECKS = {
    "subview": lambda: check_subview(1, ()),
    "permute": lambda: check_transpose((1, 2, 0)),
    "expand": lambda: check_expand("??", [[0, 1]]),
    "collapse": lambda: check_collapse("??", [[0, 1]]),
    "match": lambda: check_cast(1),
}


@pytest.mark.parametrize("name", ["subview", "permute", "expand", "collapse"])
def test_a_wrong_stride_is_refuted(name, monkeypatch):
    right = getattr(Layout, name)

    def wrong(self, *arguments, **options):
        view = right(self, *arguments, **options)
        if not any(isinstance(number, Unknown) for number in self.numbers):
            return view  # Types are still inferred rightly.
        return view._replace(strides=(view.strides[0] + 1, *view.strides[1:]))

    monkeypatch.setattr(Layout, name, wrong)
    with pytest.raises(Refuted):
        CHECKS[name]()


@pytest.mark.parametrize(
    ("owner", "method", "check", "position"),
    [
        *((SubView, "conditions", "subview", position) for position in range(4)),
        (ExpandShape, "conditions", "expand", 2),
        (CollapseShape, "conditions", "collapse", 0),
        *((Layout, "match_conditions", "match", position) for position in range(3)),
    ],
)
def test_a_dropped_condition_is_refuted(owner, method, check, position, monkeypatch):
    complete = getattr(owner, method)

    def incomplete(*arguments):
        return [each for n, each in enumerate(complete(*arguments)) if n != position]

    monkeypatch.setattr(owner, method, incomplete)
    with pytest.raises(Refuted):
        CHECKS[check]()
