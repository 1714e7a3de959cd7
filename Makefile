PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: help demo test lint bench notebook figures outputs

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-9s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.base ## Train XOR on native code and draw both passes in out/
	$(BIN)/autograd xor

test: $(VENV)/.dev ## Run the tests
	$(BIN)/python -m pytest -n auto

lint: $(VENV)/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench ## Time every workload beside its peers
	$(BIN)/python -m benchmarks

notebook: $(VENV)/.notebook ## Open the course in JupyterLab
	$(BIN)/jupyter lab notebooks

figures: $(VENV)/.base ## Redraw the pictures and walkthroughs in docs/
	$(BIN)/python docs/make_figures.py

outputs: $(VENV)/.notebook ## Rerun the notebooks and store their outputs
	$(BIN)/python notebooks/refresh.py

# Each target installs only what it needs, once, and again when pyproject.toml changes.
EXTRAS_dev = [dev,notebook]
EXTRAS_bench = [bench,notebook]
EXTRAS_notebook = [notebook]

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(EXTRAS_$*)"
	@touch $@
