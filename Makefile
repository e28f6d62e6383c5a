PYTHON ?= python3
BIN = .venv/bin

# The tests start the tools hundreds of times, which is slow if each must compile its modules.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint

run: .venv/for-use
	$(BIN)/minimlir-run examples/hello.mlir

test: .venv/for-development
	$(BIN)/pytest -n auto

# What meets our dependencies, with each at the lowest version that pyproject.toml allows.
.PHONY: test-lowest
test-lowest: build/lowest/installed
	build/lowest/bin/pytest $(addprefix tests/test_,$(addsuffix .py,$(MEET_DEPENDENCIES)))

MEET_DEPENDENCIES = boundary cache dispatcher interop ir pickling results
PIN_LOWEST = import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	print(*(each.replace(">=", "==") for each in project["dependencies"]), sep="\n")

build/lowest/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(PYTHON) -c '$(PIN_LOWEST)' > $(@D)/pins.txt
	$(@D)/bin/pip install --quiet --constraint $(@D)/pins.txt --editable . pytest ml_dtypes
	touch $@

# PyTorch's and JAX's arrays. They are large, so they have an environment of their own.
.PHONY: test-interop
test-interop: build/interop/installed
	build/interop/bin/python -c 'import jax, torch'  # Or else their tests would be skipped.
	build/interop/bin/pytest tests/test_interop.py

build/interop/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '.[interop]'
	touch $@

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
