"""What a program needs in order to call C, and to be called by it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from minimlir.dialects import func, llvm, memref
from minimlir.ir import I1, UNIT, IntegerType, Op, SymbolTable, Type
from minimlir.ir.attributes import DictAttr
from minimlir.ir.diagnostics import listed
from minimlir.ir.kinds import SymbolUse
from minimlir.ir.traits import SYMBOL_TABLE

_SIGN_EXTEND, _ZERO_EXTEND = "llvm.signext", "llvm.zeroext"
_HEAP = (  # Each function, the op that calls it, and its types.
    ("malloc", "memref.alloc", "i64", "!llvm.ptr"),
    ("free", "memref.dealloc", "!llvm.ptr", ""),
)


def is_declaration(op: Op) -> bool:
    """Whether it is a function or a global that is defined elsewhere."""
    if isinstance(op, memref.Global):
        return op.initial_value is None and op.sym_visibility in (None, "public")
    if isinstance(op, llvm.Global):
        return op.is_declaration
    return isinstance(op, func.Func | llvm.Func) and op.body.is_empty


def request_c_wrappers(root: Op) -> None:
    for function in root.find(func.Func):
        function.attrs = {**function.attrs, "llvm.emit_c_interface": UNIT}


def make_way_for_libm(module: Op) -> None:
    """`math.erf` becomes a call of C's `erf`, so a program's own `@erf` gets another name."""
    stems = {op.name.removeprefix("math.") for op in module.walk() if op.name.startswith("math.")}
    names = {stem + suffix for stem in stems for suffix in ("", "f", "l", "f128")}
    _make_way(module, lambda name, op: name in names and isinstance(op, func.Func))


def make_way_for_allocator(module: Op) -> None:
    """The same for `@malloc` and `@free`, unless they have C's types and so stand in for C's."""
    _make_way(module, clashes_with_allocator(module))


def clashes_with_allocator(module: Op) -> Callable[[str, Op], bool]:
    """A test of whether the symbol of some name is in the way of the module's allocations."""
    ops = {op.name for op in module.walk()}
    types = {name: (inputs, results) for name, user, inputs, results in _HEAP if user in ops}

    def clashes(name: str, op: Op) -> bool:
        if name not in types or not (type := op.props.get("function_type")):
            return name in types
        spelled = (listed(each).replace("index", "i64") for each in (type.inputs, type.results))
        return tuple(spelled) != types[name]

    return clashes


def _make_way(module: Op, clashes: Callable[[str, Op], bool]) -> None:
    """A function that is only declared is C's own, and keeps its name."""
    symbols = SymbolTable(module)
    names = [
        name
        for name, op in symbols.items()
        if clashes(name, op) and not ("function_type" in op.props and op.regions[0].is_empty)
    ]
    rename_symbols(module, {name: symbols.unused_name(f"{name}.own") for name in names})


def rename_symbols(module: Op, names: Mapping[str, str]) -> None:
    """With their uses. A nested module has symbols of its own."""
    children = [op for op in module.children() if names and not op.traits & SYMBOL_TABLE]
    for op in (op for child in children for op in child.walk()):
        for field in op.declaration.props.values():
            is_symbol = field.name == "sym_name" or isinstance(field.kind, SymbolUse)
            if is_symbol and (name := op.props[field.name]) in names:
                op.props[field.name] = names[name]


def extend_small_integers(module: Op) -> None:
    """C expects the upper bits of a small integer's register to be filled, so mark each that it
    may receive. Those that it sends need no mark: LLVM assumes nothing.
    """
    for op in module.walk():
        if isinstance(op, func.CallIndirect):
            op.arg_attrs = _extended(op.callee.type.inputs, op.arg_attrs)
        elif isinstance(op, func.Func) and op.body.is_empty:
            op.arg_attrs = _extended(op.function_type.inputs, op.arg_attrs)
        elif isinstance(op, func.Func):
            op.res_attrs = _extended(op.function_type.results, op.res_attrs)


def _extended(
    types: Sequence[Type], stated: tuple[DictAttr, ...] | None
) -> tuple[DictAttr, ...] | None:
    """An extension that the program states is kept."""
    dictionaries = [dict(each.entries) for each in stated] if stated else [{} for _ in types]
    for type, attributes in zip(types, dictionaries, strict=True):
        is_small = isinstance(type, IntegerType) and type.width <= 32
        if is_small and not attributes.keys() & {_SIGN_EXTEND, _ZERO_EXTEND}:
            attributes[_extension(type)] = UNIT
    return tuple(map(DictAttr.of, dictionaries)) if any(dictionaries) else stated


def _extension(type: Type) -> str:
    """Only RISC-V extends 32 bits, and there even an unsigned number is extended by its sign."""
    assert isinstance(type, IntegerType)
    return _ZERO_EXTEND if type is I1 or (type.sign == "u" and type.width < 32) else _SIGN_EXTEND
