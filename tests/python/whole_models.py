"""Other people's ONNX models, with their real inputs.

Run this file with RAGGEDRNN_TEST_DATA set to print the table of docs/onnx.md.
"""

import os
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from raggedrnn.onnx import session

# Whether each takes a frame a call, with every output but the first fed back to its next call.
MODELS = {
    "deepfilternet3/enc.onnx": False,
    "deepfilternet3/erb_dec.onnx": False,
    "deepfilternet3/df_dec.onnx": False,
    "rnnoise-2017/rnnoise.onnx": False,
    "plc-nsnet2/nsnetv2_converted.onnx": True,
    "gtcrn-stream/gtcrn.onnx": True,
    "gtcrn-stream/gtcrn_simple.onnx": True,
    "lisennet/lisennet.spec.onnx": True,
    "fastenhancer-t-dynamo/fastenhancer_t.onnx": True,
}


def one_thread():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return options


def outputs_of(runner, inputs):
    feed = {each.name: inputs[each.name] for each in runner.get_inputs()}
    return dict(zip([o.name for o in runner.get_outputs()], runner.run(None, feed), strict=True))


class Model:
    def __init__(self, folder, name):
        self.path, self._streams = folder / name, MODELS[name]
        self._inputs = dict(np.load(self.path.with_name("input.npz")))
        self._expected = dict(np.load(self.path.with_name("expected.npz")))
        if name.endswith("_dec.onnx"):
            encoder = onnxruntime.InferenceSession(self.path.with_name("enc.onnx"), one_thread())
            self._inputs = outputs_of(encoder, self._inputs)

    def run(self, runner):
        if not self._streams:
            return outputs_of(runner, self._inputs)
        names = [each.name for each in runner.get_inputs()]
        shapes = [
            [n if isinstance(n, int) else 1 for n in i.shape] for i in runner.get_inputs()[1:]
        ]
        states, frames = [np.zeros(shape, np.float32) for shape in shapes], []
        for frame in self._inputs[names[0]]:
            output, *states = runner.run(None, dict(zip(names, [frame, *states], strict=True)))
            frames.append(output)
        return dict(
            zip([o.name for o in runner.get_outputs()], [np.stack(frames), *states], strict=True)
        )

    def error(self, runner):
        """The worst over the expected outputs, each as a share of its largest magnitude."""
        return max(
            np.abs(value - wanted.reshape(value.shape)).max() / np.abs(wanted).max()
            for name, value in self.run(runner).items()
            if (wanted := self._expected.get(name)) is not None
        )


if __name__ == "__main__":
    for name in MODELS:
        model = Model(Path(os.environ["RAGGEDRNN_TEST_DATA"]) / "models", name)
        ours = [session(model.path, p, sess_options=one_thread()) for p in ("f32", "bf16", "int8")]
        runners = [onnxruntime.InferenceSession(model.path, one_thread()), *ours]
        rounds = [
            [timeit.timeit(partial(model.run, r), number=1) for r in runners] for _ in range(15)
        ]
        plain, *times = np.min(rounds, axis=0)
        cells = [
            f"{plain / t:.2f}x, {model.error(r):.0e}" for t, r in zip(times, ours, strict=True)
        ]
        print("", name, f"{plain * 1e3:.1f} ms", *cells, "", sep=" | ")
