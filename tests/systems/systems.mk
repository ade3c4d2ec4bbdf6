# Windows and macOS, from Linux.

.PHONY: test-windows build-macos

MINGW := x86_64-w64-mingw32-g++-posix

test-windows: $(INSTALLED) $(VENV)/.group-test
	@command -v $(MINGW) >/dev/null && command -v wine >/dev/null && test -d /usr/src/googletest || \
	  { echo "This needs Debian's packages g++-mingw-w64-x86-64-posix, wine, wine64 and googletest."; exit 1; }
	$(MAKE) build-mingw
	$(PYTHON) -m pytest tests/systems/test_windows.py

# Zig's package on PyPI has Clang, a linker and the headers of macOS, and is installed here.
build-macos: build/zig/c++ $(INSTALLED) $(VENV)/.group-test
	@command -v llvm-nm >/dev/null || { echo "This needs Debian's package llvm, for llvm-nm."; exit 1; }
	$(MAKE) build-macos-arm64 build-macos-x86_64
	$(PYTHON) -m pytest tests/systems/test_macos.py

build/zig/c++: tests/systems/zig $(VENV)/.group-macos
	mkdir -p $(@D)
	for tool in ar ranlib c++; do ln -sf ../../$< $(@D)/$$tool; done
