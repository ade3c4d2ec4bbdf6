"""patch, compare and python -m raggedrnn.torch."""

import copy
import math
import os
import pickle
import subprocess
import sys
import time

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from raggedrnn.torch import accelerate, compare, patch, report

KINDS = [nn.GRU, nn.LSTM, nn.RNN, nn.GRUCell, nn.LSTMCell, nn.RNNCell]
X = torch.randn(7, 64, generator=torch.Generator().manual_seed(0))


def assert_same(actual, wanted):
    assert_close(actual, wanted, rtol=0, atol=0)


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_a_patch_serves_old_and_new_modules_and_leaves_no_trace(kind):
    module = kind(64, 64)
    members, attributes, theirs = dict(vars(kind)), set(vars(module)), module(X)
    ours = accelerate(copy.deepcopy(module), "int8")(X)
    with patch("int8"):
        assert_same(module(X), ours)
        assert_same(pickle.loads(pickle.dumps(module)).forward(X), ours)
        assert b"raggedrnn" not in pickle.dumps(module)
        assert [(each.precision, each.served) for each in report(module)] == [("int8", 1)]
        kept = module.forward
    assert dict(vars(kind)) == members
    assert set(vars(module)) == attributes
    assert report(module)[0].precision is None
    assert_same(module(X), theirs)
    assert_same(kept(X), theirs)


@torch.no_grad()
def test_the_latest_patch_counts_and_an_accelerated_module_keeps_its_own():
    module, original = nn.GRU(64, 64), nn.GRU.forward
    wanted = {p: accelerate(copy.deepcopy(module), p) for p in ("int8", "bf16")}
    outer, inner = patch("int8"), patch("bf16")
    assert_same(module(X), wanted["bf16"](X))
    assert not torch.equal(wanted["int8"](X)[0], module(X)[0])
    outer.undo()
    assert_same(module(X), wanted["bf16"](X))
    inner.undo()
    inner.undo()
    assert nn.GRU.forward is original
    with pytest.raises(ValueError, match="precision"):
        patch("fp16")
    assert nn.GRU.forward is original


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRUCell])
@torch.no_grad()
def test_scripting_tracing_and_compiling_still_work(kind):
    module = nn.Sequential(kind(64, 64)).eval()
    wanted = module(X)
    with patch():
        assert_same(torch.jit.script(module)(X), wanted)
        assert_same(torch.jit.trace(module, X)(X), wanted)
        assert_close(torch.compile(module, backend="eager")(X), wanted)
        assert_close(torch.export.export(module, (X,)).module()(X), wanted)


def test_a_patch_leaves_training_and_odd_subclasses_to_pytorch():
    class Flipped(nn.GRU):
        def permute_hidden(self, hx, permutation):
            return -hx

    module, frozen, odd = (
        nn.GRU(64, 64),
        nn.GRU(64, 64).requires_grad_(False),
        Flipped(64, 64).eval(),
    )

    def gradient():
        x = frozen(X)[0].requires_grad_()
        checkpoint(lambda x: module.eval()(x)[0], x, use_reentrant=True).square().sum().backward()
        with torch.no_grad():
            return x.grad, frozen(X), odd(X)

    wanted = gradient()
    with patch("int8"), pytest.warns(UserWarning, match="gradients are needed|own permute_hidden"):
        assert_same(gradient(), wanted)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.norm, self.state = nn.GRU(64, 64, 2, dropout=0.5), nn.BatchNorm1d(64), None
        self.register_buffer("calls", torch.zeros(()))
        self.log = {"inputs": []}

    def forward(self, x, *, pause):
        time.sleep(pause)
        self.log["inputs"].append(x)
        x = x + len(self.log["inputs"]) / 10
        y, self.state = self.rnn(x.mul_(2), self.state)
        return {"y": [self.norm(y) + self.calls.add_(1) + torch.rand(1)], "label": "a"}


@pytest.mark.parametrize("prepare", [lambda model: model, lambda model: accelerate(model, "int8")])
def test_compare_gives_each_precision_and_leaves_the_model_as_it_was(prepare):
    torch.manual_seed(0)
    model, x = prepare(Stateful()), X.clone()
    before, seed = copy.deepcopy(model), torch.get_rng_state()
    rows = compare(model, x, pause=0.005)
    assert [row.precision for row in rows] == ["pytorch", "f32", "int16", "bf16", "int8"]
    errors = [row.error for row in rows]
    assert errors == sorted(errors)
    assert errors[0] == 0 < errors[1] < 1e-5 < errors[3] < errors[4] < 0.1
    assert all(row.gain == rows[0].seconds / row.seconds and row.seconds > 0.005 for row in rows)
    assert 0 < rows.recurrent_share < 1
    assert len(str(rows).splitlines()) == 7

    assert_same((x, torch.get_rng_state(), model.state_dict()), (X, seed, before.state_dict()))
    assert (model.state, model.training, model.rnn.training) == (None, True, True)
    assert model.log == {"inputs": []}
    assert (type(model.rnn), report(model)) == (type(before.rnn), report(before))


