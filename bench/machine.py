"""What the operating system says about the CPU."""

import platform
import subprocess
from functools import cache
from pathlib import Path


def cpu_name() -> str:
    if platform.system() == "Darwin":
        return _sysctl("machdep.cpu.brand_string")
    fields = _cpuinfo()
    if "model name" not in fields:
        return f"{platform.machine()}, CPU part {fields.get('CPU part', 'unknown')}"
    # Virtual machines often give every generation the same name.
    numbers = [f"{key} {fields[key]}" for key in ("cpu family", "model") if key in fields]
    return ", ".join([fields["model name"], *numbers])


def has_amx() -> bool:
    return platform.system() == "Linux" and "amx_tile" in _cpuinfo().get("flags", "").split()


def cache_sizes() -> list[int]:
    """The bytes of data cache that one core sees, from L1 outwards. Empty if unknown."""
    if platform.system() == "Darwin":
        return [int(_sysctl(f"hw.{level}cachesize")) for level in ("l1d", "l2")]
    return [
        1024 * int((level / "size").read_text().strip().removesuffix("K"))
        for level in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"))
        if (level / "size").exists() and (level / "type").read_text().strip() != "Instruction"
    ]


@cache
def _cpuinfo() -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}


def _sysctl(name: str) -> str:
    return subprocess.check_output(["sysctl", "-n", name], text=True).strip()
