"""Puts a framing around a model's inputs and outputs."""

from collections.abc import Callable, Collection, Sequence

from raggedrnn._framing import AUDIO, HISTORY, NEXT_HISTORY, Framing
from raggedrnn._graph import Value, check_size
from raggedrnn._onnx.compiler.ports import Declared, suggested
from raggedrnn._onnx.compiler.translation import Translation
from raggedrnn._onnx.graph import onnx


def signal_of(graph: onnx.GraphProto, inputs: list[Declared], states: Collection[str]) -> Declared:
    """The input that the samples are to make."""
    signals = [each for each in inputs if not each.is_fixed and each.name not in states]
    if len(signals) != 1:
        likely = suggested(inputs, list(map(Declared.of, graph.output))) if signals else {}
        pairs = ", ".join(f"{before}={after}" for before, after in likely.items())
        raise ValueError(
            "framing: it needs one input besides the states, and the model has "
            + (", ".join(each.name for each in signals) or "none")
            + (pairs and f". Name its states, which seem to be {pairs}")
        )
    _refuse_clashes([each.name for each in inputs if each not in signals], AUDIO, HISTORY)
    return signals[0]


def framed_inputs(
    framing: Framing,
    inputs: list[Declared],
    signal: Declared,
    shape: Sequence[int],
    translation: Translation,
    value_of: Callable[[Declared], Value],
) -> tuple[dict[str, Value], dict[str, Value]]:
    """The program's inputs, and the model's. Samples replace the signal, and history is last."""
    of_samples, of_history = framing._shapes(signal.name, shape)
    check_size(*shape)
    values = {}
    for each in inputs:
        if each is signal:
            values[AUDIO] = translation.graph.add_input(AUDIO, of_samples)
        else:
            values[each.name] = value_of(each)
    history = translation.graph.add_input(HISTORY, of_history)
    translation.begin("framing the input")
    frame = framing._input(values[AUDIO], history).reshape(shape)
    return values | {HISTORY: history}, values | {signal.name: frame}


def framed_outputs(
    framing: Framing, values: dict[str, Value], results: dict[str, Value], states: dict[str, str]
) -> dict[str, Value]:
    carried = {name: value for name, value in results.items() if name in states.values()}
    own = {name: value for name, value in results.items() if name not in carried}
    _refuse_clashes(results, NEXT_HISTORY)
    framed = framing._outputs(values[AUDIO], values[HISTORY], own)
    _refuse_clashes(carried, *framed)
    history = framed.pop(NEXT_HISTORY)
    return framed | carried | {NEXT_HISTORY: history}


def _refuse_clashes(names: Collection[str], *reserved: str) -> None:
    for name in filter(names.__contains__, reserved):
        raise ValueError(f"framing: it needs the name {name!r}, which the model has taken")
