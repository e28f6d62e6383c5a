PYTHON ?= python3
BIN = .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# The tests start the tools hundreds of times, which is slow if each must compile its modules.
unexport PYTHONDONTWRITEBYTECODE

# The files of some tests, in whichever folders they are.
tests = $(foreach name,$(1),$(shell find tests -name test_$(name).py))

.PHONY: run test lint

run: .venv/for-use
	$(BIN)/minimlir-run examples/hello.mlir

test: .venv/for-development
	$(BIN)/pytest -n auto

# The tests that execute code. They need no other program, so they suit any system.
.PHONY: test-execution
test-execution: .venv/for-execution
	$(BIN)/pytest -n auto -rs $(call tests,$(EXECUTION_QUICK) $(EXECUTION_REST))

EXECUTION_QUICK = arith boundary c_abi control_flow dispatcher externals interop llvm machines \
	pickling read_only results threads vector_ops
EXECUTION_REST = affine ahead_of_time checked checked_loops copies guard interrupts lifetime \
	linalg loop_nests loop_programs mistakes programs run_tool runtime saved scalar_programs stack \
	variants vector_constants vector_math

.PHONY: coverage
coverage: .venv/for-development
	$(BIN)/pytest -n auto --cov --cov-report=term:skip-covered --cov-report=html:build/coverage

# What meets our dependencies, with each at the lowest version that pyproject.toml allows, beside
# the Numba that goes with that llvmlite.
.PHONY: test-lowest
test-lowest: build/lowest/installed
	build/lowest/bin/python -c 'import numba'  # Or else its test would skip.
	build/lowest/bin/pytest -n $(JOBS) $(call tests,$(MEET_DEPENDENCIES))

MEET_DEPENDENCIES = boundary cache dispatcher interop ir llvm neighbours pickling results threads \
	vector_ops
PIN_LOWEST = import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	print(*(each.replace(">=", "==") for each in project["dependencies"]), sep="\n")

build/lowest/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(PYTHON) -c '$(PIN_LOWEST)' > $(@D)/pins.txt
	$(@D)/bin/pip install --quiet --constraint $(@D)/pins.txt --editable . \
		ml_dtypes numba pytest pytest-xdist
	touch $@

# The same and the interpreter, with the newest Python that has wheels for our dependencies.
.PHONY: test-newest
test-newest: build/newest/installed
	build/newest/bin/pytest -n $(JOBS) --seeds=2 tests/interpreter $(call tests,$(MEET_DEPENDENCIES))

build/newest/installed: pyproject.toml
	$(CONDA) --prefix $(@D) python=3.15 pip
	$(@D)/bin/pip install --quiet --editable . ml_dtypes pytest pytest-xdist
	touch $@

CONDA = micromamba create --quiet --yes --override-channels --channel conda-forge

# PyTorch's and JAX's arrays and models. They are large, so they have an environment of their own.
.PHONY: test-interop
test-interop: build/interop/installed
	build/interop/bin/python -c 'import iree.compiler, jax, torch, torch_mlir'  # Or else tests would skip.
	build/interop/bin/pytest tests/frontends
	build/interop/bin/pytest tests/jit/test_interop.py tests/test_benchmarks.py -k 'interop or models'

build/interop/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '.[interop]'
	touch $@

# The tests that execute code, on an emulated AArch64 machine. The quick part is for CI.
.PHONY: test-arm test-arm-quick
test-arm: ARM_TESTS = $(EXECUTION_QUICK) $(EXECUTION_REST)
test-arm-quick: ARM_TESTS = $(EXECUTION_QUICK)
test-arm test-arm-quick: build/arm/installed
	build/arm/bin/pytest -n $(JOBS) --seeds=2 $(call tests,$(ARM_TESTS)) \
		$(addprefix --deselect=tests/,$(ARM_TOO_SLOW) $(ARM_FORKS_WITH_THREADS))

JOBS = auto
# These use long double, which is software there, execute nothing, or repeat other pipelines' code.
ARM_TOO_SLOW = 'lowering/optimize/test_vector_math.py::test_error_is_within_two_ulp[f64' jit/test_ahead_of_time.py::test_named \
	dialects/test_linalg.py::test_output_is_upstreams 'dialects/test_linalg.py::test_ops_match_numpy[convert'
# qemu 7 itself aborts when the child of a process with threads starts one.
ARM_FORKS_WITH_THREADS = lowering/loops/test_threads.py::test_fork_during_a_job jit/test_guard.py::test_the_child_of_a_fork

build/arm/installed: pyproject.toml tests/set_up_arm.sh
	$(PYTHON) -m venv build/arm/host
	tests/set_up_arm.sh build/arm/host/bin/python build/arm
	touch $@

# The tests that execute code, with a Python for Windows under Wine. The quick part is for CI.
.PHONY: test-windows test-windows-quick
test-windows: WINDOWS_TESTS = $(EXECUTION_QUICK) $(EXECUTION_REST)
test-windows-quick: WINDOWS_TESTS = checked dispatcher externals interrupts run_tool threads
test-windows test-windows-quick: build/windows/installed
	build/windows/python -m pytest -n $(JOBS) -rs --seeds=2 $(call tests,$(WINDOWS_TESTS))

build/windows/installed: pyproject.toml tests/set_up_windows.sh
	$(PYTHON) -m venv build/windows/host
	tests/set_up_windows.sh build/windows/host/bin/python build/windows
	touch $@

# The manual as a site, in build/site. A dead link is an error.
.PHONY: docs
docs: .venv/for-documentation
	$(BIN)/sphinx-build --quiet --fresh-env --nitpicky --fail-on-warning docs build/site

.PHONY: lint-workflow
lint-workflow: build/actionlint/bin/actionlint
	$< .github/workflows/ci.yml

build/actionlint/bin/actionlint:
	$(CONDA) --prefix build/actionlint actionlint

lint: .venv/for-development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/for-use: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/for-development: .venv/for-use
	$(BIN)/pip install --quiet --editable '.[test,bench,lint]'
	touch $@

.venv/for-execution: .venv/for-use
	$(BIN)/pip install --quiet ml_dtypes pytest pytest-xdist
	touch $@

.venv/for-documentation: .venv/for-use
	$(BIN)/pip install --quiet --editable '.[docs]'
	touch $@
