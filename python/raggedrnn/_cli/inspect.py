"""List the GRUs, LSTMs and RNNs in a model file, and which of them raggedrnn can run.

An ONNX model is also run, to find the share of its time that they take, and compiled whole, to find
whether it can be a program and which states it seems to have. For a program's .rrnn file, it
lists the parts of a frame.
"""

import argparse
from typing import Any

from raggedrnn._cell import cells_of
from raggedrnn._cli import _models, _output, _programs, _saved_programs, _share
from raggedrnn._found import NO_LAYERS, Found
from raggedrnn._paddle.saved_model import DamageError
from raggedrnn._program import Program
from raggedrnn._rnn import Rnn

_COLUMNS = ["name", "cell", "layers", "direction", "inputs", "hidden", "reset", "activation"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _models.add_model(parser)
    _models.add_whole_inputs(parser)
    _programs.add_arguments(parser)
    _models.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    _models.check_whole_inputs(arguments)
    found, loops, _, program, usual_rate = _models.survey(arguments.model, as_program=True)
    if program:
        _inspect_program(program, arguments)
        return
    is_onnx = _models.is_onnx(arguments.model)
    records = [_describe(each, not is_onnx) for each in found]
    whole = _models.build(found[0]) if found and found[0].whole else None
    remarks = _models.remarks_on(whole, usual_rate) if whole else {}
    report: dict[str, Any] = _models.by_kind(found, records) | remarks
    if is_onnx:
        report["loops"] = [{"name": loop.name, "reason": loop.reason} for loop in loops]
        verdict = _programs.examine(arguments)
        _programs.require_any(verdict, bool(found or loops))
        report["program"] = verdict.record
    else:
        _programs.check_unused(arguments)
    if is_onnx and found:
        inputs = (arguments.feed, arguments.batch, arguments.steps)
        report["recurrent_time"] = _share.measure(arguments.model, *inputs, [e.name for e in loops])
    if arguments.json:
        _output.print_json(report)
        return
    rows = [
        [
            *map((record | {"cell": each.kind._KIND}).get, _COLUMNS),
            _verdict(record),
        ]
        for each, record in zip(found, records, strict=True)
    ]
    rows += [[e.name, "Loop", *[None] * (len(_COLUMNS) - 2), f"no: {e.reason}"] for e in loops]
    title = "Layers" if found and found[0].whole else "Recurrent layers"
    if rows:
        _output.print_table(f"{title} in {arguments.model}", [*_COLUMNS, "runs"], rows)
    else:
        print(_output.printable(f"{arguments.model} {NO_LAYERS}."))
    if whole:
        _output.print_facts(_describe_whole(whole))
    for remark in remarks.values():
        print(remark)
    if "recurrent_time" in report:
        print(_output.printable(_share.describe(report["recurrent_time"])))
    if "program" in report:
        share = report.get("recurrent_time", {}).get("share")
        _output.print_lines(_programs.describe(report["program"], share))


def _verdict(record: dict[str, Any]) -> str:
    if not record["supported"]:
        return f"no: {record['reason']}"
    quantized = f", quantized to {record['quantized']}" if "quantized" in record else ""
    lack = ", but without the model's initial state" if "lacks" in record else ""
    return f"yes{quantized}{lack}"


def _inspect_program(program: Program, arguments: argparse.Namespace) -> None:
    _programs.check_unused(arguments)
    record = _saved_programs.record_of(program)
    if arguments.json:
        _output.print_json({"program": record})
    else:
        _saved_programs.show(f"The program in {arguments.model}", record)


def _describe(found: Found, is_alone: bool) -> dict[str, object]:
    """An ONNX node is not alone: it runs within its model, which gives it its state."""
    try:
        model = _models.build(found)
    except DamageError:
        raise
    except (TypeError, ValueError) as error:
        return {"name": found.name, "supported": False, "reason": str(error)}
    whole = _describe_whole(model) if found.whole else {}
    if (layer := next(filter(cells_of, model.layers), None)) is None:
        return {"name": found.name, "supported": True, "layers": len(model.layers)} | whole
    cells = cells_of(layer)
    one_way = "forward" if layer.forward else "backward"
    activations = ", ".join(dict.fromkeys(cell.activation for cell in cells))
    reason = found.reason_to_leave()
    return {
        "name": found.name,
        **({"supported": False, "reason": reason} if reason else {"supported": True}),
        **({"quantized": found.precision} if found.precision != "f32" else {}),
        **({"lacks": "state"} if is_alone and "state" in found.caveats() else {}),
        "layers": len(model.layers),
        "direction": "bidirectional" if len(cells) == 2 else one_way,
        "inputs": model.input_size,
        "hidden": cells[0].input_weights.shape[1] // cells[0]._GATES,
        "reset": getattr(cells[0], "reset", None),
        "activation": None if "activation" in found.caveats() else activations,
    } | whole


def _describe_whole(model: Rnn) -> dict[str, object]:
    def name(layer: Any) -> str:
        own = (f" with {key}={value!r}" for key, value in _models.own_precisions(layer).items())
        return " and ".join(map(repr, cells_of(layer) or [layer])) + "".join(own)

    return {
        "stack": list(map(name, model.layers)),
        "outputs": model.output_size,
        "precision": model.precision,
        "skip": model.skip is not None,
        "initial_state": model.initial_state is not None,
        "sample_rate": model.sample_rate,
        "metadata": model.metadata,
    }