def test_compare_takes_any_callable_and_says_if_nothing_is_recurrent():
    module = nn.GRU(64, 64)
    errors = [row.error for row in compare(lambda: f"{module(X)[0].abs().sum():.6f}"[:-1])]
    assert (errors[0], errors[-1]) == (0, math.inf)
    with pytest.warns(UserWarning, match="own change between calls"):
        compare(lambda: module(X)[0].double() + time.perf_counter())
    with pytest.warns(UserWarning, match="nothing to run"):
        assert compare(nn.Linear(64, 1), X).recurrent_share == 0


def python(*arguments, cwd, **options):
    run = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, capture_output=True, text=True, **options
    )
    return run.returncode, run.stdout, run.stderr


TOOL = """#!/usr/bin/env python
import io, sys, torch
import neighbour

class Net(torch.nn.Sequential):
    pass

def main():
    torch.save(Net(torch.nn.LSTMCell(64, 8)), file := io.BytesIO())
    unpickled = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    with torch.no_grad():
        unpickled(torch.nn.GRU(3, 64)(torch.ones(2, 3))[0])
    print(__name__, sys.argv[1:], input())
    sys.exit(3)

main()
"""


@pytest.mark.parametrize("start", [["bin/tool.py"], ["-m", "tool"], ["command"]])
def test_an_unchanged_tool_is_served(tmp_path, start):
    (folder := tmp_path / "bin").mkdir()
    for name, text in [("tool.py", TOOL), ("command", TOOL), ("neighbour.py", "")]:
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    arguments = ["--precision", "x", "-m", "--", "-h"]
    status, output, errors = python(
        *["-m", "raggedrnn.torch", "--precision", "int16", *start, *arguments],
        cwd=folder if "-m" in start else tmp_path,
        input="typed",
        env=os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"},
    )
    assert (status, output) == (3, f"__main__ {arguments} typed\n")
    assert errors.splitlines() == [
        "raggedrnn: served 1 call(s) of GRU(3, 64) in int16",
        "raggedrnn: served 1 call(s) of LSTMCell(64, 8) in int16",
    ]


TRAINING = """
import torch
torch.manual_seed(0)
model, target, x = torch.nn.LSTM(64, 64), torch.nn.GRU(64, 64), torch.randn(9, 2, 64)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for _ in range(2):
    with torch.no_grad():
        wanted = target(x)[0]
    (model.train()(x)[0] - wanted).square().sum().backward()
    optimizer.step()
    with torch.no_grad():
        print(model.eval()(x)[0].flatten().tolist())
raise KeyError("the end")
"""


def test_a_training_script_gives_pytorchs_own_bits(tmp_path):
    (tmp_path / "train.py").write_text(TRAINING)
    status, output, errors = python(
        "-m", "raggedrnn.torch", "--precision=int8", "train.py", cwd=tmp_path
    )
    assert (status, output) == python("train.py", cwd=tmp_path)[:2]
    assert (status, len(output.splitlines())) == (1, 2)
    assert "KeyError: 'the end'" in errors
    assert "part of a training step" in errors
    assert "served" not in errors


LIKE_PYTHON = """
import atexit, os, pickle, sys
class Own: pass
atexit.register(lambda: print(pickle.dumps(Own())))
os.chdir("/")
print(__file__, __spec__ and __spec__.name, sys.argv, sys.path[:2])
1 / 0
"""


@pytest.mark.parametrize("start", [["tool/__main__.py"], ["tool"], ["-m", "tool"]])
def test_a_program_sees_what_python_would_show_it(tmp_path, start):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool/__main__.py").write_text(LIKE_PYTHON)
    status, output, errors = python("-m", "raggedrnn.torch", *start, cwd=tmp_path)
    assert (status, output, errors.partition("raggedrnn: served nothing")[0]) == python(
        *start, cwd=tmp_path
    )


def test_what_cannot_be_started_is_named(tmp_path):
    (tmp_path / "shell").write_text("#!/bin/sh\n")
    for name, cause in [("absent.py", "found no script"), ("shell", "is no Python script")]:
        status, _, errors = python("-m", "raggedrnn.torch", name, cwd=tmp_path)
        assert (status, cause in errors) == (2, True)
