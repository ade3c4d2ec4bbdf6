"""The machine's own limits, and the least time that they allow for a piece of work."""

import subprocess
from dataclasses import dataclass

from bench import machine
from bench.contenders import PRECISIONS
from bench.paths import PROGRAMS


@dataclass(frozen=True)
class Demand:
    """What one call cannot avoid."""

    operations: int  # In matrix products: two for each multiply-add.
    # Each is (bytes, passes): a block that is read that many times, from start to end.
    reads: list[tuple[int, float]]


@dataclass(frozen=True)
class Limits:
    """Of one core. Empty for an ISA that native/limits.cpp has no kernels for."""

    peak: dict[str, float]  # Operations per second, by precision.
    bandwidth: dict[str, float]  # Bytes read per second, from L1 outwards.
    beyond: dict[str, int]  # For each level, the capacity of the one before it.

    @classmethod
    def measure(cls, isa: str) -> "Limits":
        caches = machine.cache_sizes()
        levels = [*(f"L{number + 1}" for number in range(len(caches))), "memory"]
        beyond = dict(zip(levels, [0, *caches], strict=True))
        # Each buffer overflows the level before its own, and leaves room in a shared cache.
        sizes = [min(size // 2, 4 * beyond[levels[k]] or size) for k, size in enumerate(caches)]
        sizes.append(min(max(4 * beyond["memory"], 1 << 28), 1 << 31))
        command = [str(PROGRAMS / "limits"), f"isa={isa}", f"bytes={' '.join(map(str, sizes))}"]
        lines = subprocess.check_output(command, text=True).splitlines()
        rates = {name: float(rate) for name, rate in map(str.split, lines)}
        if not rates or not caches:
            return cls({}, {}, {})
        bandwidth = {level: rates[str(size)] for level, size in zip(levels, sizes, strict=True)}
        return cls({name: rates[name] for name in PRECISIONS}, bandwidth, beyond)

    def best(self, other: "Limits") -> "Limits":
        """The higher of two measurements: noise only ever lowers a rate."""
        return Limits(
            {name: max(rate, other.peak[name]) for name, rate in self.peak.items()},
            {name: max(rate, other.bandwidth[name]) for name, rate in self.bandwidth.items()},
            self.beyond,
        )

    def floor(self, demand: Demand, precision: str, threads: int) -> tuple[float, str]:
        """The least seconds with the work split evenly, and the limit that sets them.

        Whatever part of a block does not fit one level must come through the next on every pass.
        """
        seconds = {"peak": demand.operations / threads / self.peak[precision]}
        for level, rate in self.bandwidth.items():
            spill = [n * max(size / threads - self.beyond[level], 0) for size, n in demand.reads]
            seconds[level] = sum(spill) / rate
        return max((value, name) for name, value in seconds.items())
