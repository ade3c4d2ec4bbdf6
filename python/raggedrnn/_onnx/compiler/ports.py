"""A model's inputs and outputs: what it declares, what an example adds, and which are states."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from raggedrnn import _arrays
from raggedrnn._arrays import F32, Array
from raggedrnn._blueprint import not_among
from raggedrnn._onnx.graph import onnx

Shape = Sequence[int | str]  # A name, or "?", stands for an open size.

_MOST_COMPARISONS = 5000


class Declared(NamedTuple):
    name: str
    dtype: np.dtype[Any] | None  # None for what is no tensor.
    shape: Shape | None

    @classmethod
    def of(cls, value: onnx.ValueInfoProto) -> "Declared":
        tensor = value.type.tensor_type
        is_known = tensor.elem_type in onnx.helper.get_all_tensor_dtypes()
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type) if is_known else None
        sizes = [
            d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else d.dim_param or "?"
            for d in tensor.shape.dim
        ]
        return cls(value.name, dtype, sizes if tensor.HasField("shape") else None)

    @property
    def is_fixed(self) -> bool:
        """Whether a program takes it as a constant."""
        return self.dtype is not None and self.dtype.kind in "biu"

    @property
    def is_open(self) -> bool:
        return self.is_fixed or self.shape is None or any(isinstance(n, str) for n in self.shape)

    def checked(self, example: Any) -> Array:
        """An example's value, in this input's type."""
        array = _arrays.as_numpy(self.name, example)
        # Only a number's own shape is easily got wrong, and it does not matter.
        if self.is_fixed and array.size == 1 and self.shape in ([], [1]):
            array = array.reshape([1] * len(self.shape))
        if not may_be_equal(self.shape, array.shape):
            wanted, given = written(self.shape or []), list(array.shape)
            may_be_a_shape = isinstance(example, tuple | list) and not self.is_fixed
            hint = "; pass an array, not its shape" if may_be_a_shape else ""
            raise ValueError(f"example: {self.name} has the shape {wanted}, got {given}{hint}")
        if not self.is_fixed:
            return array
        if array.dtype.kind not in "biuf" or not np.array_equal(
            fixed := array.astype(self.dtype), array
        ):
            raise ValueError(f"example: {self.name} is {self.dtype}, got {array}")
        return fixed

    def shape_with(self, example: Mapping[str, Any]) -> Sequence[int] | None:
        """None if it is still open."""
        if self.name in example:
            return self.checked(example[self.name]).shape
        return None if self.is_open else [int(n) for n in self.shape or []]

    def to_pass(self) -> str:
        """What an example could hold."""
        if self.is_fixed:
            return f"{self.name!r}: np.array(VALUE, np.{self.dtype})"
        shape = "SHAPE" if self.shape is None else written(self.shape)
        return f"{self.name!r}: np.zeros({shape}, np.float32)"


def written(shape: Shape) -> str:
    return f"[{', '.join(map(str, shape))}]"


def may_be_equal(a: Shape | None, b: Shape | None) -> bool:
    if a is None or b is None:
        return True
    pairs = zip(a, b, strict=False)
    return len(a) == len(b) and all(
        m == n or isinstance(m, str) or isinstance(n, str) for m, n in pairs
    )


def paired(state: Any, inputs: Sequence[str], outputs: Sequence[str]) -> dict[str, str]:
    """Outputs by input, in the order of the inputs, from patterns."""
    if not isinstance(state, Mapping) or not all(
        isinstance(n, str) for pair in state.items() for n in pair
    ):
        raise TypeError(f"state: expected a dict of outputs' names by inputs' names, got {state!r}")
    pairs: dict[str, str] = {}
    for before, after in state.items():
        if before in inputs and after in outputs:
            matches = {before: after}
        elif (before.count("*"), after.count("*")) in ((0, 0), (1, 1)):
            pattern = re.compile(re.escape(before).replace(r"\*", "(.*)"), re.DOTALL)
            found = (pattern.fullmatch(name) for name in inputs)
            matches = {m[0]: after.replace("*", "".join(m.groups())) for m in found if m}
        else:
            raise ValueError(
                f"state: expected one * on both sides or on neither, got {before!r}: {after!r}"
            )
        if not matches:
            raise ValueError(f"state: {not_among(before, 'input', inputs)}")
        for name, output in matches.items():
            if output not in outputs:
                raise ValueError(f"state: for {name}, {not_among(output, 'output', outputs)}")
            if pairs.setdefault(name, output) != output:
                raise ValueError(f"state: {name} is fed by both {pairs[name]} and {output}")
    return {name: pairs[name] for name in inputs if name in pairs}


def suggested(inputs: Sequence[Declared], outputs: Sequence[Declared]) -> dict[str, str]:
    """The likely states: of one shape, and the most alike in name and place.

    The first input and output are taken for the signal, unless their names say otherwise.
    """

    def candidates(ports: Sequence[Declared]) -> list[Declared]:
        floats = [port for port in ports if port.dtype == F32]
        signals = [p for p in floats if not re.search("state|cache|hidden", p.name, re.IGNORECASE)]
        return [port for port in floats if port not in signals[:1]]

    ins, outs = candidates(inputs), candidates(outputs)
    reach = max(_MOST_COMPARISONS // max(len(ins), 1), 2)  # Among very many, only near places.
    ranked = sorted(
        (
            -round(difflib.SequenceMatcher(None, a.name, b.name).ratio(), 2),
            abs(i - j),
            i,
            a.name,
            b.name,
        )
        for i, a in enumerate(ins)
        for j in range(max(i - reach, 0), min(i + reach + 1, len(outs)))
        if may_be_equal(a.shape, (b := outs[j]).shape)
    )
    pairs: dict[str, str] = {}
    for *_, before, after in ranked:
        if before not in pairs and after not in pairs.values():
            pairs[before] = after
    return {port.name: pairs[port.name] for port in inputs if port.name in pairs}
