"""Writes the README's figures, its chart and the tables of the manual, from one saved run."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

from bench import chart, leads, options, programs, report, slots, sweep, web
from bench.contenders import PRECISIONS
from bench.operators import OPERATOR_CASES, OPERATORS, SIZES, OperatorCase
from bench.paths import BUILD, DROP_IN, ROOT
from bench.results import Results, ratio
from bench.tables import Table, duration, is_loss, times
from bench.workloads import PURPOSES, WORKLOADS, Workload

_PAGES = ("README.md", "docs/performance.md", "docs/layer-speed.md")
_SWEEPS = {"GRU": "sweep-after.json", "LSTM": "sweep-lstm.json"}
_LITTLE_GAIN = 1.1
_WORST_SHAPES = 3


def _span(ratios: Iterable[float | None]) -> str:
    known = list(filter(None, ratios))
    return f"{min(known):.2f} to {max(known):.2f}x"


def _swept(cell: str) -> dict[sweep.Point, float]:
    return sweep.over_peers(Results.load(BUILD / _SWEEPS[cell]))


def _headline(results: Results) -> str:
    streaming = programs.with_states(results.programs)
    in_f32 = [w for w in WORKLOADS if leads.stays_f32(results, w.name)]
    others = [w for w in WORKLOADS if w not in in_f32]

    def of_layers(workloads: list[Workload], precision: str) -> str:
        return _span(leads.lead(results, w.name, precision) for w in workloads)

    def units(workloads: list[Workload]) -> str:
        sizes = [w.hidden_size for w in workloads]
        return f"{min(sizes)} to {max(sizes):,} units"

    sessions = [model.gains["f32"] for model in results.models if model.is_real]
    little = sum(gain < _LITTLE_GAIN for gain in sessions)
    shapes = [value for name in _SWEEPS for value in _swept(name).values()]
    operators = [leads.lead(results, case, p) for case in OPERATOR_CASES for p in ("f32", "bf16")]
    rows = [
        [
            "Whole streaming models, compiled",
            "ONNX Runtime",
            _span(each.ratio("ONNX Runtime", programs.STEP) for each in streaming),
        ],
        [
            "The same",
            "The fastest of ONNX Runtime, OpenVINO and MNN",
            _span(map(programs.lead, streaming)),
        ],
        [
            f"GRU and LSTM layers of {units(others)}",
            "The fastest of oneDNN, ONNX Runtime, PyTorch and Paddle",
            of_layers(others, "f32"),
        ],
        ["The same in int8", "Their int8", of_layers(others, "int8")],
        [f"Layers of {units(in_f32)}", "Their f32", of_layers(in_f32, "f32")],
        [
            f"One layer, in {len(shapes)} shapes",
            "The faster of oneDNN and ONNX Runtime",
            _span(shapes),
        ],
        ["`cast`, `layer_norm` and `add_n`, also in bf16", "oneDNN", _span(operators)],
        [
            "Other ONNX models, through `session`",
            "ONNX Runtime alone",
            f"{_span(sessions)}, and under {_LITTLE_GAIN}x on {little} of {len(sessions)}",
        ],
    ]
    header = ["In f32 unless said, on one thread", "Compared with", "Speed"]
    return (
        f"{Table('', header, range(0), rows=rows).markdown()}\n\nOn {results.cpu}; {results.isa}."
    )


def _on_one_and_two(results: Results, case: str, precision: str) -> str:
    def cell(threads: int) -> str:
        peer = leads.fastest_peer(results, case, precision, threads)
        return times(leads.lead(results, case, precision, threads), bool(peer and peer.stand_in))

    return f"{cell(1)} / {cell(2)}"


def _shape(w: Workload) -> str:
    batch = f"{len(w.lengths)} ragged" if w.ragged else f"{len(w.lengths)} x {w.lengths[0]}"
    layers = f"{w.layers} {'bi-' if w.directions == 2 else ''}{w.cell}"
    return f"{layers}, {w.input_size} → {w.hidden_size}, {'stream' if w.streaming else batch}"


def _layers(results: Results) -> str:
    native = leads.native_precisions(results)
    header = ["Workload", "Layers and batch", "Our f32", *(f"{p} over peers" for p in native)]
    table = Table("", [*header, f"Our {', '.join(PRECISIONS[1:])} over f32"], range(2, 7))
    for w in WORKLOADS:
        f32 = results.ours(w.name, "f32")
        assert f32
        over_peers = [
            _on_one_and_two(results, w.name, p)
            if leads.runs_in(results, w.name, p)
            else "stays f32"
            for p in native
        ]
        own = ", ".join(times(ratio(f32, results.ours(w.name, p))) for p in PRECISIONS[1:])
        name = f"{PURPOSES[w.name]} (`{w.name}`)"
        table.rows.append([name, _shape(w), duration(f32.median), *over_peers, own])
    return f"The peers are {'; '.join(report.libraries(results))}.\n\n{table.markdown()}"


def _operators(results: Results) -> Table:
    rows = [
        [
            f"`{name}`, {type_}",
            *(_on_one_and_two(results, OperatorCase(name, size).name, type_) for size in SIZES),
        ]
        for name in OPERATORS
        for type_ in ("f32", "bf16")
    ]
    return Table("", ["Operator", *SIZES], range(1, 4), rows=rows)


def _lac(results: Results) -> str:
    seg, lac, rank, phrases, _, _, seconds = results.lac.values()
    rows = [
        ["`seg`, `lac` and `rank`", f"{seg:.2f}, {lac:.2f} and {rank:.2f} times the `Tagger`'s"],
        ["A dictionary of 100,000 phrases", f"{100 * (phrases - 1):.0f} % more"],
        ["A new process, until its first result", f"{seconds:.2f} s"],
    ]
    return Table("", ["`LAC`", "Time"], range(0), rows=rows).markdown()


def _real_use(results: Results) -> Table:
    rows = [[name, times(value)] for name, value in results.real_use.items()]
    return Table("", ["In use", "Speed"], range(1, 2), rows=rows)


def _losses(results: Results) -> str:
    """Each comparison with a peer that the run has, if we are slower."""

    def of_cases(cases: list[str], precisions: list[str]) -> dict[str, float | None]:
        return {
            f"`{case}` in {p} on {count}": leads.lead(results, case, p, threads)
            for case in cases
            for p in precisions
            for threads, count in ((1, "one thread"), (2, "two threads"))
            if leads.runs_in(results, case, p)
        }

    groups: dict[str, dict[str, float | None]] = {
        "Programs": {each.name: programs.lead(each) for each in results.programs},
        "`session`": {f"{m.name} in {p}": m.gains[p] for m in results.models for p in PRECISIONS},
        "Layers": of_cases([w.name for w in WORKLOADS], leads.native_precisions(results)),
        "Small operators": of_cases(OPERATOR_CASES, ["f32", "bf16"]),
    }
    lines = []
    for group, ratios in groups.items():
        lost = [f"{name}, {value:.2f}x" for name, value in ratios.items() if is_loss(value)]
        lines.append(f"- {group}: {len(lost) or 'none'} of {len(ratios)} cases")
        lines[-1] += f", which are {'; '.join(lost)}." if lost else "."
    for name in _SWEEPS:
        points = _swept(name)
        lost_points = sorted((value, point) for point, value in points.items() if is_loss(value))
        worst = "; ".join(
            f"{units} units at batch {batch}, {value:.2f}x"
            for value, (units, batch) in lost_points[:_WORST_SHAPES]
        )
        lines.append(
            f"- One {name} layer in f32: {len(lost_points) or 'none'} of {len(points)} shapes"
        )
        lines[-1] += f". The worst: {worst}." if worst else "."
    return "\n".join(lines)


def _with_note(table: Table) -> str:
    return f"{table.note}\n\n{table.markdown()}"


def _sections(results: Results) -> dict[str, str]:
    return {
        "headline": _headline(results),
        "machine": report.headline(results),
        "programs": _with_note(programs.speed_table(results.programs)),
        "precisions": programs.precision_table(results.programs).markdown(),
        "slots": _with_note(slots.table(results.slots)),
        "web": _with_note(web.table(results.web)),
        "models": report.models_table(results).markdown(),
        "losses": _losses(results),
        "layers": _layers(results),
        "real-use": _real_use(results).markdown(),
        "audio": report.audio_table(results).markdown(),
        "drop-in": DROP_IN.read_text(),
        "lac": _lac(results),
        "operators": _operators(results).markdown(),
    }


def filled(page: str, sections: dict[str, str]) -> str:
    """Replaces what stands between each <!-- begin NAME --> and its <!-- end NAME -->."""
    return re.sub(
        r"(<!-- begin (\S+) -->\n).*?(<!-- end \2 -->)",
        lambda found: f"{found[1]}{sections[found[2]]}\n{found[3]}",
        page,
        flags=re.DOTALL,
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.docs", description=__doc__)
    default = options.json_path("results")
    parser.add_argument("--results", type=Path, default=default, help="default: %(default)s")
    results = Results.load(parser.parse_args().results)
    timed = {timing.case for timing in results.timings}
    if not (timed >= PURPOSES.keys() and results.programs and results.lac):
        raise RuntimeError("the pages need a whole run of make bench, with RAGGEDRNN_TEST_DATA")

    sections = _sections(results)
    chart.draw(results, ROOT / "docs/speed.svg")
    for page in (ROOT / name for name in _PAGES):
        page.write_text(filled(page.read_text("utf-8"), sections), "utf-8")
    print(f"Wrote {', '.join(_PAGES)} and docs/speed.svg")


if __name__ == "__main__":
    options.run(main)
