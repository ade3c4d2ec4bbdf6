"""Who is timed, and every way in which each of them may run a workload."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.workloads import Workload

OURS = "raggedrnn"

# oneDNN's name for each of our x86 ISAs. It cannot be capped on Arm, and ONNX Runtime never can.
_ONEDNN_ISA = {
    "portable": "SSE41",
    "avx2": "AVX2",
    "avx_vnni": "AVX2_VNNI",
    "avx512": "AVX512_CORE",
    "avx512_vnni": "AVX512_CORE_VNNI",
    "avx512_bf16": "AVX512_CORE_BF16",
}
_BUCKET_SIZES = (4, 8, 16)
_CUT_STEPS = 32  # Keeps oneDNN's projected input in cache on long sequences.


@dataclass(frozen=True)
class Contender:
    name: str
    program: str
    variants: Callable[[Workload], list[str]]  # Settings for the program. The fastest one counts.


@dataclass(frozen=True)
class Entry:
    """One variant of a contender at one thread count: what a worker process runs."""

    contender: Contender
    variant: str
    threads: int
    isa: str  # Empty for each library's best.

    def command(self, programs: Path, problem: Path) -> list[str]:
        common = [f"problem={problem}", f"threads={self.threads}", f"isa={self.isa}"]
        return [str(programs / self.contender.program), *common, *self.variant.split()]

    def environment(self) -> dict[str, str]:
        return {
            "OMP_NUM_THREADS": str(self.threads),
            "OMP_WAIT_POLICY": "active",
            "ONEDNN_MAX_CPU_ISA": _ONEDNN_ISA.get(self.isa, "DEFAULT"),
        }

    def __str__(self) -> str:
        return f"{self.contender.name} {self.variant}".strip() + f" threads={self.threads}"


def _buckets(workload: Workload) -> list[str]:
    sizes = _BUCKET_SIZES if workload.ragged else ()
    return [f"bucket={size}" for size in sizes if size < len(workload.lengths)]


def _onednn_padded(workload: Workload) -> list[str]:
    return [] if workload.streaming else ["plan=padded layout=batch-major"]


def _onednn_best(workload: Workload) -> list[str]:
    """native/onednn.cpp describes the plans."""
    if workload.streaming:
        plans = ["layers=separate"]
        if workload.layers > 1 and workload.input_size == workload.hidden_size:
            plans.append("layers=fused")
    else:
        plans = ["plan=cut", *(f"plan=padded {bucket}" for bucket in _buckets(workload))]
        if not workload.ragged:
            plans += ["plan=fused", "plan=fused layout=batch-major"]
        if min(workload.lengths) > 2 * _CUT_STEPS:
            plans.append(f"plan=cut steps={_CUT_STEPS}")
    return plans + [f"{plan} weights=plain" for plan in plans]


CONTENDERS = (
    Contender(OURS, "raggedrnn_worker", lambda _: [""]),
    Contender("onednn-padded", "onednn_worker", _onednn_padded),
    Contender("onednn", "onednn_worker", _onednn_best),
    Contender("onnxruntime", "onnxruntime_worker", lambda workload: ["", *_buckets(workload)]),
)
