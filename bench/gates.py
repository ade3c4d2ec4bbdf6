"""The figures that raggedrnn holds itself to, and whether a run reached them."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench import audio, lac
from bench.contenders import (
    CAPS,
    NO_AMX,
    OUR_GRU,
    OURS,
    OURS_FROM_PYTHON,
    PRECISIONS,
    RELEASE,
    capped,
)
from bench.operators import OPERATORS, SIZES, OperatorCase
from bench.probes import BUSY_CASES, IDLE_CASES, SUBNORMAL_CASES
from bench.results import Results, Timing, ratio
from bench.whole_models import KERAS_LOOP
from bench.workloads import GROWN, GROWN_FROM, WORKLOADS

# The ISAs that have a dot-product instruction for each low precision.
_NATIVE = {
    "bf16": ("avx512_bf16", "neon_bf16"),
    "int8": ("avx_vnni", "avx512_vnni", "avx512_bf16", "neon_dot", "neon_bf16"),
}
_OPERATOR_CASES = [OperatorCase(name, size).name for name in OPERATORS for size in SIZES]

_LSTM_OVER_GRU = 1.4  # It has 4/3 of the weights.
_LSTM_LEADS = {"lstm-ocr": 1.1, "lstm-speaker": 1.1, "lstm-vad": 1.1, "lstm-tagger": 1.3}
_SECOND_CORE, _SECOND_CORE_LEAD = 1.6, 1.1
_LARGE_PRODUCTS = ("tagger", "tagger-even", "polish")
_EMULATED_INT8, _NATIVE_INT8 = 1.2, 1.12  # Over the first release, like the next two.
_SMALL = {("tagger-one", "f32"): 1.15} | {
    (name, precision): bound
    for name, bound in (("tiny", 1.3), ("tiny-4", 1.6))
    for precision in PRECISIONS
}
_NO_LOSS = 0.97
_LOW_PRECISION = 0.95  # Over f32.
_OPERATOR_LEADS = {1: 1.0, 2: 0.95}  # Over oneDNN, by threads.
_MODEL_LEADS = {("dtln/model_1", "f32"): 1.2, (KERAS_LOOP, "f32"): 3.0}  # Over ONNX Runtime alone.
_NEW_SHAPE = 1.1
_PYTHON_STEP = ("stream-small", 1.5)  # Microseconds. A longer step's noise would swamp them.
_SUBNORMALS = 1.5
_SILENCE = 1.2
_IDLE_PERCENT = 5.0
_BUSY_CORE = 1.3
_GROWTH = 11.0  # For ten times the data.

# What the figures of a group are, where its subjects do not say.
MEANINGS = {
    "int8": "int8 over the first release",
    "small": "Small cases over the first release",
    "no loss": "Over the first release",
    "over f32": "Over our f32",
    "operators": "Over oneDNN",
    "whole models": "Over ONNX Runtime alone",
    "second core": "Two threads",
}


@dataclass(frozen=True)
class Gate:
    group: str
    subject: str
    value: float | None  # None if the run did not measure it.
    bound: float
    at_most: bool = False
    unit: str = "x"
    undecided: bool = False  # This CPU lacks what the gate is about.

    @property
    def passed(self) -> bool:
        if self.value is None:
            return False
        return self.value <= self.bound if self.at_most else self.value >= self.bound


def judge(results: Results) -> list[Gate]:
    groups = (_lstm, _second_core, _int8, _low_precisions, _small, _operators, _no_loss)
    return [
        gate
        for group in (*groups, _audio, _models, _lac, _costs, _process)
        for gate in group(results)
    ]


def is_native(results: Results, precision: str) -> bool:
    return precision == "f32" or results.isa in _NATIVE[precision]


def fastest_peer(results: Results, case: str, precision: str, threads: int = 1) -> Timing | None:
    """On at most that many threads. On a CPU with AMX, oneDNN is capped below it."""
    peers = results.peers
    if precision != "f32":
        peers = [peer for peer in peers if peer + NO_AMX not in peers]
    found = (results.best(case, peers, precision, count) for count in {1, threads})
    return min(filter(None, found), key=lambda timing: timing.minimum, default=None)


def _gain(
    results: Results, case: str, precision: str, threads: int = 1, cap: str = ""
) -> float | None:
    """The first release's time over ours."""
    names = [capped(name, cap) if cap else name for name in (RELEASE, OURS)]
    return ratio(*(results.best(case, [name], precision, threads) for name in names))


