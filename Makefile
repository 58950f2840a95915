# Every target sets up what it needs in .venv. ARGS= passes options on.
PYTHON ?= python3
BIN := .venv/bin
# Runs that start together must not both install.
ONE_AT_A_TIME := $(if $(shell command -v flock),flock Makefile)

# A test id or a path may hold spaces, brackets, quotes and dollars, so make and the shell must both leave it alone.
quoted = '$(subst ','\'',$(value $1))'
required = $(if $(value $1),$(call quoted,$1),$(error $1 is missing, as in: $2))
unexport TEST FROM SHARD KUEUE PREVIOUS

# Many of the harness's own tests boot more planes, so they leave no core idle.
ONE_PER_CORE := -n auto --maxprocesses=$(shell getconf _NPROCESSORS_ONLN) --dist worksteal

ON_CONTAINERS := tests/planes/test_containers.py tests/planes/test_backend.py tests/planes/test_privacy.py \
	suites/dispatch/test_remote_copy.py suites/dispatch/test_cleanup.py \
	tests/execution/test_pods.py::test_each_step_of_a_pod_is_taken_by_its_own_client

.PHONY: help setup e2e test containers lint docs bench soak mutants hunt repro clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

setup: ## Create .venv, with the harness and its development tools
	@$(ONE_AT_A_TIME) $(MAKE) --silent --no-print-directory .venv/installed

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	@echo "Installing into .venv"
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

e2e: setup ## Run the suites in parallel, as in: make e2e KUEUE=v0.19.2 SHARD=2/4 ARGS="-k rayjob"
	$(BIN)/mkharness run -n auto --dist worksteal $(if $(KUEUE),--kueue=$(KUEUE)) \
		$(if $(PREVIOUS),--kueue-previous=$(PREVIOUS)) $(if $(SHARD),--fleet-shard=$(SHARD)) $(ARGS)

test: setup ## Run the harness's own tests, and the suites
	$(BIN)/pytest --fleet-suites $(ONE_PER_CORE) tests suites $(ARGS)

containers: setup ## Test the container backend, on the Docker engine that is running
	$(BIN)/pytest --fleet-suites $(ONE_PER_CORE) --fleet-backend=container $(ON_CONTAINERS) $(ARGS)

lint: setup ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(if $(shell command -v biome),biome lint --error-on-warnings,@echo "The pages' scripts and styles need biome on the PATH")

docs: setup ## Write docs/api.md and docs/options.md from the source
	$(BIN)/python -m tests.reference_pages

bench: setup ## Measure what a fleet costs
	$(BIN)/python -m tests.bench $(ARGS)

soak: setup ## Run the suites five times over, shuffled and under load, and show what grows
	$(BIN)/python -m tests.bench.soak $(ARGS)

mutants: setup ## Break the reference, and count how often the suites notice: make mutants ARGS="--seed 1 --count 20"
	$(BIN)/python -m tests.mutants $(ARGS)

hunt: setup ## Search for a schedule that fails a test: make hunt TEST='path::test[id]'
	$(BIN)/mkharness hunt $(call required,TEST,make hunt TEST='path::test[id]') $(ARGS)

repro: setup ## Replay a failure: make repro FROM=fleet-artifacts/BUNDLE
	$(BIN)/mkharness replay $(call required,FROM,make repro FROM=fleet-artifacts/BUNDLE) $(ARGS)

clean: ## Remove .venv and what test runs left
	rm -rf .venv fleet-artifacts
