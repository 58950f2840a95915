# Every target sets up what it needs in .venv. ARGS= passes options on.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: help setup e2e test lint clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / {printf "make %-8s %s\n", $$1, $$2}' Makefile

setup: .venv/installed ## Create .venv, with the harness and its development tools

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

e2e: setup ## Run the suites in parallel, as in: make e2e ARGS="-k rayjob"
	$(BIN)/mkharness run -n auto $(ARGS)

test: setup ## Run the harness's own tests, and the suites
	$(BIN)/pytest --fleet-suites -n auto --dist worksteal tests suites $(ARGS)

lint: setup ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean: ## Remove .venv and what test runs left
	rm -rf .venv fleet-artifacts
