"""Looks for cliffs: times one forward layer over a grid of hidden sizes and batches."""

import argparse
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import product

from rich.console import Console

from bench import options, report
from bench.cases import RecurrentCase
from bench.contenders import BASELINE, CONTENDERS, OURS, PRECISIONS, Selection
from bench.measure import Timer
from bench.results import Results, ratio
from bench.tables import Loss, Table
from bench.worker import Pool
from bench.workloads import KINDS, Kind, Workload

HIDDEN_SIZES = (4, 8, 18, 32, 64, 100, 128, 134, 256, 512, 1024)
BATCHES = (1, 2, 3, 8, 32, 100, 256)

_PEERS = ["onednn", "onnxruntime"]
_WORST = 4

Point = tuple[int, int]  # Hidden size, batch.


def _name(hidden: int, batch: int) -> str:
    return f"{hidden} x {batch}"


def _workload(hidden: int, batch: int, kind: Kind) -> Workload:
    """32 steps, or as few as 4 where a call would exceed about 3 Gop."""
    steps = min(max(2**28 // (batch * hidden**2), 4), 32)
    return Workload(_name(hidden, batch), 1, 1, hidden, hidden, kind, (steps,) * batch)


@dataclass(frozen=True)
class Comparison:
    title: str
    precision: str  # Ours.
    rivals: list[str]
    rival_precision: str
    gate: float


_COMPARISONS = (
    Comparison("The faster of oneDNN and ONNX Runtime", "f32", _PEERS, "f32", 1 / 1.05),
    *(Comparison("Our f32", low, [OURS], "f32", 0.95) for low in PRECISIONS[1:]),
    *(Comparison("The baseline", each, [BASELINE], each, 0.97) for each in PRECISIONS),
)


def _ratios(results: Results, comparison: Comparison) -> dict[Point, float]:
    """The rival's time over ours."""
    ratios = {}
    for name in dict.fromkeys(timing.case for timing in results.timings):
        rival = results.best(name, comparison.rivals, comparison.rival_precision)
        if value := ratio(rival, results.ours(name, comparison.precision)):
            hidden, batch = map(int, name.split(" x "))
            ratios[hidden, batch] = value
    return ratios


def over_peers(results: Results) -> dict[Point, float]:
    return _ratios(results, _COMPARISONS[0])


def _grid(title: str, points: list[Point], cell: Callable[[Point], str]) -> Table:
    sizes, batches = (sorted(set(axis)) for axis in zip(*points, strict=True))
    rows = [[str(hidden), *(cell((hidden, batch)) for batch in batches)] for hidden in sizes]
    return Table(title, ["hidden / batch", *map(str, batches)], range(len(batches) + 1), rows=rows)


def _table(comparison: Comparison, ratios: dict[Point, float]) -> Table:
    judged = sorted((value, point) for point, value in ratios.items())
    misses = {point for value, point in judged if value < comparison.gate}

    def cell(point: Point) -> str:
        text = f"{ratios[point]:.2f}" if point in ratios else ""
        return Loss(text) if point in misses else text

    table = _grid(f"{comparison.title} over our {comparison.precision}", list(ratios), cell)
    worst = ", ".join(f"{_name(*point)} ({value:.2f})" for value, point in judged[:_WORST])
    table.note = f"{len(misses)} of {len(judged)} points are below {comparison.gate:.2f}."
    table.note += f" The worst: {worst}."
    return table


def tables(results: Results) -> list[Table]:
    found = [_table(each, ratios) for each in _COMPARISONS if (ratios := _ratios(results, each))]
    return [table for table in (*found, report.failures_table(results)) if table.rows]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    for flag, values in (("--hidden", HIDDEN_SIZES), ("--batch", BATCHES)):
        default = f"default: {' '.join(map(str, values))}"
        parser.add_argument(flag, nargs="+", type=options.positive, default=values, help=default)
    parser.add_argument(
        "--kind", "--reset", choices=KINDS, default="after", help="a GRU's reset, or lstm"
    )
    options.add_common(parser, turn_ms=5)
    arguments = parser.parse_args()

    ours = Selection([OURS, BASELINE], ["f32", *arguments.precision], [1], arguments.isa)
    peers = Selection(_PEERS, ["f32"], [1], arguments.isa)
    points = product(arguments.hidden, arguments.batch)
    workloads = {_name(h, n): _workload(h, n, arguments.kind) for h, n in points}
    results = Results.begin(options.method(arguments), arguments.isa)
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
    console.print(report.headline(results), end="\n\n")
    with closing(Pool()) as pool:
        for _, workload in options.track(console, workloads):
            case = RecurrentCase(workload)
            entries = ours.entries(CONTENDERS, workload) + peers.entries(CONTENDERS, workload)
            results.timings += Timer(pool, results.method).measure([(case, e) for e in entries])

    path = arguments.json or options.json_path(f"sweep-{arguments.kind}", arguments.isa)
    results.save(path)
    for table in tables(results):
        console.print(table, "")
    console.print(f"Wrote {path}")


if __name__ == "__main__":
    options.run(main)
