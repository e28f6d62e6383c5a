"""Named ops that reduce: products, convolutions and poolings. Each is a formula in a table.

A formula is written as for `einsum`, with a letter for each loop. `D`, `H` and `W` slide a window:
`H` is `h * stride + y * dilation`, and `D` and `W` pair `d` with `z` and `w` with `x` likewise.
The loops are the output's and then the rest of the second input's, unless a prefix orders them.
Two empty inputs are the zero points of a quantized op, which are subtracted from the first two.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

from minimlir.ir import AffineExpr, AffineMap, Attribute, Builder, DenseAttr, Invalid, Value, define
from minimlir.ir.affine import Dim
from minimlir.ir.fields import prop
from minimlir.ir.kinds import Kind
from minimlir.ir.types import I64

from .named import CAST, MEMOIZED, Named, Props, Remappable
from .scalars import apply, convert
from .structured import MAPS

_WINDOWS = {"D": ("d", "z"), "H": ("h", "y"), "W": ("w", "x")}
_STEPS = Kind("dense integers", DenseAttr)


@lru_cache(maxsize=256)
def formula_maps(
    formula: str, strides: DenseAttr | None = None, dilations: DenseAttr | None = None
) -> tuple[AffineMap, ...]:
    order, _, terms = formula.rpartition(": ")
    operands = terms.replace("->", ",").split(",")
    loops = dict.fromkeys(order or operands[-1] + operands[1])
    indices: dict[str, AffineExpr] = {letter: Dim(i) for i, letter in enumerate(loops)}
    windows = [letter for letter in _WINDOWS if letter in terms]
    steps = _steps("strides", strides, len(windows)), _steps("dilations", dilations, len(windows))
    for window, stride, dilation in zip(windows, *steps, strict=True):
        position, offset = _WINDOWS[window]
        indices[window] = indices[position] * stride + indices[offset] * dilation
    return tuple(AffineMap.of(len(loops), 0, [indices[i] for i in term]) for term in operands)


def _steps(name: str, given: DenseAttr | None, rank: int) -> Sequence[int]:
    if given and (given.type.shape, given.type.element) != ((rank,), I64):
        raise Invalid(f"needs '{name}' to hold {rank} x i64, but it is a {given.type}")
    return given.expanded() if given else [1] * rank


class Contraction(Named):
    """Adds products of its inputs' elements to the output, computing in the output's type."""

    formula: ClassVar[str] = ","

    @classmethod
    def arity(cls, props: Props) -> int:
        return cls.formula.count(",") + 1

    @classmethod
    def compute(cls, b: Builder, props: Props, *elements: Value) -> Value:
        lhs, rhs, *zero_points, total = elements
        unsigned = props.get("cast") == "cast_unsigned"
        factors = []
        for number, value in enumerate((lhs, rhs)):
            factor = convert(b, value, total.type, unsigned)
            if zero_points:
                factor = apply(b, "sub", factor, convert(b, zero_points[number], total.type))
            factors.append(factor)
        return apply(b, "add", total, apply(b, "mul", *factors))


class _Fixed(Contraction):
    @classmethod
    def maps_for(cls, props: Props) -> Sequence[AffineMap]:
        return formula_maps(cls.formula, props.get("strides"), props.get("dilations"))

    @property
    def maps(self) -> Sequence[AffineMap]:
        return self.maps_for(self.props)

    @classmethod
    def implied_attributes(cls, props: Props) -> dict[str, Attribute]:
        return {MEMOIZED: MAPS.encode(cls.maps_for(props))}


class _Windowed(_Fixed):
    strides: DenseAttr | None = prop(_STEPS, default=None)
    dilations: DenseAttr | None = prop(_STEPS, default=None)


class _Pooling(_Windowed):
    """The second input gives the window its shape, and is not read."""

    function: ClassVar[str]

    @classmethod
    def compute(cls, b: Builder, props: Props, *elements: Value) -> Value:
        value, _, total = elements
        value = convert(b, value, total.type, cls.function.endswith("unsigned"))
        return apply(b, cls.function, total, value)


class _Einsum(Contraction, Remappable):
    cast: str | None = prop(CAST, default=None)

    def verify_definition(self) -> None:
        super().verify_definition()
        if len(self.maps) != 3:
            raise self.error(f"needs 3 indexing maps, but has {len(self.maps)}")
        for map in self.maps:
            if map.positions is None or len(set(map.positions)) < len(map.positions):
                raise self.error(f"needs each index to be a different loop, but has {map.body}")
        lhs, rhs, out = (set(map.results) for map in self.maps)
        if not lhs & rhs - out:
            raise self.error("needs a loop that indexes both inputs and not the output")


class Contract(_Einsum, name="linalg.contract"):
    """Any sum of products of two inputs. The maps say which loops are summed over."""

    @property
    def default_maps(self) -> tuple[AffineMap, ...]:
        return ()


class _Matmul(_Einsum):
    @property
    def default_maps(self) -> tuple[AffineMap, ...]:
        return formula_maps(self.formula)

    def verify_definition(self) -> None:
        super().verify_definition()
        for number, (map, default) in enumerate(zip(self.maps, self.default_maps, strict=True)):
            used, allowed = set(map.results), set(default.results)
            if map.dims != default.dims or used - allowed or (number == 2 and used != allowed):
                raise self.error(
                    f"can only transpose an operand or broadcast an input, but indexing map "
                    f"#{number} is {map.body} in place of {default.body}"
                )


_MATMULS = {
    "matmul": "mk,kn->mn",
    "batch_matmul": "bmk,bkn->bmn",
    "batch_reduce_matmul": "bmnk: bmk,bkn->mn",
}
_PRODUCTS = {
    "dot": "k,k->",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "batch_matvec": "bmk,bk->bm",
    "batch_vecmat": "bk,bkn->bn",
    "mmt4d": "mnkijl: mkil,nkjl->mnij",
    "batch_mmt4d": "bmnkijl: bmkil,bnkjl->bmnij",
    "quantized_matmul": "mk,kn,,->mn",
    "quantized_batch_matmul": "bmk,bkn,,->bmn",
    "conv_1d": "W,x->w",
    "conv_2d": "HW,yx->hw",
    "conv_3d": "DHW,zyx->dhw",
}
_CONVOLUTIONS = {
    "conv_1d_nwc_wcf": "nWc,xcf->nwf",
    "conv_1d_ncw_fcw": "ncW,fcx->nfw",
    "conv_2d_nhwc_hwcf": "nHWc,yxcf->nhwf",
    "conv_2d_nhwc_hwcf_q": "nHWc,yxcf,,->nhwf",
    "conv_2d_nhwc_fhwc": "nHWc,fyxc->nhwf",
    "conv_2d_nhwc_fhwc_q": "nHWc,fyxc,,->nhwf",
    "conv_2d_nchw_fchw": "ncHW,fcyx->nfhw",
    "conv_2d_nchw_fchw_q": "ncHW,fcyx,,->nfhw",
    "conv_2d_ngchw_fgchw": "ngcHW,fgcyx->ngfhw",
    "conv_2d_ngchw_gfchw": "ngcHW,gfcyx->ngfhw",
    "conv_2d_ngchw_gfchw_q": "ngcHW,gfcyx,,->ngfhw",
    "conv_2d_nhwgc_gfhwc": "nHWgc,gfyxc->nhwgf",
    "conv_2d_nhwgc_gfhwc_q": "nHWgc,gfyxc,,->nhwgf",
    "conv_3d_ndhwc_dhwcf": "nDHWc,zyxcf->ndhwf",
    "conv_3d_ndhwc_dhwcf_q": "nDHWc,zyxcf,,->ndhwf",
    "conv_3d_ncdhw_fcdhw": "ncDHW,fczyx->nfdhw",
    "depthwise_conv_1d_nwc_wc": "nWc,xc->nwc",
    "depthwise_conv_1d_ncw_cw": "nwcx: ncW,cx->ncw",
    "depthwise_conv_1d_nwc_wcm": "nWc,xcm->nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nHWc,yxc->nhwc",
    "depthwise_conv_2d_nhwc_hwc_q": "nHWc,yxc,,->nhwc",
    "depthwise_conv_2d_nchw_chw": "nhwcyx: ncHW,cyx->nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nHWc,yxcm->nhwcm",
    "depthwise_conv_2d_nhwc_hwcm_q": "nHWc,yxcm,,->nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwzyxc: nDHWc,zyxc->ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwzyxc: ncDHW,czyx->ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmzyxc: nDHWc,zyxcm->ndhwcm",
}
_POOLINGS = {
    "nwc": ("nWc,x->nwc", "sum max min max_unsigned min_unsigned"),
    "ncw": ("ncW,x->ncw", "sum max"),
    "nhwc": ("nHWc,yx->nhwc", "sum max min max_unsigned min_unsigned"),
    "nchw": ("ncHW,yx->nchw", "sum max"),
    "ndhwc": ("nDHWc,zyx->ndhwc", "sum max min"),
}

for _base, _rows in (_Matmul, _MATMULS), (_Fixed, _PRODUCTS), (_Windowed, _CONVOLUTIONS):
    for _name, _formula in _rows.items():
        define(f"linalg.{_name}", _base, f"Adds the products `{_formula}`.", formula=_formula)
for _layout, (_formula, _kinds) in _POOLINGS.items():
    for _kind in _kinds.split():
        define(
            f"linalg.pooling_{_layout}_{_kind}",
            _Pooling,
            f"The `{_kind}` of each window and the output: `{_formula}`.",
            formula=_formula,
            function={"sum": "add", "max": "max_signed", "min": "min_signed"}.get(_kind, _kind),
        )
