PYTHON ?= python3
BIN := .venv/bin

# `make install TORCH=cpu` takes torch's small CPU build from PyTorch's download page.
# Otherwise that line of requirements.txt is left out, so only the package index is needed.
SKIP := $(if $(filter cpu,$(TORCH)),^\#,^--find-links)

.PHONY: run install test lint bench pictures

run: .venv/app-installed
	$(BIN)/python launch.py $(FLAGS)

install: .venv/dev-installed

test: install
	$(BIN)/python -m pytest $(FLAGS)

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
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name one: make run PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/app-installed: requirements.txt | $(BIN)/python
	grep -v -e '$(SKIP)' requirements.txt > .venv/requirements.txt
	$(BIN)/python -m pip install -r .venv/requirements.txt
	@touch $@

.venv/dev-installed: .venv/app-installed requirements-dev.txt requirements-openai.txt
	$(BIN)/python -m pip install -r .venv/requirements.txt -r requirements-dev.txt
	@touch $@
