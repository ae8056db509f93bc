# make run    open the sample, ready to paint (IMAGE=path opens your own)
# make test   run the tests (TESTS="tests/core -k cut" picks some)
# make test-newest    run the tests of files on the newest Python that is installed
# make lint   run the linters and type checks
# make bench  measure speed and memory, into benchmarks/results/ (HWS_DATA=folder of data sets;
#             TABLES="features targets" picks tables, and ROWS="combine ucm" their rows)
# make docs   build the manual into site/
# make check-install  install a wheel in a new environment and paint there (FROM=git: from git)
# make sanitize       run the kernels' tests under AddressSanitizer
# Each makes .venv and compiles the kernels first. HWS_CHECKED=1 compiles with bounds checks.

PYTHON ?= python3
HWS_DATA ?= ../shared/data
TABLES ?= features targets speed window explorer
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
KERNELS := $(wildcard cython_ext/*.pyx cython_ext/*.pxd)
BUILT := .venv/built$(if $(filter 1,$(HWS_CHECKED)),-checked)
# On Linux the tests get a screen of their own, since they move the mouse.
SCREEN := $(if $(filter Linux,$(shell uname)),xvfb-run -a -s "-screen 0 1600x1200x24")

.PHONY: run test test-newest lint bench docs check-install sanitize build clean

run: build
	@scripts/system-packages run
	$(BIN)/napari-hws $(if $(IMAGE),"$(IMAGE)")

test: build
	@scripts/system-packages test
	$(SCREEN) $(BIN)/pytest $(TESTS)

test-newest: build
	scripts/test-newest

lint: build
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint cython_ext
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest napari_hws._kernels --mypy-config-file pyproject.toml

bench: build
	@scripts/system-packages test
	for table in $(TABLES); do \
	    $(SCREEN) $(BIN)/python benchmarks/$$table.py "$(HWS_DATA)" $(ROWS) || failed=1; \
	done; exit $${failed:-0}

docs: build
	$(BIN)/mkdocs build --strict --quiet

check-install: build
	@scripts/system-packages test
	$(SCREEN) scripts/check-install $(or $(FROM),wheel)

sanitize: build
	scripts/sanitize

build: $(BUILT)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one with: make PYTHON=python3.12")'
	@$(PYTHON) -c 'import ensurepip, os, sysconfig; os.stat(sysconfig.get_config_h_filename())' 2>/dev/null || scripts/system-packages venv
	$(PYTHON) -m venv .venv

$(BUILT): pyproject.toml setup.py $(KERNELS) | $(BIN)/pip
	rm -f .venv/built*
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --editable ".[qt,test,dev]"
	touch $@

clean:
	rm -rf .venv build *.egg-info napari_hws/_kernels/*.so
