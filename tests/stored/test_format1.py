"""What the first release pickled and printed. The files in format1/ must never be made again."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import minimlir
from minimlir.jit.program import Options

FOLDER = Path(__file__).parent / "format1"


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def check_weigh(weigh):
    assert weigh(np.arange(6, dtype="f").reshape(2, 3), 1).tolist() == [3, 8, 2.5]


def check_library(library):
    assert [*library] == ["pick", "count", "weigh"]
    assert library.pick(np.arange(5)[::-1], 1) == 3
    assert [library.count(-2), library.count(3)] == [2, 5]
    check_weigh(library.weigh)


@pytest.mark.parametrize(
    ("name", "options"),
    [("library", Options()), ("options", Options(1, 2)), ("checked", Options(checked=True))],
)
def test_a_library_opens_whole(name, options):
    library = unpickled(name)
    check_library(library)
    assert library.pick(at=0, values=np.array([4])) == 4
    assert library.pick._caller._variants.program.options == options


def test_a_function():
    check_weigh(unpickled("function"))


def test_a_checked_library_knows_its_source():
    with pytest.raises(minimlir.Error, match=r"(?s)19:11: error: .*%view = memref.subview"):
        unpickled("checked").weigh(np.zeros((2, 3), "f"), 2)


@pytest.mark.parametrize("name", ["custom", "generic", "optimized"])
def test_printed_text(name):
    check_library(minimlir.compile(FOLDER / f"{name}.mlir", externals={"size": abs}))
