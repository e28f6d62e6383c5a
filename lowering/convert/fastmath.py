"""Passes that set fastmath flags, and that use them."""

from __future__ import annotations

from minimlir.dialects import arith, math
from minimlir.ir import Op
from minimlir.lowering.analysis.sums import accumulations
from minimlir.rewrite import Rewriter

from .approximate.rewrite import WITH_AFN


def allow_fastmath(root: Op) -> None:
    """Lets sums over loops be reordered and fused, and functions approximated.

    Only the ops concerned get flags. On others, LLVM would turn `a / b` into `a * (1 / b)`, and
    fuse a product into one of its users while another sees it rounded.
    """
    for op in root.walk():
        if type(op) in WITH_AFN or isinstance(op, math.FPowI):
            op.props["fastmath"] |= {"afn"}
    for op in accumulations(root):
        op.props["fastmath"] |= {"reassoc", "contract"}
        for term in op.operands:
            if isinstance(term.op, arith.MulF) and term.has_one_use:
                term.op.fastmath |= {"contract"}


def uplift_to_fma(root: Op) -> None:
    """Rewrites `a * b + c` as `math.fma`, where both ops have `contract`."""
    b = Rewriter()
    for op in list(root.find(arith.AddF)):
        for term, addend in op.operands, op.operands[::-1]:
            product = term.producer(arith.MulF)
            if product and "contract" in (flags := op.fastmath & product.fastmath):
                fused = math.Fma(product.lhs, product.rhs, addend, fastmath=flags)
                b.move_before(op).commit(op, fused)
                if not term.users:
                    b.erase(product)
                break
