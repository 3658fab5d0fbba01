PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint kafka

demo: .venv/.runtime  ## Show the classifier at work, with no broker
	@$(BIN)/streamnb demo

test: .venv/.dev  ## Run every test, those on a real broker included
	$(BIN)/pytest -n 3

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kafka: .venv/.runtime  ## Run a local broker on 127.0.0.1:9092 until Ctrl-C
	@$(BIN)/python -m tests.broker

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.runtime
