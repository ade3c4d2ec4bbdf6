"""Times raggedrnn beside its peers and the machine's limits, and checks every result."""

import argparse
import sys
from contextlib import closing
from dataclasses import replace

from rich.console import Console

from bench import audio, lac, options, probes, programs, real_use, report, slots, web, whole_models
from bench.cases import Case, RecurrentCase
from bench.contenders import (
    BASELINE,
    CONTENDERS,
    OPERATOR_CONTENDERS,
    OURS,
    RAGGEDRNN,
    Entry,
    Selection,
)
from bench.limits import Limits
from bench.measure import Timer
from bench.operators import OPERATORS, SIZES, OperatorCase
from bench.results import Results
from bench.worker import Pool
from bench.workloads import GROWN, GROWN_FROM, SMALL, WORKLOADS

Plan = dict[str, list[tuple[Case, Entry]]]  # What shares rounds, under a name.

_PROBES = (
    *("growth", "memory", "shapes", "subnormals", "idle", "busy"),
    *("models", "programs", "slots", "web", "lac", "real-use"),
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    options.add_names(
        parser, "--workload", [*(w.name for w in WORKLOADS), *OPERATORS, "audio", "small", *_PROBES]
    )
    options.add_names(parser, "--contender", [contender.name for contender in CONTENDERS])
    add = parser.add_argument
    add("-t", "--threads", nargs="+", type=options.positive, default=[1, 2], help="default: 1 2")
    options.add_common(parser, turn_ms=20)
    add("--all-variants", action="store_true", help="show the peers' slower variants too")
    return parser.parse_args()


def make_plan(names: list[str], selection: Selection) -> Plan:
    def pairs(case: Case, entries: list[Entry]) -> list[tuple[Case, Entry]]:
        return [(case, entry) for entry in entries]

    plan = {
        workload.name: pairs(RecurrentCase(workload), selection.entries(CONTENDERS, workload))
        for workload in WORKLOADS
        if workload.name in names
    }
    for case in (OperatorCase(name, size) for name in OPERATORS if name in names for size in SIZES):
        plan[case.name] = pairs(case, selection.entries(OPERATOR_CONTENDERS))
    for hidden in audio.SIZES if "audio" in names else ():
        plan[f"audio {hidden}"] = list(audio.pairs(hidden, selection.isa))
    ours = replace(selection, contenders=[OURS, BASELINE], threads=[1])
    for workload in SMALL if "small" in names else ():
        plan[workload.name] = pairs(RecurrentCase(workload), ours.entries(CONTENDERS, workload))
    if "growth" in names:
        entry = Entry(RAGGEDRNN, "", "f32", 1, selection.isa)
        plan["growth"] = [(RecurrentCase(workload), entry) for workload in (GROWN_FROM, *GROWN)]
    return {name: found for name, found in plan.items() if found}


def probe(names: list[str], selection: Selection, results: Results) -> None:
    if "memory" in names:
        entry = Entry(RAGGEDRNN, "", "f32", max(selection.threads), selection.isa)
        batches = [w for w in (*WORKLOADS, GROWN_FROM, *GROWN) if not w.streaming]
        results.footprints = [found for w in batches if (found := probes.footprint(w, entry))]
    if "shapes" in names:
        results.new_shape_cost = probes.new_shape_cost(GROWN_FROM, selection.isa)
    if "subnormals" in names:
        results.subnormal_costs = probes.subnormal_costs(selection.isa)
        results.silence_cost = probes.silence_cost(selection.isa)
    if "idle" in names:
        results.idle_shares = probes.idle_shares(selection.isa)
    if "busy" in names:
        results.busy_costs = probes.busy_costs(selection.isa)
    if "lac" in names:
        results.lac = lac.measure()
    if "real-use" in names:
        results.real_use = real_use.measure(results.method.rounds, selection.isa)
    if "models" in names:
        results.models = list(whole_models.measure())
    if "programs" in names:
        results.programs = list(programs.measure(results.method, selection.isa))
    if "slots" in names:
        results.slots = list(slots.measure(results.method, selection.isa))
    if "web" in names:
        results.web = list(web.measure(results.method))


def add_shares(plan: Plan, results: Results) -> None:
    cases = {case.name: case for pairs in plan.values() for case, _ in pairs}
    for timing in results.timings:
        if timing.contender == OURS and results.limits.peak:
            demand = cases[timing.case].demand(timing.precision)
            floor, timing.limit = results.limits.floor(demand, timing.precision, timing.threads)
            timing.share = floor / timing.minimum


def main() -> None:
    arguments = parse_arguments()
    names, isa = arguments.workload, arguments.isa
    selection = Selection(arguments.contender, arguments.precision, arguments.threads, isa)
    plan = make_plan(names, selection)
    if not plan and not set(names) & set(_PROBES):
        sys.exit("error: none of these contenders runs any of these workloads")

    results = Results.begin(options.method(arguments), isa)
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
    console.print(report.headline(results), end="\n\n")
    limits = Limits.measure(isa)
    with closing(Pool()) as pool:
        for name, pairs in options.track(console, plan):
            results.timings += Timer(pool, results.method).measure(pairs)
            if (table := report.case_table(results, name, arguments.all_variants)).rows:
                console.print(table)
    probe(names, selection, results)
    results.limits = limits.best(Limits.measure(isa))
    add_shares(plan, results)
    path = arguments.json or options.json_path("results", isa)
    results.save(path)

    for table in (
        *(report.peers_table(results, list(plan), threads) for threads in selection.threads),
        report.failures_table(results),
        report.limits_table(results),
        report.own_table(results, list(plan)),
        report.audio_table(results),
        report.models_table(results),
        programs.speed_table(results.programs),
        programs.precision_table(results.programs),
        slots.table(results.slots),
        web.table(results.web),
        report.gates_table(results),
    ):
        if table.rows:
            console.print(table)
    console.print("; ".join(report.libraries(results)), style="dim")
    console.print(f"Wrote {path}")


if __name__ == "__main__":
    options.run(main)
