"""The strided-layout algebra: what each view does to an offset, sizes and strides.

It is written once, over any kind of number. A plain int is a known value in every kind, and the
kind decides what an unknown one is: `?` in a type, an affine expression in a rewrite, an emitted
value in a lowering.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Generic, Literal, NamedTuple, Protocol, Self, TypeVar


class Unknown(Protocol):
    """A number that is not known until the program runs."""

    def __add__(self, other: Self | int, /) -> Self | int: ...
    def __radd__(self, other: int, /) -> Self | int: ...
    def __mul__(self, other: Self | int, /) -> Self | int: ...
    def __rmul__(self, other: int, /) -> Self | int: ...

    def if_one(self, then: Self | int, otherwise: Self | int, /) -> Self | int:
        """`then` where this number is 1, and `otherwise` where it is not."""


class Dynamic:
    """The `?` of a type. There is one: `DYNAMIC`."""

    def __add__(self, other: Extent) -> Extent:
        return self

    def __mul__(self, other: Extent) -> Extent:
        return 0 if other == 0 else self

    __radd__ = __add__
    __rmul__ = __mul__

    def if_one(self, then: Extent, otherwise: Extent) -> Extent:
        return self

    def __repr__(self) -> str:
        return "?"

    def __reduce__(self) -> str:
        return "DYNAMIC"


DYNAMIC = Dynamic()
Extent = int | Dynamic
Groups = Sequence[Sequence[int]]
N = TypeVar("N", bound=Unknown)
M = TypeVar("M", bound=Unknown)


def product(factors: Iterable[N | int]) -> N | int:
    total: N | int = 1
    for factor in factors:
        total = total * factor
    return total


class Condition(NamedTuple, Generic[N]):
    """A fact that a view relies on: `lhs <relation> rhs`, unless it is waived."""

    lhs: N | int
    relation: Literal["==", "<", "<="]
    rhs: N | int
    message: str
    """What to say when it is false. `{0}`, `{1}` and so on stand for `values`."""
    values: tuple[N | int, ...]
    unless: tuple[tuple[N | int, int], ...] = ()
    """It is waived if the two sides of any of these are equal, as when a size is 0."""

    @property
    def truth(self) -> bool | None:
        """What the known numbers say of it, if they settle it. A waived condition is true."""
        lhs, rhs = self.lhs, self.rhs
        if any(isinstance(value, int) and value == other for value, other in self.unless):
            return True
        if not isinstance(lhs, int) or not isinstance(rhs, int):
            return None
        return {"==": lhs == rhs, "<": lhs < rhs, "<=": lhs <= rhs}[self.relation]

    @property
    def is_false(self) -> bool:
        return self.truth is False

    def explain(self) -> str:
        return self.message.format(*self.values)


def first_fault(conditions: Iterable[Condition[Any]]) -> str | None:
    """The message of the first condition that is false; None if none is."""
    return next((condition.explain() for condition in conditions if condition.is_false), None)


def equal(lhs: N | int, rhs: N | int, message: str, *unless: tuple[N | int, int]) -> Condition[N]:
    return Condition(lhs, "==", rhs, message, (lhs, rhs), unless)


class Layout(NamedTuple, Generic[N]):
    """Element `i` of the view is element `offset + sum(i * strides)` of its base buffer."""

    offset: N | int
    sizes: tuple[N | int, ...]
    strides: tuple[N | int, ...]

    @property
    def numbers(self) -> tuple[N | int, ...]:
        return (self.offset, *self.sizes, *self.strides)

    def map(self, convert: Callable[[Any], M | int]) -> Layout[M]:
        """The same layout in another kind of number, converted in the order of `numbers`."""
        return from_numbers([convert(number) for number in self.numbers])

    def refined(self, known: Layout[Dynamic]) -> Layout[N]:
        """Take every number that a type states."""
        pairs = zip(known.numbers, self.numbers, strict=True)
        return from_numbers([fact if isinstance(fact, int) else own for fact, own in pairs])

    @property
    def has_distinct_elements(self) -> bool:
        """Whether what is known shows that each stride steps over all that shorter ones reach."""
        pairs = [pair for pair in zip(self.strides, self.sizes, strict=True) if pair[1] != 1]
        known = [(abs(stride), size) for stride, size in pairs if isinstance(stride, int)]
        reach: N | int = 0
        for stride, size in sorted(known, key=lambda pair: pair[0]):
            if not isinstance(reach, int) or stride <= reach:
                return False
            reach = reach + (size + -1) * stride
        return len(known) == len(pairs)

    def reach(self, positive_part: Callable[[Any], Any]) -> tuple[N | int, N | int]:
        """The lowest and the highest position, if it is not empty. The callable is `max(_, 0)`."""
        low = high = self.offset
        for size, stride in zip(self.sizes, self.strides, strict=True):
            low = low + (size + -1) * positive_part(stride * -1) * -1
            high = high + (size + -1) * positive_part(stride)
        return low, high

    def linearize(self, indices: Sequence[N | int]) -> N | int:
        position = self.offset
        for index, stride in zip(indices, self.strides, strict=True):
            position = position + index * stride
        return position

    def subview(
        self, starts: Sequence[N | int], sizes: Sequence[N | int], steps: Sequence[N | int]
    ) -> Layout[N]:
        strides = tuple(step * stride for step, stride in zip(steps, self.strides, strict=True))
        return Layout(self.linearize(starts), tuple(sizes), strides)

    def permute(self, order: Sequence[int]) -> Layout[N]:
        sizes, strides = self.sizes, self.strides
        return Layout(self.offset, tuple(sizes[d] for d in order), tuple(strides[d] for d in order))

    def drop(self, dims: Collection[int]) -> Layout[N]:
        return self.permute([d for d in range(len(self.sizes)) if d not in dims])

    def expand(self, groups: Groups, sizes: Sequence[N | int]) -> Layout[N]:
        """Split each dimension into a group of `sizes`."""
        strides: list[N | int] = [1] * len(sizes)  # A rank-0 source has no groups.
        for group, stride in zip(groups, self.strides, strict=True):
            for dim in reversed(group):
                strides[dim] = stride
                if dim != group[0]:
                    stride = stride * sizes[dim]
        return Layout(self.offset, tuple(sizes), tuple(strides))

    def collapse(self, groups: Groups, is_row_major: bool = False) -> Layout[N]:
        """Merge each group of dimensions into one."""
        sizes = tuple(product(self.sizes[dim] for dim in group) for group in groups)
        strides = tuple(self._group_stride(group, is_row_major) for group in groups)
        return Layout(self.offset, sizes, strides)

    def _group_stride(self, group: Sequence[int], is_row_major: bool = False) -> N | int:
        """The stride of the innermost dimension whose size is not 1: no other one matters."""
        stride = self.strides[group[0]]
        for dim in group[1:]:
            size = self.sizes[dim]
            if not isinstance(size, int) and is_row_major:
                stride = product(self.sizes[dim + 1 :])  # Right even if the size is 1.
            elif not isinstance(size, int):
                stride = size.if_one(stride, self.strides[dim])
            elif size != 1:
                stride = self.strides[dim]
        return stride

    def access_conditions(self, indices: Sequence[N | int]) -> Iterator[Condition[N]]:
        for dim, (index, size) in enumerate(zip(indices, self.sizes, strict=True)):
            message = f"index {{0}} is out of bounds for dimension {dim} of size {{1}}"
            yield Condition(0, "<=", index, message, (index, size))
            yield Condition(index, "<", size, message, (index, size))

    def size_conditions(self) -> Iterator[Condition[N]]:
        for dim, size in enumerate(self.sizes):
            yield Condition(0, "<=", size, f"size {{0}} of dimension {dim} is negative", (size,))

    def subview_conditions(
        self, starts: Sequence[N | int], sizes: Sequence[N | int], steps: Sequence[N | int]
    ) -> Iterator[Condition[N]]:
        for dim, (start, size, step) in enumerate(zip(starts, sizes, steps, strict=True)):
            bound = self.sizes[dim]
            where = f"is out of bounds for dimension {dim} of size {{1}}"
            for end, what in (start, "offset"), (start + (size + -1) * step, "last index"):
                message = f"subview {what} {{0}} {where}"
                yield Condition(0, "<=", end, message, (end, bound), ((size, 0),))
                yield Condition(end, "<", bound, message, (end, bound), ((size, 0),))

    def collapse_conditions(self, groups: Groups) -> Iterator[Condition[N]]:
        """Each group must step through memory evenly."""
        empty = tuple((size, 0) for size in self.sizes if not isinstance(size, int) or not size)
        for group in groups:
            span = self._group_stride(group)
            for outer, inner in zip(group[-2::-1], group[:0:-1], strict=True):
                span = span * self.sizes[inner]
                message = (
                    f"dimensions {outer} and {inner} are not contiguous: "
                    f"dimension {outer} has stride {{0}}, not {{1}}"
                )
                yield equal(self.strides[outer], span, message, (self.sizes[outer], 1), *empty)

    def match_conditions(self, claimed: Layout[N]) -> Iterator[Condition[N]]:
        """The layout must select the same elements as `claimed`, as after a cast."""
        yield from self.shape_conditions(claimed.sizes)
        empty = tuple((size, 0) for size in self.sizes)
        yield equal(self.offset, claimed.offset, "the offset is {0}, not {1}", *empty)
        for dim, (stride, wanted) in enumerate(zip(self.strides, claimed.strides, strict=True)):
            message = f"dimension {dim} has stride {{0}}, not {{1}}"
            yield equal(stride, wanted, message, (self.sizes[dim], 1), *empty)

    def shape_conditions(self, sizes: Sequence[N | int]) -> Iterator[Condition[N]]:
        for dim, (size, wanted) in enumerate(zip(self.sizes, sizes, strict=True)):
            yield equal(size, wanted, f"dimension {dim} has size {{0}}, not {{1}}")


def from_numbers(numbers: Sequence[N | int]) -> Layout[N]:
    rank = len(numbers) // 2
    return Layout(numbers[0], tuple(numbers[1 : rank + 1]), tuple(numbers[rank + 1 :]))


def unit_layouts(rank: int) -> Iterator[Layout[Any]]:
    """For each dimension, a stride of 1 there and 0 elsewhere: positions are indices along it."""
    for dim in range(rank):
        yield Layout(0, (0,) * rank, tuple(int(each == dim) for each in range(rank)))


def row_major(sizes: Sequence[N | int]) -> Layout[N]:
    """The layout of a fresh buffer. Strides are built from the innermost out."""
    flat: Layout[N] = Layout(0, (0,), (1,))
    return flat.expand([range(len(sizes))], sizes)
