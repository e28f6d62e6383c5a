"""`--allow-fastmath`: lets every floating-point op be reordered, fused and approximated."""

from __future__ import annotations

from minimlir.ir import Op, VectorType

_LIBERTIES = frozenset({"reassoc", "contract", "arcp", "nsz", "afn"})
"""Never `nnan` or `ninf`: a softmax masks with infinities."""


def allow_fastmath(root: Op) -> None:
    for op in root.walk():
        if "fastmath" in op.props and op.props["fastmath"] is not None:
            op.props["fastmath"] |= _LIBERTIES


def settle_order(root: Op) -> None:
    """The sums have their order now. LLVM would only go on to merge constants, as in `x - 1 + c`,
    which gains next to nothing and loses the digits that the author kept apart.
    """
    for op in root.walk():
        if op.props.get("fastmath") and any(isinstance(t, VectorType) for t in op.result_types):
            op.props["fastmath"] -= {"reassoc"}
