PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench console demo test lint

demo: .venv/.product
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

console: .venv/.product
	@rm -rf examples/bank/rota.db*
	@$(BIN)/python examples/bank/history.py examples/bank/rota.db
	@$(BIN)/rota serve --db examples/bank/rota.db

test: .venv/.tools
	$(BIN)/python -m pytest -n 3 --dist loadgroup

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

bench: .venv/.tools
	$(BIN)/python -m bench install all page

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	@touch $@

.venv/.tools: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[dev]'
	@touch $@ .venv/.product
