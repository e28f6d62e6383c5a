"""`--allow-fastmath`: lets sums over loops be reordered and fused, and functions approximated.

Only the ops concerned get flags. On others, LLVM would turn `a / b` into `a * (1 / b)`, and fuse a
product into one of its users while another sees it rounded.
"""

from __future__ import annotations

from minimlir.dialects import arith, math
from minimlir.ir import Op
from minimlir.lowering.analysis.sums import accumulations

from .approximate.rewrite import WITH_AFN


def allow_fastmath(root: Op) -> None:
    for op in root.walk():
        if type(op) in WITH_AFN or isinstance(op, math.FPowI):
            op.props["fastmath"] |= {"afn"}
    for op in accumulations(root):
        op.props["fastmath"] |= {"reassoc", "contract"}
        for term in op.operands:
            if isinstance(term.op, arith.MulF) and term.has_one_use:
                term.op.fastmath |= {"contract"}
