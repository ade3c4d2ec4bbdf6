"""Saved inference models, without Paddle. It saved the fixture: a reversed gru, and an lstm."""

import json
import shutil
import warnings

import numpy as np
import pytest

import raggedrnn as rr
from commands import assert_fails, report
from repository import FIXTURES
from tensor_files import saved

X, OFFSETS = np.float32(np.arange(36).reshape(12, 3) % 5 - 2), [0, 2, 9, 12]
WANTED = np.loadtxt(FIXTURES / "paddle/output.txt")
every_format = pytest.mark.parametrize("program", ["inference.pdmodel", "inference.json"])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "paddle", tmp_path / "a model"))
    return tmp_path / "a model"


def assert_right(path):
    operators = rr.paddle.load(path)
    assert list(operators) == ["gru_0", "lstm_0"]
    y = operators["gru_0"](X, OFFSETS), operators["lstm_0"](X, offsets=OFFSETS)[0]
    np.testing.assert_allclose(np.hstack(y), WANTED, rtol=0, atol=1e-6)


def edit(folder, change):
    file = json.loads((folder / "inference.json").read_bytes())
    operators = file["program"]["regions"][0]["blocks"][0]["ops"]
    change({each["#"].rpartition(".")[2]: each for each in operators})
    (folder / "inference.json").write_text(json.dumps(file))
    return folder / "inference.json"


def as_separate_files(folder):
    file = json.loads((folder / "inference.json").read_bytes())
    names = [
        op["A"][3] for op in file["program"]["regions"][0]["blocks"][0]["ops"] if op["#"] == "p"
    ]
    for name, array in rr.paddle.read_tensors(folder / "inference.pdiparams", names).items():
        (folder / name).write_bytes(saved(array))
    (folder / "inference.pdiparams").unlink()
    return names


def test_every_way_to_name_a_model(folder):
    for name in ("", "inference", "inference.pdmodel", "inference.json", "inference.pdiparams"):
        assert_right(folder / name)
    text = json.dumps(json.loads((folder / "inference.json").read_bytes()), indent=1)
    (folder / "inference.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert_right("inference.json")
    (folder / "inference.pdiparams").rename("inference.PDIPARAMS")
    assert_right((folder / "inference.pdmodel").rename("inference.PdModel"))


def test_the_older_layouts(folder):
    parameters = (folder / "inference.pdiparams").read_bytes()
    names = as_separate_files(folder)
    (folder / "inference.json").unlink()
    (folder / "inference.pdmodel").rename("__model__")
    assert_right(folder)
    (folder / names[0]).unlink()
    with pytest.raises(ValueError, match=f"no __params__ or {names[0]} beside it"):
        rr.paddle.load(folder)
    (folder / "params").write_bytes(parameters)
    assert_right("__model__")
    assert_right((folder / "__model__").rename("model").absolute().parent)


@pytest.mark.parametrize("precision", ["bf16", "int8", "int16"])
def test_another_precision_keeps_the_call(folder, precision):
    exact, low = (rr.paddle.load(folder, p)["gru_0"] for p in ("f32", precision))
    assert type(low) is rr.paddle.FusionGru
    assert low.attributes["is_reverse"]
    h0, out = np.ones((3, 2), np.float32), np.zeros((12, 2), np.float32)
    assert low(X[:, None], [OFFSETS], h0, out=out, threads=2) is out
    np.testing.assert_allclose(out, exact(X, OFFSETS, h0), atol=1e-6)  # So small a cell stays f32.
    with pytest.raises(ValueError, match="offsets"):
        low(X, [0, 5])


@every_format
@pytest.mark.parametrize("cut", ["program", "inference.pdiparams"])
def test_a_file_that_is_cut_anywhere_is_refused_or_has_lost_nothing(folder, program, cut):
    path = folder / (program if cut == "program" else cut)
    whole, refusals = path.read_bytes(), []
    for length in range(0, len(whole), 1 + len(whole) // 700):
        path.write_bytes(whole[:length])
        try:
            assert_right(program)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 300
    assert all(path.name in each for each in refusals)


@every_format
def test_any_damage_to_a_program_gives_a_result_or_a_value_error(folder, program):
    whole, rng, refusals = (folder / program).read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(len(whole), size=500):
        (folder / program).write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << rng.integers(7)]) + whole[place + 1 :]
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                assert rr.paddle.load(program)
            except ValueError:
                refusals += 1
    assert refusals > 50


