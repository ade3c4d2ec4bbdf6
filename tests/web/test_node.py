"""The module under Node, beside the native library, and as a package."""

import gzip
import json
import os
import re

import numpy as np
import pytest

import raggedrnn as rr
from manual import commands_of, in_shell
from random_graphs import RandomModel, plain_session
from random_models import CELLS, amp, dense, every_cell
from repository import FIXTURES, ROOT, examples_of, run
from streaming_models import SOURCES, StreamingModel, worst_error
from web_models import echo, guitar_amp, of_samples

HERE = ROOT / "tests/web"


@pytest.fixture
def in_node(tmp_path):
    def results_of(model, x, *precision):
        paths = [tmp_path / name for name in ("model.rrnn", "x", "y")]
        model.save(paths[0])
        np.float32(x).tofile(paths[1])
        facts = json.loads(run("node", HERE / "run_model.js", *paths, *precision))
        return np.fromfile(paths[2], np.float32).reshape(len(x), -1), facts

    return results_of


def test_the_module_is_small_and_imports_nothing():
    assert len(gzip.compress((ROOT / "js/raggedrnn.wasm").read_bytes(), 6)) <= 300 * 1024
    script = "WebAssembly.Module.imports(new WebAssembly.Module(fs.readFileSync('raggedrnn.wasm')))"
    assert run("node", "--print", script, cwd=ROOT / "js") == "[]\n"


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.rrnn")), ids=lambda path: path.name)
def test_each_stored_version_gives_the_native_result(in_node, path):
    model = rr.load(path)
    rng = np.random.default_rng(0)
    if isinstance(model, rr.Rnn):
        x = rng.normal(size=(9, model.input_size))
        wanted = model(x)[0]
    else:
        feed = {p.name: rng.normal(size=(9, *p.shape)) for p in model._blueprint.frame_inputs()}
        x, wanted = (
            np.hstack([each.reshape(9, -1) for each in arrays.values()])
            for arrays in (feed, model.stream().process(feed))
        )
    y, facts = in_node(model, x)
    np.testing.assert_allclose(y, wanted, atol=1e-5)
    assert (facts["precision"], facts["metadata"]) == (model.precision, model.metadata)
    assert facts.get("sampleRate") == model.sample_rate


@pytest.mark.parametrize("seed", range(int(os.environ.get("RAGGEDRNN_TEST_GRAPHS", "40"))))
def test_a_random_model_gives_onnx_runtimes_result(in_node, seed):
    model = RandomModel(seed)
    program, feed = rr.onnx.compile(model.proto), model.feed()
    x = np.concatenate([feed[port.name].ravel() for port in program.get_inputs()])
    y, facts = in_node(program, x[None])
    results = plain_session(model.proto).run(None, feed)
    for part, wanted in zip(facts["outputs"], results, strict=True):
        error = np.abs(y[0, part["offset"] :][: part["size"]] - wanted.ravel()).max()
        assert error <= 1e-4 * max(np.abs(wanted).max(), 0.1), part["name"]


@pytest.mark.parametrize("precision", ["int16", "int8"])
def test_subnormal_input_counts_as_zero_in_codes(in_node, precision):
    model = rr.Rnn([rr.Layer(CELLS["lstm"](96, 64)), dense(64, 256)])
    x = np.random.default_rng(0).normal(size=(3, 96)) * 1e-40
    np.testing.assert_allclose(*(in_node(model, each, precision)[0] for each in (x, 0 * x)), 1e-6)


@every_cell
def test_wide_cells_take_each_precision(in_node, make, precision):
    model = rr.Rnn([rr.Layer(make(96, 64), make(96, 64))])
    x = np.random.default_rng(0).normal(size=(20, 96))
    error = np.abs(in_node(model, x, precision)[0] - model(x)[0]).max()
    least, most = {"f32": (0, 1e-5), "int16": (1e-5, 1e-3)}.get(precision, (1e-3, 0.1))
    assert least <= error <= most


def test_text_and_parts_come_through(in_node):
    outputs = {"größe": lambda b, x: b("ReduceMax", x), "y": lambda b, x: b("Neg", x)}
    program = of_samples(3, lambda b, x, _: {n: f(b, x) for n, f in outputs.items()}, delay=5)
    program.metadata.update({"__proto__": "a", "名前": "\ufeff<b>😀</b>", "": ""})
    y, facts = in_node(program, [[1, 3, 2]])
    assert y.tolist() == [[3, -1, -3, -2]]
    assert (facts["kind"], facts["delay"], facts["metadata"]) == ("program", 5, program.metadata)
    assert facts["outputs"] == [
        {"name": "größe", "shape": [1], "offset": 0, "size": 1},
        {"name": "y", "shape": [3], "offset": 1, "size": 3},
    ]


