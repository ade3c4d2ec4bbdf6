# The WebAssembly module, its demo and its tests. Emscripten, Node and the checkers of JavaScript
# come from conda-forge.

.PHONY: wasm demo-web test-wasm lint-js

WEB_TOOLS := $(abspath build/web-tools)
WEB_TOOLS_INSTALLED := $(WEB_TOOLS)/.installed
WITH_WEB_TOOLS := CONDA_PREFIX=$(WEB_TOOLS) PATH="$(abspath $(VENV))/bin:$(WEB_TOOLS)/bin:$$PATH"
PORT ?= 8000

# $(call build-wasm,PRESET,TARGET)
build-wasm = $(WITH_WEB_TOOLS) emcmake cmake --preset $(1) -Wno-deprecated && \
    $(WITH_WEB_TOOLS) MAKEFLAGS= cmake --build build/$(1) --target $(2)

# With these two, `npm pack` in js/ makes the package.
wasm: js/raggedrnn.wasm js/LICENSE

js/LICENSE: LICENSE
	cp $< $@

js/raggedrnn.wasm: $(LIBRARY_SOURCES) $(wildcard js/native/*) | $(WEB_TOOLS_INSTALLED) $(VENV)/.group-build
	$(call build-wasm,wasm,raggedrnn_module)
	install -m 644 build/wasm/js/native/raggedrnn.wasm $@

demo-web: wasm js/demo/silero_vad.rrnn
	@echo "Open http://localhost:$(PORT)/demo/"
	$(PYTHON) -m http.server --bind 127.0.0.1 --directory js $(PORT)

js/demo/silero_vad.rrnn: | $(INSTALLED) $(VENV)/.group-test $(VENV)/.silero
	$(VENV)/bin/raggedrnn convert $(VENV)/lib/python*/site-packages/silero_vad/data/silero_vad.onnx -o $@ \
	    --state state=stateN --context 64 --sample-rate 16000 \
	    --shape input=1,576 --shape state=2,1,128 --set sr=16000

NEED_THREADS = $(NO_FORK):Threaded.CallersShare*:SharedSteps.*:AFailedExecutor.*

test-wasm: wasm js/demo/silero_vad.rrnn $(INSTALLED) $(VENV)/.group-test $(VENV)/.group-web
	@command -v chromium >/dev/null && test -d /usr/src/googletest || \
	  { echo "This needs Debian's packages chromium and googletest."; exit 1; }
	$(call build-wasm,wasm-tests,raggedrnn_tests)
	$(WITH_WEB_TOOLS) node build/wasm-tests/tests/cpp/raggedrnn_tests.js --gtest_brief=1 \
	    '--gtest_filter=-$(NEED_THREADS)'
	$(WITH_WEB_TOOLS) node --test --test-reporter=dot tests/web/*.test.js
	$(WITH_WEB_TOOLS) $(PYTHON) -m pytest tests/web

# Emscripten's first build puts its headers in place.
lint-js: wasm $(VENV)/.group-lint
	$(WITH_WEB_TOOLS) tsc --project js
	$(WITH_WEB_TOOLS) biome ci
	$(VENV)/bin/clang-tidy --quiet js/native/*.cpp -- -std=c++20 -Iinclude -Isrc \
	    --target=wasm32-unknown-emscripten -Xclang -iwithsysroot/include/compat \
	    --sysroot=$$(echo $(WEB_TOOLS)/lib/emscripten-*/cache/sysroot)

$(WEB_TOOLS_INSTALLED):
	rm -rf $(@D)
	$(CONDA_CREATE) $(@D) emscripten=4 nodejs=24 typescript=5 biome=2
	touch $@
