"""Run one test with `lit -v tests/lit/NAME.mlir`, and all of them with `pytest`."""

import os
import sys
import sysconfig
from pathlib import Path

import lit.formats

config = globals()["config"]  # lit supplies it.
config.name = "minimlir"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(__file__).parents[2] / "build" / "lit")
config.substitutions += [(r"\bFileCheck\b", "filecheck"), ("%python", sys.executable)]
config.environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
config.environment["MINIMLIR_CACHE"] = str(Path(__file__).parents[2] / "build" / "cache")
config.environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
