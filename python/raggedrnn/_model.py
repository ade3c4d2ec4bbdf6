"""A stack of layers with its weights packed, and its call."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from raggedrnn import _arrays, _core, _options, _pickling
from raggedrnn._arrays import Array, Tensor
from raggedrnn._cell import Cell, Dense, Layer, cells_of
from raggedrnn._results import Result
from raggedrnn._saving import Saveable, checked_metadata
from raggedrnn._tracing import untraced

# What a model has besides its layers, in the order of the native module.
OPTIONS = ("precision", "skip", "initial_state", "sample_rate", "metadata")


def _native_layer(layer: Layer | Dense) -> Any:
    if isinstance(layer, Dense):
        return layer._native(), None, None, None
    cells = [cell and cell._native() for cell in (layer.forward, layer.backward)]
    precisions = layer.input_precision, layer.recurrent_precision
    return *cells, *(name and _core.Precision[name] for name in precisions)


class Model(Saveable):
    """What the public models can do without their importers and streams, which build on this."""

    _CELL: ClassVar[type[Cell]] = Cell  # The kind that it is held to.

    def __init__(
        self,
        layers: Iterable[Layer | Dense],
        precision: str = "f32",
        isa: str | None = None,
        *,
        skip: Tensor | None = None,
        initial_state: Tensor | None = None,
        sample_rate: float | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(layers, Iterable):
            raise TypeError(f"layers: expected a list of Layer, got {type(layers).__name__}")
        self._layers = tuple(layers)
        for layer in self._layers:
            if not isinstance(layer, Layer | Dense):
                raise TypeError(
                    f"layers: expected each to be a Layer, got {type(layer).__name__}; "
                    "a Dense may stand for one"
                )
            if others := [cell for cell in cells_of(layer) if not isinstance(cell, self._CELL)]:
                raise TypeError(
                    f"layers: expected each cell to be a {self._CELL.__name__}, "
                    f"got {type(others[0]).__name__}; use Rnn for any cells"
                )
        self._precision = precision
        self._skip = None if skip is None else _arrays.weight_array("skip", skip)
        self._initial_state = (
            None if initial_state is None else _arrays.weight_array("initial_state", initial_state)
        )
        self._sample_rate = (
            None if sample_rate is None else _options.positive("sample_rate", sample_rate)
        )
        self.metadata = {} if metadata is None else metadata
        self._native = _core.Rnn(self._blueprint(), _options.isa_name(isa))

    def _blueprint(self) -> _core.Blueprint:
        precision = _options.precision(self._precision)
        layers = list(map(_native_layer, self._layers))
        return _core.Blueprint(
            layers, precision, self._skip, self._initial_state, self._sample_rate
        )

    @property
    def layers(self) -> tuple[Any, ...]:
        """Each is a Layer or a Dense."""
        return self._layers

    @property
    def skip(self) -> Array | None:
        return self._skip

    @property
    def initial_state(self) -> Array | None:
        return self._initial_state

    @property
    def sample_rate(self) -> float | None:
        return self._sample_rate

    @property
    def precision(self) -> str:
        return self._precision

    @property
    def isa(self) -> str:
        return self._native.isa

    @property
    def input_size(self) -> int:
        return self._native.input_size

    @property
    def output_size(self) -> int:
        return self._native.output_size

    @property
    def state_size(self) -> int:
        """The states of all cells together. An LSTM's is h, then c."""
        return self._native.state_size

    @untraced
    def __call__(
        self,
        x: Tensor,
        lengths: Tensor | None = None,
        *,
        offsets: Tensor | None = None,
        state: Tensor | None = None,
        out: Tensor | None = None,
        threads: int | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Runs a batch of N sequences, in any order and of any lengths, 0 included.

        Args:
            x: [rows, C] with the sequences end to end, or padded [N, S, C]; f32 or bf16.
            lengths: [N]. Without lengths or offsets, every row of x counts.
            offsets: [N + 1], from 0 to rows, in place of lengths. Not for padded input.
            state: [N, state_size]: each layer's forward and then backward state. By default
                the model's initial state, or else zeros.
            out: Receives y. It must not overlap x or state.
            threads: The most to use. The result does not depend on it.

        Returns:
            y, in the form and type of x and zero past a padded sequence's end, and the final
            state in f32.
        """
        if lengths is not None and offsets is not None:
            raise ValueError("lengths and offsets: expected one of them, got both")
        rows = _arrays.input_array("x", x)
        if rows.ndim not in (2, 3):
            raise ValueError(f"x: expected shape [rows, C] or [N, S, C], got {list(rows.shape)}")
        sequences = len(rows) if rows.ndim == 3 else 1
        kind, batch = _core.BatchKind.lengths, None
        if lengths is not None:
            batch = _arrays.index_array("lengths", lengths)
            sequences = len(batch)
        if offsets is not None:
            kind, batch = _core.BatchKind.offsets, _arrays.index_array("offsets", offsets)
            sequences = max(len(batch) - 1, 0)
        if state is not None:
            state = _arrays.f32_array("state", state)
            if state.ndim != 2:
                expected = [sequences, self.state_size]
                raise ValueError(f"state: expected shape {expected}, got {list(state.shape)}")

        result = Result(x, (*rows.shape[:-1], self.output_size), rows.dtype, out)
        final = Result(x, (sequences, self.state_size), _arrays.F32)
        count = _options.thread_count(threads)
        with result as y:
            self._native.run(_arrays.native(rows), kind, batch, y, state, final.array, count)
        return result.tensor, final.tensor

    def to_bytes(self) -> bytes:
        return self._blueprint().to_bytes(checked_metadata(self.metadata))

    def __getstate__(self) -> dict[str, Any]:
        fields = {"layers": self.layers, **options_of(self)}
        if metadata := checked_metadata(fields.pop("metadata")):
            return _pickling.pack(_pickling.WITH_METADATA, **fields, metadata=metadata)
        return _pickling.pack(**fields)

    def __setstate__(self, state: dict[str, Any]) -> None:
        Model.__init__(self, **_pickling.unpack(state))

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} {self.input_size} -> {self.output_size}, "
            f"{len(self._layers)} layer(s), {self.precision} on {self.isa}>"
        )


def options_of(model: Model) -> dict[str, Any]:
    return {name: getattr(model, name) for name in OPTIONS}
