"""Where bench.mk puts things."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "bench"
PROGRAMS = BUILD / "workers"
DROP_IN = BUILD / "drop-in.md"
FIRST_RELEASE = BUILD / "first-release" / "site"
FIRST_RELEASE_PROGRAMS = BUILD / "first-release" / "workers"
PEERS_PYTHON = ROOT / "build" / "peers" / "bin" / "python"
