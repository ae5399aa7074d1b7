PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test check

demo: $(VENV)/product.stamp
	$(BIN)/wardlink demo --out wardlink-demo

test: check
	$(BIN)/pytest --numprocesses 2 --dist loadfile -ra --durations 5

check: $(VENV)/dev.stamp
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/product.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/dev.stamp: $(VENV)/product.stamp
	$(INSTALL) --editable ".[dev,references]"
	# The radiomics reference builds only on Python 3.11, and only in two steps.
	if $(BIN)/python -c 'import sys; sys.exit(sys.version_info >= (3, 12))'; then \
		$(INSTALL) setuptools wheel versioneer && $(INSTALL) --no-build-isolation pyradiomics==3.0.1; fi
	touch $@
