"""The README's chart: our speed over the fastest peer's, in the precisions that the CPU has."""

from pathlib import Path

import matplotlib.pyplot as plt  # type: ignore[import-not-found, unused-ignore]

from bench import gates, report
from bench.contenders import PEER_PRECISIONS
from bench.results import Results, ratio
from bench.workloads import WORKLOADS

_WINS, _LOSS, _INK = {1: "#2b6cb0", 2: "#90b8e0"}, "#c53030", "#444444"
_LONGEST = 4  # A longer bar is cut, so that a few small cells do not flatten the rest.


def draw(results: Results, path: Path) -> None:
    """A panel for each native precision, with a bar for each workload and number of threads."""
    native = [precision for precision in PEER_PRECISIONS if gates.is_native(results, precision)]
    # A fixed salt and no date make the same results give the same file.
    plt.rcParams.update({"font.size": 9, "svg.hashsalt": "speed", "svg.fonttype": "none"})
    figure, (panels,) = plt.subplots(
        1, len(native), figsize=(9, 5.6), sharey=True, squeeze=False, layout="constrained"
    )
    for panel, precision in zip(panels, native, strict=True):
        for row, workload in enumerate(WORKLOADS):
            for threads, color in _WINS.items():
                peer = gates.fastest_peer(results, workload.name, precision, threads)
                if peer and (value := ratio(peer, results.ours(workload.name, precision, threads))):
                    place, length = row + 0.4 * (threads - 1.5), min(value, _LONGEST)
                    panel.barh(place, length, height=0.38, color=color if value >= 1 else _LOSS)
                    label = f"{value:.2f}x{'*' * peer.stand_in}{' (cut)' * (value > _LONGEST)}"
                    panel.text(
                        max(length, 1) + 0.05,
                        place,
                        label,
                        va="center",
                        size=7.5,
                        color=_INK if value >= 1 else _LOSS,
                    )
        panel.set_title(precision, loc="left", weight="bold")
        panel.set_xlim(0, 1.25 * _LONGEST)
        panel.set_xticks(
            range(1, _LONGEST + 1), ["as fast", *(f"{n}x" for n in range(2, _LONGEST + 1))]
        )
        panel.axvline(1, color="black", linewidth=0.8, linestyle=":")
        panel.spines[["top", "right", "bottom"]].set_visible(False)
        panel.tick_params(length=0)
    panels[0].set_yticks(range(len(WORKLOADS)), [workload.name for workload in WORKLOADS])
    panels[0].set_ylim(len(WORKLOADS) - 0.4, -0.6)
    figure.suptitle(
        "Speed over the fastest peer: one thread (dark), two (light), losses in red", weight="bold"
    )
    emulated = " and ".join(precision for precision in PEER_PRECISIONS if precision not in native)
    notes = [
        f"{results.cpu}; {results.isa}. " + "; ".join(report.libraries(results)) + ".",
        f"Native here: {' and '.join(native)}."
        + f" {emulated} is emulated, and left out." * bool(emulated)
        + f" {report.STAND_IN}",
    ]
    figure.supxlabel("\n".join(notes), size=7, color=_INK)
    figure.savefig(path, dpi=110, facecolor="white", metadata={"Date": None})
