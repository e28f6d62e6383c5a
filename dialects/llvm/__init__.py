"""The llvm dialect: LLVM IR as ops. It is the last stop before `minimlir.lowering.emit`."""

from .aggregates import ExtractElement, ExtractValue, InsertElement, InsertValue, ShuffleVector
from .arithmetic import (
    Add,
    And,
    AShr,
    FAdd,
    FCmp,
    FDiv,
    FMul,
    FNeg,
    Freeze,
    FRem,
    FSub,
    ICmp,
    LShr,
    Mul,
    Or,
    SDiv,
    Select,
    Shl,
    SRem,
    Sub,
    UDiv,
    URem,
    XOr,
)
from .branches import NO_UNROLLING, Br, CondBr, Switch, Unreachable
from .calls import Call, CallIntrinsic
from .casts import (
    AddrSpaceCast,
    Bitcast,
    FPExt,
    FPToSI,
    FPToUI,
    FPTrunc,
    IntToPtr,
    PtrToInt,
    SExt,
    SIToFP,
    Trunc,
    UIToFP,
    ZExt,
)
from .constants import Constant, Poison, Undef, Zero
from .intrinsics import INTRINSICS, Assume, MaskedGather, MaskedLoad
from .memory import Alloca, AtomicRMW, CmpXchg, Fence, GetElementPtr, Load, Store
from .symbols import AddressOf, Func, Global, ModuleFlags, Return
from .types import PTR, VOID, ArrayType, FuncType, PointerType, StructType
