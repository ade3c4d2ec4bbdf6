"""The share of a model's time in ONNX Runtime that its recurrent nodes take, on one thread.

The model runs in a process of its own, since on made-up inputs it may never end.
"""

import json
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path
from typing import Any

from raggedrnn._cli import _whole_model
from raggedrnn._cli._peers import onnxruntime_options

_MOST_SECONDS = 30


def measure(
    path: Path, feed: Path | None, batch: int, steps: int, left: list[str]
) -> dict[str, Any]:
    """The share and the most that can be gained, or else the reason. `left` names other loops."""
    with tempfile.TemporaryDirectory() as folder:
        request = json.dumps([str(path), feed and str(feed), batch, steps, left, folder])
        command = [sys.executable, "-m", __name__]
        try:
            run = subprocess.run(
                command, input=request.encode(), capture_output=True, timeout=_MOST_SECONDS
            )
        except subprocess.TimeoutExpired:
            return {"reason": f"the model ran for more than {_MOST_SECONDS} s"}
    return (
        dict(json.loads(run.stdout)) if run.returncode == 0 else {"reason": "ONNX Runtime crashed"}
    )


def describe(record: dict[str, Any]) -> str:
    if "share" not in record:
        return f"The recurrent share of its time is not known: {record['reason']}"
    shapes = ", ".join(f"{name} {shape}" for name, shape in record["input"].items())
    bound = f", so session can gain at most {gain:.2f}x" if (gain := record["most_gain"]) else ""
    return f"On {shapes}, {record['share']:.0%} of its time in ONNX Runtime is recurrent{bound}."


def _profile(
    path: str, given: str | None, batch: int, steps: int, left: list[str], folder: str
) -> dict[str, Any]:
    plain = _whole_model.plain_session(Path(path), onnxruntime_options(1))
    feed = _whole_model.feed_for(plain, Path(given) if given else None, batch, steps)
    time_of_plain = partial(timeit.timeit, partial(plain.run, None, feed), number=1)
    runs = min(max(int(0.02 / time_of_plain()), 2), 50)
    total = 1e6 * min(time_of_plain() for _ in range(runs))
    del plain, time_of_plain

    options = onnxruntime_options(1)
    options.enable_profiling, options.profile_file_prefix = True, str(Path(folder) / "profile")
    profiled = _whole_model.plain_session(Path(path), options)
    for _ in range(runs):
        profiled.run(None, feed)
    events = json.loads(Path(profiled.end_profiling()).read_bytes())

    def is_recurrent(event: dict[str, Any]) -> bool:
        operator, name = event["args"].get("op_name"), event["name"].removesuffix("_kernel_time")
        return operator in ("GRU", "LSTM", "RNN", "DynamicQuantizeLSTM") or (
            operator == "Loop" and name not in left
        )

    recurrent = [e for e in events if e["name"].endswith("_kernel_time") and is_recurrent(e)]
    shares = []
    for run in (event for event in events if event["name"] == "model_run"):
        own = [event for event in recurrent if 0 <= event["ts"] - run["ts"] <= run["dur"]]
        # Profiling slows every node, and so a loop as much as the model.
        has_loop = any(event["args"]["op_name"] == "Loop" for event in own)
        shares.append(sum(event["dur"] for event in own) / (run["dur"] if has_loop else total))
    share = min(*shares, 1)
    shapes = {name: list(x.shape) for name, x in feed.items()}
    return {"input": shapes, "share": share, "most_gain": 1 / (1 - share) if share < 0.99 else None}


if __name__ == "__main__":
    try:
        print(json.dumps(_profile(*json.load(sys.stdin))))
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        print(json.dumps({"reason": str(error)}))
