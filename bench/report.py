"""Turns results into tables. A ratio is a rival's time over ours: above 1, we win."""

from collections import Counter, defaultdict

from bench import audio
from bench.contenders import OURS, PRECISIONS
from bench.gates import judge
from bench.results import Results, Timing, ratio
from bench.tables import Loss, Table, duration, is_loss, times

_AUDIO_COLUMNS = ("", ", times real time", ", a sample a call")
STAND_IN = "* The peer lacks this kind of cell, so its other kind stands in, in the same shape."


def headline(results: Results) -> str:
    method = results.method
    return f"{results.cpu}; {results.isa}; up to {method.rounds} interleaved rounds."


def libraries(results: Results) -> list[str]:
    return sorted({timing.library.partition(",")[0] for timing in results.timings} - {"", OURS})


def case_table(results: Results, case: str, all_variants: bool = False) -> Table:
    header = ["contender", "type", "threads", "minimum", "median", "spread", "ratio", "variant"]
    table = Table(case, header, range(2, 7))
    for timing in results.timings:
        if timing.case != case or not (all_variants or _counts(results, timing)):
            continue
        row = [timing.contender + "*" * timing.stand_in, timing.precision, str(timing.threads)]
        if timing.failure:
            row += ["", "", "", "", Loss(f"{timing.variant} {timing.failure}".strip())]
        else:
            ours = results.ours(case, timing.precision, timing.threads)
            row += [duration(timing.minimum), duration(timing.median), f"{timing.spread:.0%}"]
            row += ["" if timing is ours else times(ratio(timing, ours)), timing.variant]
        table.rows.append(row)
    return table


def _counts(results: Results, timing: Timing) -> bool:
    """Whether it is its contender's best variant, or one of several that all failed."""
    best = results.best(timing.case, [timing.contender], timing.precision, timing.threads)
    return best is None or best is timing


def peers_table(results: Results, cases: list[str], threads: int) -> Table:
    timings = [t for t in results.timings if t.case in cases and t.threads == threads]
    peers = [peer for peer in results.peers if any(t.contender == peer for t in timings)]
    header = ["case", "type", OURS, *peers]
    title = f"Our minimum on {threads} thread{'s' * (threads > 1)}, and each peer's time over ours"
    table = Table(title, header, range(2, len(header)))
    table.note = STAND_IN if any(timing.stand_in for timing in timings) else ""

    def cell(ours: Timing, peer: str) -> str:
        if best := results.best(ours.case, [peer], ours.precision, threads):
            return times(ratio(best, ours), best.stand_in)
        key = (ours.case, peer, ours.precision)
        failed = (t.failure for t in timings if (t.case, t.contender, t.precision) == key)
        return next(failed, "").partition(":")[0]

    for ours in (timing for timing in timings if timing.contender == OURS):
        row = [ours.case, ours.precision, duration(ours.minimum)]
        table.rows.append(row + [cell(ours, peer) for peer in peers])
    return table


def own_table(results: Results, cases: list[str]) -> Table:
    header = ["case", "type", "threads", "minimum", "median", "spread", "vs f32", "vs 1", "share"]
    table = Table("raggedrnn against itself and the machine", [*header, "of"], range(2, 9))
    table.note = "vs f32 and vs 1 are the speed-ups over our f32 and over our one thread."
    for ours in results.timings:
        if ours.contender != OURS or ours.case not in cases:
            continue
        f32 = None if ours.precision == "f32" else results.ours(ours.case, "f32", ours.threads)
        alone = None if ours.threads == 1 else results.ours(ours.case, ours.precision)
        row = [ours.case, ours.precision, str(ours.threads), duration(ours.minimum)]
        row += [duration(ours.median), f"{ours.spread:.0%}"]
        row += [times(ratio(f32, ours)), times(ratio(alone, ours))]
        table.rows.append([*row, "" if ours.share is None else f"{ours.share:.0%}", ours.limit])
    return table


def audio_table(results: Results) -> Table:
    header = ["Units", *(f"{cell}{part}" for cell in ("GRU", "LSTM") for part in _AUDIO_COLUMNS)]
    table = Table("Time for a sample, and multiples of real time at 48 kHz", header, range(7))
    for hidden in audio.SIZES:
        cells = []
        for kind in audio.KINDS:
            block, one = (
                results.ours(audio.name_of(kind, hidden, n), "f32") for n in (False, True)
            )
            if block and one:
                pace = f"{1 / (block.median * audio.SAMPLE_RATE):.0f}x"
                cells += [f"{block.median * 1e9:.0f} ns", pace, f"{one.median * 1e9:.0f} ns"]
        if cells:
            table.rows.append([str(hidden), *cells])
    return table


def models_table(results: Results) -> Table:
    runtime = results.models[0].runtime if results.models else ""
    title = f"Speed over ONNX Runtime {runtime} alone, and the largest error"
    table = Table(title, ["Model", *PRECISIONS], range(1, 5))
    for model in results.models:
        cells = [
            (f"{model.gains[p]:.2f}x, {model.errors[p]:.0e}", model.gains[p]) for p in PRECISIONS
        ]
        table.rows.append(
            [model.name, *(Loss(text) if is_loss(gain) else text for text, gain in cells)]
        )
    return table


def limits_table(results: Results) -> Table:
    limits = results.limits
    rows = [[f"{name} peak", f"{rate / 1e9:.0f} Gop/s"] for name, rate in limits.peak.items()]
    rows += [[f"{name} reads", f"{rate / 1e9:.1f} GB/s"] for name, rate in limits.bandwidth.items()]
    return Table("Limits of one core", ["limit", "measured"], range(1, 2), rows=rows)


def failures_table(results: Results) -> Table:
    failed: dict[tuple[str, ...], list[Timing]] = defaultdict(list)
    for timing in results.timings:
        if timing.failure:
            failed[timing.contender, timing.precision, timing.failure].append(timing)
    table = Table("Peers' variants that do not count", ["peer", "type", "why", "cases"], range(0))
    for key, timings in failed.items():
        table.rows.append([*key, ", ".join(dict.fromkeys(timing.case for timing in timings))])
    return table


def gates_table(results: Results) -> Table:
    gates = judge(results)
    table = Table("Gates", ["group", "subject", "measured", "gate", "verdict"], range(2, 4))
    for gate in gates:
        if gate.undecided:
            table.rows.append([gate.group, gate.subject, "", "", "undecided"])
        elif gate.value is not None:
            bound = f"{'≤' if gate.at_most else '≥'} {gate.bound:.2f}{gate.unit}"
            row = [gate.group, gate.subject, f"{gate.value:.2f}{gate.unit}", bound]
            table.rows.append([*row, "pass" if gate.passed else Loss("miss")])
    verdicts = Counter(row[-1] for row in table.rows) + Counter(
        {"not measured": len(gates) - len(table.rows)}
    )
    table.note = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()) + "."
    return table
