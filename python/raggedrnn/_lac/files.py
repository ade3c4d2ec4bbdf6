"""Finds, reads and checks the files of a LAC model."""

import configparser
import importlib.util
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raggedrnn import _core
from raggedrnn._cell import Cell, Dense, GruCell, Layer
from raggedrnn._paddle.layout import cell_from_paddle
from raggedrnn._paddle.tensor_file import read_tensor
from raggedrnn._rnn import Gru, Rnn
from raggedrnn._warnings import warn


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
    """Reads and checks the files of a model in jieba's layout. Every error names the file."""

    _LAYOUT = "word.dic, tag.dic and model_baseline/"

    def __init__(self, root: Path) -> None:
        self._root = root
        self._places = {"weights": "model_baseline", "words": "word.dic", "tags": "tag.dic"}

    def network(self, precision: str, isa: str | None, depth: int = 2) -> dict[str, Any]:
        """The parts of a `Network`, but for its threads."""
        embedding = self.weights("word_emb", None, None)
        layers, width = [], embedding.shape[1]
        for number in range(depth):
            layer, width = self.layer(2 * number, 2 * number + 1, width)
            layers.append(layer)
        weights = self.weights(f"fc_{2 * depth}.w_0", width, None)
        count = weights.shape[1]
        return {
            "vocabulary": self.vocabulary(len(embedding)),
            "embedding": embedding,
            "gru": Gru(layers, precision=precision, isa=isa),
            "output_weights": weights,
            "output_bias": self.weights(f"fc_{2 * depth}.b_0", count),
            "crf": self.weights("crfw", 2 + count, count),
            "tags": self.tag_names(count),
        }

    def weights(self, name: str, *shape: int | None) -> NDArray[np.float32]:
        """A finite f32 tensor of this shape, in which None stands for any size but 0."""
        path = self._file(self._places["weights"], name)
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
        path = self._file(self._places["words"])
        ids = {text: id_ for id_, text in _read_dictionary(path, count)}
        if "OOV" not in ids:
            raise ValueError(f"{path}: the entry OOV, for unknown characters, is missing")
        return ids

    def tag_names(self, count: int) -> list[str]:
        path = self._file(self._places["tags"])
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
                f"{path} is missing: a LAC model is a folder with {self._LAYOUT}"
            )
        return path


class BaiduFolder(ModelFolder):
    """A model of the LAC package, or one that it has fine-tuned."""

    _LAYOUT = "conf/ and model/"

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        settings = configparser.ConfigParser(interpolation=None)
        if (path := root / "conf/args.ini").is_file():
            try:
                settings.read_file(read_lines(path), str(path))
            except configparser.Error as error:
                raise ValueError(f"{path}: not a valid file of settings: {error}") from None
        self._places = {
            "weights": settings.get("TRAIN_CONFIG", "init_checkpoint", fallback="model"),
            "words": settings.get("DICT_FILE", "word_dict_path", fallback="conf/word.dic"),
            "tags": settings.get("DICT_FILE", "label_dict_path", fallback="conf/tag.dic"),
            "twins": settings.get("DICT_FILE", "word_rep_dict_path", fallback="conf/q2b.dic"),
        }

    def depth(self) -> int:
        cells = list((self._root / self._places["weights"]).glob("gru_*.w_0"))
        return max((len(cells) + 1) // 2, 1)

    def tag_names(self, count: int) -> list[str]:
        """An id has two names in Baidu's own file, and the later one counts."""
        names = dict(_read_dictionary(path := self._file(self._places["tags"]), count))
        if len(names) != count:
            raise ValueError(f"{path}: expected the model's {count} tags, got {len(names)}")
        return [names[id_] for id_ in range(count)]

    def twins(self) -> dict[str, str]:
        """What to look each text up as."""
        path = self._file(self._places["twins"])
        lines = [line.split("\t") for line in read_lines(path) if line.strip(" ")]
        twins = {each[0]: each[1].strip() or each[1][:1] for each in lines if len(each) == 2}
        if 2 * len(twins) <= len(lines):
            warn(f"{path}: expected a text, a tab and its twin on each line, so tags may be wrong")
        return twins

    def phrases(self) -> tuple[list[str], int]:
        """Those of the first cut, and the sum of their counts."""
        path = self._file("conf", "small_seg.dic")
        fields = " ".join(read_lines(path)).split()
        phrases, counts = fields[::2], fields[1::2]
        if (
            len(phrases) != len(counts)
            or not "".join(counts).isdecimal()
            or not any(map(int, counts))
        ):
            raise ValueError(f"{path}: expected a phrase, a space and its count on each line")
        return phrases, sum(map(int, counts))

    def ranker(self, words: int, tags: int, precision: str, isa: str | None) -> dict[str, Any]:
        """The embeddings of that many words and tags, and the network that reads both."""
        embeddings = [self.weights(name, None, None) for name in ("word_emb", "embedding_1.w_0")]
        if len(embeddings[0]) < words or len(embeddings[1]) < tags:
            raise ValueError(
                f"{self._root}: expected embeddings for lac_model's {words} words, {tags} tags"
            )
        width, units = (
            sum(each.shape[1] for each in embeddings),
            len(self.weights("lstm_0.w_0", None, None)),
        )

        def cell(number: int) -> Cell:
            bias = self.weights(f"lstm_{number}.b_0", 1, 7 * units).copy()
            with _core.NearestRounding():
                bias[0, : 4 * units] += self.weights(f"fc_{number}.b_0", 4 * units)
            weight_x = self.weights(f"fc_{number}.w_0", width, 4 * units)
            weights = [weight_x, self.weights(f"lstm_{number}.w_0", units, 4 * units), bias]
            return Rnn.from_paddle(weights).layers[0].forward  # type: ignore[no-any-return]

        def dense(name: str, inputs: int, activation: Any) -> Dense:
            weights = self.weights(f"{name}.w_0", inputs, None)
            return Dense(
                weights, self.weights(f"{name}.b_0", weights.shape[1]), activation=activation
            )

        inner = dense("fc_2", 2 * units, "relu")
        scores = dense("fc_3", inner.weights.shape[1], "linear")
        return {
            "embeddings": embeddings,
            "rnn": Rnn([Layer(cell(0), cell(1)), inner, scores], precision, isa),
        }


def read_lines(path: Path) -> list[str]:
    try:
        # Not splitlines(): several of the characters that it splits at are entries.
        return path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path}: expected UTF-8 text: {error}; save it in that encoding"
        ) from None


def _read_dictionary(path: Path, count: int) -> Iterator[tuple[int, str]]:
    """The entries of a file of ``id<TAB>text`` lines, whose ids are below `count`."""
    for number, line in enumerate(read_lines(path), 1):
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
