"""Models that real Paddle saves in each of its formats, with its own outputs.

Like paddle_process, this runs in a process of its own.
"""

import itertools
from pathlib import Path

import numpy as np
from paddle_process import CPU, core, paddle

OFFSETS = [0, 2, 9, 12]
C, H = 24, 36
_SCRATCH = {
    "gru": "Hidden BatchGate BatchResetHiddenPrev BatchHidden",
    "lstm": "Hidden Cell BatchGate BatchCellPreAct",
    "fusion_gru": "Hidden ReorderedH0 XX BatchedInput BatchedOut",
    "fusion_lstm": "Hidden Cell XX BatchedInput BatchedHidden BatchedCell ReorderedH0 ReorderedC0 "
    "CheckedCell",
    "multi_gru": "Hidden",
}
_numbers = itertools.count()


class _Builder:
    def __init__(self, dtype):
        self.program, self.scope = paddle.static.Program(), core.Scope()
        self.block, self.rng = self.program.global_block(), np.random.default_rng(0)
        self.x = self.block.create_var(
            name=f"x{next(_numbers)}", shape=[-1, C], dtype=dtype, lod_level=1
        )

    def parameter(self, *shape, value=None):
        array = np.float32(self.rng.uniform(-0.3, 0.3, shape) if value is None else value)
        self.scope.var(name := f"p{next(_numbers)}").get_tensor().set(array, CPU)
        return self.block.create_parameter(name=name, shape=array.shape, dtype=array.dtype)

    def add(self, kind, attributes=None, **inputs):
        slots = _SCRATCH.get(kind, "Out").split()
        outputs = {
            slot: self.block.create_var(name=f"v{next(_numbers)}", dtype="float32")
            for slot in slots
        }
        self.block.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=attributes)
        return outputs[slots[0]]

    def product(self, kind, width):
        if kind == "fc":
            weights = {"W": self.parameter(C, width), "Bias": self.parameter(width)}
            return self.add("fc", {"in_num_col_dims": 1}, Input=self.x, **weights)
        if kind == "mul":
            y = self.add("mul", X=self.x, Y=self.parameter(C, width))
        else:
            y = self.add("matmul_v2", {"trans_y": True}, X=self.x, Y=self.parameter(width, C))
            y = self.add("lod_reset", X=y, Y=self.x) if kind == "reset" else y
        return self.add("elementwise_add", {"axis": 1}, X=y, Y=self.parameter(width))

    def operator(self, kind, attributes, product):
        width = H * (4 if "lstm" in kind else 3)
        peepholes = 3 * H * attributes.get("use_peepholes", "lstm" in kind)

        def weights(inputs=C):
            shapes = {
                "WeightX": (inputs, width),
                "WeightH": (H, width),
                "Bias": (1, width + peepholes),
            }
            return {slot: self.parameter(*shape) for slot, shape in shapes.items()}

        if kind in ("gru", "lstm"):
            own = {"Weight": self.parameter(H, width), "Bias": self.parameter(1, width + peepholes)}
            return self.add(kind, attributes, Input=self.product(product, width), **own)
        if kind != "multi_gru":
            return self.add(kind, attributes, X=self.x, **weights())
        cells = [weights(inputs) for inputs in (C, C, 2 * H, 2 * H)]
        lists = {slot: [cell[slot] for cell in cells] for slot in cells[0]}
        if "Scale_data" in attributes:
            lists["Scale_weights"] = [
                self.parameter(value=np.full(width, 300 + n)) for n in range(4)
            ]
        return self.add(kind, attributes | {"layers": 2}, X=self.x, **lists)


def save_operator(folder, form, kind, attributes, product="mul", *, clip_extra=False):
    """Returns an input, its offsets and Paddle's output."""
    is_int8 = "Scale_data" in attributes
    model = _Builder("uint8" if is_int8 else "float32")
    y = model.operator(kind, attributes, product)
    x = model.rng.integers(1, 128, (12, C), np.uint8) if is_int8 else model.rng.normal(size=(12, C))
    x = x if is_int8 else np.float32(x)
    # Paddle 3.3's int8 multi_gru fails on more than one row.
    x, offsets = (x[:1], [0, 1]) if is_int8 and kind == "multi_gru" else (x, OFFSETS)
    (output,) = _run(model.program, model.scope, {model.x.name: x}, offsets, [y])
    _save(Path(folder), form, model.program, model.scope, model.x, y, clip_extra)
    return x, offsets, output


