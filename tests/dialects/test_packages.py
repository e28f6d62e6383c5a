"""A dialect's package offers every name in its modules, so no two may mean different things."""

import pkgutil
import sys
from importlib import import_module

import pytest

from minimlir.ir.registry import DIALECTS, all_ops


@pytest.mark.parametrize("path", DIALECTS.values())
def test_no_name_hides_an_op_or_a_module(path):
    package = import_module(path)
    for kind in all_ops().values():
        is_declared_by_name = getattr(sys.modules[kind.__module__], kind.__name__, None) is kind
        if is_declared_by_name and f"{kind.__module__}.".startswith(f"{path}."):
            assert getattr(package, kind.__name__, kind) is kind
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        module = sys.modules.get(f"{path}.{found.name}")
        assert getattr(package, found.name, None) is module
