"""The README's chart: our speed over each peer's, for every workload and precision."""

from pathlib import Path

import matplotlib.pyplot as plt  # type: ignore[import-not-found, unused-ignore]

from bench import report
from bench.contenders import PRECISIONS
from bench.results import Results, ratio
from bench.tables import duration
from bench.workloads import WORKLOADS

_WIN, _LOSS, _INK = "#2b6cb0", "#c53030", "#444444"


def draw(results: Results, path: Path) -> None:
    """One panel for each precision, with a bar for each workload against its fastest peer."""
    bars = [
        (column, row, value, rival, ours)
        for column, precision in enumerate(PRECISIONS)
        for row, workload in enumerate(WORKLOADS)
        if (rival := results.best(workload.name, results.peers, precision))
        and (ours := results.ours(workload.name, precision))
        and (value := ratio(rival, ours))
    ]
    if not bars:
        raise RuntimeError("these results compare no workload with a peer on one thread")
    longest = max(1, *(value for _, _, value, _, _ in bars))

    # A fixed salt and no date make the same results give the same file.
    plt.rcParams.update({"font.size": 9, "svg.hashsalt": "speed"})
    figure, panels = plt.subplots(1, 3, figsize=(10, 4.4), sharey=True, layout="constrained")
    for column, row, value, rival, ours in bars:
        panel, color = panels[column], _WIN if value >= 1 else _LOSS
        panel.barh(row, value, height=0.62, color=color)
        left = max(value, 1) + 0.03 * longest
        label = f"{value:.2f}x" + "*" * rival.stand_in
        panel.text(left, row, label, va="bottom", color=color, weight="bold")
        detail = f"{duration(ours.minimum)}, vs {rival.library.split(',')[0].rsplit(maxsplit=1)[0]}"
        panel.text(left, row + 0.06, detail, va="top", color=_INK, size=7)
    for panel, precision in zip(panels, PRECISIONS, strict=True):
        panel.set_title(precision, loc="left", weight="bold")
        panel.set_xlim(0, 1.85 * longest)
        panel.set_xticks([1], ["as fast"])
        panel.axvline(1, color=_INK, linewidth=0.8, linestyle=":")
        panel.spines[["top", "right", "bottom"]].set_visible(False)
        panel.tick_params(length=0)
    panels[0].set_yticks(range(len(WORKLOADS)), [workload.name for workload in WORKLOADS])
    panels[0].set_ylim(len(WORKLOADS) - 0.4, -0.6)
    figure.suptitle("raggedrnn's speed over the fastest peer's, on one thread", weight="bold")
    notes = [f"{results.cpu}; {results.isa}. " + "; ".join(report.libraries(results)) + "."]
    notes += [report.STAND_IN] * any(rival.stand_in for _, _, _, rival, _ in bars)
    figure.supxlabel("\n".join(notes), size=7, color=_INK)
    figure.savefig(path, dpi=150, facecolor="white", metadata={"Date": None})
