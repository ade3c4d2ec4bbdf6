"""Times raggedrnn beside oneDNN and ONNX Runtime, in f32, and checks every result."""

import argparse
import json
import os
import sys
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from bench import report
from bench.contenders import CONTENDERS, OURS, Entry
from bench.measure import Method, measure
from bench.worker import WorkerError
from bench.workloads import WORKLOADS, Workload

_BUILD = Path(__file__).resolve().parents[1] / "build" / "bench"


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    for flags, names in (
        (("-w", "--workload"), [workload.name for workload in WORKLOADS]),
        (("-c", "--contender"), [contender.name for contender in CONTENDERS]),
    ):
        add(*flags, nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    add("-t", "--threads", nargs="+", type=positive, default=[1, 2], help="default: 1 2")
    add(
        "--isa",
        default=os.environ.get("RAGGEDRNN_ISA", ""),
        help="one of raggedrnn.isas(); it caps oneDNN too, but cannot cap ONNX Runtime",
    )
    add("--rounds", type=positive, default=9, help="turns of each contender (default: 9)")
    add("--turn-ms", type=positive, default=40, help="least length of a turn (default: 40)")
    add("--all-variants", action="store_true", help="show the peers' slower variants too")
    add("--json", type=Path, default=_BUILD / "results.json", help="default: %(default)s")
    return parser.parse_args()


def select_entries(workload: Workload, arguments: argparse.Namespace) -> list[Entry]:
    return [
        Entry(contender, variant, threads, arguments.isa)
        for threads in sorted(set(arguments.threads))
        for contender in CONTENDERS
        if contender.name in arguments.contender
        for variant in contender.variants(workload)
    ]


def main() -> None:
    arguments = parse_arguments()
    method = Method(_BUILD, arguments.rounds, arguments.turn_ms / 1000)
    plan = {
        workload: entries
        for workload in WORKLOADS
        if workload.name in arguments.workload and (entries := select_entries(workload, arguments))
    }
    if not plan:
        sys.exit("error: none of these contenders runs any of these workloads")

    console = Console(highlight=False)
    console.print(f"{report.cpu_name()}; f32; {method.rounds} interleaved rounds\n")
    results: report.Results = {}
    # Redrawn only between rounds: a refreshing thread would take time from the workers.
    with Progress(console=console, auto_refresh=False, transient=True) as progress:
        task = progress.add_task("", total=len(plan) * method.rounds)
        advance = partial(progress.update, task, advance=1, refresh=True)
        for workload, entries in plan.items():
            progress.update(task, description=workload.name, refresh=True)
            timings = results[workload] = measure(workload, entries, method, advance)
            console.print(report.workload_table(workload, timings, arguments.all_variants))

    if OURS in arguments.contender:
        console.print(report.summary_table(results))
    for library in sorted({timing.library for timings in results.values() for timing in timings}):
        console.print(library, style="dim")
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    arguments.json.write_text(json.dumps(report.as_json(results, method, arguments.isa), indent=1))
    console.print(f"Wrote {arguments.json}")


if __name__ == "__main__":
    try:
        main()
    except (WorkerError, OSError) as error:
        sys.exit(f"error: {error}")
