"""`--fuse-loops` and `--optimize-loops`: has the planners choose a schedule for each nest."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from minimlir.dialects import func
from minimlir.ir import Op
from minimlir.ir.diagnostics import Diagnostic, merging_remarks, report
from minimlir.ir.location import Location
from minimlir.ir.traits import LOOP
from minimlir.lowering.analysis.nests import all_loops, bands, nests
from minimlir.lowering.schedule.apply import Schedule, Scheduler, schedulable_nests, scheduling
from minimlir.lowering.schedule.steps import Step

from .planners import Plan, fusion, mapping, order, shape, tiling
from .target import Target, takes_target

if TYPE_CHECKING:
    from minimlir.lowering.schedule.decisions import Decisions


@takes_target
def fuse_loops(
    root: Op,
    target: Target,
    *,
    remarks: bool = False,
    schedules: list[Schedule] | None = None,
    script: Decisions | None = None,
) -> None:
    for function in _functions(root):
        place, record = (_name(function), None), _record(schedules, function, None, function.loc)
        with merging_remarks():
            scheduler = Scheduler(function, record=record, remark=_remarker(function, remarks))
            if script is None:
                fusion.fuse_neighbours(scheduler, target)
            elif place in script:
                script.apply(place, scheduler)


@takes_target
def schedule_loops(
    root: Op,
    target: Target,
    *,
    remarks: bool = False,
    schedules: list[Schedule] | None = None,
    script: Decisions | None = None,
) -> None:
    for function in _functions(root):
        for number, nest in enumerate(schedulable_nests(function)):
            if script and (_name(function), number) not in script:
                continue
            record = _record(schedules, function, number, nest.loc)
            remark = _remarker(function, remarks, nest.loc)
            with merging_remarks(), scheduling(nest, record=record, remark=remark) as scheduler:
                if script:
                    script.apply((_name(function), number), scheduler)
                else:
                    schedule_nest(scheduler, target)
    if script:
        script.require_followed([*map(_name, _functions(root))])


def schedule_nest(s: Scheduler, target: Target) -> None:
    """Plan and apply in four stages. Each plans from a summary of what the last has left."""

    def attempt(plans: Iterable[Plan]) -> None:
        for plan in plans:
            s.attempt(plan)

    def tidy(how: str) -> None:
        if not s.is_tidy:
            s.apply([Step(how)])

    # Which loops there are.
    attempt(shape.coalesce(s))
    attempt(shape.untile(s, target))
    attempt(shape.unroll(s, target))
    tidy("canonicalize")
    # Their order.
    attempt(order.distribute(s, target))
    contractions = [*filter(None, (order.interchange(s, band, target) for band in bands(s.scope)))]
    attempt(order.tile_time(s, target))
    tidy("hoist")
    attempt(order.free_innermost_loops(s))
    # What stays in registers and in the caches. Promotion ends bands, so it follows their order.
    attempt(tiling.promote(all_loops(s.scope)))
    attempt(tiling.tile_around_sums(s, target))
    for contraction in contractions:
        attempt(tiling.block_rows(contraction, s.summary, target))
        attempt(tiling.pack_rows(contraction, s.summary))
        s.attempt(tiling.tile_contraction(contraction, s.summary, target))
    attempt(tiling.tile_transposes(s))
    tidy("hoist")
    # Lanes and threads.
    s.apply([step for nest in nests(s.scope) for step in mapping.map_nest(s, nest, target)])


def _functions(root: Op) -> list[Op]:
    return [*root.find(func.Func)] or [root]


def _name(function: Op) -> str:
    return str(function.props.get("sym_name", ""))


def _record(
    schedules: list[Schedule] | None, function: Op, nest: int | None, at: Location
) -> list[Step] | None:
    if schedules is None:
        return None
    schedules.append(Schedule(_name(function), nest, [], at))
    return schedules[-1].steps


def _remarker(
    function: Op, is_wanted: bool, at: Location | None = None
) -> Callable[[Op, str], None] | None:
    """What reports on the nest that an op is in. Of two versions, only the fast one reports."""

    def remark(op: Op, text: str) -> None:
        outermost = [op, *(outer for outer in op.ancestors() if outer.traits & LOOP)][-1]
        report(Diagnostic("remark", at or outermost.loc, text))

    return remark if is_wanted and not _name(function).endswith(".general") else None
