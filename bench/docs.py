"""Writes the chart and the performance page's tables from saved results."""

import argparse
import re
from pathlib import Path

from bench import chart, options, report, sweep
from bench.operators import OPERATORS, SIZES, OperatorCase
from bench.paths import DROP_IN, ROOT
from bench.results import Results
from bench.tables import Table
from bench.workloads import WORKLOADS

_WORKLOADS = [workload.name for workload in WORKLOADS]
_OPERATORS = [OperatorCase(name, size).name for name in OPERATORS for size in SIZES]


def _markdown(*tables: Table) -> str:
    return "\n\n".join(table.markdown() for table in tables if table.rows)


def _provenance(results: Results) -> str:
    return f"{report.headline(results)} {'; '.join(report.libraries(results))}.\n\n"


def _main_sections(results: Results) -> dict[str, str]:
    counts = sorted({timing.threads for timing in results.timings})
    return {
        "machine": _provenance(results) + _markdown(report.limits_table(results)),
        "peers": _markdown(
            *(report.peers_table(results, _WORKLOADS, threads) for threads in counts),
            report.failures_table(results),
        ),
        "own": _markdown(report.own_table(results, _WORKLOADS)),
        "operators": _markdown(
            report.peers_table(results, _OPERATORS, counts[0]),
            report.own_table(results, _OPERATORS),
        ),
        "gates": _markdown(report.gates_table(results)),
    }


def fill(page: str, name: str, text: str) -> str:
    """Replaces what stands between <!-- begin NAME --> and <!-- end NAME -->."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    body = f"{begin}\n\n{text or 'Not measured.'}\n\n{end}"
    page, count = re.subn(f"{begin}.*?{end}", lambda _: body, page, flags=re.DOTALL)
    if count != 1:
        raise RuntimeError(f"expected one pair of {begin} and {end}, found {count}")
    return page


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.docs", description=__doc__)
    for flag, default in (
        ("--results", options.json_path("results")),
        ("--avx2", options.json_path("results", "avx2")),
        ("--sweep", options.json_path("sweep")),
        ("--page", ROOT / "docs" / "performance.md"),
        ("--chart", ROOT / "docs" / "speed.svg"),
    ):
        parser.add_argument(flag, type=Path, default=default, help="default: %(default)s")
    arguments = parser.parse_args()

    results = Results.load(arguments.results)
    sections = _main_sections(results) | {"avx2": "", "sweep": ""}
    sections["drop-in"] = DROP_IN.read_text() if DROP_IN.exists() else ""
    if arguments.avx2.exists():
        capped = Results.load(arguments.avx2)
        sections["avx2"] = _provenance(capped) + _markdown(
            report.peers_table(capped, _WORKLOADS, 1)
        )
    if arguments.sweep.exists():
        swept = Results.load(arguments.sweep)
        sections["sweep"] = _provenance(swept) + _markdown(*sweep.tables(swept))

    page = arguments.page.read_text()
    for name, text in sections.items():
        page = fill(page, name, text)
        if not text:
            print(f"No results for the section {name}")
    chart.draw(results, arguments.chart)
    arguments.page.write_text(page)
    print(f"Wrote {arguments.page} and {arguments.chart}")


if __name__ == "__main__":
    options.run(main)
