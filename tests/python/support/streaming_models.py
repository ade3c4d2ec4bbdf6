"""Other people's streaming models, with their real frames, as programs and in ONNX Runtime."""

import importlib.util
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import raggedrnn as rr


def zeros(*shape):
    return np.zeros(shape, np.float32)


def silero_frames(inputs):
    return inputs["input"][:, None]


def dtln_blocks(inputs):
    """The second stage's own input would be these, cleaned by the first."""
    audio = np.pad(inputs["audio"], (384, 0))
    return np.lib.stride_tricks.sliding_window_view(audio, 512)[::128, None, None].astype("f")


@dataclass(frozen=True)
class Source:
    file: str
    signal: str
    state: dict
    frames: object = None  # From the arrays of input.npz. By default, that of the signal's name.
    example: dict = field(default_factory=dict)


SILERO = {"state": zeros(2, 1, 128), "sr": np.array(16000)}
GTCRN, CACHES = {"*_cache": "*_cache_out"}, {"cache_in_*": "cache_out_*"}
SOURCES = {
    "Silero VAD": Source(
        "lstm/silero-vad/silero_vad.onnx", "input", {"state": "stateN"}, silero_frames, SILERO
    ),
    "Silero VAD, sequence": Source(
        "lstm/silero-vad/silero_vad_16k_sequence.onnx",
        "input",
        {"h": "hn", "c": "cn"},
        silero_frames,
    ),
    "DTLN, first": Source("lstm/dtln/model_1.onnx", "input_2", {"input_3": "tf_op_layer_stack_2"}),
    "DTLN, second": Source(
        "lstm/dtln/model_2.onnx", "input_4", {"input_5": "tf_op_layer_stack_5"}, dtln_blocks
    ),
    "NSNet2": Source(
        "models/plc-nsnet2/nsnetv2_converted.onnx",
        "input",
        {"h0*": "hn*"},
        example={"h01": zeros(1, 1, 134), "h02": zeros(1, 1, 100)},
    ),
    "GTCRN": Source("models/gtcrn-stream/gtcrn.onnx", "mix", GTCRN),
    "GTCRN, simplified": Source("models/gtcrn-stream/gtcrn_simple.onnx", "mix", GTCRN),
    "LiSenNet": Source("models/lisennet/lisennet.spec.onnx", "spec_in", CACHES),
    "FastEnhancer-T": Source("models/fastenhancer-t-dynamo/fastenhancer_t.onnx", "wav_in", CACHES),
}


def silero_package():
    """Its folder, without importing it, which would take PyTorch. None if it is not installed."""
    found = importlib.util.find_spec("silero_vad")
    return found and Path(found.origin).parent


class StreamingModel:
    def __init__(self, folder, name, path=None):
        self.source = source = SOURCES[name]
        inputs = np.load((folder / source.file).with_name("input.npz"))
        self.path, self.signal = path or folder / source.file, source.signal
        self.frames = source.frames(inputs) if source.frames else inputs[source.signal]
        program = self.compile()
        self.states, self.output = program._blueprint.states, program.get_outputs()[0].name
        shapes = {each.name: each.shape for each in program.get_inputs()}
        self.first_feed = {n: zeros(*shapes[n]) for n in self.states} | program._blueprint.fixed
        self.first_feed[self.signal] = self.frames[0]

    def compile(self, **options):
        example = {self.signal: self.frames[0], **self.source.example}
        return rr.onnx.compile(self.path, example, state=self.source.state, **options)

    def run(self, session):
        """The output of every frame and the last states, from anything that has `run`."""
        feed, outputs = dict(self.first_feed), []
        names = [self.output, *self.states.values()]
        for frame in self.frames:
            output, *states = session.run(names, feed | {self.signal: frame})
            feed.update(zip(self.states, states, strict=True))
            outputs.append(output)
        return {self.output: np.stack(outputs)} | {name: feed[name] for name in self.states}

    def stream(self, program):
        stream = program.stream()
        outputs = stream.process({self.signal: self.frames})
        return outputs | {name: value[0] for name, value in stream.state.items()}


def worst_error(results, wanted):
    """As a share of each array's largest magnitude. It is NaN if any value is."""
    return np.max([np.abs(results[n] - x).max() / np.abs(x).max() for n, x in wanted.items()])
