"""Recursion without the call stack, for work that nests as deeply as regions do."""

from __future__ import annotations

from collections.abc import Iterator

Task = Iterator["Task"]
"""A generator that yields each subtask where a recursive function would call itself."""


def run_task(task: Task) -> None:
    stack = [task]
    while stack:
        subtask = next(stack[-1], None)
        if subtask is None:
            stack.pop()
        else:
            stack.append(subtask)
