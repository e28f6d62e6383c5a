"""What planners and legality checks ask about a scalar loop nest, each answer worked out once."""

from __future__ import annotations

from collections.abc import Container
from functools import cache

from minimlir.dialects.scf import For
from minimlir.ir import Extent, Op

from .accesses import ElementAccess, accesses, varying_in
from .dependence import Dependence, carried_by
from .reductions import reductions


class NestSummary:
    """It holds until the IR changes. The program promises that `parallel` loops are independent."""

    def __init__(self, parallel: Container[Op] = ()) -> None:
        self.parallel = parallel
        self.accesses = cache(accesses)
        self.varying = cache(varying_in)
        self.reductions = cache(reductions)
        self.dependence = cache(self._dependence)
        self.varying_if_innermost = cache(lambda loop: varying_in(loop, steady=loop.find(For)))
        """What would vary if the loop were inside the others, whose bounds then do not matter."""

    def _dependence(self, loop: For, ignored: tuple[Op, ...] = ()) -> Dependence | None:
        """The first dependence between the loop's iterations, but for those of some ops."""
        return None if loop in self.parallel else carried_by(loop, ignored)

    def stores(self, op: Op) -> list[ElementAccess]:
        return [access for access in self.accesses(op) if access.writes]

    def stride(self, access: ElementAccess, loop: For) -> Extent | None:
        """How many elements the access moves in an iteration; None if that is uneven."""
        return access.stride(loop, self.varying(loop))

    def moves(self, access: ElementAccess, loop: For) -> bool:
        """Whether the access's subscripts depend on the loop's index."""
        return access.stride(loop, self.varying_if_innermost(loop)) != 0

    def is_serial(self, loop: For) -> bool:
        """Whether the values that the loop carries must be computed in order."""
        found = self.reductions(loop)
        return found is None or any(reduction.is_ordered for reduction in found)
