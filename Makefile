PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test test-lowest lint

demo: .venv/installed
	$(BIN)/askance demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2

# These tests touch every dependency. Numba keeps each version's compiled code apart.
LOWEST_TESTS = tests/io tests/inputs tests/study tests/viewer/test_server.py tests/test_workers.py \
	tests/cli/test_demo_and_synth.py tests/models/test_network.py tests/evaluation/test_report.py

test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	$(PYTHON) .ci/lowest.py > .venv-lowest/oldest.txt
	.venv-lowest/bin/pip install -q --no-compile -r .venv-lowest/oldest.txt -e . \
		hypothesis opencv-python-headless psutil pytest pytest-xdist
	NUMBA_CACHE_DIR=.venv-lowest/numba .venv-lowest/bin/pytest -q -n 2 $(LOWEST_TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@ .venv/installed
