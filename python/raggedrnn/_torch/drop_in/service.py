"""One module's packed weights, and its count of calls."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch

from raggedrnn import _core
from raggedrnn._rnn import Rnn
from raggedrnn._torch import quantized
from raggedrnn._torch.drop_in import causes
from raggedrnn._torch.drop_in.causes import Cause
from raggedrnn._warnings import warn


class Voice:
    """Says that raggedrnn is idle, once for each cause. The modules of a model share one."""

    def __init__(self, strict: bool, unsaid: Iterable[Cause] = ()) -> None:
        self._strict = strict
        self._said = set(unsaid)

    def say(self, subject: str, cause: Cause) -> None:
        message = f"raggedrnn does not run {subject}, because {cause.text}: {cause.cure}"
        if self._strict:
            raise RuntimeError(message)
        if cause not in self._said:
            self._said.add(cause)
            warn(message)


class Service:
    """What an accelerated module needs between its calls. Copies and pickles start a new one,
    but for those of a module that pickles its own attributes, so the names of these must stay."""

    _dequantized: "_Dequantized | None" = None

    def __init__(self, subject: str, precision: str, voice: Voice) -> None:
        self.served = 0
        self.fallbacks: Counter[str] = Counter()
        self._subject = subject
        self._precision = precision
        self._voice = voice
        self._packed: _Packed | None = None

    @property
    def subject(self) -> str:
        return self._subject

    @property
    def precision(self) -> str:
        return self._precision

    def __deepcopy__(self, memo: object) -> None:
        return None

    def forget_weights(self) -> None:
        self._packed = self._dequantized = None

    def step_aside(self, cause: Cause) -> None:
        self.fallbacks[cause.text] += 1
        self._voice.say(self.subject, cause)

    def result_of(self, outcome: Any, theirs: Callable[[], Any]) -> Any:
        """Our outcome of a call, or PyTorch's result if that is a Cause."""
        if not isinstance(outcome, Cause):
            return outcome
        result = theirs()  # First, so that bad input gets no warning.
        self.step_aside(outcome)
        return result

    def model(
        self, names: Sequence[str], weights: list[torch.Tensor], activation: Any, input_values: int
    ) -> _core.Rnn | Cause:
        """These weights as they are now, packed, for an input of that size."""
        packed = self._packed
        if (
            packed is None
            or packed.activation != activation
            or not packed.is_current(weights, input_values)
        ):
            for weight in weights:
                if cause := causes.of_tensor(weight):
                    return cause
            packed = self._packed = _Packed(names, weights, activation, self.precision)
        return packed.model

    def model_of_quantized(self, module: Any, activation: Any) -> _core.Rnn | Cause:
        packs, known = quantized.packs_of(module), self._dequantized
        if known is None or known.key != [activation, *map(id, packs)]:
            model = _model_of(quantized.weights_of(module), activation, self.precision)
            known = self._dequantized = _Dequantized([activation, *map(id, packs)], packs, model)
        return known.model


class _Dequantized(NamedTuple):
    key: list[object]
    packs: list[object]  # So that no id in the key is used again.
    model: _core.Rnn | Cause


def _model_of(weights: dict[str, Any], activation: Any, precision: str) -> _core.Rnn | Cause:
    try:
        return Rnn.from_torch(weights, precision, activation=activation)._native
    except ValueError as error:
        return causes.unpackable(error)


class _Packed:
    """PyTorch counts most changes to a tensor, but not those through .data, NumPy, another process
    or a fused optimizer, and none in inference mode. So the values are compared too."""

    def __init__(
        self, names: Sequence[str], weights: list[torch.Tensor], activation: Any, precision: str
    ) -> None:
        self.activation = activation
        self._fingerprint = _fingerprint(weights)
        self._memory = [(w, w.detach()) for w in weights]  # So that no address is used again.
        self._snapshot = _core.Snapshot([(w.data_ptr(), _extent(w)) for w in weights])
        self._has_gaps = any(_extent(w) > w.numel() for w in weights)  # A sample could miss all.
        self._input_size = max([1, *weights[0].shape[1:]])
        self.model = _model_of(dict(zip(names, weights, strict=True)), activation, precision)

    def is_current(self, weights: list[torch.Tensor], input_values: int) -> bool:
        try:
            if _fingerprint(weights) != self._fingerprint:
                return False
        except (AttributeError, RuntimeError):  # One is None, or has no memory of its own.
            return False
        return self._snapshot.matches(2**31 if self._has_gaps else input_values // self._input_size)


def _fingerprint(weights: list[torch.Tensor]) -> list[object]:
    return [(id(w), w.data_ptr(), w.stride(), w.is_inference() or w._version) for w in weights]


def _extent(tensor: torch.Tensor) -> int:
    """The elements from its first to its last in memory."""
    return 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
