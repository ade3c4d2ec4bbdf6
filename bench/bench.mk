# make bench BENCH_ARGS="--workload tagger --threads 1"     (--help lists the options)

BENCH_BUILD := build/bench
BENCH_PEERS := $(abspath $(BENCH_BUILD))/peers
BENCH_PACKAGES := 'onednn>=3.13=omp*' 'onnxruntime-cpp>=1.24=*cpu'
BENCH_CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

.PHONY: bench
bench: $(INSTALLED) $(BENCH_BUILD)/workers/build.ninja  ## Time the GRU beside oneDNN and ONNX Runtime
	cmake --build $(BENCH_BUILD)/workers
	$(PYTHON) -m bench $(BENCH_ARGS)

$(BENCH_BUILD)/workers/build.ninja: $(BENCH_PEERS)/.installed | $(INSTALLED)
	cmake -S bench -B $(@D) -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=$(BENCH_PEERS)

$(BENCH_PEERS)/.installed: bench/bench.mk
	$(if $(BENCH_CONDA),,$(error The benchmark installs oneDNN and ONNX Runtime from conda-forge. \
	  Put micromamba, mamba or conda on PATH, or set BENCH_CONDA to its path))
	rm -rf $(@D)
	$(BENCH_CONDA) create --yes --quiet --prefix $(@D) --override-channels --channel conda-forge \
	  $(BENCH_PACKAGES)
	touch $@
