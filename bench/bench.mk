# make bench BENCH_ARGS="--workload tagger --threads 1"     (--help lists the options)
# make bench AGAINST=main                                   (that commit is one more contender)

BENCH_BUILD := build/bench

ifdef AGAINST
AGAINST_COMMIT := $(shell git rev-parse --verify --quiet '$(AGAINST)^{commit}')
$(if $(AGAINST_COMMIT),,$(error AGAINST: this clone has no commit $(AGAINST)))
export BENCH_BASELINE := $(abspath $(BENCH_BUILD))/baseline-$(AGAINST_COMMIT)
BASELINE_WORKERS := $(BENCH_BASELINE)/workers/.built
BASELINE_SITE := $(BENCH_BASELINE)/site
endif

.PHONY: bench bench-sweep bench-drop-in bench-docs bench-workers lint-bench

bench: bench-workers wasm $(BASELINE_WORKERS) $(BENCH_BUILD)/program-peers $(VENV)/.group-bench  ## Time the cells, programs and small operators beside their peers
	$(MAKE) --silent $(PEERS_INSTALLED)
	$(PYTHON) -m bench $(BENCH_ARGS)

bench-sweep: bench-workers $(BASELINE_WORKERS)  ## Look for cliffs over hidden sizes and batches
	$(PYTHON) -m bench.sweep $(BENCH_ARGS)

bench-drop-in: $(BASELINE_SITE)  ## Time accelerate beside nn.GRU
	$(MAKE) --silent $(PEERS_INSTALLED)
	$(PEERS_PYTHON) -m bench.drop_in

bench-docs: $(INSTALLED)  ## Write the README's figures, its chart and the manual's tables from saved results
	$(PIP_INSTALL) matplotlib
	$(PYTHON) -m bench.docs $(BENCH_ARGS)

lint-bench: $(BENCH_BUILD)/workers/build.ninja $(VENV)/.group-lint  ## Run clang-tidy on bench/native
	$(TIDY) -p $(BENCH_BUILD)/workers /bench/native/

bench-workers: $(INSTALLED) $(VENV)/.group-test $(BENCH_BUILD)/workers/build.ninja
	cmake --build $(BENCH_BUILD)/workers

$(BENCH_BUILD)/workers/build.ninja: $(BENCH_PEERS)/.installed | $(INSTALLED)
	cmake -S bench -B $(@D) -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=$(BENCH_PEERS)

# Without their dependencies, of which OpenVINO's is its telemetry.
$(BENCH_BUILD)/program-peers: | $(VENV)/.created
	$(PIP_INSTALL) --no-deps --target $@ openvino MNN

# Another commit's sources, with its own workers and, in site/, its package.
ifdef AGAINST
$(BENCH_BASELINE)/CMakeLists.txt:
	mkdir -p $(@D)
	git archive $(AGAINST_COMMIT) | tar -x -C $(@D)

$(BASELINE_WORKERS): | $(BENCH_BASELINE)/CMakeLists.txt $(BENCH_PEERS)/.installed $(VENV)/.group-build
	cmake -S $(BENCH_BASELINE)/bench -B $(@D) -G Ninja -DCMAKE_BUILD_TYPE=Release \
	    -DCMAKE_PREFIX_PATH=$(BENCH_PEERS)
	cmake --build $(@D)
	touch $@

$(BASELINE_SITE): | $(BENCH_BASELINE)/CMakeLists.txt $(VENV)/.group-build
	$(PIP_INSTALL) --no-build-isolation --no-deps --target $@ $(BENCH_BASELINE)
endif
