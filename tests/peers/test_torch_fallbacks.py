"""When accelerate steps aside it says so, and report and restore account for it."""

import copy
import pickle
from contextlib import nullcontext

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune

from raggedrnn.torch import Usage, accelerate, report, restore

X = torch.randn(7, 4)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.GRU(4, 6, 2, dropout=0.5))
        self.cell = nn.GRUCell(6, 3)
        self.eval()

    def forward(self, x):
        return self.cell(self.encoder(x)[0])


def prune_both(model):
    prune.l1_unstructured(model.encoder[0], "weight_hh_l0", 0.5)
    prune.l1_unstructured(model.cell, "bias_hh", 0.5)


@pytest.mark.parametrize(
    ("change", "context", "message"),
    [
        (None, torch.enable_grad, "gradients.*no_grad"),
        (Network.train, nullcontext, r"dropout.*eval\(\)"),
        (prune_both, nullcontext, "computed.*pruning"),
        (lambda m: m.cell.bias_hh.fill_(torch.inf), nullcontext, "cannot be packed.*finite"),
        (None, torch.overrides.BaseTorchFunctionMode, "mode"),
        (None, lambda: torch.autocast("cpu"), "autocast"),
        (Network.double, nullcontext, r"float64.*float\(\)"),
    ],
)
@torch.no_grad()
def test_one_warning_or_an_error_names_the_cause_and_the_cure(change, context, message):
    model = accelerate(Network())
    if change:
        change(model)
    x = X.to(model.cell.weight_hh.dtype)
    with context(), pytest.warns(UserWarning, match=message) as warned:
        [model(x) for _ in range(3)]
    assert [warning.filename for warning in warned] == [__file__]
    assert all(usage.served + sum(usage.fallbacks.values()) == 3 for usage in report(model))
    with context(), pytest.raises(RuntimeError, match=message):
        accelerate(model, strict=True)(x)


def replaced_forward():
    module = nn.GRU(4, 6)
    module.forward = module.forward
    return module


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Linear(2, 2), "no recurrent module"),
        (lambda: torch.jit.script(Network()), "scripted"),
        (lambda: torch.jit.trace(Network(), X), "scripted"),
        (lambda: torch.ao.nn.quantizable.LSTM(4, 6), "quantized"),
        (replaced_forward, "forward has been replaced"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_model_that_would_never_reach_us(make, message):
    model = make()
    with pytest.raises(RuntimeError, match=message):
        accelerate(model, strict=True)
    assert not any(usage.precision for usage in report(model))
    with pytest.warns(UserWarning, match=message) as warned:
        accelerate(model)
    assert len(warned) == 1


@torch.no_grad()
def test_a_subclass_that_goes_round_us():
    class Direct(nn.GRU):
        def forward(self, x):
            return nn.GRU.forward(self, x)

    with pytest.warns(UserWarning, match="does not call super"):
        accelerate(Direct(4, 6))(X)


@torch.no_grad()
def test_a_compiled_cell_stays_in_one_graph_and_says_so():
    cell = accelerate(nn.GRUCell(4, 6))
    with pytest.warns(UserWarning, match="compiled"):
        y = torch.compile(cell, backend="eager", fullgraph=True)(X)
    torch.testing.assert_close(y, cell(X))


@torch.no_grad()
def test_only_mixes_precisions_and_report_counts():
    model = accelerate(Network(), "int8", only=["encoder"])
    model(X)
    assert report(model) == [Usage("encoder.0", "int8", 1, {}), Usage("cell", None, 0, {})]
    accelerate(model, "bf16", only="cell")
    with torch.device("cpu"):
        model(X)
    with torch.enable_grad(), pytest.warns(UserWarning, match="gradients"):
        model.cell(torch.zeros(6))
    assert report(model) == [
        Usage("encoder.0", "int8", 2, {}),
        Usage("cell", "bf16", 1, {"gradients are needed": 1}),
    ]
    assert report(copy.deepcopy(model))[1] == Usage("cell", "bf16", 0, {})
    with pytest.raises(ValueError, match=r"only: .*'encoder.0', 'cell'.*got 'decoder'"):
        accelerate(model, only=["cell", "decoder"])


@torch.no_grad()
def test_restore_leaves_no_trace():
    model = Network()
    wanted = model(X)
    accelerate(model, "int8")(X)
    with pytest.raises(RuntimeError, match="call restore"):
        torch.jit.script(model)
    assert restore(model) is model
    assert (type(model.encoder[0]), type(model.cell)) == (nn.GRU, nn.GRUCell)
    assert b"raggedrnn" not in pickle.dumps(model)
    assert torch.equal(torch.jit.script(model)(X), wanted)


@pytest.mark.parametrize("first", [False, True])
@torch.no_grad()
def test_a_parametrized_module_is_served_once_that_is_removed(first):
    module = accelerate(nn.GRU(4, 6)) if first else nn.GRU(4, 6)
    accelerate(parametrizations.weight_norm(module, "weight_hh_l0"))
    with pytest.warns(UserWarning, match="computed"):
        wanted = module(X)
    torch.testing.assert_close(restore(module)(X), wanted)
    parametrize.remove_parametrizations(accelerate(module), "weight_hh_l0")
    torch.testing.assert_close(module(X), wanted)
    assert report(module)[0].served == 1
    assert type(restore(module)) is nn.GRU
