name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    container: python:3.12-bookworm
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

  systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-24.04-arm
          - os: macos-15
          - os: macos-15-intel
          - os: windows-2022
            options: -T ClangCL
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: cmake -B build/native -DRAGGEDRNN_BUILD_TESTS=ON ${{ matrix.options }}
      - run: cmake --build build/native --config Release --parallel 3
      - run: ctest --test-dir build/native --build-config Release --output-on-failure
      - run: pip install ".[lac,onnx]"
      - run: python tests/packages/smoke.py
