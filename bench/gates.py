"""The figures that raggedrnn holds itself to, and whether a run reached them."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.contenders import NO_AMX, OURS_FROM_PYTHON, PRECISIONS
from bench.operators import SIZES
from bench.probes import IDLE_CASES, SUBNORMAL_CASES
from bench.results import Results, ratio
from bench.workloads import GROWN, GROWN_FROM, WORKLOADS

# A peer's time over ours on one thread, in f32, bf16 and int8: (workload, peer, gates, goals).
# No peer means the fastest of all.
_SPEED = (
    ("tagger", "onednn-padded", (3.4, 3.8, 3.5), (4.2, 4.6, 4.8)),
    ("tagger", None, (1.3, 1.3, 1.5), (1.6, 1.6, 2.1)),
    ("tagger-one", None, (1.4, 2.6, 2.8), (1.9, 4, 5)),
    ("tagger-even", None, (1.05, 1.1, 1.15), (1.25, 1.3, 1.6)),
    ("polish", None, (1.15, 1.3, 1.3), (1.4, 1.6, 1.9)),
    ("speech", None, (1.2, 1.4, 1.2), (1.45, 1.9, 1.6)),
    ("stream", None, (1.15, 1.25, 1.25), (1.4, 1.7, 2)),
    ("stream-small", None, (2.7, 3, 3), (4, 8, 10)),
    ("tiny", None, (3, 3, 3), (8, 8, 8)),
)
# oneDNN's time over ours on one thread, at each of the sizes.
_OPERATORS = {
    ("cast", "f32"): (0.95, 0.95, 0.95),
    ("cast", "bf16"): (0.95, 0.95, 0.95),
    ("layer_norm", "f32"): (1.2, 1.2, 0.95),
    ("layer_norm", "bf16"): (1.2, 1.2, 0.95),
    ("add_n", "f32"): (1.5, 1.5, 1.5),
    ("add_n", "bf16"): (0.95, 0.95, 0.95),
}
# Our one-thread time over our two-thread time.
_TWO_THREADS = dict.fromkeys(("tagger", "tagger-even", "polish", "speech"), 1.7)
_TWO_THREADS_ELSEWHERE = 1 / 1.05
_AVX2 = 1.0
_NEW_SHAPE = 1.1
_PYTHON_STEP = ("stream-small", 1.5)  # Microseconds. A longer step's noise would swamp them.
_SUBNORMALS = 1.5
_IDLE_PERCENT = 5.0
_GROWTH = 11.0  # For ten times the data.


@dataclass(frozen=True)
class Gate:
    group: str
    subject: str
    value: float | None  # None if the run did not measure it.
    bound: float
    at_most: bool = False
    unit: str = "x"
    goal: float | None = None

    @property
    def passed(self) -> bool:
        if self.value is None:
            return False
        return self.value <= self.bound if self.at_most else self.value >= self.bound


def judge(results: Results) -> list[Gate]:
    """A run that is capped at AVX2 answers for that gate alone."""
    if results.cap == "avx2":
        return list(_avx2(results))
    return [
        *_speed(results),
        *_operators(results),
        *_threads(results),
        *_costs(results),
        *_process(results),
    ]


def _speed(results: Results) -> Iterator[Gate]:
    for name, peer, bounds, goals in _SPEED:
        for precision, bound, goal in zip(PRECISIONS, bounds, goals, strict=True):
            peers = [peer] if peer else results.peers
            # On a CPU with AMX, the gate is oneDNN capped below it.
            capped = results.best(name, [each + NO_AMX for each in peers], precision)
            rival = capped or results.best(name, peers, precision)
            value = ratio(rival, results.ours(name, precision))
            against = rival.contender + "*" * rival.stand_in if rival else "its peers"
            yield Gate("speed", f"{name} {precision}, against {against}", value, bound, goal=goal)


def _operators(results: Results) -> Iterator[Gate]:
    for (operator, precision), bounds in _OPERATORS.items():
        for size, bound in zip(SIZES, bounds, strict=True):
            name = f"{operator} {size}"
            value = ratio(results.best(name, ["onednn"], precision), results.ours(name, precision))
            yield Gate("operators", f"{name} {precision}", value, bound)


def _threads(results: Results) -> Iterator[Gate]:
    for name in (workload.name for workload in WORKLOADS):
        bound = _TWO_THREADS.get(name, _TWO_THREADS_ELSEWHERE)
        for precision in PRECISIONS:
            value = ratio(results.ours(name, precision), results.ours(name, precision, 2))
            yield Gate("two threads", f"{name} {precision}", value, bound)


def _avx2(results: Results) -> Iterator[Gate]:
    for name in (workload.name for workload in WORKLOADS):
        value = ratio(results.best(name, ["onednn"], "f32"), results.ours(name, "f32"))
        yield Gate("AVX2", f"{name} f32, against onednn", value, _AVX2)


def _costs(results: Results) -> Iterator[Gate]:
    yield Gate("new shapes", "first call over second", results.new_shape_cost, _NEW_SHAPE, True)

    name, bound = _PYTHON_STEP
    python, native = results.best(name, [OURS_FROM_PYTHON], "f32"), results.ours(name, "f32")
    added = 1e6 * (python.minimum - native.minimum) if python and native else None
    yield Gate("Python", f"added to a step of {name}", added, bound, True, " µs")

    footprints = {footprint.case: footprint for footprint in results.footprints}
    for name in (workload.name for workload in (*WORKLOADS, *GROWN) if not workload.streaming):
        found = footprints.get(name)
        used, allowed = (found.used / 2**20, found.allowed / 2**20) if found else (None, 0)
        yield Gate("memory", name, used, allowed, True, " MiB")

    base = footprints.get(GROWN_FROM.name)
    for name in (workload.name for workload in GROWN):
        value = ratio(results.ours(name, "f32"), results.ours(GROWN_FROM.name, "f32"))
        yield Gate("growth", f"{name}, time", value, _GROWTH, True)
        value = footprints[name].used / base.used if base and name in footprints else None
        yield Gate("growth", f"{name}, memory", value, _GROWTH, True)


def _process(results: Results) -> Iterator[Gate]:
    for name in SUBNORMAL_CASES:
        yield Gate("subnormals", name, results.subnormal_costs.get(name), _SUBNORMALS, True)
    for name in IDLE_CASES:
        share = results.idle_shares.get(name)
        yield Gate("idle", name, None if share is None else 100 * share, _IDLE_PERCENT, True, " %")
