PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
# The tests run side by side, so each keeps its numerical libraries to one thread.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4

.PHONY: run test test-slow lint bench fuzz

run: .venv/has-base
	$(BIN)/khata eval

test: .venv/has-dev
	$(PYTEST)

test-slow: .venv/has-slow .venv/has-verifiers
	$(PYTEST) -m slow --dist loadfile

lint: .venv/has-slow
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-slow .venv/has-verifiers
	$(BIN)/python -m benchmarks

fuzz: .venv/has-fuzz
	$(BIN)/python -m fuzz
	$(BIN)/python -m fuzz --growth

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/has-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@

.venv/has-slow: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev,slow]'
	@touch $@

.venv/has-fuzz: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[fuzz]'
	@touch $@

# verifiers and OpenEnv need different versions of the same libraries.
.venv/has-verifiers: pyproject.toml | $(BIN)/pip
	$(PYTHON) -m venv .venv/verifiers
	.venv/verifiers/bin/pip install --quiet --no-compile --editable '.[verifiers]' verifiers==0.4.0
	@touch $@