@pytest.mark.parametrize("name", SOURCES)
def test_real_programs_give_the_native_result(test_data, in_node, name):
    model = StreamingModel(test_data, name)
    program = model.compile()
    wanted = {"": model.stream(program)[model.output].reshape(len(model.frames), -1)}
    for precision, bound in {"f32": 1e-4, "int16": 1e-2}.items():
        assert worst_error({"": in_node(program, model.frames, precision)[0]}, wanted) <= bound


def test_more_than_32_bits_can_address_is_refused(tmp_path):
    amp(hidden=1024).save(tmp_path / "wide.rrnn")
    script = f"""
        const {{ load }} = await import({json.dumps((ROOT / "js/index.node.js").as_uri())});
        const model = await load(fs.readFileSync("wide.rrnn"));
        const wanted = model.run(Float32Array.of(1, 2));
        for (const slots of [2 ** 18, 2 ** 19, 2 ** 20]) {{
          assert.throws(() => model.stream(slots), /out of memory/);
          assert.throws(() => model.run(new Float32Array(), {{ lengths: Array(slots).fill(0) }}),
                        /out of memory/);
        }}
        assert.deepEqual(model.run(Float32Array.of(1, 2)), wanted);"""
    run("node", "--eval", f"(async () => {{ {script} }})()", cwd=tmp_path)


@pytest.mark.parametrize("kind", ["amp", "enhancer", "detector"])
def test_the_worklet_makes_no_garbage(tmp_path, kind):
    detector = of_samples(512, lambda b, x, _: {"y": b("ReduceMax", x)})
    model = {"amp": guitar_amp(), "enhancer": echo(160), "detector": detector}[kind]
    model.save(path := tmp_path / "model.rrnn")
    flags = ["--no-opt", "--no-maglev", "--expose-gc", "--min-semi-space-size=64"]
    counts = json.loads(run("node", *flags, HERE / "count_garbage.js", path))
    assert 0 <= counts["own"] < 2  # The count itself takes a few kilobytes in all.
    assert counts["control"] > 16
    assert counts["posts"] == (2500 if kind == "detector" else 0)


def test_the_package_works_outside_the_checkout(tmp_path):
    npm = {"offline": "true", "audit": "false", "update_notifier": "false"}
    npm |= {"cache": tmp_path / "cache", "pack_destination": tmp_path}
    settings = {f"npm_config_{name}": value for name, value in npm.items()} | {"MAKEFLAGS": ""}
    in_shell(*commands_of("docs/web.md", "make"), ROOT, **settings)
    assert (tmp_path / f"raggedrnn-{rr.__version__}.tgz").exists()
    (tmp_path / "package.json").write_text('{"type": "module"}')
    in_shell(*commands_of("docs/web.md", "npm"), tmp_path, **settings)
    assert (tmp_path / "node_modules/raggedrnn/LICENSE").read_bytes() == (
        ROOT / "LICENSE"
    ).read_bytes()

    (tmp_path / "vad.rrnn").write_bytes((ROOT / "js/demo/silero_vad.rrnn").read_bytes())
    (example,) = [code for code in examples_of(ROOT / "docs/web.md", "js") if "node:fs" in code]
    (tmp_path / "example.js").write_text(example)
    printed = float(re.search(r"\d\.\d+", run("node", "example.js", cwd=tmp_path))[0])
    wanted = rr.load(tmp_path / "vad.rrnn").stream().step({"audio": np.zeros(512)})["output"]
    assert printed == pytest.approx(wanted.item(), rel=1e-4)

    (tmp_path / "typed.ts").write_text("""
        import { load } from "raggedrnn";
        import { createNode } from "raggedrnn/audio";
        const model = await load(new Uint8Array(), { precision: "int16" });
        const node = await createNode(new AudioContext(), model);
        node.addEventListener("values", ({ detail }) => detail.values.output[0] + node.delay);
        new Blob([model.stream().process(new Float32Array()), model.run(new Float32Array()).y]);
        // @ts-expect-error
        model.stream().process([0]);""")
    run("tsc", "--strict", "--noEmit", "--module", "nodenext", "typed.ts", cwd=tmp_path)
