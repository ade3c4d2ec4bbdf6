"""Real PaddlePaddle behind functions of NumPy arrays.

This module runs in a process of its own (the `real_paddle` fixture), because Paddle brings a
libdnnl.so.3 that PyTorch cannot share. Paddle 3 has no public call for the GRU operators, so every
operator is a static program of one node, under the old IR.
"""

import itertools
import os

os.environ["FLAGS_enable_pir_api"] = "0"  # noqa: SIM112

import numpy as np
import paddle
from ml_dtypes import bfloat16
from paddle.base import core, framework

paddle.enable_static()

CPU = paddle.CPUPlace()

# The oneDNN kernels cache weights and states by variable name, so no name is used twice.
_names = (f"variable_{number}" for number in itertools.count())


def has_bf16():
    return core.supports_bfloat16()


def has_vnni():
    return core.supports_vnni()


def fusion_gru(x, offsets, weight_x, weight_h, bias=None, h0=None, *, onednn, **options):
    inputs = {"X": x, "WeightX": weight_x, "WeightH": weight_h, "Bias": bias, "H0": h0}
    outputs = ["Hidden", "ReorderedH0", "XX", "BatchedInput", "BatchedOut"]
    attributes = _gru_attributes(options) | {"use_onednn": onednn}
    return _run("fusion_gru", inputs, outputs, attributes, offsets, fetch=1)[0]


def fusion_lstm(x, offsets, weight_x, weight_h, bias, *, is_reverse):
    inputs = {"X": x, "WeightX": weight_x, "WeightH": weight_h, "Bias": bias}
    outputs = ["Hidden", "Cell", "XX", "BatchedInput", "BatchedHidden", "BatchedCell"]
    outputs += ["ReorderedH0", "ReorderedC0", "CheckedCell"]
    attributes = {"use_peepholes": bias.size > weight_h.shape[1], "is_reverse": is_reverse}
    return _run("fusion_lstm", inputs, outputs, attributes, offsets, fetch=1)[0]


