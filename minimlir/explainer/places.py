"""Where a memref's elements lie, and what follows from that: contiguity and overlap."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from minimlir.ir import Layout, Op, Value
from minimlir.ir.layout import Condition, row_major

from .equations import Term, is_solvable
from .polynomial import Polynomial, Quantity, is_natural, positive_part

Formulas = Layout[Polynomial]
Verdict = bool | None
"""None is "it may be so": the answer depends on unknowns, or is too hard to find."""


@dataclass(eq=False)
class Place:
    """A memref or a tensor. A root is one that is no view: it stands for a buffer."""

    value: Value
    layout: Formulas
    array: str
    """What NumPy code calls it."""
    is_opaque: bool = False
    """Its type has no strides to tell, so `layout` is only a row of all its memory."""
    is_allocation: bool = False
    """It is a root, and no memory around it is the program's to use."""
    source: Place | None = field(default=None, repr=False)
    is_part: bool = False
    """It has only elements of its source."""
    is_injective: bool = False
    """It is sure to hold no element twice, if its conditions hold."""
    shift: Quantity = 0
    width: Quantity = 1
    """With `shift`, in the root's elements, which under a `memref.view` are bytes."""
    conditions: list[Condition[Polynomial]] = field(default_factory=list)
    numpy: str = ""
    op: Op | None = None
    """What makes the view. An insertion's view is the part that it replaces."""
    coordinates: Sequence[Formulas] = ()
    """Of a slice: for each dimension of the source, a layout whose positions are indices in it."""

    def __post_init__(self) -> None:
        self.root: Place = self.source.root if self.source else self
        self.base: Place = self.source.base if self.source else self
        """The root or the `memref.view` whose start the offset counts from."""
        self.culprit: Place | None = self.source and self.source.fault
        """The nearest view that this one is made from, and that fails a condition."""

    @property
    def fault(self) -> Place | None:
        return self.culprit if self.is_sound else self

    @cached_property
    def footprint(self) -> Formulas:
        """The layout in the root's elements. A last dimension runs through one element's width."""
        offset, sizes, strides = self.layout
        scaled = (stride * self.width for stride in strides)
        return Layout(self.shift + offset * self.width, (*sizes, self.width), (*scaled, 1))

    @cached_property
    def is_sound(self) -> bool:
        return False not in map(holds, self.conditions)

    @cached_property
    def containment(self) -> list[Condition[Polynomial]]:
        """That it stays within its root. Unless that is an allocation, more memory may follow."""
        (low, high), (first, last) = reach(self.footprint), reach(self.root.layout)
        empty = tuple((size, 0) for size in self.layout.sizes)
        message = "it reaches position {0} of a buffer of {1}"
        return [
            Condition(first, "<=", low, message, (low, last + 1), empty),
            Condition(high, "<", last + 1, message, (high, last + 1), empty),
        ]

    def overruns(self, index: Sequence[int]) -> bool:
        """Whether this element of a slice has an index that its source lacks."""
        indices = [layout.linearize(index) for layout in self.coordinates]
        assert self.source
        return bool(indices) and False in map(holds, self.source.layout.access_conditions(indices))


def _slack(condition: Condition[Polynomial]) -> Quantity:
    return condition.rhs - condition.lhs - (condition.relation == "<")


def is_stricter(a: Condition[Polynomial], b: Condition[Polynomial]) -> bool:
    """Whether `a` leaves no need to mention `b`, as `%i + 3 < 8` does with `%i < 8`."""
    is_alike = "==" not in (a.relation, b.relation) and a.unless == b.unless
    return is_alike and is_natural(_slack(b) - _slack(a) - 1)


def holds(condition: Condition[Polynomial]) -> Verdict:
    slack = _slack(condition)
    if condition.relation == "==":
        is_true, is_false = slack == 0, isinstance(slack, int)
    else:
        is_true, is_false = is_natural(slack), is_natural(-1 - slack)
    if is_true or any(number == moot for number, moot in condition.unless):
        return True
    return False if is_false and _ints(n for n, _ in condition.unless) is not None else None


def _ints(numbers: Iterable[Quantity]) -> list[int] | None:
    found = [*numbers]
    ints = [number for number in found if isinstance(number, int)]
    return ints if len(ints) == len(found) else None


def terms_of(layout: Formulas) -> list[Term] | None:
    """What each dimension adds to the offset, if its size and stride are known."""
    sizes = _ints(layout.sizes)
    strides = _ints(0 if n == 1 else s for n, s in zip(*layout[1:], strict=True))
    if sizes is None or strides is None:
        return None
    return [Term(stride, 0, size - 1) for size, stride in zip(sizes, strides, strict=True)]


def is_empty(layout: Formulas) -> bool:
    return any(isinstance(size, int) and size <= 0 for size in layout.sizes)


def reach(layout: Formulas) -> tuple[Quantity, Quantity]:
    return layout.reach(positive_part)


def is_contiguous(layout: Formulas) -> Verdict:
    """In row-major order, as NumPy's `c_contiguous` has it."""
    if is_empty(layout):
        return True
    dims = zip(layout.sizes, layout.strides, row_major(layout.sizes).strides, strict=True)
    gaps = [stride - packed for size, stride, packed in dims if size != 1 and stride != packed]
    if not gaps:
        return True
    is_sure = _ints(layout.sizes) is not None and any(isinstance(gap, int) for gap in gaps)
    return False if is_sure else None


def overlaps_itself(place: Place) -> Verdict:
    if is_contiguous(place.layout):
        return False
    verdicts: set[Verdict] = {None}
    if (terms := terms_of(place.layout)) is not None:
        # Two indices meet if their difference moves nowhere. It is first not 0 in dimension `d`.
        moves = [Term(stride, -high, high) for stride, _, high in terms if high]
        verdicts = {
            is_solvable([m._replace(low=1), *moves[d + 1 :]], 0) for d, m in enumerate(moves)
        }
    if True in verdicts:
        return True
    return None if None in verdicts and not (place.is_injective and place.is_sound) else False


def overlap(earlier: Place, later: Place) -> Verdict:
    """Whether two views of one buffer share an element."""
    a, b = earlier.footprint, later.footprint
    if is_empty(a) or is_empty(b):
        return False
    distance, ours, theirs = b.offset - a.offset, terms_of(a), terms_of(b)
    if isinstance(distance, int) and ours is not None and theirs is not None:
        return is_solvable([*ours, *(t._replace(stride=-t.stride) for t in theirs)], distance)
    (a_low, a_high), (b_low, b_high) = reach(a), reach(b)
    if is_natural(b_low - a_high - 1) or is_natural(a_low - b_high - 1):
        return False
    if _ints(b.sizes) is None:  # It may be empty.
        return None
    if distance == 0 and _ints(a.sizes) is not None:
        return True
    while later is not earlier and later.source and later.is_part and later.is_sound:
        later = later.source
    return True if later is earlier else None
