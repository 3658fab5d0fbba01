PYTHON ?= python3
BIN := .venv/bin
BROKER ?= localhost:9092

.PHONY: demo test lint kafka chaos bench velocity

demo: .venv/.runtime  ## Show the classifier at work, with no broker
	@$(BIN)/streamnb demo

# Hundreds of processes import the package. Without bytecode, each would compile it again.
test: export PYTHONDONTWRITEBYTECODE =
test: .venv/.dev .venv-velocity/.installed  ## Run every test, those on a real broker included
	$(BIN)/python -m streamnb.warm_up
	$(BIN)/pytest -n 5 --dist loadscope --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kafka: .venv/.runtime  ## Run a local broker on 127.0.0.1:9092 until Ctrl-C
	@$(BIN)/python -m tests.broker

chaos: .venv/.dev  ## Run the whole fault suite
	$(BIN)/python -m tests.faults

bench: .venv/.dev .venv-peers/.installed  ## Run the benchmarks, or only those in PARTS
	@$(BIN)/python -m benchmarks $(PARTS)

velocity: .venv-velocity/.installed  ## Run the fraud guide's job on Quix Streams until Ctrl-C
	@.venv-velocity/bin/python examples/velocity/job.py $(BROKER) payments payments-events

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.runtime

.venv-peers/.installed: benchmarks/peers/requirements.txt benchmarks/peers/jars.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r $<
	.venv-peers/bin/pip install --quiet --no-deps -r benchmarks/peers/jars.txt
	@touch $@

.venv-velocity/.installed: examples/velocity/requirements.txt
	$(PYTHON) -m venv .venv-velocity
	.venv-velocity/bin/pip install --quiet -r $<
	@touch $@
