"""What `ir/upstream.toml` says that minimlir lacks, it does lack."""

import fnmatch
import re
import subprocess
import tomllib
from importlib.resources import files

import pytest

import minimlir
from minimlir.ir.registry import DIALECTS, all_ops
from minimlir.lowering.pipelines import PASSES

TABLES = tomllib.loads((files("minimlir.ir") / "upstream.toml").read_text(encoding="utf-8"))


def patterns(section):
    return [pattern for names in TABLES[section].values() for pattern in names.split()]


def flags_of(program):
    help = subprocess.run([program, "--help"], capture_output=True, text=True, check=True).stdout
    return set(re.findall(r"^ +(?:-\w.*?, )?--([\w-]+)", help, re.MULTILINE))


@pytest.mark.parametrize(
    ("section", "existing", "samples"),
    [
        ("dialects", lambda: DIALECTS, {"memref"}),
        ("ops", all_ops, {"linalg.pack", "llvm.intr.sadd.sat"}),
        ("flags", lambda: flags_of("minimlir-opt"), {"mlir-timing", *PASSES}),
    ],
)
def test_nothing_that_exists_is_listed(section, existing, samples):
    names = set(existing())
    assert samples <= names
    assert {name for each in patterns(section) for name in fnmatch.filter(names, each)} == set()


def test_each_wildcard_stands_for_flags_of_upstream(upstream):
    theirs = flags_of(upstream("mlir-opt"))
    wildcards = [each for each in patterns("flags") if "*" in each]
    assert [each for each in wildcards if not fnmatch.filter(theirs, each)] == []


@pytest.mark.parametrize("name", ["convert-scf-to-openmp", "convert-openmp-to-llvm"])
def test_openmp_passes_are_to_be_dropped(name):
    with pytest.raises(minimlir.Error, match=r"drop it, since scf\.parallel runs on threads"):
        minimlir.run_passes(minimlir.parse(""), name)
