import os
import shutil
import sysconfig
from collections import defaultdict
from pathlib import Path

import pytest

# Tests run this environment's programs, and leave the user's own cache alone.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
os.environ["MINIMLIR_CACHE"] = str(Path(__file__).parents[1] / "build" / "cache")

OLDER_CPUS = {"x86-64": ["sse2"], "x86-64-v3": ["avx", "avx2", "fma"]}


@pytest.fixture(scope="session")
def emulator():
    """What goes before a program that `cc` made, to run it. `make test-arm` has one."""
    path = Path(sysconfig.get_path("scripts"), "emulate")
    return [path] if path.exists() else []


@pytest.fixture(scope="session")
def upstream():
    """Finds a program of LLVM 22, as in `upstream("mlir-opt")`, or skips the test."""

    def find(name):
        path = shutil.which(f"{name}-22")
        if path is None:
            pytest.skip(f"{name}-22 is not installed")
        return path

    return find


@pytest.fixture(scope="session")
def upstream_runner(upstream):
    """The command that runs a lowered `@main` from standard input in upstream's runner."""
    runner = Path(upstream("mlir-runner")).resolve()
    folder = runner.parents[1] / "lib"
    names = "runner", "c_runner", "float16"
    libraries = ",".join(str(min(folder.glob(f"libmlir_{name}_utils.*"))) for name in names)
    return [runner, "--entry-point-result=void", f"--shared-libs={libraries}"]


@pytest.fixture(scope="session", autouse=True)
def verify_after_every_pass():
    """Also those inside a pipeline, whose next step could hide the fault."""
    from minimlir.ir import verify
    from minimlir.rewrite.passes import UNCHANGED, Pipeline, Runner

    def run(runner, step, root, run=Runner.run):
        outcome = run(runner, step, root)
        is_built_in = getattr(step.function, "__module__", "").startswith("minimlir.lowering")
        if outcome != UNCHANGED and is_built_in and not isinstance(step.function, Pipeline):
            verify(root)
        return outcome

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runner, "run", run)
        yield


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, help="run only this many seeds of each property test")
    parser.addoption("--cpu", choices=OLDER_CPUS, help="compile as if this were the host's CPU")


def pytest_runtest_setup(item):
    for mark in item.iter_markers("posix") if os.name != "posix" else ():
        pytest.skip(f"Windows has no {mark.args[0]}")


def pytest_configure(config):
    config.addinivalue_line("markers", "posix(feature): needs something that Windows lacks")
    if cpu := config.getoption("--cpu"):
        import llvmlite.binding as llvm

        features = llvm.FeatureMap(dict.fromkeys(OLDER_CPUS[cpu], True))
        llvm.get_host_cpu_name, llvm.get_host_cpu_features = lambda: cpu, lambda: features


def pytest_collection_modifyitems(config, items):
    most = config.getoption("--seeds")
    if most is None:
        return
    seeds_of, kept, dropped = defaultdict(list), [], []
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        seed = parameters.get("seed", parameters.get("first_seed"))
        seeds = seeds_of[item.path, item.originalname]
        if seed not in seeds and len(seeds) < most:
            seeds.append(seed)
        (kept if seed in seeds else dropped).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept
