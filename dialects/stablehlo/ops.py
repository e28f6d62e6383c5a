"""The table of ops. Each has any number of `inputs` and `outputs`, and its own properties."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from minimlir.ir import Attribute, Invalid, Op, Region, Value
from minimlir.ir.attributes import OpaqueAttr
from minimlir.ir.constraints import TENSOR
from minimlir.ir.declaration import define
from minimlir.ir.dense import DenseAttr, ElementsAttr
from minimlir.ir.diagnostics import count
from minimlir.ir.fields import operands, prop, regions, results
from minimlir.ir.kinds import BOOL, INT64, INT64_ARRAY, STRING, SYMBOL_USE, Enum, Int, Kind
from minimlir.ir.traits import NESTED_EFFECTS, NO_EFFECTS, TERMINATOR
from minimlir.ir.types import I32

from . import syntax


class Hlo(Op):
    inputs: Sequence[Value] = operands(TENSOR, default=())
    outputs: Sequence[Value] = results(TENSOR)
    bodies: Sequence[Region] = regions()
    prints_generic = shares_arguments = True
    takes: ClassVar[int | None] = None
    """How many operands it has, if that is fixed."""

    def verify(self) -> None:
        if self.takes not in (None, len(self.operands)):
            raise self.error(f"needs {count(self.takes or 0, 'operand')}, not {len(self.operands)}")


class Return(Op, name="stablehlo.return", traits=NO_EFFECTS | TERMINATOR):
    """Ends a region with its results."""

    values: Sequence[Value] = operands(TENSOR, default=())
    syntax = "($values^)? attr-dict (`:` type($values)^)?"


class _Word(Enum):
    """`#stablehlo<name WORD>`"""

    def __init__(self, name: str, words: str) -> None:
        super().__init__(words, "stablehlo")
        self.name = name

    def encode(self, value: str) -> Attribute:
        return OpaqueAttr(f"stablehlo<{self.name} {value}>")

    def decode(self, attribute: Any) -> Any:
        return self.read(self._words_in(attribute)[0].removeprefix(self.name).strip())


def fields_of(attribute: Attribute, *names: str) -> list[list[int]]:
    """These fields of `#stablehlo.gather<a = [0, 1], b = 2>` or the like, each as a list."""
    found = dict(re.findall(r"(\w+)\s*=\s*(\[.*?\]|-?\d+)", str(attribute), re.DOTALL))
    if unknown := found.keys() - names:
        raise Invalid(f"has the unknown field '{min(unknown)}' in {attribute}")
    return [[*map(int, re.findall(r"-?\d+", found.get(name, "")))] for name in names]


def _op(name: str, takes: int | None, doc: str, form: Any = None, **props: Any) -> None:
    """A property is a kind, a field, or a pair of its key in the custom form and one of those."""
    keys = {"precision": "", "algorithm": "", "format": ""}
    for key, given in props.items():
        if isinstance(given, tuple):
            *spellings, given = given
            keys |= dict.fromkeys(spellings, key)
        props[key] = prop(given) if isinstance(given, Kind) else given
    parts = form or ("ITEMS", "attr-dict `:`", syntax.Types())
    parts = tuple(syntax.Items(keys) if part == "ITEMS" else part for part in parts)
    traits = 0 if name in _CALLS else NO_EFFECTS | NESTED_EFFECTS
    define(
        name if "." in name else f"stablehlo.{name}",
        Hlo,
        doc,
        traits,
        takes=takes,
        syntax=parts,
        **props,
    )


def _optional(kind: Any = Attribute) -> Any:
    return prop(kind, default=None)


def _ignored(names: str) -> dict[str, Any]:
    """Properties that are hints, or that allow less than the lowering does anyway."""
    return {name: _optional() for name in names.split()}


_CALLS = "custom_call", "composite"
_TYPED = "attr-dict `:`", syntax.Types()
_UNARY = """abs cbrt ceil convert cosine count_leading_zeros exponential exponential_minus_one floor
    imag is_finite log log_plus_one logistic negate not popcnt real round_nearest_afz
    round_nearest_even rsqrt sign sine sqrt tan tanh chlo.acos chlo.acosh chlo.asin chlo.asinh
    chlo.atan chlo.atanh chlo.bessel_i1e chlo.conj chlo.cosh chlo.digamma chlo.erf chlo.erf_inv
    chlo.erfc chlo.is_inf chlo.is_neg_inf chlo.is_pos_inf chlo.lgamma chlo.sinh chlo.square
    chlo.tan"""
_BINARY = """add and atan2 complex divide maximum minimum multiply or power remainder shift_left
    shift_right_arithmetic shift_right_logical subtract xor chlo.mulhi chlo.next_after
    chlo.polygamma chlo.zeta"""
for _takes, _names in enumerate((_UNARY, _BINARY, "clamp select"), 1):
    for _name in _names.split():
        _op(_name, _takes, "Elementwise, as in XLA.", **_ignored("result_accuracy"))
_op(
    "compare",
    2,
    "Compares elementwise. With TOTALORDER, zeros and NaNs are in order too.",
    comparison_direction=("0", _Word("comparison_direction", "EQ NE GE GT LE LT")),
    compare_type=(
        "1",
        _optional(_Word("comparison_type", "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED")),
    ),
)
_op(
    "reduce_precision",
    1,
    "Rounds to a narrower format.",
    exponent_bits=Int(I32),
    mantissa_bits=Int(I32),
)
ELEMENTWISE_OPS = f"{_UNARY} {_BINARY} clamp select compare reduce_precision".split()

_DIMS, _LIST = ("dims", INT64_ARRAY), _optional(INT64_ARRAY)
_op("constant", 0, "A constant.", [syntax.Constant()], value=Kind("elements", ElementsAttr))
_op("iota", 0, "Each element's index in one dimension.", iota_dimension=("dim", INT64))
_op("bitcast_convert", 1, "The same bits. A change of width adds or drops the last dimension.")
_op("broadcast_in_dim", 1, "Repeats a tensor.", broadcast_dimensions=_DIMS)
_op("reshape", 1, "The same elements in another shape.")
_op("transpose", 1, "Permutes the dimensions.", permutation=_DIMS)
_op("reverse", 1, "Reverses some dimensions.", dimensions=_DIMS)
_op("concatenate", None, "Joins tensors along a dimension.", dimension=("dim", INT64))
_op("dynamic_slice", None, "A slice at clamped offsets.", slice_sizes=("sizes", INT64_ARRAY))
_op("dynamic_update_slice", None, "Replaces a slice at clamped offsets.")
_op("get_dimension_size", 1, "The size of a dimension.", dimension=("dim", INT64))
_op("optimization_barrier", None, "Its operands.", ["attr-dict $inputs `:`", syntax.Types(True)])
_op(
    "slice",
    1,
    "A strided slice.",
    ["$inputs", syntax.Slices(), *_TYPED],
    **dict.fromkeys(["start_indices", "limit_indices", "strides"], INT64_ARRAY),
)
_op(
    "pad",
    2,
    "Pads or crops at the edges, and pads between elements.",
    edge_padding_low=("low", INT64_ARRAY),
    edge_padding_high=("high", INT64_ARRAY),
    interior_padding=("interior", INT64_ARRAY),
)
_op(
    "gather",
    2,
    "Slices at many clamped offsets.",
    dimension_numbers=prop(),
    slice_sizes=INT64_ARRAY,
    **_ignored("indices_are_sorted"),
)
_op(
    "scatter",
    None,
    "Updates slices at many offsets, in order. One that is out of bounds is dropped.",
    scatter_dimension_numbers=prop(),
    **_ignored("indices_are_sorted unique_indices"),
)
_op(
    "dot_general",
    2,
    "A batched contraction.",
    dot_dimension_numbers=("batching_dims", "contracting_dims", prop()),
    **_ignored("precision_config algorithm"),
)
_op(
    "convolution",
    2,
    "A convolution of any rank and layout, with groups and dilations.",
    ["`(` $inputs `)` `dim_numbers` `=`", syntax.Window(), *_TYPED],
    dimension_numbers=prop(),
    feature_group_count=INT64,
    batch_group_count=INT64,
    padding=_optional(DenseAttr),
    **dict.fromkeys(["window_strides", "lhs_dilation", "rhs_dilation"], _LIST),
    **_ignored("window_reversal precision_config"),
)
_op(
    "reduce",
    None,
    "Combines the elements along some dimensions.",
    [syntax.Reduction(), syntax.Bodies("REGION?")],
    dimensions=INT64_ARRAY,
)
_WINDOW = {
    "window_dimensions": INT64_ARRAY,
    "window_strides": _LIST,
    "padding": _optional(DenseAttr),
}
_op(
    "reduce_window",
    None,
    "Combines the elements in each window. Prefixes along one dimension take linear time.",
    base_dilations=_LIST,
    window_dilations=_LIST,
    **_WINDOW,
)
_op("select_and_scatter", 3, "Sends a value to one element of each window.", **_WINDOW)
_op("sort", None, "A stable sort.", dimension=prop(INT64, default=-1), **_ignored("is_stable"))
_op("map", None, "Applies its body to each element.", **_ignored("dimensions"))
_op(
    "chlo.top_k",
    1,
    "The largest elements of each row, and their indices.",
    ["`(`", "ITEMS", "`)`", *_TYPED],
    k=("k", INT64),
    **_ignored("is_stable"),
)
_op("if", 1, "Runs one of two regions.")
_op("case", 1, "Runs the region of that number, or else the last.")
_op(
    "while",
    None,
    "Runs its second region while its first gives true.",
    [syntax.Carried(), "attr-dict-with-keyword", syntax.Bodies('"cond" REGION "do" REGION')],
)
_op(
    "fft",
    1,
    "The Fourier transform of the last dimensions, of any lengths.",
    fft_type=("type", _Word("fft_type", "FFT IFFT RFFT IRFFT")),
    fft_length=("length", INT64_ARRAY),
)
_op(
    "rng_bit_generator",
    1,
    "Random bits and the next state, as XLA gives them.",
    rng_algorithm=("algorithm", _Word("rng_algorithm", "DEFAULT THREE_FRY PHILOX")),
)
_op("cholesky", 1, "The Cholesky factor.", lower=("lower", prop(BOOL, default=False)))
_op(
    "triangular_solve",
    2,
    "Solves triangular systems.",
    transpose_a=_Word("transpose", "NO_TRANSPOSE TRANSPOSE ADJOINT"),
    **dict.fromkeys(["left_side", "lower", "unit_diagonal"], BOOL),
)
_op(
    "composite",
    None,
    "Calls its decomposition.",
    ["$title $inputs", *_TYPED],
    title=prop(STRING, key="name"),
    decomposition=SYMBOL_USE,
    **_ignored("composite_attributes version"),
)
_op(
    "custom_call",
    None,
    "Calls a function that `externals` or a library supplies.",
    [syntax.Callee(), "`(` $inputs `)`", *_TYPED],
    call_target_name=STRING,
    **_ignored("api_version backend_config called_computations has_side_effect"),
    **_ignored("operand_layouts result_layouts output_operand_aliases"),
)
_op("sdy.mesh", 0, "Is dropped.", ["$mesh `=`", syntax.Sharding(), "attr-dict"], mesh=SYMBOL_USE)
_op("sdy.sharding_constraint", 1, "Its operand.", ["$inputs", syntax.Sharding(), *_TYPED])
