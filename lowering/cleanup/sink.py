"""`--control-flow-sink`: an op moves into the one conditional region that uses its results."""

from __future__ import annotations

from minimlir.dialects import affine, scf
from minimlir.dialects.affine.scope import is_symbol
from minimlir.ir import Op
from minimlir.ir.effects import has_no_effects


def sink(root: Op) -> None:
    for branch in root.walk():
        for region in branch.regions * isinstance(branch, scf.If | scf.IndexSwitch | affine.If):
            inside = {*(pending := region.walk())}
            has_maps = any(op.name.startswith("affine.") for op in inside)
            for op in (x.op for user in pending for x in user.operands if x.op not in inside):
                if op and op.block.region is branch.block.region and has_no_effects(op):
                    # Only at the top of its function is any index an affine symbol.
                    is_pinned = has_maps and any(map(is_symbol, op.results)) and op.operands
                    if not is_pinned and all(x.users.keys() <= inside for x in op.results):
                        region.entry.insert(op, region.entry.first)
                        inside.update(op.walk())
                        pending += op.walk()
