"""`--allow-fastmath`: lets every floating-point op be reordered, fused and approximated."""

from __future__ import annotations

from minimlir.ir import Op

_LIBERTIES = frozenset({"reassoc", "contract", "arcp", "nsz", "afn"})
"""Never `nnan` or `ninf`: a softmax masks with infinities."""


def allow_fastmath(root: Op) -> None:
    for op in root.walk():
        if "fastmath" in op.props and op.props["fastmath"] is not None:
            op.props["fastmath"] |= _LIBERTIES
