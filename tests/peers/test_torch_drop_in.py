"""accelerate gives PyTorch's results."""

import copy
import io

import numpy as np
import pytest
import torch
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.utils import prune, rnn
from torch_support import Doubling, assert_close

from raggedrnn import _pickling
from raggedrnn.torch import accelerate, report, restore
from repository import FIXTURES

pytestmark = [
    pytest.mark.filterwarnings("ignore:raggedrnn does not run"),
    pytest.mark.usefixtures("inference"),
]


def is_ours(module, *arguments):
    """Only our int8 gives another result than PyTorch, where the module is accelerated in int8."""
    base = nn.GRU if isinstance(module, nn.GRU) else nn.GRUCell
    return not torch.equal(module(*arguments)[0].data, base.forward(module, *arguments)[0].data)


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
    cell, x, h = nn.GRUCell(5, 40, bias), torch.randn(*batch, 5), torch.randn(*batch, 40)
    ours = accelerate(copy.deepcopy(cell))
    assert_close((ours(x), ours(x, h)), (cell(x), cell(x, h)))
    assert is_ours(accelerate(ours, "int8"), x, h)


def reassigned(module):
    module.load_state_dict(module.state_dict(), assign=True)
    return module


def change_in_another_process(module):
    module.share_memory()(torch.zeros(1, 5))
    weights = nn.GRU(5, 18).state_dict()
    process = torch.multiprocessing.get_context("fork").Process(
        target=module.load_state_dict, args=[weights]
    )
    process.start()
    process.join()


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
        lambda m: m.weight_hh_l0.data.mul_(0.3),
        lambda m: m.weight_hh_l0.data[20, 7:8].add_(1),
        lambda m: m.bias_ih_l0.detach().numpy().fill(1),
        lambda m: setattr(m.weight_ih_l0, "data", m.weight_ih_l0.data[:1].expand(54, 5)),
        change_in_another_process,
        lambda m: prune.l1_unstructured(m, "weight_hh_l0", 0.5),
    ],
)
def test_changed_weights_are_noticed(change):
    module, x = accelerate(nn.GRU(5, 18)), torch.randn(7, 5)
    before = module(x)[0]
    change(module)
    assert_close(module(x), nn.GRU.forward(module, x))
    assert not torch.allclose(module(x)[0], before)


def test_edits_to_a_large_model_are_noticed():
    module, x = accelerate(nn.GRU(300, 256)), torch.randn(1024, 300)
    module(x[:1])
    module.weight_hh_l0.data[256:512].mul_(0.3)
    assert_close(module(x[:2]), nn.GRU.forward(module, x[:2]))
    module.weight_ih_l0.data[600, 7] += 1
    assert_close(module(x), nn.GRU.forward(module, x))
    module.weight_ih_l0.data[700, 9] += 1
    for _ in range(1024):
        module(x[:1])
    assert_close(module(x[:1]), nn.GRU.forward(module, x[:1]))


def test_weights_made_in_inference_mode_are_served():
    with torch.inference_mode():
        module, x = accelerate(nn.GRU(5, 18), strict=True), torch.randn(7, 5)
        module(x)
        module.load_state_dict(nn.GRU(5, 18).state_dict())
        assert_close(module(x), nn.GRU.forward(module, x))
    assert report(module)[0].served == 2


class Halving(nn.GRU):
    def forward(self, x):
        self._flat_weights[1] = self.weight_hh_l0 / 2
        return super().forward(x)


class Helpers(nn.GRU):
    def _run(self, x):
        return super().forward(x)

    def _arrays(self, x):
        return self._run(x)

    def forward(self, x):
        return self._arrays(x)


class OwnClass(nn.GRU):
    def forward(self, x):
        return super(self.__class__, self).forward(2 * x)


class OwnType(nn.GRUCell):
    def forward(self, x):
        return super(type(self), self).forward(2 * x)


class Permuting(nn.GRU):
    def permute_hidden(self, hx, permutation):
        return hx + 1


