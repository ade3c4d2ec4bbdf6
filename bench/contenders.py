"""Who is timed, and every way in which each of them may run a workload."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import raggedrnn
from bench import machine, paths
from bench.paths import PEERS_PYTHON, PROGRAMS, ROOT
from bench.workloads import Kind, Workload

OURS = "raggedrnn"
OURS_FROM_PYTHON = "raggedrnn-python"
BASELINE = "baseline"  # Another commit of ours.
NO_AMX = "-no-amx"  # Ends the name of a contender that is capped below AMX.
PEER_PRECISIONS = ("f32", "bf16", "int8")
PRECISIONS = (*PEER_PRECISIONS, "int16")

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


def is_ours(contender: str) -> bool:
    return contender.startswith((OURS, BASELINE))


def capped(contender: str, isa: str) -> str:
    return f"{contender}@{isa}"


@dataclass(frozen=True)
class Contender:
    name: str
    program: tuple[str, ...]
    # Settings for the program, given the workload and the precision. The fastest one counts.
    variants: Callable[[Workload, str], list[str]] = lambda workload, precision: [""]
    precisions: tuple[str, ...] = PEER_PRECISIONS
    # The cell that it runs, given the workload's and the precision. Another stands in for one that
    # it lacks.
    kind_for: Callable[[Kind, str], Kind] = lambda kind, precision: kind
    cap: str = ""  # An ISA of its own. It then runs on one thread.

    @property
    def ours(self) -> bool:
        return is_ours(self.name)


@dataclass(frozen=True)
class Entry:
    """One variant of a contender in one precision at one thread count: what a worker runs."""

    contender: Contender
    variant: str
    precision: str
    threads: int
    isa: str  # Empty for each library's best.

    def command(self) -> list[str]:
        common = [f"precision={self.precision}", f"threads={self.threads}", f"isa={self.isa}"]
        return [*self.contender.program, *common, *self.variant.split()]

    def environment(self) -> dict[str, str]:
        best = "AVX512_CORE_FP16" if self.contender.name.endswith(NO_AMX) else "DEFAULT"
        return {
            "OMP_NUM_THREADS": str(self.threads),
            "OMP_WAIT_POLICY": "active",
            "ONEDNN_MAX_CPU_ISA": _ONEDNN_ISA.get(self.isa, best),
            "PYTHONPATH": str(ROOT),
        }

    def __str__(self) -> str:
        words = [self.contender.name, self.variant, self.precision, f"threads={self.threads}"]
        return " ".join(filter(None, words))


@dataclass(frozen=True)
class Selection:
    contenders: list[str]
    precisions: list[str]
    threads: list[int]
    isa: str

    def entries(
        self, contenders: Iterable[Contender], workload: Workload | None = None
    ) -> list[Entry]:
        return [
            Entry(contender, variant, precision, threads, contender.cap or self.isa)
            for threads in sorted(set(self.threads))
            for precision in PRECISIONS
            for contender in contenders
            if self._includes(contender, threads)
            if precision in self.precisions and precision in contender.precisions
            for variant in (contender.variants(workload, precision) if workload else [""])
        ]

    def _includes(self, contender: Contender, threads: int) -> bool:
        if contender.name not in self.contenders:
            return False
        if contender.cap:
            return contender.cap in raggedrnn.isas() and threads == 1 and not self.isa
        return not contender.name.endswith(NO_AMX) or (machine.has_amx() and not self.isa)


def _buckets(workload: Workload) -> list[str]:
    sizes = _BUCKET_SIZES if workload.ragged else ()
    return [f"bucket={size}" for size in sizes if size < len(workload.lengths)]


def _onednn_padded(workload: Workload, precision: str) -> list[str]:
    """Without padding this is only a slower form of oneDNN's other plans."""
    layout = "time-major" if precision == "int8" else "batch-major"
    return [f"plan=padded layout={layout}"] if workload.ragged else []


