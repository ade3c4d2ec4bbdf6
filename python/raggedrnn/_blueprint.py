"""What a front end makes of a model, and the same as the fields of a file."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from raggedrnn import _core
from raggedrnn._arrays import Array

TRUTH = "tensor(bool)"
FORGETS = "raggedrnn carries no state for this program, so it forgets each frame"


@dataclass(frozen=True)
class Port:
    """An input or an output, described as ONNX Runtime would."""

    name: str
    shape: list[int]
    type: str = "tensor(float)"


class Blueprint(NamedTuple):
    """What a front end makes of a model."""

    graph: _core.Graph
    inputs: list[Port]
    outputs: list[Port]
    fixed: dict[str, Array]  # The inputs that are constants of the graph.
    states: dict[str, str]  # Outputs by input, in the order of the inputs.
    origins: list[str]  # What the graph's operations were made from.
    likely_states: dict[str, str]  # A guess, if there are none.
    warning: str  # For whoever streams it.

    def frame_inputs(self) -> list[Port]:
        """Those that a stream takes."""
        return [p for p in self.inputs if p.name not in self.states and p.name not in self.fixed]

    def frame_outputs(self) -> list[Port]:
        carried = set(self.states.values())
        return [port for port in self.outputs if port.name not in carried]

    def fields(self) -> tuple[Any, ...]:
        """The last arguments of `_core.program_file`."""
        fixed = [
            (place, port.name, x.dtype.name, x.shape, x.astype(np.int64).ravel().tolist())
            for place, port in enumerate(self.inputs)
            if (x := self.fixed.get(port.name)) is not None
        ]
        outputs = {port.name: port.type for port in self.outputs}  # A model may list one twice.
        truths = [i for i, kind in enumerate(outputs.values()) if kind == TRUTH]
        return self.graph, bool(self.warning), fixed, truths, self.origins


def program_arguments(fields: Any, metadata: dict[str, str]) -> dict[str, Any]:
    """From what `_core.read_model` gives."""
    precision, rate, delay, graph, inputs, outputs, states, forgets, fixed, truths, origins = fields
    ports, values = [Port(*each) for each in inputs], {}
    for place, name, kind, shape, numbers in fixed:
        ports.insert(place, Port(name, shape, f"tensor({kind})"))
        values[name] = np.array(numbers, np.int64).astype(kind).reshape(shape)
    results = [Port(*each) for each in outputs]
    for i in truths:
        results[i] = Port(results[i].name, results[i].shape, TRUTH)
    pairs = {inputs[before][0]: outputs[after][0] for before, after in states}
    warning = f"{FORGETS}: convert it again, and name its states" if forgets else ""
    return {
        "blueprint": Blueprint(graph, ports, results, values, pairs, origins, {}, warning),
        "precision": precision,
        "sample_rate": rate,
        "delay": delay,
        "metadata": metadata,
    }


def not_among(name: object, kind: str, names: Collection[str]) -> str:
    return f"the model has no {kind} {name!r}, only {', '.join(names) or 'none'}"
