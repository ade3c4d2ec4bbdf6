"""The public models."""

from __future__ import annotations

import os
from typing import Any, Literal, TypeVar

from raggedrnn import _options, _settling
from raggedrnn._cell import Activation, GateActivation, GruCell, LstmCell
from raggedrnn._found import Found, require_any, select
from raggedrnn._model import Model
from raggedrnn._program import Program
from raggedrnn._stream import Stream

Self = TypeVar("Self", bound="Rnn")


class Rnn(Model):
    """A stack of layers with its weights packed. Immutable, and safe to call from many threads.

    Args:
        layers: From the input to the output, with cells of any kinds, and `Dense` layers.
        precision: "f32", "bf16", "int8" or "int16": how the matrix products are computed.
        isa: One of `isas()`. The default is RAGGEDRNN_ISA, or else the best.
        skip: [input_size, output_size]: adds x @ skip to the output.
        initial_state: [state_size]: stands in for zeros in calls, new streams and resets.
        sample_rate: In Hz. It is only kept, for the host to read.
        metadata: Likewise: text by key.
    """

    __module__ = "raggedrnn"  # Pickles name a class by its module, and only this one will stay.

    @classmethod
    def from_torch(
        cls: type[Self],
        source: Any,
        precision: str | None = None,
        *,
        prefix: str | None = None,
        activation: Activation | None = None,
        isa: str | None = None,
    ) -> Self:
        """Imports an nn.GRU, nn.LSTM or nn.RNN, or one of their cells.

        Args:
            source: A module, a state dict, or the path of a safetensors file.
            precision: By default f32, and int8 for a module that quantize_dynamic has made.
            prefix: Its path within a model that has several, such as "encoder.rnn".
            activation: The nonlinearity of an nn.RNN, which its weights do not show.
        """
        from raggedrnn._torch import weights

        name = None if prefix is None else prefix.removesuffix(".")
        return cls._from(weights.find(source, activation), name, "prefix", precision, isa)

    @classmethod
    def from_onnx(
        cls: type[Self],
        source: Any,
        precision: str | None = None,
        *,
        node: str | None = None,
        isa: str | None = None,
    ) -> Self:
        """Imports one GRU, LSTM or RNN node, as one layer.

        Args:
            source: A path, the bytes of a file, or an onnx.ModelProto.
            precision: By default f32, and int8 for ONNX Runtime's DynamicQuantizeLSTM.
            node: Its name, where the model has several. `raggedrnn inspect` lists them.
        """
        from raggedrnn._onnx import file, nodes

        return cls._from(
            require_any(*nodes.survey(file.load(source))), node, "node", precision, isa
        )

    @classmethod
    def from_keras(
        cls: type[Self],
        source: Any,
        precision: str = "f32",
        *,
        reset: Literal["before", "after"] | None = None,
        activation: Activation | None = None,
        gate_activation: GateActivation | None = None,
        bidirectional: bool = False,
        isa: str | None = None,
    ) -> Self:
        """Imports one Keras layer. With go_backwards, Keras's output is ours reversed in time.

        Args:
            source: A GRU, LSTM or SimpleRNN, one of their cells, or a Bidirectional; or the list
                that its get_weights() returns.
            reset: For a GRU's weights without a bias, whose shape would show it.
            activation: For weights; "tanh" by default.
            gate_activation: For weights; "sigmoid" by default.
            bidirectional: For weights that could also be those of two stacked layers.
        """
        from raggedrnn import _keras

        given = {"reset": reset, "activation": activation, "gate_activation": gate_activation}
        options = {name: value for name, value in given.items() if value is not None}
        return cls([_keras.layer_of(source, cls._CELL, options, bidirectional)], precision, isa)

    @classmethod
    def from_paddle(
        cls: type[Self],
        source: Any,
        precision: str = "f32",
        *,
        prefix: str | None = None,
        activation: Activation | None = None,
        is_reverse: bool = False,
        origin_mode: bool = False,
        isa: str | None = None,
    ) -> Self:
        """Imports a paddle.nn GRU, LSTM or SimpleRNN, or the weights of one operator.

        Args:
            source: A layer or its state dict; or the list [WeightX, WeightH, Bias] of fusion_lstm,
                lstm or fusion_gru. An LSTM's Bias of [1, 7H] ends in its peepholes.
            prefix: A layer's path within a model that has several.
            activation: That of a SimpleRNN's state dict, or of an operator.
            is_reverse: That of an operator, or of the paddle.nn.RNN that a state dict comes from.
            origin_mode: The attribute of fusion_gru.
        """
        from raggedrnn._paddle import weights

        name = None if prefix is None else prefix.removesuffix(".")
        found = weights.find(source, activation, is_reverse, origin_mode)
        return cls._from(found, name, "prefix", precision, isa)

    @classmethod
    def _from(
        cls: type[Self],
        found: list[Found],
        name: str | None,
        argument: str,
        precision: str | None,
        isa: str | None,
    ) -> Self:
        chosen = select(found, name, argument, cls._CELL)
        model = cls(chosen.layers(), chosen.precision if precision is None else precision, isa)
        chosen.warn()
        return model

    def stream(self, batch: int = 1, *, threads: int | None = 1) -> Stream:
        """A stream of `batch` independent slots, in the initial state. Forward layers only.

        More `threads` share each step of a large model, with the same results. None means all.
        """
        return Stream(self, batch, threads=threads)


class Gru(Rnn):
    """An `Rnn` whose cells are all `GruCell`. Its importers see only a model's GRUs."""

    __module__ = "raggedrnn"
    _CELL = GruCell


class Lstm(Rnn):
    """An `Rnn` whose cells are all `LstmCell`. Its importers see only a model's LSTMs."""

    __module__ = "raggedrnn"
    _CELL = LstmCell


def load(
    source: str | os.PathLike[str] | bytes,
    precision: str | None = None,
    *,
    isa: str | None = None,
    settle: bool = False,
) -> Rnn | Program:
    """Reads an .rrnn file, or the JSON of a guitar amp model, from a path or its bytes.

    Args:
        precision: In place of the saved one. JSON has f32.
        settle: Makes the state that zeros lead to the initial one, so that an amp starts and
            resets without a click. `save` keeps it. Programs refuse it.
    """
    _options.flag("settle", settle)
    model, _ = load_with_usual_rate(source, precision, isa)
    if not settle:
        return model
    if isinstance(model, Program):
        raise ValueError("settle: it is for a stack of layers, such as an amp, and not a program")
    return _settling.settled(model)


def load_with_usual_rate(
    source: str | os.PathLike[str] | bytes, precision: str | None = None, isa: str | None = None
) -> tuple[Rnn | Program, str]:
    from raggedrnn import _loading

    with _loading.named(source):
        arguments, usual_rate = _loading.read(source)
        if precision is not None:
            arguments["precision"] = precision
        return (Program if "blueprint" in arguments else Rnn)(**arguments, isa=isa), usual_rate
