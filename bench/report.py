"""Turns timings into tables and JSON. A ratio is a rival's minimum over ours: above 1, we win."""

import platform
import subprocess
from dataclasses import asdict
from pathlib import Path

from rich import box
from rich.table import Table

from bench.contenders import CONTENDERS, OURS
from bench.measure import TOLERANCE, Method, Timing, best_variants
from bench.workloads import Workload

Results = dict[Workload, list[Timing]]


def cpu_name() -> str:
    if platform.system() == "Darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    fields = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    if "model name" not in fields:
        return f"{platform.machine()}, CPU part {fields.get('CPU part', 'unknown')}"
    # Virtual machines often give every generation the same name.
    numbers = [f"{key} {fields[key]}" for key in ("cpu family", "model") if key in fields]
    return ", ".join([fields["model name"], *numbers])


def workload_table(workload: Workload, timings: list[Timing], all_variants: bool) -> Table:
    title = f"{workload.name} ({workload.stands_for})" + ", per step" * workload.streaming
    table = _table(title, "contender", ["threads", "minimum", "median", "spread", "ratio"])
    table.add_column("variant", style="dim")
    for timing in timings if all_variants else best_variants(timings).values():
        entry = timing.entry
        table.add_row(
            entry.contender.name,
            str(entry.threads),
            _duration(timing.minimum),
            _duration(timing.median),
            f"{timing.spread:.0%}",
            _times(_ratio(timing, timings)),
            entry.variant,
        )
    return table


def summary_table(results: Results) -> Table:
    timed = {timing.entry.contender for timings in results.values() for timing in timings}
    peers = [peer.name for peer in CONTENDERS if peer in timed and peer.name != OURS]
    table = _table("Each peer's time over ours", "workload", ["threads", OURS, "scaling", *peers])
    table.caption = "Minima. Scaling is our one-thread time over this row's."
    for workload, timings in results.items():
        best = best_variants(timings)
        for (name, threads), ours in best.items():
            if name != OURS:
                continue
            rivals = [best.get((peer, threads)) for peer in peers]
            table.add_row(
                workload.name,
                str(threads),
                _duration(ours.minimum),
                _times(_scaling(ours, timings)),
                *(_times(_ratio(rival, timings)) if rival else "" for rival in rivals),
            )
    return table


def as_json(results: Results, method: Method, isa: str) -> dict[str, object]:
    """Times are in seconds per call. Every variant is listed, and the one that counts is marked."""
    return {
        "cpu": cpu_name(),
        "system": platform.platform(),
        "isa": isa or None,
        "rounds": method.rounds,
        "turn_seconds": method.turn_seconds,
        "tolerance": TOLERANCE,
        "workloads": [
            asdict(workload) | {"timings": [_timing_json(timing, timings) for timing in timings]}
            for workload, timings in results.items()
        ],
    }


def _timing_json(timing: Timing, timings: list[Timing]) -> dict[str, object]:
    return {
        "contender": timing.entry.contender.name,
        "library": timing.library,
        "precision": "f32",
        "threads": timing.entry.threads,
        "variant": timing.entry.variant,
        "best_variant": timing in best_variants(timings).values(),
        "minimum": timing.minimum,
        "median": timing.median,
        "spread": timing.spread,
        "ratio": _ratio(timing, timings),
        "scaling": _scaling(timing, timings),
        "runs": sum(map(len, timing.turns)),
        "round_minima": [min(turn) for turn in timing.turns],
        "error": timing.error,
    }


def _ratio(timing: Timing, timings: list[Timing]) -> float | None:
    ours = best_variants(timings).get((OURS, timing.entry.threads))
    return timing.minimum / ours.minimum if ours and ours is not timing else None


def _scaling(timing: Timing, timings: list[Timing]) -> float | None:
    alone = best_variants(timings).get((timing.entry.contender.name, 1))
    return alone.minimum / timing.minimum if alone and timing.entry.threads > 1 else None


def _table(title: str, label: str, figures: list[str]) -> Table:
    table = Table(label, title=title, title_justify="left", caption_justify="left")
    table.box, table.collapse_padding = box.SIMPLE_HEAD, True
    for name in figures:
        table.add_column(name, justify="right", no_wrap=True)
    table.columns[0].no_wrap = True
    return table


def _duration(seconds: float) -> str:
    value, unit = (seconds * 1e3, "ms") if seconds >= 1e-3 else (seconds * 1e6, "µs")
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def _times(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"[{'green' if ratio >= 1 else 'red'}]{ratio:.2f}x[/]"
