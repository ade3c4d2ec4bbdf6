"""What to do with a model file that we do not read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ORT = "ONNX Runtime's own .ort format, which we cannot read: use the .onnx that it was made from"
_PYTORCH = (
    "a PyTorch checkpoint, which is a pickle and is never opened: load it in PyTorch, and use "
    "Rnn.from_torch or save its state_dict with safetensors.torch.save_file"
)
_TORCHSCRIPT = (
    "a TorchScript or other PyTorch archive, which holds pickles and is never opened: load it in "
    "PyTorch, and pass its state_dict() to Rnn.from_torch or export it to ONNX"
)
_JSON = (
    "a JSON file: pass a guitar model's to raggedrnn.load, and for a bare state dict call "
    "Rnn.from_torch(json.load(file))"
)
_KERAS = "a Keras or HDF5 file: load it in Keras, and pass a layer to Rnn.from_keras"
_TENSORFLOW = "a TensorFlow model: load it in Keras and use Rnn.from_keras, or export it to ONNX"
_PADDLE = "a Paddle model: pass it to raggedrnn.paddle.load, or to the commands"
_PADDLE_PICKLE = (
    "a Paddle state dict, which is a pickle and is never opened: load it in Paddle and use "
    "Rnn.from_paddle, or save an inference model"
)

PADDLE_JSON_START = rb'(\xef\xbb\xbf)?\s*\{\s*"base_code"'

WHOLE_MODELS = (".rrnn", ".json", ".nam", ".aidax")

_BY_SUFFIX = {
    **dict.fromkeys([".pt", ".pth", ".ckpt", ".bin"], _PYTORCH),
    **dict.fromkeys([".h5", ".hdf5", ".keras"], _KERAS),
    **dict.fromkeys([".pdmodel", ".pdiparams"], _PADDLE),
    ".pdparams": _PADDLE_PICKLE,
    **dict.fromkeys([".pkl", ".pickle"], "a pickle, which is never opened: load it in Python"),
    **dict.fromkeys(
        [".npz", ".npy"], "NumPy's arrays: load them, and pass them to a cell such as GruCell"
    ),
    ".tflite": _TENSORFLOW,
    **dict.fromkeys([".jit", ".torchscript", ".ptl", ".pt2"], _TORCHSCRIPT),
    **dict.fromkeys([".json", ".nam", ".aidax"], _JSON),
    ".rrnn": "raggedrnn's own format: pass it to raggedrnn.load",
    ".ort": _ORT,
    ".onnx": "an ONNX model: pass it to Rnn.from_onnx or raggedrnn.onnx.session, or to"
    " raggedrnn.onnx.compile",
    ".safetensors": "a safetensors file, with weights but no graph: pass it to Rnn.from_torch, "
    "or to the commands inspect, bench and run",
}

# What a download leaves in place of a file of any kind, by how it starts.
_PLACEHOLDERS = {
    rb"version https://git-lfs": "a Git LFS pointer, and not the file itself: run git lfs pull",
    rb"(?i)\s*<(!doctype|html)": "a web page, and not the file itself: download the raw file",
    rb"\x1f\x8b\x08": "compressed with gzip: unpack it",
}

# For a file whose name does not tell: how it starts.
_BY_START = {
    rb"(?s)....ORTM": _ORT,
    rb"(?s)....TFL3": _TENSORFLOW,
    rb"(?s)PK\x03\x04.{26}[^/]*/(data\.pkl|data/|code/|version|byteorder|\.data/)": _TORCHSCRIPT,
    rb"PK\x03\x04": "a zip archive, as PyTorch, Keras and NumPy save: load it in what wrote it",
    rb"\x80[\x02-\x05]": _BY_SUFFIX[".pkl"],
    rb"\x89HDF": _KERAS,
    rb"RRNN": "raggedrnn's own format: end its name in .rrnn, or pass it to raggedrnn.load",
    rb'(?s)....\0\0\0\0\{"': f"{_BY_SUFFIX['.safetensors']}, named *.safetensors",
    PADDLE_JSON_START: f"{_PADDLE}, under a name that ends in .json",
    rb'(\xef\xbb\xbf)?\s*\{\s*"': f"{_JSON}; commands need a name that ends in .json",
    **_PLACEHOLDERS,
}


def described(contents: bytes) -> str:
    """What a file that we could not read is instead, and what to do with it. Empty if unknown."""
    return _first_match(_BY_START, contents)


def _first_match(texts: dict[bytes, str], contents: bytes) -> str:
    return next((text for start, text in texts.items() if re.match(start, contents[:512])), "")


@contextmanager
def naming_placeholders(path: Path) -> Iterator[None]:
    """If reading the file fails because something else stands in its place, the error says so."""
    try:
        yield
    except Exception:
        if path.is_file():
            with path.open("rb") as file:
                if other := _first_match(_PLACEHOLDERS, file.read(512)):
                    raise ValueError(f"{path}: this is {other}") from None
        raise


def refuse_others(path: Path, *expected_suffixes: str) -> None:
    """Raises ValueError if the file's name says that it is of another format."""
    suffix = path.suffix.lower()
    if suffix not in expected_suffixes and suffix in _BY_SUFFIX:
        raise ValueError(f"{path}: this is {_BY_SUFFIX[suffix]}")
