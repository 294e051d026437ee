PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint constraints

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[maps]"
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

demo: install
	$(BIN)/cara demo $(if $(PORT),--port $(PORT))

# Three workers keep two cores busy, since many tests wait for a process. Files go in the order of their folders, so that
# the many short ones of tests/service come last and even the workers out. Two processes compile the kernels first, from
# either end, or else every worker would compile them all.
test: .venv/.installed-dev
	for backwards in True False; do \
		$(BIN)/python -c "import app.main, ml.kernels.compiling as c; c.compile_all($$backwards)" & \
	done; wait
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what is installed in .venv.
constraints:
	$(BIN)/pip freeze --exclude-editable --exclude triton | sed 's/+cpu$$//' > constraints.txt
