PYTHON ?= python3
BIN := .venv/bin
MYSQL_VERSION ?= 8.4
MYSQL := $(CURDIR)/build/mysql-$(MYSQL_VERSION)
TESTS ?= tests
LAKE_BIN := .venv-lake/bin
# The lake's own, and those of the hub that meet what DuckLake does differently. LAKE_TESTS=tests/hub runs them all.
LAKE_TESTS ?= tests/lake tests/api/test_lake.py tests/hub/test_erasure.py tests/hub/store/test_user_sql.py
# conda-forge's server for Arm Linux is not to be had everywhere, so there Debian's qemu-user-static runs the x86-64 one.
ifeq ($(shell uname -sm),Linux aarch64)
MYSQL_PLATFORM := --platform linux-64
MYSQL_EMULATOR := qemu-x86_64-static -L /usr/x86_64-linux-gnu
endif

.PHONY: demo test test-mysql test-lake lake check benchmark benchmark-lake node-clients

demo: .venv/installed
	$(BIN)/hull demo

test: .venv/installed-dev
	$(BIN)/pytest -n 2

test-mysql: .venv/installed-dev $(MYSQL)/bin/mysqld
	HULL_TEST_MYSQLD="$(MYSQL_EMULATOR) '$(MYSQL)/bin/mysqld'" $(BIN)/pytest $(TESTS)

test-lake: .venv-lake/installed
	HULL_TEST_STORAGE=lake $(LAKE_BIN)/pytest -n 2 $(LAKE_TESTS)

lake: .venv-lake/installed
	$(LAKE_BIN)/python -m tests.lake.playground

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-dev .venv-peers/installed
	$(BIN)/python -m benchmarks $(JOBS)

benchmark-lake: .venv-lake/installed
	HULL_DUCKDB_EXTENSIONS=$(CURDIR)/.venv-lake/duckdb-extensions $(LAKE_BIN)/python -m benchmarks lake $(OPTIONS)

node-clients:
	npm install --prefix build/node --no-package-lock --no-save --no-audit --no-fund --ignore-scripts \
		@segment/analytics-node@3.1.0

$(MYSQL)/bin/mysqld:
	micromamba create --yes --quiet --prefix $(MYSQL) --override-channels --channel conda-forge $(MYSQL_PLATFORM) \
		mysql-server=$(MYSQL_VERSION)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

.venv-lake/installed: pyproject.toml tests/lake/requirements.txt
	$(PYTHON) -m venv .venv-lake
	$(LAKE_BIN)/python -m pip install --quiet --editable '.[dev,lake]' -r tests/lake/requirements.txt
	$(LAKE_BIN)/python -m tests.lakes
	touch $@

.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r $<
	touch $@
