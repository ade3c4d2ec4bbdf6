"""The figures that raggedrnn holds itself to, and whether a run reached them."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from bench import audio, lac, paths, programs, real_use, slots, web
from bench.contenders import BASELINE, OURS, OURS_FROM_PYTHON, PEER_PRECISIONS, capped
from bench.leads import is_native, lead
from bench.operators import OPERATOR_CASES
from bench.probes import BUSY_CASES, IDLE_CASES, SUBNORMAL_CASES
from bench.programs import RUN, SESSION, STEP
from bench.results import Results, ratio
from bench.workloads import GROWN, GROWN_FROM, SMALL, WORKLOADS

_LEAD = 1.05  # Over the fastest peer, on one thread.
_SECOND_CORE = 1.6  # Over one.
_NO_LOSS = 0.97  # Over the baseline.
_LOW_PRECISION = 0.95  # Over f32.
_INT16_BATCHES = ("tagger", "tagger-even", "polish", "lstm-speaker", "lstm-tagger")
_INT16_WITH_VNNI, _INT16_WITHOUT = 1.45, 1.2  # Over f32, for those.
_INT16_READERS = {"stream": 1.6, "lstm-stream": 1.6, "long": 1.6}  # They wait for their weights.
_TWO_THREAD_LEADS = {"speech": 1.0, "lstm-speaker": 1.0}  # In f32, over the fastest peer on two.
_AUDIO_UNITS = 8
_AUDIO_GAIN = ("c17e47c", 1.15)  # Over that commit, which was about as fast as RTNeural.
_SINGLE_SAMPLE = 2.5  # Over a sample in a block.
_OPERATOR_LEADS = {1: 1.0, 2: 0.95}  # Over oneDNN, by threads.
_NEW_SHAPE = 1.1
_PYTHON_STEP = ("stream-small", 1.5)  # Microseconds. A longer step's noise would swamp them.
_SUBNORMALS = 1.5
_SILENCE = 1.2
_IDLE_PERCENT = 5.0
_BUSY_CORE = 1.3
_GROWTH = 11.0  # For ten times the data.
# Programs over ONNX Runtime, by the start of the model's name.
_PROGRAM_LEADS = {
    "Silero": 4,
    "GTCRN": 20,
    "LiSenNet": 7,
    "FastEnhancer": 4.5,
    "DTLN": 2,
    "NSNet2": 1.8,
}
_PROGRAM_OVER_PEERS = 1.3
_PROGRAM_STEP = 4.0  # Microseconds that Python may add.
_PROGRAM_RUN, _GTCRN_RUN = 1.8, 8
_PROGRAM_GAINS = {"int8": 1.6, "int16": 1.4}  # For Silero and DTLN.
_COMPILE_SECONDS = 3
_LOAD_MILLISECONDS = 50
_FILE_SHARE = 1.3  # Of the ONNX file.
_MANY_SLOTS = {"Silero": 1.3, "DTLN, first": 1.3, "GTCRN": 0.8}  # Over one alone.
_MANY_OVER_PEER = 2.5
_FEW_OF_MANY = 0.9
_WEB_MODELS = ("GTCRN", "Silero VAD", web.amp_name("after", 16), web.amp_name("lstm", 16))
_WEB_COST = 3.0  # Over the time of native avx2, for those.
_WEB_LEAD = 7.0  # GTCRN's, over native ONNX Runtime.
_WEB_INT16 = 1.3  # Silero's, over f32.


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
    groups = (_peers, _second_core, _low_precisions, _operators, _baseline, _lac, _costs, _process)
    return [
        gate
        for group in (*groups, _int16, _audio, _real_use, _programs, _slots, _web)
        for gate in group(results)
    ]


def _peers(results: Results) -> Iterator[Gate]:
    for name in (workload.name for workload in WORKLOADS):
        for precision in PEER_PRECISIONS:
            value = lead(results, name, precision)
            emulated = not is_native(results, precision)
            yield Gate("peers", f"{name} {precision}", value, _LEAD, undecided=emulated)
    for name, bound in _TWO_THREAD_LEADS.items():
        value = lead(results, name, "f32", 2)
        yield Gate("peers", f"{name} f32 on 2", value, bound, undecided=results.cores < 2)
    value = lead(results, "lstm-speaker", "int8")
    # ONNX Runtime cannot be capped, so it takes a CPU that has no more.
    yield Gate(
        "peers", "lstm-speaker int8 at avx2", value, _LEAD, undecided=results.isas[0] != "avx2"
    )


def _second_core(results: Results) -> Iterator[Gate]:
    for name in ("stream", "lstm-stream", "long"):
        for precision in ("f32",) if name == "long" else ("f32", "bf16"):
            value = ratio(results.ours(name, precision), results.ours(name, precision, 2))
            lacking = results.cores < 2
            yield Gate("second core", f"{name} {precision}", value, _SECOND_CORE, undecided=lacking)


def _low_precisions(results: Results) -> Iterator[Gate]:
    for contender, where in ((OURS, ""), (capped(OURS, "avx2"), " at avx2")):
        lacking = bool(where) and "avx2" not in results.isas
        for name in (workload.name for workload in WORKLOADS):
            for precision in ("bf16", "int8"):
                value = ratio(*(results.best(name, [contender], p) for p in ("f32", precision)))
                subject = f"{name} {precision}{where}"
                yield Gate("over f32", subject, value, _LOW_PRECISION, undecided=lacking)


def _int16(results: Results) -> Iterator[Gate]:
    def gain(name: str, contender: str = OURS) -> float | None:
        return ratio(*(results.best(name, [contender], each) for each in ("f32", "int16")))

    for name in (workload.name for workload in WORKLOADS):
        if name not in _INT16_BATCHES:
            yield Gate(
                "over f32", f"{name} int16", gain(name), _INT16_READERS.get(name, _LOW_PRECISION)
            )
            continue
        lacking = not is_native(results, "int16")
        yield Gate(
            "over f32", f"{name} int16 with VNNI", gain(name), _INT16_WITH_VNNI, undecided=lacking
        )
        value, lacking = gain(name, capped(OURS, "avx2")), "avx2" not in results.isas
        yield Gate("over f32", f"{name} int16 at avx2", value, _INT16_WITHOUT, undecided=lacking)
    for name in (workload.name for workload in SMALL):
        for low in ("int8", "int16"):
            value = ratio(results.ours(name, "f32"), results.ours(name, low))
            yield Gate("over f32", f"{name} {low}", value, _LOW_PRECISION)


def _audio(results: Results) -> Iterator[Gate]:
    commit, gain = _AUDIO_GAIN
    is_against = bool(paths.BASELINE and paths.BASELINE.name.startswith(f"baseline-{commit}"))
    for kind in audio.KINDS:
        name, singly = (audio.name_of(kind, _AUDIO_UNITS, each) for each in (False, True))
        ours, old = results.ours(name, "f32"), results.best(name, [BASELINE], "f32")
        yield Gate(
            "audio", f"{name}, over {commit}", ratio(old, ours) if is_against else None, gain
        )
        yield Gate("audio", singly, ratio(results.ours(singly, "f32"), ours), _SINGLE_SAMPLE, True)


def _real_use(results: Results) -> Iterator[Gate]:
    for name, bound in real_use.BOUNDS.items():
        yield Gate("real use", name, results.real_use.get(name), bound)


def _operators(results: Results) -> Iterator[Gate]:
    for name in OPERATOR_CASES:
        for precision in ("f32", "bf16"):
            for threads, bound in _OPERATOR_LEADS.items():
                pair = (results.best(name, [each], precision, threads) for each in ("onednn", OURS))
                subject, lacking = f"{name} {precision} on {threads}", results.cores < threads
                yield Gate("operators", subject, ratio(*pair), bound, undecided=lacking)


def _baseline(results: Results) -> Iterator[Gate]:
    for old in (t for t in results.timings if t.contender == BASELINE and not t.failure):
        value = ratio(old, results.ours(old.case, old.precision, old.threads))
        yield Gate("baseline", f"{old.case} {old.precision} on {old.threads}", value, _NO_LOSS)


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
    yield Gate("subnormals", "silence after a loud note", results.silence_cost, _SILENCE, True)
    for name in IDLE_CASES:
        share = results.idle_shares.get(name)
        yield Gate("idle", name, None if share is None else 100 * share, _IDLE_PERCENT, True, " %")
    for name in BUSY_CASES:
        yield Gate("busy core", name, results.busy_costs.get(name), _BUSY_CORE, True)


def _programs(results: Results) -> Iterator[Gate]:
    for each in results.programs:
        name = each.name
        yield Gate("compiling", name, each.compile_seconds, _COMPILE_SECONDS, True, " s")
        for bound in (bound for start, bound in _PROGRAM_LEADS.items() if name.startswith(start)):
            yield Gate(
                "programs", f"{name}, over ONNX Runtime", each.ratio("ONNX Runtime", STEP), bound
            )
            least = programs.lead(each)
            yield Gate("programs", f"{name}, over the fastest peer", least, _PROGRAM_OVER_PEERS)
            added = 1e6 * statistics.median(a - b for a, b in each.pairs(STEP, "f32"))
            yield Gate("programs", f"{name}, added by Python", added, _PROGRAM_STEP, True, " µs")
            of_run = _GTCRN_RUN if name.startswith("GTCRN") else _PROGRAM_RUN
            yield Gate("programs", f"{name}, run", each.ratio(SESSION, RUN), of_run)
        if name.startswith(("Silero", "DTLN")):
            for low, gain in _PROGRAM_GAINS.items():
                yield Gate("programs", f"{name}, {low} over f32", each.ratio("f32", low), gain)


def _slots(results: Results) -> Iterator[Gate]:
    for each in results.slots:
        name = each.name
        yield Gate("loading", name, 1e3 * each.load_seconds, _LOAD_MILLISECONDS, True, " ms")
        yield Gate("file size", name, each.file_share, _FILE_SHARE, True)
        silence = each.ratio(slots.SILENCE, slots.ALONE)
        yield Gate("subnormals", f"{name}, silence after speech", silence, _SILENCE, True)
        for bound in (bound for start, bound in _MANY_SLOTS.items() if name.startswith(start)):
            yield Gate("slots", f"{name}, 64 over one", each.ratio(slots.ALONE, slots.MANY), bound)
        if over_peer := each.ratio(slots.PEER, slots.MANY):
            yield Gate("slots", f"{name}, over ONNX Runtime", over_peer, _MANY_OVER_PEER)
        shared, lacking = each.ratio(slots.MANY, slots.TWO_THREADS), results.cores < 2
        yield Gate("slots", f"{name}, two threads", shared, _SECOND_CORE, undecided=lacking)
        few = each.ratio(slots.FEW, slots.FEW_OF_MANY)
        yield Gate("slots", f"{name}, 8 of 1,024", few, _FEW_OF_MANY)


def _web(results: Results) -> Iterator[Gate]:
    gate = partial(Gate, "WebAssembly")
    for each in results.web:
        if each.name in _WEB_MODELS:
            cost, lacking = each.ratio("f32", web.NATIVE), "avx2" not in results.isas
            yield gate(f"{each.name}, time over avx2", cost, _WEB_COST, True, undecided=lacking)
        if each.name == "GTCRN":
            yield gate("GTCRN, over ONNX Runtime", each.ratio(web.PEER, "f32"), _WEB_LEAD)
        if each.name == "Silero VAD":
            yield gate("Silero VAD, int16 over f32", each.ratio("f32", "int16"), _WEB_INT16)
