"""List the GRUs in a model file, and which of them raggedrnn can run."""

import argparse

from raggedrnn._cli import _models, _output
from raggedrnn._importers import Found
from raggedrnn._rnn import Gru

_COLUMNS = ["name", "layers", "direction", "inputs", "hidden", "reset", "activation"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _models.add_model(parser)
    _models.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    records = [_describe(found) for found in _models.find_grus(arguments.model)]
    if arguments.json:
        _output.print_json({"grus": records})
        return
    rows = [
        [*map(record.get, _COLUMNS), "yes" if record["supported"] else f"no: {record['reason']}"]
        for record in records
    ]
    _output.print_table(f"GRUs in {arguments.model}", [*_COLUMNS, "runs"], rows)


def _describe(found: Found) -> dict[str, object]:
    try:
        gru = Gru(found.layers())
    except (TypeError, ValueError) as error:
        return {"name": found.name, "supported": False, "reason": str(error)}
    layer = gru.layers[0]
    cells = _models.cells_of(layer)
    one_way = "forward" if layer.forward else "backward"
    reason = found.reason_to_leave()
    return {
        "name": found.name,
        **({"supported": False, "reason": reason} if reason else {"supported": True}),
        "layers": len(gru.layers),
        "direction": "bidirectional" if len(cells) == 2 else one_way,
        "inputs": gru.input_size,
        "hidden": len(cells[0].recurrent_weights),
        "reset": cells[0].reset,
        "activation": ", ".join(dict.fromkeys(cell.activation for cell in cells)),
    }
