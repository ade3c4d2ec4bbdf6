"""Gru.from_torch, and tensors as arguments, against real PyTorch."""

import functools
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.utils import parametrizations, prune
from torch_support import Doubling, assert_close

import raggedrnn as rr
from raggedrnn._cli import main
from raggedrnn.torch import accelerate

pytestmark = pytest.mark.usefixtures("inference")


def as_rows(state):
    return state.transpose(0, 1).flatten(1)


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("bidirectional", [False, True])
def test_from_torch(tmp_path, bias, bidirectional):
    module = nn.GRU(5, 18, 3, bias, batch_first=True, bidirectional=bidirectional)
    model = nn.ModuleDict({"rnn": module, "other": nn.LSTM(2, 2)})
    save_file(model.state_dict(), tmp_path / "model.safetensors")
    x, h = torch.randn(4, 7, 5), torch.randn(3 * (1 + bidirectional), 4, 18)
    y, final = module(x, h)
    for source in (model, model.state_dict(), tmp_path / "model.safetensors"):
        assert_close(rr.Gru.from_torch(source)(x, state=as_rows(h)), (y, as_rows(final)))
    with pytest.raises(ValueError, match="an LSTM's"):
        rr.Gru.from_torch(model.other)
    prune.l1_unstructured(module, "weight_hh_l0", 0.5)
    with pytest.raises(ValueError, match="remove pruning"):
        rr.Gru.from_torch(module)


def test_from_torch_takes_a_cell_and_the_weights_in_effect():
    cell, x, h = nn.GRUCell(5, 18), torch.randn(4, 5), torch.randn(4, 18)
    parametrizations.weight_norm(cell, "weight_hh").parametrizations.weight_hh.original0.mul_(2)
    assert_close(rr.Gru.from_torch(cell)(x[:, None], state=h)[1], cell(x, h))


class Disguised(nn.GRU):
    @functools.wraps(nn.GRU.forward)
    def forward(self, x):
        return super().forward(2 * x)


def hooked(register):
    register(module := nn.GRU(4, 6), lambda *_: None)
    return module


def weight_dropped():
    """As AWD-LSTM's wrapper leaves a module: the attribute is a stale copy of a raw parameter."""
    wrapper = nn.ModuleDict({"module": nn.GRU(4, 6)})
    wrapper.raw = raw = wrapper.module._parameters.pop("weight_hh_l0")
    wrapper.module.weight_hh_l0 = raw.detach().clone()
    return wrapper


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (Doubling(4, 6), "Doubling has its own forward"),
        (accelerate(Doubling(4, 6)), "Doubling has its own forward"),
        (Disguised(4, 6), "Disguised has its own forward"),
        (accelerate(Disguised(4, 6)), "Disguised has its own forward"),
        (hooked(nn.Module.register_forward_hook), "forward hooks"),
        (hooked(nn.Module.register_forward_pre_hook), "forward hooks"),
        (
            nn.ParameterDict({"weight_hh_l0_raw": torch.ones(18, 6), "module": nn.GRU(4, 6)}),
            "wrapper that holds weight_hh_l0_raw",
        ),
        (weight_dropped(), "weight_hh_l0 that is computed"),
    ],
)
def test_from_torch_names_what_it_leaves_out_of_a_module(module, message):
    with pytest.warns(UserWarning, match=f"{message}.*left out.*state_dict") as warned:
        gru = rr.Gru.from_torch(module)
    assert [warning.filename for warning in warned] == [__file__]
    inner, x = getattr(module, "module", module), torch.randn(3, 4)
    assert_close(gru(x)[0], nn.GRU.forward(inner, x)[0])


def test_from_torch_takes_a_state_dict_and_an_accelerated_module():
    assert rr.Gru.from_torch(Doubling(4, 6).state_dict()).output_size == 6
    assert rr.Gru.from_torch(accelerate(nn.GRU(4, 6))).output_size == 6


