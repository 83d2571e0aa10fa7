PYTHON ?= python3
BIN := .venv/bin

# On Linux with no NVIDIA GPU, `auto` takes torch's small CPU build, unless pip has an index of
# your own. `cpu` always takes it, and `cuda` always takes the index's build.
TORCH ?= auto
# Processes that share the tests. Each takes about 4 GB, and 0 runs them in pytest's own.
WORKERS ?= 2

.PHONY: run install test test-quick lint bench pictures

run: .venv/app-installed
	$(BIN)/python launch.py $(FLAGS)

install: .venv/dev-installed

test: install
	$(BIN)/python -m pytest -n $(WORKERS) $(FLAGS)

test-quick: install
	$(BIN)/python -m pytest -n $(WORKERS) --quick tests/engine tests/ui $(FLAGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(FLAGS)

pictures: install
	$(BIN)/python -m docs.pictures $(FLAGS)

$(BIN)/python:
	@$(PYTHON) install.py --check
	$(PYTHON) -m venv .venv

.venv/app-installed: requirements.txt | $(BIN)/python
	$(BIN)/python install.py --torch $(TORCH)
	@touch $@

.venv/dev-installed: .venv/app-installed requirements-dev.txt requirements-openai.txt
	$(BIN)/python install.py --torch $(TORCH) --dev
	@touch $@
