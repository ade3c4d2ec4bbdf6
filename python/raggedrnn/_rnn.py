"""The public models."""

from __future__ import annotations

from typing import Any, Literal

from raggedrnn import _importers
from raggedrnn._model import Model
from raggedrnn._stream import Stream


class Gru(Model):
    """A stack of layers with its weights packed. Immutable, and safe to call from many threads.

    Args:
        layers: From the input to the output.
        precision: "f32", "bf16" or "int8": how the matrix products are computed.
        isa: One of `isas()`. The default is RAGGEDRNN_ISA, or else the best.
    """

    __module__ = "raggedrnn"  # Pickles name a class by its module, and only this one will stay.

    @classmethod
    def from_torch(
        cls,
        source: Any,
        precision: str = "f32",
        *,
        prefix: str | None = None,
        isa: str | None = None,
    ) -> Gru:
        """Imports an nn.GRU or nn.GRUCell.

        Args:
            source: A module, a state dict, or the path of a safetensors file.
            prefix: The GRU's path within a model that has several, such as "encoder.rnn".
        """
        from raggedrnn._importers import torch

        name = None if prefix is None else prefix.removesuffix(".")
        return cls(_importers.select(torch.find(source), name, "prefix").layers(), precision, isa)

    @classmethod
    def from_onnx(
        cls, source: Any, precision: str = "f32", *, node: str | None = None, isa: str | None = None
    ) -> Gru:
        """Imports one GRU node, as one layer.

        Args:
            source: A path, the bytes of a file, or an onnx.ModelProto.
            node: Its name, where the model has several. `raggedrnn inspect` lists them.
        """
        from raggedrnn._importers import onnx

        found = _importers.select(onnx.find(source), node, "node")
        gru = cls(found.layers(), precision, isa)
        found.warn()
        return gru

    @classmethod
    def from_keras(
        cls,
        source: Any,
        precision: str = "f32",
        *,
        reset: Literal["before", "after"] | None = None,
        activation: Literal["tanh", "relu"] | None = None,
        bidirectional: bool = False,
        isa: str | None = None,
    ) -> Gru:
        """Imports one Keras layer. With go_backwards, Keras's output is ours reversed in time.

        Args:
            source: A GRU, GRUCell or Bidirectional, or the list that its get_weights() returns.
            reset: For weights without a bias, whose shape would show it.
            activation: For weights; "tanh" by default. Their gates are taken to be sigmoids.
            bidirectional: For weights that could also be those of two stacked layers.
        """
        from raggedrnn._importers import keras

        return cls([keras.layer_of(source, reset, activation, bidirectional)], precision, isa)

    def stream(self, batch: int = 1) -> Stream:
        """A stream of `batch` independent slots, all starting from zeros. Forward layers only."""
        return Stream(self, batch)
