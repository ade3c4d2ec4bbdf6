"""List the GRUs, LSTMs and RNNs in a model file, and which of them raggedrnn can run."""

import argparse

from raggedrnn import _layouts
from raggedrnn._cell import cells_of
from raggedrnn._cli import _models, _output
from raggedrnn._importers import Found
from raggedrnn._rnn import Rnn

_COLUMNS = ["name", "cell", "layers", "direction", "inputs", "hidden", "reset", "activation"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _models.add_model(parser)
    _models.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    found = _models.find(arguments.model)
    records = list(map(_describe, found))
    if arguments.json:
        _output.print_json(_models.by_kind(found, records))
        return
    rows = [
        [
            *map((record | {"cell": each.kind._KIND}).get, _COLUMNS),
            "yes" if record["supported"] else f"no: {record['reason']}",
        ]
        for each, record in zip(found, records, strict=True)
    ]
    _output.print_table(f"Recurrent layers in {arguments.model}", [*_COLUMNS, "runs"], rows)


def _describe(found: Found) -> dict[str, object]:
    try:
        model = Rnn(found.layers())
    except (TypeError, ValueError) as error:
        return {"name": found.name, "supported": False, "reason": str(error)}
    layer = model.layers[0]
    cells = cells_of(layer)
    one_way = "forward" if layer.forward else "backward"
    activations = ", ".join(dict.fromkeys(cell.activation for cell in cells))
    reason = found.reason_to_leave()
    return {
        "name": found.name,
        **({"supported": False, "reason": reason} if reason else {"supported": True}),
        "layers": len(model.layers),
        "direction": "bidirectional" if len(cells) == 2 else one_way,
        "inputs": model.input_size,
        "hidden": cells[0].input_weights.shape[1] // len(_layouts.TORCH[found.kind]),
        "reset": getattr(cells[0], "reset", None),
        "activation": None if "activation" in found.caveats() else activations,
    }
