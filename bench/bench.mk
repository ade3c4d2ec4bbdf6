# make bench BENCH_ARGS="--workload tagger --threads 1"     (--help lists the options)

BENCH_BUILD := build/bench
FIRST_RELEASE := $(BENCH_BUILD)/first-release

.PHONY: bench bench-sweep bench-drop-in bench-docs bench-workers lint-bench

bench: bench-workers $(FIRST_RELEASE)/audio_worker  ## Time the cells and the small operators beside their peers
	$(MAKE) --silent $(PEERS_INSTALLED)
	$(PYTHON) -m bench $(BENCH_ARGS)

bench-sweep: bench-workers $(FIRST_RELEASE)/workers  ## Look for cliffs over hidden sizes and batches
	$(PYTHON) -m bench.sweep $(BENCH_ARGS)

bench-drop-in: $(FIRST_RELEASE)/site  ## Time accelerate beside nn.GRU and the first release
	$(MAKE) --silent $(PEERS_INSTALLED)
	$(PEERS_PYTHON) -m bench.drop_in

bench-docs: $(INSTALLED)  ## Write docs/speed.svg and docs/performance.md's tables from saved results
	$(PIP_INSTALL) matplotlib
	$(PYTHON) -m bench.docs $(BENCH_ARGS)

lint-bench: $(BENCH_BUILD)/workers/build.ninja $(VENV)/.group-lint  ## Run clang-tidy on bench/native
	$(TIDY) -p $(BENCH_BUILD)/workers /bench/native/

bench-workers: $(INSTALLED) $(VENV)/.group-test $(BENCH_BUILD)/workers/build.ninja
	cmake --build $(BENCH_BUILD)/workers

$(BENCH_BUILD)/workers/build.ninja: $(BENCH_PEERS)/.installed | $(INSTALLED)
	cmake -S bench -B $(@D) -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=$(BENCH_PEERS)

# The first release's sources, with its workers and, in site/, its package.
$(FIRST_RELEASE):
	mkdir -p $@
	git archive 0b20e16 | tar -x -C $@

$(FIRST_RELEASE)/workers: | $(FIRST_RELEASE) $(BENCH_PEERS)/.installed $(VENV)/.group-build
	cmake -S $(@D)/bench -B $@ -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=$(BENCH_PEERS)
	cmake --build $@ --target raggedrnn_worker raggedrnn_operators_worker

$(FIRST_RELEASE)/audio_worker: $(addprefix bench/native/,audio.cpp main.cpp problem.cpp) | $(FIRST_RELEASE)/workers
	$(CXX) -std=c++20 -O2 -DFIRST_RELEASE -I$(@D)/include $^ $(@D)/workers/raggedrnn/libraggedrnn.a -pthread -o $@

$(FIRST_RELEASE)/site: | $(FIRST_RELEASE) $(VENV)/.group-build
	$(PIP_INSTALL) --no-build-isolation --no-deps --target $@ ./$(@D)