def _onednn_best(workload: Workload, precision: str) -> list[str]:
    """native/onednn.cpp describes the plans. int8 takes only time-major data and packed weights."""
    if workload.streaming:
        plans = ["plan=steps"]
        if workload.layers > 1 and workload.input_size == workload.hidden_size:
            plans.append("plan=steps layers=fused")
    else:
        plans = ["plan=cut", *(f"plan=padded {bucket}" for bucket in _buckets(workload))]
        if not workload.ragged:
            plans.append("plan=fused")
            if precision != "int8" and len(workload.lengths) > 1:
                plans.append("plan=fused layout=batch-major")
        if min(workload.lengths) > 2 * _CUT_STEPS:
            plans.append(f"plan=cut steps={_CUT_STEPS}")
    return plans if precision == "int8" else plans + [f"{plan} weights=plain" for plan in plans]


def _paddle(workload: Workload, precision: str) -> list[str]:
    if workload.kind != "before" or workload.streaming:
        return []
    return ["kernel=onednn", "kernel=plain"] if precision == "f32" else ["kernel=onednn"]


def _onnxruntime(workload: Workload, precision: str) -> list[str]:
    return ["", *_buckets(workload)] if precision == "f32" or workload.kind == "lstm" else []


def _onednn_kind(kind: Kind, precision: str) -> Kind:
    return "before" if kind == "after" and precision == "int8" else kind


def _pytorch_kind(kind: Kind, precision: str) -> Kind:
    return "after" if kind == "before" else kind


def _native(name: str) -> tuple[str, ...]:
    return (str(PROGRAMS / f"{name}_worker"),)


def _peer(module: str) -> tuple[str, ...]:
    return (str(PEERS_PYTHON), "-m", f"bench.python.{module}")


def _below_amx(contender: Contender) -> Contender:
    return replace(contender, name=contender.name + NO_AMX, precisions=("bf16", "int8"))


def _below(isa: str, contender: Contender, *precisions: str) -> Contender:
    return replace(contender, name=capped(contender.name, isa), cap=isa, precisions=precisions)


def baseline(name: str, precisions: tuple[str, ...] = PRECISIONS) -> list[Contender]:
    """That worker of the commit to compare with, if there is one and it has such a worker."""
    if not paths.BASELINE or not (program := paths.BASELINE / f"workers/{name}_worker").exists():
        return []
    header = (paths.BASELINE / "include/raggedrnn/rnn.h").read_text()
    known = tuple(each for each in precisions if each in header)  # It would run others as f32.
    return [Contender(BASELINE, (str(program),), precisions=known)]


RAGGEDRNN = Contender(OURS, _native("raggedrnn"), precisions=PRECISIONS)
_PADDED = Contender("onednn-padded", _native("onednn"), _onednn_padded, kind_for=_onednn_kind)
_ONEDNN = Contender("onednn", _native("onednn"), _onednn_best, kind_for=_onednn_kind)

CONTENDERS = (
    RAGGEDRNN,
    *baseline("raggedrnn"),
    _below("avx2", RAGGEDRNN, *PRECISIONS),
    Contender(
        OURS_FROM_PYTHON,
        (sys.executable, "-m", "bench.python.raggedrnn_steps"),
        lambda workload, _: [""] if workload.streaming else [],
        precisions=("f32",),
    ),
    _PADDED,
    _below_amx(_PADDED),
    _ONEDNN,
    _below_amx(_ONEDNN),
    Contender("onnxruntime", _native("onnxruntime"), _onnxruntime, precisions=("f32", "int8")),
    Contender("pytorch", _peer("pytorch"), kind_for=_pytorch_kind),
    Contender("paddle", _peer("paddle_gru"), _paddle),
)

OPERATOR_CONTENDERS = (
    Contender(OURS, _native("raggedrnn_operators"), precisions=("f32", "bf16")),
    *baseline("raggedrnn_operators", ("f32", "bf16")),
    Contender("onednn", _native("onednn_operators"), precisions=("f32", "bf16")),
)
