"""What to do with a model file that we do not read."""

from pathlib import Path

ORT = "ONNX Runtime's own .ort format, which we cannot read: use the .onnx that it was made from"
_PYTORCH = (
    "a PyTorch checkpoint, which is a pickle and is never opened: load it in PyTorch, and use "
    "Rnn.from_torch or save its state_dict with safetensors.torch.save_file"
)
_KERAS = "a Keras or HDF5 file: load it in Keras, and pass a layer to Rnn.from_keras"
_TENSORFLOW = "a TensorFlow model: load it in Keras and use Rnn.from_keras, or export it to ONNX"
_PADDLE = "a Paddle model: export it to ONNX, or pass its weights to raggedrnn.paddle"

WHOLE_MODELS = (".rrnn", ".json", ".nam", ".aidax")

_BY_SUFFIX = {
    **dict.fromkeys([".pt", ".pth", ".ckpt", ".bin"], _PYTORCH),
    **dict.fromkeys([".h5", ".hdf5", ".keras"], _KERAS),
    **dict.fromkeys([".pdmodel", ".pdparams", ".pdiparams"], _PADDLE),
    **dict.fromkeys([".pkl", ".pickle"], "a pickle, which is never opened: load it in Python"),
    **dict.fromkeys(
        [".npz", ".npy"], "NumPy's arrays: load them, and pass them to a cell such as GruCell"
    ),
    ".tflite": _TENSORFLOW,
    **dict.fromkeys(
        [".json", ".nam", ".aidax"], "a JSON file: pass a guitar model's to raggedrnn.load"
    ),
    ".rrnn": "raggedrnn's own format: pass it to raggedrnn.load",
    ".ort": ORT,
    ".onnx": "an ONNX model: pass it to Rnn.from_onnx or raggedrnn.onnx.session",
    ".safetensors": "a safetensors file, with weights but no graph: pass it to Rnn.from_torch, "
    "or to the commands inspect, bench and run",
}


def refuse_others(path: Path, *expected_suffixes: str) -> None:
    """Raises ValueError if the file's name says that it is of another format."""
    suffix = path.suffix.lower()
    if suffix not in expected_suffixes and suffix in _BY_SUFFIX:
        raise ValueError(f"{path}: this is {_BY_SUFFIX[suffix]}")