@pytest.mark.parametrize("name", ["inference.json", "inference.pdiparams"])
def test_a_git_lfs_pointer_is_named(folder, name):
    (folder / name).write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ValueError, match=f"{name}: this is a Git LFS pointer"):
        rr.paddle.load("inference.json")


def test_another_models_parameters_are_refused(folder):
    tensors = rr.paddle.read_tensors("inference.pdiparams")
    (folder / "inference.pdiparams").write_bytes(b"".join(map(saved, tensors[::-1])))
    with pytest.raises(ValueError, match="another model's"):
        rr.paddle.load(folder)


def test_a_parameter_outside_the_folder_is_not_read(folder):
    as_separate_files(folder)
    path = edit(folder, lambda ops: ops["p"]["A"].__setitem__(3, "../secret"))
    with pytest.raises(ValueError, match="outside its folder"):
        rr.paddle.load(path)


def test_what_is_left_out_is_named(folder, cli):
    path = edit(folder, lambda ops: ops["lstm"].update({"#": "1.lstmp"}))
    with pytest.warns(UserWarning, match=r"lstmp_0 \(the operator lstmp is not supported\)"):
        assert list(rr.paddle.load(path)) == ["gru_0"]
    edit(folder, lambda ops: ops["gru"]["I"].__setitem__(1, {"%": ops["p"]["O"]["%"]}))
    with pytest.warns(UserWarning, match="lstmp_0"), pytest.warns(UserWarning, match="as h0="):
        rr.paddle.load(path)
    status, output, _ = cli("inspect inference.json")
    assert status == 0
    assert "without the model's initial state" in output
    edit(folder, lambda ops: [ops[name].update({"#": "1.other"}) for name in ("gru", "lstmp")])
    with pytest.raises(ValueError, match="no recurrent operator"):
        rr.paddle.load(path)


def test_what_is_no_model_is_named(folder):
    shutil.copy("inference.pdmodel", "other.pdmodel")
    with pytest.raises(ValueError, match=r"name one of its models: inference.*other\.pdmodel"):
        rr.paddle.load(folder)
    with pytest.raises(ValueError, match="found no Paddle program"):
        rr.paddle.load(folder.parent)
    with pytest.raises(FileNotFoundError):
        rr.paddle.load("absent.pdmodel")
    with pytest.raises(ValueError, match="an ONNX model"):
        rr.paddle.load(FIXTURES / "converted-v1.onnx")
    with pytest.raises(ValueError, match=r"raggedrnn\.paddle\.load"):
        rr.load("inference.json")
    with pytest.raises(ValueError, match=r"end its name in \.json"):
        rr.paddle.load((folder / "inference.json").replace("other.pdmodel"))


@pytest.mark.parametrize("model", [".", "inference.json", "inference.pdmodel"])
def test_the_commands(folder, cli, model):
    found = report(cli, f"inspect {model}")
    assert [(each["name"], each["direction"]) for each in found["grus"] + found["lstms"]] == [
        ("gru_0", "backward"),
        ("lstm_0", "forward"),
    ]
    assert report(cli, f"bench {model} --steps 2 --name lstm_0")["lstms"][0]["timings"]
    report(cli, f"convert {model} -o gru.rrnn --name gru_0")
    y = rr.load("gru.rrnn")(X, offsets=OFFSETS)[0]
    np.testing.assert_allclose(y, WANTED[:, :2], rtol=0, atol=1e-6)

    np.savez("in.npz", x=X)
    assert_fails(cli(f"run {model} in.npz -o inference.pdiparams --name gru_0"), "overwrite")
    (folder / "inference.pdiparams").write_bytes(b"")
    assert_fails(cli(f"inspect {model}"), "inference.pdiparams: not a valid")
