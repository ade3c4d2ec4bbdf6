"""Gru.from_torch and accelerate against real PyTorch."""

import copy
import io
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.utils import parametrizations, prune, rnn

import raggedrnn as rr
from raggedrnn import _pickling
from raggedrnn._cli import main
from raggedrnn.torch import accelerate


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def assert_close(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-5)


def is_ours(module, *arguments):
    """Only our int8 gives another result than PyTorch, where the module is accelerated in int8."""
    base = nn.GRU if isinstance(module, nn.GRU) else nn.GRUCell
    return not torch.equal(module(*arguments)[0].data, base.forward(module, *arguments)[0].data)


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


@pytest.mark.parametrize("form", ["time-major", "batch-major", "unbatched", "sorted", "unsorted"])
@pytest.mark.parametrize("with_state", [False, True])
@pytest.mark.parametrize("options", [{"bias": False}, {"num_layers": 2, "bidirectional": True}])
def test_the_drop_in_gives_the_same_results(form, with_state, options):
    module = nn.GRU(5, 18, batch_first=form == "batch-major", **options)
    x = torch.randn(7, 5) if form == "unbatched" else torch.randn(7, 4, 5)
    if form.endswith("sorted"):
        lengths = [7, 5, 5, 1] if form == "sorted" else [2, 7, 1, 5]
        x = rnn.pack_padded_sequence(x, lengths, enforce_sorted=form == "sorted")
    h = torch.randn_like(module(x)[1]) if with_state else None
    ours = accelerate(copy.deepcopy(module))
    assert_close(ours(x, hx=h), module(x, h))
    assert type(ours(x, h)[0]) is type(x)
    assert ours(x, h)[0].data.stride() == module(x, h)[0].data.stride()
    assert_close(ours.state_dict(), module.state_dict())
    assert is_ours(accelerate(ours, "int8"), x, h)


@pytest.mark.parametrize("batch", [(), (4,)])
@pytest.mark.parametrize("bias", [False, True])
def test_the_cell_drop_in(batch, bias):
    cell, x, h = nn.GRUCell(5, 18, bias), torch.randn(*batch, 5), torch.randn(*batch, 18)
    ours = accelerate(copy.deepcopy(cell))
    assert_close((ours(x), ours(x, h)), (cell(x), cell(x, h)))
    assert is_ours(accelerate(ours, "int8"), x, h)


def reassigned(module):
    module.load_state_dict(module.state_dict(), assign=True)
    return module


def optimizer_step(module, **options):
    for parameter in module.parameters():
        parameter.grad = torch.ones_like(parameter)
    torch.optim.Adam(module.parameters(), lr=0.1, **options).step()


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m.load_state_dict(nn.GRU(5, 18).state_dict()),
        lambda m: m.load_state_dict(nn.GRU(5, 18).state_dict(), assign=True),
        optimizer_step,
        lambda m: optimizer_step(m, fused=True),
        lambda m: optimizer_step(reassigned(m), fused=True),
        lambda m: setattr(m, "bias_hh_l0", nn.Parameter(torch.randn(54))),
        lambda m: setattr(m.bias_hh_l0, "data", torch.randn(54)),
        lambda m: (m.weight_hh_l0.data.mul_(2), accelerate(m)),
        lambda m: prune.l1_unstructured(m, "weight_hh_l0", 0.5),
    ],
)
def test_changed_weights_are_noticed(change):
    module, x = accelerate(nn.GRU(5, 18)), torch.randn(7, 5)
    before = module(x)[0]
    change(module)
    assert_close(module(x), nn.GRU.forward(module, x))
    assert not torch.allclose(module(x)[0], before)


def test_pytorch_runs_what_we_cannot():
    module, x = accelerate(nn.GRU(5, 18, 2, dropout=0.5), "int8"), torch.randn(7, 2, 5)
    assert not torch.equal(module(x)[0], module(x)[0])
    assert is_ours(module.eval(), x)
    with torch.enable_grad():
        module(x)[0].sum().backward()
    assert module.weight_ih_l0.grad.any()
    with torch.autocast("cpu"):
        assert not is_ours(module, x)
    with pytest.raises(RuntimeError, match="Expected 5, got 4"):
        module(x[..., :4])
    with pytest.raises(RuntimeError, match="Expected hidden size"):
        module(x, torch.zeros(2, 3, 18))
    assert not is_ours(module.double(), x.double())
    assert module.float().to("meta")(x.to("meta"))[0].is_meta


class Doubling(nn.GRU):
    def forward(self, x):
        return super().forward(2 * x)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.cell = Doubling(5, 18), nn.GRUCell(18, 3)

    def forward(self, x):
        return self.cell(self.rnn(x)[0][-1]).relu()


def test_compile_trace_copy_and_save():
    model, x = Network(), torch.randn(7, 2, 5)
    wanted = model(x)
    assert_close(accelerate(model)(x), wanted)
    assert_close(torch.compile(model, backend="aot_eager")(x), wanted)
    assert_close(make_fx(model)(torch.randn_like(x))(x), wanted)
    assert_close(torch.jit.trace(model, torch.randn_like(x))(x), wanted)
    assert_close(torch.export.export(model, (torch.randn_like(x),)).module()(x), wanted)

    in_int8 = accelerate(model, "int8")(x)
    assert not torch.equal(in_int8, wanted)
    torch.save(model, file := io.BytesIO())
    for twin in (copy.deepcopy(model), torch.load(io.BytesIO(file.getvalue()), weights_only=False)):
        assert torch.equal(twin(x), in_int8)


@pytest.mark.parametrize("version", range(1, _pickling.VERSION + 1))
def test_released_formats_still_load(version):
    path = Path(__file__).parents[1] / f"python/fixtures/accelerated-v{version}.pt"
    module, x, y = torch.load(path, weights_only=False)
    assert_close(module(x)[0], y)
    assert "raggedrnn=f32" in repr(module)


def test_g2p_en_gives_its_phonemes(test_data):
    folder = test_data / "models/g2p-en"
    weights = {k: torch.tensor(v) for k, v in np.load(folder / "checkpoint20.npz").items()}
    given, wanted = np.load(folder / "input.npz"), np.load(folder / "expected.npz")
    model = nn.ModuleDict({"enc": nn.GRU(256, 256), "dec": nn.GRUCell(256, 256)})
    for name, module in model.items():
        for parameter, key in zip(
            module.parameters(), ["w_ih", "w_hh", "b_ih", "b_hh"], strict=True
        ):
            parameter.copy_(weights[f"{name}_{key}"])
    accelerate(model)

    words = weights["enc_emb"][given["ids"].tolist()].split(given["lengths"].tolist())
    h = model.enc(rnn.pack_sequence(words, enforce_sorted=False))[1][0]
    tokens = [torch.full([len(words)], 2)]
    for _ in range(20):
        h = model.dec(weights["dec_emb"][tokens[-1]], h)
        tokens.append(nn.functional.linear(h, weights["fc_w"], weights["fc_b"]).argmax(1))
    phonemes = torch.stack(tokens[1:], 1).numpy()
    phonemes[np.cumsum(phonemes == 3, axis=1) > 0] = 0
    assert len(phonemes) == 372
    np.testing.assert_array_equal(phonemes, wanted["phoneme_ids"])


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
