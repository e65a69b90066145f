ifeq ($(OS),Windows_NT)
$(error Yaoyao does not run on Windows itself. Run `wsl --install`, then clone it inside WSL's Ubuntu)
endif

# macOS comes with Python 3.9. Given a version, uv finds that Python or downloads it.
ifndef PYTHON
PYTHON := $(shell python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo python3 || echo 3.13)
endif
HOST ?= 127.0.0.1
PORT ?= 8000
WHEEL ?= .tools/wheel
UV := $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --constraints requirements.lock
# The tests start many processes, which would each compile the source.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := $(BIN)/pytest -n 3 --dist worksteal

.PHONY: run demo extras test test-system test-postgres test-all lint bench chaos pin lock hermes servers wheel messages

run: .venv/.run
	$(BIN)/yaoyao serve --host $(HOST) --port $(PORT)

demo: .venv/.run
	$(BIN)/yaoyao demo --port $(PORT)

extras: .venv/.extras

test: .venv/.dev
	$(PYTEST) -m "not system" $(ARGS)

# These tests often wait, so they get one more worker.
test-system: .venv/.dev
	$(PYTEST) -n 4 -m "system and not postgres_is_enough" $(ARGS)

test-postgres: .venv/.dev
	$(BIN)/python -m tests.support.services $(PYTEST) -m either_database $(ARGS)

test-all: test test-system test-postgres

pin: .venv/.dev
	$(BIN)/python -m tests.released.surface

lint: export YAOYAO_DATA_DIR = $(CURDIR)/.venv/lint-data
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

# The compiled catalog is committed too, since those who only run Yaoyao have no gettext.
messages: CATALOG = yaoyao/locale/zh_Hans/LC_MESSAGES/django
messages: export YAOYAO_DATA_DIR = $(CURDIR)/.venv/lint-data
messages: .venv/.dev
	$(BIN)/python manage.py makemessages --locale zh_Hans --no-location --no-obsolete --no-wrap \
		$(addprefix --ignore ,.venv .tools tests benchmarks templates/prompts)
	msgfmt --check --statistics --output-file $(CATALOG).mo $(CATALOG).po

bench: .venv/.dev hermes
	$(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.graphs
	$(BIN)/python -m benchmarks.chain
	$(BIN)/python -m benchmarks.delivery
	$(BIN)/python -m benchmarks.scheduling
	$(BIN)/python -m benchmarks.colleagues
	$(BIN)/python -m benchmarks.crowd
	$(BIN)/python -m benchmarks.classifier
	$(BIN)/python -m benchmarks.files
	$(BIN)/python -m benchmarks.traces $(FIGURES)
	$(BIN)/python -m benchmarks.knowledge $(FIGURES)
	$(BIN)/python -m benchmarks.routines
	$(BIN)/python -m benchmarks.callbacks
	$(BIN)/python -m benchmarks.acp_turn
	$(BIN)/python -m benchmarks.long_topic
	$(BIN)/python -m benchmarks.neighbours
	$(BIN)/python -m benchmarks.context

chaos: .venv/.dev
	$(BIN)/python -m benchmarks.chaos cluster $(ARGS)
	$(BIN)/python -m benchmarks.chaos embedded $(ARGS)
	$(BIN)/python -m benchmarks.chaos.firings cluster
	$(BIN)/python -m benchmarks.chaos.firings embedded
	$(BIN)/python -m benchmarks.chaos full-disk --faults 10 $(ARGS)

# Builds it, and installs it into a new environment in the folder WHEEL. As for a user of pip, no lock applies.
wheel: | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(WHEEL)
	$(UV) build --quiet --out-dir $(WHEEL)/dist
	$(UV) pip install --quiet --compile-bytecode --python $(WHEEL)/bin/python $(WHEEL)/dist/*.whl

# What the tests need and Debian lacks: an S3 server, and Compose to read its file.
servers: .tools/servers/bin/weed

.tools/servers/bin/weed:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/servers --channel conda-forge seaweedfs=4.18 docker-compose

# For the tests and the benchmark. It pins older protocol libraries, so it gets an environment of its own.
hermes: .tools/hermes/bin/hermes

.tools/hermes/bin/hermes: | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .tools/hermes
	$(UV) pip install --quiet --compile-bytecode --python .tools/hermes/bin/python 'hermes-agent[acp,mcp]==0.19.0'

# The lock names versions and hashes but no index, so it also works behind a mirror.
lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-annotate \
		--custom-compile-command "make lock" --all-extras --group dev pyproject.toml -o requirements.lock $(ARGS)

.venv/.run: pyproject.toml requirements.lock | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .venv || \
		{ echo "Yaoyao needs Python 3.11 or later. Install one, then run: make run PYTHON=/path/to/python3" >&2; exit 1; }
	$(INSTALL) --editable .
	touch $@

.venv/.extras: .venv/.run
	$(INSTALL) --editable '.[postgres,redis,s3]'
	touch $@

.venv/.dev: .venv/.extras
	$(INSTALL) --group dev
	touch $@

.tools/bin/uv:
	$(or $(shell command -v $(PYTHON)),python3) -m venv .tools
	.tools/bin/pip install --quiet uv
