# Every target sets up what it needs, in .venv/ and build/. It takes a C++20 compiler and Python.

SHELL := bash
VENV := .venv
PYTHON := $(VENV)/bin/python
PIP_INSTALL := $(PYTHON) -m pip install --quiet --no-compile
INSTALLED := $(VENV)/.installed
export PATH := $(abspath $(VENV))/bin:$(PATH)

# C++ packages for the benchmark and the peer tests.
BENCH_PEERS := $(abspath build/bench/peers)
BENCH_PACKAGES := 'onednn>=3.13=omp*' 'onnxruntime-cpp>=1.24=*cpu'
BENCH_CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
NO_CONDA = $(error The peers and Emscripten are installed from conda-forge. \
    Put micromamba, mamba or conda on PATH, or set BENCH_CONDA to its path)
CONDA_CREATE = MAMBA_COMPILE_PYC=false $(or $(BENCH_CONDA),$(NO_CONDA)) create --yes --quiet \
    --override-channels --channel conda-forge --prefix

LIBRARY_SOURCES := CMakeLists.txt js/package.json $(shell find cmake include src python/bindings -type f)
CPP_FILES = $(shell find include src js python tests examples bench -name '*.h' -o -name '*.cpp' -o -name '*.c')

TIDY := $(VENV)/bin/run-clang-tidy.py -quiet -hide-progress -extra-arg=-Wno-unknown-warning-option

.PHONY: demo test test-cpp test-python test-packages wheel tools native-peers lint lint-workflows format clean

# Where these packages cannot be installed, the first script says so, and the second still runs.
demo: $(INSTALLED)
	-@$(MAKE) --silent $(VENV)/.group-demo $(VENV)/.silero
	@$(PYTHON) examples/detect_speech.py
	@$(PYTHON) examples/tag_text.py

test: test-cpp test-python

# A preset of CMakePresets.json.
.PRECIOUS: configure-%
configure-%: $(VENV)/.group-build
	$(VENV)/bin/cmake --preset $* -Wno-deprecated

# Ninja reports an error when it sees the job server of make before 4.4.
build-%: configure-%
	MAKEFLAGS= $(VENV)/bin/cmake --build build/$*

test-cpp: build-release
	$(VENV)/bin/ctest --test-dir build/release --output-on-failure

test-python: $(INSTALLED) $(VENV)/.group-test $(VENV)/.silero
	$(PYTHON) -m pytest

# Installs the library in every way that the README offers, outside the checkout.
test-packages: wheel $(INSTALLED) $(VENV)/.group-test
	$(PYTHON) -m pytest tests/packages

# The sdist, and from it a manylinux wheel for this system's glibc and later ones.
wheel: $(VENV)/.group-wheel
	rm -rf dist
	$(PYTHON) -m build --quiet
	$(VENV)/bin/auditwheel repair --wheel-dir dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl

lint: lint-bench lint-js lint-workflows configure-lint $(INSTALLED) $(VENV)/.group-lint $(VENV)/.group-test
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy python/raggedrnn examples bench
	@$(VENV)/bin/clang-format --dry-run --Werror $(CPP_FILES)
	@$(TIDY) -p build/lint $(wildcard src/*/*.cpp tests/cpp/*.cpp python/bindings/*.cpp)
	$(VENV)/bin/clang-tidy --quiet examples/cpp/*.cpp tests/{fuzz,packages,peers}/*.cpp -- -std=c++20 \
	    -Iinclude -Isrc -isystem $(BENCH_PEERS)/include
	$(VENV)/bin/clang-tidy --quiet examples/c/*.c -- -std=c99 -Iinclude

lint-workflows: build/actionlint/bin/actionlint
	PATH=$(abspath $(<D)):$$PATH $< .github/workflows/*.yml

build/actionlint/bin/actionlint:
	$(CONDA_CREATE) $(abspath build/actionlint) actionlint

format: $(VENV)/.group-lint
	$(VENV)/bin/ruff check --fix-only
	$(VENV)/bin/ruff format
	@$(VENV)/bin/clang-format -i $(CPP_FILES)
	if [ -f $(WEB_TOOLS_INSTALLED) ]; then $(WITH_WEB_TOOLS) biome check --write; fi

clean:
	rm -rf $(VENV) build js/{LICENSE,raggedrnn.wasm} js/demo/*.rrnn

$(VENV)/.created:
	python3 -m venv $(VENV)
	$(PIP_INSTALL) 'pip>=25.1'
	touch $@

# A dependency group of pyproject.toml.
.PRECIOUS: $(VENV)/.group-%
$(VENV)/.group-%: pyproject.toml | $(VENV)/.created
	$(PIP_INSTALL) --group $*
	touch $@

# The demo and the tests read its model. Its own code needs PyTorch, which only the peers' environment has.
$(VENV)/.silero: | $(VENV)/.created
	$(PIP_INSTALL) --no-deps 'silero-vad>=6.3'
	touch $@

# The package, editable, and the generated stub where type checkers look for it.
$(INSTALLED): $(LIBRARY_SOURCES) $(VENV)/.group-build
	$(PIP_INSTALL) --no-build-isolation --editable '.[lac]' -Cbuild-dir=build/python
	cp build/python/python/bindings/_core.pyi python/raggedrnn/
	touch $@

tools: $(VENV)/.silero $(VENV)/.group-build $(VENV)/.group-test $(VENV)/.group-lint $(INSTALLED)

native-peers: $(BENCH_PEERS)/.installed

$(BENCH_PEERS)/.installed:
	rm -rf $(@D)
	$(CONDA_CREATE) $(@D) $(BENCH_PACKAGES)
	touch $@

include bench/bench.mk
include js/wasm.mk
include tests/cpp/checks.mk
include tests/peers/peers.mk
include tests/systems/systems.mk
