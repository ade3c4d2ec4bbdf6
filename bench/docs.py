"""Writes the chart and the performance page's tables from saved results."""

import argparse
import re
from pathlib import Path

from bench import chart, gates, options, programs, report, slots, sweep, web
from bench.contenders import PEER_PRECISIONS, PRECISIONS
from bench.operators import OPERATORS, SIZES, OperatorCase
from bench.paths import BUILD, DROP_IN, ROOT
from bench.results import Results, ratio
from bench.tables import Loss, Table, duration, times
from bench.workloads import WORKLOADS, Workload


def _leads(results: Results, case: str, precision: str) -> str:
    """Over the fastest peer, on one thread and on two."""
    cells = []
    for threads in (1, 2):
        peer = gates.fastest_peer(results, case, precision, threads)
        cells.append(
            times(ratio(peer, results.ours(case, precision, threads)), bool(peer and peer.stand_in))
        )
    text = " / ".join(cells)
    return Loss(text) if any(isinstance(cell, Loss) for cell in cells) else text


def _shape(w: Workload) -> str:
    cell = "LSTM" if w.kind == "lstm" else "GRU"
    batch = f"{len(w.lengths)} ragged" if w.ragged else f"{len(w.lengths)} x {w.lengths[0]}"
    layers = f"{w.layers} {'bi-' * (w.directions - 1)}{cell}, {w.input_size} → {w.hidden_size}"
    return f"{layers}, {'stream' if w.streaming else batch}"


def _workloads(results: Results) -> Table:
    """A win over a peer that emulates a precision would say nothing, so those are left out."""
    native = [p for p in PEER_PRECISIONS if gates.is_native(results, p)]
    header = ["Workload", "Layers and batch", "Our f32", *(f"{p} over peers" for p in native)]
    table = Table("", [*header, "Our bf16, int8, int16 over f32"], range(2, 7))
    for w in WORKLOADS:
        if f32 := results.ours(w.name, "f32"):
            own = ", ".join(times(ratio(f32, results.ours(w.name, p))) for p in PRECISIONS[1:])
            leads = (_leads(results, w.name, precision) for precision in native)
            table.rows.append([w.name, _shape(w), duration(f32.median), *leads, own])
    return table


def _operators(results: Results) -> Table:
    rows = [
        [
            f"`{name}`, {type_}",
            *(_leads(results, OperatorCase(name, size).name, type_) for size in SIZES),
        ]
        for name in OPERATORS
        for type_ in ("f32", "bf16")
    ]
    return Table("", ["Operator", *SIZES], range(1, 4), rows=rows)


def _machine(results: Results) -> str:
    emulated = " and ".join(p for p in PEER_PRECISIONS if not gates.is_native(results, p))
    note = (
        f" It has no instructions for {emulated}, which the peers emulate slowly."
        if emulated
        else ""
    )
    return f"{report.headline(results)} {'; '.join(report.libraries(results))}.{note}"


def _lac(results: Results) -> str:
    figures = "; ".join(f"{name}: {value:.2f}" for name, value in results.lac.items())
    return figures and f"`LAC`'s time on 500 sentences, in f32 on one thread. {figures}."


def _programs(results: Results) -> str:
    if not results.programs:
        return ""
    speed, precision = (
        programs.speed_table(results.programs),
        programs.precision_table(results.programs),
    )
    machine = f"{results.cpu}; {results.isa}. {speed.note}"
    return "\n\n".join([machine, speed.markdown(), precision.markdown()])


def _slots(results: Results) -> str:
    table = slots.table(results.slots)
    return f"{results.cpu}; {results.isa}. {table.note}\n\n{table.markdown()}" * bool(table.rows)


def _web(results: Results) -> str:
    table = web.table(results.web)
    return f"{results.cpu}. {table.note}\n\n{table.markdown()}" * bool(table.rows)


def _misses(results: Results) -> str:
    judged = [
        gate for gate in gates.judge(results) if gate.value is not None and not gate.undecided
    ]
    missed = [gate for gate in judged if not gate.passed]
    lines = [
        f"Of the {len(judged)} figures that we check, {len(missed)} miss the bound in brackets.",
        "",
    ]
    for group in dict.fromkeys(gate.group for gate in missed):
        cells = (f"{g.subject} {g.value:.2f} ({g.bound:.2f})" for g in missed if g.group == group)
        lines.append(f"- {gates.MEANINGS.get(group, group)}: {'; '.join(cells)}.")
    for kind, name in (("after", "GRU"), ("lstm", "LSTM")):
        if (path := BUILD / f"sweep-{kind}.json").exists():
            note = sweep.tables(Results.load(path))[0].note
            lines.append(
                f"- {name} units x batch, in f32 over the faster of oneDNN and ONNX Runtime: {note}"
            )
    return "\n".join(lines)


def fill(page: str, name: str, text: str) -> str:
    """Replaces what stands between <!-- begin NAME --> and <!-- end NAME -->."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    body = f"{begin}\n{text or 'Not measured.'}\n{end}"
    page, count = re.subn(f"{begin}.*?{end}", lambda _: body, page, flags=re.DOTALL)
    if count != 1:
        raise RuntimeError(f"expected one pair of {begin} and {end}, found {count}")
    return page


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.docs", description=__doc__)
    for flag, default in (
        ("--results", options.json_path("results")),
        ("--page", ROOT / "docs" / "performance.md"),
        ("--chart", ROOT / "docs" / "speed.svg"),
    ):
        parser.add_argument(flag, type=Path, default=default, help="default: %(default)s")
    arguments = parser.parse_args()

    results = Results.load(arguments.results)
    tables = {"peers": _workloads(results), "operators": _operators(results)}
    tables |= {"audio": report.audio_table(results), "models": report.models_table(results)}
    sections = {name: table.markdown() if table.rows else "" for name, table in tables.items()}
    sections |= {"machine": _machine(results), "lac": _lac(results), "misses": _misses(results)}
    sections["drop-in"] = DROP_IN.read_text() if DROP_IN.exists() else ""
    of_programs = {"programs": _programs(results), "slots": _slots(results), "web": _web(results)}
    if results.timings:
        sections |= of_programs
    else:
        sections = {name: text for name, text in of_programs.items() if text}

    page = arguments.page.read_text()
    for name, text in sections.items():
        page = fill(page, name, text)
        if not text:
            print(f"No results for the section {name}")
    if results.timings:  # Otherwise only programs were timed, and the rest of the page stands.
        chart.draw(results, arguments.chart)
    arguments.page.write_text(page)
    print(f"Wrote {arguments.page} and {arguments.chart}")


if __name__ == "__main__":
    options.run(main)
