"""Other people's ONNX models, with their real inputs."""

import numpy as np
import onnxruntime

DTLN, OCR = "lstm/dtln/model_1.onnx", "lstm/ppocr-v2-rec/ch_PP-OCRv2_rec_infer.onnx"
# Whether each takes a frame a call, with every output but the first fed back to its next call.
MODELS = {
    "lstm/silero-vad/silero_vad.onnx": True,
    "lstm/silero-vad/silero_vad_16k_sequence.onnx": False,
    DTLN: True,
    OCR: False,
    "models/deepfilternet3/enc.onnx": False,
    "models/deepfilternet3/erb_dec.onnx": False,
    "models/deepfilternet3/df_dec.onnx": False,
    "models/rnnoise-2017/rnnoise.onnx": False,
    "models/plc-nsnet2/nsnetv2_converted.onnx": True,
    "models/gtcrn-stream/gtcrn.onnx": True,
    "models/gtcrn-stream/gtcrn_simple.onnx": True,
    "models/lisennet/lisennet.spec.onnx": True,
    "models/fastenhancer-t-dynamo/fastenhancer_t.onnx": True,
}
LSTM_MODELS, GRU_MODELS = list(MODELS)[:4], list(MODELS)[4:]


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
        self.inputs = dict(np.load(self.path.with_name("input.npz")))
        self.expected = dict(np.load(self.path.with_name("expected.npz")))
        if name.endswith("_dec.onnx"):
            encoder = onnxruntime.InferenceSession(self.path.with_name("enc.onnx"), one_thread())
            self.inputs = outputs_of(encoder, self.inputs)
        self._constant = {}
        if name.endswith("vad.onnx"):
            self.inputs["input"], self._constant = (
                self.inputs["input"][:, None],
                {"sr": np.array(16000)},
            )
        if name.endswith("sequence.onnx"):
            self.inputs["h"] = self.inputs["c"] = np.zeros((1, 1, 128), np.float32)
        if name == OCR:
            self.inputs["x"] = np.float32(self.inputs["x"])

    def run(self, runner, frames=slice(None)):
        if not self._streams:
            return outputs_of(runner, self.inputs)
        inputs = [each for each in runner.get_inputs() if each.name not in self._constant]
        names = [each.name for each in inputs]
        shapes = [[n if isinstance(n, int) else 1 for n in each.shape] for each in inputs[1:]]
        states, outputs = [np.zeros(shape, np.float32) for shape in shapes], []
        for frame in self.inputs[names[0]][frames]:
            feed = dict(zip(names, [frame, *states], strict=True), **self._constant)
            output, *states = runner.run(None, feed)
            outputs.append(output)
        return dict(
            zip([o.name for o in runner.get_outputs()], [np.stack(outputs), *states], strict=True)
        )

    def error(self, runner):
        """The worst over the expected outputs, each as a share of its largest magnitude."""
        outputs = self.run(runner)
        if "top5_ids" in self.expected:
            (classes,) = outputs.values()
            outputs = {"top5_probs": np.take_along_axis(classes, self.expected["top5_ids"], 2)}
        return max(
            np.abs(value - wanted.reshape(value.shape)).max() / np.abs(wanted).max()
            for name, value in outputs.items()
            if (wanted := self.expected.get(name)) is not None
        )
