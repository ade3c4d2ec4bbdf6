"""The README's chart: whole models and layers, each beside its fastest rival on one thread."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt  # type: ignore[import-not-found, unused-ignore]

from bench import leads, programs
from bench.results import Results
from bench.tables import is_loss
from bench.workloads import PURPOSES, WORKLOADS

_WIN, _LOSS, _INK = "#2b6cb0", "#c53030", "#444444"
_ROOM_FOR_LABELS = 1.25


def _panel(panel: Any, title: str, bars: dict[str, float | None], longest: float) -> None:
    """None stands for a case that runs in f32, whatever is asked."""
    for row, value in enumerate(bars.values()):
        color = _LOSS if is_loss(value) else _WIN
        panel.barh(row, value or 0, height=0.7, color=color)
        label = f" {value:.2f}x" if value else " stays f32"
        panel.text(max(value or 1, 1), row, label, va="center", size=8, color=_INK)
    panel.set_title(title, loc="left", size=9)
    panel.set_yticks(range(len(bars)), list(bars))
    panel.set_ylim(len(bars) - 0.4, -0.6)
    panel.set_xlim(0, _ROOM_FOR_LABELS * longest)
    panel.set_xticks([1], ["as fast"])
    panel.axvline(1, color="black", linewidth=0.8, linestyle=":")
    panel.spines[["top", "right", "bottom"]].set_visible(False)
    panel.tick_params(length=0)


def _row_of_panels(figure: Any, title: str, panels: dict[str, dict[str, float | None]]) -> None:
    figure.suptitle(title, x=0.01, ha="left", weight="bold", size=10)
    longest = max(value or 0 for bars in panels.values() for value in bars.values())
    (axes,) = figure.subplots(1, len(panels), sharey=True, squeeze=False)
    for panel, (name, bars) in zip(axes, panels.items(), strict=True):
        _panel(panel, name, bars, longest)


def draw(results: Results, path: Path) -> None:
    streaming = programs.with_states(results.programs)
    labels = {each.name: f"{programs.purpose_of(each.name)}: {each.name}" for each in streaming}
    of_programs: dict[str, dict[str, float | None]] = {
        "over ONNX Runtime": {
            labels[each.name]: each.ratio("ONNX Runtime", programs.STEP) for each in streaming
        },
        "over the fastest of it, OpenVINO and MNN": {
            labels[each.name]: programs.lead(each) for each in streaming
        },
    }
    of_layers = {
        f"in {precision}": {
            f"{PURPOSES[w.name]}: {w.cell} of {w.hidden_size:,} units": (
                leads.lead(results, w.name, precision)
                if leads.runs_in(results, w.name, precision)
                else None
            )
            for w in WORKLOADS
        }
        for precision in leads.native_precisions(results)
    }
    # A fixed salt and no date make the same results give the same file.
    plt.rcParams.update({"font.size": 9, "svg.hashsalt": "speed", "svg.fonttype": "none"})
    figure: Any = plt.figure(figsize=(9, 7), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=[len(streaming) + 3, len(WORKLOADS) + 3])
    _row_of_panels(above, "Speed of whole streaming models, a frame a call, in f32", of_programs)
    peers = "oneDNN, ONNX Runtime, PyTorch and Paddle"
    _row_of_panels(below, f"Speed of recurrent layers, over the fastest of {peers}", of_layers)
    note = f"One thread of {results.cpu}; {results.isa}. Longer is faster, and red is a loss."
    figure.supxlabel(note, size=8, color=_INK)
    figure.savefig(path, dpi=110, facecolor="white", metadata={"Date": None})