WRITERS = [
    lambda out: rr.add_n([out, out], out=out),
    lambda out: rr.cast(torch.ones(1, 3), "f32", out=out),
    lambda out: rr.layer_norm(out, out=out),
    lambda out: rr.Gru.from_torch(nn.GRU(2, 3))(torch.ones(1, 2), out=out),
    lambda out: rr.Gru.from_torch(nn.GRU(2, 3)).stream().step(torch.ones(1, 2), out=out),
    lambda out: rr.paddle.FusionGru(torch.ones(2, 9), torch.ones(3, 9))(
        torch.ones(1, 2), [0, 1], out=out
    ),
]


@pytest.mark.parametrize("write", WRITERS)
def test_autograd_hears_of_a_write_to_out(write):
    out = torch.ones(1, 3)
    with torch.enable_grad():
        loss = (torch.ones(3, requires_grad=True) * out).sum()
    write(out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_arguments_and_results_stay_resizable():
    x, out = torch.randn(3, 4), torch.zeros(3, 4)
    results = [*rr.layer_norm(x, return_stats=True), rr.cast(x.T, "bf16"), rr.add_n([x], out=out)]
    for tensor in (x, *results, *rr.Gru.from_torch(nn.GRU(4, 6))(x)):
        tensor.resize_(1000)


def test_bf16_through_dlpack():
    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__ = tensor.__dlpack__

    x, out = torch.randn(3, 4).bfloat16(), torch.zeros(3, 4, dtype=torch.bfloat16)
    rr.add_n([Foreign(x)] * 2, out=Foreign(out))
    assert torch.equal(out, 2 * x)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_openmp_binding_the_main_thread_does_not_take_the_other_cpus_from_us():
    code = "import torch, raggedrnn._core as c; torch.ones(10**6).sum(); print(c.default_threads())"
    environment = os.environ | {"OMP_PROC_BIND": "true"}
    assert int(subprocess.check_output([sys.executable, "-c", code], env=environment)) > 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_tensors_are_used_in_place(dtype):
    gru = rr.Gru.from_torch(nn.GRU(5, 18).to(dtype))
    x, out = torch.randn(5, 6, requires_grad=True).to(dtype).T, torch.zeros(6, 18, dtype=dtype)
    wanted = gru(x.float(), torch.tensor([2, 4]))[0].to(dtype)
    assert gru(x, [2, 4], out=out)[0] is out
    torch.testing.assert_close((out, gru(x, [2, 4])[0]), (wanted, wanted), rtol=0, atol=0)
    torch.testing.assert_close(gru.stream().step(x[:1]), wanted[:1], rtol=0, atol=0)
    torch.testing.assert_close(rr.cast(x, "bf16"), x.bfloat16(), rtol=0, atol=0)


def test_every_real_state_dict_gru_matches(test_data):
    path = test_data / "models/gtcrn-stream/state_dict.safetensors"
    weights = load_file(path)
    prefixes = [key.removesuffix("weight_hh_l0") for key in weights if key.endswith("weight_hh_l0")]
    assert len(prefixes) == 14
    for prefix in prefixes:
        own = {key.removeprefix(prefix): v for key, v in weights.items() if key.startswith(prefix)}
        inputs, hidden = own["weight_ih_l0"].shape[1], own["weight_hh_l0"].shape[1]
        module = nn.GRU(inputs, hidden, batch_first=True, bidirectional=len(own) == 8)
        module.load_state_dict(own)
        x = torch.randn(3, 20, inputs)
        assert_close(rr.Gru.from_torch(path, prefix=prefix)(x)[0], module(x)[0])


def test_the_bench_command_gives_every_peer_the_same_model(tmp_path, capfd):
    model, batch = tmp_path / "model.safetensors", tmp_path / "batch.npz"
    save_file(nn.GRU(5, 18, 2, bidirectional=True).state_dict(), model)
    np.savez(batch, x=torch.randn(9, 5), offsets=[0, 2, 6, 9])
    for options in (["--steps", "3"], ["--input", str(batch)]):
        assert main(["bench", str(model), "--json", *options]) == 0
        errors = {
            t["contender"]: t["error"]
            for t in json.loads(capfd.readouterr()[0])["grus"][0]["timings"]
        }
        assert max(errors["torch f32"], errors["onnxruntime f32"]) < 1e-5
