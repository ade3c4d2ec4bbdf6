"""The modules that quantize_dynamic makes."""

import copy
import io

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence
from torch.testing import assert_close

import raggedrnn as rr
from raggedrnn.torch import accelerate, patch, report, restore
from repository import FIXTURES

pytestmark = [
    pytest.mark.filterwarnings("ignore", "error:raggedrnn "),
    pytest.mark.usefixtures("inference"),
]

MODULES = {
    "GRU": lambda: nn.GRU(64, 80, 2, bidirectional=True),
    "LSTM": lambda: nn.LSTM(64, 80, 2, batch_first=True),
    "GRUCell": lambda: nn.GRUCell(64, 80),
    "LSTMCell": lambda: nn.LSTMCell(64, 80),
    "RNNCell": lambda: nn.RNNCell(64, 80, nonlinearity="relu"),
}


def quantize(module, dtype=torch.qint8):
    return torch.ao.quantization.quantize_dynamic(nn.Sequential(module), dtype=dtype)[0]


def first(output):
    return output[0] if isinstance(output, tuple) else output


def input_of(kind, make=torch.randn):
    return make(9, 64) if kind.endswith("Cell") else make(9, 5, 64)


@pytest.mark.parametrize("make", [torch.randn, torch.rand])
@pytest.mark.parametrize("kind", MODULES)
def test_by_default_it_is_as_close_to_the_original_as_in_pytorch(isa, monkeypatch, kind, make):
    if kind.endswith("Cell") and isa not in (rr.isas()[0], "portable"):
        pytest.skip("a cell's error in PyTorch depends on the CPU, so only its best ISA compares")
    monkeypatch.setenv("RAGGEDRNN_ISA", isa)
    original, x = MODULES[kind](), input_of(kind, make)
    module = quantize(original)
    theirs = (first(module(x)) - first(original(x))).abs().mean()
    ours = (first(accelerate(module, strict=True)(x)) - first(original(x))).abs().mean()
    # PyTorch's cells give input without negative values 255 codes, and we give it 127.
    assert ours <= (1.3 if kind.endswith("Cell") and make is torch.rand else 1.1) * theirs
    assert [(each.precision, each.served) for each in report(module)] == [("int8", 1)]
    assert rr.Rnn.from_torch(module).precision == "int8"


@pytest.mark.parametrize("dtype", [torch.qint8, torch.float16])
@pytest.mark.parametrize("kind", MODULES)
def test_in_f32_it_is_the_module_that_its_codes_stand_for(kind, dtype):
    original, x = MODULES[kind](), input_of(kind)
    module = quantize(original, dtype)
    for name, weight in module.get_weight().items():
        assert_close(weight.dequantize(), getattr(original, name), rtol=0, atol=1e-3)
        getattr(original, name).copy_(weight.dequantize())
    state = original(x) if kind.endswith("Cell") else original(x)[1]
    accelerate(module, "f32" if dtype == torch.qint8 else None, strict=True)
    assert_close(module(x, state), original(x, state), rtol=0, atol=1e-5)
    ours, theirs = (rr.Rnn.from_torch(each, "f32") for each in (module, original))
    np.testing.assert_array_equal(*(each(np.ones((3, 64)))[0] for each in (ours, theirs)))
    if not kind.endswith("Cell"):
        packed = pack_padded_sequence(x, [2, 5, 3, 5, 1], enforce_sorted=False)
        assert_close(module(packed), original(packed), rtol=0, atol=1e-5)


def test_float_modules_beside_it_stay_f32():
    model = nn.ModuleList([quantize(MODULES["GRU"]()), MODULES["LSTM"]()])
    with patch():
        assert [each.precision for each in report(model)] == ["int8", "f32"]
        patched = model[0](input_of("GRU", torch.ones))
    assert [each.precision for each in report(accelerate(model))] == ["int8", "f32"]
    assert_close(model[0](input_of("GRU", torch.ones)), patched, rtol=0, atol=0)


@pytest.mark.parametrize("kind", ["LSTM", "GRUCell"])
def test_it_follows_new_weights_and_survives_copies(kind):
    module, other, x = quantize(MODULES[kind]()), quantize(MODULES[kind]()), input_of(kind)
    cls, theirs = type(module), other(x)
    accelerate(module)(x)
    module.load_state_dict(other.state_dict())
    wanted = accelerate(other)(x)
    torch.save(module, file := io.BytesIO())
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    for each in (module, copy.deepcopy(module), loaded):
        assert_close(each(x), wanted, rtol=0, atol=0)
    assert type(restore(module)) is cls
    assert_close(module(x), theirs, rtol=0, atol=0)


def test_version_4_still_loads():
    """PyTorch 2.7 saved it. So small a cell is multiplied in f32, so y holds on any CPU."""
    module, x, y = torch.load(FIXTURES / "accelerated-quantized-v4.pt", weights_only=False)
    assert_close(module(x)[0], y, rtol=0, atol=1e-5)
    assert [(each.precision, each.served) for each in report(module)] == [("int8", 1)]
    assert module.__reduce_ex__(2)[1][0] == 4


def test_errors():
    module = accelerate(quantize(MODULES["LSTM"]()))
    with pytest.raises(RuntimeError, match="3 dimensions"):
        module(torch.randn(9, 64))
    with pytest.raises(ValueError, match="pass the module itself"):
        rr.Rnn.from_torch(module.state_dict())
