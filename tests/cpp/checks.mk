# The C++ tests under sanitizers and on emulated CPUs. .ci/run and the GitHub workflow list the
# packages that they need.

.PHONY: test-at-scale test-asan test-tsan test-arm test-old-x86

# A sanitizer's runtime and qemu-user both fail in a child of a process with threads.
NO_FORK := *Fork*
FUZZ_ARGS ?= -seed=1 -runs=2000

test-at-scale: build-release
	build/release/tests/cpp/raggedrnn_tests --gtest_also_run_disabled_tests '--gtest_filter=OpsAtScale.*'

test-asan: build-asan build/asan/onnxruntime_provider $(INSTALLED) $(VENV)/.group-test
	build/asan/tests/cpp/raggedrnn_tests --gtest_brief=1 '--gtest_filter=-$(NO_FORK)'
	build/asan/tests/cpp/fuzz_entry_points -verbosity=0 -print_funcs=0 -len_control=0 -max_len=256 \
	    $(FUZZ_ARGS)
	build/asan/tests/cpp/fuzz_loader -verbosity=0 -print_funcs=0 $(FUZZ_ARGS) \
	    -seed_inputs=$$(echo tests/python/fixtures/*.rrnn | tr ' ' ,)
	@# ONNX Runtime keeps what a provider registers until the process ends.
	ASAN_OPTIONS=detect_leaks=0 PROVIDER_PROGRAM=build/asan/onnxruntime_provider \
	    PROVIDER_PLUGIN=$(abspath build/asan/src/onnxruntime/libraggedrnn_onnxruntime.so) \
	    $(PYTHON) -m pytest tests/peers/test_onnxruntime_provider.py

# The plug-in finds the sanitizers' runtime, and the fuzzer's hooks, in the program.
build/asan/onnxruntime_provider: tests/peers/onnxruntime_provider.cpp $(BENCH_PEERS)/.installed
	mkdir -p $(@D)
	clang++ -std=c++20 -fsanitize=address,undefined,fuzzer-no-link -isystem $(BENCH_PEERS)/include $< \
	    -o $@ -L$(BENCH_PEERS)/lib -Wl,-rpath,$(BENCH_PEERS)/lib -lonnxruntime

# The sanitizer needs a fixed address space on kernels that randomise many bits.
test-tsan: build-tsan
	setarch -R build/tsan/tests/cpp/raggedrnn_tests --gtest_brief=1 '--gtest_filter=-$(NO_FORK)'

# Each CPU runs the tests of the best table that it has, and must have exactly that one.
# $(call emulate,QEMU,BUILD,CPU,ISA)
emulate = RAGGEDRNN_TEST_BEST_ISA=$(4) $(1) -cpu $(3) build/$(2)/tests/cpp/raggedrnn_tests \
    --gtest_brief=1 '--gtest_filter=*/$(4):Isas.*'
QEMU_ARM := qemu-aarch64 -L /usr/aarch64-linux-gnu

test-arm: build-aarch64
	$(VENV)/bin/ctest --test-dir build/aarch64 --output-on-failure -R ^Symbols
	$(QEMU_ARM) -cpu neoverse-n1 build/aarch64/tests/cpp/raggedrnn_tests --gtest_brief=1 \
	    '--gtest_filter=-Isa/*:$(NO_FORK)'
	$(call emulate,$(QEMU_ARM),aarch64,cortex-a53,neon)
	$(call emulate,$(QEMU_ARM),aarch64,neoverse-n1,neon_dot)
	$(call emulate,$(QEMU_ARM),aarch64,max,neon_bf16)

test-old-x86: build-release
	$(call emulate,qemu-x86_64,release,Nehalem,portable)
	$(call emulate,qemu-x86_64,release,Haswell,avx2)
