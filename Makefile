PYTHON ?= python3
BIN := .venv/bin
# The tests need only PyTorch's CPU build. On Linux, point pip at one to save a download of gigabytes.
TORCH ?= torch==2.13.0

# Packages are installed without bytecode, so each process that a test starts would compile them anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo lab test test-bounds lint bench

demo: .venv/core
	$(BIN)/holecard train

lab: .venv/lab
	$(BIN)/holecard lab

test: .venv/all
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

# Numba does not check array bounds unless it is told to.
test-bounds: .venv/all
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$$(mktemp -d)" $(MAKE) test

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# PARTS may name any of: precision kernels environments offline start_up waits scaling
bench: .venv/peers
	$(BIN)/python benchmarks/speed.py $(PARTS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/lab: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[lab]"
	touch $@

.venv/all: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --no-compile "$(TORCH)" -e ".[neural,cluster,table,offline,lab,dev]"
	touch $@

.venv/peers: .venv/all
	$(BIN)/pip install -q envpool flax
	touch $@