def _run(program, scope, feed, offsets, outputs):
    tensors = {name: core.DenseTensor() for name in feed}
    for name, tensor in tensors.items():
        tensor.set(feed[name], CPU)
        tensor.set_lod([offsets])
    results = paddle.static.Executor(CPU).run(
        program, tensors, outputs, scope=scope, return_numpy=False
    )
    return list(map(np.array, results))


def _save(folder, form, program, scope, x, y, clip_extra=True):
    executor = paddle.static.Executor(CPU)
    with paddle.static.scope_guard(scope):
        prefix = str(folder / "inference")
        paddle.static.save_inference_model(
            prefix, [x], [y], executor, program=program, clip_extra=clip_extra
        )
        saved = folder / "inference.pdmodel"
        pruned = paddle.static.deserialize_program(saved.read_bytes())
        if form == "json":
            core.serialize_pir_program(paddle.pir.translate_to_pir(pruned.desc), f"{prefix}.json")
            saved.unlink()
        elif form != "pdmodel":
            saved.rename(folder / "__model__")
            (folder / "inference.pdiparams").unlink()
            filename = "__params__" if form == "combined" else None
            paddle.static.save_vars(
                executor,
                str(folder),
                pruned,
                predicate=paddle.static.io.is_persistable,
                filename=filename,
            )


def save_layer(folder, form, kind, options):
    """Returns a batch-major input and Paddle's output. Paddle 3's own way is paddle.jit.save."""
    x = np.random.default_rng(0).standard_normal((3, 7, C), np.float32)
    if form == "json":
        with paddle.pir_utils.IrGuard(), paddle.base.dygraph.guard(CPU):
            layer = getattr(paddle.nn, kind)(C, H, **options)
            paddle.jit.save(
                layer, f"{folder}/inference", [paddle.static.InputSpec([None, None, C])]
            )
            return x, layer(paddle.to_tensor(x))[0].numpy()
    program, startup, scope = paddle.static.Program(), paddle.static.Program(), core.Scope()
    with paddle.static.program_guard(program, startup):
        given = paddle.static.data("x", [None, None, C])
        y = getattr(paddle.nn, kind)(C, H, **options)(given)[0]
    paddle.static.Executor(CPU).run(startup, scope=scope)
    _save(Path(folder), form, program, scope, given, y)
    return x, paddle.static.Executor(CPU).run(program, {"x": x}, [y], scope=scope)[0]


def trace_lac(folder):
    """For each recurrent operator of one of Baidu's models: its product's input, and its output."""
    scope = core.Scope()
    with paddle.static.scope_guard(scope):
        program = paddle.static.deserialize_program(Path(folder, "__model__").read_bytes())
        paddle.static.load_vars(
            paddle.static.Executor(CPU),
            str(folder),
            program,
            predicate=paddle.static.io.is_persistable,
        )
    block = program.global_block()
    names = [op.output("Out")[0] for op in block.ops if op.type == "feed"]
    for index, op in reversed(list(enumerate(block.ops))):
        if op.type in ("feed", "fetch"):
            block._remove_op(index)
    wanted = [
        name
        for index, op in enumerate(block.ops)
        if op.type in ("gru", "lstm")
        for name in (block.ops[index - 2].input("X")[0], op.output("Hidden")[0])
    ]
    rng = np.random.default_rng(0)
    feed = {name: rng.integers(0, 40 if name == "entity" else 5000, (12, 1)) for name in names}
    values = dict(
        zip(set(wanted), _run(program, scope, feed, OFFSETS, list(set(wanted))), strict=True)
    )
    return OFFSETS, [(values[x], values[y]) for x, y in zip(wanted[::2], wanted[1::2], strict=True)]
