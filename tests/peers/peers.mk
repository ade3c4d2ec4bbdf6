# make test-peers PEERS_ARGS="-k paddle"     (pytest's options)
#
# The peers have an environment of their own, which also sees everything in .venv, so raggedrnn is
# compiled once. A target that depends on $(PEERS_INSTALLED) may run $(PEERS_PYTHON).
# Never import Paddle and PyTorch in one process: each brings its own libdnnl.so.3.

PEERS_ENV := $(abspath build/peers)
PEERS_PYTHON := $(PEERS_ENV)/bin/python
PEERS_INSTALLED := $(PEERS_ENV)/.installed
OLD_TORCH_ENV := $(abspath build/oldest-torch)
OLDEST_TORCH := $(shell sed -n 's/^torch = .*>=\([0-9.]*\).*/\1/p' pyproject.toml)

PRINT_PYTHON_VERSION := -c 'import sysconfig; print(sysconfig.get_python_version())'
PRINT_SITE_PACKAGES := -c 'import sysconfig; print(sysconfig.get_path("platlib"))'
SEE_VENV = echo "import site; site.addsitedir('$$($(PYTHON) $(PRINT_SITE_PACKAGES))')" \
  > "$$($(@D)/bin/python $(PRINT_SITE_PACKAGES))/raggedrnn_venv.pth"

.PHONY: test-peers test-onnxruntime-abi
test-peers: $(VENV)/.silero $(PEERS_INSTALLED) $(OLD_TORCH_ENV)/.installed build/onednn_gru build/onnxruntime_provider test-onnxruntime-abi  ## Compare results with other libraries, which it installs
	$(PEERS_PYTHON) -m pytest tests/peers $(PEERS_ARGS)
	$(OLD_TORCH_ENV)/bin/python -m pytest tests/peers/test_torch_{compile,drop_in,fallbacks,patch,quantized}.py

test-onnxruntime-abi: $(BENCH_PEERS)/.installed  ## Compare our declarations with the real header
	$(CXX) -std=c++20 -fsyntax-only -Wno-ignored-attributes -Isrc -isystem $(BENCH_PEERS)/include \
	  tests/peers/onnxruntime_abi.cpp

build/onednn_gru: tests/peers/onednn_gru.cpp $(BENCH_PEERS)/.installed
	$(CXX) -std=c++20 -Wall -Wextra -Wconversion -isystem $(BENCH_PEERS)/include $< -o $@ \
	  -L$(BENCH_PEERS)/lib -Wl,-rpath,$(BENCH_PEERS)/lib -ldnnl

build/onnxruntime_provider: tests/peers/onnxruntime_provider.cpp $(BENCH_PEERS)/.installed
	$(CXX) -std=c++20 -Wall -Wextra -isystem $(BENCH_PEERS)/include $< -o $@ \
	  -L$(BENCH_PEERS)/lib -Wl,-rpath,$(BENCH_PEERS)/lib -lonnxruntime

# .venv is linked last, so that pip resolves the peers' requirements without regard to it.
$(PEERS_INSTALLED): tests/peers/requirements.txt | $(INSTALLED) $(VENV)/.group-test
	rm -rf $(@D)
	$(CONDA_CREATE) $(@D) python=$$($(PYTHON) $(PRINT_PYTHON_VERSION)) pip pytorch-cpu
	$(PEERS_PYTHON) -m pip install --quiet --no-compile --root-user-action=ignore --requirement $<
	$(SEE_VENV)
	touch $@

$(OLD_TORCH_ENV)/.installed: | $(INSTALLED) $(VENV)/.group-test
	rm -rf $(@D)
	$(CONDA_CREATE) $(@D) python=$$($(PYTHON) $(PRINT_PYTHON_VERSION)) pytorch-cpu=$(OLDEST_TORCH)
	$(SEE_VENV)
	touch $@
