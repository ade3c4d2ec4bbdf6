"""Where bench.mk puts things."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "bench"
PROGRAMS = BUILD / "workers"
PROGRAM_PEERS = BUILD / "program-peers"  # OpenVINO and MNN.
NODE = ROOT / "build" / "web-tools" / "bin" / "node"
DROP_IN = BUILD / "drop-in.md"
# With `make bench AGAINST=REF`, that commit's sources and builds.
BASELINE = Path(folder) if (folder := os.environ.get("BENCH_BASELINE")) else None
PEERS_PYTHON = ROOT / "build" / "peers" / "bin" / "python"
