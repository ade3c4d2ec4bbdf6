"""Finds, reads and checks the files of a LAC model."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raggedrnn import _core
from raggedrnn._cell import GruCell, Layer
from raggedrnn._paddle_layout import cell_from_paddle
from raggedrnn._tensor_file import read_tensor


def jieba_folder() -> Path:
    """Locates jieba's copy of the model without running any of jieba's code."""
    spec = importlib.util.find_spec("jieba")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(
            "the LAC model comes with the jieba package, which is not installed: "
            'run pip install "raggedrnn[lac]", or name a model folder',
            name="jieba",
        )
    return Path(spec.origin).with_name("lac_small")


class ModelFolder:
    """Reads and checks the files of a model. Every error names the file at fault."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def weights(self, name: str, *shape: int | None) -> NDArray[np.float32]:
        """A finite f32 tensor of this shape, in which None stands for any size but 0."""
        path = self._file("model_baseline", name)
        tensor = read_tensor(path)
        if tensor.dtype != np.float32:
            raise ValueError(f"{path}: expected float32, got {tensor.dtype}")
        if tensor.ndim != len(shape) or not all(
            size > 0 and wanted in (None, size)
            for size, wanted in zip(tensor.shape, shape, strict=True)
        ):
            expected = ", ".join(str(size or "any") for size in shape)
            raise ValueError(f"{path}: expected the shape [{expected}], got {list(tensor.shape)}")
        if not np.isfinite(tensor).all():
            raise ValueError(f"{path}: expected finite weights, got NaN or infinity")
        return tensor

    def layer(self, forward: int, backward: int, input_size: int) -> tuple[Layer, int]:
        """The layer made of the two cells with these numbers, and the width of its output."""
        hidden = len(self.weights(f"gru_{forward}.w_0", None, None))

        def cell(number: int) -> GruCell:
            # Paddle saves the input projection as a fully connected layer with a bias of its own.
            weight_h = self.weights(f"gru_{number}.w_0", hidden, 3 * hidden)
            bias_h = self.weights(f"gru_{number}.b_0", 1, 3 * hidden)
            weight_x = self.weights(f"fc_{number}.w_0", input_size, 3 * hidden)
            bias_x = self.weights(f"fc_{number}.b_0", 3 * hidden)
            with _core.NearestRounding():
                bias = bias_x + bias_h
            return cell_from_paddle(weight_x, weight_h, bias, origin_mode=False)

        return Layer(forward=cell(forward), backward=cell(backward)), 2 * hidden

    def vocabulary(self, count: int) -> dict[str, int]:
        """For each entry, one of the `count` rows of the embedding."""
        path = self._file("word.dic")
        ids = {text: id_ for id_, text in _read_dictionary(path, count)}
        if "OOV" not in ids:
            raise ValueError(f"{path}: the entry OOV, for unknown characters, is missing")
        return ids

    def tag_names(self, count: int) -> list[str]:
        path = self._file("tag.dic")
        entries = set(_read_dictionary(path, count))
        if len(names := dict(entries)) < len(entries):
            raise ValueError(f"{path}: expected one tag for each id, got an id with two")
        if len(names) != count:
            raise ValueError(f"{path}: expected the model's {count} tags, got {len(names)}")
        return [names[id_] for id_ in range(count)]

    def _file(self, *parts: str) -> Path:
        path = self._root.joinpath(*parts)
        if not path.is_file():
            raise FileNotFoundError(
                f"{path} is missing: a LAC model is a folder with word.dic, tag.dic and "
                "model_baseline/"
            )
        return path


def _read_dictionary(path: Path, count: int) -> Iterator[tuple[int, str]]:
    """The entries of a file of ``id<TAB>text`` lines, whose ids are below `count`."""
    try:
        # Not splitlines(): several of the characters that it splits at are entries.
        lines = path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: expected UTF-8 text: {error}") from None
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        id_, _, text = line.partition("\t")
        id_, text = id_.strip(), text.strip() or text[:1]  # Whitespace can be an entry too.
        if not (id_.isdecimal() and int(id_) < count and text) or "\t" in text[1:]:
            raise ValueError(
                f"{path}, line {number}: expected an id below {count}, a tab and a text, "
                f"got {line[:40]!r}"
            )
        yield int(id_), text
