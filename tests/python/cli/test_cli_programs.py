"""What inspect and bench say of a model as a program."""

import re

import onnx
import pytest

from commands import assert_fails, report
from random_graphs import Builder, detector

STATES = {"h_in": "h_out", "last_in": "last_out"}


@pytest.fixture
def files(cli):
    onnx.save(detector(), "detector.onnx")
    for name, kind in [("plain", "Tanh"), ("floor", "Floor")]:
        b = Builder()
        y = b(kind, b("Add", b.input("batch", 4), b.input(1, 4, name="a")), name="last")
        onnx.save(b.model(y=y, b=y), f"{name}.onnx")


pytestmark = pytest.mark.usefixtures("files")


def test_inspect_says_what_it_needs(cli):
    assert report(cli, "inspect detector.onnx")["program"]["compiles"] is None
    status, output, _ = cli("inspect detector.onnx")
    assert status == 0
    assert "give --shape x=batch,6 --set rate=VALUE" in output


def test_inspect_suggests_states(cli):
    found = report(cli, "inspect detector.onnx --set rate=16000")["program"]
    assert (found["compiles"], found["state"], found["input"]["x"]) == (True, STATES, [1, 6])
    output = cli("inspect detector.onnx --set rate=16000 --shape x=1,6")[1]
    assert "It compiles whole" in output
    assert "seem to be: --state h_in=h_out --state last_in=last_out" in output


def test_inspect_names_what_does_not_compile(cli):
    status, output, _ = cli("inspect detector.onnx --set rate=8000 --shape x=1,6")
    assert status == 0
    assert "It does not compile whole, because of Floor 'Floor'" in output


def test_a_model_without_a_recurrent_node(cli):
    status, output, _ = cli("inspect plain.onnx")
    assert status == 0
    assert "no GRU node" in output
    assert "state={'a': 'b'}" in output
    assert "little from session" in output
    for command in ("inspect", "bench"):
        assert_fails(cli(f"{command} floor.onnx --shape x0=1,4"), "because of Floor 'last'")


def test_bench_times_a_program_and_its_nodes(cli):
    line = "bench detector.onnx --set rate=16000 --state *_in=*_out --profile"
    status, output, _ = cli(line)
    assert status == 0
    assert "Where the time of an f32 frame goes" in output
    found = report(cli, "bench plain.onnx --profile")["program"]
    names = [
        "onnxruntime run",
        "program run f32",
        *(f"program step {p}" for p in ("f32", "bf16", "int8", "int16")),
    ]
    assert [each["contender"] for each in found["timings"]] == names
    assert all(each["error"] < 1e-6 for each in found["timings"])
    assert "Tanh 'last'" in [each["node"] for each in found["profile"]]


def test_bench_ends_with_the_gains(cli):
    output = cli("bench detector.onnx --set rate=16000")[1]
    in_table = re.search(r"program step f32 .* (\S+x) ", output)[1]
    assert output.endswith(f"as a program, {in_table}.\n")
    assert cli("bench detector.onnx")[1].endswith("as a program, not timed.\n")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--state h=h_out", "no input 'h'"),
        ("--shape y=1", "no input 'y'"),
        ("--shape x=1,7", "x has the shape [batch, 6], got [1, 7]"),
        ("--set rate=16000 --shape x=1,6 --state h_in=y", "h_in has the shape [1, 1, 4], but y"),
    ],
)
def test_mistakes_in_the_flags(cli, flags, message):
    assert_fails(cli(f"inspect detector.onnx {flags}"), message)


@pytest.mark.parametrize("flags", ["--state h", "--shape x=a", "--shape x=-1", "--set rate=fast"])
def test_malformed_flags(cli, flags):
    with pytest.raises(SystemExit) as caught:
        cli(f"inspect detector.onnx {flags}")
    assert caught.value.code == 2
