"""The IR: types, attributes, ops, and the means to declare, build and verify them."""

from .affine import AffineExpr
from .affine_map import AffineMap, IntegerSet
from .attributes import FALSE, POISON, TRUE, UNIT, FloatAttr, IntegerAttr, StringAttr
from .builder import Builder
from .core import Block, Region, Value
from .declaration import CHANGED, Folded, Op, define
from .dense import DenseAttr
from .diagnostics import Error, Invalid, LocatedError
from .fields import (
    operand,
    operands,
    optional_operand,
    prop,
    region,
    regions,
    result,
    results,
    successor,
    successors,
)
from .interned import Attribute, Type
from .layout import DYNAMIC, Dynamic, Extent, Layout
from .mixed import Mixed
from .symbols import SymbolTable
from .types import (
    BF16,
    F16,
    F32,
    F64,
    I1,
    I8,
    I16,
    I32,
    I64,
    INDEX,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    UnrankedMemRefType,
    VectorType,
)
from .verifier import verify