def _lstm(results: Results) -> Iterator[Gate]:
    for name, lead in _LSTM_LEADS.items():
        for precision in PRECISIONS:
            ours, subject = results.ours(name, precision), f"{name} {precision}"
            value = ratio(ours, results.best(name, [OUR_GRU], precision))
            yield Gate("LSTM", f"{subject}, time over our GRU's", value, _LSTM_OVER_GRU, True)
            value = ratio(fastest_peer(results, name, precision), ours)
            emulated = not is_native(results, precision)
            yield Gate("LSTM", f"{subject}, over the fastest peer", value, lead, undecided=emulated)


def _second_core(results: Results) -> Iterator[Gate]:
    def gate(subject: str, value: float | None, bound: float, native: bool = True) -> Gate:
        return Gate("second core", subject, value, bound, undecided=results.cores < 2 or not native)

    for name in ("stream", "lstm-stream", "long"):
        for precision in ("f32",) if name == "long" else ("f32", "bf16"):
            two, subject = results.ours(name, precision, 2), f"{name} {precision}"
            value = ratio(results.ours(name, precision), two)
            yield gate(f"{subject}, over one thread", value, _SECOND_CORE)
            if name != "long":
                value = ratio(fastest_peer(results, name, precision, 2), two)
                native = is_native(results, precision)
                yield gate(f"{subject}, over the fastest peer", value, _SECOND_CORE_LEAD, native)


def _int8(results: Results) -> Iterator[Gate]:
    for name in _LARGE_PRODUCTS:
        for cap in CAPS:
            value, lacking = _gain(results, name, "int8", cap=cap), cap not in results.isas
            yield Gate("int8", f"{name} at {cap}", value, _EMULATED_INT8, undecided=lacking)
        value, lacking = _gain(results, name, "int8"), not is_native(results, "int8")
        yield Gate("int8", f"{name}, native", value, _NATIVE_INT8, undecided=lacking)


def _low_precisions(results: Results) -> Iterator[Gate]:
    for contender, where in ((OURS, ""), (capped(OURS, "avx2"), " at avx2")):
        lacking = bool(where) and "avx2" not in results.isas
        for name in (workload.name for workload in WORKLOADS):
            for precision in ("bf16", "int8"):
                value = ratio(*(results.best(name, [contender], p) for p in ("f32", precision)))
                subject = f"{name} {precision}{where}"
                yield Gate("over f32", subject, value, _LOW_PRECISION, undecided=lacking)


def _small(results: Results) -> Iterator[Gate]:
    for (name, precision), bound in _SMALL.items():
        yield Gate("small", f"{name} {precision}", _gain(results, name, precision), bound)


def _operators(results: Results) -> Iterator[Gate]:
    for name in _OPERATOR_CASES:
        for precision in ("f32", "bf16"):
            for threads, bound in _OPERATOR_LEADS.items():
                pair = (results.best(name, [each], precision, threads) for each in ("onednn", OURS))
                subject, lacking = f"{name} {precision} on {threads}", results.cores < threads
                yield Gate("operators", subject, ratio(*pair), bound, undecided=lacking)


def _no_loss(results: Results) -> Iterator[Gate]:
    for old in (timing for timing in results.timings if timing.contender == RELEASE):
        value = _gain(results, old.case, old.precision, old.threads)
        yield Gate("no loss", f"{old.case} {old.precision} on {old.threads}", value, _NO_LOSS)


def _audio(results: Results) -> Iterator[Gate]:
    for hidden in audio.SIZES:
        gru, lstm = audio.name_of("after", hidden), audio.name_of("lstm", hidden)
        yield Gate(
            "audio",
            f"{gru}, over the first release",
            _gain(results, gru, "f32"),
            1.6 if hidden <= 24 else 1.4,
        )
        value = ratio(results.ours(lstm, "f32"), results.ours(gru, "f32"))
        yield Gate(
            "audio", f"{lstm}, time over the GRU's", value, 1.25 if hidden <= 16 else 1.4, True
        )
    yield Gate("audio", "silence after a loud note", results.silence_cost, _SILENCE, True)


def _models(results: Results) -> Iterator[Gate]:
    for model in results.models:
        for precision, gain in model.gains.items():
            bound = _MODEL_LEADS.get((model.name, precision), _NO_LOSS)
            yield Gate("whole models", f"{model.name} {precision}", gain, bound)


def _lac(results: Results) -> Iterator[Gate]:
    for name, bound in lac.BOUNDS.items():
        yield Gate(
            "LAC", name, results.lac.get(name), bound, True, " s" if "seconds" in name else "x"
        )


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
    for name in BUSY_CASES:
        yield Gate("busy core", name, results.busy_costs.get(name), _BUSY_CORE, True)