@pytest.mark.parametrize(
    ("subclass", "served"),
    [(Halving, 0), (Helpers, 1), (OwnClass, 1), (OwnType, 1), (Permuting, 0)],
)
def test_subclasses(subclass, served):
    module, x = subclass(4, 6), torch.randn(7, 4)
    wanted, of_a_copy = module(x), copy.deepcopy(module)(x)
    assert_close(accelerate(module)(x), wanted)
    assert report(module)[0].served == served
    assert_close(copy.deepcopy(module)(x), of_a_copy)


def test_class_hooks_checks_and_kept_methods():
    class Base(nn.GRU):
        def __init_subclass__(cls, gain):
            cls.gain = gain

    class Checking(Base, gain=2):
        def check_input(self, x, batch_sizes):
            raise ValueError("its own check")

    module, x = accelerate(Checking(4, 6)), torch.randn(7, 4)
    assert module.gain == 2
    with pytest.raises(ValueError, match="its own check"):
        module(x)
    kept = (module := accelerate(nn.GRU(4, 6))).forward
    assert_close(restore(module)(x), kept(x))


def test_loading_one_changed_row_in_inference_mode():
    with torch.inference_mode():
        module, x = accelerate(nn.GRU(64, 256)), torch.randn(2, 64)
        module(x)
        weights = copy.deepcopy(module.state_dict())
        weights["weight_hh_l0"][600] = 0.5
        module.load_state_dict(weights)
        assert_close(module(x), nn.GRU.forward(module, x))


class Twice(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        result = super().__torch_function__(function, types, args, kwargs)
        return tuple(2 * each for each in result) if function.__name__ == "gru" else result


def test_weights_and_inputs_that_are_not_what_their_memory_holds():
    module, x = nn.GRU(4, 6), torch.randn(7, 2, 4)
    ours = accelerate(copy.deepcopy(module))
    assert_close(ours(torch._neg_view(x)), module(-x))
    assert_close(torch.func.functionalize(ours)(x), module(x))
    for each in (module, ours):
        each.weight_hh_l0 = nn.Parameter(each.weight_hh_l0.as_subclass(Twice))
    assert_close(ours(x), module(x))


def test_tensors_stay_resizable():
    for module in (nn.GRU(4, 6), nn.GRUCell(4, 6)):
        x, h = torch.randn(1, 4), torch.randn(1, 6)
        result = accelerate(module, strict=True)(x, h)
        for tensor in (x, h, *module.parameters(), *torch.utils._pytree.tree_leaves(result)):
            tensor.data.resize_(1000)


@pytest.mark.filterwarnings("ignore")
def test_quantize_dynamic_after_accelerate():
    model, x = nn.ModuleList([nn.GRU(4, 6), nn.GRUCell(4, 6)]), torch.randn(7, 2, 4)
    wanted = torch.ao.quantization.quantize_dynamic(model)
    quantized = torch.ao.quantization.quantize_dynamic(accelerate(model))
    assert list(map(type, quantized)) == list(map(type, wanted))
    assert_close(quantized[0](x), wanted[0](x))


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

    in_int8 = accelerate(model, "int8")(x)
    assert not torch.equal(in_int8, wanted)
    torch.save(model, file := io.BytesIO())
    for twin in (copy.deepcopy(model), torch.load(io.BytesIO(file.getvalue()), weights_only=False)):
        assert torch.equal(twin(x), in_int8)


@pytest.mark.parametrize("version", range(1, _pickling.VERSION + 1))
def test_released_formats_still_load(version):
    path = FIXTURES / f"accelerated-v{version}.pt"
    module, x, y = torch.load(path, weights_only=False)
    assert_close(module(x)[0], y)
    assert "raggedrnn=f32" in repr(module)


def test_int16_is_served_and_needs_the_newest_pickle():
    module, x = nn.LSTM(40, 48), torch.randn(7, 2, 40)
    wanted = module(x)[0]
    y = accelerate(module, "int16")(x)[0]
    assert 0 < (y - wanted).abs().max() < 1e-3
    assert module.__reduce_ex__(2)[1][0] == 4
    assert torch.equal(copy.deepcopy(module)(x)[0], y)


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