def multi_gru(x, offsets, weight_x, weight_h, bias=None, *, scale_weights=None, **options):
    inputs = {
        "X": x,
        "WeightX": weight_x,
        "WeightH": weight_h,
        "Bias": bias,
        "Scale_weights": scale_weights,
    }
    attributes = _gru_attributes(options) | {"layers": len(weight_x) // 2}
    return _run("multi_gru", inputs, ["Hidden"], attributes, offsets)[0]


def cast(x, dtype, *, onednn):
    attributes = {"in_dtype": _type_of(x.dtype), "out_dtype": _type_of(dtype), "use_onednn": onednn}
    return _run("cast", {"X": x}, ["Out"], attributes)[0]


def layer_norm(x, scale, bias, *, onednn, **attributes):
    """Returns Y, Mean and Variance."""
    inputs = {"X": x, "Scale": scale, "Bias": bias}
    attributes |= {"use_onednn": onednn, "is_test": False}
    return _run("layer_norm", inputs, ["Y", "Mean", "Variance"], attributes)


def add_n(xs, *, onednn):
    return _run("sum", {"X": xs}, ["Out"], {"use_onednn": onednn})[0]


def save_tensor(path, array, offsets=None):
    _run("save", {"X": array}, [], {"file_path": str(path)}, offsets)


def save_variables(folder, arrays, filename=None):
    """Writes a file for each of the named arrays, or one combined file called `filename`."""
    program, scope = paddle.static.Program(), core.Scope()
    variables = [
        _variable(program.global_block(), scope, name, array) for name, array in arrays.items()
    ]
    with paddle.static.scope_guard(scope):
        paddle.static.save_vars(
            paddle.static.Executor(CPU), str(folder), program, variables, filename=filename
        )


def save_linear_layers(prefix, count):
    """Exports a model as Paddle 3 does by default, and returns its parameters by name."""
    with paddle.pir_utils.IrGuard(), paddle.static.scope_guard(core.Scope()):
        paddle.seed(0)
        program, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(program, startup):
            x = y = paddle.static.data("x", [None, 3])
            for _ in range(count):
                y = paddle.nn.Linear(3, 3, bias_attr=paddle.nn.initializer.Normal())(y)
        executor = paddle.static.Executor(CPU)
        executor.run(startup)
        paddle.static.save_inference_model(str(prefix), [x], [y], executor, program=program)
        scope = paddle.static.global_scope()
        return {
            parameter.name: np.array(scope.find_var(parameter.name).get_tensor())
            for parameter in program.global_block().all_parameters()
        }


def _gru_attributes(options):
    """Renames the keyword arguments of raggedrnn.paddle to Paddle's attributes."""
    names = {
        "data_type": "mkldnn_data_type",
        "scale_data": "Scale_data",
        "shift_data": "Shift_data",
        "scale_weights": "Scale_weights",
    }
    return {
        names.get(name, name): value.tolist() if isinstance(value, np.ndarray) else value
        for name, value in options.items()
    }


def _run(operator, inputs, outputs, attributes, offsets=None, fetch=None):
    """Runs one operator, with `offsets` on X, and returns the first `fetch` outputs (or all)."""
    program, scope = paddle.static.Program(), core.Scope()
    block = program.global_block()
    arguments = {
        slot: [
            _variable(block, scope, next(_names), array, offsets if slot == "X" else None)
            for array in (value if isinstance(value, list) else [value])
        ]
        for slot, value in inputs.items()
        if value is not None
    }
    results = {slot: block.create_var(name=next(_names)) for slot in outputs}
    block.append_op(type=operator, inputs=arguments, outputs=results, attrs=attributes)
    tensors = paddle.static.Executor(CPU).run(
        program, scope=scope, fetch_list=list(results.values())[:fetch], return_numpy=False
    )
    return [_from_paddle(np.array(tensor)) for tensor in tensors]


def _variable(block, scope, name, array, offsets=None):
    tensor = scope.var(name).get_tensor()
    tensor.set(_to_paddle(array), CPU)
    if offsets is not None:
        tensor.set_lod([[int(offset) for offset in offsets]])
    return block.create_var(
        name=name,
        shape=array.shape,
        dtype=_type_of(array.dtype),
        lod_level=int(offsets is not None),
        persistable=True,
    )


# Paddle's NumPy interface spells bfloat16 as uint16.


def _to_paddle(array):
    return array.view(np.uint16) if array.dtype == bfloat16 else array


def _from_paddle(array):
    return array.view(bfloat16) if array.dtype == np.uint16 else array


def _type_of(dtype):
    return framework.convert_np_dtype_to_dtype_(_to_paddle(np.empty(0, dtype)).dtype)


def doubled_into_a_paddle_tensor(x):
    import raggedrnn

    with paddle.base.dygraph.guard():
        out = paddle.zeros(x.shape)
        raggedrnn.add_n([x, x], out=out)
        return out.numpy(), out.inplace_version


def layer_and_ours(kind, options, wrapper):
    """Paddle's output, and ours from the layer and from a state dict of a model that holds it."""
    import raggedrnn as rr

    with paddle.base.dygraph.guard():
        paddle.seed(0)
        layer = getattr(paddle.nn, kind)(5, 18, **options)
        if wrapper == "mixed":
            layer = paddle.nn.BiRNN(layer, paddle.nn.SimpleRNNCell(5, 18, activation="relu"))
        elif wrapper == "BiRNN":
            layer = paddle.nn.BiRNN(layer, getattr(paddle.nn, kind)(5, 18, **options))
        elif wrapper:
            layer = paddle.nn.RNN(layer, is_reverse=wrapper == "reverse")
        x = np.random.default_rng(0).standard_normal((3, 7, 5), np.float32)
        model = paddle.nn.LayerDict({"encoder": paddle.nn.LayerDict({"cell": layer})})
        ours = [rr.Rnn.from_paddle(layer), rr.Rnn.from_paddle(model, prefix="encoder.cell")]
        unseen = {"activation": options.get("activation"), "is_reverse": wrapper == "reverse"}
        if wrapper != "mixed":
            ours.append(rr.Rnn.from_paddle(model.state_dict(), **unseen))
        return layer(paddle.to_tensor(x))[0].numpy(), [each(x)[0] for each in ours]


def import_a_cell_with_another_function(kind, name):
    import raggedrnn as rr

    with paddle.base.dygraph.guard():
        setattr(cell := getattr(paddle.nn, kind)(5, 18), name, paddle.nn.functional.softsign)
        rr.Rnn.from_paddle(cell)
