PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint chaos bench bench-wide

demo: $(VENV)/.installed  ## a seeded shop on SQLite and fakeredis
	@$(BIN)/sayso demo

test: $(VENV)/.dev  ## the suite; it starts its own Redis and PostgreSQL if they are installed
	$(BIN)/pytest --numprocesses auto --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: $(VENV)/.dev  ## 50,000 runs under faults
	$(BIN)/python -m tests.chaos $(ARGS)

bench:  ## Sayso beside LangGraph, DBOS and Temporal; needs a quiet machine
	$(PYTHON) benchmarks/compare.py $(ARGS)

bench-wide: $(VENV)/.dev  ## each interface, and large inputs, on a fleet of processes
	PYTHONPATH=benchmarks:benchmarks/peers $(BIN)/python -m wide $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Sayso needs Python 3.11 or later. Name one with PYTHON=.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.installed
