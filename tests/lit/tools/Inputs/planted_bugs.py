"""A plug-in whose passes are built-in ones with a bug planted in each."""

from unittest.mock import patch

from minimlir import run_passes
from minimlir.extend import register_pass
from minimlir.ir import TRUE, Layout


@register_pass("wrong-stride")
def wrong_stride(root):
    """Expand views, but forget that a subview's steps scale its strides."""
    right = Layout.subview

    def subview(layout, starts, sizes, steps):
        return right(layout, starts, sizes, [1] * len(steps))

    with patch.object(Layout, "subview", subview):
        run_passes(root, "expand-strided-metadata")


@register_pass("dropped-guard")
def dropped_guard(root):
    """Promote accumulators, but load them even if the loop has no iteration."""

    def always_runs(b, test):
        return b.constant(TRUE)

    with patch("minimlir.lowering.loops.transforms.promotion.value_of", always_runs):
        run_passes(root, "optimize-loops")


@register_pass("illegal-interchange")
def illegal_interchange(root):
    """Interchange loops whatever their dependences."""
    with patch("minimlir.lowering.loops.transforms.reorder.require_order_kept", lambda *_: None):
        run_passes(root, "optimize-loops")
