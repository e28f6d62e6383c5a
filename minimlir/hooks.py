"""What `ir` needs from the layers above it. The package's `__init__` supplies the functions."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .ir import Attribute, Op

print_op: Callable[[Op], str]
parse_attribute: Callable[[type[Attribute], str], Any]
check_plugin_op: Callable[[type[Op]], None]
load_installed_plugins: Callable[[], None]
