PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# One more than the cores, since many tests wait for a process or a time limit.
WORKERS ?= $(shell expr $$(nproc) + 1)
# Each worker starts on its own stretch of the tests, so few shared fixtures are made twice.
PYTEST = $(BIN)/pytest -n $(WORKERS) --maxprocesses 8 --dist worksteal

.PHONY: run test mypy pytest quick lint

run: $(VENV)/installed
	$(BIN)/python run.py run

test: lint
	$(MAKE) --no-print-directory -j2 mypy pytest

mypy: $(VENV)/installed-dev
	$(BIN)/mypy

pytest: $(VENV)/installed-dev
	$(PYTEST)

quick: lint
	$(PYTEST) --quick -rfE

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[dev]'
# pip would compile on one core. Some packages hold files for a newer Python, which fail.
	$(BIN)/python -m compileall -qq -j0 -x '/tests?/' $(VENV)/lib harness || true
	touch $@ $(VENV)/installed
